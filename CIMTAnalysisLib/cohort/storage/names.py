"""The names of clips. Where a path would reveal a patient, a code stands for it and the path is stored nowhere."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path

from CIMTAnalysisLib.cohort.storage.folder import is_cohort

_CODED = re.compile(r"clip-[0-9a-f]{14}")


def digest(*parts: object) -> str:
    """A 56-bit hash. The chance that any two of a million clips share one is below 1 in 100,000."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:14]


def coded_name(relative_path: str) -> str:
    return f"clip-{digest(relative_path)}"


@lru_cache(maxsize=2**17)
def code_of(file: str) -> str:
    """The code for a name in the manifest, whether that name is a path or already a code."""
    return file if _CODED.fullmatch(file) else coded_name(file)


def walk(root: Path, on_error: Callable[[OSError], None] | None = None) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with its files' names, in order. Links are followed once; hidden folders and cohorts are not."""
    visited = {root.resolve()}
    for parent, folders, files in os.walk(root, onerror=on_error, followlinks=True):
        inner = []
        for name in sorted(folders):
            target = Path(parent, name).resolve()
            if not (name.startswith(".") or target in visited or (os.access(target, os.X_OK) and is_cohort(target))):
                visited.add(target)
                inner.append(name)
        folders[:] = inner
        yield Path(parent), sorted(files)


class ClipLocator:
    """Finds the file that a manifest's name stands for."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def path(self, file: str) -> Path:
        return self._root / (self._decoded.get(file, file) if _CODED.fullmatch(file) else file)

    @cached_property
    def _decoded(self) -> dict[str, str]:
        paths = (folder / name for folder, names in walk(self._root) for name in ("", *names))
        return {coded_name(name): name for name in (path.relative_to(self._root).as_posix() for path in paths)}
