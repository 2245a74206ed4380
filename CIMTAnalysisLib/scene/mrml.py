"""Small helpers over Slicer's scene, whose classes have no type information."""

from collections.abc import Callable
from typing import Any

import slicer
import vtk

Node = Any

_TIMER = vtk.vtkObject()
_waiting: list[Callable[[], None]] = []


def nodes_of(class_name: str) -> list[Node]:
    return slicer.util.getNodesByClass(class_name)


def in_scene(node: Node | None) -> bool:
    return node is not None and bool(slicer.mrmlScene.IsNodePresent(node))


def remove_node(node: Node | None) -> None:
    """Remove a node with its display and storage nodes. A sequence is also taken out of its browser."""
    if node is None or not in_scene(node):
        return
    if node.IsA("vtkMRMLSequenceNode"):
        for browser in nodes_of("vtkMRMLSequenceBrowserNode"):
            if browser.IsSynchronizedSequenceNode(node, True):
                browser.RemoveSynchronizedSequenceNode(node.GetID())
    attached = [node.GetNodeReference(role) for role in ("display", "storage")]
    for each in (node, *attached):
        if in_scene(each):
            slicer.mrmlScene.RemoveNode(each)


def slice_views() -> list[tuple[Node, Node]]:
    """Each slice view's node, with its composite node, which says what volumes the view shows."""
    views = {node.GetLayoutName(): node for node in nodes_of("vtkMRMLSliceNode")}
    layers = nodes_of("vtkMRMLSliceCompositeNode")
    return [(views[node.GetLayoutName()], node) for node in layers if node.GetLayoutName() in views]


def call_later(callback: Callable[[], None]) -> None:
    """Call back after Slicer has handled the current event. Asking several times meanwhile gives one call."""
    if callback not in _waiting:
        _waiting.append(callback)
        slicer.app.applicationLogic().InvokeEventWithDelay(0, _TIMER)


_TIMER.AddObserver("ModifiedEvent", lambda *_event: _waiting.pop(0)())


class Observers:
    """VTK observers that are removed together."""

    def __init__(self) -> None:
        self._tags: list[tuple[Any, int]] = []

    def add(self, subject: Any, event: int | str, callback: Callable[..., None]) -> None:
        # The low priority lets Slicer's own logic react first.
        self._tags.append((subject, subject.AddObserver(event, callback, -1.0)))

    def __contains__(self, subject: object) -> bool:
        return any(observed is subject for observed, _tag in self._tags)

    def clear(self) -> None:
        while self._tags:
            subject, tag = self._tags.pop()
            subject.RemoveObserver(tag)
