"""`cimt analyze`: measure each input."""

from argparse import ArgumentParser, Namespace
from collections import deque
from pathlib import Path

from CIMTAnalysisLib.cli.arguments import add_inputs, add_options, options_from
from CIMTAnalysisLib.cli.inputs import WRONG_CALL_CODES, containing_faults
from CIMTAnalysisLib.cli.text import describe
from CIMTAnalysisLib.clip import Clip, read_clip
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Options, Result, Status, analyze_with, refusal
from CIMTAnalysisLib.report import result_json, write_results


def add_arguments(parser: ArgumentParser) -> None:
    add_inputs(parser)
    add_options(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="write JSON, CSV and overlay pictures there")


def run(args: Namespace) -> int:
    options = options_from(args, spacing_is_fallback=len(args.inputs) > 1)
    statuses = set()

    def measure_and_print(source: str) -> tuple[Result, Clip | None]:
        result, clip = _measure(source, options)
        print(result_json(result) if args.json else describe(result), flush=True)
        statuses.add(result.status)
        return result, clip

    # Lazily, so that one clip is in memory at a time.
    measured = map(measure_and_print, args.inputs)
    if args.out is None:
        deque(measured, maxlen=0)
    else:
        write_results(args.out, measured)
    return int(Status.REFUSED in statuses)


def _measure(source: str, options: Options) -> tuple[Result, Clip | None]:
    try:
        with containing_faults():
            clip = read_clip(source)
            return analyze_with(clip, options), clip
    except CimtError as error:
        if error.code in WRONG_CALL_CODES:
            raise
        return refusal(source, error, options), None
