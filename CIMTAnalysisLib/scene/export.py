"""Writes a clip's result to files: those of the command, or a DICOM measurement report."""

from pathlib import Path

import cv2
from slicer.i18n import tr as _

from CIMTAnalysisLib.clip import Format, format_of, read_clip
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Result
from CIMTAnalysisLib.report import write_results
from CIMTAnalysisLib.scene.analysis import Analysis
from CIMTAnalysisLib.scene.clips.header import source_file

SAME_PICTURE_LEVELS, MAX_DIFFERENT_SHARE = 16, 0.01
"""Two decoders give slightly different grey levels. Between two scans, most pixels of the tissue differ by more."""


def export_results(analysis: Analysis, folder: Path) -> list[Path]:
    """Write the files that `cimt analyze --out` writes."""
    return write_results(folder, [(_current_result(analysis), analysis.clip())])


def dicom_file_of(analysis: Analysis) -> Path | None:
    """The DICOM file that the clip was loaded from, if that is known."""
    path = analysis.source_path or source_file(analysis.image)
    return path if path is not None and path.is_file() and format_of(path) is Format.DICOM else None


def export_dicom_sr(analysis: Analysis, folder: Path, dicom_file: Path | None) -> Path:
    """The report takes its patient from the DICOM file, so that file must hold the very frames that were measured."""
    from CIMTAnalysisLib.report.dicom_sr import prepare_sr_folder, write_dicom_sr

    result, path = _current_result(analysis), dicom_file or dicom_file_of(analysis)
    if path is None or not _holds_measured_frames(path, analysis, result):
        raise CimtError(_("A DICOM report needs the DICOM file that this clip came from, unchanged."), "dicom_sr")
    prepare_sr_folder(folder)
    if (written := write_dicom_sr(folder, result, path, replace_correction=True)) is None:
        raise CimtError(_("A DICOM report needs a DICOM file and a measured value."), "dicom_sr")
    return written


def _current_result(analysis: Analysis) -> Result:
    if analysis.result is None or analysis.outdated:
        raise CimtError(_("There is no up-to-date result to export. Analyze the clip first."), "no_result")
    return analysis.result


def _holds_measured_frames(path: Path, analysis: Analysis, result: Result) -> bool:
    theirs, ours = read_clip(path).frames, analysis.clip().frames
    differences = (cv2.absdiff(theirs[frame.index], ours[frame.index]) for frame in result.frames)
    return theirs.shape == ours.shape and all(
        (each > SAME_PICTURE_LEVELS).mean() < MAX_DIFFERENT_SHARE for each in differences
    )
