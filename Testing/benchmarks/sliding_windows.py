"""The paper's sliding windows taken literally, timed on a sample of patches and scaled to a whole clip."""

import cv2
import numpy as np
from gauges import best_ms, show, timed
from inputs import simulated

from CIMTAnalysisLib import analyze
from CIMTAnalysisLib.stages.models import load_models
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.stages.shin2016.settings import Settings
from CIMTAnalysisLib.stages.shin2016.windows import PATCH_PX, classify

MODELS = "shin2016"
SAMPLE = 512
ROI_MM = (10, 3)


def run(folder, seed, full):
    """Only stages 2 and 3 count for the baseline: a patch for each pixel of each EUF's tissue region and ROI."""
    clip, models = simulated(seed), load_models(MODELS)
    frames = [frame.index for frame in analyze(clip).frames]
    settings, region = Settings.of(models), clip.regions[0]
    literal_ms, patches = 0, 0
    for stage, patch_mm, pixels in (
        (Stage.ROI, settings.roi_patch_mm, (region.x1 - region.x0) * (region.y1 - region.y0)),
        (Stage.INTERFACES, settings.interface_patch_mm, round(np.prod(np.divide(ROI_MM, region.spacing_mm)))),
    ):
        size_px = np.rint(np.divide(patch_mm, region.spacing_mm)).astype(int)
        literal_ms += pixels * len(frames) * ms_a_patch(clip.frames[0], size_px, models, stage)
        patches += pixels * len(frames)
    show(f"patch by patch, scaled from {2 * SAMPLE:,} of {patches:,} patches", literal_ms / 1000, "s")
    default_ms, dense_ms = best_ms(lambda: analyze(clip), lambda: analyze(clip, models=MODELS, frames=frames), rounds=2)
    show(
        f"the default models, all stages, {default_ms:.0f} ms: faster by",
        literal_ms / default_ms,
        "times",
        at_least=100,
    )
    show(f"{MODELS} run densely on those EUFs, {dense_ms:.0f} ms: faster by", literal_ms / dense_ms, "times")


def ms_a_patch(frame, size_px, models, stage):
    """Batched, and with the network already loaded, so that the baseline is as fast as its form allows."""
    width, height = size_px
    padded = np.pad(frame, ((height // 2,) * 2, (width // 2,) * 2))
    corners = np.random.default_rng(0).integers(frame.shape, size=(SAMPLE, 2))
    classify(np.zeros((SAMPLE, PATCH_PX, PATCH_PX), np.uint8), models, stage)

    def cut_and_classify():
        patches = [cv2.resize(padded[y : y + height, x : x + width], (PATCH_PX, PATCH_PX)) for y, x in corners]
        classify(np.array(patches), models, stage)

    return timed(cut_and_classify)[0] / SAMPLE
