"""The landmarks, the ROI, the curves and the plaques as markups, each on its own frame.

On a sequence they are synchronised sequences, so they stay on their frames with or without this module. In a volume
each frame has nodes of its own, which lie on its slice. A node that is no longer needed is emptied, never removed,
because Slicer may still be handling a drag on it.
"""

from functools import partial
from itertools import zip_longest

import numpy as np
import slicer
from slicer.i18n import tr as _

from CIMTAnalysisLib.pipeline import Result
from CIMTAnalysisLib.scene.clips.clip_node import ClipNode
from CIMTAnalysisLib.scene.display.shapes import MarkupRole, Shape, Shapes, overlays_of
from CIMTAnalysisLib.scene.display.style import (
    HANDLE_SCALE,
    LINE_THICKNESS,
    add_unsaved_markup,
    has_shape,
    look,
    set_look,
    write_shape,
)
from CIMTAnalysisLib.scene.mrml import Node, in_scene, remove_node, slice_views
from CIMTAnalysisLib.scene.storage.nodes import AnalysisNodes


class Markups:
    def __init__(self, image: ClipNode, nodes: AnalysisNodes, shapes: Shapes) -> None:
        self._image, self._nodes = image, nodes
        self.shapes = shapes
        self.locked = False
        """Whether the markups that are drawn from now on are only to be looked at."""
        self.hidden = False
        self._overlays: dict[str, Node] = {}
        self._shown_in: list[str] | None = None

    def nodes(self, role: str) -> list[Node]:
        return self._nodes.all(role)

    def frame_of(self, role: str, node: Node) -> int:
        return self._image.frame if self._image.is_sequence else sorted(self.shapes[role])[self.nodes(role).index(node)]

    def node_on(self, role: str, frame: int) -> Node | None:
        """The node that shows a frame's markup. On a sequence, it does so only while that frame is shown."""
        if frame not in self.shapes[role]:
            return None
        return self.nodes(role)[0 if self._image.is_sequence else sorted(self.shapes[role]).index(frame)]

    def draw(self, shapes: Shapes, everything: bool = False) -> None:
        """Unless `everything` is asked for, items of a sequence that already have their shape are left alone."""
        # The role of a plaque that has gone stays, without a shape, so that its node is emptied.
        drawn, self.shapes = self.shapes, {role: {} for role in self.shapes} | shapes
        if self._image.is_sequence:
            with slicer.util.NodeModify(self._image.browser):
                for role in self.shapes:
                    self._draw_on_sequence(role, {} if everything else drawn.get(role, {}))
        else:
            for role in self.shapes:
                self._draw_in_volume(role)
        self.follow_image(again=True)

    def restyle(self) -> None:
        """Give the markups of a saved scene the current look."""
        for role in self.shapes:
            for node in self.nodes(role):
                set_look(node, role)

    def intact(self) -> bool:
        """False if a markup has been deleted or edited, so that it no longer shows what was measured."""
        image = self._image
        for role, shapes in self.shapes.items():
            frames = [image.frame] if image.is_sequence and shapes else sorted(shapes)
            nodes = self.nodes(role)
            if len(nodes) < len(frames) or (image.is_sequence and shapes and not self._nodes.find(f"{role}_sequence")):
                return False
            for node, frame in zip(nodes, frames, strict=False):
                moved = node.GetParentTransformNode() is not image.parent_transform()
                if moved or not has_shape(node, role, shapes.get(frame, ()), image, frame):
                    return False
        return True

    def hide(self, hidden: bool) -> None:
        """Hide all markups, to show the echoes beneath them, or show them again."""
        self.hidden = hidden
        self.follow_image()

    def draw_overlays(self, result: Result | None, following: bool = False) -> None:
        """Draw the ruler's ticks and the tracked walls on the shown frame. They are locked, and not saved as nodes."""
        overlays = {} if result is None else overlays_of(result, self.shapes, self._image.frame)
        for name in self._overlays.keys() - overlays.keys():
            if following:  # The node will soon be needed again, and making one is slow.
                write_shape(self._overlays[name], MarkupRole.LI, (), self._image, 0, locked=True)
            else:
                remove_node(self._overlays.pop(name))
        for name, (role, shape) in overlays.items():
            if not in_scene(self._overlays.get(name)):
                self._overlays[name] = self._new_overlay(name, role)
                self.follow_image(again=True)
            write_shape(self._overlays[name], role, shape, self._image, self._image.frame, locked=True)

    def follow_image(self, again: bool = False) -> None:
        """Share the clip's transform. Show only in the views that show the clip, since other clips lie in its plane."""
        nodes = [node for role in self.shapes for node in self.nodes(role)]
        nodes += filter(in_scene, self._overlays.values())
        if (volume := self._image.volume) is not None:
            for node in nodes:
                node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
        view_ids = [view.GetID() for view in self._image.views()]
        covered = not view_ids and any(layers.GetBackgroundVolumeID() for _view, layers in slice_views())
        shown_in = None if covered or self.hidden else view_ids
        if again or shown_in != self._shown_in:
            self._shown_in = shown_in
            for display in filter(None, (node.GetDisplayNode() for node in nodes)):
                display.SetViewNodeIDs(view_ids)
                display.SetVisibility(shown_in is not None)

    def _write(self, node: Node, role: str, frame: int | None) -> None:
        """Give the node its shape on a frame. Without a frame, empty it."""
        shape = () if frame is None else self.shapes[role].get(frame, ())
        write_shape(node, role, shape, self._image, frame or 0, self.locked)

    def _ensure_nodes(self, role: str, count: int) -> list[Node]:
        return self._nodes.ensure(role, look(role).class_name, look(role).title, partial(set_look, role=role), count)

    def _draw_on_sequence(self, role: str, drawn: dict[int, Shape]) -> None:
        image, shapes = self._image, self.shapes[role]
        if not shapes:
            # A browser cannot show an empty sequence.
            self._nodes.remove(f"{role}_sequence")
            for node in self.nodes(role):
                self._write(node, role, None)
            return
        name = _("{markup} sequence").format(markup=look(role).title)
        (sequence,) = self._nodes.ensure(f"{role}_sequence", "vtkMRMLSequenceNode", name, self._index_like_image)
        _give_selection_node(sequence.GetSequenceScene())
        wanted = {image.node.GetNthIndexValue(frame): frame for frame in shapes}
        with slicer.util.NodeModify(sequence):
            present = {sequence.GetNthIndexValue(at) for at in range(sequence.GetNumberOfDataNodes())}
            for value in present - set(wanted):
                sequence.RemoveDataNodeAtValue(value)
            for value, frame in wanted.items():
                if value not in present or drawn.get(frame) != shapes[frame]:
                    self._write(_item_at(sequence, value, role), role, frame)
                    sequence.StorableModified()
                    sequence.Modified()
        browser, (proxy,) = image.browser, self._ensure_nodes(role, 1)
        if browser.GetProxyNode(sequence) is not proxy:
            # The browser makes a proxy of its own when the user deletes ours.
            remove_node(browser.GetProxyNode(sequence))
            browser.AddProxyNode(proxy, sequence, False)
            browser.SetSaveChanges(sequence, False)
            # The default would copy a neighbour's curve onto frames that were not measured.
            browser.SetMissingItemMode(sequence, browser.MissingItemSetToDefault)
        if drawn != shapes or not proxy.GetNumberOfControlPoints():
            self._write(proxy, role, image.frame)

    def _index_like_image(self, sequence: Node) -> None:
        for name in ("IndexName", "IndexUnit", "IndexType", "NumericIndexValueTolerance"):
            getattr(sequence, f"Set{name}")(getattr(self._image.node, f"Get{name}")())

    def _draw_in_volume(self, role: str) -> None:
        frames = sorted(self.shapes[role])
        nodes = self._ensure_nodes(role, max(len(frames), len(self.nodes(role))))
        slice_gap = float(np.linalg.norm(self._image.pixel_to_world(0)[:, 2]))
        for node, frame in zip_longest(nodes, frames):
            node.SetName(f"{self._image.name} {look(role).title}" + ("" if frame is None else f" {frame}"))
            # By default a curve would fade out over ten millimetres, and so show on the neighbouring slices.
            node.GetDisplayNode().SetLineColorFadingStart(0.4 * slice_gap)
            node.GetDisplayNode().SetLineColorFadingEnd(0.5 * slice_gap)
            self._write(node, role, frame)

    def _new_overlay(self, name: str, role: str) -> Node:
        node = add_unsaved_markup(role, f"{self._image.name} {name}", listed=False)
        if role is not MarkupRole.TICKS:
            # The handles shrink to the width of the line, so that the curve does not look editable.
            node.GetDisplayNode().SetGlyphScale(HANDLE_SCALE * LINE_THICKNESS)
            node.GetDisplayNode().SetLineThickness(1.0)
        return node


def _item_at(sequence: Node, value: str, role: str) -> Node:
    """A sequence copies each node that it is given, so its own item is written instead of a new one."""
    if (item := sequence.GetDataNodeAtValue(value, True)) is not None:
        return item
    empty = getattr(slicer, look(role).class_name)()
    empty.SetName(look(role).title)
    return sequence.SetDataNodeAtValue(empty, value)


def _give_selection_node(scene: Node) -> None:
    """A sequence keeps its items in a scene of its own. Without this node there, saving logs a warning for each one."""
    if scene.GetFirstNodeByClass("vtkMRMLSelectionNode") is None:
        scene.AddNewNodeByClass("vtkMRMLSelectionNode").SetSaveWithScene(False)
