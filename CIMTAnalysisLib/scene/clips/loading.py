"""From a clip to a sequence in the scene, and from any node back to a clip for the pipeline."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from CIMTAnalysisLib.clip import Clip, check_limits, to_grey, to_rgb, whole_picture
from CIMTAnalysisLib.clip.grey import is_colour
from CIMTAnalysisLib.pipeline import Progress
from CIMTAnalysisLib.scene.clips.calibration import calibration_of
from CIMTAnalysisLib.scene.clips.clip_node import ClipNode
from CIMTAnalysisLib.scene.clips.header import CLIP_FIELDS, SourceHeader
from CIMTAnalysisLib.scene.mrml import Node
from CIMTAnalysisLib.threads import in_threads


def frame_images(clip: Clip, progress: Progress | None = None) -> list[vtk.vtkImageData]:
    """Each frame as it is shown, in colour if it has any. This does not touch the scene, so any thread may call it."""

    def image_of(index: int) -> vtk.vtkImageData:
        picture, image = clip.frames[index] if clip.colour is None else clip.colour(index), vtk.vtkImageData()
        image.SetDimensions(*clip.size_px, 1)
        image.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1 if clip.colour is None else 3)
        vtk_to_numpy(image.GetPointData().GetScalars()).reshape(picture.shape)[:] = picture
        return image

    images: list[vtk.vtkImageData] = []
    for image in (map if clip.colour_in_order else in_threads)(image_of, range(clip.frame_count)):
        if progress is not None:
            progress(len(images) / clip.frame_count)
        images.append(image)
    return images


def add_sequence(clip: Clip, name: str, images: Sequence[vtk.vtkImageData]) -> Node:
    """Add a sequence with its browser and proxy, oriented as by the DICOM module."""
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
    for value, pixels in zip(values, images, strict=True):
        # A sequence copies what it is given, so the pixels are put in afterwards.
        sequence.SetDataNodeAtValue(empty, value).SetAndObserveImageData(pixels)
    slicer.mrmlScene.AddNode(sequence)
    image = ClipNode(sequence)
    _show_as_scanned(image.ensure_volume())
    if clip.frame_rate_hz is not None:
        image.browser.SetPlaybackRateFps(clip.frame_rate_hz)
    # The toolbar would count frames from 1, but the panel and the results count from 0. So it shows the time instead.
    image.browser.SetIndexDisplayMode(image.browser.IndexDisplayAsIndexValue)
    return sequence


def read_pixels(image: ClipNode) -> Clip:
    """The node's frames, without calibration or times."""
    check_limits(image.frame_count, image.size_px)
    frames = image.pixels()
    return Clip(to_grey(frames), colour=(lambda index: to_rgb(frames[index])) if is_colour(frames[0]) else None)


def calibrated_clip(pixels: Clip, image: ClipNode, header: SourceHeader) -> Clip:
    """The frames, with all that the header and the node say about them."""
    header = header.fitted_to(image)
    calibration = calibration_of(image, header, None)
    return replace(
        pixels,
        source=header.source or image.name,
        regions=header.regions or (whole_picture(image.size_px, calibration.spacing_mm) if calibration else ()),
        frame_times_s=image.frame_times_s() if header.frame_times_s is None else np.array(header.frame_times_s),
        **{name: getattr(header, name) for name in CLIP_FIELDS},
    )


def _show_as_scanned(volume: Node) -> None:
    """An automatic window would change from frame to frame, and move the edges that a reader judges."""
    volume.CreateDefaultDisplayNodes()
    volume.GetDisplayNode().SetAutoWindowLevel(False)
    volume.GetDisplayNode().SetWindowLevelMinMax(0, 255)
