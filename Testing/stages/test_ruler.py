import cv2
import numpy as np
import pytest
from support.ruler_screens import DEVELOPMENT_STYLES, exported, ruler_screen

from CIMTAnalysisLib.clip import read_clip
from CIMTAnalysisLib.simulation.screen import draw_text
from CIMTAnalysisLib.stages.ruler import find_ruler, find_rulers


def screen(*tissue_columns):
    """A black screen of 800 x 600 with speckle in the given ranges of columns."""
    picture = np.zeros((600, 800), np.uint8)
    speckle = cv2.resize(np.random.default_rng(0).integers(20, 110, (150, 80), np.uint8), (800, 600))
    for left, right in tissue_columns or [(150, 650)]:
        picture[60:520, left:right] = speckle[60:520, left:right]
    return picture


def with_ticks(picture, x, tick_px, first=60, last=520, length=5, grey=220):
    for y in np.arange(first, last, tick_px).round().astype(int):
        picture[y : y + 2, x : x + length] = grey
    return picture


def spacings(picture):
    return [ruler.tick_px for ruler in find_rulers(picture)]


@pytest.mark.parametrize("seed", range(25))
def test_any_spacing_is_read_to_a_fraction_of_a_pixel_and_each_tick_is_placed(seed):
    rng = np.random.default_rng(seed)
    tick_px, first, x = rng.uniform(9, 130), rng.uniform(60, 68), int(rng.choice([0, 130, 630, 660, 795]))
    ruler = find_ruler(with_ticks(screen(), x, tick_px, first))
    rows = np.arange(first, 520, tick_px)
    assert ruler.is_vertical
    assert ruler.tick_px == pytest.approx(tick_px, rel=0.003)
    np.testing.assert_allclose(np.array(ruler.ticks_px)[:, 1], rows.round() + 0.5, atol=0.5)
    np.testing.assert_allclose(np.array(ruler.ticks_px)[:, 0], x + 2, atol=2)


@pytest.mark.parametrize("scale", [0.7, 1.25, 2, 3.1])
def test_resizing_and_flipping_move_the_ticks_with_the_picture(scale):
    picture = cv2.resize(with_ticks(screen(), 660, 41.3), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    ruler = find_ruler(picture)
    assert ruler.tick_px == pytest.approx(41.3 * scale, rel=0.003)
    assert np.divide(ruler.ticks_px[0], scale) == pytest.approx((662, 60.5), abs=2.5)
    assert spacings(picture[::-1, ::-1]) == pytest.approx([ruler.tick_px], rel=0.002)


@pytest.mark.parametrize("per_major", [2, 4, 5, 10])
@pytest.mark.parametrize("has_spine", [False, True])
def test_faint_minor_ticks_give_the_spacing(per_major, has_spine):
    picture = with_ticks(with_ticks(screen(), 660, 110 / per_major, length=4, grey=70), 660, 110, length=12)
    picture[60:520, 660] |= np.uint8(200 * has_spine)
    assert spacings(picture) == pytest.approx([110 / per_major], rel=0.003)


def test_ticks_too_fine_to_follow_do_not_leave_the_major_ones_as_the_answer():
    assert spacings(with_ticks(with_ticks(screen(), 660, 5), 660, 25, length=12)) == []


def test_every_second_tick_may_have_another_shape():
    picture = with_ticks(screen(), 660, 110, first=115, length=2)
    for y in range(60, 520, 110):
        cv2.drawMarker(picture, (660, y), 220, cv2.MARKER_CROSS, 7)
    assert spacings(picture) == pytest.approx([55], rel=0.003)


def test_unreadable_ticks_between_the_clear_ones_never_give_twice_the_spacing():
    rings, bright = with_ticks(screen(), 660, 110, first=115, length=2), screen()
    for y in range(60, 520, 110):
        cv2.circle(rings, (660, y), 3, 220)
        bright[y + 40 : y + 70, 150:650] = 200
    for picture in (rings, with_ticks(bright, 630, 55, grey=200)):
        assert spacings(picture) in ([], pytest.approx([55], rel=0.003))


def test_a_split_screen_has_a_ruler_for_each_scale():
    panes = (40, 370), (420, 750)
    assert spacings(with_ticks(with_ticks(screen(*panes), 390, 80), 770, 52)) == pytest.approx([52, 80], rel=0.003)
    assert spacings(with_ticks(with_ticks(screen(*panes), 390, 52), 770, 52)) == pytest.approx([52], rel=0.003)


def test_marks_along_the_bottom_are_a_ruler_unless_they_time_a_trace():
    picture = screen()
    picture[580:586, 150:650:45] = 220
    ruler = find_ruler(picture)
    assert (ruler.tick_px, ruler.is_vertical) == (pytest.approx(45), False)
    assert ruler.ticks_px[0] == pytest.approx((150, 582.5), abs=2.5)
    assert spacings(with_ticks(picture.copy(), 660, 60)) == pytest.approx([60])
    columns = np.arange(150, 650)
    cv2.polylines(picture, [np.column_stack([columns, 560 - 20 * (columns % 140 < 4)]).astype(np.int32)], False, 180)
    assert find_ruler(picture) is None


def test_a_dotted_line_through_the_tissue_is_no_ruler_even_where_it_crosses_a_black_lumen():
    assert spacings(with_ticks(screen(), 400, 20, length=2)) == []
    picture = screen()
    picture[180:400] = 0
    assert spacings(with_ticks(picture, 400, 12, 185, 395, length=2)) == []


def test_a_velocity_axis_is_no_ruler():
    picture = with_ticks(np.zeros((600, 800), np.uint8), 700, 30, 250, 560)
    assert spacings(picture) == pytest.approx([30])
    picture[430, 50:706] = 200
    assert spacings(picture) == []
    picture[380:429, 50:690] = np.random.default_rng(0).integers(100, 220, (49, 640))
    assert spacings(picture) == []


def test_the_ends_of_a_menus_dividing_lines_are_no_ruler():
    assert spacings(with_ticks(screen(), 10, 50, length=110)) == []


@pytest.mark.parametrize("line", ["- GAIN", "0.52 cm", "+ 0.61", "TI: 0.4"])
@pytest.mark.parametrize("pitch_px", [14, 22, 34])
def test_a_column_of_text_is_no_ruler(line, pitch_px):
    picture = screen()
    for y in range(70, 500, pitch_px):
        draw_text(picture, line, (20, y), 12)
    assert spacings(picture) == []


def test_the_knobs_of_a_straight_gain_curve_are_no_ruler():
    picture = screen()
    picture[60:516, 690] = 200
    for y in range(60, 520, 65):
        cv2.circle(picture, (690, y), 2, 200, cv2.FILLED)
    assert spacings(picture) == []


def test_simulated_rulers_are_mostly_found_and_never_misread():
    styles, found = [*DEVELOPMENT_STYLES.values(), None, None], []
    for seed in range(90):
        rng = np.random.default_rng([3, seed])
        made = exported(ruler_screen(rng, styles[seed % len(styles)]), rng)
        read = spacings(made.picture)
        assert read == [] or read == pytest.approx([made.tick_px], rel=0.01), seed
        found += read
    assert len(found) >= 60


@pytest.mark.parametrize("shape", [(1, 1), (63, 500), (64, 64), (65, 900), (900, 67), (301, 403)])
def test_noise_and_blank_pictures_of_any_shape_have_no_ruler(shape):
    rng = np.random.default_rng(0)
    for picture in (rng.integers(256, size=shape), 255 * (rng.random(shape) < 0.002), np.zeros(shape)):
        assert find_ruler(picture.astype(np.uint8)) is None


def test_any_crop_of_a_screen_gives_its_ruler_or_none():
    for seed in range(40):
        rng = np.random.default_rng([4, seed])
        made = ruler_screen(rng, DEVELOPMENT_STYLES[rng.choice(list(DEVELOPMENT_STYLES))])
        top, left, bottom, right = (rng.uniform(0, 0.3, 4) * len(made.picture)).astype(int) + 1
        read = spacings(made.picture[top:-bottom, left:-right])
        assert read in ([], pytest.approx([made.tick_px], rel=0.01)), seed


def test_every_cyprus_ruler_gives_its_calibration(data):
    for path in sorted(data.glob("cyprus/images/*")):
        spacing_mm = float((data / "cyprus" / "CF" / f"{path.stem}_CF.txt").read_text())
        assert spacings(read_clip(path).frames[0]) == pytest.approx([5 / spacing_mm], rel=0.003), path.name


@pytest.mark.parametrize(
    ("name", "tick_mm"),
    [
        ("dicom/palette-16bit-split-screen.dcm", 10),
        ("dicom/palette-rle-two-regions.dcm", 10),
        ("dicom/ybr422-linear-probe.dcm", 5),
        ("ecg-loops/toshiba-1.dcm", 10),
    ],
)
def test_other_scanners_rulers_agree_with_their_headers(data, name, tick_mm):
    clip = read_clip(data / name)
    assert spacings(clip.frames[0]) == pytest.approx([tick_mm / clip.spacing_mm[1]], rel=0.003)
