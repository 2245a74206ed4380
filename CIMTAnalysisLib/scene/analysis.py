"""One clip in the scene: its state, the pipeline that changes it, and the nodes that show it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import slicer
from slicer.i18n import tr as _

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Analyzer, Box, Corrections, Options, Placement, Progress, Result
from CIMTAnalysisLib.report import write_results
from CIMTAnalysisLib.scene import charts, dragging
from CIMTAnalysisLib.scene.image import Image
from CIMTAnalysisLib.scene.markups import Markups
from CIMTAnalysisLib.scene.mrml import Node, Observers
from CIMTAnalysisLib.scene.origin import (
    Origin,
    Scale,
    ScaleSource,
    describe,
    read_pixels,
    recover_origin,
    same_spacing,
    scale_of,
)
from CIMTAnalysisLib.scene.owned import Owned
from CIMTAnalysisLib.scene.sketch import Part, sketch
from CIMTAnalysisLib.scene.state import State, read_state, write_state
from CIMTAnalysisLib.stages.models import load_models
from CIMTAnalysisLib.stages.networks import Stage

MAX_UNDO_STEPS = 100


class Cancelled(Exception):
    """Raised by a progress callback to stop the work. The state stays as it was."""


class Owner(Protocol):
    def changed(self, analysis: "Analysis") -> None: ...
    def frame_changed(self, analysis: "Analysis") -> None: ...
    def forget(self, analysis: "Analysis") -> None: ...
    def perform(self, work: Callable[[Progress | None], object]) -> None: ...


class Analysis:
    """Get one from the logic class or the workspace, which keep one for each clip."""

    def __init__(self, node: Node, owner: Owner) -> None:
        self.image = Image(node)
        self.nodes = Owned(self.image)
        self.closed = False
        self.rule: Callable[[State], State] = lambda state: state
        """Each change passes through this before it is computed. It may alter the change, or refuse it by raising."""
        self.overview_px: Box | None = None
        """The part of the picture that is worth showing, if not all of it."""
        self._owner = owner
        self._busy = False
        self._observers = Observers()
        self._pixels: tuple[object, Clip] | None = None
        self._analyzer: tuple[object, Analyzer] | None = None
        self._stored = None if self.nodes.state_node is None else read_state(self.nodes.state_node)
        self.state = self._stored or State(origin=recover_origin(self.image))
        self.markups = Markups(self.image, self.nodes, sketch(self.state, self.image.frame_count))
        self._drawn_at = self.image.pixel_to_local(0).tolist()
        self._followed: object = None
        origin = self.state.origin
        if self._stored is None and (origin.frame_count == self.image.frame_count or origin.print_spacing_mm):
            # Saving a scene cuts the link to the file, so what it said is kept from the start.
            self._store(self.state)
        elif self.state.stage is not None and self.image.volume is not None:
            # While nothing was watching, markups could be dragged without any effect on the result.
            self.markups.draw(self.markups.sketch, everything=True)
        self.watch()

    @property
    def result(self) -> Result | None:
        return self.state.result

    @property
    def blind(self) -> bool:
        """Show no values, for a reading that must not lean on them. A saved scene remembers it."""
        return self.state.blind

    @blind.setter
    def blind(self, blind: bool) -> None:
        self._store(replace(self.state, blind=blind))

    @property
    def scale(self) -> Scale | None:
        return scale_of(self.image, self.state.origin, self.state.options.spacing_mm)

    @property
    def outdated(self) -> bool:
        """Whether the node has been rescaled, cropped or trimmed since it was measured."""
        if self.result is None:
            return False
        now = self._stamped(self.state)
        return now.shape != self.state.shape or not same_spacing(now.spacing_mm, self.state.spacing_mm)

    def run(
        self, options: Options | None = None, stage: Stage = Stage.INTERFACES, progress: Progress | None = None
    ) -> None:
        """Run the stages up to `stage`, with the corrections made so far."""
        # Looking for edited pixels takes too long to do at every drag.
        if self._pixels is not None and self._pixels[0] != self.image.pixel_stamp():
            self._pixels = self._analyzer = None
        self._compute(replace(self.state, options=options or self.state.options, stage=stage), progress)

    def suggest(self, options: Options) -> None:
        """Options to start from, for a clip that has none of its own yet. The scene is left as it is."""
        if self.state.stage is None and self.state.options == Options():
            self.state = replace(self.state, options=options)

    def set_options(self, options: Options, progress: Progress | None = None) -> None:
        """Whatever has been run is run again."""
        self._compute(replace(self.state, options=options), progress)

    def correct(self, corrections: Corrections, progress: Progress | None = None) -> None:
        """Replace the corrections, as one step that can be undone. `edits` has the usual changes."""
        state = self.state
        if corrections == state.corrections:
            return
        stage = state.stage or Stage.FRAMES
        if stage is Stage.FRAMES and (corrections.bulb, corrections.roi) != (
            state.corrections.bulb,
            state.corrections.roi,
        ):
            stage = Stage.ROI if state.stage else Stage.INTERFACES
        if not set(corrections.tracings) <= set(state.corrections.tracings):
            stage = Stage.INTERFACES
        history = (*state.history, state.corrections)[-MAX_UNDO_STEPS:]
        self._compute(replace(state, corrections=corrections, history=history, stage=stage), progress)

    def undo(self, progress: Progress | None = None) -> None:
        if self.state.history:
            *history, corrections = self.state.history
            self._compute(replace(self.state, corrections=corrections, history=tuple(history)), progress)

    def restore(self, options: Options, corrections: Corrections, result: Result | None) -> None:
        """Show a result that was measured elsewhere, without measuring again."""
        origin = self.state.origin
        state = self._stamped(State(origin, _as_typed(options, origin), corrections, blind=self.blind))
        if result is not None:
            state = _with_result(replace(state, stage=Stage.INTERFACES), result)
        self._show(state)

    def adopt(self, clip: Clip) -> None:
        """Take the pixels and the facts from the clip that the node was just made of."""
        self._pixels = self.image.pixel_stamp(), clip
        self._store(replace(self.state, origin=Origin.of(clip, clip.source)))

    def clip(self) -> Clip:
        stamp = self.image.pixel_stamp()
        if self._pixels is None or self._pixels[0] != stamp:
            self._pixels = stamp, read_pixels(self.image)
        return describe(self._pixels[1], self.image, self.state.origin)

    def export(self, folder: Path) -> list[Path]:
        """Write the files that `cimt analyze --out` writes."""
        if self.result is None or self.outdated:
            raise CimtError(_("There is no up-to-date result to export. Analyze the clip first."), "no_result")
        return write_results(folder, [(self.result, self.clip())])

    def watch(self) -> None:
        """Observe the nodes that there are now."""
        self._observers.clear()
        browser, volume = self.image.browser, self.image.volume
        if browser is not None:
            self._observers.add(browser, "ModifiedEvent", self.follow)
        if volume is not None:
            self._observers.add(volume, "ModifiedEvent", self.follow)
            self._observers.add(volume, volume.TransformModifiedEvent, self._moved)
        for part in Part:
            for node in self.markups.nodes(part):
                self._observers.add(node, node.PointEndInteractionEvent, partial(self._touched, part, node, True))
                if (display := node.GetDisplayNode()) is not None:
                    self._observers.add(display, display.ActionEvent, partial(self._touched, part, node, False))

    def observes(self, node: Node) -> bool:
        return node in self._observers

    def follow(self, *_event: Any) -> None:
        """Keep up with the frame on show, and with the image's place."""
        if self.closed or self._busy or slicer.mrmlScene.IsBatchProcessing() or self.image.volume is None:
            return
        if self.image.is_empty:
            self._owner.forget(self)
            return
        place = self.image.pixel_to_local(0).tolist()
        if self.state.stage is not None and place != self._drawn_at:
            self._show(self.state)
        elif (self.image.frame, self.image.shape, place) != self._followed:
            self._show_frame()
            self._owner.frame_changed(self)

    def close(self) -> None:
        self.closed = True
        self._observers.clear()
        self._pixels = self._analyzer = None
        self.markups.remove_tracked()

    def _moved(self, *_event: Any) -> None:
        self.markups.follow_image()
        self._owner.frame_changed(self)

    def _touched(self, part: Part, node: Node, dragged: bool, *_event: Any) -> None:
        def work(progress: Progress | None) -> None:
            frame = self.markups.frame_of(part, node)
            drawn = self.markups.sketch[part].get(frame, ())
            if dragged:
                self.correct(dragging.after_drag(self.state, self.image, frame, part, drawn, node), progress)
            else:
                self.correct(dragging.after_double_click(self.state, frame, part, drawn, node), progress)

        before = self.state
        self._owner.perform(work)
        if self.state is before and not self.closed:
            # The drag failed or was cancelled, so the markup goes back to what was measured.
            self.markups.draw(self.markups.sketch)

    def _compute(self, state: State, progress: Progress | None) -> None:
        """The new state is taken whole or not at all."""
        if self._busy:
            raise CimtError(_("This clip is being analyzed. Wait, or cancel."), "busy")

        def step(fraction: float) -> None:
            if progress is not None:
                progress(fraction)
            # A progress callback lets events through, and one of them may have closed the scene.
            if self.closed:
                raise Cancelled

        self._busy = True
        try:
            step(0.0)
            state = self.rule(replace(state, options=_as_typed(state.options, state.origin)))
            if state.stage is not None:
                state = self._through_stages(state, step)
            step(1.0)
        finally:
            self._busy = False
        self._show(state)

    def _through_stages(self, state: State, progress: Progress) -> State:
        analyzer, corrections = self._analyzer_for(state.options), state.corrections
        state = self._stamped(replace(state, selection=None, placements=(), result=None, refusal=None))
        if state.stage is Stage.INTERFACES:
            state = _with_result(state, analyzer.run(corrections, progress))
        try:
            state = replace(state, selection=analyzer.select_frames(corrections))
            if state.stage is Stage.ROI:
                state = replace(state, placements=analyzer.locate(corrections))
        except CimtError as error:
            if error.code == "models":
                raise
            state = replace(state, refusal=str(error))
        return state

    def _stamped(self, state: State) -> State:
        scale = scale_of(self.image, state.origin, state.options.spacing_mm)
        return replace(state, spacing_mm=scale.spacing_mm if scale else None, shape=self.image.shape)

    def _analyzer_for(self, options: Options) -> Analyzer:
        scale = scale_of(self.image, self.state.origin, options.spacing_mm)
        if scale is not None and scale.source is ScaleSource.NODE and scale.file_spacing_mm is not None:
            # A node that was rescaled contradicts its file, as a typed spacing would.
            options = replace(options, spacing_mm=scale.spacing_mm)
        key = options, load_models(options.models), scale, self.image.shape, self.image.name
        if self._analyzer is None or self._analyzer[0] != key:
            self._analyzer = key, Analyzer(self.clip(), options)
        return self._analyzer[1]

    def _store(self, state: State) -> None:
        write_state(self.nodes.ensure_state_node(), state, self._stored)
        self.state = self._stored = state

    def _show(self, state: State) -> None:
        self._busy = True
        try:
            self.image.ensure_volume()
            self._store(state)
            place, self._drawn_at = self._drawn_at, self.image.pixel_to_local(0).tolist()
            self.markups.draw(sketch(state, self.image.frame_count), everything=place != self._drawn_at)
            plotted = replace(state, result=None) if self.blind else state
            charts.draw_table(self.nodes, plotted.result)
            charts.draw_charts(self.nodes, plotted)
            self._show_frame()
        finally:
            self._busy = False
        self.watch()
        self._owner.changed(self)

    def _show_frame(self) -> None:
        frame = self.image.frame
        self._followed = frame, self.image.shape, self.image.pixel_to_local(0).tolist()
        tracked = () if self.result is None else self.result.tracked_frames
        self.markups.draw_tracked(self.result, next((each for each in tracked if each.index == frame), None))
        charts.mark_frame(self.nodes, frame)


def _with_result(state: State, result: Result) -> State:
    placements = tuple(Placement(frame.index, frame.bulb_px, frame.roi_px) for frame in result.frames)
    return replace(state, result=result, placements=placements)


def _as_typed(options: Options, origin: Origin) -> Options:
    """A run over many files gives a spacing for those without one. For one clip, it is either used or not."""
    unused = options.spacing_is_fallback and origin.regions
    return replace(options, spacing_mm=None if unused else options.spacing_mm, spacing_is_fallback=False)
