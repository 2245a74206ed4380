"""`cimt info`: what is read from each input."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import Any

from CIMTAnalysisLib.cli.arguments import add_inputs
from CIMTAnalysisLib.cli.inputs import print_for_each
from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.stages.ruler import find_ruler

_KEYS = ("frame_count", "size_px", "spacing_mm", "frame_rate_hz", "r_wave_frames", "regions", "scanner", "probe")


def add_arguments(parser: ArgumentParser) -> None:
    add_inputs(parser)


def run(args: Namespace) -> int:
    return print_for_each(args.inputs, _describe, dict.fromkeys([*_KEYS, "tick_px"]), None if args.json else _readable)


def _describe(clip: Clip) -> dict[str, Any]:
    ruler = find_ruler(clip.frames[clip.frame_count // 2])
    return {key: getattr(clip, key) for key in _KEYS} | {
        "regions": [asdict(region) for region in clip.regions],
        "tick_px": ruler and round(ruler.tick_px, 3),
    }


def _readable(values: dict[str, Any]) -> str:
    count, (width, height), spacing_mm, rate_hz = (values[key] for key in _KEYS[:4])
    needed = "--spacing or --tick-mm" if values["tick_px"] else "--spacing"
    details = {
        "spacing": "{:.4f} x {:.4f} mm".format(*spacing_mm) if spacing_mm else f"unknown; measuring needs {needed}",
        "ruler": values["tick_px"] and f"a tick every {values['tick_px']:.2f} pixels",
        "frame rate": count > 1 and (f"{rate_hz:.1f} Hz" if rate_hz else "unknown"),
        "R waves": ", ".join(map(str, values["r_wave_frames"])),
        "scanner": values["scanner"],
        "probe": values["probe"],
    }
    lines = [f"  {name:<12}{text}" for name, text in details.items() if text]
    return "\n".join([f"{count} frame{'s' * (count > 1)} of {width} x {height} pixels", *lines])
