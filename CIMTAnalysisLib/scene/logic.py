"""The scripting interface. It imports the rest only when it is used, so that Slicer starts without OpenCV."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from CIMTAnalysisLib.scene.packages import ensure_packages

if TYPE_CHECKING:
    from collections.abc import Sequence

    from CIMTAnalysisLib.clip import Clip
    from CIMTAnalysisLib.pipeline import Corrections, Progress, Protocol, Result
    from CIMTAnalysisLib.scene.analysis import Analysis
    from CIMTAnalysisLib.scene.mrml import Node
    from CIMTAnalysisLib.scene.workspace import Workspace

SAMPLE_NAME = "Simulated carotid"
UNCHANGED: Any = ...
"""The default of an option that stays as it is for the clip. None, in contrast, resets the option."""


class Logic:
    """Measures clips in the scene. Scripts and the panel share one analysis for each clip.

    Wherever a method takes `node`, that is a sequence, its browser, its proxy, or a volume.

    Examples
    --------
    >>> logic = CIMTAnalysisLogic()
    >>> node = logic.open_clip("left.dcm")
    >>> print(logic.analyze(node).imt_mean_mm)
    """

    @property
    def workspace(self) -> Workspace:
        """The analyses of the open scene."""
        ensure_packages()
        from CIMTAnalysisLib.scene.workspace import workspace

        return workspace()

    def analysis(self, node: Node) -> Analysis:
        """Get a clip's analysis, for its state and for running single stages.

        Parameters
        ----------
        node : vtkMRMLNode
            The clip.

        Returns
        -------
        Analysis

        Examples
        --------
        >>> logic.analysis(node).image.go_to(12)
        """
        return self.workspace.analysis_of(node)

    def analyze(
        self,
        node: Node,
        spacing_mm: float | Sequence[float] | None = None,
        *,
        tick_mm: float | None = UNCHANGED,
        frame_rate_hz: float | None = UNCHANGED,
        frames: Sequence[int] | None = UNCHANGED,
        end_diastole: bool = UNCHANGED,
        columns: Sequence[float] | None = UNCHANGED,
        segment: str = UNCHANGED,
        wall: str = UNCHANGED,
        protocol: str | Protocol = UNCHANGED,
        models: str | PathLike[str] = UNCHANGED,
        every_frame: bool = UNCHANGED,
        blood_pressure_mmhg: Sequence[float] | None = UNCHANGED,
        age_years: float | None = UNCHANGED,
        progress: Progress | None = None,
        **unknown: Any,
    ) -> Result:
        """Measure a clip, place its markups and show its first end-diastolic frame.

        Options that are not given, and all corrections, stay as they are for this clip. None resets a keyword option.

        Parameters
        ----------
        node : vtkMRMLNode
            The clip.
        spacing_mm : float or (float, float), optional
            Millimetres per pixel, as one number or as (x, y), in place of the clip's own calibration.
        tick_mm : float, optional
            The distance between the finest ticks of the depth ruler. The clip is then calibrated from its ruler.
        frame_rate_hz : float, optional
            Frames per second, in place of the clip's own.
        frames : sequence of int, optional
            The frames to measure, counted from 0, in place of the end-diastolic frames that are found.
        end_diastole : bool, optional
            Declares that a still was frozen at end-diastole.
        columns : (float, float), optional
            The left and right ends of the region of interest, in pixels.
        segment : {"cca", "bulb", "ica"}, optional
            The segment to measure.
        wall : {"far", "near"}, optional
            The wall to measure. Each site of a clip keeps its own corrections.
        protocol : str or Protocol, optional
            "mannheim", "distal-1cm", or your own "OFFSET:LENGTH" in millimetres from the bulb's origin.
        models : str or path, optional
            "default", "shin2016", or a folder that `cimt train` wrote.
        every_frame : bool, optional
            Follow both walls through the whole clip. This stays on while the clip has a blood pressure.
        blood_pressure_mmhg : (float, float), optional
            Systolic and diastolic pressure, which add the stiffness values.
        age_years : float, optional
            The subject's age, in place of the file's. The limits of a plausible lumen and IMT follow it.
        progress : callable, optional
            Called with the fraction that is done. It cancels the analysis by raising an exception.

        Returns
        -------
        Result
            A clip that cannot be measured gives a result whose status is "refused".

        Raises
        ------
        CimtError
            If the node holds no clip, or an option is wrong or misspelt.

        Examples
        --------
        >>> result = logic.analyze(node, spacing_mm=0.06, protocol="distal-1cm")
        >>> print(result.status, result.imt_mean_mm)
        """
        # At this point, the local names are exactly the arguments.
        given = {name: value for name, value in locals().items() if value is not UNCHANGED}
        for name in ("self", "node", "progress", "unknown", *(["spacing_mm"] if spacing_mm is None else [])):
            del given[name]
        analysis = self.analysis(node)
        from CIMTAnalysisLib.pipeline import make_options

        analysis.run(make_options(**vars(analysis.state.options) | given | unknown), progress=progress)
        analysis.show()
        assert analysis.result is not None
        return analysis.result

    def result(self, node: Node) -> Result | None:
        """Get a clip's current result, with the corrections made so far.

        Parameters
        ----------
        node : vtkMRMLNode
            The clip.

        Returns
        -------
        Result or None
            None if the clip has not been measured.

        Examples
        --------
        >>> print(logic.result(node).imt_mean_mm)
        """
        return self.analysis(node).result

    def correct(self, node: Node, corrections: Corrections) -> Result | None:
        """Replace a clip's corrections, and measure again what depends on them.

        Parameters
        ----------
        node : vtkMRMLNode
            The clip.
        corrections : Corrections
            All corrections that are to apply. `Corrections()` returns to the automatic result.

        Returns
        -------
        Result or None
            None if the interfaces have not been traced yet.

        Examples
        --------
        >>> result = logic.correct(node, Corrections(frames=(7, 31)))
        """
        self.analysis(node).correct(corrections)
        return self.result(node)

    def undo(self, node: Node) -> Result | None:
        """Take back a clip's last correction, if it has one.

        Parameters
        ----------
        node : vtkMRMLNode
            The clip.

        Returns
        -------
        Result or None
            None if the interfaces have not been traced yet.

        Examples
        --------
        >>> result = logic.undo(node)
        """
        self.analysis(node).undo()
        return self.result(node)

    def export(self, node: Node, folder: str | PathLike[str]) -> list[Path]:
        """Write the files that `cimt analyze --out` writes.

        Parameters
        ----------
        node : vtkMRMLNode
            A clip that has been measured.
        folder : path
            Where to write. Several clips can share a folder.

        Returns
        -------
        list of Path
            The files that were written.

        Examples
        --------
        >>> paths = logic.export(node, "results")
        """
        analysis = self.analysis(node)
        from CIMTAnalysisLib.scene.export import export_results

        return export_results(analysis, Path(folder))

    def export_dicom_sr(
        self, node: Node, folder: str | PathLike[str], dicom_file: str | PathLike[str] | None = None
    ) -> Path:
        """Write a DICOM measurement report of the clip's current site. It names the patient.

        Parameters
        ----------
        node : vtkMRMLNode
            A clip from a DICOM file, which has been measured.
        folder : path
            A folder that holds nothing but such reports.
        dicom_file : path, optional
            The clip's file. It is needed for a clip from a saved scene, which does not remember the path.

        Returns
        -------
        Path
            The report.

        Examples
        --------
        >>> path = logic.export_dicom_sr(node, "reports")
        """
        analysis = self.analysis(node)
        from CIMTAnalysisLib.scene.export import export_dicom_sr

        return export_dicom_sr(analysis, Path(folder), None if dicom_file is None else Path(dicom_file))

    def open_clip(self, path: str | PathLike[str], progress: Progress | None = None) -> Node:
        """Load a file, with its calibration and frame times.

        Parameters
        ----------
        path : path
            Any file or folder of frames that `cimt analyze` reads.
        progress : callable, optional
            As for `analyze`.

        Returns
        -------
        vtkMRMLSequenceNode

        Examples
        --------
        >>> node = logic.open_clip("left.dcm")
        """
        ensure_packages()
        from dataclasses import replace

        from CIMTAnalysisLib.clip import read_clip

        # Only the file's name is kept, because the folders above it often bear a patient's name.
        node = self.add_clip(replace(read_clip(path), source=Path(path).absolute().name), progress=progress)
        self.analysis(node).source_path = Path(path).absolute()
        return node

    def load_sample(self, progress: Progress | None = None) -> Node:
        """Load the simulated clip that `cimt demo` measures.

        Parameters
        ----------
        progress : callable, optional
            As for `analyze`.

        Returns
        -------
        vtkMRMLSequenceNode

        Examples
        --------
        >>> result = logic.analyze(logic.load_sample())
        """
        ensure_packages()
        from CIMTAnalysisLib.simulation import sample_clip

        return self.add_clip(sample_clip().clip, SAMPLE_NAME, progress)

    def add_clip(self, clip: Clip, name: str | None = None, progress: Progress | None = None) -> Node:
        """Load a clip that is in memory.

        Parameters
        ----------
        clip : Clip
            The frames and their calibration, for example from `read_clip`.
        name : str, optional
            The name of the clip's nodes. The default is the clip's source.
        progress : callable, optional
            As for `analyze`.

        Returns
        -------
        vtkMRMLSequenceNode

        Examples
        --------
        >>> node = logic.add_clip(read_clip("left.dcm"), name="Left CCA")
        """
        workspace = self.workspace
        from CIMTAnalysisLib.scene.clips.loading import add_sequence, frame_images

        sequence = add_sequence(clip, name or clip.source or "Clip", frame_images(clip, progress))
        workspace.analysis_of(sequence).adopt(clip)
        return sequence

    def remove_clip(self, node: Node) -> None:
        """Remove a clip from the scene, with its browser, markups, tables and plots.

        Parameters
        ----------
        node : vtkMRMLNode
            The clip.

        Examples
        --------
        >>> logic.remove_clip(node)
        """
        self.workspace.remove(self.analysis(node))
