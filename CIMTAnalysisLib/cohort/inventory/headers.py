"""Who was scanned, and when, according to a DICOM header. Names and IDs are never written to the cohort's folder."""

import re
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from CIMTAnalysisLib.clip import Format, format_of
from CIMTAnalysisLib.clip.limits import refusing_damage
from CIMTAnalysisLib.clip.subject import age_years
from CIMTAnalysisLib.cohort.manifest.words import sounds, words

# What anonymisers leave in place of a name or an ID. The repeat is bounded, so that matching a long ID stays quick.
_PLACEHOLDER_WORD = re.compile(
    r"(anon(ym(ous|i[sz]ed)?)?|unknown|none|removed|de|identified|patient|name|id|test){1,3}|anonym[a-z]*|0+|x+"
)


@dataclass(frozen=True)
class Patient:
    """Each field is empty where the header says nothing, or has only an anonymiser's placeholder."""

    id: str = ""
    name: str = ""
    birth_date: str = ""
    sex: str = ""

    def __bool__(self) -> bool:
        return bool(self.id or self.name)

    @property
    def spelling(self) -> tuple[str, ...]:
        """The name's words, whatever their order, case and accents."""
        return tuple(sorted(sounds(self.name)))

    def contradicts(self, other: "Patient") -> bool:
        """A detail that one header lacks, such as a middle name, contradicts nothing."""
        one, two = set(self.spelling), set(other.spelling)
        details = (self.id, other.id), (self.birth_date, other.birth_date), (self.sex, other.sex)
        return not (one <= two or two <= one) or any(mine and theirs and mine != theirs for mine, theirs in details)


@dataclass(frozen=True)
class ScanIdentity:
    """Empty where the header says nothing, and for a file that is not DICOM."""

    patient: Patient = field(default_factory=Patient)
    study: str = ""
    study_date: str = ""
    """As YYYY-MM-DD."""
    instance: str = ""
    modality: str = ""
    laterality: str = ""
    age_years: str = ""
    """In whole years, except for infants."""


def read_identity(path: Path) -> ScanIdentity:
    """Raises `CimtError` for a file that is damaged or holds no image."""
    with refusing_damage():
        if not path.is_file() or format_of(path) is not Format.DICOM:
            return ScanIdentity()
        from CIMTAnalysisLib.clip.dicom_file import read_tags

        tags, _ = read_tags(path)

        def text(*keywords: str) -> str:
            return next((value for keyword in keywords if (value := str(tags.get(keyword) or "").strip())), "")

        def personal(keyword: str) -> str:
            return "" if _is_placeholder(text(keyword)) else text(keyword)

        studied, age = _date(text("StudyDate", "AcquisitionDate", "ContentDate")), age_years(tags)
        born = _date(text("PatientBirthDate"))
        # Anonymisers set the birth date to the study's, or to 1900.
        birth_date = born if "1901" < born != studied else ""
        sex = {"F": "female", "M": "male"}.get(text("PatientSex"), "")
        return ScanIdentity(
            Patient(personal("PatientID"), personal("PatientName"), birth_date, sex),
            study=text("StudyInstanceUID"),
            study_date=studied,
            instance=text("SOPInstanceUID"),
            modality=text("Modality"),
            laterality=text("ImageLaterality", "Laterality"),
            age_years=str(int(age) or round(age, 2)) if age else "",
        )


def _is_placeholder(text: str) -> bool:
    said = words(text)
    return said in (["n", "a"], ["na"]) or all(map(_PLACEHOLDER_WORD.fullmatch, said))


def _date(text: str) -> str:
    try:
        return date.fromisoformat(text.replace(".", "")).isoformat()
    except ValueError:
        return ""
