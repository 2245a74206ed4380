"""The manifest's study dates. Excel rewrites them in the order of the computer's language when it saves a CSV file."""

import re
from collections.abc import Iterable
from datetime import date

_YEAR_FIRST = re.compile(r"(\d{4})[-/.]?(\d\d?)(?:(?<=\d{6})|[-/.])(\d\d?)(?:[ t].*)?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?: .*)?")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_NAMED = re.compile(rf"(\d\d?)[- ]?({'|'.join(_MONTHS)})[a-z]*[- ]?(\d{{4}}|\d\d)")


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """What a column's unambiguous dates, such as 25/03/2024, say about the rest. None if nothing, or both."""
    pairs = [(int(found[1]), int(found[3])) for found in map(_YEAR_LAST.fullmatch, texts) if found]
    orders = {first > 12 for first, second in pairs if max(first, second) > 12}
    return orders.pop() if len(orders) == 1 else None


def iso_date(text: str, day_first: bool | None) -> str:
    """As YYYY-MM-DD. Raises `ValueError` with what was expected. A date with dots has its day first everywhere."""
    year = month = day = 0
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day = map(int, found.groups())
    elif found := _MONTH_NAMED.fullmatch(text):
        day, month, year = int(found[1]), _MONTHS.index(found[2]) + 1, _year(found[3])
    elif found := _YEAR_LAST.fullmatch(text):
        day, month, year = int(found[1]), int(found[3]), _year(found[4])
        if found[2] != "." and day_first is None and day != month:
            raise ValueError("clear about which is the day and which the month. Write it as YYYY-MM-DD")
        if found[2] != "." and not day_first:
            day, month = month, day
    try:
        return date(year, month, day).isoformat()
    except ValueError:
        raise ValueError("a date such as 2024-03-25") from None


def _year(digits: str) -> int:
    """Two digits are a year from 1950 to 2049."""
    return int(digits) if len(digits) == 4 else 1950 + (int(digits) - 50) % 100
