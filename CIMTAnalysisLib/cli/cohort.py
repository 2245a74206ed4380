"""`cimt cohort`: measure a whole study."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from pathlib import Path

from tqdm import tqdm

from CIMTAnalysisLib.cli.arguments import add_options
from CIMTAnalysisLib.cohort import Cohort, Request, RunProgress, export_training_set, run_cohort
from CIMTAnalysisLib.cohort.items import OUTDATED
from CIMTAnalysisLib.cohort.run.runner import EVERY_FRAME_TIMEOUT_S, TIMEOUT_S
from CIMTAnalysisLib.cohort.storage.folder import QUESTIONS
from CIMTAnalysisLib.pipeline import Status

QUESTIONS_SHOWN = 10


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    source = "the clips, or a manifest (default: as last time)"
    add("source", nargs="?", type=Path, metavar="FOLDER_OR_MANIFEST", help=source)
    add("--out", required=True, type=Path, metavar="DIR", help="the cohort's folder; the same one resumes")
    add_options(parser, "spacing", "tick-mm", "protocol", "models", "every-frame")
    add("--percentiles", action=BooleanOptionalAction, help="add age and sex percentiles (Diaz 2018) where they apply")
    add("--readings", type=Path, metavar="CSV", help="compare with, and adjust to, the laboratory's own readings")
    add("--dicom-sr", type=Path, metavar="DIR", help="write DICOM measurement reports there; they name their patients")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=int, metavar="N", help="worker processes (default: one per core)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="measure on this Dask cluster")
    timeout = (
        f"seconds that one clip may take (default: {TIMEOUT_S:g}, or {EVERY_FRAME_TIMEOUT_S:g} with --every-frame)"
    )
    add("--timeout", dest="timeout_s", type=float, metavar="S", help=timeout)
    add("--key", dest="key_file", type=Path, metavar="FILE", help="write the key to the codes, with patients' names")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--inventory-only", action="store_true", help="write the manifest to edit, and measure nothing")
    mode.add_argument(
        "--new-run", action="store_true", help="measure again with another protocol, model set or release"
    )
    mode.add_argument(
        "--export-training", type=Path, metavar="FOLDER", help="only write the reviewed clips as a training set"
    )


def run(args: Namespace) -> int:
    if args.export_training:
        count = export_training_set(Cohort(args.out), args.export_training, print)
        print(f"Traced pictures: {count}, in {args.export_training}.")
        return 0
    request = Request(**{field.name: getattr(args, field.name) for field in fields(Request)})
    try:
        with _progress_bar() as show:
            cohort = run_cohort(request, show, tqdm.write)
    except KeyboardInterrupt:
        print("Stopped. Run the same command again to resume.")
        raise
    print(f"Subjects: {len(cohort.by_subject())}. Clips: {len(cohort.items)}.")
    if questions := cohort.questions():
        print(*(question.text for question in questions[:QUESTIONS_SHOWN]), sep="\n")
        print(f"Questions: {len(questions)}, listed in {QUESTIONS}. Answer them in {cohort.settings.manifest}.")
    if request.inventory_only:
        print(f"Check and edit {cohort.settings.manifest}, then run again without --inventory-only.")
        return 0
    counts = cohort.counts()
    print(", ".join(f"{counts[status]} {status}" for status in Status) + f". See {args.out / cohort.report_path.name}.")
    if counts[OUTDATED]:
        print(f"Clips that have changed since their review, and are not used until the next: {counts[OUTDATED]}.")
    # A clip of another segment is left out on purpose, so it is no failure.
    return int(any(item.status is Status.REFUSED and item.exclusion != "not_cca" for item in cohort.items.values()))


@contextmanager
def _progress_bar() -> Iterator[Callable[[RunProgress], None]]:
    """The bar appears once the clips are counted. In a log file it is redrawn only twice a minute."""
    with ExitStack() as stack:
        bar = None

        def show(progress: RunProgress) -> None:
            nonlocal bar
            if bar is not None:
                bar.update(progress.done - bar.n)
            elif progress.total:
                interval_s = 0.2 if sys.stderr.isatty() else 30
                bar = tqdm(total=progress.total, initial=progress.done, unit="clip", mininterval=interval_s)
                stack.enter_context(bar)

        yield show
