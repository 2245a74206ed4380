"""`cimt demo`: measure a simulated clip whose true thickness is known, or a simulated trial."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from statistics import fmean

from CIMTAnalysisLib.cli.arguments import add_json, add_options, options_from
from CIMTAnalysisLib.cli.text import describe
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Status, analyze_with
from CIMTAnalysisLib.report import overlay_frame, result_json, write_results
from CIMTAnalysisLib.report.html import ReportRow, write_report
from CIMTAnalysisLib.simulation import sample_clip

REPORT_FILE = "report.html"


def add_arguments(parser: ArgumentParser) -> None:
    add_options(parser, "protocol", "models", "every-frame", "blood-pressure")
    add_json(parser)
    parser.add_argument(
        "--study", action="store_true", help="simulate and measure a small two-arm trial with a known treatment effect"
    )
    parser.add_argument(
        "--out", type=Path, default=Path("cimt-demo"), metavar="DIR", help="for the report (default: %(default)s)"
    )


def run(args: Namespace) -> int:
    if args.study:
        if args.json or args.every_frame or args.blood_pressure_mmhg:
            raise CimtError("--study takes only --out, --protocol and --models. Leave the others out.", "options")
        # The cohort's code takes a while to load, and a single clip does not need it.
        from CIMTAnalysisLib.cli.demo_study import run_study

        return run_study(args.out, args.protocol, args.models)
    options = options_from(args)
    sample = sample_clip()
    result = analyze_with(sample.clip, options, source="demo")
    print(result_json(result) if args.json else describe(result))
    written = write_results(args.out, [(result, sample.clip)])
    if result.status == Status.REFUSED:
        return 1
    overlay = [path.name for path in written if path.suffix == ".png"][result.frames.index(overlay_frame(result))]
    exclusion = "" if result.status is Status.MEASURED else result.status
    row = ReportRow(result, overlay, exclusion=exclusion, diameters_used=result.diameter_status is Status.MEASURED)
    write_report(args.out / REPORT_FILE, [row])
    if not args.json:
        truth_mm = fmean(sample.imt_mm(f.index, (f.li_px[0][0], f.li_px[-1][0])) for f in result.frames)
        print(f"Simulated truth: IMT {truth_mm:.3f} mm; end-diastole at {', '.join(map(str, sample.euf_indices))}")
        print(f"Report: {args.out / REPORT_FILE}, with JSON, tables and overlays beside it")
    return 0
