"""Sites of the carotid artery, and what a file's name plainly says about them."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from CIMTAnalysisLib.clip.subject import other_vessel
from CIMTAnalysisLib.cohort.manifest.words import words
from CIMTAnalysisLib.pipeline import Wall
from CIMTAnalysisLib.records import Record


class Side(StrEnum):
    UNKNOWN = ""
    LEFT = "left"
    RIGHT = "right"


class ShownSegment(StrEnum):
    """What a clip shows. The first three are the segments that the pipeline measures."""

    CCA = "cca"
    BULB = "bulb"
    ICA = "ica"
    ECA = "eca"
    OTHER = "other"

    @property
    def is_measured(self) -> bool:
        return self not in (ShownSegment.ECA, ShownSegment.OTHER)


@dataclass(frozen=True)
class Site(Record):
    """Where a clip is measured."""

    side: Side = Side.UNKNOWN
    segment: ShownSegment = ShownSegment.CCA
    wall: Wall = Wall.FAR

    @property
    def is_primary(self) -> bool:
        """Whether it is the far wall of the CCA, which gives a subject's mean IMT and diameters."""
        return self.segment is ShownSegment.CCA and self.wall is Wall.FAR


SIDE_WORDS = {Side.LEFT: "left|lt|l", Side.RIGHT: "right|rt|r"}
SEGMENT_WORDS = {
    ShownSegment.CCA: "cca|common",
    ShownSegment.BULB: "bulb|bulbus|bulbo|bif|bifurc[a-z]*|sinus",
    ShownSegment.ICA: "ica|internal|interna|aci",
    ShownSegment.ECA: "eca|external|externa",
}
_ONE_DIGIT = str.maketrans("123456789", "000000000")
_SIDE = "|".join(SIDE_WORDS.values())
_CAROTID = "|".join([*SEGMENT_WORDS.values(), "carotid"])
_JOINED = re.compile(rf"({_SIDE})?({_CAROTID})({_CAROTID})?({_SIDE})?")
_ANGLE = re.compile(
    r"(?<!\d)(?<!\d\.)(\d{1,3})[ _-]?(?:[°º]|deg(?:rees?)?(?![a-z]))|(?<![a-z])angle[ _-]?(\d{1,3})(?!\d)",
    re.IGNORECASE,
)
# A code or a UUID can spell "eca" by chance.
_HEXADECIMAL = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{14,}", re.IGNORECASE)
# Linear probes are called L12-3, L 12-5, 9L or ML6-15.
_PROBE = re.compile(r"(?<![a-z])[lr]\d+|(?<![a-z])l[ _]\d+-\d+|\d+[lr](?![a-z])", re.IGNORECASE)


def sides_named(text: str, initials: bool = True) -> set[Side]:
    """The sides that a name speaks of. Without `initials`, a lone L or R is ignored: it may be a patient's."""
    said = [word for word in _site_words(text) if len(word) > 1 or initials]
    return {side for side, pattern in SIDE_WORDS.items() if any(re.fullmatch(pattern, word) for word in said)}


def segment_named(text: str) -> ShownSegment | None:
    """The segment that a name speaks of. One that names any other, even beside the CCA, is not the CCA."""
    # Most names of a study differ only in their digits, whose values do not matter here.
    return _segment_named(text.translate(_ONE_DIGIT))


@lru_cache(maxsize=2**16)
def _segment_named(text: str) -> ShownSegment | None:
    said = _site_words(text)
    if any(map(other_vessel, said)):
        return ShownSegment.OTHER
    named = {segment for segment, pattern in SEGMENT_WORDS.items() if any(re.fullmatch(pattern, word) for word in said)}
    segments = named - {ShownSegment.CCA} or named
    return ShownSegment.OTHER if len(segments) > 1 else next(iter(segments), None)


def angle_named(text: str) -> str:
    """The angle of insonation in a name such as 135deg, 135° or angle_135. Empty unless there is exactly one."""
    angles = {int(before or after) for before, after in _ANGLE.findall(text)}
    return str(min(angles)) if len(angles) == 1 and min(angles) <= 360 else ""


def names_a_site(text: str) -> bool:
    """Whether the text is wholly made of sides, vessels and angles, such as a folder called "left CCA"."""
    said = [word for word in _site_words(text) if not word.isdigit()]
    return bool(said or angle_named(text)) and all(
        re.fullmatch(f"{_SIDE}|{_CAROTID}|artery|side", word) or other_vessel(word) for word in said
    )


def _site_words(text: str) -> list[str]:
    """The words of a name, with LeftICA, leftica and LCCA each taken apart."""
    spaced = re.sub(
        r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])",
        " ",
        _PROBE.sub(" ", _ANGLE.sub(" ", _HEXADECIMAL.sub(" ", text))),
    )
    spaced = re.sub(r"(?i)(?<![a-z])(left|right)(?=[a-z]{3})", r"\1 ", spaced)
    said = []
    for word in words(spaced):
        parts = joined.groups() if (joined := _JOINED.fullmatch(word)) else (word,)
        # A letter that is joined to a vessel's name is never an initial.
        said += [{"l": "left", "r": "right"}.get(part, part) if joined else part for part in parts if part]
    return said
