"""Which files in a folder of numbered pictures are the frames of a loop, and in which order."""

import re
from collections import Counter
from pathlib import Path

from CIMTAnalysisLib.clip.formats import Format, format_of
from CIMTAnalysisLib.errors import CimtError

_NUMBER = re.compile(r"([0-9]+)")
# A stray is a picture that is named unlike the frames, such as a copy or a screenshot. A few are ignored, but more
# than this many with one name pattern, or too many for the number of frames, could be a second loop.
MAX_STRAYS = 3
MIN_FRAMES_PER_STRAY = 5


def numbered_pictures(folder: Path) -> list[Path]:
    """A folder's frames in order, 10 after 9. Hidden files, strays and pictures without a number are left out."""
    files = [path for path in folder.iterdir() if not path.name.startswith(".") and path.is_file()]
    frames = [path for path in files if path.suffix.lower() in Format.PICTURES.suffixes and _numbers(path)]
    if not frames:
        if any(format_of(path) == Format.DICOM for path in files):
            cause = "This folder holds DICOM files, which are separate clips and never frames of one."
        else:
            cause = "This folder holds no numbered pictures."
        raise CimtError(f"{cause} Name the files themselves, or use cimt cohort.", "not_a_clip")
    (series, count), *strays = Counter(map(_name_pattern, frames)).most_common()
    crowded = count < MIN_FRAMES_PER_STRAY * (len(frames) - count) or any(size > MAX_STRAYS for _, size in strays)
    frames = [path for path in frames if _name_pattern(path) == series]
    if crowded or _counter_restarts(frames):
        raise CimtError(
            "The pictures in this folder are not one numbered series. "
            "Give each clip a folder of its own, or name the files themselves.",
            "not_a_clip",
        )
    return sorted(frames, key=_numbers)


def _numbers(path: Path) -> list[int]:
    return list(map(int, _NUMBER.findall(path.stem)))


def _name_pattern(path: Path) -> str:
    return _NUMBER.sub("#", path.name.lower())


def _counter_restarts(frames: list[Path]) -> bool:
    """Whether the last number starts again, as in clip1_001 and clip2_001, which are frames of two clips.

    The milliseconds of a time stamp also repeat, but unlike a counter they do not go up in steps of one.
    """
    last = [_numbers(path)[-1] for path in frames]
    is_counter = max(last) - min(last) + 1 == len(set(last))
    return is_counter and len(set(last)) > 1 and last.count(min(last)) > 1
