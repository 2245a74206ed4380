"""Adds a clip to the scene as a sequence, oriented as Slicer's DICOM module orients ultrasound."""

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from CIMTAnalysisLib.clip import Clip, Picture
from CIMTAnalysisLib.pipeline import Progress
from CIMTAnalysisLib.scene.clips.clip_node import ClipNode
from CIMTAnalysisLib.scene.mrml import Node


def add_sequence(clip: Clip, name: str, progress: Progress | None = None) -> Node:
    """Add a sequence with its browser and proxy. If `progress` raises, the scene is left unchanged."""
    sequence = slicer.vtkMRMLSequenceNode()
    sequence.SetName(slicer.mrmlScene.GenerateUniqueName(name))
    times_s = clip.frame_times_s
    # Items whose index values lie closer than the sequence's tolerance would replace each other.
    if times_s is not None and np.all(np.diff(times_s) > 2 * sequence.GetNumericIndexValueTolerance()):
        index_name, unit, values = "time", "s", [f"{time_s:.4f}" for time_s in times_s]
    else:
        index_name, unit, values = "frame", "", [str(index) for index in range(clip.frame_count)]
    sequence.SetIndexName(index_name)
    sequence.SetIndexUnit(unit)

    empty = slicer.vtkMRMLScalarVolumeNode() if clip.colour is None else slicer.vtkMRMLVectorVolumeNode()
    empty.SetName(sequence.GetName())
    empty.SetIJKToRASDirections(-1, 0, 0, 0, -1, 0, 0, 0, 1)
    empty.SetSpacing(*(clip.spacing_mm or (1.0, 1.0)), 1.0)
    if clip.colour is not None:
        empty.SetVoxelVectorType(empty.VoxelVectorTypeColorRGB)
    for index, value in enumerate(values):
        if progress is not None:
            progress(index / clip.frame_count)
        # A sequence copies what it is given, so the pixels are put in afterwards.
        picture = clip.frames[index] if clip.colour is None else clip.colour(index)
        sequence.SetDataNodeAtValue(empty, value).SetAndObserveImageData(_image_data(picture))

    slicer.mrmlScene.AddNode(sequence)
    image = ClipNode(sequence)
    _show_as_scanned(image.ensure_volume())
    if clip.frame_rate_hz is not None:
        image.browser.SetPlaybackRateFps(clip.frame_rate_hz)
    # The toolbar would count frames from 1, but the panel and the results count from 0. So it shows the time instead.
    image.browser.SetIndexDisplayMode(image.browser.IndexDisplayAsIndexValue)
    return sequence


def _image_data(picture: Picture) -> vtk.vtkImageData:
    height, width = picture.shape[:2]
    image = vtk.vtkImageData()
    image.SetDimensions(width, height, 1)
    image.GetPointData().SetScalars(numpy_to_vtk(picture.reshape(height * width, -1), deep=True))
    return image


def _show_as_scanned(volume: Node) -> None:
    """An automatic window would change from frame to frame, and move the edges that a reader judges."""
    volume.CreateDefaultDisplayNodes()
    volume.GetDisplayNode().SetAutoWindowLevel(False)
    volume.GetDisplayNode().SetWindowLevelMinMax(0, 255)
