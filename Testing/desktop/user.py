"""A user of the desktop application, whose mouse and keys are Qt events sent to the real widgets."""

import time
from contextlib import contextmanager

import numpy as np
import qt
import slicer

BUTTONS = {"left": qt.Qt.LeftButton, "middle": qt.Qt.MiddleButton, "right": qt.Qt.RightButton}


def wait(seconds=0.1):
    loop = qt.QEventLoop()
    qt.QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec_()


def wait_until(condition, timeout_s=300):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "This took too long."
        wait()


def in_view(widget):
    """Whether all of a widget can be seen without scrolling."""
    return widget.visible and widget.visibleRegion().boundingRect() == widget.rect


def click(button):
    assert button.visible and button.enabled, f"{button.name} cannot be clicked"
    _stroke(button, [(10, button.height / 2)], "left")


def type_into(field, text):
    assert field.visible and field.enabled, f"{field.name} cannot be typed into"
    field.setFocus()
    field.selectAll()
    for character in text:
        _key(field, ord(character.upper()), qt.Qt.NoModifier, character)
    _key(field, qt.Qt.Key_Return, qt.Qt.NoModifier, "")
    field.clearFocus()
    wait()


def press(key, modifier=qt.Qt.NoModifier):
    """Press a key, named as in Qt, while the slice view has the focus."""
    slicer.util.mainWindow().activateWindow()
    _slice_view().setFocus()
    wait()
    _key(_slice_view(), getattr(qt.Qt, f"Key_{key}"), modifier, "")
    wait()


def on_screen(world):
    """Where a point of the scene is in the slice view."""
    view = _slice_view()
    x, y = np.linalg.solve(slicer.util.arrayFromVTKMatrix(view.mrmlSliceNode().GetXYToRAS()), [*world, 1])[:2]
    return np.array([x / view.devicePixelRatioF(), view.height - 1 - y / view.devicePixelRatioF()])


def drag(start_world, end_world, button="left"):
    _stroke(_canvas(), np.linspace(on_screen(start_world), on_screen(end_world), 4), button)


def click_at(world, button="left"):
    _stroke(_canvas(), [on_screen(world)], button)


@contextmanager
def answering(*answers):
    """Each answer is a function that is given the next dialog, or a path to choose in it."""
    waiting, timer = list(answers), qt.QTimer()

    def answer():
        dialog = qt.QApplication.activeModalWidget()
        if waiting and dialog is not None and not dialog.inherits("QProgressDialog"):
            reply = waiting.pop(0)
            reply(dialog) if callable(reply) else _choose(dialog, reply)

    qt.QCoreApplication.setAttribute(qt.Qt.AA_DontUseNativeDialogs)
    timer.connect("timeout()", answer)
    timer.start(200)
    try:
        yield
    finally:
        timer.stop()
    assert not waiting, "A dialog did not open."


def add_data(path, description=None):
    """Load a file through Add Data. Returns the reader that the dialog had preselected."""
    preselected = []

    def accept(dialog):
        readers = slicer.util.findChild(dialog, "FileWidget").cellWidget(0, 1)
        preselected.append(readers.currentText)
        readers.currentText = description or readers.currentText
        dialog.accept()

    with answering(accept):
        slicer.app.ioManager().openDialog("NoFile", slicer.qSlicerFileDialog.Read, {"fileNames": [str(path)]})
    wait(0.5)
    return preselected[0]


def _choose(dialog, path):
    slicer.util.findChild(dialog, "fileNameEdit").text = str(path)
    dialog.accept()


def _slice_view():
    return slicer.app.layoutManager().sliceWidget("Red").sliceView()


def _canvas():
    return _slice_view().VTKWidget()


def _key(widget, key, modifier, text):
    for kind in (qt.QEvent.KeyPress, qt.QEvent.KeyRelease):
        qt.QApplication.sendEvent(widget, qt.QKeyEvent(kind, key, modifier, text))


def _stroke(widget, points, button):
    """Move to the first point, press, move through the others, and let go."""
    held, none = BUTTONS[button], qt.Qt.NoButton
    moves = [(qt.QEvent.MouseMove, point, none, held) for point in points[1:]]
    for kind, point, changed, down in (
        (qt.QEvent.MouseMove, points[0], none, none),
        (qt.QEvent.MouseButtonPress, points[0], held, held),
        *moves,
        (qt.QEvent.MouseButtonRelease, points[-1], held, none),
    ):
        event = qt.QMouseEvent(kind, qt.QPointF(*map(round, point)), changed, down, qt.Qt.NoModifier)
        qt.QApplication.sendEvent(widget, event)
        slicer.app.processEvents()
    wait()
