"""Whether every source of the scale agrees with the spacing that was used."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from CIMTAnalysisLib.clip import Clip, Picture, Region
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline.checks.plausibility import lumen_range_mm, rough_lumen_mm
from CIMTAnalysisLib.pipeline.findings import Finding
from CIMTAnalysisLib.pipeline.result import SpacingSource
from CIMTAnalysisLib.pipeline.scale.calibration import Calibration, scale_problem
from CIMTAnalysisLib.pipeline.scale.rulers import TICK_LENGTHS_MM, agrees, spacing_from, tick_length_mm
from CIMTAnalysisLib.stages.method import Method
from CIMTAnalysisLib.stages.ruler import Ruler
from CIMTAnalysisLib.stages.sites import Segment

TOLERANCE = 0.02
"""Two stated spacings that differ by a smaller share than this agree."""
USUAL_IMT_MM = 0.6
MIN_CONFIDENCE = 0.5
"""At a wrong scale, the network outlines other things than the artery, but is less sure of them than this."""


def header_doubts(clip: Clip, used: Region) -> Iterator[Finding]:
    """Where the file contradicts itself, or the spacing of the region that was measured."""
    # One typed number cannot calibrate oblong pixels, since it may have been measured in either direction.
    aspect, used_aspect = clip.pixel_aspect, used.spacing_mm[0] / used.spacing_mm[1]
    if aspect and not clip.regions and not any(math.isclose(aspect, a, rel_tol=TOLERANCE) for a in (1, used_aspect)):
        message = f"The file says that a pixel is {aspect:.3g} times as wide as high. Give a spacing X,Y of that shape."
        yield Finding("pixel_shape", message)
    stated = next((r for r in clip.regions if r.x0 <= used.x0 < r.x1 and r.y0 <= used.y0 < r.y1), None)
    if stated and not np.allclose(used.spacing_mm, stated.spacing_mm, rtol=TOLERANCE + 1e-9, atol=0):
        message = f"The given spacing differs from the file's own, {stated.spacing_mm[1]:.4g} mm. Check both."
        yield Finding("spacing_conflict", message)
    if clip.calibration_conflicts:
        yield Finding(
            "header_conflict", " ".join([*clip.calibration_conflicts, "Check the spacing against the ruler."])
        )


def ruler_doubts(on_frames: Sequence[Sequence[Ruler]], used: Region, calibration: Calibration) -> Iterator[Finding]:
    """Where the rulers on the measured frames contradict the spacing. One finding stands for all the frames."""
    for rulers in on_frames:
        beside = [ruler for ruler in rulers if _belongs_to(ruler, used, calibration.regions)]
        wrong = [ruler for ruler in beside if not agrees(ruler, used.spacing_mm, calibration.tick_mm)]
        # A header says which scale holds where. Without one, a second scale on the screen could be the artery's.
        if not wrong or (len(wrong) < len(beside) and calibration.source is SpacingSource.HEADER):
            continue
        if len(wrong) < len(beside):
            message = "The screen shows two rulers with different scales. Check that the spacing is the artery's."
            yield Finding("two_rulers", message)
        else:
            expected = f"not {calibration.tick_mm:g} mm" if calibration.tick_mm else "which no scanner uses"
            yield Finding(
                "ruler_conflict",
                f"This spacing puts the ruler's ticks {tick_length_mm(wrong[0], used.spacing_mm):.2f} mm apart, "
                f"{expected}. Check the spacing, and whether the picture was resized after it was calibrated.",
            )
        return


def _belongs_to(ruler: Ruler, used: Region, regions: Sequence[Region]) -> bool:
    x, y = np.transpose(ruler.ticks_px)
    # A scale that lies wholly above or below the scan belongs to something else, such as a Doppler spectrum.
    if ruler.is_vertical and (y.min() >= used.y1 or y.max() <= used.y0):
        return False
    # A ruler outside a zoom inset shows the scale of the picture around the inset.
    is_inside = used.x0 <= np.median(x) < used.x1 and used.y0 <= np.median(y) < used.y1
    others_mm = {region.spacing_mm for region in regions} - {used.spacing_mm}
    return is_inside or not any(agrees(ruler, spacing_mm) for spacing_mm in others_mm)


def plausible_tick_lengths(
    clip: Clip, picture: Picture, ruler: Ruler, method: Method, age_years: float | None
) -> dict[float, float]:
    """The usual tick lengths at which the picture shows an artery of a carotid's size, each with that lumen's width."""
    narrowest, widest = lumen_range_mm(Segment.CCA, age_years)
    lumens_mm = {}
    for tick_mm in TICK_LENGTHS_MM:
        region = Region(0, 0, *clip.size_px, spacing_from(ruler, tick_mm, clip))
        artery = None if scale_problem(region) else method.find_artery(picture, region)
        if artery is not None and np.quantile(artery.confidence, 0.75) >= MIN_CONFIDENCE:
            lumens_mm[tick_mm] = rough_lumen_mm(artery, artery.far_px[:, 0], USUAL_IMT_MM)
    return {tick_mm: lumen_mm for tick_mm, lumen_mm in lumens_mm.items() if narrowest <= lumen_mm <= widest}


def ruler_advice(ruler: Ruler, lumens_mm: dict[float, float]) -> CimtError:
    """The refusal of an uncalibrated picture that has a ruler. The length of a tick is never assumed."""
    plausible = " ".join(
        f"Ticks of {tick_mm:g} mm would give a plausible artery, {lumen_mm:.1f} mm wide."
        for tick_mm, lumen_mm in lumens_mm.items()
    )
    example = " or ".join(f"--tick-mm {tick_mm:g}" for tick_mm in lumens_mm) or "--tick-mm"
    return CimtError(
        f"The picture has no calibration, but a ruler was found, with ticks {ruler.tick_px:.1f} pixels apart. "
        f"{plausible or 'No usual length of tick gives a plausible artery.'} "
        f"Check on the screen how long a tick is, and give that length ({example}) or the spacing (--spacing).",
        "uncalibrated",
    )
