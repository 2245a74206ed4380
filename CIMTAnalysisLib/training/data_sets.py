"""The simulated and real pictures that a recipe trains on."""

from functools import partial
from pathlib import Path
from typing import Any

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.evaluation.cubs import read_cubs
from CIMTAnalysisLib.training.examples import (
    LabelledPicture,
    plaque_picture,
    read_labels,
    simulated_picture,
    traced_picture,
)
from CIMTAnalysisLib.training.samples import SampleSource

Recipe = dict[str, Any]
"""The content of a recipe's TOML file."""
PictureSources = list[SampleSource[LabelledPicture]]


def simulated_sources(count: int, seed: int) -> PictureSources:
    return [SampleSource("simulated", str(n), partial(simulated_picture, (seed, n))) for n in range(count)]


def cyprus_sources(data: Path) -> PictureSources:
    labels = read_labels("cyprus")
    return [
        SampleSource(traced.subject, traced.id, partial(traced_picture, traced, labels.get(traced.id)))
        for traced in read_cubs(data_set_folder(data, "cyprus")).pictures
    ]


def plaque_sources(data: Path) -> PictureSources:
    """The pictures name no subject, so their labels group neighbouring ids into blocks that stand in for one."""
    folder, second_pass = data_set_folder(data, "plaque"), read_labels("plaque_second_pass")
    return [
        SampleSource(label["subject"], name, partial(plaque_picture, folder, label, second_pass[name]))
        for name, label in read_labels("plaque").items()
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
