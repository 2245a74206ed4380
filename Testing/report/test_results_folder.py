"""What `--out` and the panel's export write."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import cv2
import numpy as np
import pytest

from CIMTAnalysisLib.clip import Clip, Region
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Beat, FrameResult, Result, Status, TrackedFrame
from CIMTAnalysisLib.report import crop_to_vessel, draw_overlay, result_json, write_csv, write_results
from CIMTAnalysisLib.report.files import as_text, from_text
from CIMTAnalysisLib.report.folder import INDEX_FILE
from CIMTAnalysisLib.report.overlay import CAPTION_PX, LI_COLOUR, MA_COLOUR

SPACING_MM = (0.06, 0.06)
TISSUE = 60


def traced(index=1, y=200.0, slope=0.0, **values):
    """A wall 10 pixels thick, from column 200 to column 366."""
    x = np.linspace(200, 366, 60)
    li, ma = (tuple(zip(x.tolist(), (y + slope * (x - 200) + depth).tolist(), strict=True)) for depth in (0, 10))
    numbers = (0.6, 0.6, 0.6, 0.6, 0.0, 10.0, 0.9)
    return replace(
        FrameResult(index, None, (200, 150, 366, 250), li, ma, (0.6,) * 60, (True,) * 60, *numbers), **values
    )


def measured(source="clip.dcm", **values):
    result = Result(source, Status.MEASURED, spacing_mm=SPACING_MM, imt_mean_mm=0.6, frames=(traced(),))
    return replace(result, **values)


def plain_clip(level=TISSUE, **values):
    return Clip(np.full((3, 400, 600), level, np.uint8), **values)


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


@pytest.mark.parametrize("spacing_mm", [(0.06, 0.06), (0.09, 0.045)])
def test_an_overlay_has_square_millimetres_and_its_curves_lie_on_their_pixels(spacing_mm):
    clip = plain_clip()
    clip.frames[1, 205] = 255
    picture = draw_overlay(clip, traced(), spacing_mm)[:-CAPTION_PX].astype(int)
    rows = np.arange(len(picture))
    tint = picture[..., 2] - picture[..., 0]
    assert LI_COLOUR[2] > LI_COLOUR[0] and MA_COLOUR[2] < MA_COLOUR[0]
    li_row, ma_row = (np.average(rows, weights=np.maximum(sign * tint[:, 450], 0)) for sign in (1, -1))
    length_px = np.count_nonzero((tint > 30).any(axis=0))
    assert length_px / (ma_row - li_row) == pytest.approx(166 * spacing_mm[0] / (10 * spacing_mm[1]), rel=0.03)
    assert picture[:, 5, 1].argmax() == pytest.approx((li_row + ma_row) / 2, abs=1)
    assert length_px > 3 * 166


@pytest.mark.parametrize(
    ("frame", "spacing_mm", "regions"),
    [
        (traced(y=170, interadventitial_diameter_mm=7.2), SPACING_MM, ()),
        (traced(y=130, slope=0.5, bulb_px=(160.0, 112.0)), SPACING_MM, (Region(0, 40, 600, 400, SPACING_MM),)),
        (traced(), (0.006, 0.006), ()),
    ],
)
def test_nothing_from_the_screens_margins_reaches_an_overlay(frame, spacing_mm, regions):
    blank, named = plain_clip(regions=regions), plain_clip(regions=regions)
    named.frames[:, :40] = named.frames[:, 360:] = named.frames[:, :, :90] = named.frames[:, :, 480:] = 255
    assert np.array_equal(draw_overlay(named, frame, spacing_mm), draw_overlay(blank, frame, spacing_mm))
    crop, (x, y) = crop_to_vessel(named, frame, spacing_mm)
    assert all(crop[round(row) - y, round(column) - x] == TISSUE for column, row in frame.li_px + frame.ma_px)


def test_text_in_the_corner_beside_a_tilted_vessel_is_blacked_out():
    clip = plain_clip()
    clip.frames[:, 130:170, 330:390] = 255
    crop, (x, y) = crop_to_vessel(clip, traced(slope=0.55), SPACING_MM)
    assert y < 150 and x + crop.shape[1] > 390
    assert crop.max() == TISSUE


@pytest.mark.parametrize("slope", [0.0, 0.3])
@pytest.mark.parametrize("baseline_px", [-40, -10, 34])
def test_a_name_typed_beside_the_wall_is_erased_and_the_wall_is_not(slope, baseline_px):
    clip, frame = plain_clip(), traced(slope=slope)
    baseline_px += 200 + round(slope * (90 if baseline_px > 0 else 30))
    cv2.putText(clip.frames[1], "DOE 4711", (230, baseline_px), cv2.FONT_HERSHEY_SIMPLEX, 0.4, 255)
    clip.frames[1, 205, 202] = 254
    crop, (x, y) = crop_to_vessel(clip, frame, SPACING_MM)
    assert np.count_nonzero(clip.frames[1, y : y + crop.shape[0], x : x + crop.shape[1]] > TISSUE) > 80
    assert np.argwhere(crop > TISSUE).tolist() == [[205 - y, 202 - x]]
