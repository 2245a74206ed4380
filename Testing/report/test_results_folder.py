"""What `--out` and the panel's export write."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from support.results import measured, plain_clip, traced

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Beat, Result, Segment, Status, TrackedFrame, Wall
from CIMTAnalysisLib.report import result_json, write_csv, write_results
from CIMTAnalysisLib.report.files import as_text, from_text
from CIMTAnalysisLib.report.folder import INDEX_FILE


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_each_result_gets_its_json_its_overlays_and_its_rows(tmp_path):
    beat, tracked = Beat(0, 2, 6.0, 7.2, 0.5, 0.08), TrackedFrame(2, 0.08, 0.6, 6.0, 7.2, (), (), (), ())
    result = measured(frames=(traced(0), traced(2, bulb_px=(100.0, 205.0))), beats=(beat,), tracked_frames=(tracked,))
    refused = Result("bad.avi", Status.REFUSED, ("It is damaged.",), ("damaged",))
    written = write_results(tmp_path / "new", [(result, plain_clip()), (refused, None)])
    assert [path.name for path in written] == [
        *("clip.json", "clip-frame-0000.png", "clip-frame-0002.png", "bad.json"),
        *("clips.csv", "frames.csv", "beats.csv", "tracked_frames.csv"),
    ]
    assert Result.from_dict(json.loads(written[0].read_bytes())) == result
    assert json.loads(result_json(result)) == json.loads(json.dumps(result.to_dict()))
    clips, frames, beats, tracked_frames = map(table, written[4:])
    assert [(row["status"], row["imt_mean_mm"], row["spacing_y_mm"], row["reasons"]) for row in clips] == [
        ("measured", "0.6", "0.06", ""),
        ("refused", "", "", "It is damaged."),
    ]
    assert [(row["index"], row["bulb_x_px"]) for row in frames] == [("0", ""), ("2", "100")]
    assert (beats[0]["distension_mm"], tracked_frames[0]["time_s"]) == ("0.5", "0.08")


def test_inputs_with_one_name_never_overwrite_one_another(tmp_path):
    (tmp_path / "clip.json").write_text("the user's own")
    sources = ["a/clip.dcm", "b/clip.dcm", "c/CLIP.avi", "clip-2.png", "../..", "名" * 200]
    write_results(tmp_path, [(measured(source), plain_clip()) for source in sources])
    write_results(tmp_path, [(measured("a/clip.dcm"), plain_clip(level=90))])
    rows = table(tmp_path / "clips.csv")
    assert [row["source"] for row in rows] == [*sources, "a/clip.dcm"]
    assert len({row["result_file"].lower() for row in rows}) == len(list(tmp_path.glob("*.png"))) == len(rows)
    assert all(json.loads((tmp_path / row["result_file"]).read_bytes())["source"] == row["source"] for row in rows)
    assert (tmp_path / "clip.json").read_text() == "the user's own"


def test_measuring_again_replaces_a_result_but_never_a_correction(tmp_path):
    write_results(tmp_path, [(measured(beats=(Beat(0, 2, 6.0, 7.2, 0.5, 0.08),)), plain_clip())])
    write_results(tmp_path, [(measured(frames=(traced(2),), imt_mean_mm=0.7, corrected=True), plain_clip())])
    assert {path.name for path in tmp_path.glob("[!.]*")} == {
        "clip.json",
        "clip-frame-0002.png",
        "clips.csv",
        "frames.csv",
    }
    write_results(tmp_path, [(measured(), plain_clip())])
    assert [row["imt_mean_mm"] for row in table(tmp_path / "clips.csv")] == ["0.7", "0.6"]


def test_each_site_of_a_clip_keeps_its_own_result(tmp_path):
    for site in ({}, {"wall": Wall.NEAR}, {"segment": Segment.BULB}, {"wall": Wall.NEAR, "imt_mean_mm": 0.7}):
        write_results(tmp_path, [(measured(**site), plain_clip())])
    rows = [(row["segment"], row["wall"], row["imt_mean_mm"]) for row in table(tmp_path / "clips.csv")]
    assert rows == [("cca", "far", "0.6"), ("cca", "near", "0.7"), ("bulb", "far", "0.6")]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [("clips.csv", "a,b", "would be overwritten"), (INDEX_FILE, '{"format_version": 99}', "newer")],
)
def test_a_folder_with_other_tables_is_left_alone(tmp_path, name, content, words):
    (tmp_path / name).write_text(content)
    with pytest.raises(CimtError, match=words):
        write_results(tmp_path, [(measured(), plain_clip())])
    assert [path.read_text() for path in tmp_path.iterdir()] == [content]


def test_an_interrupted_run_keeps_its_rows(tmp_path):
    def interrupted():
        yield measured(), plain_clip()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_results(tmp_path, interrupted())
    assert [row["source"] for row in table(tmp_path / "clips.csv")] == ["clip.dcm"]


def test_two_programs_that_write_into_one_folder_lose_no_row(tmp_path):
    turns = Barrier(2, timeout=60)

    def results(name):
        for number in range(5):
            turns.wait()
            yield Result(f"{name}/{number}.dcm", Status.REFUSED), None

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda name: write_results(tmp_path, results(name)), "ab"))
    rows = table(tmp_path / "clips.csv")
    assert sorted(row["source"] for row in rows) == [f"{name}/{number}.dcm" for name in "ab" for number in range(5)]
    assert all(json.loads((tmp_path / row["result_file"]).read_bytes())["source"] == row["source"] for row in rows)


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    texts = ["=1+1", "+1", "-1", "@A1", "\t=1", "'=1", "'quoted", 'a,"b"\nc', "Müller"]
    write_csv(tmp_path / "table.csv", [{"text": text, "number": -0.5} for text in texts], ["text", "number"])
    rows = table(tmp_path / "table.csv")
    assert [row["text"] for row in rows] == [f"'{text}" for text in texts[:6]] + texts[6:]
    assert {row["number"] for row in rows} == {"-0.5"}
    assert [from_text(as_text(text)) for text in texts] == texts
