"""Sharing the work on one clip among the cores. Decoders, OpenCV and NumPy release Python's lock while they compute."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

MAX_THREADS = 6
"""More threads than this gain little, and each holds a decoded frame or a network's maps."""
Item = TypeVar("Item")
Value = TypeVar("Value")


def in_threads(work: Callable[[Item], Value], items: Sequence[Item]) -> Iterator[Value]:
    """Like `map`. Work that has not begun is dropped when the caller stops asking for values."""
    import cv2

    # OpenCV's setting is followed, so that a cohort's workers can keep to one core each.
    count = min(cv2.getNumThreads(), MAX_THREADS, len(items))
    if count < 2:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(count) as pool:
        yield from pool.map(work, items)
