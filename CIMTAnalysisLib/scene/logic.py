"""The scripting interface. It imports the rest only when used, so that Slicer starts without OpenCV."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from CIMTAnalysisLib.scene.packages import ensure_packages

if TYPE_CHECKING:
    from collections.abc import Sequence

    from CIMTAnalysisLib.clip import Clip
    from CIMTAnalysisLib.pipeline import Corrections, Progress, Result
    from CIMTAnalysisLib.scene.analysis import Analysis
    from CIMTAnalysisLib.scene.mrml import Node
    from CIMTAnalysisLib.scene.workspace import Workspace

SAMPLE_NAME = "Simulated carotid"


class Logic:
    """Wherever a method takes `node`, that is a sequence, its browser, its proxy, or a volume."""

    @property
    def workspace(self) -> Workspace:
        ensure_packages()
        from CIMTAnalysisLib.scene.workspace import workspace

        return workspace()

    def analysis(self, node: Node) -> Analysis:
        """The clip's state, nodes and finer operations."""
        return self.workspace.analysis_of(node)

    def analyze(
        self,
        node: Node,
        spacing_mm: float | Sequence[float] | None = None,
        *,
        progress: Progress | None = None,
        **options: Any,
    ) -> Result:
        """Measure a clip, place its markups and show its first end-diastolic frame.

        The keywords are those of `CIMTAnalysisLib.analyze`. Options that are not given, and all corrections, stay
        as they are for this clip. A clip that cannot be measured gives a refused result.
        """
        analysis = self.analysis(node)
        from CIMTAnalysisLib.pipeline import make_options
        from CIMTAnalysisLib.scene import views

        given = options if spacing_mm is None else options | {"spacing_mm": spacing_mm}
        analysis.run(make_options(**vars(analysis.state.options) | given), progress=progress)
        views.show(analysis)
        assert analysis.result is not None
        return analysis.result

    def result(self, node: Node) -> Result | None:
        return self.analysis(node).result

    def correct(self, node: Node, corrections: Corrections) -> Result | None:
        """Replace the clip's corrections, and measure again what follows from them."""
        self.analysis(node).correct(corrections)
        return self.result(node)

    def undo(self, node: Node) -> Result | None:
        self.analysis(node).undo()
        return self.result(node)

    def export(self, node: Node, folder: str | PathLike[str]) -> list[Path]:
        """Write the files that `cimt analyze --out` writes."""
        return self.analysis(node).export(Path(folder))

    def open_clip(self, path: str | PathLike[str], progress: Progress | None = None) -> Node:
        """Load anything that the command reads as a calibrated sequence, and return that."""
        ensure_packages()
        from dataclasses import replace

        from CIMTAnalysisLib.clip import read_clip

        # The folders above a file often bear a patient's name.
        return self.add_clip(replace(read_clip(path), source=Path(path).absolute().name), progress=progress)

    def load_sample(self, progress: Progress | None = None) -> Node:
        """Load the simulated clip that `cimt demo` measures."""
        ensure_packages()
        from CIMTAnalysisLib.simulation import sample_clip

        return self.add_clip(sample_clip().clip, SAMPLE_NAME, progress)

    def add_clip(self, clip: Clip, name: str | None = None, progress: Progress | None = None) -> Node:
        """Load a clip that is in memory. Its nodes are named after its source, unless a name is given."""
        workspace = self.workspace
        from CIMTAnalysisLib.scene.loading import add_sequence

        sequence = add_sequence(clip, name or clip.source or "Clip", progress)
        workspace.analysis_of(sequence).adopt(clip)
        return sequence

    def remove_clip(self, node: Node) -> None:
        """Remove a clip from the scene, with its browser, markups, tables and plots."""
        self.workspace.remove(self.analysis(node))
