"""Bland-Altman, box and FROC plots of the scores."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from CIMTAnalysisLib.evaluation.beats import froc
from CIMTAnalysisLib.evaluation.scores import Score, ScoreSeries
from CIMTAnalysisLib.evaluation.summary import by_series
from CIMTAnalysisLib.pipeline import Status
from CIMTAnalysisLib.report.readers.statistics import limits_of_agreement

Groups = Mapping[ScoreSeries, Sequence[Score]]
BOXES = {
    "error_um": "IMT error (µm)",
    "li_polyline_um": "LI polyline distance (µm)",
    "ma_polyline_um": "MA polyline distance (µm)",
    "bulb_error_mm": "Bulb error (mm)",
    "roi_error_mm": "ROI error (mm)",
    "change_um": "Change in IMT (µm)",
}
PANELS_ACROSS = 3


def write_plots(folder: Path, rows: Iterable[Score]) -> None:
    """Write each plot that has data. Remove an earlier run's plot if this run has no data for it."""
    groups = by_series(rows)
    for name, draw in (("bland_altman", _bland_altman), ("boxes", _boxes), ("froc", _froc)):
        if figure := draw(groups):
            figure.savefig(folder / f"{name}.png", dpi=150)
        else:
            (folder / f"{name}.png").unlink(missing_ok=True)


def _having(groups: Groups, field: str) -> Groups:
    kept = {series: [row for row in rows if getattr(row, field) is not None] for series, rows in groups.items()}
    return {series: rows for series, rows in kept.items() if rows}


def _label(series: ScoreSeries) -> str:
    # A dollar sign in a reader's name would start a formula.
    return textwrap.fill(", ".join(filter(None, series.heading)), 50).replace("$", r"\$")


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    across = 2 if count == 4 else min(count, PANELS_ACROSS)
    down = math.ceil(count / across)
    figure = Figure((5 * across, 4 * down), layout="constrained")
    return figure, [figure.add_subplot(down, across, at + 1) for at in range(count)]


def _bland_altman(groups: Groups) -> Figure | None:
    if not (groups := _having(groups, "error_um")):
        return None
    figure, panels = _panels(len(groups))
    for axes, (series, rows) in zip(panels, groups.items(), strict=True):
        imt, reference, errors = np.array([(row.imt_mm, row.reference_mm, row.error_um) for row in rows]).T
        review = np.array([row.status is Status.REVIEW for row in rows])
        means = (imt + reference) / 2
        axes.plot(means[~review], errors[~review], "o", markersize=4, alpha=0.7)
        if review.any():
            axes.plot(means[review], errors[review], "x", markersize=5, label="status review")
        low, high = limits_of_agreement(errors)
        axes.axhline(errors.mean(), color="black", linewidth=1, label=f"bias {errors.mean():.0f} µm, n = {len(rows)}")
        if len(rows) > 1:
            axes.axhline(low, color="grey", linestyle="--", linewidth=1, label=f"limits {low:.0f} to {high:.0f} µm")
            axes.axhline(high, color="grey", linestyle="--", linewidth=1)
        axes.set_title(_label(series), fontsize=10)
        axes.set(xlabel="Mean of the two (mm)", ylabel="IMT minus reference (µm)")
        axes.legend(fontsize=8, ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.17), frameon=False)
    return figure


def _boxes(groups: Groups) -> Figure | None:
    panels = {field: kept for field in BOXES if (kept := _having(groups, field))}
    if not panels:
        return None
    heights = [0.8 + 0.4 * len(kept) for kept in panels.values()]
    figure = Figure((10, sum(heights)), layout="constrained")
    column = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (field, kept) in zip(column, panels.items(), strict=True):
        values = [[getattr(row, field) for row in rows] for rows in kept.values()]
        labels = [f"{_label(series)} (n = {len(rows)})" for series, rows in kept.items()]
        axes.boxplot(values, tick_labels=labels, orientation="horizontal", widths=0.6)
        axes.invert_yaxis()
        axes.set_xlabel(BOXES[field])
        axes.grid(axis="x", alpha=0.3)
    return figure


def _froc(groups: Groups) -> Figure | None:
    """A panel for each group of clips and a curve for each method. A dot marks the pipeline's own choice of frames."""
    groups = {series: rows for series, rows in groups.items() if any(row.beats for row in rows)}
    if not groups:
        return None
    names = list(dict.fromkeys(series.group for series in groups))
    figure, panels = _panels(len(names))
    for series, rows in groups.items():
        axes = panels[names.index(series.group)]
        beats, found, false = np.array([(row.beats, row.beats_found, row.false_frames) for row in rows]).sum(axis=0)
        curve = froc([candidate for row in rows for candidate in row.candidates], beats, len(rows))
        (line,) = axes.step([0, *curve[:, 1]], [0, *curve[:, 2]], where="post", label=_label(series))
        axes.plot(false / len(rows), found / beats, "o", color=line.get_color())
        axes.set(xlabel="False frames per clip", ylabel="Share of beats found within one frame", ylim=(0, 1.03))
    for axes in panels:
        axes.set_xscale("symlog", linthresh=0.1)
        axes.set_xlim(-0.01, max(axes.get_xlim()[1], 1))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.3)
        axes.legend(fontsize=8, loc="lower right")
    return figure
