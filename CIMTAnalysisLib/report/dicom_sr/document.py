"""A report as a file. It names its patient, so it is written only on request and only to a folder of its own."""

import hashlib
from dataclasses import replace
from io import BytesIO
from os import PathLike
from pathlib import Path

from highdicom.coding_schemes import CodingSchemeIdentificationItem
from highdicom.sr import ComprehensiveSR
from pydicom import Dataset, dcmread
from pydicom.uid import generate_uid
from pydicom.valuerep import CUSTOMIZABLE_CHARSET_VR

from CIMTAnalysisLib.clip import Format, format_of
from CIMTAnalysisLib.clip.dicom_file import read_tags
from CIMTAnalysisLib.clip.limits import refusing_damage
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Result
from CIMTAnalysisLib.report.dicom_sr import concepts
from CIMTAnalysisLib.report.dicom_sr.content import SOFTWARE, ReaderDecision, ReportContent
from CIMTAnalysisLib.report.files import result_json, write_atomically

_PREFIX = "cimt-sr-"
_HARMLESS_FILES = (_PREFIX, ".", "Thumbs.db", "desktop.ini")
_REQUIRED_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")
_PATIENT_AND_STUDY = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex",
    "AccessionNumber", "StudyID", "StudyDate", "StudyTime",
)  # fmt: skip
_LATERALITIES = {"L": "left", "R": "right"}
# High enough to come after the scanner's own series.
_SERIES_NUMBER = 900


def prepare_sr_folder(folder: str | PathLike[str], results_folder: str | PathLike[str] | None = None) -> None:
    """Create the folder for reports. Raises `CimtError` if it has other files, or overlaps the folder of results."""
    own = Path(folder).resolve()
    results = None if results_folder is None else Path(results_folder).resolve()
    advice = "A DICOM SR names its patient, so it needs a folder of its own. Choose a new folder"
    if results and (own.is_relative_to(results) or results.is_relative_to(own)):
        raise CimtError(f"{advice} outside {results_folder}.", "output")
    try:
        own.mkdir(parents=True, exist_ok=True)
        other = next((path.name for path in own.iterdir() if not path.name.startswith(_HARMLESS_FILES)), None)
    except OSError as error:
        raise CimtError(
            f"Cannot write reports into {folder}: {error.strerror}. Choose another folder.", "output"
        ) from error
    if other:
        raise CimtError(f"{advice}: {folder} holds {other}.", "output")


def write_dicom_sr(
    folder: str | PathLike[str],
    result: Result,
    image: str | PathLike[str] | None = None,
    *,
    side: str = "",
    decision: ReaderDecision | None = None,
    replace_correction: bool = False,
) -> Path | None:
    """Write a result as a DICOM measurement report, which an archive files with the patient's study.

    The folder has one report for each image and site. A changed result replaces it and names it as its predecessor.

    Parameters
    ----------
    folder : path
        A folder for reports alone, since they name their patients. It is created if need be.
    result : Result
        The result, with its curves.
    image : path, optional
        The DICOM file that was measured. The default is `result.source`.
    side : {"left", "right", ""}, optional
        The default is the header's laterality. If the header has none, the report states no side.
    decision : ReaderDecision, optional
        A reader's decision and name.
    replace_correction : bool, default False
        Let an uncorrected result replace a report that holds a reader's correction.

    Returns
    -------
    Path or None
        The report. None if the image is not DICOM, or if the result was refused or rejected; an earlier report of
        that image and site is then removed.

    Raises
    ------
    CimtError
        If the folder has other files, the image lacks the UIDs to refer to it, or a correction would be lost.

    Examples
    --------
    >>> write_dicom_sr("reports", analyze("clip.dcm"), side="left")
    PosixPath('reports/cimt-sr-5b0c41d2a97e66f0-cca-far.dcm')
    """
    if side not in ("", *concepts.SIDES):
        raise CimtError(f"The side must be left or right, not '{side}'.", "options")
    source = Path(result.source if image is None else image)
    with refusing_damage():
        if source.is_dir() or format_of(source) is not Format.DICOM:
            return None
        tags = read_tags(source)[0]
        # The name comes from the file's bytes, since an anonymiser may give several pictures one UID.
        with source.open("rb") as file:
            image_digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    path = Path(folder, f"{_PREFIX}{image_digest}-{result.segment}-{result.wall}.dcm")
    earlier = _earlier_report(path)
    corrected = _description(concepts.READINGS["correct"].meaning)
    if earlier and earlier.SeriesDescription == corrected and not (result.corrected or decision or replace_correction):
        raise CimtError(f"{path} holds a reader's correction, and was kept. Choose another folder.", "dicom_sr")
    if result.imt_mean_mm is None or (decision and decision.action == "reject"):
        path.unlink(missing_ok=True)
        return None
    if missing := [name for name in _REQUIRED_UIDS if not tags.get(name)]:
        raise CimtError(f"No DICOM SR can refer to this file, which has no {missing[0]}. Export it again.", "dicom_sr")

    side = side or _LATERALITIES.get(tags.get("ImageLaterality") or tags.get("Laterality"), "")
    # The series' UID follows from all that the report says, which shows whether the earlier report is still right.
    facts = [image_digest, result_json(replace(result, source="")), side, repr(decision)]
    series_uid = generate_uid(entropy_srcs=facts)
    if not (earlier and earlier.SeriesInstanceUID == series_uid):
        if not any(path.parent.glob(f"{_PREFIX}*")):
            prepare_sr_folder(folder)
        content = BytesIO()
        _document(ReportContent(result, tags, side, decision), series_uid, earlier).save_as(content)
        write_atomically(path, content.getvalue())
    return path


def _earlier_report(path: Path) -> Dataset | None:
    """None if there is none, or if it was damaged and so can only be replaced."""
    try:
        with refusing_damage():
            report = dcmread(path, specific_tags=[*_REQUIRED_UIDS, "SeriesDescription"])
    except CimtError:
        return None
    return report if all(report.get(name) for name in (*_REQUIRED_UIDS, "SeriesDescription")) else None


def _description(reading: str) -> str:
    return f"Carotid IMT: {reading}"


def _document(content: ReportContent, series_uid: str, earlier: Dataset | None) -> ComprehensiveSR:
    # highdicom refuses a header whose patient details are absent or malformed, as anonymisers leave them. So it is
    # given empty ones, and the header's own are copied afterwards.
    evidence = Dataset()
    for name in (*_PATIENT_AND_STUDY, *_REQUIRED_UIDS):
        setattr(evidence, name, content.image.get(name) if name in _REQUIRED_UIDS else None)
    scheme = CodingSchemeIdentificationItem(
        concepts.PRIVATE_SCHEME, name=f"{SOFTWARE} private codes", version=concepts.PRIVATE_SCHEME_VERSION
    )
    document = ComprehensiveSR(
        evidence=[evidence],
        content=content.measurement_report(),
        series_instance_uid=series_uid,
        series_number=_SERIES_NUMBER,
        sop_instance_uid=generate_uid(),
        instance_number=1,
        manufacturer=SOFTWARE,
        is_complete=True,
        previous_versions=[earlier] if earlier else None,
        series_description=_description(content.reading.meaning),
        software_versions=content.result.software_version,
        coding_schemes=[scheme],
    )
    content.image.decode()
    document.copy_patient_and_study_information(content.image)
    # Older archives know Latin-1 but not UTF-8.
    text = "".join(str(element.value) for element in document.iterall() if element.VR in CUSTOMIZABLE_CHARSET_VR)
    document.SpecificCharacterSet = "ISO_IR 100" if max(text) <= "\xff" else "ISO_IR 192"
    return document
