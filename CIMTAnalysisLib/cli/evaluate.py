"""`cimt evaluate`: score model sets against known truth, and readers against each other."""

import json
import logging
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from dataclasses import fields, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from tqdm import tqdm

from CIMTAnalysisLib.cli.arguments import add_options, options_from
from CIMTAnalysisLib.cli.readings import compare
from CIMTAnalysisLib.cohort import AUTOMATIC, is_cohort, readings
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.evaluation.cases import KnownCase
from CIMTAnalysisLib.evaluation.cubs import find_root, read_cubs
from CIMTAnalysisLib.evaluation.labelled import LOOP_LABELS, bulb_cases, loop_cases, read_bulb_labels, traced_cases
from CIMTAnalysisLib.evaluation.model_sets import ScoredModels
from CIMTAnalysisLib.evaluation.readers import agreement_scores, second_pass_scores, tracing_scores
from CIMTAnalysisLib.evaluation.scores import SCORE_COLUMNS, Score
from CIMTAnalysisLib.evaluation.scoring import score
from CIMTAnalysisLib.evaluation.simulated import overlay_cases, simulated_cases
from CIMTAnalysisLib.evaluation.summary import SummaryRow, summarise
from CIMTAnalysisLib.evaluation.table import summary_text
from CIMTAnalysisLib.pipeline import Options
from CIMTAnalysisLib.report import write_csv
from CIMTAnalysisLib.stages.models import DESCRIPTION_FILE, load_models

CLIPS, STILLS = "simulated-clips", "simulated-stills"
DEFAULT_COUNT = 90
_FOR_SOME_SOURCES = {
    "count": "--count", "seed": "--seed", "exclude": "--exclude", "reference": "--reference", "folds": "--folds",
    "robustness": "--robustness", "bulbs": "--bulbs", "second_pass": "--second-pass", "spacing_mm": "--spacing",
    "model_sets": "--models", "fold_models": "--fold-models", "protocol": "--protocol",
}  # fmt: skip
_MODELS = ("model_sets", "fold_models")


EvaluationData = tuple[Iterable[KnownCase], Iterable[Score]]
"""The cases for the model sets to measure, and the readers' scores, which need no model set."""


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "source",
        metavar="SOURCE",
        help=f"{CLIPS}, {STILLS}, or a folder: in a CUBS layout, of loops with {LOOP_LABELS}, "
        "of MIT-BIH records, of pictures (with --bulbs), of clips (with --readings), or a reviewed cohort",
    )
    add("--models", dest="model_sets", action="append", metavar="NAME_OR_DIR", help="a model set; repeat to compare")
    add("--folds", type=_folds, metavar="K|loo", help="cross-validate by subject; trains into --out")
    add("--fold-models", type=Path, action="append", metavar="DIR", help="score folds that are already trained")
    add("--exclude", type=lambda text: text.split(","), action="extend", metavar="ID,ID", help="traced files to omit")
    add("--reference", metavar="READER", help="whose tracings are the truth (default: Manual-A1)")
    add("--robustness", action="store_true", default=None, help="also mirror, brighten, compress and resample stills")
    add("--bulbs", type=Path, metavar="FILE", help="labels of the bulb's origin, one JSON object per line")
    add("--second-pass", type=Path, metavar="FILE", help="more bulb labels, to score against the first")
    add("--readings", type=Path, metavar="CSV", help="your readers' values (file, imt_mm) for a cohort or its clips")
    add("--count", type=int, metavar="N", help=f"how many cases to simulate (default: {DEFAULT_COUNT})")
    add("--seed", type=int, metavar="N", help="for simulated cases (default: 0)")
    add_options(parser, "spacing", "protocol")
    add("--out", type=Path, metavar="DIR", help="write the tables and the plots there")
    add("--json", action="store_true", help="print the summary as one JSON object per line")


def run(args: Namespace) -> int:
    """Refusals are part of the score, so they leave the exit status at 0."""
    options = options_from(args)
    if args.readings is not None:
        _compare_with_readings(args, options)
        return 0
    cases, reader_scores = _source(args, options)
    if args.out is not None:
        args.out.mkdir(parents=True, exist_ok=True)
    methods = _methods(args) if cases else []
    rows: list[Score] = []
    for case in tqdm(cases, desc="Scoring", unit=" cases", leave=False, disable=None):
        for method in methods:
            rows += score(case, method, options.protocol, bool(args.robustness))
    rows += reader_scores
    if not rows:
        raise CimtError(f"{args.source} holds nothing to score or compare.", "dataset")
    figures = summarise(rows)
    print("\n".join(json.dumps(vars(figure)) for figure in figures) if args.json else summary_text(figures))
    if any(row.trained_on for row in rows):
        print("cimt: errors look too small on subjects that a model was trained on. Use --folds.", file=sys.stderr)
    if args.out is not None:
        write_csv(args.out / "summary.csv", map(vars, figures), [column.name for column in fields(SummaryRow)])
        write_csv(args.out / "cases.csv", map(vars, rows), SCORE_COLUMNS)
        _write_plots(args.out, rows)
    return 0


def _write_plots(folder: Path, rows: list[Score]) -> None:
    if find_spec("matplotlib") is None:
        print("cimt: the tables are written. For the plots too, run: pip install matplotlib", file=sys.stderr)
        return
    from CIMTAnalysisLib.evaluation.plots import write_plots

    write_plots(folder, rows)


def _compare_with_readings(args: Namespace, options: Options) -> None:
    folder = Path(args.source)
    if not folder.is_dir():
        raise CimtError(f"There is no folder {folder}. Name a cohort's results, or the folder of the clips.", "dataset")
    _check_options(args, "--readings", *(() if is_cohort(folder) else ("model_sets", "protocol", "spacing_mm")))
    models, *others = args.model_sets or [options.models]
    if others:
        raise CimtError("--readings takes one model set at a time.", "options")
    compare(folder, args.readings, replace(options, models=models), args.out, args.json)


def _check_options(args: Namespace, kind: str, *accepted: str) -> None:
    """Refuse any option that is given although this kind of source does not take it."""
    for name, flag in _FOR_SOME_SOURCES.items():
        if name not in accepted and getattr(args, name) is not None:
            raise CimtError(f"{flag} does not apply to {kind}.", "options")


def _source(args: Namespace, options: Options) -> EvaluationData:
    takes = partial(_check_options, args)
    folder, count, seed = Path(args.source), DEFAULT_COUNT if args.count is None else args.count, args.seed or 0
    if count < 1 or seed < 0:
        raise CimtError("--count must be 1 or more, and --seed 0 or more.", "options")
    if args.source in (CLIPS, STILLS):
        stills = args.source == STILLS
        takes(args.source, "model_sets", "protocol", "count", "seed", *["robustness"] * stills)
        return simulated_cases(count, seed, stills, options.protocol), ()
    if not folder.is_dir():
        raise CimtError(f"There is no folder {folder}. Name one, or {CLIPS} or {STILLS}.", "dataset")
    if args.bulbs is not None:
        takes("bulb labels", *_MODELS, "protocol", "bulbs", "second_pass", "spacing_mm", "robustness")
        if options.spacing_mm is None:
            raise CimtError("--bulbs needs --spacing, the pictures' millimetres per pixel.", "options")
        labels, second = read_bulb_labels(args.bulbs), args.second_pass and read_bulb_labels(args.second_pass)
        rows = second_pass_scores(args.second_pass.stem, labels, second, options.spacing_mm) if second else ()
        return bulb_cases(folder, labels, options.spacing_mm), rows
    if is_cohort(folder):
        takes("a cohort")
        return (), agreement_scores(readings(folder), AUTOMATIC)
    if (folder / LOOP_LABELS).is_file():
        takes("ECG loops", *_MODELS)
        return loop_cases(folder), ()
    if any(folder.glob("*.atr")):
        takes("ECG records", "model_sets", "count", "seed")
        _require("wfdb", "evaluate")
        return overlay_cases(folder, count, seed), ()
    if find_root(folder):
        takes("a CUBS folder", *_MODELS, "protocol", "folds", "exclude", "reference", "robustness")
        traced = read_cubs(folder, args.exclude or (), args.reference)
        for picture, reason in traced.skipped.items():
            print(f"cimt: {picture} is left out: {reason}.", file=sys.stderr)
        return traced_cases(traced), tracing_scores(traced)
    raise CimtError(f"{folder} is none of the folders that `cimt evaluate --help` lists.", "dataset")


def _methods(args: Namespace) -> list[ScoredModels]:
    trained = [ScoredModels.of_folds(folder) for folder in dict.fromkeys(args.fold_models or ())]
    names = dict.fromkeys(args.model_sets or ([] if trained and args.folds is None else [Options.models]))
    methods = [ScoredModels(name, load_models(name)) for name in names]
    return (methods if args.folds is None else _cross_validated(methods, args)) + trained


def _cross_validated(starts: list[ScoredModels], args: Namespace) -> list[ScoredModels]:
    if args.out is None:
        raise CimtError("--folds needs --out, where it keeps the trained folds.", "options")
    folders = [args.out / (f"folds-{number}" if number > 1 else "folds") for number in range(1, len(starts) + 1)]
    for folder in folders:
        if any(folder.glob(f"fold-*/{DESCRIPTION_FILE}")):
            raise CimtError(f"{folder} holds folds. Score them with --fold-models, or name another --out.", "output")
    _require("torch", "train")
    from CIMTAnalysisLib.training.cross_validation import train_folds

    logging.basicConfig(level=logging.INFO, format="%(message)s")
    source, k = Path(args.source), None if args.folds == "loo" else args.folds
    return [
        ScoredModels.of_folds(train_folds(source, k, start.name, folder), f"{start.name}, cross-validated")
        for start, folder in zip(starts, folders, strict=True)
    ]


def _folds(text: str) -> int | str:
    return text if text == "loo" else int(text)


def _require(package: str, extra: str) -> None:
    if find_spec(package) is None:
        raise CimtError(f"This needs {package}. Install it with: pip install 'CIMTAnalysis[{extra}]'", "options")
