"""The controls for a clip's options. A change takes effect at once, so the result always matches them."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.panel import texts
from CIMTAnalysisLib.panel.protocols import CurrentClip, Runner
from CIMTAnalysisLib.panel.qt_helpers import Connections, Widget, ask_folder, set_text, silently
from CIMTAnalysisLib.pipeline import PROTOCOLS, TICK_LENGTHS_MM, Options, Progress, Protocol, Segment, Wall
from CIMTAnalysisLib.scene.analysis import Analysis
from CIMTAnalysisLib.stages.models import load_models, shipped_names
from CIMTAnalysisLib.stages.networks import Stage

_CARRIED = ("protocol", "models", "every_frame")
"""These options apply to a whole study, so they pass on to the next clip. The others belong to one clip."""


class OptionsSection:
    def __init__(self, ui: Any, connections: Connections, runner: Runner, clip: CurrentClip) -> None:
        self._ui, self._runner, self._clip = ui, runner, clip
        self.carried = Options()
        self._shown: tuple[Analysis | None, Options] | None = None
        self._folded_for: object = None
        self._models = shipped_names()
        ui.protocolCombo.addItems([*map(texts.protocol_name, PROTOCOLS.values()), _("Your own offset and length")])
        ui.modelsCombo.addItems(self._models)
        ui.segmentCombo.addItems([texts.SEGMENTS[segment] for segment in Segment])
        ui.wallCombo.addItems([texts.WALLS[wall] for wall in Wall])
        self._controls: list[tuple[Widget, str, Callable[..., object]]] = [
            (ui.protocolCombo, "currentIndexChanged(int)", self._protocol_changed),
            (ui.offsetSpin, "valueChanged(double)", self._protocol_changed),
            (ui.lengthSpin, "valueChanged(double)", self._protocol_changed),
            (ui.modelsCombo, "currentIndexChanged(int)", lambda at: self._change(models=self._models[at])),
            (ui.segmentCombo, "currentIndexChanged(int)", lambda at: self._change(segment=list(Segment)[at])),
            (ui.wallCombo, "currentIndexChanged(int)", lambda at: self._change(wall=list(Wall)[at])),
            (ui.everyFrameCheck, "clicked()", lambda: self._change(every_frame=ui.everyFrameCheck.checked)),
            (ui.systolicEdit, "editingFinished()", self._pressure_changed),
            (ui.diastolicEdit, "editingFinished()", self._pressure_changed),
            (ui.spacingXEdit, "editingFinished()", self._spacing_changed),
            (ui.spacingYEdit, "editingFinished()", self._spacing_changed),
            (ui.frameRateEdit, "editingFinished()", lambda: self._change(frame_rate_hz=_number(ui.frameRateEdit))),
            (ui.ageEdit, "editingFinished()", lambda: self._change(age_years=_number(ui.ageEdit))),
            (ui.endDiastoleCheck, "clicked()", lambda: self._change(end_diastole=ui.endDiastoleCheck.checked)),
        ]
        self._tick_buttons = {mm: getattr(ui, f"tick{at}Button") for at, mm in enumerate(TICK_LENGTHS_MM)}
        connections.add_buttons(
            *((button, partial(self._tick_clicked, mm)) for mm, button in self._tick_buttons.items())
        )
        for control in self._controls:
            connections.add(*control)
        connections.add(ui.modelsButton, "clicked()", self._browse_models)

    @property
    def _current(self) -> Options:
        analysis = self._clip.analysis
        return self.carried if analysis is None else analysis.state.options

    def refresh(self) -> None:
        ui, analysis = self._ui, self._clip.analysis
        if analysis is not None:
            analysis.suggest(self.carried)
        options = self._current
        if self._shown != (analysis, options):
            self._shown = analysis, options
            with silently(*(control for control, _signal, _slot in self._controls)):
                self._fill(options)
        for control in (ui.ticksBox, ui.spacingXEdit, ui.frameRateEdit, ui.systolicEdit, ui.diastolicEdit, ui.ageEdit):
            control.enabled = analysis is not None
        ui.segmentCombo.enabled = ui.wallCombo.enabled = analysis is not None
        ui.protocolCombo.enabled = ui.ownProtocolBox.enabled = options.segment is Segment.CCA
        ui.spacingYEdit.enabled = options.spacing_mm is not None
        ui.ownProtocolBox.visible = ui.protocolCombo.currentIndex == len(PROTOCOLS)
        # With a blood pressure, `Options` always follows every frame.
        ui.everyFrameCheck.checked, ui.everyFrameCheck.enabled = options.every_frame, not options.blood_pressure_mmhg
        incomplete = options.blood_pressure_mmhg is None and (ui.systolicEdit.text or ui.diastolicEdit.text)
        set_text(ui.pressureLabel, _("Stiffness needs both pressures, systolic above diastolic.") if incomplete else "")
        for tick_mm, button in self._tick_buttons.items():
            button.checked = tick_mm == options.tick_mm
        ui.endDiastoleCheck.visible = analysis is not None and analysis.image.frame_count == 1
        ui.endDiastoleCheck.checked = options.end_diastole
        # The age and the blood pressure could tell whose clip it is.
        ui.optionsSection.visible = analysis is None or not analysis.state.blind
        ui.optionsSection.text = texts.options_heading(options)
        self._fold(analysis, needs_calibration=not self._show_calibration(analysis))

    def _show_calibration(self, analysis: Analysis | None) -> bool:
        """Returns False if the user has to do something about it."""
        calibration, note = None, self._clip.problem
        if analysis is not None:
            try:
                calibration = analysis.calibration
                note = texts.calibration_note(calibration, analysis.state.result)
            except CimtError as error:
                note = str(error)
        self._ui.calibrationSection.text = _("Calibration") if analysis is None else texts.calibration(calibration)
        set_text(self._ui.calibrationLabel, note)
        return calibration is not None or not note

    def _fold(self, analysis: Analysis | None, needs_calibration: bool) -> None:
        """Set-up folds away once the clip has been analyzed. In between, it stays as the user leaves it."""
        analyzed = analysis is not None and analysis.state.stage is Stage.INTERFACES
        # A calibration that is typed before the analysis folds nothing, because its second number may still follow.
        situation = (
            analysis,
            analyzed,
            analyzed and needs_calibration,
            self._clip.problem,
            analysis and analysis.state.header,
        )
        if situation != self._folded_for:
            self._folded_for = situation
            self._ui.calibrationSection.collapsed = not needs_calibration
            self._ui.optionsSection.collapsed = analyzed or needs_calibration

    def _fill(self, options: Options) -> None:
        ui, named = self._ui, list(PROTOCOLS.values())
        ui.protocolCombo.currentIndex = named.index(options.protocol) if options.protocol in named else len(named)
        ui.offsetSpin.value, ui.lengthSpin.value = options.protocol.offset_mm, options.protocol.length_mm
        if options.models not in self._models:
            self._models.append(options.models)
            ui.modelsCombo.addItem(Path(options.models).name)
        ui.modelsCombo.currentIndex = self._models.index(options.models)
        ui.segmentCombo.currentIndex = list(Segment).index(options.segment)
        ui.wallCombo.currentIndex = list(Wall).index(options.wall)
        ui.systolicEdit.text, ui.diastolicEdit.text = map(_text, options.blood_pressure_mmhg or (None, None))
        x_mm, y_mm = options.spacing_mm or (None, None)
        ui.spacingXEdit.text, ui.spacingYEdit.text = _text(x_mm), _text(None if y_mm == x_mm else y_mm)
        ui.frameRateEdit.text, ui.ageEdit.text = _text(options.frame_rate_hz), _text(options.age_years)

    def _change(self, **values: Any) -> None:
        analysis = self._clip.analysis
        # A field also signals when it loses the focus, which happens when work starts or an error is shown.
        if self._runner.busy:
            return

        def work(progress: Progress | None) -> None:
            options = replace(self._current, **values)
            if "models" in values:
                load_models(options.models)
            if analysis is not None and options != analysis.state.options:
                had_curves = bool(analysis.state.placements)
                # The ruler is read during an analysis, so a tick's length starts one.
                if values.get("tick_mm"):
                    analysis.run(options, progress=progress)
                else:
                    analysis.set_options(options, progress)
                if (analysis.state.placements and not had_curves) or values.keys() & {"segment", "wall"}:
                    self._clip.show()
            self.carried = replace(self.carried, **{name: values[name] for name in _CARRIED if name in values})
            # The controls are not filled in again, which would erase a pressure that is only half typed.
            self._shown = analysis, options

        if not self._runner.perform(work) or values.keys() & {"models", "tick_mm"}:
            self._shown = None
            self.refresh()

    def _protocol_changed(self, _value: float) -> None:
        ui = self._ui
        names = [*PROTOCOLS, f"{ui.offsetSpin.value}:{ui.lengthSpin.value}"]
        self._change(protocol=Protocol.parse(names[ui.protocolCombo.currentIndex]))

    def _tick_clicked(self, tick_mm: float) -> None:
        """A second click takes the length back. A typed pixel size would take precedence, so it is cleared."""
        self._change(tick_mm=None if tick_mm == self._current.tick_mm else tick_mm, spacing_mm=None)

    def _spacing_changed(self) -> None:
        x_mm, y_mm = _number(self._ui.spacingXEdit), _number(self._ui.spacingYEdit)
        self._change(spacing_mm=None if x_mm is None else (x_mm, x_mm if y_mm is None else y_mm))

    def _pressure_changed(self) -> None:
        """The two pressures are typed one after the other, so an invalid pair counts as none instead of as an error."""
        pair = _number(self._ui.systolicEdit) or math.nan, _number(self._ui.diastolicEdit) or math.nan
        try:
            options = Options(blood_pressure_mmhg=pair)
        except CimtError:
            options = Options()
        self._change(blood_pressure_mmhg=options.blood_pressure_mmhg)

    def _browse_models(self) -> None:
        if folder := ask_folder(_("Choose a model set")):
            self._change(models=str(folder))


def _number(field: Widget) -> float | None:
    """Reads a decimal point or comma. Any other text becomes NaN, which `Options` refuses with a reason."""
    try:
        return float(field.text.replace(",", ".")) if field.text.strip() else None
    except ValueError:
        return math.nan


def _text(value: float | None) -> str:
    """The value with all its digits, so that leaving the field unedited changes nothing."""
    return "" if value is None else str(value).removesuffix(".0")
