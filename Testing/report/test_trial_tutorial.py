"""The tutorial's commands, run as they are printed, recover the simulated trial's treatment effect."""

import re
import shlex
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from support.cohorts import table

from CIMTAnalysisLib.cli import main
from CIMTAnalysisLib.simulation.study import EFFECT_MM

TUTORIAL = (Path(__file__).parents[2] / "docs/trial-tutorial.md").read_text(encoding="utf-8")


def numbers(text):
    return [float(number) for number in re.findall(r"[-+]?\d\.\d+", text.replace("\N{MINUS SIGN}", "-"))]


def test_the_tutorial_recovers_the_treatment_effect(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for language, code in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL, re.DOTALL):
        if language == "sh":
            assert main(shlex.split(code)[1:]) == 0
        else:
            exec(code, {})
    printed = capsys.readouterr().out
    page = BeautifulSoup(Path("trial/results/report.html").read_bytes(), "html.parser")
    effect_mm, low_mm, high_mm = in_report = numbers(page.select("[data-by=arm] .difference")[-1].text)
    assert low_mm < EFFECT_MM < high_mm < 0
    assert effect_mm == pytest.approx(EFFECT_MM, abs=0.02)
    assert numbers(re.search("  measured .*", printed)[0]) == in_report
    assert numbers(re.search("Treatment effect: .*", printed)[0]) == [effect_mm]
    assert numbers(re.search("true treatment effect is .*? mm", TUTORIAL)[0]) == [pytest.approx(EFFECT_MM)]
    assert f"| {' | '.join(table(Path('trial/manifest.csv'))[0].values())} |" in TUTORIAL
    assert main(["demo", "--study", "--out", "trial"]) == 2
