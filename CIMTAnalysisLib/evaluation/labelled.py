"""Cases from folders of real pictures and loops."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from CIMTAnalysisLib.clip import Spacing
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.evaluation.beats import Beats
from CIMTAnalysisLib.evaluation.cases import GroundTruth, KnownCase
from CIMTAnalysisLib.evaluation.cubs import TracedFolder, pictures_in
from CIMTAnalysisLib.evaluation.text_files import parsing

LOOP_LABELS = "labels.json"


class BulbLabel(NamedTuple):
    subject: str
    truth: GroundTruth


def traced_cases(folder: TracedFolder) -> list[KnownCase]:
    return [
        KnownCase(one.id, one.subject, one.path, one.spacing_mm, GroundTruth(one.reference), one.reference.columns_px)
        for one in folder.carotids
    ]


def loop_cases(folder: Path) -> list[KnownCase]:
    """A case for each loop in the folder's `labels.json`. Each loop counts as a subject of its own."""
    path = folder / LOOP_LABELS
    with parsing(path, '{"FILE": {"r_frames": [...], "optional": [...]}, ...}'):
        beats = {
            name: Beats(tuple(map(int, label["r_frames"])), tuple(map(int, label.get("optional", ()))))
            for name, label in json.loads(path.read_bytes()).items()
        }
    return [KnownCase(name, name, folder / name, beats=labelled) for name, labelled in beats.items()]


def read_bulb_labels(path: Path) -> dict[str, BulbLabel]:
    """The labels by picture id. The truth is empty if the bulb is `unsure` or the view is not a long-axis one."""

    def truth(label: dict[str, Any]) -> GroundTruth:
        if label.get("view", "long") != "long":
            return GroundTruth()
        in_view = {"left": True, "right": True, "none": False, "unsure": None}[label["bulb"]]
        return GroundTruth(bulb_in_view=in_view, bulb_px=(float(label["bulb_x"]),) if in_view else None)

    with parsing(path, 'one {"id": "12", "bulb": "left", "bulb_x": 310} per line'):
        labels = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        return {str(label["id"]): BulbLabel(str(label.get("subject", label["id"])), truth(label)) for label in labels}


def bulb_cases(folder: Path, labels: Mapping[str, BulbLabel], spacing_mm: Spacing) -> list[KnownCase]:
    """A case for each labelled picture in the folder, or in its subfolder `images`."""
    paths = pictures_in(folder / "images" if (folder / "images").is_dir() else folder)
    known = {name: label for name, label in labels.items() if label.truth.bulb_in_view is not None}
    if missing := [name for name in known if name not in paths]:
        raise CimtError(f"{folder} has no picture for the label {missing[0]}.", "dataset")
    return [KnownCase(name, subject, paths[name], spacing_mm, truth) for name, (subject, truth) in known.items()]
