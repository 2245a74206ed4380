"""The simulated and real pictures that a recipe trains on."""

from functools import partial
from pathlib import Path
from typing import Any

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.evaluation.cubs import read_cubs
from CIMTAnalysisLib.training.examples import LabelledPicture, read_labels
from CIMTAnalysisLib.training.real_examples import plaque_picture, traced_picture
from CIMTAnalysisLib.training.samples import SampleSource
from CIMTAnalysisLib.training.simulated_examples import simulated_picture

Recipe = dict[str, Any]
"""The content of a recipe's TOML file."""
PictureSources = list[SampleSource[LabelledPicture]]


def simulated_sources(count: int, seed: int, **options: bool) -> PictureSources:
    """The options are those of `simulated_picture`."""
    return [SampleSource("simulated", str(n), partial(simulated_picture, (seed, n), **options)) for n in range(count)]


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
