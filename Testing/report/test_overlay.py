"""What an overlay shows, and what it must never show."""

import cv2
import numpy as np
import pytest
from support.lettering import burn_in_a_name
from support.results import SPACING_MM, TISSUE, curve, measured, plain_clip, plaque, traced

from CIMTAnalysisLib.clip import Region, read_clip
from CIMTAnalysisLib.pipeline import Beat, TrackedFrame, Wall, analyze
from CIMTAnalysisLib.report import crop_to_vessel, draw_overlay
from CIMTAnalysisLib.report.overlay import style, wave
from CIMTAnalysisLib.report.overlay.lettering import find_lettering
from CIMTAnalysisLib.report.overlay.vessel import view_vessel


def drawn(frame, clip=None, **values):
    return draw_overlay(clip or plain_clip(), measured(**{"frames": (frame,)} | values), frame)


def split(picture):
    """The vessel, and all that stands below it. The caption begins with the first row that is wholly black."""
    end = np.flatnonzero(picture.max(axis=(1, 2)) == 0)[0]
    return picture[:end], picture[end:]


def where(picture, colour):
    """The [x, y] of the pixels that have the colour's hue, however much of the grey ground shows through."""
    tint, wanted = (np.subtract(rgb, np.mean(rgb, axis=-1, keepdims=True)) for rgb in (picture, colour))
    strength = np.linalg.norm(tint, axis=-1)
    return np.argwhere((strength > 40) & (tint @ wanted > 0.997 * strength * np.linalg.norm(wanted)))[:, ::-1]


@pytest.mark.parametrize("spacing_mm", [(0.06, 0.06), (0.09, 0.045)])
def test_an_overlay_has_square_millimetres_and_its_curves_lie_on_their_pixels(spacing_mm):
    clip = plain_clip()
    clip.frames[1, 205] = 255
    vessel, _ = split(drawn(traced(), clip, spacing_mm=spacing_mm))
    li, ma = where(vessel, style.LI_COLOUR), where(vessel, style.MA_COLOUR)
    li_row, ma_row, length_px = li[:, 1].mean(), ma[:, 1].mean(), np.ptp(li[:, 0])
    assert length_px / (ma_row - li_row) == pytest.approx(166 * spacing_mm[0] / (10 * spacing_mm[1]), rel=0.03)
    assert vessel[:, 5, 1].argmax() == pytest.approx((li_row + ma_row) / 2, abs=1)
    assert length_px > 3 * 166


@pytest.mark.parametrize(("wall", "rows"), [(Wall.FAR, (200, 210, 100, 90)), (Wall.NEAR, (100, 90, 200, 210))])
def test_both_walls_and_a_distant_plaque_are_drawn_in_place_and_named_in_the_key(wall, rows):
    curves = dict(zip(("li_px", "ma_px", "opposite_li_px", "opposite_ma_px"), map(curve, rows), strict=True))
    vessel, key = split(drawn(traced(**curves), wall=wall, plaques=(plaque(40, 230),)))
    li = where(vessel, style.LI_COLOUR)
    zoom = np.ptp(li[:, 0]) / 166

    def extent_px(colour):
        points = (where(vessel, colour) - (li[:, 0].min(), li[:, 1].mean())) / zoom + (200, rows[0])
        return [*points.min(axis=0), *points.max(axis=0)]

    assert extent_px(style.OPPOSITE_COLOUR) == pytest.approx([200, min(rows[2:]), 366, max(rows[2:])], abs=2)
    assert extent_px(style.PLAQUE_COLOUR) == pytest.approx([40, 230, 90, 260], abs=2)
    listed = (style.LI_COLOUR, style.MA_COLOUR, style.OPPOSITE_COLOUR, style.PLAQUE_COLOUR)
    assert all(len(where(key, colour)) for colour in listed)
    assert not any(len(where(key, colour)) for colour in (style.BULB_COLOUR, style.UNSEEN_COLOUR))


def test_a_plaque_outlined_on_another_frame_moves_with_the_wall():
    frames = (traced(0), traced(1, y=230))
    moved = drawn(frames[1], frames=frames, plaques=(plaque(100, 180, frame=0),))
    assert np.array_equal(moved, drawn(frames[1], plaques=(plaque(100, 210, frame=1),)))


def test_the_diameter_wave_peaks_on_the_widest_frame_and_breaks_where_the_wall_was_lost():
    diameters_mm = {index: 6.5 - abs(index - 10) / 60 for index in range(41) if not 26 <= index <= 34}
    tracked = tuple(TrackedFrame(index, None, 0.6, mm, 7.2, (), (), (), ()) for index, mm in diameters_mm.items())
    picture = drawn(traced(), tracked_frames=tracked, beats=(Beat(0, 40, 6.0, 7.2, 0.5, 0.08, whole=True),))
    assert np.array_equal(picture[: -wave.HEIGHT_PX], drawn(traced()))
    line = picture[-wave.HEIGHT_PX + style.LINE_PX : -style.LINE_PX, :, 0] > 170
    rows, columns = np.nonzero(line)
    frames = np.interp(columns, (columns.min() + 4, columns.max() - 4), (0, 40))
    assert frames[rows == rows.min()].mean() == pytest.approx(10, abs=0.5)
    assert set(np.rint(frames)) == set(diameters_mm)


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
    assert np.array_equal(drawn(frame, named, spacing_mm=spacing_mm), drawn(frame, blank, spacing_mm=spacing_mm))
    crop, (x, y) = crop_to_vessel(named, frame, spacing_mm)
    assert all(crop[round(row) - y, round(column) - x] == TISSUE for column, row in frame.li_px + frame.ma_px)


def test_text_in_the_corner_beside_a_tilted_vessel_is_blacked_out():
    clip = plain_clip()
    clip.frames[:, 130:170, 330:390] = 255
    crop, (x, y) = crop_to_vessel(clip, traced(slope=0.55), SPACING_MM)
    assert y < 150 and x + crop.shape[1] > 390
    assert crop.max() == TISSUE


@pytest.mark.parametrize("corner_px", [(230, 160), (230, 208), (230, 236), (112, 180)])
@pytest.mark.parametrize(("scale", "thickness"), [(0.4, 1), (1.0, 3)])
def test_a_name_on_or_beside_the_wall_is_hidden_under_stripes(corner_px, scale, thickness):
    clip = plain_clip()
    cv2.putText(clip.frames[1], "DOE JOHANNA", corner_px, cv2.FONT_HERSHEY_SIMPLEX, scale, 255, thickness)
    crop, (x, y) = crop_to_vessel(clip, traced(), SPACING_MM)
    assert clip.frames[1, y : y + crop.shape[0], x : x + crop.shape[1]].max() > 200
    assert set(np.unique(crop)) == {0, TISSUE}
    assert all((part == style.HATCH_COLOURS[1]).all(axis=2).any() for part in split(drawn(traced(), clip)))


def test_real_tissue_and_its_calipers_are_untouched_but_a_name_on_them_is_hidden(data):
    rng = np.random.default_rng(0)
    paths = [*sorted(data.glob("cyprus/images/*"))[:40:10], *sorted(data.glob("plaque/images/*"))[1:200:50]]
    results = {clip: analyze(clip, 0.055) for clip in map(read_clip, [*paths, data / "views/longitudinal-1.png"])}
    frames = {clip: result.frames[0] for clip, result in results.items() if result.frames}
    assert len(frames) > 5
    for clip, frame in frames.items():
        view = view_vessel(clip, frame, (0.055, 0.055))
        assert not view.lettering.any(), clip.source
        (x, y), (height, width) = view.origin_px, view.picture.shape
        tissue = clip.frames[0, y : y + height, x : x + width]
        assert np.array_equal(view.picture[view.picture > 0], tissue[view.picture > 0])
        for _ in range(10):
            named, ink = burn_in_a_name(tissue, rng)
            assert np.count_nonzero(ink & ~find_lettering(named)) <= 0.1 * ink.sum(), clip.source
