"""What a section of the panel may ask of the rest. Sections know these, and never the panel itself."""

from typing import Protocol

from CIMTAnalysisLib.scene.analysis import Analysis, Work
from CIMTAnalysisLib.scene.editing.drawing import Tool
from CIMTAnalysisLib.scene.mrml import Node


class Runner(Protocol):
    busy: bool

    def perform(self, work: Work) -> bool:
        """Run work with a progress bar and Cancel, and show its errors. Returns True if it ran to its end."""


class CurrentClip(Protocol):
    analysis: Analysis | None
    problem: str
    """Why the chosen node cannot be analyzed, if it cannot."""

    def select(self, node: Node) -> None:
        """Make a clip the current one, and show it."""

    def show(self) -> None:
        """Put the current clip in the views: its first end-diastolic frame, zoomed to the vessel, and its plots."""


class DrawingTools(Protocol):
    @property
    def drawing(self) -> bool:
        """Whether the user has clicked points that have not become a correction yet."""

    def start(self, tool: Tool) -> None: ...
    def stop(self) -> None: ...
