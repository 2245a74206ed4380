"""The view layouts: the picture above as many plots as its analysis has, or beside its baseline."""

from collections.abc import Sequence
from itertools import zip_longest

import slicer

from CIMTAnalysisLib.scene.mrml import Node

PLOT_VIEWS = ("CIMTPlot1", "CIMTPlot2", "CIMTPlot3", "CIMTPlot4")
LAYOUT_IDS = range(2468000, 2468001 + len(PLOT_VIEWS))
"""One layout for each number of plots, from none to four. Saved scenes refer to these numbers."""
SIDE_BY_SIDE_ID = LAYOUT_IDS.stop
BASELINE_VIEW = "Yellow"


def register_layouts() -> None:
    """Called at start-up, so that a saved scene finds its layout."""
    node = layout_node()
    pair = f"{_picture('Red', '#F34A33')}{_picture(BASELINE_VIEW, '#EDD54C')}"
    descriptions = {layout_id: _description(count) for count, layout_id in enumerate(LAYOUT_IDS)}
    descriptions[SIDE_BY_SIDE_ID] = f'<layout type="horizontal" split="true">{pair}</layout>'
    for layout_id, description in descriptions.items():
        if node is not None and not node.IsLayoutDescription(layout_id):
            node.AddLayoutDescription(layout_id, description)


def is_our_layout(layout_id: int) -> bool:
    return layout_id in LAYOUT_IDS or layout_id == SIDE_BY_SIDE_ID


def show_side_by_side(wanted: bool) -> None:
    node = layout_node()
    if node is not None and wanted != (node.GetViewArrangement() == SIDE_BY_SIDE_ID):
        node.SetViewArrangement(SIDE_BY_SIDE_ID if wanted else LAYOUT_IDS[0])


def show_charts(charts: Sequence[Node], take_over: bool) -> None:
    """Put each chart in a plot view. A layout of the user's own is kept unless `take_over` is set."""
    if (node := layout_node()) is None:
        return
    if node.GetViewArrangement() in LAYOUT_IDS or (take_over and node.GetViewArrangement() != SIDE_BY_SIDE_ID):
        node.SetViewArrangement(LAYOUT_IDS[len(charts)])
    for tag, chart in zip_longest(PLOT_VIEWS, charts):
        if (view := slicer.mrmlScene.GetSingletonNode(tag, "vtkMRMLPlotViewNode")) is not None:
            view.SetPlotChartNodeID(None if chart is None else chart.GetID())


def layout_node() -> Node | None:
    """None when Slicer runs without its main window."""
    return slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")


def _picture(name: str, colour: str) -> str:
    return (
        f'<item splitSize="700"><view class="vtkMRMLSliceNode" singletontag="{name}">'
        '<property name="orientation" action="default">Axial</property>'
        f'<property name="viewlabel" action="default">{name[0]}</property>'
        f'<property name="viewcolor" action="default">{colour}</property></view></item>'
    )


def _description(plot_count: int) -> str:
    plots = [
        f'<item><view class="vtkMRMLPlotViewNode" singletontag="{tag}">'
        f'<property name="viewlabel" action="default">{number}</property></view></item>'
        for number, tag in enumerate(PLOT_VIEWS[:plot_count], 1)
    ]
    row = f'<item splitSize="320"><layout type="horizontal">{"".join(plots)}</layout></item>' if plots else ""
    return f'<layout type="vertical" split="true">{_picture("Red", "#F34A33")}{row}</layout>'
