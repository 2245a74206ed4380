"""What a header or a name says about the subject without identifying them: their age, and which vessel was scanned."""

import re
import unicodedata
from contextlib import suppress
from datetime import date
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydicom import Dataset

# Anonymisers set the birth date to 1900 or to the day of the study, and the age to zero.
MAX_AGE_YEARS = 105
_UNITS_PER_YEAR = {"Y": 1, "M": 12, "W": 365.25 / 7, "D": 365.25}
_CAROTID = r"[ck]arot|\b[lr]?(cca|ica)\b|\bneck\b"
_VESSELS = {
    "femoral": r"femoral|\b[lr]?(fem|cfa|sfa)\b",
    "brachial": r"bra(ch|qu)ial|\bfmd\b",
    "popliteal": r"poplit",
    "tibial": r"tibial",
    "iliac": r"\bilia[ck]",
    "subclavian": r"subclavia|succlavia",
    "vertebral": r"\bvert(ebral|\b)",
    "radial": r"\bradial",
    "axillary": r"\baxillar",
    "innominate": r"innominate|brachiocephalic",
    "temporal": r"\btemporal",
    "jugular": r"jugular|\b[lr]?ijv\b",
    "vein": r"\b(veins?|venous)\b",
    "thyroid": r"thyroid",
    "aorta": r"\baort",
}
_BODY_PARTS = {
    "leg": r"\b(leg|thigh|knee|calf|ankle|foot|lower ?(limb|extremity))\b",
    "arm": r"\b(arm|forearm|elbow|wrist|hand|upper ?(limb|extremity))\b",
    "limb": r"\bextremity\b",
}
"""These count only in the attributes that name a body part. In a folder's name, an arm is more likely a trial's."""


def age_years(tags: "Dataset") -> float | None:
    """The age at the scan: Patient's Age, or else the completed years between the birth date and the study's date.

    The stated age comes first, because anonymisers that shift or round the dates usually leave it as it was.
    """
    stated = re.fullmatch(r"(\d{1,3})([YMWD])", str(tags.get("PatientAge") or "").strip())
    ages = [int(stated[1]) / _UNITS_PER_YEAR[stated[2]]] if stated else []
    born, studied = _date(tags, "PatientBirthDate"), _date(tags, "StudyDate", "AcquisitionDate", "ContentDate")
    if born and studied:
        years = studied.year - born.year - ((studied.month, studied.day) < (born.month, born.day))
        ages.append(years or (studied - born).days / _UNITS_PER_YEAR["D"])
    return next((float(age) for age in ages if 0 < age < MAX_AGE_YEARS), None)


def other_vessel(text: str, body_part: str = "") -> str | None:
    """The vessel or limb that a description or a file's name mentions, unless it mentions the carotid too.

    The answer is a word from this module's own lists, so it cannot repeat a name from the text.
    """
    text, body_part = _words(f"{text} {body_part}"), _words(body_part)
    if re.search(_CAROTID, text):
        return None
    found = [name for name, pattern in _VESSELS.items() if re.search(pattern, text)]
    found += [name for name, pattern in _BODY_PARTS.items() if re.search(pattern, body_part)]
    return found[0] if found else None


def other_vessel_in(tags: "Dataset") -> str | None:
    codes = [*(tags.get("AnatomicRegionSequence") or ()), *(tags.get("PrimaryAnatomicStructureSequence") or ())]
    body_parts = [tags.get("BodyPartExamined"), *(code.get("CodeMeaning") for code in codes)]
    return other_vessel(str(tags.get("SeriesDescription") or ""), " ".join(str(part or "") for part in body_parts))


def _words(text: str) -> str:
    """The runs of letters, in lower case and without accents."""
    return " ".join(
        re.findall("[a-z]+", unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower())
    )


def _date(tags: "Dataset", *keywords: str) -> date | None:
    for keyword in keywords:
        with suppress(ValueError):
            return date.fromisoformat(str(tags.get(keyword) or "").strip().replace(".", ""))
    return None
