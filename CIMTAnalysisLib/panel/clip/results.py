"""The number, its status and its table."""

from typing import Any

import qt
from slicer.i18n import tr as _

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.panel import texts
from CIMTAnalysisLib.panel.protocols import CurrentClip, Runner
from CIMTAnalysisLib.panel.qt_helpers import Connections, ask_file, ask_folder, set_text
from CIMTAnalysisLib.pipeline import Result, Status
from CIMTAnalysisLib.scene.export import dicom_file_of, export_dicom_sr, export_results
from CIMTAnalysisLib.scene.storage.state import AnalysisState

_COLUMNS = {"imt_mean_mm": 3, "imt_max_mm": 3, "imt_min_mm": 3, "imt_sd_mm": 3, "length_mm": 1, "lumen_diameter_mm": 2}
"""The table's columns after the frame number, each with its number of decimals."""
_STATUS_COLOURS = {Status.MEASURED: "#00795a", Status.REVIEW: "#a85f00", Status.REFUSED: "#b3261e"}
_BADGE = "color: white; background: {colour}; border-radius: 4px; padding: 4px 10px; font-weight: bold;"
_REASONS = "border-left: 4px solid {colour}; padding-left: 4px;"
MAX_ROWS_SHOWN = 6


class ResultsSection:
    def __init__(self, ui: Any, connections: Connections, runner: Runner, clip: CurrentClip) -> None:
        self._ui, self._runner, self._clip = ui, runner, clip
        self._shown: AnalysisState | None = None
        self._rows: list[int] = []
        table = self._ui.framesTable
        self._row_px = table.fontMetrics().height() + 6
        table.horizontalHeader().setSectionResizeMode(qt.QHeaderView.Stretch)
        table.horizontalHeader().setFixedHeight(self._row_px)
        table.verticalHeader().setMinimumSectionSize(self._row_px)
        table.verticalHeader().setDefaultSectionSize(self._row_px)
        connections.add(self._ui.framesTable, "cellClicked(int,int)", self._row_clicked)
        connections.add(self._ui.exportButton, "clicked()", self._export)
        connections.add(self._ui.dicomSrButton, "clicked()", self._export_dicom_sr)

    def refresh(self) -> None:
        analysis = self._clip.analysis
        blind = analysis is not None and analysis.state.blind
        self._ui.headlineBox.visible = not blind
        state = AnalysisState() if analysis is None or blind else analysis.state
        try:
            outdated = analysis is not None and analysis.outdated
        except CimtError:
            outdated = True
        if outdated:
            state = AnalysisState(refusal=_("The clip's size or scale has changed. Press Analyze."))
        if state != self._shown:
            self._shown = state
            self._fill(state)
        self._ui.framesTable.clearSelection()
        if analysis is not None and analysis.image.frame in self._rows:
            self._ui.framesTable.selectRow(self._rows.index(analysis.image.frame))

    def _fill(self, state: AnalysisState) -> None:
        ui, result = self._ui, state.result
        ui.imtLabel.text = _("IMT {value} mm").format(value=texts.number(result.imt_mean_mm if result else None))
        ui.automaticLabel.text = "" if result is None else _automatic(result)
        set_text(ui.statusLabel, "" if result is None else texts.status(result.status))
        colour = _STATUS_COLOURS[Status.REFUSED if result is None else result.status]
        ui.statusLabel.styleSheet = _BADGE.format(colour=colour)
        ui.reasonsLabel.styleSheet = _REASONS.format(colour=colour)
        set_text(ui.reasonsLabel, (state.refusal or "") if result is None else texts.reasons(result))
        set_text(ui.detailsLabel, texts.details(state))
        cycle = "" if result is None else texts.cycle(result)
        set_text(ui.cycleLabel, _("Following the wall through every frame…") if state.following else cycle)
        set_text(ui.diameterLabel, "" if result is None else texts.diameter_status(result))
        set_text(ui.plaquesLabel, "" if result is None else texts.plaques(result))
        ui.exportButton.enabled = result is not None
        ui.dicomSrButton.visible = result is not None and bool(result.frames)
        set_text(ui.exportLabel, "")
        self._fill_table(result)

    def _fill_table(self, result: Result | None) -> None:
        table = self._ui.framesTable
        frames = () if result is None else result.frames
        self._rows = [frame.index for frame in frames]
        rows = [*zip(map(str, self._rows), frames, strict=True), (_("Clip"), result)] if frames else []
        table.visible = bool(rows)
        table.rowCount = len(rows)
        for row, (name, record) in enumerate(rows):
            cells = [name, *(texts.number(getattr(record, field), decimals) for field, decimals in _COLUMNS.items())]
            for column, text in enumerate(cells):
                item = qt.QTableWidgetItem(text)
                item.setTextAlignment(qt.Qt.AlignCenter)
                table.setItem(row, column, item)
        table.setFixedHeight((1 + min(len(rows), MAX_ROWS_SHOWN)) * self._row_px + 2 * table.frameWidth)

    def _row_clicked(self, row: int, _column: int) -> None:
        if self._clip.analysis is not None and row < len(self._rows):
            self._clip.analysis.image.go_to(self._rows[row])

    def _export(self) -> None:
        analysis = self._clip.analysis
        folder = ask_folder(_("Export into a folder"))
        if analysis is not None and folder and self._runner.perform(lambda _progress: export_results(analysis, folder)):
            set_text(self._ui.exportLabel, _("Exported to {folder}").format(folder=folder.name))

    def _export_dicom_sr(self) -> None:
        if (analysis := self._clip.analysis) is None:
            return
        # A saved scene does not remember the file's path, because folders often bear a patient's name.
        path = dicom_file_of(analysis) or ask_file(_("The DICOM file that this clip came from"))
        folder = path and ask_folder(_("A folder for the DICOM report, which names the patient"))
        if folder and self._runner.perform(lambda _progress: export_dicom_sr(analysis, folder, path)):
            set_text(self._ui.exportLabel, _("Exported to {folder}").format(folder=folder.name))


def _automatic(result: Result) -> str:
    if not result.corrected:
        return ""
    if result.automatic_imt_mean_mm is None:
        return _("automatic: refused")
    return _("automatic {value}\N{NO-BREAK SPACE}mm").format(value=texts.number(result.automatic_imt_mean_mm))
