"""The checks that run inside the desktop application. Each also fails if Slicer logs a warning or an error."""

import json
import unittest
from functools import cache
from pathlib import Path

import ctk
import numpy as np
import qt
import slicer
from desktop import user
from support.dicom_writer import write_dicom

from CIMTAnalysisLib.scene.packages import missing_packages, needed_message

assert not missing_packages(), needed_message()

WINDOW_PX, DOCK_PX = (1366, 720), 440
USERS_LAYOUT = slicer.vtkMRMLLayoutNode.SlicerLayoutSideBySideView
OLD_SCENE = Path(__file__).parents[1] / "scene" / "saved" / "release-0.1.0.mrb"
CORRECTIONS = (
    "previous next earlier later addFrame removeFrame bulb noBulb divider noDivider plaque noPlaque "
    "roi trace hide zoom unpin undo reset"
)
LEVEL_COLUMN = 2
DOWN = np.array([0, -1.0, 0])


@cache
def sample():
    from CIMTAnalysisLib.simulation import sample_clip

    return sample_clip()


def markups():
    """The measured wall's markups that can be seen, by the last word of their name that is not a frame number."""
    nodes = slicer.util.getNodesByClass("vtkMRMLMarkupsNode")
    shown = [node for node in nodes if node.GetDisplayVisibility() and node.GetNumberOfControlPoints()]
    return {
        node.GetName().rstrip(" 0123456789").split()[-1]: node
        for node in shown
        if not (node.GetLocked() or "opposite" in node.GetName())
    }


def points(name):
    return slicer.util.arrayFromMarkupsControlPoints(markups()[name], world=True)


class DesktopCheck(unittest.TestCase):
    folder = pictures = maxDiff = None

    def setUp(self):
        self.window, self.log = slicer.util.mainWindow(), slicer.app.errorLogModel()
        self.dock = slicer.util.findChild(self.window, "PanelDockWidget")
        self.window.showNormal()
        self.window.resize(*WINDOW_PX)
        self.logged_before = self.log.logEntryCount()
        slicer.mrmlScene.Clear()

    def tearDown(self):
        user.wait()
        # Qt 5 logs this when a Linux window manager reports on a dialog that has just closed, whichever program it is.
        logged = [text for text in self.complaints(self.logged_before) if "XCB error: 3 (BadWindow)" not in text]
        self.assertEqual(logged, [])

    def complaints(self, first_row):
        """The warnings and errors in Slicer's log."""
        rows = range(first_row, self.log.logEntryCount())
        log = self.log.sourceModel
        levels = [log.data(log.index(row, LEVEL_COLUMN)) for row in rows]
        harmless = ("Trace", "Debug", "Info", "Status")
        return [
            self.log.logEntryDescription(row) for row, level in zip(rows, levels, strict=True) if level not in harmless
        ]

    def look(self, name):
        """Save the window as a picture, if pictures were asked for."""
        if self.pictures:
            user.wait(0.3)
            above_status_bar = qt.QRect(0, 0, self.window.width, self.window.statusBar().y)
            picture = ctk.ctkWidgetsUtils.grabWidget(self.window).copy(above_status_bar)
            self.assertTrue(picture.save(str(Path(self.pictures, f"{name}.png"))))

    def open_module(self):
        slicer.util.selectModule("CIMTAnalysis")
        module = slicer.util.getModuleWidget("CIMTAnalysis")
        self.ui, self.panel = module.ui, module.loader.panel
        self.ui.tabs.currentIndex = 0
        # The previous module's minimum width holds until the dock has been laid out again.
        user.wait(0.5)
        self.window.resizeDocks([self.dock], [DOCK_PX], qt.Qt.Horizontal)
        user.wait(0.5)
        self.assertEqual(self.dock.width, DOCK_PX)
        return self.ui


class FirstStart(DesktopCheck):
    @classmethod
    def setUpClass(cls):
        slicer.app.layoutManager().setLayout(USERS_LAYOUT)

    def measure_sample(self):
        ui = self.open_module()
        user.click(ui.sampleButton)
        user.click(ui.analyzeButton)
        self.assertEqual(ui.statusLabel.text, "Measured", ui.reasonsLabel.text)
        return ui, self.panel.clip.analysis

    def save_and_reopen(self):
        saved = self.panel.clip.analysis.state
        self.assertTrue(slicer.util.saveScene(str(self.folder / "scene.mrb")))
        slicer.mrmlScene.Clear()
        user.add_data(self.folder / "scene.mrb")
        self.assertEqual(self.panel.clip.analysis.state, saved)

    def assert_in_view(self, buttons):
        user.wait(0.3)
        ui = self.ui
        widgets = [ui.imtLabel, ui.statusLabel, *(getattr(ui, f"{name}Button") for name in buttons.split())]
        self.assertEqual([widget.name for widget in widgets if not user.in_view(widget)], [])
        self.assertEqual([widget.name for widget in widgets if widget.width < widget.minimumSizeHint.width()], [])
        self.assertEqual((self.window.width, self.window.height, self.dock.width), (*WINDOW_PX, DOCK_PX))

    def test_1_the_tutorial(self):
        ui, analysis = self.measure_sample()
        automatic = analysis.result
        self.assertAlmostEqual(automatic.imt_mean_mm, 0.65, delta=0.05)
        self.assert_in_view(CORRECTIONS)
        self.look("panel")

        user.press("Right")
        self.assertEqual(analysis.result.frames[0].index, automatic.frames[0].index + 1)
        user.drag(points("Bulb")[0], points("Bulb")[0] + (-1, 0, 0))
        self.assertAlmostEqual(analysis.result.frames[1].roi_px[0] - automatic.frames[1].roi_px[0], 1 / 0.06, delta=4)
        user.drag(points("MA")[8], points("MA")[8] + 0.4 * DOWN)
        self.assertEqual(ui.correctionsLabel.text, "Your corrections: frames, bulb, pins: 1.")
        self.assert_in_view(CORRECTIONS)
        user.press("H")
        self.assertEqual(markups(), {})
        user.press("H")
        user.press("Z", qt.Qt.ControlModifier)
        self.assertEqual(analysis.state.corrections.pins, ())
        user.click(ui.resetButton)
        self.assertEqual(analysis.result, automatic)

        ui.wallCombo.currentIndex = 1
        self.assertEqual((analysis.result.wall, "near wall" in ui.detailsLabel.text), ("near", True))
        ui.wallCombo.currentIndex = 0

        ui.optionsSection.collapsed = False
        user.type_into(ui.systolicEdit, "120")
        user.type_into(ui.diastolicEdit, "80")
        self.assertIn("Whole beats: 2", ui.cycleLabel.text.replace("\N{NO-BREAK SPACE}", " "))
        self.assertIn("Beta", ui.cycleLabel.text)
        user.drag(points("Bulb")[0], points("Bulb")[0] + (-2, 0, 0))
        user.wait_until(lambda: "Beta" in ui.cycleLabel.text and not analysis.state.following)
        self.look("cycle")
        user.click(ui.undoButton)
        self.assertEqual(self.dock.width, DOCK_PX)
        (self.folder / "export").mkdir()
        with user.answering(self.folder / "export"):
            user.click(ui.exportButton)
        (written,) = (self.folder / "export").glob("*.json")
        self.assertEqual(json.loads(written.read_bytes())["imt_mean_mm"], automatic.imt_mean_mm)
        self.save_and_reopen()
        ui.optionsSection.collapsed = False
        user.type_into(ui.systolicEdit, " ")
        user.click(ui.everyFrameCheck)

    def test_2_only_drags_and_tools_change_the_markups(self):
        ui, analysis = self.measure_sample()
        before, on_screen = points("MA"), user.on_screen(points("MA")[8])

        user.drag(before[8], before[8] - DOWN, "middle")
        self.assertGreater(on_screen[1] - user.on_screen(before[8])[1], 15)
        user.click_at(before[8], "right")
        user.press("Delete")
        slicer.mrmlScene.RemoveNode(markups()["MA"])
        user.wait()
        np.testing.assert_allclose(points("MA"), before)
        self.assertEqual(len(markups()), 4)

        user.click(ui.traceButton)
        user.click_at(before[3])
        self.assertEqual(list(markups()), ["drawing"])
        user.press("Escape")
        self.assertEqual((len(markups()), ui.traceButton.checked, analysis.state.history), (4, False, ()))

        user.click(ui.traceButton)
        for shift_mm in (-1, 0):
            for point in before[[2, 9, 16]]:
                user.click_at(point + shift_mm * DOWN)
            user.click_at(point + shift_mm * DOWN, "right")
        self.assertAlmostEqual(analysis.result.frames[0].imt_mean_mm, 1, delta=0.06)

    def test_3_a_cine_from_add_data_is_calibrated_and_a_saved_scene_reopens(self):
        ui, clip = self.open_module(), sample().clip
        regions = {"tissue_px": (72, 39, 669, 487), "ecg_px": (0, 490, 720, 560)}
        frames = list(map(clip.colour, range(clip.frame_count)))
        path = write_dicom(self.folder / "cine.dcm", frames, clip.spacing_mm, frame_rate_hz=30, **regions)
        # This is what the progress dialog of a slow load does.
        scene = slicer.mrmlScene
        tag = scene.AddObserver(scene.NodeAddedEvent, lambda *_event: slicer.app.processEvents(), -10.0)
        user.add_data(path, "Volume")
        scene.RemoveObserver(tag)

        self.assertEqual(ui.calibrationSection.text, "Calibration: 0.06 mm per pixel, from the file")
        user.click(ui.analyzeButton)
        self.assertEqual(ui.statusLabel.text, "Measured", ui.reasonsLabel.text)
        user.press("Right")
        self.save_and_reopen()
        user.click(ui.undoButton)
        self.assertFalse(self.panel.clip.analysis.result.corrected)

    def test_4_a_cohort_is_measured_and_reviewed(self):
        ui, clip = self.open_module(), sample().clip
        (self.folder / "results").mkdir()
        for number in range(2):
            (folder := self.folder / "scans" / f"00{number}").mkdir(parents=True)
            frames = clip.frames[4 * number : 4 * number + 4]
            write_dicom(folder / "left.dcm", frames, clip.spacing_mm, frame_rate_hz=30, r_wave_frames=(0, 2))
        section, tab = self.panel.cohort, self.panel.cohort.ui
        ui.tabs.currentIndex = 1
        with user.answering(self.folder / "scans", self.folder / "results"):
            user.click(tab.newFromFolderButton)
        user.wait_until(lambda: not section.running.active)
        user.click(tab.measureButton)
        user.wait_until(lambda: not section.running.active)
        tab.moreSection.collapsed, tab.queueCombo.currentIndex = False, 1
        user.type_into(tab.readerEdit, "Ann")
        self.assertEqual(self.dock.width, DOCK_PX)

        user.click(tab.startButton)
        user.drag(points("MA")[8], points("MA")[8] + 0.3 * DOWN)
        self.assert_in_view(f"{CORRECTIONS} accept reject skip back finish")
        self.look("review")
        for key in "AX":
            user.wait_until(lambda: self.panel.review.settled)
            user.press(key)
        user.click(ui.finishButton)
        self.assertEqual([decision.action for decision in section.cohort.decisions()], ["correct", "reject"])

    def test_5_the_ruler_the_sites_plaque_and_the_dicom_report(self):
        from CIMTAnalysisLib.simulation import simulate_clip

        ui, anatomy = self.open_module(), {"bulb_side": -1, "bulb_share": 0.55, "bulb_length_mm": 9, "eca_side": -1}
        clip = simulate_clip(11, 1, (900, 600), imt_mm=0.6, bulb_imt_mm=1.0, tilt_deg=0, **anatomy).clip
        with user.answering(write_dicom(self.folder / "bifurcation.dcm", clip.frames, None)):
            user.click(ui.openButton)
        user.click(ui.tick3Button)
        analysis = self.panel.clip.analysis
        self.assertEqual((analysis.result.spacing_source, ui.statusLabel.text), ("ruler", "Measured"))

        opposite = analysis.markups.node_on("opposite_li", 0)
        start, lumen_mm = slicer.util.arrayFromMarkupsControlPoints(opposite)[8], analysis.result.lumen_diameter_mm
        user.drag(start, start + 8 * DOWN)  # The node has no spacing of its own, so the scene counts pixels.
        self.assertLess(analysis.result.lumen_diameter_mm, lumen_mm)

        user.click(ui.plaqueButton)
        for corner in (points("MA")[4] - 25 * DOWN, points("MA")[14] + 10 * DOWN):
            user.click_at(corner)
        self.assertGreater(analysis.result.plaque_area_mm2, 1)
        self.look("plaque")
        user.click(ui.noPlaqueButton)
        user.click_at(points("MA")[9] - 5 * DOWN)
        self.assertEqual(analysis.result.plaques, ())

        ui.segmentCombo.currentIndex = 1
        user.wait(0.3)
        length_mm = analysis.result.length_mm
        user.drag(points("Divider")[0], points("Divider")[0] + (-25, 0, 0))
        self.assertAlmostEqual(analysis.result.length_mm, length_mm - 25 * 0.06, delta=0.4)
        self.look("bulb")
        ui.segmentCombo.currentIndex = 2
        self.assertEqual(analysis.result.roi_source, "divider")
        self.look("ica")
        (self.folder / "reports").mkdir()
        with user.answering(self.folder / "reports"):
            user.click(ui.dicomSrButton)
        self.assertEqual(len(list(self.folder.glob("reports/*-ica-far.dcm"))), 1)
        ui.segmentCombo.currentIndex = 0

    def test_6_the_self_test(self):
        import CIMTAnalysis

        self.open_module()
        CIMTAnalysis.CIMTAnalysisTest().runTest()
        self.assertNotEqual(slicer.app.layoutManager().layout, USERS_LAYOUT)


class NextStart(DesktopCheck):
    def test_1_slicer_starts_in_the_users_layout(self):
        self.assertEqual(slicer.app.layoutManager().layout, USERS_LAYOUT)
        self.assertEqual([text for text in self.complaints(0) if "CIMT" in text or "layout" in text], [])

    def test_2_a_scene_of_0_1_0_opens_through_add_data_and_can_be_corrected_before_the_module_is_opened(self):
        self.assertEqual(user.add_data(OLD_SCENE), "MRB Slicer Data Bundle")
        start = points("MA")[2]
        user.drag(start, start + 0.4 * DOWN)

        ui = self.open_module()
        self.assertEqual(ui.correctionsLabel.text, "Your corrections: pins: 2.")
        user.click(ui.undoButton)
        self.assertAlmostEqual(self.panel.clip.analysis.result.imt_mean_mm, 0.678, delta=0.03)
