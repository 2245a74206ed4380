"""The table and the plots of an analysis."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import slicer
import vtk
from numpy.typing import ArrayLike
from slicer.i18n import tr as _

from CIMTAnalysisLib.geometry import arc_length
from CIMTAnalysisLib.pipeline import FrameResult, FrameSource, Result
from CIMTAnalysisLib.scene.display.style import Colour, fractions
from CIMTAnalysisLib.scene.mrml import Node
from CIMTAnalysisLib.scene.storage.nodes import AnalysisNodes
from CIMTAnalysisLib.scene.storage.state import AnalysisState

TABLE_ROLE = "table"
TABLE_COLUMNS = (
    "imt_mean_mm",
    "imt_vertical_mm",
    "imt_max_mm",
    "imt_min_mm",
    "imt_sd_mm",
    "length_mm",
    "lumen_diameter_mm",
    "quality",
)
BLUE, RED, GREY = (0, 114, 178), (213, 94, 0), (130, 130, 130)
MARGIN = 0.05
"""How far the line that marks the shown frame, and with it the axis, reaches beyond the values."""
AXIS_STEP_MM = 0.2
"""An axis in millimetres ends on multiples of this, so that it gets labels and an even wall looks even."""
_CURSOR_COLUMN = "current frame"


class Chart(StrEnum):
    FRAMES = "frames_chart"
    THICKNESS = "thickness_chart"
    DIAMETER = "diameter_chart"
    IMT = "imt_chart"


@dataclass(frozen=True)
class _Series:
    name: str
    x: ArrayLike
    y: ArrayLike
    """NaN leaves a gap."""
    colour: Colour
    dots: bool = False


@dataclass(frozen=True)
class _Plot:
    title: str
    x_title: str
    y_title: str
    series: Sequence[_Series]


def draw_table(nodes: AnalysisNodes, result: Result | None) -> None:
    """A row for each measured frame, then one for the clip."""
    if result is None:
        nodes.remove(TABLE_ROLE)
        return
    rows: list[FrameResult | Result] = [*result.frames, result]
    names = [*(str(frame.index) for frame in result.frames), "clip"]
    (node,) = nodes.ensure(TABLE_ROLE, "vtkMRMLTableNode", _("results"))
    with slicer.util.NodeModify(node):
        node.RemoveAllColumns()
        node.AddColumn(_column(vtk.vtkStringArray(), "frame", names))
        node.AddColumn(_column(vtk.vtkStringArray(), "status", [result.status] * len(rows)))
        for name in TABLE_COLUMNS:
            numbers = np.array([getattr(row, name) for row in rows], float)
            node.AddColumn(_column(vtk.vtkDoubleArray(), name, numbers.tolist()))
        node.SetUseColumnTitleAsColumnHeader(True)
        node.SetLocked(True)


def draw_charts(nodes: AnalysisNodes, state: AnalysisState) -> None:
    frame_count = 0 if state.shape is None else state.shape[0]
    plots = {Chart.FRAMES: _frames_plot(state, frame_count), Chart.THICKNESS: _thickness_plot(state.result)}
    # These two stay until their new values arrive. Removing them meanwhile would change the layout.
    if not state.following:
        plots[Chart.DIAMETER] = _tracked_plot(state, frame_count, "lumen_diameter_mm", _("Lumen diameter"))
        plots[Chart.IMT] = _tracked_plot(state, frame_count, "imt_mean_mm", _("IMT over time"))
    for chart, plot in plots.items():
        if plot is None:
            for role in (chart, f"{chart}_series", f"{chart}_table"):
                nodes.remove(role)
        else:
            _draw(nodes, chart, plot)


def mark_frame(nodes: AnalysisNodes, frame: int) -> None:
    """Mark the shown frame: with a line in the plots over time, and by its colour among the thickness profiles."""
    if (chart := nodes.find(Chart.THICKNESS)) is not None:
        name, profiles = _profile_name(frame), nodes.all(f"{Chart.THICKNESS}_series")
        for series in profiles:
            series.SetColor(*fractions(BLUE if series.GetName() == name else GREY))
            series.SetLineWidth(3 if series.GetName() == name else 1)
        # The title stands in for a legend, which Slicer would draw over the data.
        named = len(profiles) > 1 and any(series.GetName() == name for series in profiles)
        chart.SetTitle(_("Thickness, frame {index} in blue").format(index=frame) if named else _("Thickness"))
    for node in filter(None, (nodes.find(f"{chart}_table") for chart in Chart)):
        column = node.GetTable().GetColumnByName(f"{_CURSOR_COLUMN} x")
        if column is not None and column.GetValue(0) != frame:
            column.SetValue(0, frame)
            column.SetValue(1, frame)
            column.Modified()
            node.GetTable().Modified()


def _frames_plot(state: AnalysisState, frame_count: int) -> _Plot | None:
    if state.stage is None or frame_count == 1:
        return None
    selection = state.selection
    if selection is not None and selection.signal:
        signal = np.array(selection.signal)
    else:
        # R-wave tags and stored results give no probabilities, so their frames are plotted as 1 and the others as 0.
        tagged = selection.indices if selection and selection.frame_source is FrameSource.DICOM_R_WAVE else state.frames
        signal = np.isin(np.arange(frame_count), tagged).astype(float)
    series = _over_time(_("probability"), signal, state.frames)
    return _Plot(_("End-diastole"), _("Frame"), _("Probability"), series)


def _tracked_plot(state: AnalysisState, frame_count: int, field: str, title: str) -> _Plot | None:
    if state.result is None or not state.result.tracked_frames:
        return None
    values = np.full(frame_count, np.nan)
    for tracked in state.result.tracked_frames:
        values[tracked.index] = getattr(tracked, field)
    return _Plot(
        title,
        _("Frame"),
        _("mm"),
        _over_time(title, values, sorted({*state.frames, *state.result.end_diastolic_frames})),
    )


def _over_time(name: str, values: np.ndarray, marked: Sequence[int]) -> list[_Series]:
    marked = [index for index in marked if index < len(values) and np.isfinite(values[index])]
    return [
        _Series(name, np.arange(len(values)), values, BLUE),
        *([_Series(_("end-diastolic frames"), marked, values[marked], RED, dots=True)] if marked else []),
        _Series(_CURSOR_COLUMN, [0, 0], [np.nanmin(values) - MARGIN, np.nanmax(values) + MARGIN], GREY),
    ]


def _thickness_plot(result: Result | None) -> _Plot | None:
    if result is None or not result.frames:
        return None
    series = [
        _Series(
            _profile_name(frame.index),
            arc_length(np.array(frame.ma_px) * result.spacing_mm),
            np.where(frame.seen, frame.thickness_mm, np.nan),
            GREY,
        )
        for frame in result.frames
    ]
    return _Plot(_("Thickness"), _("Along the wall (mm)"), _("IMT (mm)"), series)


def _profile_name(frame: int) -> str:
    return _("Frame {index}").format(index=frame)


def _draw(nodes: AnalysisNodes, role: Chart, plot: _Plot) -> None:
    (chart,) = nodes.ensure(role, "vtkMRMLPlotChartNode", plot.title)
    (table,) = nodes.ensure(f"{role}_table", "vtkMRMLTableNode", _("{chart} data").format(chart=plot.title))
    series_nodes = nodes.ensure(f"{role}_series", "vtkMRMLPlotSeriesNode", plot.title, count=len(plot.series))
    # A plot view redraws on every event of these nodes, and logs an error if a series names a column that has gone.
    # So all their events are held back until they agree again.
    with ExitStack() as held_back:
        for node in (chart, *series_nodes, table):
            held_back.enter_context(slicer.util.NodeModify(node))
        _fill_table(table, plot.series)
        for node, series in zip(series_nodes, plot.series, strict=True):
            _fill_series(node, series, table)
        for node in series_nodes:
            if not chart.HasPlotSeriesNodeID(node.GetID()):
                chart.AddAndObservePlotSeriesNodeID(node.GetID())
        chart.SetTitle(plot.title)
        chart.SetXAxisTitle(plot.x_title)
        chart.SetYAxisTitle(plot.y_title)
        values = np.concatenate([np.ravel(series.y) for series in plot.series])
        low, high = np.nanmin(values), np.nanmax(values)
        if role is not Chart.FRAMES:
            low, high = (
                AXIS_STEP_MM * np.floor(low / AXIS_STEP_MM - 0.25),
                AXIS_STEP_MM * np.ceil(high / AXIS_STEP_MM + 0.25),
            )
        chart.SetYAxisRangeAuto(False)
        chart.SetYAxisRange(low, high)
        chart.SetXAxisRangeAuto(False)
        chart.SetXAxisRange(0, max(np.max(series.x) for series in plot.series))
        chart.SetLegendVisibility(False)
        chart.SetTitleFontSize(14)
        chart.SetAxisTitleFontSize(12)
        chart.SetAxisLabelFontSize(11)
        # Dragging in a plot must not be able to move its points.
        chart.SetEnablePointMoveAlongX(False)
        chart.SetEnablePointMoveAlongY(False)


def _fill_table(table: Node, all_series: Sequence[_Series]) -> None:
    """A chart has one table, with two columns for each series. Short columns are padded with NaN."""
    length = max(np.size(series.x) for series in all_series)
    table.RemoveAllColumns()
    for series in all_series:
        for axis, values in (("x", series.x), ("y", series.y)):
            padded = np.asarray(values, float).tolist() + [np.nan] * (length - np.size(values))
            table.AddColumn(_column(vtk.vtkDoubleArray(), f"{series.name} {axis}", padded))


def _fill_series(node: Node, series: _Series, table: Node) -> None:
    node.SetName(series.name)
    node.SetPlotType(node.PlotTypeScatter)
    node.SetAndObserveTableNodeID(table.GetID())
    node.SetXColumnName(f"{series.name} x")
    node.SetYColumnName(f"{series.name} y")
    node.SetColor(*fractions(series.colour))
    node.SetLineStyle(node.LineStyleNone if series.dots else node.LineStyleSolid)
    node.SetMarkerStyle(node.MarkerStyleCircle if series.dots else node.MarkerStyleNone)
    node.SetMarkerSize(10)


def _column(array: vtk.vtkStringArray | vtk.vtkDoubleArray, name: str, values: Sequence) -> vtk.vtkAbstractArray:
    array.SetName(name)
    for value in values:
        array.InsertNextValue(value)
    return array
