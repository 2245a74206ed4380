"""The protocols, which say where on the wall the IMT is measured."""

from dataclasses import dataclass

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.records import Record

LENGTH_RANGE_MM = (2, 50)


@dataclass(frozen=True)
class Protocol(Record):
    """A stretch of a wall, measured along the wall from the bulb's origin towards the common carotid artery.

    Attributes
    ----------
    name : str
        The name that is written into every result.
    offset_mm, length_mm : float
        The distance from the bulb's origin to the stretch, and the stretch's length.
    plaque_free : bool
        Whether the stretch moves on until it holds no plaque.

    Examples
    --------
    >>> analyze("clip.dcm", protocol=Protocol("our laboratory", offset_mm=10, length_mm=10, plaque_free=True))
    """

    name: str
    offset_mm: float
    length_mm: float
    plaque_free: bool = False

    def __post_init__(self) -> None:
        if not (0 <= self.offset_mm <= 50 and LENGTH_RANGE_MM[0] <= self.length_mm <= LENGTH_RANGE_MM[1]):
            raise CimtError("A protocol needs an offset of 0 to 50 mm and a length of 2 to 50 mm.", "options")

    @classmethod
    def parse(cls, text: str) -> "Protocol":
        """A protocol by its name, or the user's own as `OFFSET:LENGTH` in millimetres."""
        if text.lower() in PROTOCOLS:
            return PROTOCOLS[text.lower()]
        try:
            offset_mm, length_mm = map(float, text.split(":"))
        except ValueError:
            message = f"Unknown protocol '{text}'. Use {', '.join(PROTOCOLS)} or OFFSET:LENGTH in mm."
            raise CimtError(message, "options") from None
        return cls(f"{offset_mm:g}:{length_mm:g}", offset_mm, length_mm)


MANNHEIM = Protocol("mannheim", 5.0, 10.0, plaque_free=True)
PROTOCOLS = {protocol.name: protocol for protocol in (MANNHEIM, Protocol("distal-1cm", 0.0, 10.0))}
