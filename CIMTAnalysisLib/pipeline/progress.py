"""How long work reports its progress."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called with the fraction done, between short steps. It cancels the work by raising an exception."""


def unreported(fraction: float) -> None:
    """For a caller that does not follow the progress."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """The progress of a step that takes the whole from `start` to `end`."""
    return lambda fraction: progress(start + (end - start) * fraction)
