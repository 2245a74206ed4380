"""An analysis in plain words."""

import re

from slicer.i18n import tr as _

from CIMTAnalysisLib.clip import Spacing
from CIMTAnalysisLib.pipeline import FrameSource, Options, Protocol, Result, RoiSource, Segment, Status, Wall
from CIMTAnalysisLib.scene.clips.calibration import CalibrationSource, NodeCalibration
from CIMTAnalysisLib.scene.storage.state import AnalysisState

NO_VALUE = "\N{EN DASH}"
SEGMENTS = {Segment.CCA: _("CCA"), Segment.BULB: _("Bulb"), Segment.ICA: _("ICA")}
WALLS = {Wall.FAR: _("far wall"), Wall.NEAR: _("near wall")}


def number(value: float | None, decimals: int = 3) -> str:
    return NO_VALUE if value is None else f"{value:.{decimals}f}"


def protocol_name(protocol: Protocol) -> str:
    text = _("{name}: {start:g} to {end:g} mm from the bulb")
    return text.format(name=protocol.name, start=protocol.offset_mm, end=protocol.offset_mm + protocol.length_mm)


def status(value: Status) -> str:
    return {Status.MEASURED: _("Measured"), Status.REVIEW: _("Needs review"), Status.REFUSED: _("Refused")}[value]


def calibration(used: NodeCalibration | None) -> str:
    if used is None:
        return _("Calibration: none")
    return {
        CalibrationSource.USER: _("Calibration: {spacing} mm per pixel, set by you"),
        CalibrationSource.RULER: _("Calibration: {spacing} mm per pixel, from the ruler"),
        CalibrationSource.FILE: _("Calibration: {spacing} mm per pixel, from the file"),
        CalibrationSource.NODE: _("Calibration: {spacing} mm per pixel, from the volume"),
    }[used.source].format(spacing=_spacing(used.spacing_mm))


def calibration_note(used: NodeCalibration | None, result: Result | None) -> str:
    if used is None and result is not None and result.ticks_px:
        found = _("The ruler's ticks are marked in yellow. Press the distance between two of them.")
        likely = _("Only {length:g} mm would give a plausible artery.")
        return f"{found} {likely.format(length=result.suggested_tick_mm)}" if result.suggested_tick_mm else found
    if used is None:
        return _("Press the distance between the ruler's ticks, type the pixel size, or draw a line of known length.")
    if used.source is CalibrationSource.FILE or used.file_spacing_mm is None:
        return ""
    return _("The file's header says {spacing} mm per pixel.").format(spacing=_spacing(used.file_spacing_mm))


def options_heading(options: Options) -> str:
    text = _("Options: {protocol}, every frame") if options.every_frame else _("Options: {protocol}")
    return text.format(protocol=options.protocol.name)


def reasons(result: Result) -> str:
    """The pipeline's own words, without the command's options that they name in brackets."""
    ours = {"uncalibrated": _("The clip has no calibration. Give one under Calibration, above.")}
    sentences = (ours.get(code, reason) for code, reason in zip(result.reason_codes, result.reasons, strict=True))
    return re.sub(r" \(--[^)]*\)", "", "\n".join(sentences))


def details(state: AnalysisState) -> str:
    """What was measured, or which frames were found if the run stopped before the last stage."""
    result = state.result
    if result is None:
        return "" if state.selection is None else _frames(state.selection.frame_source, state.frames)
    if not result.frames:
        return ""
    if result.segment is not Segment.CCA:
        where = _("{length:.1f} mm of {wall} ({segment}).")
    elif result.offset_mm is not None:
        where = _("{length:.1f} mm of {wall}, starting {offset:.1f} mm from the bulb.")
    elif result.roi_source is RoiSource.USER:
        where = _("{length:.1f} mm of {wall}, where you put it.")
    else:
        where = _("{length:.1f} mm of {wall}, where it is clearest.")
    sentences = [
        where.format(
            length=result.length_mm, offset=result.offset_mm, wall=WALLS[result.wall], segment=SEGMENTS[result.segment]
        ),
        _frames(result.frame_source, tuple(frame.index for frame in result.frames)),
        _("On protocol.") if result.on_protocol else _("Off protocol."),
    ]
    return "\n".join([" ".join(sentences), *result.notes])


def plaques(result: Result) -> str:
    text = _("Plaque {at} ({wall}, frame {frame}): {thickness} mm thick, {length} mm long, {area} mm², GSM {gsm}.")
    lines = [
        text.format(
            at=at, wall=WALLS[each.wall], frame=each.frame, thickness=number(each.thickness_mm, 1),
            length=number(each.length_mm, 1), area=number(each.area_mm2, 1), gsm=number(each.gsm, 0),
        )
        for at, each in enumerate(result.plaques, 1)
        if each.outline_px
    ]  # fmt: skip
    if len(lines) > 1:
        lines.append(_("Total plaque area {area} mm².").format(area=number(result.plaque_area_mm2, 1)))
    return "\n".join(lines)


def cycle(result: Result) -> str:
    """The values of an every-frame analysis."""
    if not result.tracked_frames:
        return ""
    values = (
        (_("Inter-adventitial diameter {value:.2f} mm"), result.interadventitial_diameter_mm),
        (_("Distension {value:.3f} mm"), result.distension_mm),
        (_("Strain {value:.1%}"), result.strain),
        (_("Distensibility {value:.4f} /kPa"), result.distensibility_per_kpa),
        (_("Compliance {value:.3f} mm²/kPa"), result.compliance_mm2_per_kpa),
        (_("Beta {value:.1f}"), result.beta),
        (_("Whole beats: {value}"), sum(bool(beat.whole) for beat in result.beats) or None),
        (_("Frames lost: {value}"), len(result.lost_frames) or None),
    )
    # Non-breaking spaces keep each value with its name.
    found = (text.format(value=value).replace(" ", "\N{NO-BREAK SPACE}") for text, value in values if value is not None)
    return "\N{NO-BREAK SPACE}· ".join(found)


def diameter_status(result: Result) -> str:
    """The doubts that concern only the diameters, the distension and the stiffness, and not the IMT."""
    if not result.diameter_reasons or result.diameter_status is None:
        return ""
    return "\n".join([_("Diameters: {status}").format(status=status(result.diameter_status)), *result.diameter_reasons])


def corrections(state: AnalysisState) -> str:
    made = state.corrections
    marked = [pin.frame for pin in made.pins] + [tracing.frame for tracing in made.tracings]
    dormant = sum(frame not in state.frames for frame in marked)
    parts = (
        (_("frames"), made.frames is not None),
        (_("bulb"), made.bulb is not None),
        (_("divider"), made.divider is not None),
        (_("plaques"), made.plaques is not None),
        (_("ROI"), made.roi is not None),
        (_("pins: {count}"), len(made.pins)),
        (_("tracings: {count}"), len(made.tracings)),
        (_("kept for frames not in use: {count}"), dormant),
    )
    listed = ", ".join(text.format(count=count) for text, count in parts if count)
    return listed and _("Your corrections: {list}.").format(list=listed)


def frame_position(frame: int, frames: tuple[int, ...]) -> str:
    if frame not in frames:
        return _("Frame {frame}").format(frame=frame)
    text = _("Frame {frame}: end-diastole {number} of {count}")
    return text.format(frame=frame, number=frames.index(frame) + 1, count=len(frames))


def _frames(source: FrameSource, frames: tuple[int, ...]) -> str:
    return {
        FrameSource.USER: _("End-diastole chosen by you: {frames}."),
        FrameSource.DICOM_R_WAVE: _("End-diastole from the DICOM R-wave tags: {frames}."),
        FrameSource.ECG_TRACE: _("End-diastole from the ECG: {frames}."),
        FrameSource.WALL_MOTION: _("End-diastole from the wall's motion: {frames}."),
        FrameSource.SINGLE_IMAGE: _("A single picture."),
        FrameSource.NONE: _("No heartbeat was found, so the phase is unknown."),
    }[source].format(frames=_("frame {numbers}").format(numbers=", ".join(map(str, frames))))


def _spacing(spacing_mm: Spacing) -> str:
    return " \N{MULTIPLICATION SIGN} ".join(dict.fromkeys(f"{value:.4g}" for value in spacing_mm))
