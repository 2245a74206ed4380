"""A small simulated trial with two arms and two visits, whose treatment effect is known."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.simulation.anatomy import Anatomy
from CIMTAnalysisLib.simulation.clips import simulate_clip

CONTROL_ARM, TREATED_ARM = "placebo", "treatment"
BASELINE, FOLLOW_UP = "baseline", "year 2"
CHANGES_MM = {CONTROL_ARM: 0.04, TREATED_ARM: -0.02}
"""Each arm's mean change of the IMT. The effect is larger than a real drug's, so that a few subjects show it."""
EFFECT_MM = CHANGES_MM[TREATED_ARM] - CHANGES_MM[CONTROL_ARM]
SUBJECTS_PER_ARM = 6
CHANGE_SD_MM = 0.01
_FIRST_SCAN, _FOLLOW_UP_DAYS = date(2022, 3, 1), 730
_SIZE_PX, _SPACINGS_MM = (560, 400), (0.06, 0.065, 0.07)


@dataclass(frozen=True)
class TrialScan:
    """An end-diastolic still of one common carotid artery."""

    subject: str
    arm: str
    sex: str
    age_years: int
    visit: str
    study_date: date
    side: str
    anatomy: Anatomy
    spacing_mm: float
    seed: int

    def picture(self) -> Picture:
        """The scanner's screen. Only its depth ruler tells the scale, as in a picture that was saved as a file."""
        spacing_mm = (self.spacing_mm, self.spacing_mm)
        return simulate_clip(self.seed, 1, _SIZE_PX, spacing_mm, ecg=False, **vars(self.anatomy)).clip.frames[0]


def simulate_trial(seed: int = 0) -> list[TrialScan]:
    """Both arteries of each subject at both visits. An artery keeps its shape, and each scan has its own speckle."""
    rng, scans = np.random.default_rng(seed), []
    # The subjects differ in their change, but each arm's mean is exactly the stated one.
    deviations_mm = rng.normal(0, CHANGE_SD_MM, (SUBJECTS_PER_ARM, len(CHANGES_MM)))
    deviations_mm -= deviations_mm.mean(axis=0)
    for number, deviation_mm in enumerate(deviations_mm.ravel()):
        arm, sex = list(CHANGES_MM)[number % 2], ("female", "male")[number // 2 % 2]
        age_years, first_day = int(rng.integers(45, 70)), _FIRST_SCAN + timedelta(9 * number)
        last_day = first_day + timedelta(_FOLLOW_UP_DAYS + int(rng.integers(-20, 21)))
        visits = [
            (age_years, BASELINE, first_day, 0.0),
            (age_years + 2, FOLLOW_UP, last_day, CHANGES_MM[arm] + deviation_mm),
        ]
        for side in ("left", "right"):
            imt_mm, lumen_mm = 0.2 + 0.009 * age_years + rng.normal(0, 0.05), rng.uniform(5.6, 6.8)
            artery = Anatomy(lumen_mm=lumen_mm, bulb_side=-1, bulb_share=0.3)
            for age, visit, day, change_mm in visits:
                anatomy = replace(artery, imt_mm=imt_mm + change_mm, tilt_deg=rng.normal(0, 2))
                looks = float(rng.choice(_SPACINGS_MM)), int(rng.integers(2**31))
                scans.append(TrialScan(f"{number + 1:03d}", arm, sex, age, visit, day, side, anatomy, *looks))
    return scans
