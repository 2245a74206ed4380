"""The places on a carotid artery where a thickness is measured. A site is a side, a segment and a wall."""

from enum import StrEnum


class Segment(StrEnum):
    CCA = "cca"
    """The common carotid artery, where a protocol says which stretch to measure."""
    BULB = "bulb"
    """From the bulb's origin to the tip of the flow divider, or 10 mm if the divider is not in view."""
    ICA = "ica"
    """The first 10 mm of the internal carotid artery, beyond the flow divider."""

    @property
    def in_words(self) -> str:
        return {"cca": "common carotid artery", "bulb": "bulb", "ica": "internal carotid artery"}[self]


class Wall(StrEnum):
    """The far wall lies below the lumen in the picture, and the near wall above it."""

    FAR = "far"
    NEAR = "near"

    @property
    def direction(self) -> int:
        """The direction of y that leads from the lumen into the wall."""
        return 1 if self is Wall.FAR else -1

    @property
    def opposite(self) -> "Wall":
        return Wall.NEAR if self is Wall.FAR else Wall.FAR
