"""Looks through a folder for clips."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Format, format_of, numbered_pictures, read_clip
from CIMTAnalysisLib.cohort.inventory.headers import Patient, ScanIdentity, read_identity
from CIMTAnalysisLib.cohort.storage.names import walk
from CIMTAnalysisLib.errors import CimtError

# A damaged file with one of these endings was meant as a clip, so it gets a row that says what is wrong.
_CLIP_SUFFIXES = {suffix for kind in Format for suffix in kind.suffixes}
# A loop that holds a whole beat has at least this many frames. Fewer numbered pictures are taken for separate stills.
MIN_FRAMES_IN_FOLDER = 20
# The middles of a real loop's neighbouring frames correlate above 0.9, and those of separate stills by about 0.2.
MIN_LIKENESS = 0.75
_ULTRASOUND_MODALITIES = ("US", "OT", "")


@dataclass(frozen=True, eq=False)
class FoundClip:
    name: str
    """The path from the folder that was searched."""
    identity: ScanIdentity
    size: int
    content: str = ""
    """A digest of its bytes. Empty if they cannot be read."""

    @cached_property
    def folders(self) -> tuple[str, ...]:
        return PurePosixPath(self.name).parts[:-1]

    @property
    def top(self) -> str:
        """The first-level folder that holds it, if any."""
        return self.folders[0] if self.folders else ""


@dataclass
class FolderContents:
    clips: list[FoundClip] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """The reason, by path."""
    patients: set[Patient] = field(default_factory=set)
    """Everybody whom a header names, also in files that are skipped."""
    is_export: bool = False
    """Whether a DICOMDIR lies at the top, so that the folders are the scanner's and not the user's."""


def search_folder(root: Path, tick: Callable[[], None]) -> FolderContents:
    """Find the clips below `root`. `tick` is called for each file, and can cancel the search by raising."""
    result = FolderContents()

    def skip(path: Path, reason: str) -> None:
        result.skipped[path.relative_to(root).as_posix()] = reason

    exports: set[Path] = set()
    for folder, names in walk(root, lambda error: skip(Path(error.filename), "a folder that cannot be read")):
        if "DICOMDIR" in map(str.upper, names):
            exports.add(folder)
        in_export = not exports.isdisjoint([folder, *folder.parents])
        frames = set() if in_export or folder == root else _frames(folder)
        if frames:
            result.clips.append(FoundClip(folder.relative_to(root).as_posix(), ScanIdentity(), 0))
        for path in (folder / name for name in names if name not in frames):
            tick()
            if frames and path.suffix.lower() in Format.PICTURES.suffixes:
                skip(path, "a stray picture among a loop's frames")
                continue
            found = _examine(path, path.relative_to(root).as_posix(), in_export, result.patients)
            if isinstance(found, FoundClip):
                result.clips.append(found)
            else:
                skip(path, found)
    result.is_export = root in exports
    return result


def _examine(path: Path, name: str, in_export: bool, patients: set[Patient]) -> FoundClip | str:
    """The clip, or the reason to skip the file. An unreadable file gets a row, which then gives the cause."""
    if path.name.upper() == "DICOMDIR":
        return "the export's index"
    if path.name.startswith("."):
        return "a hidden file"
    try:
        size = path.stat().st_size
        kind = format_of(path) if size else None
        identity = read_identity(path)
    except (OSError, CimtError) as error:
        if isinstance(error, CimtError) and error.code == "not_an_image":
            return "a report, or other DICOM without an image"
        return FoundClip(name, ScanIdentity(), 0)
    patients.add(identity.patient)
    suffix = path.suffix.lower()
    if kind is None and suffix not in _CLIP_SUFFIXES and (suffix or size):
        return "not an image or a video"
    if in_export and kind not in (Format.DICOM, None):
        return "a preview or viewer's file in a DICOM export"
    if identity.modality not in _ULTRASOUND_MODALITIES:
        return "not ultrasound"
    return FoundClip(name, identity, size)


def _frames(folder: Path) -> set[str]:
    """The names of the pictures that make this folder one clip, if it is one."""
    with suppress(CimtError, OSError):
        if len(pictures := numbered_pictures(folder)) >= MIN_FRAMES_IN_FOLDER and not _are_stills(pictures):
            return {path.name for path in pictures}
    return set()


def _are_stills(pictures: list[Path]) -> bool:
    """Whether neighbouring pictures differ too much to be frames of one loop. Five pairs are compared."""

    def middle(path: Path) -> np.ndarray:
        small = cv2.resize(read_clip(path).frames[0], (64, 64), interpolation=cv2.INTER_AREA)
        return small[16:48, 16:48]

    try:
        pairs = [pictures[at : at + 2] for at in np.linspace(0, len(pictures) - 2, 5, dtype=int)]
        likeness = [cv2.matchTemplate(middle(one), middle(other), cv2.TM_CCOEFF_NORMED) for one, other in pairs]
    except CimtError:
        # A loop with a damaged frame gets one row, which says so.
        return False
    return bool(np.median(likeness) < MIN_LIKENESS)
