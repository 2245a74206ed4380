"""A study that is renamed, moved, copied, edited, extended, run again and reviewed, in a random order.

A plain model of the study says what must hold after each step. The pipeline is replaced by one that reads a number off
the picture, so every value in the tables tells which picture it came from.
"""

import os
import random
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

import pytest
from support.cohorts import everything_written, labelled_mm, measure_labels, result_of, table, write_labelled

from CIMTAnalysisLib.cohort import Request, Review, run_cohort
from CIMTAnalysisLib.pipeline import Corrections, Protocol

# Set CIMT_SHUFFLES to try more seeds after a change to the inventory or the decisions.
SEEDS = range(int(os.environ.get("CIMT_SHUFFLES", "6")))
STEPS = 40
PROTOCOLS = [Protocol.parse(name) for name in ("mannheim", "distal-1cm")]
PATIENTS = {
    "007": {"PatientName": "Doe^Zebulon", "PatientID": "CIMT", "PatientSex": "M"},
    "008": {"PatientName": "Roe^Quintina", "PatientID": "CIMT", "PatientSex": "F"},
    "Xanthippe": {"PatientName": "Poe^Xanthippe", "PatientID": "4711081"},
    "009": None,
}
"""By folder. Two share an ID, one's folder has her name, and one has only pictures without a header."""


@dataclass
class Scan:
    """One picture, which may lie in several files."""

    number: int
    owner: str
    suffix: str
    paths: list[Path] = field(default_factory=list)
    banner: bool = True
    decisions: list[tuple[str, float | None, tuple]] = field(default_factory=list)
    """Each with its value, and the banner and protocol that its reader saw."""

    def write(self, path):
        tags = {"StudyDate": "20240105", **PATIENTS[self.owner]} if self.suffix == ".dcm" else {}
        return write_labelled(path, self.number, self.banner, **tags)


class ShuffledStudy:
    def __init__(self, folder, seed):
        self.random, self.folder, self.protocol = random.Random(seed), folder, PROTOCOLS[0]
        self.scans, self.reviews, self.names, self.subjects, self.is_named = [], [], 0, {}, False
        for owner in PATIENTS:
            self.arrive(owner, ".png" if owner in ("Xanthippe", "009") else ".dcm")
        self.run()

    def new_path(self, scan, folder=None):
        self.names += 1
        name = f"{self.random.choice(['left', 'right', 'IM'])}_{self.names}{scan.suffix}"
        path = self.folder / "scans" / (folder or scan.owner) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def any_file(self):
        scan = self.random.choice([scan for scan in self.scans if scan.paths])
        return scan, self.random.randrange(len(scan.paths))

    def run(self, **options):
        self.cohort = run_cohort(Request(self.folder / "scans", self.folder / "study", **options))

    def arrive(self, owner=None, suffix=None, path=None):
        owner = owner or self.random.choice(list(PATIENTS))
        suffix = suffix or self.random.choice([".png", ".dcm"] if PATIENTS[owner] else [".png"])
        scan = Scan(2 * len(self.scans), owner, suffix)
        scan.paths.append(scan.write(path or self.new_path(scan)))
        self.scans.append(scan)
        self.is_named |= (owner, suffix) == ("Xanthippe", ".dcm")

    def rename(self):
        scan, at = self.any_file()
        scan.paths[at] = scan.paths[at].rename(self.new_path(scan))

    def move(self):
        """A header says whose a file is wherever it lies. Other files stay below their subject's folder."""
        scan, at = self.any_file()
        folder = self.random.choice(["inbox", "archive/old"]) if scan.suffix == ".dcm" else f"{scan.owner}/more"
        scan.paths[at] = scan.paths[at].rename(self.new_path(scan, folder))

    def copy(self):
        scan, at = self.any_file()
        scan.paths.append(Path(shutil.copy2(scan.paths[at], self.new_path(scan))))

    def remove_a_copy(self):
        scan, at = self.any_file()
        if len(scan.paths) > 1:
            scan.paths.pop(at).unlink()

    def swap(self):
        (one, at), (other, there) = self.any_file(), self.any_file()
        if one is not other and one.suffix == other.suffix and (one.suffix == ".dcm" or one.owner == other.owner):
            one.paths[at], other.paths[there] = one.write(other.paths[there]), other.write(one.paths[at])

    def replace(self):
        scan, at = self.any_file()
        self.arrive(scan.owner, scan.suffix, scan.paths.pop(at))

    def edit_banner(self):
        scan, _ = self.any_file()
        scan.banner = not scan.banner
        for path in scan.paths:
            scan.write(path)

    def edit_banner_and_rename(self):
        scan, _ = self.any_file()
        scan.banner = not scan.banner
        for path in scan.paths:
            path.unlink()
        scan.paths = [scan.write(self.new_path(scan))]

    def move_everything(self):
        old, self.folder = self.folder, self.folder.with_name(f"{self.folder.name}+")
        old.rename(self.folder)
        self.reviews.clear()
        for scan in self.scans:
            scan.paths = [self.folder / path.relative_to(old) for path in scan.paths]

    def delete_the_store(self):
        (self.folder / "study/results.sqlite").unlink()
        self.reviews.clear()

    def new_run(self):
        self.protocol = self.random.choice(PROTOCOLS)
        self.run(protocol=self.protocol, new_run=True)

    def decide(self):
        scan, _ = self.any_file()
        files = [file for file in self.cohort.items if self.cohort.locator.path(file) in scan.paths]
        review = Review(self.cohort, "Ann", [self.random.choice(files)])
        action, result = self.random.choice(["accept", "correct", "reject"]), review.case.result
        if action == "correct":
            changes = {"corrected": True, "models_version": result.models_version}
            result = result_of("", round(labelled_mm(scan.number) + 0.003, 4), **changes)
            review.accept(result, Corrections(frames=(0,)))
        else:
            review.accept(result) if action == "accept" else review.reject()
        scan.decisions.append((action, result.imt_mean_mm, (scan.banner, self.protocol)))
        self.reviews.append((review, scan))

    def undo(self):
        if self.reviews:
            review, scan = self.reviews.pop()
            review.undo()
            scan.decisions.pop()

    def check(self):
        out, by_path = self.folder / "study", {path: scan for scan in self.scans for path in scan.paths}
        rows = [(by_path.get(self.cohort.locator.path(row["source"])), row) for row in table(out / "clips.csv")]
        assert all(row["used"] == "false" for scan, row in rows if scan is None)
        assert {scan.number for scan, _ in rows if scan} == {scan.number for scan in by_path.values()}
        owners = {(row["subject"], scan.owner) for scan, row in rows if scan and row["subject"]}
        assert len(owners) == len(dict(owners)), "two people are one subject"
        assert len(owners) == len({owner for _, owner in owners}), "one person is two subjects"
        for scan, row in rows:
            if scan:
                self.check_row(scan, row)
        for row in table(out / "subjects.csv"):
            own = [labelled_mm(scan.number) for scan in self.scans if scan.owner == dict(owners).get(row["subject"])]
            used = [
                one
                for _, one in rows
                if (one["subject"], one["visit"], one["used"]) == (row["subject"], row["visit"], "true")
            ]
            sides = [
                [float(one["imt_mean_mm"]) for one in used if one["side"] == side] for side in ("left", "right", "")
            ]
            if row["imt_mean_mm"]:
                assert own and float(row["imt_mean_mm"]) == pytest.approx(
                    fmean(map(fmean, filter(None, sides))), abs=1e-5
                )
        assert len(self.cohort.decisions()) == sum(len(scan.decisions) for scan in self.scans)
        written = everything_written(out)
        planted = [b"zebulon", b"quintina", b"4711081"] + [b"xanthippe"] * self.is_named
        assert not [name for name in planted if name in written]

    def check_row(self, scan, row):
        automatic_mm = labelled_mm(scan.number) + 0.001 * (self.protocol is not PROTOCOLS[0])
        assert float(row["automatic_imt_mean_mm"]) == pytest.approx(automatic_mm)
        action, imt_mm, seen = scan.decisions[-1] if scan.decisions else ("", None, None)
        if action == "reject":
            assert (row["used"], "reject" in (row["decision"], row["outdated_decision"])) == ("false", True)
        elif action and seen == (scan.banner, self.protocol):
            assert (row["decision"] in ("accept", "correct"), float(row["imt_mean_mm"])) == (True, imt_mm)
        elif row["used"] == "true" and action:
            # Only an earlier approval of this very picture under this protocol can still count.
            assert (float(row["imt_mean_mm"]), (scan.banner, self.protocol)) in [one[1:] for one in scan.decisions]
        elif row["used"] == "true":
            assert float(row["imt_mean_mm"]) == pytest.approx(automatic_mm)


@pytest.mark.parametrize("seed", SEEDS)
def test_nobody_is_pooled_swapped_or_named_and_no_decision_is_lost(tmp_path, monkeypatch, seed):
    measure_labels(monkeypatch)
    study = ShuffledStudy(tmp_path / "trial", seed)
    steps = ["arrive", "rename", "move", "copy", "remove_a_copy", "swap", "replace", "edit_banner", "new_run", "undo"]
    steps += ["edit_banner_and_rename", "move_everything", "delete_the_store", *["decide"] * 4]
    for step in study.random.choices(steps, k=STEPS):
        print(step)
        getattr(study, step)()
        if step not in ("decide", "undo", "new_run"):
            study.run()
        study.check()
