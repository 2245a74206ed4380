"""Stand-ins for the ctk and qMRML widgets that the panel uses, for the dialogs, and for the main window."""

import os
import sys
from functools import cache
from types import SimpleNamespace

import slicer
from PySide6 import QtCore, QtGui, QtUiTools, QtWidgets
from support.slicer_host import application
from support.slicer_host.python_qt import WrappedClass, find_class, wrap

dialogs = SimpleNamespace(answers=[], messages=[], launched=[])
"""The paths that the next file dialogs return, the texts of the message boxes, and the files given to the desktop."""


def stored(kind, name, default, changed=lambda self: None):
    def write(self, value):
        setattr(self, f"_{name}", value)
        changed(self)

    return QtCore.Property(kind, lambda self: getattr(self, f"_{name}", default), write)


class ctkCollapsibleButton(QtWidgets.QWidget):
    HEADER_PX = 26

    def __init__(self, parent=None):
        super().__init__(parent)
        self.setContentsMargins(0, self.HEADER_PX, 0, 0)

    def _fold(self):
        self.setMaximumHeight(self.HEADER_PX if self.collapsed else 16_777_215)
        self.setMinimumHeight(self.HEADER_PX if self.collapsed else 0)

    collapsedHeight = stored(int, "collapsedHeight", 9)
    text = stored(str, "text", "")
    collapsed = stored(bool, "collapsed", False, _fold)

    def paintEvent(self, event):
        option = QtWidgets.QStyleOptionButton()
        option.initFrom(self)
        option.rect = QtCore.QRect(0, 0, self.width(), self.HEADER_PX)
        painter = QtWidgets.QStylePainter(self)
        painter.drawControl(QtWidgets.QStyle.CE_PushButtonBevel, option)
        label = f"{'▸' if self.collapsed else '▾'}  {self.text}"
        painter.drawText(option.rect.adjusted(8, 0, 0, 0), QtCore.Qt.AlignVCenter, label)


class qMRMLNodeComboBox(QtWidgets.QWidget):
    """As the real one, it chooses a node the moment the first one is added, and another when that is removed."""

    currentNodeIDChanged = QtCore.Signal(str)
    nodeTypes = stored("QStringList", "nodeTypes", [])
    hideChildNodeTypes = stored("QStringList", "hideChildNodeTypes", [])
    addEnabled = stored(bool, "addEnabled", True)
    removeEnabled = stored(bool, "removeEnabled", True)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._scene, self._tags, self._nodes, self._current = None, [], [], None
        self._box = QtWidgets.QComboBox()
        self._box.activated.connect(lambda at: self.setCurrentNode(self._nodes[at]))
        QtWidgets.QHBoxLayout(self).addWidget(self._box)
        self.layout().setContentsMargins(0, 0, 0, 0)

    def setMRMLScene(self, scene):
        for tag in self._tags:
            self._scene.RemoveObserver(tag)
        self._scene = scene
        events = () if scene is None else (scene.NodeAddedEvent, scene.NodeRemovedEvent)
        self._tags = [scene.AddObserver(event, self._list) for event in events]
        self._list()

    def currentNode(self):
        return self._current

    def setCurrentNode(self, node):
        node = node if node in self._nodes else None
        self._box.clear()
        self._box.addItems([each.GetName() for each in self._nodes])
        self._box.setCurrentIndex(-1 if node is None else self._nodes.index(node))
        if node is not self._current:
            self._current = node
            self.currentNodeIDChanged.emit("" if node is None else node.GetID())

    def _list(self, *_event):
        kinds = [] if self._scene is None else self.nodeTypes
        nodes = [node for kind in kinds for node in slicer.util.getNodesByClass(kind)]
        nodes = [node for node in nodes if not any(map(node.IsA, self.hideChildNodeTypes))]
        if nodes != self._nodes:
            self._nodes = nodes
            self.setCurrentNode(self._current if self._current in nodes else next(iter(nodes), None))


class ModuleParent(QtWidgets.QWidget):
    """qSlicerScriptedLoadableModuleWidget."""

    isEntered = stored(bool, "isEntered", False)


class MainWindow(QtWidgets.QMainWindow):
    """Slicer's window on a laptop. Its dock grows to fit a panel that will not shrink."""

    SIZE_PX, DOCK_PX = (1366, 720), 440
    BARS_PX, LOGO_PX, HELP_PX, PROBE_PX = 181, 50, 44, 150

    def __init__(self):
        super().__init__(objectName="qSlicerMainWindow")
        self.setFixedSize(*self.SIZE_PX)
        self.logo = QtWidgets.QLabel(objectName="LogoLabel", minimumHeight=self.LOGO_PX)
        self.probe = ctkCollapsibleButton()
        self.probe.setObjectName("DataProbeCollapsibleWidget")
        content = QtWidgets.QLabel(minimumHeight=self.PROBE_PX - self.probe.HEADER_PX)
        QtWidgets.QVBoxLayout(self.probe).addWidget(content)
        self.scroll = ModulePanel(widgetResizable=True, frameShape=QtWidgets.QFrame.NoFrame)
        self.scroll.setHorizontalScrollBarPolicy(QtCore.Qt.ScrollBarAlwaysOff)
        self.dock = QtWidgets.QWidget()
        column = QtWidgets.QVBoxLayout(self.dock, spacing=0)
        column.setContentsMargins(0, self.BARS_PX + self.HELP_PX, 0, 0)
        for widget, stretch in ((self.logo, 0), (self.scroll, 1), (self.probe, 0)):
            column.addWidget(widget, stretch)
        self.setCentralWidget(QtWidgets.QWidget())
        row = QtWidgets.QHBoxLayout(self.centralWidget())
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.dock)
        row.addStretch(1)


class ModulePanel(QtWidgets.QScrollArea):
    def sizeHint(self):
        needed_px = self.widget().minimumSizeHint().width() if self.widget() else 0
        return QtCore.QSize(max(MainWindow.DOCK_PX, needed_px), 0)

    def eventFilter(self, watched, event):
        if event.type() == QtCore.QEvent.LayoutRequest:
            self.updateGeometry()
        return super().eventFilter(watched, event)


class MessageBox:
    def __init__(self, parent):
        self.text = ""

    def deleteLater(self):
        pass

    def exec_(self):
        dialogs.messages.append(self.text)
        return QtWidgets.QMessageBox.Ok


class FileDialog:
    """PythonQt's return the path alone, and an empty one when cancelled."""

    @staticmethod
    def getOpenFileName(parent, caption, folder, name_filter=""):
        return str(dialogs.answers.pop(0))

    @staticmethod
    def getSaveFileName(parent, caption, folder, name_filter=""):
        return str(dialogs.answers.pop(0))

    @staticmethod
    def getExistingDirectory(parent, caption, folder):
        return str(dialogs.answers.pop(0))


class DesktopServices:
    @staticmethod
    def openUrl(url):
        dialogs.launched.append(url.toLocalFile())
        return True


def ui_loader():
    loader = QtUiTools.QUiLoader()
    for widget in (ctkCollapsibleButton, qMRMLNodeComboBox):
        loader.registerCustomWidget(widget)
    return loader


def run_events():
    """Until the timers that events have started are done too."""
    for _ in range(3):
        slicer.app.applicationLogic().fire_timers()
        QtWidgets.QApplication.processEvents()


@cache
def install():
    """Returns the main window."""
    application.install()
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    # The off-screen platform complains whenever a window's size limits change.
    QtCore.qInstallMessageHandler(
        lambda _kind, _where, text: "propagateSizeHints" in text or print(text, file=sys.stderr)
    )
    program = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
    program.setStyle("Fusion")
    program.setFont(QtGui.QFont("Liberation Sans", 10))
    own = {"QUiLoader": WrappedClass(ui_loader), "QFileDialog": WrappedClass(FileDialog)}
    own["QDesktopServices"] = WrappedClass(DesktopServices)
    application.add_module("qt", __getattr__=find_class, **own)
    application.add_module("ctk", ctkMessageBox=MessageBox)
    window = MainWindow()
    window.show()
    window.activateWindow()
    slicer.app.windows.append(wrap(window))
    slicer.app.run_events = run_events
    return window


def open_module(entry):
    """The module's widget, set up and entered as Slicer's module panel does it."""
    window, parent = install(), ModuleParent()
    QtWidgets.QVBoxLayout(parent).setContentsMargins(0, 0, 4, 0)
    window.scroll.setWidget(parent)
    widget = entry.CIMTAnalysisWidget(wrap(parent))
    widget.setup()
    parent.isEntered = True
    widget.enter()
    run_events()
    return widget
