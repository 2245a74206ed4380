"""The user's sequence or volume: its frames, where they lie, and which one is shown. It is never changed."""

from typing import Any

import numpy as np
import slicer
import vtk
from numpy.typing import ArrayLike, NDArray
from slicer.i18n import tr as _

from CIMTAnalysisLib.clip import Spacing
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.scene.mrml import Node, nodes_of, slice_views

SECONDS = {"s": 1.0, "ms": 0.001}
MAX_FRAME_INTERVAL_S = 0.5
"""By default a new sequence has the index values 0, 1, 2 in "s". Steps this long are frame numbers, not times."""


def image_node(node: Node | None) -> Node:
    """Given a sequence, a browser, a proxy or a volume, the sequence or volume that holds the frames."""
    if node is not None and node.IsA("vtkMRMLSequenceBrowserNode"):
        sequences = vtk.vtkCollection()
        node.GetSynchronizedSequenceNodes(sequences, True)
        node = next(filter(_holds_volumes, sequences), None)
    elif node is not None and node.IsA("vtkMRMLScalarVolumeNode"):
        sequences = (browser.GetSequenceNode(node) for browser in nodes_of("vtkMRMLSequenceBrowserNode"))
        node = next((sequence for sequence in sequences if sequence is not None), node)
    if node is None or node.GetScene() is not slicer.mrmlScene or ClipNode(node).is_empty:
        raise CimtError(_("Choose a volume, or a sequence of volumes, that holds a picture."), "not_an_image")
    return node


def _holds_volumes(node: Node) -> bool:
    return node.IsA("vtkMRMLSequenceNode") and node.GetNumberOfDataNodes() > 0 and _has_pixels(node.GetNthDataNode(0))


def _has_pixels(node: Node) -> bool:
    return node.IsA("vtkMRMLScalarVolumeNode") and node.GetImageData() is not None


class ClipNode:
    """A clip in the scene. Its frames are the items of a sequence, or the slices of a volume along K.

    Local coordinates are RAS before the volume's parent transform is applied. The markups share that transform.
    """

    def __init__(self, node: Node) -> None:
        self.node = node
        self.is_sequence = bool(node.IsA("vtkMRMLSequenceNode"))
        self._slice = 0
        self._browser: Node = None

    @property
    def name(self) -> str:
        return self.node.GetName()

    @property
    def browser(self) -> Node:
        """The browser that plays the sequence, if there is one."""
        if self.is_sequence and not self._plays_it(self._browser):
            self._browser = next(filter(self._plays_it, nodes_of("vtkMRMLSequenceBrowserNode")), None)
        return self._browser

    @property
    def volume(self) -> Node | None:
        """What a slice view shows: the volume itself, or the sequence's proxy unless that was deleted."""
        if not self.is_sequence:
            return self.node
        browser = self.browser
        return None if browser is None else browser.GetProxyNode(self.node)

    def ensure_volume(self) -> Node:
        """Give a sequence a browser and a proxy if it has none."""
        if self.volume is None:
            browser = self.browser
            if browser is None:
                name = _("{clip} browser").format(clip=self.name)
                browser = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode", name)
                browser.SetAndObserveMasterSequenceNodeID(self.node.GetID())
            browser.Modified()
        return self.volume

    @property
    def frame_count(self) -> int:
        return self.node.GetNumberOfDataNodes() if self.is_sequence else self.node.GetImageData().GetDimensions()[2]

    @property
    def size_px(self) -> tuple[int, int]:
        return self.volume_of(0).GetImageData().GetDimensions()[:2]

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.frame_count, *self.size_px

    @property
    def is_empty(self) -> bool:
        return not (_holds_volumes(self.node) or _has_pixels(self.node))

    def volume_of(self, frame: int) -> Node:
        """The volume node that holds a frame's pixels."""
        return self.node.GetNthDataNode(frame) if self.is_sequence else self.node

    def pixels(self) -> list[NDArray[Any]]:
        """Each frame's pixels, not copied."""
        if not self.is_sequence:
            return list(slicer.util.arrayFromVolume(self.node))
        volumes = [self.volume_of(frame) for frame in range(self.frame_count)]
        if not all(_has_pixels(volume) and volume.GetImageData().GetDimensions()[2] == 1 for volume in volumes):
            raise CimtError(_("Each item of the sequence must be one 2D picture."), "not_a_clip")
        if not np.allclose([volume.GetSpacing()[:2] for volume in volumes], volumes[0].GetSpacing()[:2], rtol=1e-3):
            raise CimtError(_("The frames differ in spacing. Keep those of one depth setting."), "not_a_clip")
        return [slicer.util.arrayFromVolume(volume)[0] for volume in volumes]

    def pixel_stamp(self) -> tuple[int, ...]:
        """A value that changes whenever the pixels do."""
        volumes = map(self.volume_of, range(self.frame_count if self.is_sequence else 1))
        return tuple(volume.GetImageData().GetMTime() for volume in volumes if _has_pixels(volume))

    def frame_times_s(self) -> Floats | None:
        unit = SECONDS.get(self.node.GetIndexUnit()) if self.is_sequence else None
        if unit is None or self.frame_count < 2 or self.node.GetIndexType() != self.node.NumericIndex:
            return None
        times_s = np.array([float(self.node.GetNthIndexValue(frame)) for frame in range(self.frame_count)]) * unit
        return times_s - times_s[0] if np.median(np.diff(times_s)) < MAX_FRAME_INTERVAL_S else None

    def pixel_to_local(self, frame: int) -> Floats:
        """The matrix from (x, y, 0, 1) in a frame to local coordinates."""
        ijk_to_ras = vtk.vtkMatrix4x4()
        self.volume_of(frame).GetIJKToRASMatrix(ijk_to_ras)
        matrix = slicer.util.arrayFromVTKMatrix(ijk_to_ras)
        if not self.is_sequence:
            matrix[:, 3] += frame * matrix[:, 2]
        return matrix

    def pixel_to_world(self, frame: int) -> Floats:
        parent = self.parent_transform()
        if parent is None or not parent.IsTransformToWorldLinear():
            return self.pixel_to_local(frame)
        return slicer.util.arrayFromTransformMatrix(parent, toWorld=True) @ self.pixel_to_local(frame)

    def spacing_mm(self) -> Spacing:
        """The size of a pixel as the scene has it, under any parent transform."""
        parent = self.parent_transform()
        if parent is not None and not parent.IsTransformToWorldLinear():
            raise CimtError(_("A warping transform distorts the wall. Take the clip out of it."), "warped")
        x_axis, y_axis = self.pixel_to_world(0).T[:2]
        x_mm, y_mm = float(np.linalg.norm(x_axis)), float(np.linalg.norm(y_axis))
        if abs(x_axis @ y_axis) >= 0.01 * x_mm * y_mm:
            raise CimtError(_("A shearing transform distorts the wall. Take the clip out of it."), "warped")
        # Rotation leaves rounding noise, which must not look like a new calibration.
        return float(f"{x_mm:.12g}"), float(f"{y_mm:.12g}")

    def to_local(self, frame: int, points_px: ArrayLike) -> Floats:
        matrix = self.pixel_to_local(frame)
        return np.reshape(points_px, (-1, 2)) @ matrix[:3, :2].T + matrix[:3, 3]

    def to_pixels(self, frame: int, points_world: ArrayLike) -> Floats:
        matrix = np.linalg.inv(self.pixel_to_world(frame))
        return np.reshape(points_world, (-1, 3)) @ matrix[:2, :3].T + matrix[:2, 3]

    def views(self) -> list[Node]:
        """The slice nodes that show this image."""
        volume = self.volume
        return [
            view
            for view, layers in slice_views()
            if volume is not None and volume.GetID() in (layers.GetBackgroundVolumeID(), layers.GetForegroundVolumeID())
        ]

    @property
    def frame(self) -> int:
        """The frame that is shown."""
        browser = self.browser
        if browser is not None:
            frame = _matching_item(browser.GetMasterSequenceNode(), browser.GetSelectedItemNumber(), self.node)
        elif facing := self._facing_views():
            centre = slicer.util.arrayFromVTKMatrix(facing[0].GetSliceToRAS())[:, 3]
            frame = round(np.linalg.solve(self.pixel_to_world(0), centre)[2])
        else:
            frame = self._slice
        return min(max(frame, 0), self.frame_count - 1)

    def go_to(self, frame: int) -> None:
        frame = self._slice = min(frame, self.frame_count - 1)
        browser = self.browser
        if browser is not None:
            browser.SetPlaybackActive(False)
            browser.SetSelectedItemNumber(_matching_item(self.node, frame, browser.GetMasterSequenceNode()))
        for view in self._facing_views():
            view.JumpSliceByOffsetting(*self.pixel_to_world(frame)[:3, 3])

    def _plays_it(self, browser: Node) -> bool:
        return bool(browser and browser.GetScene() and browser.IsSynchronizedSequenceNode(self.node, True))

    def parent_transform(self) -> Node | None:
        return None if (volume := self.volume) is None else volume.GetParentTransformNode()

    def _facing_views(self) -> list[Node]:
        """The views that show the picture's own plane."""
        normal = np.cross(*self.pixel_to_world(0)[:3, :2].T)
        return [
            view
            for view in self.views()
            if abs(slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, 2] @ normal)
            > 0.999 * np.linalg.norm(normal)
        ]


def _matching_item(sequence: Node, item: int, other: Node) -> int:
    """The item of `other` at the same index value. A browser's master sequence need not be the one with the frames."""
    if other is sequence or item < 0:
        return item
    return other.GetItemNumberFromIndexValue(sequence.GetNthIndexValue(item), False)
