"""The paper's experiments on this project's data: python Testing/validation/shin2016_experiments.py --out DIR

Trains one network for each binarisation and patch size into DIR, unless it is already there, and prints Markdown
tables. The recipe beside this file is about half the shipped one. The networks see one half of the real subjects
and are scored on the other.
"""

import logging
import os
import shutil
from argparse import ArgumentParser
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from CIMTAnalysisLib.clip import Region
from CIMTAnalysisLib.evaluation.beats import Beats
from CIMTAnalysisLib.evaluation.cubs import read_cubs
from CIMTAnalysisLib.evaluation.walls import WallCurves, compare_walls
from CIMTAnalysisLib.geometry import arc_length, at_columns, fit_smooth
from CIMTAnalysisLib.simulation.ecg_clips import ecg_test_clips
from CIMTAnalysisLib.stages.frames.peaks import peak_frames
from CIMTAnalysisLib.stages.interfaces.snakes import settle
from CIMTAnalysisLib.stages.interfaces.strip import Wall, cut_strip
from CIMTAnalysisLib.stages.models import DESCRIPTION_FILE, load_models, write_description
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.stages.shin2016 import frames, roi
from CIMTAnalysisLib.stages.shin2016.settings import Settings
from CIMTAnalysisLib.training.data_sets import cyprus_sources, plaque_sources, simulated_sources
from CIMTAnalysisLib.training.recipe import read_recipe, real_folds
from CIMTAnalysisLib.training.shin2016 import model_set
from CIMTAnalysisLib.training.workspace import open_workspace

VARIANTS = {
    Stage.FRAMES: ("binarisation", ("otsu", "none", 0.1, 0.2, 0.4)),
    Stage.ROI: ("roi_patch_mm", (18.0, 24.0, 12.0)),
    Stage.INTERFACES: ("interface_patch_mm", (3.5, 1.75, 0.36, 0.9, 5.25)),
}
SIGMAS_FRAMES = (0, 0.75, 1.5, 2.5)
RADII_MM = (10, 14, 16, 18)
ROI_CENTRE_MM = 10
FAILURE_MM = 5
UNSEEN_SEED = 7


def train(stage, recipe, data, folders, held_out, jobs):
    for value, folder in folders.items():
        if (folder / DESCRIPTION_FILE).exists():
            continue
        variant = recipe | {"settings": recipe["settings"] | {VARIANTS[stage][0]: value}}
        with open_workspace(folder / "samples", jobs) as workspace:
            if stage is Stage.FRAMES:
                model_set.train_frames(variant, data, folder, workspace)
            else:
                model_set.train_walls(variant, data, {folder: held_out}, workspace, [stage])
        write_description(folder, folder.name, "shin2016", model_set.parameters(variant))
        shutil.rmtree(workspace.folder)


def frame_table(sets, name, clips):
    """R-peaks found within one frame, and false frames, as shares of the R-peaks."""
    counts, total = np.zeros((len(sets), len(SIGMAS_FRAMES), 2)), 0
    for drawn in clips:
        beats = Beats(drawn.r_frames, drawn.optional_frames)
        candidates = frames.black_cursors(drawn.clip)
        total += len(beats.frames)
        for row, models in zip(counts, sets.values(), strict=True):
            signal = frames.combined([frames.probability_signal(d, models) for d in candidates], drawn.clip.frame_count)
            for cell, sigma in zip(row, SIGMAS_FRAMES, strict=True):
                verdicts = list(beats.judge(peak_frames(frames.smoothed(signal, sigma), frames.THRESHOLD)).values())
                cell += verdicts.count(True), verdicts.count(False)
    rows = [
        [binarisation, *(f"{found:.1f} / {false:.1f}" for found, false in 100 * row / total)]
        for binarisation, row in zip(sets, counts, strict=True)
    ]
    title = f"{total} R-peaks, {name}: found % / false %"
    print_table(title, ["Binarisation", *(f"Sigma {sigma}" for sigma in SIGMAS_FRAMES)], rows)


def paper_like_clips(data, count):
    """Of that many clips whose cursor hides and restores a still trace, those near the paper's 30 frames a beat."""
    clips = ecg_test_clips(data / "mitbih", count, UNSEEN_SEED + 1, ("still-black",))
    return (drawn for drawn in clips if 20 <= drawn.clip.frame_rate_hz <= 40)


def write_reconstructed_ecg(clip, path):
    """As in the paper's Figure 3."""
    ecg = frames.black_cursors(clip)[-1].reconstructed_ecg
    Image.fromarray((255 * ecg / ecg.max()).astype(np.uint8)).save(path)


def roi_errors_mm(example, models):
    """Of the bulb, of the unconstrained ROI and of Eq. 1 at each radius; infinite where nothing is found."""
    region = Region(0, 0, *example.picture.shape[::-1], example.spacing_mm)
    overview = roi.make_overview(example.picture, region, Settings.of(models).roi_patch_mm)
    maps = roi.location_maps(overview, region, models)
    bulb = roi.locate_bulb(maps)
    centres = [None if bulb is None else roi.locate_constrained(maps, bulb, radius) for radius in RADII_MM]
    truths = [example.bulb_px[0] * example.spacing_mm] + [true_centre_mm(example)] * (1 + len(RADII_MM))
    found = [bulb, roi.locate_unconstrained(maps), *centres]
    return [np.inf if at is None else np.linalg.norm(at - truth) for at, truth in zip(found, truths, strict=True)]


def true_centre_mm(example):
    """None unless the bulb's origin and the whole ROI are in view."""
    if not example.bulb_side:
        return None
    wall_mm = example.far_px * example.spacing_mm
    along = arc_length(wall_mm)
    centre = np.interp(example.bulb_px[0, 0], example.far_px[:, 0], along) - example.bulb_side * ROI_CENTRE_MM
    return np.array([np.interp(centre, along, values) for values in wall_mm.T]) if 5 < centre < along[-1] - 5 else None


def roi_table(sets, name, examples):
    examples = [example for example in examples if true_centre_mm(example) is not None]
    rows = []
    for size_mm, models in sets.items():
        errors = np.reshape([roi_errors_mm(example, models) for example in examples], (-1, 2 + len(RADII_MM)))
        rows.append([f"{size_mm:g} mm", *(f"{np.median(e):.1f} ({(e > FAILURE_MM).sum()})" for e in errors.T)])
    header = ["Patch", "Bulb", "ROI, unconstrained", *(f"Eq. 1, {radius} mm" for radius in RADII_MM)]
    print_table(f"{len(examples)} {name} pictures: median error in mm (errors over {FAILURE_MM} mm)", header, rows)


def interface_errors_um(example, models):
    """Of LI, of MA and of the thickness, over the middle 10 mm of the known wall, whose rough course is given."""
    label = example.walls[Wall.FAR]
    first, last = label.ma_px[[0, -1], 0]
    x_px = np.clip((first + last) / 2 + np.linspace(-5, 5, 50) / example.spacing_mm[0], first, last)
    truth = WallCurves(label.li_px[label.known], label.ma_px[label.known]).at(np.linspace(x_px[0], x_px[-1], 50))
    guide = at_columns(truth.ma_px, truth.ma_px[:, 0])
    guide[:, 1] = fit_smooth(guide[:, 1], np.ones(len(guide)), 15)
    trace = settle(models.method.interface_maps([cut_strip(example.picture, guide, example.spacing_mm)])[0])
    values = compare_walls(WallCurves(trace.li_px, trace.ma_px), truth, example.spacing_mm)
    return values["li_vertical_um"], values["ma_vertical_um"], 1000 * abs(values["imt_mm"] - values["reference_mm"])


def interface_table(sets, name, examples):
    examples = [example for example in examples if Wall.FAR in example.walls]
    rows = []
    for size_mm, models in sorted(sets.items()):
        errors = np.array([interface_errors_um(example, models) for example in examples])
        rows.append([f"{size_mm:g} mm", *(f"{e.mean():.0f} ({np.median(e):.0f})" for e in errors.T)])
    title = f"{len(examples)} {name} pictures: mean (median) absolute error in µm"
    print_table(title, ["Patch", "LI", "MA", "IMT"], rows)


def print_table(title, header, rows):
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, ["---"] * len(header), *rows)]
    print(title, "", *lines, "", sep="\n", flush=True)


def loaded(sources):
    return [example for source in sources if (example := source.load()) is not None]


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--data", type=Path, default=os.environ.get("CIMT_DATA", "."))
    parser.add_argument("--stages", type=Stage, nargs="+", default=list(Stage))
    parser.add_argument("--recipe", default=str(Path(__file__).with_suffix(".toml")))
    parser.add_argument("--count", type=int, default=100, help="simulated clips and pictures to score")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%X")
    held_out = real_folds(args.data, 2)[1]
    real = {"cyprus": cyprus_sources(args.data), "plaque": plaque_sources(args.data)}
    real = {name: [source for source in sources if source.subject in held_out] for name, sources in real.items()}
    carotids = {picture.id for picture in read_cubs(args.data / "cyprus").carotids}
    real["cyprus"] = [source for source in real["cyprus"] if source.name in carotids]
    for stage in args.stages:
        folders = {value: args.out / f"{stage}-{value}" for value in VARIANTS[stage][1]}
        train(stage, read_recipe(args.recipe), args.data, folders, held_out, args.jobs)
        sets = {value: load_models(folder) for value, folder in folders.items()}
        if stage is Stage.FRAMES:
            frame_table({"otsu": sets["otsu"]}, "as in the paper", paper_like_clips(args.data, 8 * args.count))
            write_reconstructed_ecg(next(paper_like_clips(args.data, 100)).clip, args.out / "reconstructed-ecg.png")
            styles = "still-black", "sweep-black"
            frame_table(sets, "any black cursor", ecg_test_clips(args.data / "mitbih", args.count, UNSEEN_SEED, styles))
            continue
        table = partial(roi_table if stage is Stage.ROI else interface_table, sets)
        table("simulated", loaded(simulated_sources(args.count * (2 if stage is Stage.ROI else 1), UNSEEN_SEED)))
        name = "plaque" if stage is Stage.ROI else "cyprus"
        table(name, loaded(real[name]))


if __name__ == "__main__":
    main()
