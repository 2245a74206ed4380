"""One clip in the scene: its state, the pipeline that changes it, and the nodes that show it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import slicer
from slicer.i18n import tr as _

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import (
    NO_CORRECTIONS,
    Analyzer,
    Box,
    Corrections,
    Options,
    Placement,
    Progress,
    Result,
    SpacingSource,
)
from CIMTAnalysisLib.scene.background import BackgroundTask, Cancelled
from CIMTAnalysisLib.scene.clips.analyzers import AnalyzerCache
from CIMTAnalysisLib.scene.clips.calibration import CalibrationSource, NodeCalibration, calibration_of, same_spacing
from CIMTAnalysisLib.scene.clips.clip_node import ClipNode
from CIMTAnalysisLib.scene.clips.header import SourceHeader, read_source_header, source_file
from CIMTAnalysisLib.scene.display import charts, slice_view
from CIMTAnalysisLib.scene.display.markups import Markups
from CIMTAnalysisLib.scene.display.shapes import shapes_of
from CIMTAnalysisLib.scene.editing import dragging, edits
from CIMTAnalysisLib.scene.mrml import Node, Observers, call_later
from CIMTAnalysisLib.scene.storage.nodes import AnalysisNodes
from CIMTAnalysisLib.scene.storage.state import AnalysisState, read_state, write_state
from CIMTAnalysisLib.stages.networks import Stage

MAX_UNDO_STEPS = 100

Work = Callable[[Progress | None], object]
"""Something that may take a while. It reports to the progress callback, which may cancel it."""


class AnalysisOwner(Protocol):
    runner: Callable[[Work], object]

    def changed(self, analysis: "Analysis") -> None: ...
    def forget(self, analysis: "Analysis") -> None: ...


class Analysis:
    """One clip's analysis. `CIMTAnalysisLogic.analysis` returns it; there is only one for each clip.

    Attributes
    ----------
    state : AnalysisState
        The options, the corrections, and what the stages found.
    image : ClipNode
        The clip's node. `image.go_to(frame)` shows a frame.

    Examples
    --------
    >>> analysis = logic.analysis(logic.load_sample())
    >>> analysis.run(stage=Stage.FRAMES)
    >>> analysis.image.go_to(analysis.state.frames[0])
    """

    def __init__(self, node: Node, owner: AnalysisOwner) -> None:
        self.image = ClipNode(node)
        self.nodes = AnalysisNodes(node)
        self.closed = False
        self.rule: Callable[[AnalysisState], AnalysisState] = lambda state: state
        """Each change passes through this before it is computed. It may alter the change, or refuse it by raising."""
        self.overview_px: Box | None = None
        """The part of the picture to show when the view is not zoomed to the vessel, if not all of it."""
        self.zoomed = True
        """False while the view shows the whole picture."""
        self.source_path: Path | None = None
        """The file that the clip was loaded from. It is not saved, because its folders may bear a patient's name."""
        self._owner = owner
        self._busy = self._dragging = False
        self._observers = Observers()
        self._cache = AnalyzerCache(self.image)
        self._task: BackgroundTask[Result] | None = None
        self._stored = None if self.nodes.state_node is None else read_state(self.nodes.state_node)
        self.state = self._stored or AnalysisState()
        self.markups = Markups(self.image, self.nodes, shapes_of(self.state, self.image.frame_count))
        self._drawn_at = self.image.pixel_to_local(0).tolist()
        self._followed: object = None
        if self.state.stage is not None and self.image.volume is not None:
            self.markups.restyle()
            self.markups.draw(self.markups.shapes, everything=True)
        self.watch()
        if self.state.following:
            call_later(self._follow_wall)

    @property
    def result(self) -> Result | None:
        """The complete result. This waits if the wall is still being followed, whereas `state.result` never does."""
        self._follow_wall()
        self._finish_following()
        return self.state.result

    @property
    def calibration(self) -> NodeCalibration | None:
        known, result = calibration_of(self.image, self.state.header, self.state.options.spacing_mm), self.state.result
        if result is not None and result.spacing_source is SpacingSource.RULER and result.spacing_mm is not None:
            return NodeCalibration(result.spacing_mm, CalibrationSource.RULER, known.file_spacing_mm if known else None)
        return known

    @property
    def outdated(self) -> bool:
        """Whether the node has been rescaled, cropped or trimmed since it was measured."""
        if self.state.result is None:
            return False
        now = self._with_size_and_spacing(self.state)
        return now.shape != self.state.shape or not same_spacing(now.spacing_mm, self.state.spacing_mm)

    def run(
        self, options: Options | None = None, stage: Stage = Stage.INTERFACES, progress: Progress | None = None
    ) -> None:
        """Run the stages up to `stage`, with the corrections made so far."""
        self._cache.clear_if_edited()
        self._compute(replace(self.state.with_options(options or self.state.options), stage=stage), progress)

    def suggest(self, options: Options) -> None:
        """Give these options to a clip that has none of its own yet. Nothing is stored in the scene."""
        if self.state.stage is None and self.state.options == Options():
            self.state = replace(self.state, options=options)

    def set_options(self, options: Options, progress: Progress | None = None) -> None:
        """Change the options, and run again the stages that have been run."""
        self._compute(self.state.with_options(options), progress)

    def correct(self, corrections: Corrections, progress: Progress | None = None) -> None:
        """Replace the corrections, as one step that can be undone. `edits` has the usual changes."""
        state = self.state
        if corrections == state.corrections:
            return
        stage = state.stage or Stage.FRAMES
        placed = any(
            getattr(corrections, name) != getattr(state.corrections, name) for name in ("bulb", "divider", "roi")
        )
        if stage is Stage.FRAMES and placed:
            stage = Stage.ROI if state.stage else Stage.INTERFACES
        if not set(corrections.tracings) <= set(state.corrections.tracings):
            stage = Stage.INTERFACES
        history = (*state.history, state.corrections)[-MAX_UNDO_STEPS:]
        self._compute(replace(state, corrections=corrections, history=history, stage=stage), progress, at_once=True)

    def add_plaque(self, frame: int, box_px: Box, progress: Progress | None = None) -> None:
        """Outline the plaque in a box, and add it to the others."""
        if self.state.result is None or not all(plaque.outline_px for plaque in self.state.result.plaques):
            # The plaques of a result from release 0.1.0 have no outlines yet.
            self.run(progress=progress)
        with self._analyzer_free():
            outline = self._analyzer_for(self.state.options).outline_in_box(frame, box_px)
        self.correct(edits.set_plaque(self.state, None, outline), progress)

    def undo(self, progress: Progress | None = None) -> None:
        if self.state.history:
            *history, corrections = self.state.history
            self._compute(replace(self.state, corrections=corrections, history=tuple(history)), progress, at_once=True)

    def restore(self, options: Options, corrections: Corrections, result: Result | None) -> None:
        """Show a result that was measured elsewhere, without measuring again."""
        self._stop_task()
        header = self.state.header
        state = AnalysisState(header, _without_fallback(options, header), corrections, blind=self.state.blind)
        if result is not None:
            state = _with_result(replace(state, stage=Stage.INTERFACES), result)
        self._display(self._with_size_and_spacing(state))

    def get_ready(self) -> None:
        """Run the networks in the background for a result that was restored, so that its first correction is quick."""
        if self._task is None and self.state.result is not None:
            with suppress(CimtError):  # The first correction reports it.
                self._task = BackgroundTask(partial(self._analyzer_for(self.state.options).run, NO_CORRECTIONS))

    def adopt(self, clip: Clip, blind: bool = False) -> None:
        """Take the pixels and the header from the clip that the node was just made from, instead of from the node."""
        self._cache.adopt(clip)
        self._store(replace(self.state, header=SourceHeader.of(clip, clip.source), blind=blind))

    def clip(self) -> Clip:
        return self._cache.clip(self.state.header)

    def show(self, view_name: str = slice_view.MAIN_VIEW) -> None:
        """Show the first end-diastolic frame, zoomed to the vessel. Before an analysis, show the whole picture."""
        frames = self.state.frames
        self.markups.hide(False)
        self.zoom(True, min(frames[0], self.image.frame_count - 1) if frames else self.image.frame, view_name)

    def zoom(self, to_vessel: bool, frame: int, view_name: str = slice_view.MAIN_VIEW) -> None:
        spacing_mm = (self.state.result or self.state).spacing_mm
        box_px = (
            slice_view.vessel_box(self.markups.shapes, spacing_mm, frame, self.state.options.wall)
            if to_vessel
            else None
        )
        self.zoomed = box_px is not None
        slice_view.show(self.image, frame, box_px or self.overview_px, view_name)

    def watch(self) -> None:
        """Observe the nodes that the clip and its markups have now."""
        self._read_header()
        observers, browser, volume = self._observers, self.image.browser, self.image.volume
        observers.clear()
        if browser is not None:
            observers.add(browser, "ModifiedEvent", self.follow)
        if volume is not None:
            observers.add(volume, "ModifiedEvent", self.follow)
            observers.add(volume, volume.TransformModifiedEvent, self._moved)
        for role in self.markups.shapes:
            for node in self.markups.nodes(role):
                observers.add(node, "AnyEvent", self.repair_later)
                observers.add(node, node.PointStartInteractionEvent, self._drag_started)
                observers.add(node, node.PointEndInteractionEvent, partial(self._edited, role, node, True))
                if (display := node.GetDisplayNode()) is not None:
                    observers.add(display, display.ActionEvent, partial(self._edited, role, node, False))
                    observers.add(display, "ModifiedEvent", self._hovered)

    def repair_later(self, *_event: Any) -> None:
        """A markup may have been deleted, or edited in another module. If so, it is drawn again as it was measured."""
        if not self._busy:
            call_later(self._repair)

    def observes(self, node: Node) -> bool:
        return node in self._observers

    def follow(self, *_event: Any) -> None:
        """Keep up with the shown frame, and with the clip's position in the scene."""
        if self.closed or self._busy or slicer.mrmlScene.IsBatchProcessing() or self.image.volume is None:
            return
        if self.image.is_empty:
            self._owner.forget(self)
            return
        self._read_header()
        place = self.image.pixel_to_local(0).tolist()
        if self.state.stage is not None and place != self._drawn_at:
            self._display(self.state)
        elif (self.image.frame, self.image.shape, place) != self._followed:
            self._display_frame()
            self._owner.changed(self)

    def close(self) -> None:
        self.closed = True
        self._stop_task(and_wait=False)
        self._observers.clear()
        self._cache.clear()
        self.markups.draw_overlays(None)

    def _read_header(self) -> None:
        """Slicer gives a node its file only after adding it to the scene, so this is tried until there is a file."""
        if self._stored is not None or self.source_path is not None or self.image.is_empty:
            return
        self.source_path = source_file(self.image)
        if self.source_path is not None:
            header = read_source_header(self.source_path)
            self.state = replace(self.state, header=header)
            if header.frame_count == self.image.frame_count or header.print_spacing_mm:
                # Saving a scene cuts the link to the file, so the header is stored even before an analysis.
                self._store(self.state)
                self._owner.changed(self)

    def _repair(self) -> None:
        if self.closed or self._busy or self._dragging or slicer.mrmlScene.IsBatchProcessing():
            return
        if self.image.volume is not None and not self.image.is_empty and not self.markups.intact():
            with self._while_busy():
                self.markups.draw(shapes_of(self.state, self.image.frame_count), everything=True)
            self.watch()

    def _hovered(self, display: Node, _event: str) -> None:
        # A view makes its markup widgets anew now and then, but the mouse always hovers before it presses.
        if display.HasActiveComponent():
            dragging.allow_only_drags(display, self.image)

    def _drag_started(self, *_event: Any) -> None:
        self._dragging = True

    def _moved(self, *_event: Any) -> None:
        self.markups.follow_image()
        self._owner.changed(self)

    def _edited(self, role: str, node: Node, dragged: bool, *_event: Any) -> None:
        def work(progress: Progress | None) -> None:
            frame = self.markups.frame_of(role, node)
            drawn = self.markups.shapes[role].get(frame, ())
            if dragged:
                self.correct(dragging.after_drag(self.state, self.image, frame, role, drawn, node), progress)
            else:
                self.correct(dragging.after_double_click(self.state, frame, role, drawn, node), progress)

        self._owner.runner(work)
        self._dragging = False
        # If the work failed or was cancelled, the markup goes back to what was measured.
        self.repair_later()

    @contextmanager
    def _while_busy(self) -> Iterator[None]:
        """The events that our own work causes are ignored."""
        self._busy = True
        try:
            yield
        finally:
            self._busy = False

    def _compute(self, state: AnalysisState, progress: Progress | None, at_once: bool = False) -> None:
        """Run the stages for a changed state, and show it. After an error or a cancellation, the old state stays.

        `at_once` shows the IMT without waiting for the every-frame values, which then follow in the background.
        """
        if self._busy:
            raise CimtError(_("This clip is being analyzed. Wait, or cancel."), "busy")

        def step(fraction: float) -> None:
            if progress is not None:
                progress(fraction)
            # A progress callback lets events through, and one of them may have closed the scene.
            if self.closed:
                raise Cancelled

        with self._analyzer_free():
            with self._while_busy():
                step(0.0)
                state = replace(state, options=_without_fallback(state.options, state.header), following=False)
                state = self.rule(state)
                if state.stage is not None:
                    state = self._through_stages(state, step, at_once)
                step(1.0)
            self._display(state)

    @contextmanager
    def _analyzer_free(self) -> Iterator[None]:
        """An analyzer does one thing at a time, so the background work stops, and starts again if it is still due."""
        self._stop_task()
        try:
            yield
        finally:
            self._follow_wall()

    def _stop_task(self, and_wait: bool = True) -> None:
        task, self._task = self._task, None
        if task is not None:
            task.cancel(and_wait)

    def _follow_wall(self) -> None:
        if self.state.following and self._task is None and not (self.closed or self._busy or self.outdated):
            run = partial(self._analyzer_for(self.state.options).run, self.state.corrections)
            self._task = BackgroundTask(run, self._finish_following)

    def _finish_following(self) -> None:
        if self.state.following and self._task is not None:
            result = self._task.value()
            self._stop_task()
            same_curves = self.state.result is not None and result.frames == self.state.result.frames
            self._display(_with_result(replace(self.state, following=False), result), keep_markups=same_curves)

    def _through_stages(self, state: AnalysisState, progress: Progress, at_once: bool) -> AnalysisState:
        analyzer, corrections = self._analyzer_for(state.options), state.corrections
        state = self._with_size_and_spacing(replace(state, selection=None, placements=(), result=None, refusal=None))
        if state.stage is Stage.INTERFACES:
            preview = analyzer.preview(corrections, progress) if at_once else None
            state = replace(state, following=preview is not None)
            state = _with_result(state, preview or analyzer.run(corrections, progress))
        try:
            state = replace(state, selection=analyzer.select_frames(corrections))
            if state.stage is Stage.ROI:
                state = replace(state, placements=analyzer.locate(corrections))
        except CimtError as error:
            if error.code == "models":
                raise
            state = replace(state, refusal=str(error))
        return state

    def _with_size_and_spacing(self, state: AnalysisState) -> AnalysisState:
        calibration = calibration_of(self.image, state.header, state.options.spacing_mm)
        return replace(state, spacing_mm=calibration.spacing_mm if calibration else None, shape=self.image.shape)

    def _analyzer_for(self, options: Options) -> Analyzer:
        return self._cache.analyzer(self.state.header, options)

    def _store(self, state: AnalysisState) -> None:
        write_state(self.nodes.ensure_state_node(), state, self._stored)
        self.state = self._stored = state

    def _display(self, state: AnalysisState, keep_markups: bool = False) -> None:
        """`keep_markups` is for a state with the same curves, which the user may be hiding or dragging."""
        with self._while_busy():
            self.image.ensure_volume()
            self._store(state)
            if not keep_markups:
                self.markups.hidden = False
                place, self._drawn_at = self._drawn_at, self.image.pixel_to_local(0).tolist()
                self.markups.draw(shapes_of(state, self.image.frame_count), everything=place != self._drawn_at)
            plotted = replace(state, result=None) if state.blind else state
            charts.draw_table(self.nodes, plotted.result)
            charts.draw_charts(self.nodes, plotted)
            self._display_frame()
        self.watch()
        self._owner.changed(self)

    def _display_frame(self) -> None:
        frame = self.image.frame
        self._followed = frame, self.image.shape, self.image.pixel_to_local(0).tolist()
        self.markups.draw_overlays(self.state.result, self.state.following)
        charts.mark_frame(self.nodes, frame)


def _with_result(state: AnalysisState, result: Result) -> AnalysisState:
    placements = tuple(Placement(frame.index, frame.bulb_px, frame.roi_px, frame.divider_px) for frame in result.frames)
    return replace(state, result=result, placements=placements)


def _without_fallback(options: Options, header: SourceHeader) -> Options:
    """Turn a cohort's fallback calibration into this clip's own, or drop it if the clip has one already."""
    if options.spacing_is_fallback and header.regions:
        options = replace(options, spacing_mm=None, tick_mm=None)
    return replace(options, spacing_is_fallback=False)
