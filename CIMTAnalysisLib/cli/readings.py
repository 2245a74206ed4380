"""`cimt evaluate --readings`: compare with the values that a laboratory's own readers gave the same clips."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from CIMTAnalysisLib.cohort import Cohort, is_cohort
from CIMTAnalysisLib.cohort.manifest.readings import read_readings
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Options, Status, Wall, analyze_with
from CIMTAnalysisLib.report.readers import LaboratoryReading, MeasuredClip, compare_with_readers


def compare(folder: Path, table: Path, options: Options, out: Path | None, as_json: bool) -> None:
    """`folder` is a cohort's results, or else holds the clips, which are then measured with `options`."""
    readings = read_readings(table)
    clips = _used_clips(Cohort(folder)) if is_cohort(folder) else _measure(folder, readings, options)
    comparison = compare_with_readers(readings, clips)
    if comparison is None:
        raise CimtError(
            f"No row of {table.name} names a clip of {folder} that has a usable IMT. "
            "Check that the file names match, and that the clips are calibrated.",
            "dataset",
        )
    if as_json:
        print("\n".join(map(json.dumps, comparison.rows())))
    else:
        print("\n".join(comparison.sentences()))
        for reader, agreement in comparison.by_reader.items():
            print(f"Against {reader} alone, the bias was {agreement.bias_mm:.3f} mm (clips: {agreement.clip_count}).")
    if out is not None:
        out.mkdir(parents=True, exist_ok=True)
        comparison.write(out)


def _used_clips(cohort: Cohort) -> Iterator[MeasuredClip]:
    """A reading names no segment, so it belongs to a file's first one, as in the cohort's own tables."""
    for item in reversed(cohort.items.values()):
        if not item.exclusion and item.result and item.imt_mean_mm is not None:
            yield MeasuredClip(
                item.entry.file, item.entry.subject, item.imt_mean_mm, item.result.segment, item.result.wall
            )


def _measure(folder: Path, readings: Sequence[LaboratoryReading], options: Options) -> Iterator[MeasuredClip]:
    """The clips that come out as `measured`. Without a subject in the table, a clip's first-level folder is one."""
    subjects = {(one.file, one.wall): one.subject or one.file.partition("/")[0] for one in readings}
    options = replace(options, spacing_is_fallback=options.spacing_mm is not None)
    for (file, wall), subject in tqdm(subjects.items(), desc="Measuring", unit=" clips", leave=False, disable=None):
        result = analyze_with(folder / file, replace(options, wall=Wall(wall)))
        if result.status is Status.MEASURED and result.imt_mean_mm is not None:
            yield MeasuredClip(file, subject, result.imt_mean_mm, result.segment, result.wall)
