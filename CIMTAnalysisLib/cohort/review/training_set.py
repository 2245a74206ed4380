"""Reviewed CCA far walls as a training set, in the layout of the Carotid Ultrasound Boundary Study (CUBS)."""

import shutil
from collections.abc import Callable
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Clip, Spacing
from CIMTAnalysisLib.cohort.review.case import Case, case_of
from CIMTAnalysisLib.cohort.storage.names import digest
from CIMTAnalysisLib.cohort.study import Cohort
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import FrameResult, Progress
from CIMTAnalysisLib.report import write_atomically, write_csv
from CIMTAnalysisLib.report.overlay import crop_to_vessel

_IMAGES, _CALIBRATIONS, _PROFILES = "images", "CF", "LIMA-Profiles/Manual-A1"
_INDEX_COLUMNS = ("id", "subject", "frame", "artery", "traced")


def export_training_set(
    cohort: Cohort, folder: Path, say: Callable[[str], None] = lambda _: None, progress: Progress | None = None
) -> int:
    """Write each frame of each accepted or corrected clip, and return their number. `progress` cancels by raising."""
    reviewed = [item for item in cohort.items.values() if item.decision and item.is_primary and not item.exclusion]
    if not reviewed:
        raise CimtError("No clip of this cohort has been accepted or corrected yet. Review some first.", "cohort")
    # Pictures left from an earlier export could be ones that a reader has since rejected.
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CimtError(f"{folder} is not an empty folder. Name a new one for the training set.", "output")
    for name in (_IMAGES, _CALIBRATIONS, _PROFILES):
        (folder / name).mkdir(parents=True)
    index = []
    try:
        for done, item in enumerate(reviewed):
            if progress is not None:
                progress(done / len(reviewed))
            names = _write_clip(folder, case_of(cohort, item), say)
            index += [(name, item.entry.subject, name, "carotid", "yes") for name in names]
        write_csv(folder / "index.csv", (dict(zip(_INDEX_COLUMNS, row, strict=True)) for row in index), _INDEX_COLUMNS)
    except BaseException:
        # An unfinished set has no index, so training would split it by picture instead of by subject.
        for part in folder.iterdir():
            shutil.rmtree(part, ignore_errors=True)
        raise
    return len(index)


def _write_clip(folder: Path, case: Case, say: Callable[[str], None]) -> list[str]:
    """Returns the names of the pictures that were written."""
    try:
        clip, result = case.read(), case.result
    except CimtError as error:
        say(f"Left out {case.file}: {error}")
        return []
    assert result and result.spacing_mm
    frames = {f"clip-{digest(case.file)}-{frame.index}": frame for frame in result.frames}
    return [name for name, frame in frames.items() if _write_frame(folder, name, clip, frame, result.spacing_mm)]


def _write_frame(folder: Path, name: str, clip: Clip, frame: FrameResult, spacing_mm: Spacing) -> bool:
    # A profile has no gaps, and a curve teaches nothing where the wall cannot be seen.
    runs = [list(points) for seen, points in groupby(range(len(frame.seen)), frame.seen.__getitem__) if seen]
    longest = max(runs, key=len, default=[])
    if len(longest) < 2:
        return False
    vessel, origin_px = crop_to_vessel(clip, frame, spacing_mm)
    # The layout has one calibration factor, so the pixels must be square.
    pixel_mm = min(spacing_mm)
    zoom_x, zoom_y = zoom = np.divide(spacing_mm, pixel_mm)
    picture = cv2.resize(vessel, None, fx=zoom_x, fy=zoom_y, interpolation=cv2.INTER_CUBIC)
    write_atomically(folder / _IMAGES / f"{name}.tiff", cv2.imencode(".tiff", picture)[1].tobytes())
    write_atomically(folder / _CALIBRATIONS / f"{name}_CF.txt", f"{pixel_mm:.6g}\n".encode())
    for interface, curve_px in (("LI", frame.li_px), ("MA", frame.ma_px)):
        from_one = (np.array(curve_px)[longest] - origin_px + 0.5) * zoom + 0.5
        text = "".join(f"{x:.3f} {y:.3f}\n" for x, y in from_one)
        write_atomically(folder / _PROFILES / f"{name}-{interface}.txt", text.encode())
    return True
