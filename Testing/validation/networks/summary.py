"""The published figures, from the rows of each table. A value that is NaN is a refusal."""

from collections import defaultdict
from itertools import combinations

import numpy as np

from CIMTAnalysisLib.stages.roi.plaque import MAX_THICKNESS_MM


def column(rows, name):
    return np.array([row[name] for row in rows], float)


def grouped(rows, *names):
    groups = defaultdict(list)
    for row in rows:
        groups[" ".join(row[name] for name in names)].append(row)
    return sorted(groups.items())


def share(flags):
    return f"{int(np.sum(flags))} of {len(flags)} ({np.sum(flags) / max(len(flags), 1):.0%})"


def errors(error_mm):
    known = 1000 * error_mm[np.isfinite(error_mm)]
    refused = f"{len(error_mm) - len(known)} of {len(error_mm)} refused"
    if not len(known):
        return refused
    return f"{np.abs(known).mean():.0f} µm (median {np.median(np.abs(known)):.0f}, bias {known.mean():.0f}); {refused}"


def plaque(rows):
    thick, empty = [r for r in rows if r["mask_mm"] > MAX_THICKNESS_MM], [r for r in rows if not r["mask_mm"]]
    if thick:
        found, dice = share(column(thick, "found")), column(thick, "dice").mean()
        yield f"mask over 1.5 mm: found in {found}; mean Dice {dice:.2f}"
    yield f"empty mask: reported in {share(column(empty, 'reported'))}"


def mask_walls(rows):
    for site, group in grouped(rows, "site"):
        error_mm = column(group, "error_mm")
        yield f"{site}: within 0.3 mm in {share(np.abs(error_mm) <= 0.3)}; {errors(error_mm)}"


def segments(rows):
    for segment, group in [*grouped(rows, "segment"), ("all", rows)]:
        refused = sum(row["status"] == "refused" for row in group)
        yield f"{segment}: right in {share(column(group, 'right'))}; {refused} refused"
    yield f"`measured` in a wrong place: {share([not r['right'] for r in rows if r['status'] == 'measured'])}"


def statuses(rows):
    for status in ("measured", "review", "refused"):
        yield f"{status}: {share([row['status'] == status for row in rows])}"
    yield f"`measured` when turned upside down: {share([row['upside_down'] == 'measured' for row in rows])}"


def bulbs(rows):
    has_bulb = column(rows, "labelled_side") != 0
    yield f"origin within 3 mm in {share(column(rows, 'error_mm')[has_bulb] <= 3)}"
    yield f"a false bulb in {share(column(rows, 'side')[~has_bulb] != 0)}"


def simulated_sites(rows):
    for name, group in grouped(rows, "group", "site"):
        measured = [row for row in group if row["status"] == "measured"]
        yield f"{name}: {errors(column(group, 'error_mm'))}"
        yield f"  the {len(measured)} that are `measured`: {errors(column(measured, 'error_mm'))}"


def adjusted_mm(error_mm, subjects):
    """Each error less the mean error of the other subjects."""
    return np.array([e - np.nanmean(error_mm[subjects != s]) for e, s in zip(error_mm, subjects, strict=True)])


def cyprus(rows):
    error_mm = column(rows, "error_mm")
    yield f"unadjusted: {errors(error_mm)}"
    yield f"adjusted on the other subjects: {errors(adjusted_mm(error_mm, np.array([r['subject'] for r in rows])))}"


def looks(rows):
    imt_um = {look: 1000 * column(group, "imt_mm") for look, group in grouped(rows, "look")}
    apart = {f"{a} and {b}": imt_um[a] - imt_um[b] for a, b in combinations(imt_um, 2)}
    for name, statistic in (("of the means", lambda d: abs(np.nanmean(d))), ("per wall", lambda d: np.nanmean(abs(d)))):
        worst = max(apart, key=lambda pair, statistic=statistic: statistic(apart[pair]))
        yield f"largest difference {name}: {statistic(apart[worst]):.0f} µm, between {worst}"
    yield f"refused: {share(np.isnan(column(rows, 'imt_mm')))}"


def widening(rows):
    change_um = 1000 * column(rows, "change_mm")
    known = change_um[np.isfinite(change_um)]
    yield f"50 µm is read as {known.mean():.0f} µm, SD {known.std(ddof=1):.1f}, on {len(known)} of {len(rows)}"


SUMMARIES = {
    "plaque": plaque,
    "mask_walls": mask_walls,
    "segments": segments,
    "bulbs": bulbs,
    "simulated_sites": simulated_sites,
    "cyprus": cyprus,
    "simulated_looks": looks,
    "real_looks": looks,
    "widening": widening,
    "statuses": statuses,
}
