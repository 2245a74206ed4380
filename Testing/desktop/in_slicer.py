"""What `run.py` has Slicer execute: it runs one class of checks, writes a report, and quits as a user does."""

import io
import json
import os
import sys
import traceback
import unittest
from pathlib import Path

import qt
import slicer

TASK = json.loads(os.environ["CIMT_DESKTOP_TASK"])
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))


def run_checks(text):
    from desktop import checks

    checks.DesktopCheck.folder, checks.DesktopCheck.pictures = Path(TASK["folder"]), TASK["pictures"]
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{TASK['only']}*"]
    outcome = unittest.TextTestRunner(text, verbosity=2).run(
        loader.loadTestsFromTestCase(getattr(checks, TASK["checks"]))
    )
    return outcome.wasSuccessful() and outcome.testsRun > 0


def main():
    if (disclaimer := qt.QApplication.activeModalWidget()) is not None:
        disclaimer.close()
        qt.QTimer.singleShot(500, main)
        return
    settings, backup = slicer.app.userSettings(), Path(TASK["folder"], "settings.json")
    if not backup.exists():
        settings.sync()
        backup.write_text(json.dumps([settings.fileName(), Path(settings.fileName()).read_text(encoding="utf-8")]))
    settings.setValue("Developer/DeveloperMode", False)
    text, passed = io.StringIO(), False
    try:
        passed = run_checks(text)
    except Exception:
        traceback.print_exc(file=text)
    Path(TASK["folder"], "report.json").write_text(json.dumps({"passed": passed, "text": text.getvalue()}))
    slicer.mrmlScene.Clear()
    settings.setValue("MainWindow/RestoreGeometry", True)
    settings.setValue("MainWindow/DontConfirmExit", qt.QMessageBox.Ok)
    slicer.util.mainWindow().close()


qt.QTimer.singleShot(1000, main)
