"""A small measured study, and a reader who works the Cohort tab with real keys."""

import shutil
import time
from functools import cache

import cv2
import numpy as np
import pytest
import slicer
from PySide6 import QtCore, QtGui, QtTest
from support.dicom_writer import write_dicom
from support.slicer_host import nodes, widgets
from support.slicer_host.panel_fixtures import click, type_into
from support.slicer_host.view import SliceView

from CIMTAnalysisLib.cohort import Cohort, Request, run_cohort
from CIMTAnalysisLib.panel.cohort import reviewing
from CIMTAnalysisLib.report import write_csv
from CIMTAnalysisLib.scene.display.layouts import BASELINE_VIEW, register_layouts, show_side_by_side

__all__ = ["beside", "measured_study", "reader", "study"]

DOUBTFUL, ALL_UNDECIDED, AUDIT = range(3)
CLIPS = [
    {"file": "zebra-first.dcm", "subject": "Zebra", "visit": "spring1", "side": "left"},
    {"file": "zebra-second.dcm", "subject": "Zebra", "visit": "spring2", "side": "left"},
    {"file": "yak-first.dcm", "subject": "Yak", "visit": "spring1", "side": "", "systolic": 131, "diastolic": 77},
    {"file": "yak-uncalibrated.dcm", "subject": "Yak", "visit": "spring1", "side": ""},
]
BURNED_IN = [(20, 40), (300, 110), (560, 540)]
"""Where each clip has its subject's name: in the margin, above the artery, and where calipers' values stand."""


def write_study(folder, clip):
    """Four-frame cuts of one simulated loop, with R-wave tags on 0 and 2."""
    (folder / "scans").mkdir()
    for number, row in enumerate(CLIPS):
        frames = clip.frames[4 * number : 4 * number + 4].copy()
        for frame in frames:
            for place in BURNED_IN:
                cv2.putText(frame, row["subject"], place, cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,), 2)
        spacing_mm = None if "uncalibrated" in row["file"] else clip.spacing_mm
        write_dicom(folder / "scans" / row["file"], frames, spacing_mm, frame_rate_hz=30, r_wave_frames=(0, 2))
    write_csv(folder / "scans" / "list.csv", CLIPS, list(CLIPS[2]))
    run_cohort(Request(folder / "scans" / "list.csv", folder / "study", jobs=1))


@pytest.fixture(scope="session")
def measured_study(tmp_path_factory, sample):
    folder = tmp_path_factory.mktemp("measured")
    write_study(folder, sample.clip)
    return folder


@pytest.fixture
def study(measured_study, tmp_path):
    """The results' folder of a copy; the clips are in `scans` beside it."""
    return shutil.copytree(measured_study, tmp_path / "copy") / "study"


@pytest.fixture
def reader(panel, view, study, monkeypatch):
    monkeypatch.setattr(reviewing, "SETTLE_MS", 0)
    return Reader(panel, view, study)


@cache
def baseline_view():
    register_layouts()
    show_side_by_side(True)
    view = SliceView(after_event=slicer.app.processEvents, name=BASELINE_VIEW)
    show_side_by_side(False)
    return view


@pytest.fixture
def beside(scene):
    baseline_view().resize()
    return baseline_view()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        widgets.run_events()
        time.sleep(0.005)


def keys(text, window=None):
    """As the keyboard sends them: to the window, which finds a shortcut or the widget with the focus."""
    for letter in text:
        QtTest.QTest.keyClick((window or widgets.install()).windowHandle(), letter)
        widgets.run_events()


def queue_key(letter, repeated=False):
    """A key that waits in the event queue."""
    code, window = QtGui.QKeySequence(letter)[0].key(), widgets.install()
    event = QtGui.QKeyEvent(QtCore.QEvent.KeyPress, code, QtCore.Qt.NoModifier, letter, repeated)
    QtCore.QCoreApplication.postEvent(window, event)


class Reader:
    """Has opened the study in the Cohort tab, and typed a name."""

    def __init__(self, panel, view, study, name="Ann"):
        self.panel, self.view, self.study = panel, view, study
        self.section, self.ui = panel.cohort, panel.cohort.ui
        widgets.install().activateWindow()
        panel.ui.tabs.setCurrentWidget(self.section.page)
        widgets.dialogs.answers.append(study)
        click(self.ui.openCohortButton)
        type_into(self.ui.readerEdit, name)

    @property
    def file(self):
        return self.panel.review.scene.review.case.file

    def start(self, queue=ALL_UNDECIDED):
        self.ui.queueCombo.currentIndex = queue
        self.ui.readerEdit.setFocus()
        click(self.ui.startButton)
        return self

    def press(self, text):
        for letter in text:
            wait_until(lambda: self.panel.review.settled)
            keys(letter)

    def skip_to(self, file):
        while (shown := self.file) != file:
            self.press("n")
            assert self.file != shown

    def drag(self):
        """Pull a point of MA down by 0.3 mm, and return the corrections."""
        start = nodes.world_points(nodes.markups_on_show()[f"{self.panel.clip.analysis.image.name} MA"])[8]
        self.view.drag(start, start - (0, 0.3, 0))
        assert self.panel.clip.analysis.state.corrections.pins
        return self.panel.clip.analysis.state.corrections

    def stroke(self, points_px):
        for button, point_px in [*(("Left", point) for point in points_px), ("Right", points_px[-1])]:
            self.view.click(nodes.world(self.panel.clip.analysis.image.volume, np.array(point_px)), button)

    def decisions(self):
        return Cohort(self.study).decisions()

    def decided(self):
        return [(decision.file, decision.action) for decision in self.decisions()]
