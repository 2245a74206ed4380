"""What Reload and Test checks: the simulated sample against its truth, then a drag."""

from unittest import TestCase

import numpy as np

from CIMTAnalysisLib.geometry import point_distances
from CIMTAnalysisLib.pipeline import Status
from CIMTAnalysisLib.scene.display.shapes import MarkupRole
from CIMTAnalysisLib.scene.display.style import read_points
from CIMTAnalysisLib.scene.logic import SAMPLE_NAME, Logic
from CIMTAnalysisLib.simulation import sample_clip

IMT_TOLERANCE_MM = 0.05
CURVE_TOLERANCE_MM = 0.1
BULB_TOLERANCE_MM = 3.0
DRAG_MM = 0.4


def check_sample(test: TestCase, logic: Logic) -> None:
    sample = sample_clip()
    node = logic.add_clip(sample.clip, SAMPLE_NAME)
    result = logic.analyze(node)
    analysis = logic.analysis(node)
    image, markups, spacing_mm = analysis.image, analysis.markups, np.array(sample.clip.spacing_mm)
    test.assertIs(result.status, Status.MEASURED, result.reasons)
    test.assertEqual(len(result.frames), min(3, len(sample.euf_indices)))

    for frame in result.frames:
        test.assertLessEqual(min(abs(frame.index - true) for true in sample.euf_indices), 1)
        true_mm = sample.imt_mm(frame.index, (frame.roi_px[0], frame.roi_px[2]))
        test.assertAlmostEqual(frame.imt_mean_mm, true_mm, delta=IMT_TOLERANCE_MM)
        image.go_to(frame.index)
        wall = sample.wall(frame.index)
        for role, true_px in ((MarkupRole.LI, wall.li_px), (MarkupRole.MA, wall.ma_px)):
            drawn_px = read_points(markups.node_on(role, frame.index), image, frame.index)
            test.assertLess(point_distances(drawn_px * spacing_mm, true_px * spacing_mm).mean(), CURVE_TOLERANCE_MM)
        test.assertIsNotNone(frame.bulb_px)
        bulb_px = read_points(markups.node_on(MarkupRole.BULB, frame.index), image, frame.index)[0]
        test.assertLess(np.hypot(*(bulb_px - wall.bulb_px) * spacing_mm), BULB_TOLERANCE_MM)

    first = result.frames[0]
    image.go_to(next(index for index in range(image.frame_count) if index not in analysis.state.frames))
    test.assertEqual({each.GetNumberOfControlPoints() for role in markups.shapes for each in markups.nodes(role)}, {0})

    image.go_to(first.index)
    curve = markups.node_on(MarkupRole.MA, first.index)
    assert curve is not None
    middle = curve.GetNumberOfControlPoints() // 2
    deeper_px = read_points(curve, image, first.index)[middle] + (0, DRAG_MM / spacing_mm[1])
    curve.InvokeEvent(curve.PointStartInteractionEvent)
    curve.SetNthControlPointPosition(middle, *image.to_local(first.index, deeper_px)[0])
    curve.InvokeEvent(curve.PointEndInteractionEvent)

    corrected = logic.result(node)
    assert corrected is not None
    test.assertGreater(corrected.frames[0].imt_mean_mm, first.imt_mean_mm + 0.01)
    test.assertLess(point_distances(deeper_px[None], np.array(corrected.frames[0].ma_px))[0], 0.01)
    test.assertEqual(corrected.automatic_imt_mean_mm, result.imt_mean_mm)
    test.assertEqual(logic.undo(node), result)
