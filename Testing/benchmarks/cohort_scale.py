"""`cimt cohort` as a whole process. Each row is read and measured anew, from the disk cache."""

import pydicom
from gauges import CIMT, show, watch_command
from inputs import cine, linked_study, write_manifest
from support.cohorts import table

SIMULATIONS = 8


def run(folder, seed, full):
    few, many = (200, 2000) if full else (32, 96)
    originals = [cine(folder, seed + step, ecg=step % 2 == 0) for step in range(SIMULATIONS)]
    # Copies of a file are measured once, unless their options differ. So each row gets an age of its own.
    rows = [
        row | {"age": f"{50 + at / 1000:.3f}"} for at, row in enumerate(linked_study(folder / "scans", originals, many))
    ]

    def measure(count, jobs):
        manifest, out = write_manifest(folder / "scans", rows[:count]), folder / f"cohort-{count}-{jobs}"
        taken_ms, peak_mb = watch_command(*CIMT, "cohort", manifest, "--out", out, "--jobs", str(jobs), every_s=0.25)
        assert sum(bool(row["imt_mean_mm"]) for row in table(out / "clips.csv")) == count
        show(f"{count} clips, --jobs {jobs}", taken_ms / 1000, "s")
        show("  peak memory of all processes", peak_mb, "MB")
        return taken_ms / count, peak_mb

    (alone_ms, _), (few_ms, few_mb), (many_ms, many_mb) = measure(few, 1), measure(few, 2), measure(many, 2)
    show("two workers against one", alone_ms / few_ms, "times", at_least=1.7)
    show(f"time a clip, {many} against {few} clips", many_ms / few_ms, "times", at_most=1.1)
    show(f"peak memory, {many} against {few} clips", many_mb / few_mb, "times", at_most=1.1)
    time_a_folder(folder, originals, 3 * many if not full else many)


def time_a_folder(folder, originals, count):
    """On a folder of distinct files, so that both runs include the inventory."""
    for number in range(count):
        scan, subject = pydicom.dcmread(originals[number % len(originals)]), folder / "export" / f"P{number // 4}"
        scan.SOPInstanceUID, scan.StudyDate = pydicom.uid.generate_uid(), "20240105"
        subject.mkdir(parents=True, exist_ok=True)
        scan.save_as(subject / f"{number}.dcm")
    command = *CIMT, "cohort", folder / "export", "--out", folder / "rerun", "--jobs", "2"
    first_ms, again_ms = (watch_command(*command, every_s=0.25)[0] for _ in range(2))
    assert sum(bool(row["imt_mean_mm"]) for row in table(folder / "rerun/clips.csv")) == count
    show(f"clips per hour from a folder of {count}, inventory included", 3_600_000 * count / first_ms, at_least=20_000)
    show(f"a rerun with nothing new against the first run, {count} clips", again_ms / first_ms, "times", at_most=0.2)
