"""Stepping through the frames, changing which are measured, and taking corrections back."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from CIMTAnalysisLib.panel import texts
from CIMTAnalysisLib.panel.wiring import set_text, silently
from CIMTAnalysisLib.pipeline import Corrections, Progress
from CIMTAnalysisLib.scene import edits, views
from CIMTAnalysisLib.scene.analysis import Analysis
from CIMTAnalysisLib.scene.sketch import Part
from CIMTAnalysisLib.scene.state import State

if TYPE_CHECKING:
    from CIMTAnalysisLib.panel.panel import Panel

Action = Callable[[Analysis, Progress | None], None]


class CorrectionsSection:
    def __init__(self, panel: Panel) -> None:
        self._panel, self._ui = panel, panel.ui
        ui = panel.ui
        actions: list[tuple[object, Action]] = [
            (ui.previousButton, partial(_step, -1)),
            (ui.nextButton, partial(_step, 1)),
            (ui.earlierButton, partial(_move, -1)),
            (ui.laterButton, partial(_move, 1)),
            (ui.addFrameButton, partial(_edit, edits.add_frame)),
            (ui.removeFrameButton, partial(_edit, edits.remove_frame)),
            (ui.noBulbButton, partial(_edit, partial(edits.place_bulb, point_px=None))),
            (ui.unpinButton, partial(_edit, edits.unpin_frame)),
            (ui.undoButton, partial(_keeping_curves_in_view, Analysis.undo)),
            (ui.resetButton, partial(_keeping_curves_in_view, partial(_edit, lambda _state, _frame: Corrections()))),
            (ui.zoomButton, lambda analysis, _progress: views.zoom(analysis, not ui.zoomButton.checked)),
        ]
        for button, action in actions:
            panel.connect(button, "clicked()", partial(self._act, action))
        keys = {
            "Left": ui.earlierButton,
            "Right": ui.laterButton,
            "Shift+Left": ui.previousButton,
            "Shift+Right": ui.nextButton,
            "Ctrl+Z": ui.undoButton,
        }
        for key, button in keys.items():
            panel.add_shortcut(key, lambda button=button: button.click())  # type: ignore[misc]
        panel.connect(ui.frameSlider, "valueChanged(int)", self._slid)

    def refresh(self) -> None:
        ui, analysis = self._ui, self._panel.analysis
        state = State() if analysis is None else analysis.state
        frame, count = (0, 0) if analysis is None else (analysis.image.frame, analysis.image.frame_count)
        chosen = frame in state.frames
        with silently(ui.frameSlider):
            ui.frameSlider.maximum, ui.frameSlider.value = max(count - 1, 0), frame
        ui.frameSlider.enabled = count > 1
        set_text(ui.frameLabel, texts.frame_position(frame, state.frames) if count > 1 else "")
        ui.previousButton.enabled = ui.nextButton.enabled = bool(set(state.frames) - {frame})
        # Moving onto another end-diastolic frame would merge the two.
        ui.earlierButton.enabled = chosen and frame > 0 and frame - 1 not in state.frames
        ui.laterButton.enabled = chosen and frame < count - 1 and frame + 1 not in state.frames
        ui.addFrameButton.enabled = count > 1 and not chosen
        ui.removeFrameButton.enabled = chosen and len(state.frames) > 1
        ui.noBulbButton.enabled = analysis is not None and frame in analysis.markups.sketch[Part.BULB]
        ui.unpinButton.enabled = any(pin.frame == frame for pin in state.corrections.pins)
        ui.undoButton.enabled = bool(state.history)
        ui.resetButton.enabled = bool(state.corrections)
        ui.zoomButton.enabled = bool(state.placements)
        set_text(ui.correctionsLabel, texts.corrections(state))

    def close(self) -> None:
        pass

    def _act(self, action: Action) -> None:
        if self._panel.analysis is not None:
            self._panel.perform(partial(action, self._panel.analysis))

    def _slid(self, frame: int) -> None:
        if self._panel.analysis is not None:
            self._panel.analysis.image.go_to(frame)


def _edit(edit: Callable[[State, int], Corrections], analysis: Analysis, progress: Progress | None) -> None:
    analysis.correct(edit(analysis.state, analysis.image.frame), progress)


def _step(direction: int, analysis: Analysis, _progress: Progress | None) -> None:
    """Past the last end-diastolic frame comes the first."""
    frame, count = analysis.image.frame, analysis.image.frame_count
    analysis.image.go_to(min(analysis.state.frames, key=lambda index: (direction * (index - frame) - 1) % count))


def _move(direction: int, analysis: Analysis, progress: Progress | None) -> None:
    frame = analysis.image.frame
    analysis.correct(edits.move_frame(analysis.state, frame, frame + direction), progress)
    analysis.image.go_to(frame + direction)


def _keeping_curves_in_view(action: Action, analysis: Analysis, progress: Progress | None) -> None:
    action(analysis, progress)
    frame = analysis.image.frame
    analysis.image.go_to(min(analysis.state.frames, key=lambda index: abs(index - frame), default=frame))
