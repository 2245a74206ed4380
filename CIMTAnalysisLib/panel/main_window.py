"""What the module changes in Slicer's main window, and how it gives that back."""

import slicer

from CIMTAnalysisLib.panel.qt_helpers import Widget
from CIMTAnalysisLib.scene.display.layouts import is_our_layout, layout_node
from CIMTAnalysisLib.scene.mrml import Node

LAYOUT_SETTING = "MainWindow/layout"


class DockRoom:
    """Hides the logo and folds the Data Probe, which fill a third of the dock on a laptop."""

    def __init__(self) -> None:
        self._before: list[tuple[Widget, str, bool]] = []

    def take(self) -> None:
        self.give_back()
        if (window := slicer.util.mainWindow()) is not None:
            logo, probe = (slicer.util.findChild(window, name) for name in ("LogoLabel", "DataProbeCollapsibleWidget"))
            self._before = [(logo, "visible", not logo.isHidden()), (probe, "collapsed", probe.collapsed)]
            logo.visible, probe.collapsed = False, True

    def give_back(self) -> None:
        while self._before:
            setattr(*self._before.pop())


def keep_users_layout() -> None:
    """Make Slicer start next time in the user's last layout, even if it quits in one of ours.

    Slicer saves the current layout when it quits, and restores it before any module has registered its own. It would
    not know ours, and would fall back to the conventional one.
    """
    if (node := layout_node()) is None:
        return
    users_layout = node.GetViewArrangement()

    # This must not refer to `node`. Python would collect that cycle while VTK still calls the function, and crash.
    def remember(caller: Node, _event: str) -> None:
        nonlocal users_layout
        if (layout := caller.GetViewArrangement()) != caller.SlicerLayoutNone and not is_our_layout(layout):
            users_layout = layout

    def save() -> None:
        settings = slicer.app.userSettings()
        if is_our_layout(int(settings.value(LAYOUT_SETTING, 0))):
            settings.setValue(LAYOUT_SETTING, users_layout)
            settings.sync()

    node.AddObserver("ModifiedEvent", remember)
    slicer.app.connect("aboutToQuit()", save)
