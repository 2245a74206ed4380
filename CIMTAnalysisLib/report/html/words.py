"""The report's words for the codes that results and tables hold, and for numbers."""

from collections.abc import Iterable
from functools import cache

SEGMENTS = {"cca": "CCA", "bulb": "bulb", "ica": "ICA", "eca": "ECA", "other": "other vessel"}
STATUSES = {"measured": "Measured with no warning", "review": "Flagged for review", "refused": "Refused"}
EXCLUSIONS = {
    "pending": "not measured yet",
    "duplicate": "a copy of another clip",
    "not_cca": "of another vessel",
    "refused": "refused by the software",
    "review": "flagged and not yet reviewed",
    "rejected": "rejected by a reader",
    "outdated": "to be reviewed again after a change",
    "no_subject": "not assigned to a subject",
}
"""Why a clip is not used, in the order of the flow. Each completes "one clip was"."""
_REASONS = {
    "beats_disagree": "The thickness differs between the frames",
    "coarse_pixels": "The pixels are too coarse",
    "colour_flow": "Colour flow hides the wall",
    "crash": "Measuring crashed",
    "damaged": "The file is damaged",
    "far_wall_only": "The model set traces only the far wall",
    "header_conflict": "The file contradicts its own calibration",
    "implausible_imt": "The thickness is implausible",
    "implausible_lumen": "The lumen's diameter is implausible",
    "implausible_spacing": "The spacing is implausible",
    "marks_on_wall": "Lines or text are drawn on the wall",
    "missing": "The file is missing",
    "not_a_clip": "The input is not a clip",
    "other_segment": "The measured stretch seems to lie in another segment",
    "other_vessel": "The scan is of another vessel",
    "part_of_loop": "Only part of the loop could be used",
    "picture_changes": "The picture changes during the loop",
    "pixel_shape": "The pixels' shape is in doubt",
    "plaque_in_roi": "The measured stretch holds plaque",
    "roi_outside": "The measured stretch lies outside the calibrated picture",
    "ruler_conflict": "The spacing contradicts the depth ruler",
    "segment_not_in_view": "Too little of the segment is in view",
    "short_wall": "Too little wall was measured",
    "spacing_conflict": "The spacing contradicts the file's",
    "timeout": "Measuring took too long",
    "too_large": "The clip is too large",
    "two_rulers": "The picture has depth rulers that disagree",
    "uncalibrated": "The picture has no calibration",
    "unclear_wall": "The measured wall is unclear",
    "unreadable": "The file cannot be read",
    "unsupported": "The file's format is not supported",
    "wall_not_seen": "The wall's two interfaces cannot be seen",
}
"""Headings for the reasons whose messages differ from clip to clip."""


def reason_heading(code: str, message: str) -> str:
    """A heading for all clips with this reason. A message's first sentence says what was found."""
    return _REASONS.get(code) or message.split(". ")[0].removesuffix(".")


def exclusion_words(code: str) -> str:
    return EXCLUSIONS.get(code, f"left out ({code.replace('_', ' ')})")


@cache
def site_words(segment: str, wall: str) -> str:
    return f"{SEGMENTS.get(segment, segment)} {wall} wall"


def site_order(site: str) -> tuple[list[bool], str]:
    """A sort key for `site_words`: along the artery, and the far wall before the near wall."""
    return [not site.startswith(segment) for segment in SEGMENTS.values()], site


def counted(count: int, noun: str) -> str:
    """For example "1 clip" or "1,200 clips"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def were(count: int, noun: str = "") -> str:
    """For example "1 was" or "2 clips were"."""
    return f"{counted(count, noun) if noun else f'{count:,}'} {'was' if count == 1 else 'were'}"


def listed(parts: Iterable[str]) -> str:
    """For example "a, b and c". Empty parts are left out."""
    *others, last = list(filter(None, parts)) or [""]
    separator = ", and " if any(" and " in part for part in (*others, last)) else " and "
    return separator.join(filter(None, [", ".join(others), last]))


def decimal(value: float, decimals: int = 3, signed: bool = False) -> str:
    """With a true minus sign, and with none for a value that rounds to zero."""
    return f"{value:{'+' * signed}z.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]
