"""A result in words, for the terminal."""

from CIMTAnalysisLib.pipeline import FrameSource, Result, RoiSource, Segment, SpacingSource

FRAME_SOURCES = {
    FrameSource.USER: "as given",
    FrameSource.DICOM_R_WAVE: "by the DICOM R-wave tags",
    FrameSource.ECG_TRACE: "by the ECG trace",
    FrameSource.WALL_MOTION: "by wall motion",
    FrameSource.SINGLE_IMAGE: "a still",
    FrameSource.NONE: "cardiac phase unknown",
}
_SPACING_SOURCES = {
    SpacingSource.USER: "as given",
    SpacingSource.HEADER: "from the file",
    SpacingSource.RULER: "from the depth ruler",
}
_ROI_SOURCES = {
    RoiSource.USER: "as given",
    RoiSource.BULB: "placed by the protocol",
    RoiSource.DIVIDER: "placed by the protocol",
    RoiSource.BEST_SEGMENT: "the clearest stretch",
}


def describe(result: Result) -> str:
    if result.imt_mean_mm is None or result.spacing_mm is None or result.spacing_source is None:
        return f"{result.source}: refused. {' '.join(result.reasons)}"
    frames = ", ".join(f"{frame.index} ({frame.imt_mean_mm:.3f} mm)" for frame in result.frames)
    landmark = "flow divider" if result.segment is Segment.ICA else "bulb's origin"
    wall = [
        f"{result.wall} wall of the {result.segment.in_words}",
        _quantity("{:.1f} mm long", result.length_mm),
        _quantity("{:.1f} mm from the " + landmark, result.offset_mm),
        _ROI_SOURCES[result.roi_source] if result.roi_source else "",
    ]
    stiffness = [
        _quantity("beta {:.1f}", result.beta),
        _quantity("distensibility {:.4f} /kPa", result.distensibility_per_kpa),
        _quantity("compliance {:.2f} mm2/kPa", result.compliance_mm2_per_kpa),
    ]
    details = [
        *(("check", reason) for reason in result.reasons),
        ("scale", f"{result.spacing_mm[1]:.4f} mm per pixel, {_SPACING_SOURCES[result.spacing_source]}"),
        ("frames", f"{frames}; {FRAME_SOURCES[result.frame_source]}"),
        ("wall", ", ".join(filter(None, wall))),
        ("protocol", f"{result.protocol}, {'followed' if result.on_protocol else 'not followed in full'}"),
        ("maximum", _quantity("{:.3f} mm", result.imt_max_mm)),
        ("plaque", _quantity("{:.1f} mm2 in all", result.plaque_area_mm2 or None)),
        ("lumen", _quantity("{:.2f} mm", result.lumen_diameter_mm)),
        *(("diameters", reason) for reason in result.diameter_reasons),
        ("distension", _quantity("{:.3f} mm", result.distension_mm)),
        ("stiffness", ", ".join(filter(None, stiffness))),
        *(("note", note) for note in result.notes),
    ]
    lines = [f"  {name:<12}{text}" for name, text in details if text]
    return "\n".join([f"{result.source}: IMT {result.imt_mean_mm:.3f} mm, {result.status}", *lines])


def _quantity(template: str, value: float | None) -> str:
    return "" if value is None else template.format(value)
