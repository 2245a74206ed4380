"""Nodes as Slicer's own readers leave them, and what a user sees of an analysis."""

import numpy as np
import slicer
import vtk
from support.slicer_host import core


def add_volume(frames, spacing_mm=(1.0, 1.0), name="volume"):
    """Frames along K, as Add Data loads a loop."""
    volume = _volume(frames, spacing_mm)
    volume.SetName(name)
    slicer.mrmlScene.AddNode(volume)
    volume.CreateDefaultDisplayNodes()
    return volume


def add_sequence(frames, spacing_mm=(1.0, 1.0), name="sequence", uid=None, with_browser=True):
    """As the DICOM module loads a loop: frame numbers for times."""
    sequence = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceNode", name)
    sequence.SetIndexName("frame")
    sequence.SetIndexUnit("")
    for index, frame in enumerate(frames):
        volume = _volume(frame[None], spacing_mm)
        volume.SetAttribute("DICOM.instanceUIDs", uid)
        sequence.SetDataNodeAtValue(volume, str(index))
    if with_browser:
        browser = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode", f"{name} browser")
        browser.AddSynchronizedSequenceNode(sequence)
    return sequence


def add_data(path):
    """Add Data, on a file that takes a while: its progress dialog lets timers fire before the volume has its file."""
    scene, host = slicer.mrmlScene, core.start()
    tag = scene.AddObserver(scene.NodeAddedEvent, lambda *_event: slicer.app.processEvents(), -10.0)
    volume = host.logics["Volumes"].AddArchetypeVolume(str(path), path.stem, 4)
    scene.RemoveObserver(tag)
    # The first readers that Slicer tries complain.
    core.take_vtk_messages()
    host.red.GetSliceCompositeNode().SetBackgroundVolumeID(volume.GetID())
    slicer.app.processEvents()
    return volume


def add_transform(turn_deg=0.0, scale=(1.0, 1.0, 1.0), shift_mm=(0.0, 0.0, 0.0)):
    transform = vtk.vtkTransform()
    transform.Translate(shift_mm)
    transform.RotateWXYZ(turn_deg, 1, 2, 3)
    transform.Scale(scale)
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    node.SetMatrixTransformToParent(transform.GetMatrix())
    return node


def world(volume, point_px, k=0):
    """Where a pixel of a volume lies, by Slicer's own arithmetic."""
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    local, result = matrix.MultiplyPoint((*point_px, k, 1))[:3], [0.0] * 3
    volume.TransformPointToWorld(local, result)
    return np.array(result)


def world_points(markup):
    return slicer.util.arrayFromMarkupsControlPoints(markup, world=True)


def _markups(everything):
    nodes = slicer.util.getNodesByClass("vtkMRMLMarkupsNode")
    return [node for node in nodes if everything or not any(word in node.GetName() for word in ("ruler", "opposite"))]


def markup_count():
    """How many markups of the measured wall the scene has, shown or not."""
    return len(_markups(False))


def markups_on_show(everything=False):
    """The visible markups that have points, by name. Only `everything` includes the opposite wall and the ruler."""
    nodes = _markups(everything)
    return {node.GetName(): node for node in nodes if node.GetDisplayVisibility() and node.GetNumberOfControlPoints()}


def node_ids():
    """Without the singletons and the subject hierarchy, which outlive any clip."""
    nodes = (node for node in slicer.mrmlScene.GetNodes() if not node.IsA("vtkMRMLSubjectHierarchyNode"))
    return {node.GetID() for node in nodes if not node.IsSingleton()}


def _volume(frames, spacing_mm):
    volume = slicer.vtkMRMLVectorVolumeNode() if np.ndim(frames) == 4 else slicer.vtkMRMLScalarVolumeNode()
    volume.SetIJKToRASDirections(-1, 0, 0, 0, -1, 0, 0, 0, 1)
    volume.SetSpacing(*spacing_mm, 1.0)
    slicer.util.updateVolumeFromArray(volume, np.asarray(frames))
    return volume
