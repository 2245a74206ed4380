import numpy as np
import pytest
from support.cohorts import fabricate

from CIMTAnalysisLib.pipeline import FrameSource, RoiSource, SpacingSource


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    """A seeded two-arm cohort with every kind of clip: doubtful, refused, without a bulb, a still, with stiffness."""
    rng, clips = np.random.default_rng(0), []
    kinds = [
        *[{"roi_source": RoiSource.BULB}] * 3,
        *[{"roi_source": RoiSource.BEST_SEGMENT, "offset_mm": None, "on_protocol": False}] * 4,
        {"roi_source": RoiSource.BULB, "offset_mm": 9.0, "on_protocol": False, "spacing_source": SpacingSource.RULER},
        {"roi_source": RoiSource.USER, "frame_source": FrameSource.SINGLE_IMAGE, "on_protocol": False},
        {"roi_source": RoiSource.BULB, "lumen_diameter_mm": 6.0, "distension_mm": 0.5, "beta": 6.0},
        {"status": "review"},
        {"imt_mm": None},
    ]
    for number, subject in enumerate(["003", "1003", *map(str, range(10, 28))]):
        arm, start_mm = ("drug", "placebo")[number % 2], rng.uniform(0.5, 0.9)
        for visit, date, change_mm in (("baseline", "2020-01-01", 0), ("year 2", "2022-01-01", 0.05 * (number % 2))):
            for side in ("left", "right"):
                cells = {"subject": subject, "visit": visit, "study_date": date, "side": side, "age": 40 + number}
                values = {"imt_mm": start_mm + change_mm + rng.normal(0, 0.02), "quality": rng.uniform()}
                own = {"file": f"{subject}/{visit}-{side}.dcm", "arm": arm, "site": f"centre {number % 3}"}
                clips.append(cells | values | own | kinds[rng.integers(len(kinds))])
    return fabricate(tmp_path_factory.mktemp("trial"), clips, own_columns=("arm", "site"))
