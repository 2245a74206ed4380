"""Qt helpers that the sections of the panel share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from CIMTAnalysisLib.errors import CimtError

Widget = Any
RESOURCES = Path(__file__).resolve().parents[2] / "Resources"


def load_ui(name: str) -> tuple[Widget, Any]:
    """A file of Resources/UI as a widget, and an object that has its children as attributes."""
    widget = slicer.util.loadUI(str(RESOURCES / "UI" / name))
    return widget, slicer.util.childWidgetVariables(widget)


class Connections:
    """Signals, shortcuts and timers that end together. Slicer keeps a reloaded module's old widgets alive."""

    def __init__(self) -> None:
        self.closed = False
        self._made: list[tuple[Widget, str, Callable[..., object]]] = []
        self._shortcuts: list[Widget] = []

    def add(self, sender: Widget, signal: str, slot: Callable[..., object]) -> None:
        sender.connect(signal, slot)
        self._made.append((sender, signal, slot))

    def add_buttons(self, *actions: tuple[Widget, Callable[[], object]]) -> None:
        for button, action in actions:
            self.add(button, "clicked()", action)

    def add_shortcut(self, keys: str, slot: Callable[[], object], window: Widget = None) -> Widget:
        """The keys work anywhere in a window, by default the main one, once the shortcuts are enabled."""
        shortcut = qt.QShortcut(window or slicer.util.mainWindow() or self._made[0][0])
        shortcut.setKey(qt.QKeySequence(keys))
        shortcut.enabled = False
        self.add(shortcut, "activated()", slot)
        self._shortcuts.append(shortcut)
        return shortcut

    def enable_shortcuts(self, enabled: bool) -> None:
        for shortcut in self._shortcuts:
            shortcut.enabled = enabled

    def later(self, call: Callable[[], object]) -> None:
        """Call after the current event has been handled."""
        qt.QTimer.singleShot(0, lambda: self.closed or call())

    def close(self) -> None:
        self.closed = True
        self.enable_shortcuts(False)
        while self._made:
            sender, signal, slot = self._made.pop()
            sender.disconnect(signal, slot)
        while self._shortcuts:
            self._shortcuts.pop().deleteLater()


@contextmanager
def silently(*widgets: Widget) -> Iterator[None]:
    """Change widgets without emitting their signals, which are meant for the user's changes."""
    were_blocked = [widget.blockSignals(True) for widget in widgets]
    try:
        yield
    finally:
        for widget, was_blocked in zip(widgets, were_blocked, strict=True):
            widget.blockSignals(was_blocked)


@contextmanager
def showing_errors() -> Iterator[None]:
    """Show errors in a dialog. A `CimtError` says what to do, so only other errors come with a traceback."""
    with slicer.util.tryWithErrorDisplay(_("CIMT Analysis could not finish.")):
        try:
            yield
        except CimtError as error:
            slicer.util.errorDisplay(str(error), windowTitle=_("CIMT Analysis"))


def ask_folder(title: str) -> Path | None:
    path = qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), title, "")
    return Path(path) if path else None


def ask_file(title: str, name_filter: str = "", to_save: bool = False) -> Path | None:
    ask = qt.QFileDialog.getSaveFileName if to_save else qt.QFileDialog.getOpenFileName
    path = ask(slicer.util.mainWindow(), title, "", name_filter)
    return Path(path) if path else None


def set_text(label: Widget, text: str) -> None:
    """Set a label's text, and hide the label if the text is empty."""
    label.text = text
    label.visible = bool(text)
