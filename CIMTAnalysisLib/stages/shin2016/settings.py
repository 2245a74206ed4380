"""What the paper tunes. A model set records the values that its networks were trained with."""

from dataclasses import dataclass

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.stages.networks import Networks


@dataclass(frozen=True)
class Settings:
    """The defaults are the paper's."""

    binarisation: float | str = "otsu"
    """Or a fixed threshold between 0 and 1, or "none"."""
    smoothing_frames: float = 1.5
    roi_patch_mm: float = 18.0
    bulb_radius_mm: float = 10.0
    """Of the indicator function in Eq. 1."""
    interface_patch_mm: float = 0.36

    @classmethod
    def of(cls, networks: Networks) -> "Settings":
        try:
            return cls(**networks.parameters["settings"])
        except (KeyError, TypeError) as error:
            raise CimtError(f"The model set {networks.name} has no readable settings: {error}.", "models") from error
