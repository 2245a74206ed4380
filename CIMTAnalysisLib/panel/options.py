"""The controls for a clip's options. A change takes effect at once, so the result always matches them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import qt
import slicer
from slicer.i18n import tr as _

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.panel import texts
from CIMTAnalysisLib.panel.wiring import Widget, set_text, silently
from CIMTAnalysisLib.pipeline import PROTOCOLS, Options, Progress, Protocol
from CIMTAnalysisLib.scene.analysis import Analysis
from CIMTAnalysisLib.stages.models import load_models, shipped_names

if TYPE_CHECKING:
    from CIMTAnalysisLib.panel.panel import Panel

_CARRIED = ("protocol", "models", "every_frame")
"""A study's choices pass on to the next clip. Calibration and blood pressure belong to one clip."""


class OptionsSection:
    def __init__(self, panel: Panel) -> None:
        self._panel, self._ui = panel, panel.ui
        self.carried = Options()
        self._shown: tuple[Analysis | None, Options] | None = None
        self._models = shipped_names()
        ui = self._ui
        ui.protocolCombo.addItems([*map(texts.protocol_name, PROTOCOLS.values()), _("Your own offset and length")])
        ui.modelsCombo.addItems(self._models)
        self._controls: list[tuple[Widget, str, Callable[..., object]]] = [
            (ui.protocolCombo, "currentIndexChanged(int)", self._protocol_changed),
            (ui.offsetSpin, "valueChanged(double)", self._protocol_changed),
            (ui.lengthSpin, "valueChanged(double)", self._protocol_changed),
            (ui.modelsCombo, "currentIndexChanged(int)", lambda at: self._change(models=self._models[at])),
            (ui.everyFrameCheck, "toggled(bool)", lambda checked: self._change(every_frame=checked)),
            (ui.systolicEdit, "editingFinished()", self._pressure_changed),
            (ui.diastolicEdit, "editingFinished()", self._pressure_changed),
            (ui.spacingXEdit, "editingFinished()", self._spacing_changed),
            (ui.spacingYEdit, "editingFinished()", self._spacing_changed),
            (ui.frameRateEdit, "editingFinished()", lambda: self._change(frame_rate_hz=_number(ui.frameRateEdit))),
        ]
        for control in self._controls:
            panel.connect(*control)
        panel.connect(ui.modelsButton, "clicked()", self._browse_models)

    @property
    def _current(self) -> Options:
        analysis = self._panel.analysis
        return self.carried if analysis is None else analysis.state.options

    def refresh(self) -> None:
        ui, analysis, options = self._ui, self._panel.analysis, self._current
        if self._shown != (analysis, options):
            self._shown = analysis, options
            with silently(*(control for control, _signal, _slot in self._controls)):
                self._fill(options)
            if analysis is not None and self._needs_calibration(analysis):
                ui.settingsSection.collapsed = False
        for control in (ui.spacingXEdit, ui.frameRateEdit, ui.pressureBox):
            control.enabled = analysis is not None
        ui.spacingYEdit.enabled = options.spacing_mm is not None
        ui.ownProtocolBox.visible = ui.protocolCombo.currentIndex == len(PROTOCOLS)
        ui.pressureBox.visible = options.every_frame
        incomplete = options.blood_pressure_mmhg is None and (ui.systolicEdit.text or ui.diastolicEdit.text)
        set_text(ui.pressureLabel, _("Stiffness needs both pressures, systolic above diastolic.") if incomplete else "")
        try:
            ui.calibrationLabel.text = self._panel.problem if analysis is None else texts.calibration(analysis.scale)
        except CimtError as error:
            ui.calibrationLabel.text = str(error)

    def close(self) -> None:
        pass

    def _needs_calibration(self, analysis: Analysis) -> bool:
        try:
            return analysis.scale is None
        except CimtError:
            return False

    def _fill(self, options: Options) -> None:
        ui, named = self._ui, list(PROTOCOLS.values())
        ui.protocolCombo.currentIndex = named.index(options.protocol) if options.protocol in named else len(named)
        ui.offsetSpin.value, ui.lengthSpin.value = options.protocol.offset_mm, options.protocol.length_mm
        if options.models not in self._models:
            self._models.append(options.models)
            ui.modelsCombo.addItem(Path(options.models).name)
        ui.modelsCombo.currentIndex = self._models.index(options.models)
        ui.everyFrameCheck.checked = options.every_frame
        ui.systolicEdit.text, ui.diastolicEdit.text = map(_text, options.blood_pressure_mmhg or (None, None))
        x_mm, y_mm = options.spacing_mm or (None, None)
        ui.spacingXEdit.text, ui.spacingYEdit.text = _text(x_mm), _text(None if y_mm == x_mm else y_mm)
        ui.frameRateEdit.text = _text(options.frame_rate_hz)

    def _change(self, **values: Any) -> None:
        analysis = self._panel.analysis
        # A field also reports when it loses the focus, which starting work or showing an error makes it do.
        if self._panel.busy:
            return

        def work(progress: Progress | None) -> None:
            options = replace(self._current, **values)
            if "models" in values:
                load_models(options.models)
            if analysis is not None and options != analysis.state.options:
                had_curves = bool(analysis.state.placements)
                analysis.set_options(options, progress)
                if analysis.state.placements and not had_curves:
                    self._panel.show()
            self.carried = replace(self.carried, **{name: values[name] for name in _CARRIED if name in values})
            # The controls already show it, and a pressure that is half typed must stay.
            self._shown = analysis, options

        if not self._panel.perform(work) or "models" in values:
            self._shown = None
            self._panel.refresh()

    def _protocol_changed(self, _value: float) -> None:
        ui = self._ui
        names = [*PROTOCOLS, f"{ui.offsetSpin.value}:{ui.lengthSpin.value}"]
        self._change(protocol=Protocol.parse(names[ui.protocolCombo.currentIndex]))

    def _spacing_changed(self) -> None:
        x_mm, y_mm = _number(self._ui.spacingXEdit), _number(self._ui.spacingYEdit)
        self._change(spacing_mm=None if x_mm is None else (x_mm, x_mm if y_mm is None else y_mm))

    def _pressure_changed(self) -> None:
        """The two are typed one after the other, so a pair that makes no sense yet is no error."""
        pair = _number(self._ui.systolicEdit) or math.nan, _number(self._ui.diastolicEdit) or math.nan
        try:
            options = Options(blood_pressure_mmhg=pair)
        except CimtError:
            options = Options()
        self._change(blood_pressure_mmhg=options.blood_pressure_mmhg)

    def _browse_models(self) -> None:
        if folder := qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), _("Choose a model set"), ""):
            self._change(models=folder)


def _number(field: Widget) -> float | None:
    """With a decimal point or comma. What is no number is NaN, which `Options` refuses with its reason."""
    try:
        return float(field.text.replace(",", ".")) if field.text.strip() else None
    except ValueError:
        return math.nan


def _text(value: float | None) -> str:
    """In full, so that leaving a field unedited changes nothing."""
    return "" if value is None else str(value).removesuffix(".0")
