"""A result in a notebook: its picture and its rows."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support.cohorts import write_scan
from support.results import measured, plain_clip, traced

import CIMTAnalysisLib as cimt
from CIMTAnalysisLib.report import draw_overlay

NOTEBOOK = """
import json, sys
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
import CIMTAnalysisLib as cimt
print(json.dumps([shell.display_formatter.format(cimt.analyze(path))[0] for path in sys.argv[1:]]))
"""


def test_a_notebook_shows_a_result_in_a_few_lines_with_its_overlay(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    command = [sys.executable, "-c", NOTEBOOK, write_scan(tmp_path / "scan.dcm"), "<b>missing"]
    shown, refused = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert len(shown["text/plain"].splitlines()) < 8 and len(shown["text/plain"]) < 600
    assert '<img src="data:image/jpeg;base64,' in shown["text/html"]
    assert "&lt;b&gt;missing" in refused["text/html"] and "<img" not in refused["text/html"]


def test_an_overlay_shows_the_least_certain_frame_unless_another_is_asked_for():
    result, clip = measured("", frames=(traced(0), traced(2, y=220, quality=0.3))), plain_clip()
    assert np.array_equal(cimt.overlay(result, clip), draw_overlay(clip, result, result.frames[1]))
    assert np.array_equal(cimt.overlay(result, clip, frame=0), draw_overlay(clip, result, result.frames[0]))
    for arguments, words in (
        ({}, "Give its clip"),
        ({"path_or_clip": clip, "frame": 1}, "among 0, 2"),
        ({"path_or_clip": cimt.Clip(clip.frames[:1])}, "not the clip"),
    ):
        with pytest.raises(cimt.CimtError, match=words):
            cimt.overlay(result, **arguments)


def test_results_turn_into_a_data_frame():
    results = [measured("a", frames=(traced(0), traced(2))), cimt.Result("b", cimt.Status.REFUSED)]
    clips = pd.DataFrame(cimt.to_rows(iter(results))).set_index("source")
    assert clips.imt_mean_mm.dtype == float and clips.imt_mean_mm.mean() == 0.6
    assert [(type(status), status) for status in clips.status] == [(str, "measured"), (str, "refused")]
    assert pd.DataFrame(cimt.to_rows(results[0], "frames"))["index"].tolist() == [0, 2]
    with pytest.raises(cimt.CimtError, match="clips, frames, beats"):
        cimt.to_rows(results, "subjects")
