"""A picture of what was measured. It shows the vessel alone, since a screen's margins carry the patient's name."""

from CIMTAnalysisLib.report.overlay.drawing import draw_overlay, encode_picture, overlay_frame
from CIMTAnalysisLib.report.overlay.style import BULB_COLOUR, LI_COLOUR, MA_COLOUR, OPPOSITE_COLOUR, PLAQUE_COLOUR
from CIMTAnalysisLib.report.overlay.vessel import crop_to_vessel, vessel_outline

__all__ = [
    "BULB_COLOUR", "LI_COLOUR", "MA_COLOUR", "OPPOSITE_COLOUR", "PLAQUE_COLOUR",
    "crop_to_vessel", "draw_overlay", "encode_picture", "overlay_frame", "vessel_outline",
]  # fmt: skip
