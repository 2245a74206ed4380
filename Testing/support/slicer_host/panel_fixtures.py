"""Fixtures for tests of the panel, and the ways in which a user works it."""

import gc
from types import SimpleNamespace

import pytest
import slicer
from PySide6 import QtCore, QtGui, QtTest
from support.slicer_host import core, widgets

# Before any test module imports the product's `panel`.
widgets.install()

__all__ = ["analyzed", "dialogs", "module", "panel", "started", "ui"]


@pytest.fixture
def dialogs():
    """Put paths for file dialogs in `answers`. A message that the test leaves in `messages` fails it."""
    yield widgets.dialogs
    messages = widgets.dialogs.messages.copy()
    widgets.dialogs.messages.clear()
    widgets.dialogs.answers.clear()
    assert not messages, messages


@pytest.fixture
def started(entry, scene, dialogs):
    """Slicer has started with the extension installed, and nobody has opened the module. Gives its description."""
    layout_node, description = core.start().logics["Layout"].GetLayoutNode, SimpleNamespace()
    # Observers are numbered in order, so the one that start-up adds to each of these comes right after this marker.
    markers = [subject.AddObserver("UserEvent", print) for subject in (scene, layout_node())]
    entry.CIMTAnalysis(description)
    slicer.app.slots["startupCompleted()"].pop()()
    # As in the application, nothing else holds the layout node, and its observers must survive that.
    gc.collect()
    yield description
    for subject, marker in zip((scene, layout_node()), markers, strict=True):
        subject.RemoveObserver(marker)
        subject.RemoveObserver(marker + 1)
    slicer.app.slots.clear()
    slicer.modules.sampleDataSources.clear()


@pytest.fixture
def module(entry, scene, dialogs):
    """CIMTAnalysisWidget, shown in the main window."""
    widget = widgets.open_module(entry)
    yield widget
    widget.cleanup()
    widgets.run_events()


@pytest.fixture
def panel(module):
    return module.loader.panel


@pytest.fixture
def ui(module):
    return module.ui


@pytest.fixture
def analyzed(panel, ui, view, short):
    """The analysis of a short clip, made by the Analyze button, with its first frame in the view."""
    panel.clip.select(panel.logic.add_clip(short, "clip"))
    click(ui.analyzeButton)
    return panel.clip.analysis


def usable(widget):
    """Whether the user can get at a control without unfolding a section."""
    parent = widget.raw
    while parent is not None and not parent.property("collapsed"):
        parent = parent.parentWidget()
    return widget.visible and widget.enabled and parent is None


def in_view(widget):
    """Whether all of a widget can be seen without scrolling."""
    return widget.visible and widget.raw.visibleRegion().boundingRect() == widget.raw.rect()


def click(button):
    """With the mouse, so the button must be shown and enabled."""
    assert usable(button), f"{button.name} cannot be clicked"
    QtTest.QTest.mouseClick(button.raw, QtCore.Qt.LeftButton, pos=QtCore.QPoint(8, button.height // 2))
    widgets.run_events()


def type_into(box, text):
    assert usable(box), f"{box.name} cannot be typed into"
    box.raw.selectAll()
    QtTest.QTest.keyClicks(box.raw, text)
    QtTest.QTest.keyClick(box.raw, QtCore.Qt.Key_Return)
    box.raw.clearFocus()
    widgets.run_events()


def press(keys):
    """Keys as a QKeySequence spells them, sent to the main window."""
    QtTest.QTest.keySequence(widgets.install(), QtGui.QKeySequence(keys))
    widgets.run_events()
