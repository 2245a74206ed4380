"""The same plaque pictures through the whole pipeline, which adds its own rules and a status to the networks' maps."""

import numpy as np
from validation.networks.masks import is_in_segment, plaque_row, segments_in_view

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.pipeline import Analyzer, Options, Segment, Wall


def score_results(example, models):
    """Pairs of a table's name and a row for it."""
    analyzer = Analyzer(Clip(example.picture[None]), Options(example.spacing_mm, models=str(models.folder)))
    yield "pipeline_plaque", plaque_row(example, [np.array(plaque.outline_px) for plaque in analyzer.run().plaques])
    for segment, labelled in segments_in_view(example):
        result = analyzer.for_site(Segment(segment), Wall.FAR).run()
        roi_px = np.array(result.frames[0].ma_px if result.frames else [])
        right = is_in_segment(example, labelled, roi_px)
        yield (
            "pipeline_segments",
            {"segment": segment, "placed": len(roi_px) > 0, "right": right, "status": result.status},
        )
