"""What the fields of a result mean, for the data dictionary. Each field becomes a column by itself."""

from CIMTAnalysisLib.cohort.items import Item
from CIMTAnalysisLib.cohort.tables.columns import Column

_PER_PIXEL = "mm per pixel"

RESULT_COLUMNS: dict[str, Column[Item]] = {
    "reasons": Column("Why the status is not measured, and what to do."),
    "reason_codes": Column("A short code for each reason."),
    "notes": Column("Departures from the protocol, and findings that do not put the value in doubt."),
    "spacing_x_mm": Column("The width of a pixel.", unit=_PER_PIXEL),
    "spacing_y_mm": Column("The height of a pixel.", unit=_PER_PIXEL),
    "spacing_source": Column("Where the calibration came from: header, user or ruler."),
    "tick_px": Column("The distance between the finest ticks of the depth ruler, if one was found."),
    "suggested_tick_mm": Column("For an uncalibrated picture, the tick length that would give a plausible artery."),
    "frame_rate_hz": Column("Frames per second."),
    "frame_source": Column("How the end-diastolic frames were found."),
    "roi_source": Column("How the measured stretch of wall was placed: bulb, best_segment or user."),
    "protocol": Column("The protocol that placed the measured stretch."),
    "on_protocol": Column("Whether the protocol was followed in full."),
    "offset_mm": Column("From the bulb's origin (for the ICA, from the flow divider) to the measured stretch."),
    "length_mm": Column("The length of wall that was measured."),
    "beat_count": Column("The number of end-diastolic frames that were measured."),
    "imt_mean_mm": Column("The mean distance between the wall's two interfaces."),
    "imt_vertical_mm": Column("The mean vertical distance between the two interfaces."),
    "imt_max_mm": Column("The largest thickness."),
    "imt_min_mm": Column("The smallest thickness."),
    "imt_sd_mm": Column("The standard deviation of the thickness along the wall."),
    "imt_mean_max_mm": Column("The mean of the frames' largest thicknesses."),
    "imt_beat_sd_mm": Column("The standard deviation of the frames' mean thicknesses."),
    "quality": Column("From 0 to 1. A lower quality means a larger expected error."),
    "plaque_count": Column("The plaques in view, on both walls. The rows of one clip repeat the same plaques."),
    "plaque_area_mm2": Column("The total area of the plaques in view, on both walls."),
    "diameter_status": Column("The status of the diameters, distension and stiffness: measured, review or refused."),
    "diameter_reasons": Column("What is wrong with the diameters in particular."),
    "diameter_reason_codes": Column("A short code for each of those reasons."),
    "lumen_diameter_mm": Column("The diameter of the lumen at end-diastole."),
    "interadventitial_diameter_mm": Column("The diameter between the two media-adventitia interfaces."),
    "distension_mm": Column("A beat's largest minus its smallest lumen diameter, averaged over the beats."),
    "strain": Column("The distension divided by the end-diastolic diameter.", unit="ratio"),
    "distensibility_per_kpa": Column("The relative change of the lumen's area, divided by the pulse pressure."),
    "compliance_mm2_per_kpa": Column("The change of the lumen's area, divided by the pulse pressure."),
    "beta": Column("The stiffness index: the logarithm of systolic over diastolic pressure, divided by the strain."),
    "lost_frame_count": Column("The frames in which the walls could not be followed."),
    "scanner": Column("The scanner's maker and model, from the header."),
    "probe": Column("The probe, from the header."),
    "models": Column("The name of the model set."),
    "models_version": Column("The version of the model set."),
    "software_version": Column("The release of CIMTAnalysis that measured the clip."),
    "format_version": Column("The version of the result's format."),
    "index": Column("The frame's number in its clip, counted from 0."),
    **{f"bulb_{axis}_px": Column(f"The {axis} of the bulb's origin.") for axis in "xy"},
    **{f"divider_{axis}_px": Column(f"The {axis} of the flow divider, on the measured wall.") for axis in "xy"},
    **{
        f"roi_{edge}_px": Column(f"The {edge} edge of the measured region.")
        for edge in ("left", "top", "right", "bottom")
    },
}
