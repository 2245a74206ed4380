"""Whether a number can be trusted, and the reasons and notes that say why not."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from CIMTAnalysisLib.clip import Clip, Spacing
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.geometry import at_columns, point_distances
from CIMTAnalysisLib.pipeline.options import Options, Protocol
from CIMTAnalysisLib.pipeline.result import FrameSource, Plaque, Result, RoiSource, Status
from CIMTAnalysisLib.pipeline.sites import Site
from CIMTAnalysisLib.stages.models import ModelSet
from CIMTAnalysisLib.stages.roi.colour_flow import flow_mask
from CIMTAnalysisLib.stages.roi.placement import MIN_LENGTH_MM, Departure

MIN_QUALITY = 0.8
"""A clear wall scores about 0.93. Chosen by looking at held-out real pictures: below it, curves begin to guess."""
MIN_QUALITY_FOR_A_NUMBER = 0.12
MIN_QUALITY_AT_DOUBTFUL_SCALE = 0.45
LUMEN_RANGE_MM = (3.8, 9.5)
"""An adult's common carotid lumen is about 6 mm, with an SD below 1 mm."""
IMT_RANGE_MM = (0.28, 2.2)
"""The networks know walls of 0.3 to 2 mm."""
SPACING_TOLERANCE = 0.02
MAX_BEAT_RANGE_MM = 0.15
MAX_INVERTED = 0.45
"""Under a half: a needless review costs less than a near wall taken for the far one."""
PROTOCOL_TOLERANCE_MM = 0.6
MIN_FLOW_SHARE = 0.08
"""Of the band that holds the wall and the last millimetre of lumen."""

Reason = tuple[str, str]
"""A code and a message."""

COLOUR_FLOW = "Colour flow covers the wall. Record the artery with Doppler switched off.", "colour_flow"
NO_ARTERY = (
    "No carotid artery was found lengthwise. Check that this is a longitudinal B-mode view of the common carotid "
    "artery and that the spacing is right, or place the ROI yourself in Slicer.",
    "no_artery",
)
WALL_NOT_SEEN = (
    "The far wall's two interfaces cannot be seen. Use a view with the wall square to the beam, "
    "or place the ROI yourself in Slicer.",
    "wall_not_seen",
)
_DEPARTURES = {
    Departure.PLAQUE: "The ROI moved towards the common carotid artery, to the nearest plaque-free stretch.",
    Departure.UNCLEAR: "The ROI moved towards the common carotid artery, to where the wall can be seen.",
    Departure.EDGE: "The ROI had to move or shrink to stay in view.",
}


def blank_result(source: str, options: Options, models: ModelSet) -> Result:
    return Result(
        source, Status.REFUSED, protocol=options.protocol.name, models=models.name, models_version=models.version
    )


def refusal(source: str, error: CimtError, options: Options, models: ModelSet) -> Result:
    return replace(blank_result(source, options, models), reasons=(str(error),), reason_codes=(error.code,))


def flow_covers(clip: Clip, site: Site) -> bool:
    if clip.colour is None:
        return False
    region, trace = site.view.region, site.trace
    flow = flow_mask(clip.colour(site.view.index)[region.y0 : region.y1, region.x0 : region.x1])
    columns = np.clip(trace.x_px - region.x0, 0, flow.shape[1] - 1).astype(int)
    rows = np.linspace(trace.li_px[:, 1] - 1 / region.spacing_mm[1], trace.ma_px[:, 1], 16) - region.y0
    return bool(flow[np.clip(rows, 0, len(flow) - 1).astype(int), columns].mean() > MIN_FLOW_SHARE)


def nothing_found(clip: Clip, index: int) -> CimtError:
    """Colour can hide an artery from the survey, so it is named when there is any."""
    if clip.colour is not None and flow_mask(clip.colour(index)).mean() > 0.02:
        message = "No carotid artery was found, and the picture holds colour flow. Record with Doppler switched off."
        return CimtError(message, "colour_flow")
    return CimtError(*NO_ARTERY)


def hopeless(result: Result) -> bool:
    """Too unclear to be worth a reader's look; more readily so when the picture's scale is in doubt as well."""
    scale_in_doubt = {"spacing_conflict", "implausible_lumen"} & set(result.reason_codes)
    return (result.quality or 0) < (MIN_QUALITY_AT_DOUBTFUL_SCALE if scale_in_doubt else MIN_QUALITY_FOR_A_NUMBER)


def judged(
    result: Result, sites: Sequence[Site], protocol: Protocol, header_mm: Spacing | None, departure: Departure | None
) -> Result:
    """A result with numbers, given its status, reasons, notes and `on_protocol`."""
    reasons = [*zip(result.reason_codes, result.reasons, strict=True), *_doubts(result, sites, protocol, header_mm)]
    departures = tuple(_departures(result, protocol, departure))
    plaques = tuple(map(_plaque_note, result.plaques))
    return replace(
        result,
        status=Status.REVIEW if reasons else Status.MEASURED,
        reason_codes=tuple(code for code, _ in reasons),
        reasons=tuple(message for _, message in reasons),
        notes=departures + plaques + result.notes,
        on_protocol=not departures and not _holds_excluded_plaque(result, protocol),
    )


def _doubts(result: Result, sites: Sequence[Site], protocol: Protocol, header_mm: Spacing | None) -> Iterator[Reason]:
    assert result.spacing_mm and result.imt_mean_mm is not None
    assert result.quality is not None and result.length_mm is not None
    if header_mm and not np.allclose(result.spacing_mm, header_mm, rtol=SPACING_TOLERANCE + 1e-9, atol=0):
        yield "spacing_conflict", f"The given spacing differs from the file's own, {header_mm[1]:.4g} mm. Check both."
    lumen_mm = result.lumen_diameter_mm or _rough_lumen_mm(sites[0], result.imt_mean_mm)
    if lumen_mm is not None and not LUMEN_RANGE_MM[0] <= lumen_mm <= LUMEN_RANGE_MM[1]:
        yield "implausible_lumen", f"A lumen of {lumen_mm:.1f} mm is implausible for a carotid. Check the spacing."
    if not IMT_RANGE_MM[0] <= result.imt_mean_mm <= IMT_RANGE_MM[1]:
        yield "implausible_imt", "The thickness is outside the validated 0.3 to 2 mm. Check the curves and the spacing."
    if _upside_down(sites):
        yield "upside_down", "The picture seems to be upside down. Export it with the skin at the top."
    if result.frame_source is FrameSource.NONE:
        yield "unknown_phase", "The cardiac phase is unknown: no ECG and no whole beat. Choose an end-diastolic frame."
    if result.quality < MIN_QUALITY:
        yield "unclear_wall", "The far wall is unclear. Check the curves."
    if result.length_mm < min(MIN_LENGTH_MM, 0.9 * protocol.length_mm) - 0.1:
        yield "short_wall", f"Only {result.length_mm:.1f} mm of wall was measured. Check the ROI."
    if np.ptp([frame.imt_mean_mm for frame in result.frames]) > MAX_BEAT_RANGE_MM:
        yield "beats_disagree", "The thickness differs between the frames. Check the curves on each."
    if _holds_excluded_plaque(result, protocol):
        yield "plaque_in_roi", "The ROI holds plaque, which this protocol leaves out. Check it, or use distal-1cm."
    if result.roi_source is RoiSource.BEST_SEGMENT and _in_bulb(sites[0]):
        yield "in_bulb", "The ROI seems to lie in the bulb, not in the common carotid artery. Check its place."


def _departures(result: Result, protocol: Protocol, departure: Departure | None) -> Iterator[str]:
    if not result.frame_source.knows_phase:
        yield "The cardiac phase is unknown."
    if result.offset_mm is None:
        clearest = ", so the clearest stretch of far wall was measured" * (result.roi_source is RoiSource.BEST_SEGMENT)
        yield f"No bulb is in view{clearest}."
    if departure is not None:
        yield _DEPARTURES[departure]
    elif result.offset_mm is not None and abs(result.offset_mm - protocol.offset_mm) > PROTOCOL_TOLERANCE_MM:
        yield f"The ROI starts {result.offset_mm:.1f} mm from the bulb, not {protocol.offset_mm:g} mm."
    if result.length_mm is not None and abs(result.length_mm - protocol.length_mm) > PROTOCOL_TOLERANCE_MM:
        yield f"{result.length_mm:.1f} mm of wall was measured, not {protocol.length_mm:g} mm."


def _plaque_note(plaque: Plaque) -> str:
    thickness = "not measured" if plaque.thickness_mm is None else f"{plaque.thickness_mm:.2f} mm thick"
    return f"Plaque on the {plaque.wall} wall, {thickness}."


def _holds_excluded_plaque(result: Result, protocol: Protocol) -> bool:
    return protocol.plaque_free and any(plaque.in_roi for plaque in result.plaques)


def _rough_lumen_mm(site: Site, imt_mm: float) -> float | None:
    """From the survey's walls, for when the near wall cannot be traced."""
    artery = site.view.artery
    if artery is None or artery.near_px is None:
        return max(artery.rough_diameter_mm - 2 * imt_mm, 0) if artery and artery.rough_diameter_mm else None
    far_mm = at_columns(artery.far_px, site.trace.x_px) * artery.spacing_mm
    return float(np.median(point_distances(far_mm, artery.near_px * artery.spacing_mm))) - 2 * imt_mm


def _upside_down(sites: Sequence[Site]) -> bool:
    beliefs = [site.view.artery.inverted for site in sites if site.view.artery and not site.trace.is_drawn]
    return bool(beliefs) and bool(np.mean(beliefs) > MAX_INVERTED)


def _in_bulb(site: Site) -> bool:
    artery = site.view.artery
    if site.offset_mm is not None:
        return site.offset_mm < -1
    return artery is not None and bool(np.interp(site.trace.x_px, artery.far_px[:, 0], artery.in_bulb).mean() > 0.75)
