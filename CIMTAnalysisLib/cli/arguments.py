"""The arguments that several commands share, and their way into `Options`."""

import os
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from glob import glob
from typing import Any

from CIMTAnalysisLib.pipeline import PROTOCOLS, Options, Protocol, Segment, Wall


def _numbers(kind: type, separator: str, example: str, count: int | None = None) -> Callable[[str], tuple[Any, ...]]:
    def parse(text: str) -> tuple[Any, ...]:
        parts = text.split(separator)
        try:
            if count in (None, len(parts)):
                return tuple(map(kind, parts))
        except ValueError:
            pass
        raise ArgumentTypeError(f"'{text}' is not of the form {example}")

    return parse


def _spacing(text: str) -> tuple[float, ...]:
    if text.startswith("0,"):
        raise ArgumentTypeError(f"'{text}' has a decimal comma. Write it with a point, as in 0.06")
    return _numbers(float, ",", "0.06 or 0.06,0.05", 2)(text if "," in text else f"{text},{text}")


_OPTIONS: dict[str, dict[str, Any]] = {
    "spacing": {
        "dest": "spacing_mm",
        "type": _spacing,
        "metavar": "MM",
        "help": "millimetres per pixel, or X,Y; with several inputs it serves only those without their own",
    },
    "tick-mm": {
        "dest": "tick_mm",
        "type": float,
        "metavar": "MM",
        "help": "the distance between the depth ruler's finest ticks, to calibrate each picture from its own ruler",
    },
    "frame-rate": {"dest": "frame_rate_hz", "type": float, "metavar": "HZ", "help": "frames per second"},
    "frames": {
        "dest": "frames",
        "type": _numbers(int, ",", "17,45"),
        "metavar": "I,J",
        "help": "the frames to measure, counted from 0 (default: up to three at end-diastole)",
    },
    "end-diastole": {
        "dest": "end_diastole",
        "action": "store_true",
        "default": None,
        "help": "declare that the stills were frozen at end-diastole",
    },
    "columns": {
        "dest": "columns",
        "type": _numbers(float, ":", "200:360", 2),
        "metavar": "X0:X1",
        "help": "the ROI's left and right ends, in pixels (default: by the protocol)",
    },
    "segment": {
        "dest": "segment",
        "type": str.lower,
        "choices": [segment.value for segment in Segment],
        "help": "the common carotid artery, the bulb or the internal carotid artery (default: cca)",
    },
    "wall": {
        "dest": "wall",
        "type": str.lower,
        "choices": [wall.value for wall in Wall],
        "help": "the wall to measure (default: far)",
    },
    "protocol": {
        "dest": "protocol",
        "type": Protocol.parse,
        "metavar": "NAME",
        "help": f"{', '.join(PROTOCOLS)}, or OFFSET:LENGTH in mm from the bulb (default: {Options.protocol.name})",
    },
    "models": {
        "dest": "models",
        "metavar": "NAME_OR_DIR",
        "help": f"a shipped model set, or the folder of your own (default: {Options.models})",
    },
    "every-frame": {
        "dest": "every_frame",
        "action": "store_true",
        "default": None,
        "help": "follow the walls through every frame, for diameter and distension",
    },
    "blood-pressure": {
        "dest": "blood_pressure_mmhg",
        "type": _numbers(float, "/", "120/80", 2),
        "metavar": "SYS/DIA",
        "help": "in mmHg; adds stiffness, and implies --every-frame",
    },
    "age": {
        "dest": "age_years",
        "type": float,
        "metavar": "YEARS",
        "help": "sets the sizes that count as plausible (default: the file's age, or else an adult's)",
    },
}


def add_options(parser: ArgumentParser, *names: str) -> None:
    """Add the named options, such as "spacing", or else all. One that the user leaves out is None in the namespace."""
    for name in names or _OPTIONS:
        parser.add_argument(f"--{name}", **_OPTIONS[name])


def options_from(args: Namespace, spacing_is_fallback: bool = False) -> Options:
    values = {option["dest"]: getattr(args, option["dest"], None) for option in _OPTIONS.values()}
    given = {name: value for name, value in values.items() if value is not None}
    return Options(spacing_is_fallback=spacing_is_fallback, **given)


class _Expanding(Action):
    """Expands patterns such as `*.dcm`, which the shells of Windows pass on as they are."""

    def __call__(self, parser: ArgumentParser, namespace: Namespace, values: Any, option: str | None = None) -> None:
        def matches(name: str) -> list[str]:
            return [] if os.path.lexists(name) else sorted(glob(name.replace("[", "[[]")))  # noqa: PTH207

        setattr(namespace, self.dest, [path for name in values for path in matches(name) or [name]])


def add_inputs(parser: ArgumentParser) -> None:
    kinds = "a DICOM, video, picture, NRRD or MHA file, or a folder of frames"
    parser.add_argument("inputs", nargs="+", action=_Expanding, metavar="INPUT", help=kinds)
    add_json(parser)


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one line of JSON for each input")
