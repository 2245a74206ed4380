"""The coded concepts of a report.

Standard codes are looked up by name in pydicom's copy of DICOM PS3.16, so none can be mistyped or made up. What that
part of the standard has no code for, the intima-media thickness included, is in a private scheme. The private codes
are a stored format: other systems match on them, so they never change.
"""

from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from CIMTAnalysisLib.pipeline import Segment, Status, Wall

PRIVATE_SCHEME, PRIVATE_SCHEME_VERSION = "99CIMT", "1"
SCT, DCM = codes.SCT, codes.DCM


def _private(value: str, meaning: str) -> Code:
    return Code(value, PRIVATE_SCHEME, meaning)


MM, MM2, NO_UNIT = codes.UCUM.Millimeter, codes.UCUM.SquareMillimeter, codes.UCUM.NoUnits
PER_KPA, MM2_PER_KPA = Code("/kPa", "UCUM", "/kPa"), Code("mm2/kPa", "UCUM", "mm2/kPa")

SIDES = {"left": SCT.Left, "right": SCT.Right}
SEGMENTS = {Segment.CCA: SCT.CommonCarotidArtery, Segment.BULB: SCT.CarotidBulb, Segment.ICA: SCT.InternalCarotidArtery}
WALLS = {Wall.FAR: _private("FAR_WALL", "Far wall"), Wall.NEAR: _private("NEAR_WALL", "Near wall")}

IMT = _private("IMT", "Intima-media thickness")
FRAME_IMT = _private("FRAME_IMT", "Intima-media thickness in one frame")
AUTOMATIC_IMT = _private("AUTOMATIC_IMT", "Intima-media thickness before the reader's correction")
MEAN_OF_MAXIMA = _private("MEAN_OF_MAXIMA", "Mean of the frames' maxima")
BULB_OFFSET = _private("BULB_OFFSET", "Distance from the origin of the bulb, or from the flow divider")
INTERADVENTITIAL_DIAMETER = _private("IAD", "Interadventitial diameter")
DISTENSION = _private("DISTENSION", "Distension")
DISTENSIBILITY = _private("DISTENSIBILITY", "Distensibility coefficient")
COMPLIANCE = _private("COMPLIANCE", "Compliance coefficient")
BETA = _private("BETA", "Stiffness index beta")
TOTAL_PLAQUE_AREA = _private("PLAQUE_AREA_SUM", "Total plaque area on both walls")
GREY_SCALE_MEDIAN = _private("GSM", "Grey-scale median")
LI, MA = _private("LI", "Lumen-intima interface"), _private("MA", "Media-adventitia interface")
OPPOSITE_LI = _private("OPPOSITE_LI", "Lumen-intima interface of the opposite wall")
OPPOSITE_MA = _private("OPPOSITE_MA", "Media-adventitia interface of the opposite wall")

STATUS = _private("STATUS", "Status of the intima-media thickness")
DIAMETER_STATUS = _private("DIAMETER_STATUS", "Status of the diameters and stiffness")
STATUSES = {
    Status.MEASURED: _private("MEASURED", "Measured with no warning"),
    Status.REVIEW: _private("REVIEW", "Flagged for review"),
}
ON_PROTOCOL = _private("ON_PROTOCOL", "Protocol followed in full")
READING = _private("READING", "Reader's decision")
READINGS = {
    "": _private("AUTOMATIC", "Automatic, not reviewed"),
    "accept": _private("ACCEPTED", "Accepted by a reader"),
    "correct": _private("CORRECTED", "Corrected by a reader"),
}
