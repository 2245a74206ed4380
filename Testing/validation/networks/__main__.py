"""Score a model set's networks on pictures that they never saw. It needs CIMT_DATA and the training extra.

PYTHONPATH=Testing python -m validation.networks MODELS --out DIR

DIR gets a CSV file for each table, with a row for each case. Real subjects that the set trained on are left out.
"""

import csv
import os
from argparse import ArgumentParser
from collections import defaultdict
from pathlib import Path

from validation.networks import masks, thickness
from validation.networks.summary import SUMMARIES

from CIMTAnalysisLib.clip import read_clip
from CIMTAnalysisLib.evaluation.cubs import read_cubs
from CIMTAnalysisLib.stages.models import load_models
from CIMTAnalysisLib.training.data_sets import plaque_sources

TEST_BLOCKS = (3, 8, 13, 18)
"""The default recipe also holds out blocks 6 and 16. They are for choosing thresholds, so they give no score."""


def plaque_cases(models, data, blocks):
    unseen = {f"plaque-block-{block}" for block in blocks} - set(models.parameters.get("trained_on", ()))
    for source in plaque_sources(data):
        if source.subject in unseen and (example := source.load()) and example.far_px is not None:
            rows = list(masks.score_picture(example, models))
            if trace := thickness.clearest_wall(example.picture, example.spacing_mm, models):
                rows += thickness.changed_wall(example.picture, trace, models)
            yield source.name, source.subject, rows


def cyprus_cases(models, data):
    for traced in read_cubs(data / "cyprus").carotids:
        if traced.subject not in models.parameters.get("trained_on", ()):
            picture = read_clip(traced.path).frames[0]
            row, trace = thickness.traced_wall(picture, traced, models)
            yield (
                traced.id,
                traced.subject,
                [("cyprus", row), *(thickness.changed_wall(picture, trace, models) if trace else ())],
            )


def simulated_cases(models, count):
    for number in range(count):
        rows = [("simulated_sites", row) for row in thickness.simulated_sites(number, models)]
        rows += [("simulated_looks", row) for row in thickness.simulated_looks(number, models)]
        yield f"simulated-{number}", f"simulated-{number}", rows


def report(cases, out):
    tables = defaultdict(list)
    for case, subject, rows in cases:
        for table, row in rows:
            tables[table].append({"case": case, "subject": subject} | row)
    out.mkdir(parents=True, exist_ok=True)
    for table, summarise in SUMMARIES.items():
        if not (rows := tables[table]):
            print(f"{table}: nothing to score, since the set trained on these subjects or lacks these maps")
            continue
        with (out / f"{table}.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, rows[0], lineterminator="\n")
            writer.writeheader()
            writer.writerows({k: round(v, 4) if isinstance(v, float) else v for k, v in row.items()} for row in rows)
        print(table, *summarise(rows), sep="\n  ")


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("models")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--data", type=Path, default=os.environ.get("CIMT_DATA", "."))
    parser.add_argument("--blocks", type=int, nargs="*", default=TEST_BLOCKS, help="the blocks of plaque pictures")
    parser.add_argument("--count", type=int, default=100, help="simulated arteries")
    args = parser.parse_args()
    models = load_models(args.models)
    print(f"{models.name}, version {models.version}")
    real = [*plaque_cases(models, args.data, args.blocks), *cyprus_cases(models, args.data)]
    report([*real, *simulated_cases(models, args.count)], args.out)


if __name__ == "__main__":
    main()
