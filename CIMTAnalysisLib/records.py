"""Stored data: frozen dataclasses to and from JSON values, and the check of a stored format's version."""

from collections.abc import Callable
from dataclasses import asdict
from enum import Enum
from functools import cache
from types import UnionType
from typing import Any, Self, Union, get_args, get_origin, get_type_hints

from CIMTAnalysisLib.errors import CimtError

Converter = Callable[[Any], Any]


def check_format_version(found: int, supported: int, what: object, code: str) -> None:
    """Refuse what a later release stored. `what` names it for the user, and `code` is the error's code."""
    if found > supported:
        raise CimtError(f"{what} was written by a newer CIMTAnalysis. Update this one to open it.", code)


class Record:
    """A base for dataclasses that are stored as JSON."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain values that `json.dumps` accepts."""
        return asdict(self)  # type: ignore[call-overload]

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        """The reverse of `to_dict`. A field that an earlier release did not store gets its default."""
        record: type = cls
        fields = {
            name: values[name] if convert is None or values[name] is None else convert(values[name])
            for name, convert in _converters(record)
            if name in values
        }
        return cls(**fields)


@cache
def _converters(record: type) -> list[tuple[str, Converter | None]]:
    return [(name, _converter(kind)) for name, kind in get_type_hints(record).items()]


def _converter(kind: Any) -> Converter | None:
    """What turns a JSON value other than null into this type. None if the value has that type already."""
    if get_origin(kind) in (Union, UnionType):
        return _converter(get_args(kind)[0])
    if get_origin(kind) is tuple:
        item = _converter(get_args(kind)[0])
        return tuple if item is None else lambda value: tuple(map(item, value))
    if issubclass(kind, Record):
        return kind.from_dict
    return kind if issubclass(kind, Enum) else None
