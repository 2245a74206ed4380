"""The scale of each part of a DICOM picture, and headers that contradict themselves."""

import cv2
import numpy as np
import pydicom
import pytest
from support.clip_files import SPACING_MM, edit_dicom, item, smooth_frames
from support.dicom_writer import write_dicom

from CIMTAnalysisLib.clip import read_clip, read_header
from CIMTAnalysisLib.clip.dicom_calibration import COLOUR_FLOW, M_MODE, SPATIAL_2D, TISSUE, calibration_of

WHOLE, INSET = (0, 0, 64, 48), (20, 10, 50, 30)


def region(box, spacing_mm, low=False, data_type=TISSUE, spatial_format=SPATIAL_2D):
    corners = zip(("MinX0", "MinY0", "MaxX1", "MaxY1"), (box[0], box[1], box[2] - 1, box[3] - 1), strict=True)
    return item(
        RegionSpatialFormat=spatial_format,
        RegionDataType=data_type,
        RegionFlags=2 + low,
        PhysicalUnitsXDirection=3,
        PhysicalUnitsYDirection=3,
        PhysicalDeltaX=spacing_mm / 10,
        PhysicalDeltaY=spacing_mm / 10,
        **{f"RegionLocation{name}": int(value) for name, value in corners},
    )


@pytest.fixture
def read(tmp_path):
    def read(*regions, frames=None, **tags):
        frames = smooth_frames(1) if frames is None else frames
        tags |= {"SequenceOfUltrasoundRegions": list(regions)} if regions else {}
        clip = read_clip(path := write_dicom(tmp_path / "clip.dcm", frames, jpeg_quality=None, tags=tags))
        assert read_header(path).calibration_conflicts == clip.calibration_conflicts
        return clip

    return read


def scales(regions):
    """The spacing of each pixel, or 0. No pixel may be given two."""
    picture = np.zeros((48, 64))
    for one in regions:
        part = picture[one.y0 : one.y1, one.x0 : one.x1]
        assert np.all((part == 0) | np.isclose(part, one.spacing_mm[0]))
        part[:] = one.spacing_mm[0]
    return picture


@pytest.mark.parametrize("order", [1, -1])
def test_an_inset_of_high_priority_has_its_own_scale_and_the_rest_keeps_the_other(read, order):
    clip = read(*[region(WHOLE, 0.08, low=True), region(INSET, 0.04)][::order])
    expected = np.full((48, 64), 0.08)
    expected[10:30, 20:50] = 0.04
    assert scales(clip.regions) == pytest.approx(expected)
    assert clip.calibration_conflicts == ()


def test_no_pixel_is_given_a_scale_other_than_that_of_the_region_on_top():
    random, covered = np.random.default_rng(0), []
    for _ in range(200):
        boxes = [(*random.integers(0, 25, 2), random.integers(30, 65), random.integers(30, 49)) for _ in range(3)]
        boxes = list({(x1 - x0) * (y1 - y0): (x0, y0, x1, y1) for x0, y0, x1, y1 in boxes}.items())
        layers = [(bool(random.integers(2)), -area, box, random.choice([0.04, 0.06, 0.08])) for area, box in boxes]
        expected = np.zeros((48, 64))
        for _, _, (x0, y0, x1, y1), spacing_mm in sorted(layers):
            expected[y0:y1, x0:x1] = spacing_mm
        declared = [region(box, spacing_mm, low=not high) for high, _, box, spacing_mm in layers]
        regions, _ = calibration_of(item(Rows=48, Columns=64, SequenceOfUltrasoundRegions=declared), (64, 48), None)
        found = scales(regions)
        assert np.allclose(found[found > 0], expected[found > 0])
        covered.append(np.count_nonzero(found) / np.count_nonzero(expected))
    assert min(covered) > 0.8  # Only slivers are left out.


def test_an_m_mode_strip_is_cut_out_of_the_tissue_but_a_colour_box_of_the_same_scale_is_not(read):
    strip = region((0, 30, 64, 48), 0.06, spatial_format=M_MODE)
    box_past_the_edge = region((40, 10, 90, 20), 0.06, data_type=COLOUR_FLOW)
    clip = read(region(WHOLE, 0.06, low=True), strip, box_past_the_edge)
    assert [(one.x0, one.y0, one.x1, one.y1) for one in clip.regions] == [(0, 0, 64, 30)]
    assert clip.calibration_conflicts == ()


def test_the_halves_of_a_split_screen_may_share_a_column(read):
    clip = read(region((0, 0, 33, 48), 0.06), region((32, 0, 64, 48), 0.04))
    assert scales(clip.regions)[0, [0, -1]] == pytest.approx([0.06, 0.04])
    assert clip.calibration_conflicts == ()


@pytest.mark.parametrize(
    ("regions", "tags", "words"),
    [
        ([region(WHOLE, 0.08), region(INSET, 0.04)], {}, "two scales, 0.04 mm per pixel and 0.08"),
        ([region(WHOLE, 0.08), region(INSET, 0.04, low=True)], {}, "two scales"),
        (
            [region(WHOLE, 0.06)],
            {"PixelSpacing": [0.05, 0.05]},
            "says 0.06 mm per pixel, but its Pixel Spacing says 0.05",
        ),
        ([region(WHOLE, 0.06)], {"PixelAspectRatio": [4, 5]}, "Pixel Aspect Ratio says 1.25"),
        ([], {"PixelSpacing": [0.05, 0.05], "PixelAspectRatio": [4, 5]}, "Pixel Aspect Ratio says 1.25"),
        ([region((0, 0, 51, 38), 0.06)], {}, "enlarged"),
    ],
)
def test_a_contradiction_is_put_into_words(read, regions, tags, words):
    (conflict,) = read(*regions, **tags).calibration_conflicts
    assert words in conflict


@pytest.mark.parametrize("pixel_spacing", [(0.0604, 0.0604), (1, 1), (0.006, 0.006), (0.2646, 0.2646)])
def test_a_pixel_spacing_that_is_rounded_or_plainly_no_calibration_contradicts_nothing(read, pixel_spacing):
    clip = read(region(WHOLE, 0.06), PixelSpacing=list(pixel_spacing), PixelAspectRatio=[1, 1])
    assert (clip.spacing_mm, clip.calibration_conflicts) == (pytest.approx((0.06, 0.06)), ())


def test_a_spacing_that_changes_between_frames_is_no_calibration(read):
    groups = [item(PixelMeasuresSequence=[item(PixelSpacing=[mm, mm])]) for mm in (0.05, 0.06)]
    clip = read(frames=smooth_frames(2), PerFrameFunctionalGroupsSequence=groups)
    assert clip.regions == ()
    assert "changes from frame to frame" in clip.calibration_conflicts[0]


@pytest.mark.parametrize(("factor", "conflicts"), [(1, 0), (1.1, 1), (1.5, 1), (2, 1)])
def test_an_enlarged_screen_is_noticed_by_its_echoes_outside_the_region(read, factor, conflicts):
    screen = np.zeros((300, 400), np.uint8)
    speckle = cv2.GaussianBlur(np.random.default_rng(0).uniform(0, 200, (220, 280)), (0, 0), 1)
    screen[40:260, 60:340] = speckle
    screen[:, 342:] = 60  # A side panel.
    frames = cv2.resize(screen, None, fx=factor, fy=factor)[None]
    assert len(read(region((60, 40, 340, 260), 0.06), frames=frames).calibration_conflicts) == conflicts
    assert read(region((150, 110, 250, 200), 0.06), frames=screen[None]).calibration_conflicts == ()


def test_a_picture_that_was_shrunk_after_calibration_has_none(read):
    assert read(region((0, 0, 65, 48), 0.06)).regions[0].x1 == 64
    assert read(region((0, 0, 80, 60), 0.06), PixelSpacing=[0.05, 0.06]).regions == ()


def test_pixel_spacing_and_the_aspect_ratio_list_the_rows_first(read):
    assert read(PixelSpacing=[0.05, 0.06]).spacing_mm == SPACING_MM
    assert read(PixelSpacing=[1, 1]).spacing_mm is None
    assert read(PixelAspectRatio=[4, 5]).pixel_aspect == 1.25


def test_a_spacing_like_a_print_resolution_is_believed_from_a_scanner_but_not_from_a_converter(read, tmp_path):
    assert read(PixelSpacing=[0.0635, 0.0635]).spacing_mm == (0.0635, 0.0635)
    edit_dicom(tmp_path / "clip.dcm", SOPClassUID=pydicom.uid.SecondaryCaptureImageStorage)
    assert read_clip(tmp_path / "clip.dcm").spacing_mm is None
    assert read(PixelSpacing=[0.0847, 0.0847], ConversionType="WSD").spacing_mm is None
