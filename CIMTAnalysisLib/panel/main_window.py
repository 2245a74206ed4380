"""What the module changes in Slicer's main window, and how it gives that back."""

from collections.abc import Iterator
from contextlib import contextmanager

import slicer

from CIMTAnalysisLib.scene.display.layouts import is_our_layout, layout_node
from CIMTAnalysisLib.scene.mrml import Node

LAYOUT_SETTING = "MainWindow/layout"


@contextmanager
def room_in_dock() -> Iterator[None]:
    """Hide the logo and fold the Data Probe, which fill a third of the dock on a laptop."""
    window = slicer.util.mainWindow()
    logo, probe = (slicer.util.findChild(window, name) for name in ("LogoLabel", "DataProbeCollapsibleWidget"))
    before = not logo.isHidden(), probe.collapsed
    logo.visible, probe.collapsed = False, True
    yield
    logo.visible, probe.collapsed = before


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
