import shutil

import numpy as np
import pytest
from support.simulated_tracings import write_other_scanner

import CIMTAnalysisLib as cimt
from CIMTAnalysisLib.cli import main
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.evaluation.cubs import read_cubs
from CIMTAnalysisLib.simulation import simulate_clip
from CIMTAnalysisLib.stages.models import load_models
from CIMTAnalysisLib.training import fine_tuning
from CIMTAnalysisLib.training.fine_tuning import FineTuningScore, fine_tune
from CIMTAnalysisLib.training.tracing_checks import check_tracings


@pytest.fixture(scope="module")
def three_subjects(tmp_path_factory):
    return write_other_scanner(tmp_path_factory.mktemp("traced"), subjects=3)


def test_fine_tuning_lowers_the_error_on_held_out_subjects_of_another_scanner(tmp_path):
    folder = write_other_scanner(tmp_path / "traced", subjects=10)
    gain = fine_tune(folder, load_models(), tmp_path / "tuned", steps=25, jobs=1)
    assert (len(gain.before_mm), gain.pictures) == (5, 5)
    assert gain.after_mm.mean() < gain.before_mm.mean()
    picture = read_cubs(folder).pictures[0]
    assert cimt.analyze(picture.path, 0.06, models=tmp_path / "tuned").models == "tuned"
    ordinary = simulate_clip(1, 1, (500, 420), bulb_side=0).clip
    before, after = (cimt.analyze(ordinary, models=m).lumen_diameter_mm for m in ("default", tmp_path / "tuned"))
    assert after == pytest.approx(before, abs=0.1)


def test_fine_tuning_needs_a_subject_to_test_on(tmp_path, capsys):
    assert main(["train", str(write_other_scanner(tmp_path / "one", subjects=1)), "--out", str(tmp_path / "out")]) == 2
    assert "two subjects" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("spacing_mm", "change", "message"),
    [
        (16.6, lambda li, ma: (li, ma), "size of a pixel in subject0 is 16.6 mm"),
        (0.006, lambda li, ma: (li, ma), "size of a pixel"),
        (0.02, lambda li, ma: (li, ma), "median traced thickness|median lumen|do not lie"),
        (0.11, lambda li, ma: (li, ma), "median traced thickness|median lumen"),
        (0.06, lambda li, ma: (ma, li), "LI is not above MA"),
        (0.06, lambda li, ma: (2 * li, 2 * ma), "outside its picture"),
        (0.06, lambda li, ma: (li, np.add(li, (0, 1))), "traced thickness of subject0"),
        (0.06, lambda li, ma: (np.add(li, (0, 14)), np.add(ma, (0, 14))), "do not lie on a wall"),
        (0.06, lambda li, ma: (np.add(li, (0, -50)), np.add(ma, (0, -50))), "do not lie on a wall"),
    ],
)
def test_a_folder_that_makes_no_sense_is_refused_before_training(three_subjects, tmp_path, spacing_mm, change, message):
    folder = shutil.copytree(three_subjects, tmp_path / "traced")
    for path in folder.glob("CF/*"):
        path.write_text(str(spacing_mm))
    for li_path in folder.rglob("*-LI.txt"):
        paths = li_path, li_path.with_name(li_path.name.replace("-LI", "-MA"))
        for path, curve in zip(paths, change(*map(np.loadtxt, paths)), strict=True):
            np.savetxt(path, curve)
    with pytest.raises(CimtError, match=message):
        fine_tune(folder, load_models(), tmp_path / "out", steps=1)
    assert not (tmp_path / "out").exists()


def test_a_clinicians_tracings_make_sense(data):
    assert check_tracings(read_cubs(data / "cyprus").pictures[::4], load_models()) is None


@pytest.mark.parametrize(
    ("after_um", "objection"),
    [
        ([30, 25, 40, 35, 20], None),
        ([70, 80, 65, 75, 90], "did not fall"),
        ([58, 57, 58, 57, 58], "did not fall"),
        ([10], "fewer than 5 subjects"),
        ([5, 5, 90, 80, 60], "may be chance"),
        ([5, 5, 5, 5, np.inf], "refuses"),
    ],
)
def test_the_new_set_is_recommended_only_for_a_real_gain(after_um, objection, monkeypatch, tmp_path, capsys):
    score = FineTuningScore(len(after_um), np.full(len(after_um), 0.06), np.array(after_um) / 1000)
    monkeypatch.setattr(fine_tuning, "fine_tune", lambda *_: score)
    assert main(["train", str(tmp_path), "--out", str(tmp_path / "out")]) == 0
    printed = capsys.readouterr().out
    assert ("Use it" in printed) == (objection is None)
    assert objection is None or objection in printed
