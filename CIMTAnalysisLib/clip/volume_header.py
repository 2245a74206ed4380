"""What the text header of an NRRD or MHA file says that SimpleITK does not pass on: units, times and data files.

This includes the fields that Slicer adds to a sequence, and those that the PLUS toolkit adds for each frame.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from CIMTAnalysisLib.clip.limits import MAX_FRAMES
from CIMTAnalysisLib.clip.model import Spacing
from CIMTAnalysisLib.geometry import Floats

# A PLUS recording has about a kilobyte of header for each frame.
MAX_HEADER_BYTES = 2**25
DATA_FILE_KEYS = ("ElementDataFile", "data file", "datafile")
# When Slicer knows no times, it numbers the frames 0, 1, 2 and calls that seconds. No real loop is so slow.
SLOWEST_FRAME_S = 0.5
_MM_PER_UNIT = {"": 1, "mm|millimet(er|re)s?": 1, "cm|centimet(er|re)s?": 10, "m|met(er|re)s?": 1000,
                "[uµμ]m|microns?|micromet(er|re)s?": 0.001, "in|inch(es)?": 25.4}  # fmt: skip


@dataclass(frozen=True)
class VolumeHeader:
    path: Path
    is_nrrd: bool
    fields: dict[str, str]
    length: int
    """In bytes. Unless there are data files, the pixels follow."""
    data_files: list[Path]

    @property
    def index_values(self) -> list[str]:
        """The index of a Slicer sequence."""
        return " ".join(self._matching(r"axis \d index values")).split()

    @property
    def is_upside_down(self) -> bool:
        """In PLUS, a second letter N says that the rows run towards the probe."""
        return (
            self.fields.get("UltrasoundImageOrientation", self.fields.get("ultrasound image orientation", ""))[1:2]
            == "N"
        )

    def spacings_mm(self, stored: Spacing) -> list[Spacing]:
        """Each frame's spacing if it has its own, or else the file's. There is none if the unit is not a length."""
        values = [tuple(map(float, text.split()[:2])) for text in self._matching(r"Seq_Frame\d+_ElementSpacing")]
        units = self._quoted("space units") or [unit for unit in self._quoted("units") if unit not in ("", "s", "ms")]
        scales = [
            next((mm for pattern, mm in _MM_PER_UNIT.items() if re.fullmatch(pattern, unit.lower())), None)
            for unit in ([*units, *units] if units else ["", ""])[:2]
        ]
        x_mm, y_mm = scales
        # A spacing of 1 is a placeholder in any unit.
        return [(x * x_mm, y * y_mm) for x, y in values or [stored] if x_mm and y_mm and 1 not in (x, y)]

    def frame_times_s(self, count: int) -> Floats | None:
        """From PLUS's time stamps, or from a Slicer sequence's index where that is time."""
        stamps, units = self._matching(r"Seq_Frame\d+_Timestamp"), self._quoted("units")
        values = stamps or (self.index_values if {"s", "ms"} & set(units) else [])
        try:
            times_s = np.array(values, float) / (1000 if not stamps and "ms" in units else 1)
        except ValueError:
            return None
        steps_s = np.diff(times_s)
        is_valid = len(times_s) == count > 1 and (steps_s >= 0).all() and 0 < np.median(steps_s) <= SLOWEST_FRAME_S
        return times_s - times_s[0] if is_valid else None

    def _matching(self, pattern: str) -> list[str]:
        return [value for key, value in self.fields.items() if re.fullmatch(pattern, key)]

    def _quoted(self, key: str) -> list[str]:
        return re.findall(r'"([^"]*)"', self.fields.get(key, ""))


def read_volume_header(path: Path) -> VolumeHeader:
    """An NRRD header ends with an empty line, and an MHA header with the line that says where the pixels are."""
    fields: dict[str, str] = {}
    with path.open("rb") as file:
        is_nrrd = file.peek().startswith(b"NRRD")
        while file.tell() < MAX_HEADER_BYTES and (line := file.readline(MAX_HEADER_BYTES)):
            key, *value = re.split(r":=?|=", line.decode(errors="surrogateescape").strip(), maxsplit=1)
            fields[key.strip()] = "".join(value).strip()
            if (is_nrrd and not key) or key.strip() == "ElementDataFile" or "".join(value).split()[:1] == ["LIST"]:
                break
        length, name = file.tell(), next((fields[key] for key in DATA_FILE_KEYS if key in fields), "LOCAL")
        if name.split()[:1] == ["LIST"]:
            names = file.read(MAX_HEADER_BYTES).decode(errors="surrogateescape").strip().splitlines()
        elif numbered := re.fullmatch(r"(.*%\d*d\S*) +(\d+) +(\d+) +(\d+).*", name):
            first, last, step = map(int, numbered.groups()[1:])
            names = [numbered[1] % number for number in range(first, last + 1, step)[:MAX_FRAMES]]
        else:
            names = [] if name.upper() == "LOCAL" else [name]
    return VolumeHeader(path, is_nrrd, fields, length, [path.parent / name for name in names])
