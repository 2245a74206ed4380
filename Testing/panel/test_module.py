"""The module's life in Slicer: start-up, first use, reopening, reloading, and its self-test."""

import re
import subprocess
import sys
import unittest
import zipfile
from pathlib import Path

import numpy as np
import pytest
import slicer
from support.slicer_host import application, core, nodes, widgets
from support.slicer_host.panel_fixtures import click, press

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.scene import packages
from CIMTAnalysisLib.scene.display import slice_view
from CIMTAnalysisLib.scene.display.layouts import LAYOUT_IDS

ROOT = Path(__file__).resolve().parents[2]


def run_apart(script, folder):
    """In a new Python, in which the library can be found only through the module's own file."""
    start = f"""
import sys
sys.path[:] = [{str(ROOT / "Testing")!r}, *(entry for entry in sys.path if entry != {str(ROOT)!r})]
from support.slicer_host import application, widgets
"""
    done = subprocess.run([sys.executable, "-c", start + script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_self_test(entry, scene):
    outcome = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromModule(entry).run(outcome)

    assert outcome.wasSuccessful(), (outcome.errors + outcome.failures)[0][1]
    assert len(slicer.util.getNodesByClass("vtkMRMLMarkupsCurveNode")) == 4


def test_self_test_from_the_unpacked_archive(tmp_path):
    subprocess.run(["bash", ROOT / ".ci/package", tmp_path], check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.zip"))) as archive:
        archive.extractall(tmp_path / "installed")
    (entry,) = tmp_path.glob("installed/**/qt-scripted-modules/CIMTAnalysis.py")

    other_copy = tmp_path / "site-packages" / "CIMTAnalysisLib"
    other_copy.mkdir(parents=True)
    (other_copy / "__init__.py").touch()

    printed = run_apart(
        f"""
sys.path.insert(0, {str(other_copy.parent)!r})
sys.modules.update(torch=None, matplotlib=None, pandas=None)
entry = application.load_entry({str(entry)!r})
ui = widgets.open_module(entry).ui
entry.CIMTAnalysisTest().runTest()
widgets.run_events()
print(sys.modules["CIMTAnalysisLib"].__file__, ui.statusLabel.text, widgets.dialogs.messages)
""",
        tmp_path,
    )

    assert printed.strip() == f"{entry.parent / 'CIMTAnalysisLib' / '__init__.py'} Measured []"


def test_the_manuals_script_runs(entry, scene, tmp_path, monkeypatch, capsys):
    (script,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/slicer.md").read_text(encoding="utf-8"), re.DOTALL)
    monkeypatch.setitem(sys.modules, "CIMTAnalysis", entry)
    monkeypatch.chdir(tmp_path)

    exec(script, {})

    _status, automatic, corrected, kept = capsys.readouterr().out.split()
    assert automatic == kept
    assert corrected in (tmp_path / "results/clips.csv").read_text(encoding="utf-8-sig")


def test_start_up_imports_nothing_heavy_and_the_panel_opens_without_the_packages(tmp_path):
    printed = run_apart(
        """
from types import SimpleNamespace
import slicer
widgets.install()
before = set(sys.modules)
sys.modules["cv2"] = None
entry = application.load_entry()
entry.CIMTAnalysis(SimpleNamespace())
slicer.app.slots["startupCompleted()"][0]()
print(sorted({name.split(".")[0] for name in set(sys.modules) - before} - set(sys.stdlib_module_names)))
sys.modules["CIMTAnalysisLib.scene.packages"].installed_version = lambda name: None
print(widgets.open_module(entry).ui.packagesLabel.text)
""",
        tmp_path,
    )

    imported, message = printed.splitlines()
    assert imported == "['CIMTAnalysisLib', 'cv2']"
    assert "opencv-python-headless" in message


def test_start_up_gives_the_module_its_icon_its_layouts_and_a_sample(started, scene, sample):
    (source,) = slicer.modules.sampleDataSources.pop("CIMT Analysis")

    source.customDownloader(source)

    assert started.icon.pixmap(32).width() == 32
    assert started.categories == ["Quantification"]
    assert all(map(scene.GetFirstNodeByClass("vtkMRMLLayoutNode").IsLayoutDescription, LAYOUT_IDS))
    assert np.array_equal(slicer.util.arrayFromVolume(slice_view.shown_volume())[0], sample.clip.colour(0))


def test_declining_the_install_leaves_a_panel_that_says_what_is_needed(entry, scene, dialogs, monkeypatch):
    required = ["absent-package"]
    monkeypatch.setattr(packages, "dependencies", lambda: required)
    module = widgets.open_module(entry)
    ui, asked = module.ui, []

    click(ui.sampleButton)
    assert "absent-package" in dialogs.messages.pop()
    assert ui.packagesBox.visible
    assert "absent-package" in ui.packagesLabel.text
    with pytest.raises(CimtError, match="absent-package"):
        module.logic.load_sample()

    def accept(requirements, constraints, requester):
        asked.append((list(map(str, requirements)), Path(constraints).read_text(encoding="utf-8")))
        required.clear()

    monkeypatch.setattr(slicer.packaging, "pip_ensure", accept)
    click(ui.sampleButton)
    ((names, constraints),) = asked
    assert names == ["absent-package"]
    assert f"numpy=={np.__version__}" in constraints.split()
    assert not ui.packagesBox.visible
    assert len(slicer.util.getNodesByClass("vtkMRMLSequenceBrowserNode")) == 1
    module.cleanup()


def test_the_panel_empties_when_the_scene_closes_and_fills_when_it_is_reopened(ui, panel, analyzed, scene, tmp_path):
    press("Right")
    before = ui.imtLabel.text, ui.automaticLabel.text, ui.frameLabel.text
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))

    scene.Clear()
    widgets.run_events()
    assert panel.clip.analysis is None
    assert not (ui.statusLabel.visible or ui.undoButton.enabled or ui.analyzeButton.enabled or ui.framesTable.visible)

    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    widgets.run_events()
    assert (ui.imtLabel.text, ui.automaticLabel.text, ui.frameLabel.text) == before
    assert len(core.charts_on_show()) == 2
    click(ui.undoButton)
    assert not panel.clip.analysis.result.corrected


@pytest.mark.parametrize("deleted", ["node", "volume", "browser"])
def test_deleting_the_clip_under_the_panel_leaves_it_working(ui, panel, analyzed, scene, short, deleted):
    scene.RemoveNode(getattr(analyzed.image, deleted))
    widgets.run_events()

    panel.clip.select(panel.logic.add_clip(short, "next"))
    click(ui.analyzeButton)

    assert ui.statusLabel.text == "Measured"
    assert {name.split()[0] for name in nodes.markups_on_show()} == {"next"}


def test_reloading_leaves_no_observer_and_the_new_panel_goes_on(entry, scene, view, dialogs, short):
    old = widgets.open_module(entry)
    old.logic.analyze(old.logic.add_clip(short, "clip"))
    widgets.run_events()
    stale, number = old.loader.panel.clip.analysis, old.ui.imtLabel.text

    old.cleanup()
    curve = nodes.markups_on_show()["clip MA"]
    assert not curve.HasObserver(curve.PointEndInteractionEvent)
    new = widgets.open_module(application.load_entry())

    assert new.ui.imtLabel.text == number
    view.drag(nodes.world_points(curve)[5], nodes.world_points(curve)[5] - (0, 0.4, 0))
    press("Right")
    assert (len(new.loader.panel.clip.analysis.state.history), stale.state.history) == (2, ())
    new.cleanup()
