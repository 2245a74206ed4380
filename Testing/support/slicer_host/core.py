"""Slicer's own scene and logics, set up as the application sets them up."""

import atexit
import shutil
import tempfile
from functools import cache
from types import SimpleNamespace

import slicer
import slicer.util
import vtk

MODULES = ("Colors", "Units", "Volumes", "Markups", "Sequences", "Tables", "Plots")
LISTED = ("vtkMRMLDisplayableNode", "vtkMRMLTableNode", "vtkMRMLPlotChartNode")


@cache
def start():
    messages = vtk.vtkStringOutputWindow()
    vtk.vtkOutputWindow.SetInstance(messages)
    vtk.vtkLogger.SetStderrVerbosity(vtk.vtkLogger.VERBOSITY_OFF)
    folder = tempfile.mkdtemp(prefix="slicer-host-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)

    scene = slicer.mrmlScene = slicer.vtkMRMLScene()
    application = slicer.vtkSlicerApplicationLogic()
    application.SetMRMLScene(scene)
    application.SetTemporaryPath(folder)
    application.SetSliceLogics(vtk.vtkCollection())
    application.SetViewLogics(vtk.vtkCollection())
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene, True)
    scene.AddNode(slicer.vtkMRMLCrosshairNode())
    _give_cache(scene, folder)

    logics = {name: slicer.vtkMRMLColorLogic() if name == "Colors" else _new_logic(name) for name in MODULES}
    logics["Layout"] = slicer.vtkMRMLLayoutLogic()
    for name, logic in logics.items():
        logic.SetMRMLApplicationLogic(application)
        logic.SetMRMLScene(scene)
        application.SetModuleLogic(name, logic)
    logics["Colors"].AddDefaultColorNodes()

    _keep_subject_hierarchy(scene)
    _watch_plot_views(scene)

    logics["Layout"].GetLayoutNode().SetViewArrangement(slicer.vtkMRMLLayoutNode.SlicerLayoutOneUpRedSliceView)
    red = add_slice_logic(application, "Red")
    return SimpleNamespace(scene=scene, application=application, logics=logics, red=red, messages=messages)


def add_slice_logic(application, name):
    """As a slice widget does, for a view that a layout has named."""
    logic = slicer.vtkMRMLSliceLogic()
    logic.SetMRMLApplicationLogic(application)
    logic.SetMRMLScene(slicer.mrmlScene)
    logic.SetSliceNode(slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode"))
    application.GetSliceLogics().AddItem(logic)
    return logic


def take_vtk_messages():
    """The errors and warnings since the last call."""
    host = start()
    text, host.messages = host.messages.GetOutput(), vtk.vtkStringOutputWindow()
    vtk.vtkOutputWindow.SetInstance(host.messages)
    return text.strip()


def charts_on_show():
    """The chart in each plot view of the present layout."""
    views = start().logics["Layout"].GetViewNodes()
    return [view.GetPlotChartNode() for view in views if view.IsA("vtkMRMLPlotViewNode")]


def save_and_reopen(path):
    scene = start().scene
    assert scene.WriteToMRB(str(path))
    scene.Clear()
    assert scene.ReadFromMRB(str(path), True)


def _new_logic(name):
    return getattr(slicer, f"vtkSlicer{name}Logic")()


def _keep_subject_hierarchy(scene):
    """A stand-in for the application's plug-in logic, which lists data nodes as they come and go."""

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def added(_scene, _event, node):
        if not scene.IsImporting() and not node.GetHideFromEditors() and any(map(node.IsA, LISTED)):
            hierarchy = scene.GetSubjectHierarchyNode()
            hierarchy.CreateItem(hierarchy.GetSceneItemID(), node)

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def leaving(_scene, _event, node):
        if not scene.IsClosing() and any(map(node.IsA, LISTED)):
            hierarchy = scene.GetSubjectHierarchyNode()
            if item := hierarchy.GetItemByDataNode(node):
                hierarchy.RemoveItem(item, False, False)

    def resolve(*_event):
        slicer.vtkMRMLSubjectHierarchyNode.ResolveSubjectHierarchy(scene)

    scene.AddObserver(scene.NodeAddedEvent, added)
    scene.AddObserver(scene.NodeAboutToBeRemovedEvent, leaving)
    scene.AddObserver(scene.EndCloseEvent, resolve)
    scene.AddObserver(scene.EndImportEvent, resolve)


def _watch_plot_views(scene):
    """A stand-in for the plot widget, which redraws on every event and logs an error if a column has gone."""

    plotted = {}

    def has_columns(series):
        table = series.GetTableNode()
        return table and min(map(table.GetColumnIndex, (series.GetXColumnName(), series.GetYColumnName()))) >= 0

    def redraw(view, _event):
        chart = view.GetPlotChartNode()
        wanted = (
            filter(None, map(chart.GetNthPlotSeriesNode, range(chart.GetNumberOfPlotSeriesNodes()))) if chart else ()
        )
        whole = {series.GetID(): has_columns(series) for series in wanted}
        if any(not whole.get(series_id, True) for series_id in plotted.get(view.GetID(), ())):
            vtk.vtkOutputWindow.GetInstance().DisplayErrorText("A plotted series has lost its column.\n\n")
        plotted[view.GetID()] = [series_id for series_id in whole if whole[series_id]]

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def added(_scene, _event, node):
        if node.IsA("vtkMRMLPlotViewNode"):
            node.AddObserver(node.PlotChartNodeChangedEvent, redraw)

    scene.AddObserver(scene.NodeAddedEvent, added)


def _give_cache(scene, folder):
    """A scene bundle is unpacked into the cache."""
    manager, transfers = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
    manager.SetMRMLScene(scene)
    manager.SetRemoteCacheDirectory(f"{folder}/cache")
    transfers.SetCacheManager(manager)
    scene.SetDataIOManager(transfers)
    scene.SetCacheManager(manager)
