"""The nodes that one analysis has added to the scene. Its state node refers to each of them by a role."""

from collections.abc import Callable

import slicer

from CIMTAnalysisLib.scene.mrml import Node, nodes_of, remove_node

MODULE_NAME = "CIMTAnalysis"
IMAGE_ROLE = "image"


def state_nodes() -> list[Node]:
    return [node for node in nodes_of("vtkMRMLScriptedModuleNode") if node.GetAttribute("ModuleName") == MODULE_NAME]


def lock_markups(state_node: Node) -> None:
    """Lock the markups of an analysis that cannot be opened, because dragging them would change no number."""
    for node in _referenced_nodes(state_node):
        is_sequence = node.IsA("vtkMRMLSequenceNode")
        for item in map(node.GetNthDataNode, range(node.GetNumberOfDataNodes())) if is_sequence else [node]:
            if item.IsA("vtkMRMLMarkupsNode"):
                item.SetLocked(True)


class AnalysisNodes:
    """Nodes are made when they are needed, so one that the user has deleted is made again."""

    def __init__(self, image_node: Node) -> None:
        self._image_node = image_node
        self.state_node = next((n for n in state_nodes() if n.GetNodeReference(IMAGE_ROLE) is image_node), None)

    def ensure_state_node(self) -> Node:
        if self.state_node is None:
            self.state_node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", self._name("CIMT"))
            self.state_node.SetAttribute("ModuleName", MODULE_NAME)
            self.state_node.SetNodeReferenceID(IMAGE_ROLE, self._image_node.GetID())
        return self.state_node

    def all(self, role: str) -> list[Node]:
        return [] if self.state_node is None else _nodes_in_role(self.state_node, role)

    def find(self, role: str) -> Node | None:
        return next(iter(self.all(role)), None)

    def ensure(
        self, role: str, class_name: str, title: str, set_up: Callable[[Node], None] | None = None, count: int = 1
    ) -> list[Node]:
        """Add or remove nodes until the role has `count` of them. `set_up` is called with each new node."""
        self.remove(role, keep=count)
        nodes = self.all(role)
        while len(nodes) < count:
            nodes.append(slicer.mrmlScene.AddNewNodeByClass(class_name, self._name(title)))
            self.ensure_state_node().AddNodeReferenceID(role, nodes[-1].GetID())
            if set_up is not None:
                set_up(nodes[-1])
            self._put_in_folder(nodes[-1])
        return nodes

    def remove(self, role: str, keep: int = 0) -> None:
        for node in self.all(role)[keep:]:
            remove_node(node)

    def remove_all(self, leaving: Node | None = None) -> None:
        """Remove every node of the analysis, except for `leaving`, which Slicer is already removing."""
        if self.state_node is None:
            return
        nodes, state_node, self.state_node = _referenced_nodes(self.state_node), self.state_node, None
        folder = _folder_of(nodes)
        # Sequences go first, or their browser would make new proxies.
        for node in sorted(nodes, key=lambda node: not node.IsA("vtkMRMLSequenceNode")):
            remove_node(node)
        if state_node is not leaving:
            remove_node(state_node)
        hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
        if folder and hierarchy.GetNumberOfItemChildren(folder) == 0:
            hierarchy.RemoveItem(folder)

    def _name(self, title: str) -> str:
        return f"{self._image_node.GetName()} {title}"

    def _put_in_folder(self, node: Node) -> None:
        """Gather the nodes that the Data module lists in one folder."""
        hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
        if item := hierarchy.GetItemByDataNode(node):
            folder = _folder_of(_referenced_nodes(self.state_node))
            if folder is None:
                folder = hierarchy.CreateFolderItem(hierarchy.GetSceneItemID(), self._name("CIMT"))
                hierarchy.SetItemAttribute(folder, "ModuleName", MODULE_NAME)
                hierarchy.SetItemExpanded(folder, False)
            hierarchy.SetItemParent(item, folder)


def _nodes_in_role(state_node: Node, role: str) -> list[Node]:
    nodes = (state_node.GetNthNodeReference(role, at) for at in range(state_node.GetNumberOfNodeReferences(role)))
    return [node for node in nodes if node is not None]


def _referenced_nodes(state_node: Node) -> list[Node]:
    roles = set(map(state_node.GetNthNodeReferenceRole, range(state_node.GetNumberOfNodeReferenceRoles())))
    return [node for role in sorted(roles - {IMAGE_ROLE}) for node in _nodes_in_role(state_node, role)]


def _folder_of(nodes: list[Node]) -> int | None:
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    parents = map(hierarchy.GetItemParent, filter(None, map(hierarchy.GetItemByDataNode, nodes)))
    return next((item for item in parents if hierarchy.GetItemAttribute(item, "ModuleName") == MODULE_NAME), None)
