"""The simulated and real pictures that a recipe trains on."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.evaluation.cubs import read_cubs
from CIMTAnalysisLib.simulation.ecg import mitbih_records
from CIMTAnalysisLib.simulation.ecg_clips import Decoy, EcgClip, ecg_clip
from CIMTAnalysisLib.training.examples import LabelledPicture, read_labels
from CIMTAnalysisLib.training.real_examples import plaque_picture, traced_picture
from CIMTAnalysisLib.training.samples import SampleSource
from CIMTAnalysisLib.training.simulated_examples import simulated_picture

FORMULA_SHARE = 0.15
"""The share of ECG clips whose trace comes from a formula rather than a record."""
Recipe = dict[str, Any]
"""The content of a recipe's TOML file."""
PictureSources = list[SampleSource[LabelledPicture]]


def simulated_sources(count: int, seed: int, **options: bool) -> PictureSources:
    """The options are those of `simulated_picture`."""
    return [SampleSource("simulated", str(n), partial(simulated_picture, (seed, n), **options)) for n in range(count)]


def ecg_sources(data: Path, count: int, seed: int, **options: Any) -> list[SampleSource[EcgClip]]:
    """Simulated screens that show the training records of MIT-BIH. The options are those of `_ecg_clip`."""
    records = [(data / "mitbih", record) for record in mitbih_records(data_set_folder(data, "mitbih"), held_out=False)]
    return [SampleSource("simulated", str(n), partial(_ecg_clip, (seed, n), records, **options)) for n in range(count)]


def _ecg_clip(
    seed: tuple[int, int],
    records: list[tuple[Path, str]],
    styles: list[str],
    rows: int,
    decoys: float,
    chest_leads: float = 0,
) -> EcgClip:
    """`decoys` is the share of clips without a live ECG, and `chest_leads` the share that show the second lead."""
    rng = np.random.default_rng(seed)
    decoy = Decoy(rng.choice(list(map(str, Decoy)))) if rng.random() < decoys else None
    record = None if rng.random() < FORMULA_SHARE else records[rng.integers(len(records))]
    return ecg_clip(rng, str(rng.choice(styles)), record, rows, decoy, int(rng.random() < chest_leads))


def cyprus_sources(data: Path) -> PictureSources:
    labels = read_labels("cyprus")
    return [
        SampleSource(traced.subject, traced.id, partial(traced_picture, traced, labels.get(traced.id)))
        for traced in read_cubs(data_set_folder(data, "cyprus")).pictures
    ]


def plaque_sources(data: Path) -> PictureSources:
    """The pictures name no subject, so their labels group neighbouring ids into blocks that stand in for one."""
    folder = data_set_folder(data, "plaque")
    walls, walls_again, divider, divider_again = map(
        read_labels, ("plaque", "plaque_second_pass", "divider", "divider_second_pass")
    )
    return [
        SampleSource(
            label["subject"],
            name,
            partial(plaque_picture, folder, (label, walls_again[name]), (divider[name], divider_again[name])),
        )
        for name, label in walls.items()
    ]


def real_sources(recipe: Recipe, data: Path) -> dict[str, PictureSources]:
    """The real data sets that the recipe's `samples` name, without the subjects in its `held_out`."""
    samples, held_out = recipe["samples"], recipe.get("held_out", ())
    return {
        name: [source for source in sources(data) if source.subject not in held_out][: samples.get("real_pictures")]
        for name, sources in (("cyprus", cyprus_sources), ("plaque", plaque_sources))
        if name in samples
    }


def data_set_folder(data: Path, name: str) -> Path:
    if not (data / name).is_dir():
        raise CimtError(f"The data folder lacks {name}. Give it with --data or CIMT_DATA.", "recipe")
    return data / name
