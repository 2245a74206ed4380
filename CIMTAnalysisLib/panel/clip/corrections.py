"""Stepping through the frames, changing which are measured, and taking corrections back."""

from collections.abc import Callable
from functools import partial
from typing import Any

from CIMTAnalysisLib.panel import texts
from CIMTAnalysisLib.panel.protocols import CurrentClip, Runner
from CIMTAnalysisLib.panel.qt_helpers import Connections, set_text, silently
from CIMTAnalysisLib.pipeline import Corrections, Progress
from CIMTAnalysisLib.scene.analysis import Analysis
from CIMTAnalysisLib.scene.display.shapes import MarkupRole
from CIMTAnalysisLib.scene.editing import edits
from CIMTAnalysisLib.scene.storage.state import AnalysisState

_KEYS = {
    "Left": "earlier",
    "Right": "later",
    "Shift+Left": "previous",
    "Shift+Right": "next",
    "Ctrl+Z": "undo",
    "H": "hide",
}
_Edit = Callable[[Analysis, Progress | None], None]


class CorrectionsSection:
    def __init__(self, ui: Any, connections: Connections, runner: Runner, clip: CurrentClip) -> None:
        self._ui, self._runner, self._clip = ui, runner, clip
        actions: list[tuple[object, _Edit]] = [
            (ui.previousButton, partial(_step, -1)),
            (ui.nextButton, partial(_step, 1)),
            (ui.earlierButton, partial(_move, -1)),
            (ui.laterButton, partial(_move, 1)),
            (ui.addFrameButton, partial(_edit, edits.add_frame)),
            (ui.removeFrameButton, partial(_edit, edits.remove_frame)),
            (ui.noBulbButton, partial(_edit, partial(edits.place_bulb, point_px=None))),
            (ui.noDividerButton, partial(_edit, partial(edits.place_divider, point_px=None))),
            (ui.unpinButton, partial(_edit, edits.unpin_frame)),
            (ui.undoButton, partial(_keeping_curves_in_view, Analysis.undo)),
            (ui.resetButton, partial(_keeping_curves_in_view, partial(_edit, lambda _state, _frame: Corrections()))),
            (ui.zoomButton, lambda analysis, _progress: analysis.zoom(not analysis.zoomed, analysis.image.frame)),
            (ui.hideButton, lambda analysis, _progress: analysis.markups.hide(not analysis.markups.hidden)),
        ]
        connections.add_buttons(*((button, partial(self._act, action)) for button, action in actions))
        for key, name in _KEYS.items():
            connections.add_shortcut(key, getattr(ui, f"{name}Button").click)
        connections.add(ui.frameSlider, "valueChanged(int)", self._slid)

    def refresh(self) -> None:
        ui, analysis = self._ui, self._clip.analysis
        state = AnalysisState() if analysis is None else analysis.state
        frame, count = (0, 0) if analysis is None else (analysis.image.frame, analysis.image.frame_count)
        chosen = frame in state.frames
        with silently(ui.frameSlider):
            ui.frameSlider.maximum, ui.frameSlider.value = max(count - 1, 0), frame
        ui.frameLabel.text = texts.frame_position(frame, state.frames)
        ui.framesBox.visible = count > 1
        ui.previousButton.enabled = ui.nextButton.enabled = bool(set(state.frames) - {frame})
        # Moving onto another end-diastolic frame would merge the two.
        ui.earlierButton.enabled = chosen and frame > 0 and frame - 1 not in state.frames
        ui.laterButton.enabled = chosen and frame < count - 1 and frame + 1 not in state.frames
        ui.addFrameButton.enabled = count > 1 and not chosen
        ui.removeFrameButton.enabled = chosen and len(state.frames) > 1
        ui.noBulbButton.enabled = analysis is not None and frame in analysis.markups.shapes[MarkupRole.BULB]
        ui.noDividerButton.enabled = analysis is not None and frame in analysis.markups.shapes[MarkupRole.DIVIDER]
        ui.unpinButton.enabled = any(pin.frame == frame for pin in state.corrections.pins)
        ui.undoButton.enabled = bool(state.history)
        ui.resetButton.enabled = bool(state.corrections)
        ui.zoomButton.enabled = ui.hideButton.enabled = bool(state.placements)
        if analysis is not None:
            ui.zoomButton.checked = bool(state.placements) and not analysis.zoomed
            ui.hideButton.checked = analysis.markups.hidden
        set_text(ui.correctionsLabel, texts.corrections(state))

    def _act(self, action: _Edit) -> None:
        if self._clip.analysis is not None:
            self._runner.perform(partial(action, self._clip.analysis))

    def _slid(self, frame: int) -> None:
        if self._clip.analysis is not None:
            self._clip.analysis.image.go_to(frame)


def _edit(edit: Callable[[AnalysisState, int], Corrections], analysis: Analysis, progress: Progress | None) -> None:
    analysis.correct(edit(analysis.state, analysis.image.frame), progress)


def _step(direction: int, analysis: Analysis, _progress: Progress | None) -> None:
    """After the last end-diastolic frame comes the first again."""
    frame, count = analysis.image.frame, analysis.image.frame_count
    analysis.image.go_to(min(analysis.state.frames, key=lambda index: (direction * (index - frame) - 1) % count))


def _move(direction: int, analysis: Analysis, progress: Progress | None) -> None:
    frame = analysis.image.frame
    analysis.correct(edits.move_frame(analysis.state, frame, frame + direction), progress)
    analysis.image.go_to(frame + direction)


def _keeping_curves_in_view(action: _Edit, analysis: Analysis, progress: Progress | None) -> None:
    action(analysis, progress)
    frame = analysis.image.frame
    analysis.image.go_to(min(analysis.state.frames, key=lambda index: abs(index - frame), default=frame))
