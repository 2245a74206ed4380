"""One call from a file to its result."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from os import PathLike, fspath
from typing import Any

import numpy as np

from CIMTAnalysisLib.clip import Clip, read_clip
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline.analyzer import Analyzer, blank_result
from CIMTAnalysisLib.pipeline.findings import refused
from CIMTAnalysisLib.pipeline.options import Options
from CIMTAnalysisLib.pipeline.result import Result
from CIMTAnalysisLib.stages.roi.protocols import Protocol

Input = Clip | str | PathLike[str]


def _pair(values: Any) -> tuple[float, float]:
    first, second = map(float, values)
    return first, second


_NUMBERS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "spacing_mm": (lambda values: _pair(np.broadcast_to(values, 2)), "one number, or two as (x, y)"),
    "frame_rate_hz": (float, "a number"),
    "frames": (lambda values: tuple(map(int, np.ravel(values))), "a list of frame numbers"),
    "columns": (_pair, "two numbers, as (x0, x1)"),
    "blood_pressure_mmhg": (_pair, "two numbers, as (systolic, diastolic)"),
}


def analyze(path_or_clip: Input, spacing_mm: float | Sequence[float] | None = None, **options: Any) -> Result:
    """Measure a clip. `spacing_mm` is one number or (x, y); the other keywords are the fields of `Options`.

    An input that cannot be measured gives a refused result. Only wrong options raise `CimtError`.
    """
    return analyze_with(path_or_clip, make_options(spacing_mm, **options))


def make_options(spacing_mm: float | Sequence[float] | None = None, **options: Any) -> Options:
    """Options from values as people write them: one spacing, a protocol's name, lists, a path."""
    options["spacing_mm"] = spacing_mm
    options = {name: value for name, value in options.items() if value is not None}
    if unknown := sorted(options.keys() - {field.name for field in fields(Options)}):
        raise CimtError(f"There is no option '{unknown[0]}'. Check its spelling.", "options")
    for name, (convert, form) in _NUMBERS.items():
        try:
            if name in options:
                options[name] = convert(options[name])
        except (TypeError, ValueError):
            raise CimtError(f"{name} must be {form}.", "options") from None
    if isinstance(options.get("protocol"), str):
        options["protocol"] = Protocol.parse(options["protocol"])
    if "models" in options:
        options["models"] = fspath(options["models"])
    return Options(**options)


def analyze_with(path_or_clip: Input, options: Options, source: str | None = None) -> Result:
    """As `analyze`. `source` is the name to write into the result, in place of the input's own."""
    if not isinstance(path_or_clip, Clip | str | PathLike):
        raise CimtError("Give a path or a Clip. For frames in memory, use Clip(to_grey(frames)).", "options")
    try:
        clip = path_or_clip if isinstance(path_or_clip, Clip) else read_clip(path_or_clip)
    except CimtError as error:
        result = refusal(str(path_or_clip), error, options)
    else:
        result = Analyzer(clip, options).run()
    return result if source is None else replace(result, source=source)


def refusal(source: str, error: CimtError, options: Options) -> Result:
    """The result for an input that could not be read."""
    return refused(blank_result(source, options), error)
