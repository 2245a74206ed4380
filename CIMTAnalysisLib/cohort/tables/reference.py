"""Age and sex percentiles of Diaz et al. 2018 (doi 10.1155/2018/8086714): 1,012 healthy Argentinians."""

from statistics import NormalDist

from CIMTAnalysisLib.cohort.manifest.entries import Sex

AGE_RANGE_YEARS = (11, 81)
_MEAN_MM = {Sex.MALE: (0.42, 8.14e-5), Sex.FEMALE: (0.40, 8.20e-5)}
_SD_MM = {Sex.MALE: (0.059, 1.09e-5), Sex.FEMALE: (0.0467, 1.63e-5)}
"""The mean and the SD are each a constant plus a factor times the age squared."""


def percentile(imt_mm: float, age_years: float, sex: Sex) -> float:
    """The percentile of the mean IMT of both sides. The age must lie within `AGE_RANGE_YEARS`."""
    mean_mm, sd_mm = (constant + factor * age_years**2 for constant, factor in (_MEAN_MM[sex], _SD_MM[sex]))
    return 100 * NormalDist(mean_mm, sd_mm).cdf(imt_mm)
