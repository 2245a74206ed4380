"""`cimt analyze`: measure each input."""

import sys
from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Callable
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
    parser.add_argument(
        "--dicom-sr",
        type=Path,
        metavar="DIR",
        help="write a DICOM measurement report for each DICOM input there; these name the patient",
    )


def run(args: Namespace) -> int:
    options = options_from(args, spacing_is_fallback=len(args.inputs) > 1)
    write_sr = args.dicom_sr and _sr_writer(args.dicom_sr, args.out)
    failures = []

    def measure_and_print(source: str) -> tuple[Result, Clip | None]:
        result, clip = _measure(source, options)
        print(result_json(result) if args.json else describe(result), flush=True)
        failures.append(result.status is Status.REFUSED or (write_sr and not write_sr(result)))
        return result, clip

    # Lazily, so that one clip is in memory at a time.
    measured = map(measure_and_print, args.inputs)
    if args.out is None:
        deque(measured, maxlen=0)
    else:
        write_results(args.out, measured)
    return int(any(failures))


def _sr_writer(folder: Path, results_folder: Path | None) -> Callable[[Result], bool]:
    """A function that writes a result's DICOM SR, and returns False if that failed. It reports on standard error."""
    from CIMTAnalysisLib.report.dicom_sr import prepare_sr_folder, write_dicom_sr

    prepare_sr_folder(folder, results_folder)

    def write(result: Result) -> bool:
        try:
            with containing_faults():
                path = write_dicom_sr(folder, result)
        except CimtError as error:
            print(f"{result.source}: no DICOM SR was written. {error}", file=sys.stderr)
            return False
        outcome = f"the DICOM SR is {path}" if path else "no DICOM SR was written, since this is not a DICOM file."
        print(f"{result.source}: {outcome}", file=sys.stderr)
        return True

    return write


def _measure(source: str, options: Options) -> tuple[Result, Clip | None]:
    try:
        with containing_faults():
            clip = read_clip(source)
            return analyze_with(clip, options), clip
    except CimtError as error:
        if error.code in WRONG_CALL_CODES:
            raise
        return refusal(source, error, options), None
