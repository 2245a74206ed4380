"""What a visit's label plainly says about its place in time."""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

from CIMTAnalysisLib.cohort.manifest.words import words

_SCREENING, _START, _LATER, _END = range(4)
_BASELINE = r"base ?line|bl|basal"
_STAGES = {
    _SCREENING: r"screen(ing)?|run in",
    _START: rf"{_BASELINE}|pre(op|treatment|test)?|before|initial|entry|enroll?ment|randomi[sz]ation|start",
    _LATER: r"follow ?up|fu|post(op|treatment|test)?|after|re ?scan|re ?test|repeat|interim",
    _END: r"final|last|end|exit|close ?out|eos|eot",
}
_DAYS = {"d|days?": 1.0, "w|wks?|weeks?": 7.0, "m|mos?|months?": 30.4375, "y|yrs?|years?": 365.25}
_COUNTED = "visit|v|t|tp|time ?point|scan|exam|examination|wave|session|study"
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_DATE_FORMATS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%y %m %d", "%d %m %y", "%m %d %y", "%Y %m", "%m %Y")
_VOCABULARY = re.compile("|".join([*_STAGES.values(), *_DAYS, _COUNTED, *_ORDINALS]))


def precedes(first: str, second: str) -> bool:
    """Whether the labels put one visit before the other in some way, and in no way after it."""
    one, other = _positions(first), _positions(second)
    gaps = [other[scale] - one[scale] for scale in one.keys() & other.keys()]
    return any(gap > 0 for gap in gaps) and not any(gap < 0 for gap in gaps)


def names_baseline(label: str) -> bool:
    return bool(re.fullmatch(rf"(\d+ )?({_BASELINE})( visit| scan)?", " ".join(words(label))))


def names_screening(label: str) -> bool:
    return _positions(label).get("stage") == _SCREENING


def names_a_visit(label: str) -> bool:
    """Whether a folder's name is wholly made of words for visits and short numbers, and so holds no patient's name."""
    parts = words(label)
    text = re.sub(rf"\b({_VOCABULARY.pattern})\b", "", " ".join(parts))
    return bool(re.fullmatch(r"( |\d{1,3}\b)*", text)) and not "".join(parts or "0").isdigit()


@lru_cache(maxsize=4096)
def _positions(label: str) -> dict[str, float]:
    """The label's position on each scale that it speaks of. "Visit 2, month 6" has a count and a number of days."""
    text = " ".join(words(label, decimals=True))
    if dates := _dates(text):
        return dates
    positions: dict[str, float] = {}
    stages = [stage for stage, pattern in _STAGES.items() if re.search(rf"\b({pattern})\b", text)]
    # "3 months before" and "day -7" count backwards.
    backwards = re.search(r"\b(before|pre|prior|ago)\b", text) or re.search(r"(^|\s)-\d", label)
    if (days := _days(text)) is not None:
        if backwards:
            return {}
        positions = {"days": days, "stage": _LATER if days else _START}
    if stages:
        positions["stage"] = max(stages) if min(stages) >= _LATER else min(stages)
    count = re.search(rf"\b(?:{_COUNTED}) (\d+)\b(?! (?:{'|'.join(_DAYS)})$)", text)
    ordinals = [number for number, word in enumerate(_ORDINALS, 1) if word in text.split()]
    if count := count or re.fullmatch(r"(\d{1,4})", text) or re.fullmatch(r"(0\d) \D+", text if days is None else ""):
        positions["count"] = int(count[1])
    elif ordinals:
        positions["ordinal"] = ordinals[0]
    elif days is None and not backwards and (numbered := re.fullmatch(r"(\D*)(\d{1,4})(\D*)", text)):
        # In any language, "Besuch 1" precedes "Besuch 2". Nothing is known about "6 Monate" and "1 Jahr".
        positions[f"{numbered[1]}#{numbered[3]}"] = int(numbered[2])
    return positions


def _days(text: str) -> float | None:
    """The time that "month 6", "6 months" or "year 1 month 6" names."""
    text = re.sub(rf"\b(?:{_COUNTED}) \d+ (?=\D*\d)", "", text)
    for form in (r"\b(?:{}) ([\d.]+)", r"([\d.]+) (?:{})\b"):
        found = [float(number) * days for unit, days in _DAYS.items() for number in re.findall(form.format(unit), text)]
        if found and len(found) == len(re.findall(r"[\d.]+", re.sub(r"^\d+ (?=\D+\d+$)", "", text))):
            return sum(found)
    return None


def _dates(text: str) -> dict[str, float]:
    """Every way to read the label as a date. 01.02.2020 precedes another date only if it does in each of them."""
    digits = " ".join(re.findall(r"\d+", text)) if not re.search(r"\d [^\d ].* \d", text) else ""
    readings = {}
    for pattern in _DATE_FORMATS:
        with suppress(ValueError):
            packed = pattern.replace(" ", "") if len(digits) in (6, 8) and " " not in digits else pattern
            if (day := datetime.strptime(digits, packed)).year in range(1950, 2100):
                readings[pattern] = float(day.toordinal())
    return readings
