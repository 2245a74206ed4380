"""Running the pipeline on a case and comparing its result with the ground truth."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from CIMTAnalysisLib.clip import Clip, Spacing, read_clip
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.evaluation.beats import Beats
from CIMTAnalysisLib.evaluation.cases import GroundTruth, KnownCase
from CIMTAnalysisLib.evaluation.model_sets import ScoredModels
from CIMTAnalysisLib.evaluation.robustness import variants
from CIMTAnalysisLib.evaluation.scores import Score, ScoredTask
from CIMTAnalysisLib.evaluation.walls import WallCurves, compare_walls
from CIMTAnalysisLib.geometry import arc_length
from CIMTAnalysisLib.pipeline import MANNHEIM, Analyzer, FrameResult, Options, Protocol, Result, Status, analyze_with

ROUNDING_PX = 1.0
"""The reference is cut to whole columns, so a point this far past its end still counts as covered."""


def score(
    case: KnownCase, method: ScoredModels, protocol: Protocol = MANNHEIM, robustness: bool = False
) -> Iterator[Score]:
    """Score each task that the case allows. With `robustness`, also score each changed copy of a still."""
    models = method.models_for(case.subject)
    options = Options(protocol=protocol, models=str(models.folder))
    trained_on = case.subject in models.parameters.get("trained_on", ())
    blank = Score(method.name, ScoredTask.FRAMES, case.id, case.subject, case.group, trained_on, models.version)

    def measure(case: KnownCase, task: ScoredTask) -> Result:
        columns = case.columns_px if task is ScoredTask.ENDS_GIVEN else None
        return analyze_with(case.clip, replace(options, spacing_mm=case.spacing_mm, columns=columns))

    # The file is read once for all tasks. If that fails, each task tries again and records the refusal.
    with suppress(CimtError):
        case = replace(case, clip=_read(case))
    if case.beats is not None:
        yield replace(blank, **_frame_selection_fields(case, case.beats, options))
    if case.truth is None:
        return
    for task in (ScoredTask.ENDS_GIVEN, ScoredTask.AUTOMATIC) if case.columns_px else (ScoredTask.AUTOMATIC,):
        result = measure(case, task)
        indices = [frame.index for frame in result.frames] or [0]
        truths = [case.truth(index) if callable(case.truth) else case.truth for index in indices]
        place = _bulb_and_roi_fields(result, truths) if task is ScoredTask.AUTOMATIC else {}
        yield replace(blank, task=task, **(_status_fields(result) | _wall_fields(result, truths) | place))
        if robustness and result.imt_mean_mm is not None and result.spacing_mm is not None:
            for variant in variants(case, _read(case).frames[0], result.spacing_mm):
                changed = measure(variant, task)
                change_um = None if changed.imt_mean_mm is None else 1000 * (changed.imt_mean_mm - result.imt_mean_mm)
                yield replace(blank, task=task, group=variant.group, change_um=change_um, **_status_fields(changed))


def distance_mm(found_px: Sequence[float], true_px: Sequence[float], spacing_mm: Spacing) -> float:
    """The distance between two points; along x alone if the true point has no y."""
    return float(np.linalg.norm([(a - b) * mm for a, b, mm in zip(found_px, true_px, spacing_mm, strict=False)]))


def _read(case: KnownCase) -> Clip:
    return case.clip if isinstance(case.clip, Clip) else read_clip(case.clip)


def _frame_selection_fields(case: KnownCase, beats: Beats, options: Options) -> dict[str, Any]:
    values: dict[str, Any] = {"beats": len(beats.frames), "beats_found": 0, "false_frames": 0}
    try:
        selection = Analyzer(_read(case), options).select_frames()
    except CimtError as error:
        if error.code == "models":
            raise
        return values | {"status": Status.REFUSED, "reason_codes": error.code}
    is_right = list(beats.judge(selection.indices).values())
    # A source without a confidence signal, such as the DICOM tags, gives each of its frames a score of 1.
    certain = tuple((1.0, right) for right in is_right)
    return values | {
        "frame_source": selection.frame_source,
        "beats_found": is_right.count(True),
        "false_frames": is_right.count(False),
        "candidates": beats.candidates(selection.signal) if selection.signal else certain,
    }


def _status_fields(result: Result) -> dict[str, Any]:
    return {
        "status": result.status,
        "reason_codes": " ".join(result.reason_codes),
        "quality": result.quality,
        "imt_mm": result.imt_mean_mm,
        "beat_sd_um": None if result.imt_beat_sd_mm is None else 1000 * result.imt_beat_sd_mm,
    }


def _wall_fields(result: Result, truths: Sequence[GroundTruth]) -> dict[str, Any]:
    """The errors, averaged over the measured frames. `right_wall` is true only if it is true on every frame."""
    walls = [truth.wall for truth in truths if truth.wall]
    if not walls:
        return {}
    if not result.frames or result.spacing_mm is None:
        return {"right_wall": False}
    frames = [_compare_frame(frame, wall, result.spacing_mm) for frame, wall in zip(result.frames, walls, strict=True)]
    compared = [frame for frame in frames if "imt_mm" in frame]
    means = {name: float(np.mean([frame[name] for frame in compared])) for name in next(iter(compared), ())}
    return means | {"right_wall": all(frame["right_wall"] for frame in frames)}


def _compare_frame(frame: FrameResult, reference: WallCurves, spacing_mm: Spacing) -> dict[str, Any]:
    found = WallCurves(np.array(frame.li_px), np.array(frame.ma_px))
    values = compare_walls(found, reference, spacing_mm)
    left, right = reference.columns_px
    x_px = found.li_px[:, 0]
    counted = np.array(frame.seen) & (left - ROUNDING_PX <= x_px) & (x_px <= right + ROUNDING_PX)
    if "imt_mm" not in values or not counted.any():
        return {"right_wall": values["right_wall"]}
    # Use the result's own thickness profile, so that the value scored is the one that users get.
    return values | {"imt_mm": float(np.mean(frame.thickness_mm, where=counted))}


def _bulb_and_roi_fields(result: Result, truths: Sequence[GroundTruth]) -> dict[str, Any]:
    """The errors in the positions of the bulb and the ROI. A refusal counts as finding no bulb."""
    if truths[0].bulb_in_view is None:
        return {}
    bulb_mm, roi_mm = [], []
    for frame, truth in zip(result.frames, truths, strict=False):
        assert result.spacing_mm is not None
        if frame.bulb_px and truth.bulb_px:
            bulb_mm.append(distance_mm(frame.bulb_px, truth.bulb_px, result.spacing_mm))
        if truth.roi_centre_px:
            ma_px = np.array(frame.ma_px)
            along = arc_length(ma_px * result.spacing_mm)
            centre_px = [np.interp(along[-1] / 2, along, values) for values in ma_px.T]
            roi_mm.append(distance_mm(centre_px, truth.roi_centre_px, result.spacing_mm))
    return {
        "bulb_in_view": truths[0].bulb_in_view,
        "bulb_found": any(frame.bulb_px for frame in result.frames),
        "bulb_error_mm": float(np.mean(bulb_mm)) if bulb_mm else None,
        "roi_error_mm": float(np.mean(roi_mm)) if roi_mm else None,
    }
