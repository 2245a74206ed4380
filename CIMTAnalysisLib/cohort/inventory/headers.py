"""Who was scanned, and when, according to a DICOM header. Names and IDs are never written to the folder."""

import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from CIMTAnalysisLib.clip import Format, format_of
from CIMTAnalysisLib.clip.limits import refusing_damage
from CIMTAnalysisLib.cohort.manifest.words import words

# What anonymisers leave in place of a name or an ID.
_PLACEHOLDER = re.compile(r"(anon(ym[a-z]*)?|unknown|none|removed|deidentified|patient|name|id|test|n|a|0+|x+| )*")
_DAYS_A_YEAR = 365.25


@dataclass(frozen=True)
class ScanIdentity:
    """From a DICOM header; empty where it says nothing."""

    patient_id: str = ""
    patient_name: str = ""
    birth_date: str = ""
    study: str = ""
    study_date: str = ""
    """As YYYY-MM-DD."""
    instance: str = ""
    modality: str = ""
    laterality: str = ""
    age_years: str = ""
    sex: str = ""

    @property
    def patient(self) -> str:
        return self.patient_id or (self.patient_name and " ".join([*words(self.patient_name), self.birth_date]))


def read_identity(path: Path) -> ScanIdentity:
    """Raises `CimtError` for a file that is damaged or holds no image."""
    with refusing_damage():
        if not path.is_file() or format_of(path) is not Format.DICOM:
            return ScanIdentity()
        from CIMTAnalysisLib.clip.dicom_header import read_tags

        tags, _ = read_tags(path)

        def text(*keywords: str) -> str:
            return next((value for keyword in keywords if (value := str(tags.get(keyword) or "").strip())), "")

        def personal(keyword: str) -> str:
            return "" if _PLACEHOLDER.fullmatch(" ".join(words(text(keyword)))) else text(keyword)

        studied, born = _date(text("StudyDate", "AcquisitionDate", "ContentDate")), _date(text("PatientBirthDate"))
        age_years = int((studied - born).days / _DAYS_A_YEAR) if studied and born else 0
        if stated := re.fullmatch(r"(\d{1,3})Y", text("PatientAge")):
            age_years = int(stated[1])
        return ScanIdentity(
            patient_id=personal("PatientID"),
            patient_name=personal("PatientName"),
            birth_date=str(born or ""),
            study=text("StudyInstanceUID"),
            study_date=str(studied or ""),
            instance=text("SOPInstanceUID"),
            modality=text("Modality"),
            laterality=text("ImageLaterality", "Laterality"),
            # Anonymisers set the birth date to the study's, or to 1900.
            age_years=str(age_years) if 0 < age_years < 105 else "",
            sex={"F": "female", "M": "male"}.get(text("PatientSex"), ""),
        )


def _date(text: str) -> date | None:
    try:
        return date.fromisoformat(text.replace(".", ""))
    except ValueError:
        return None
