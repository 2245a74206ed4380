"""Every value that a reader, or the software, gave a CCA's far wall: the raw material of agreement figures."""

from collections import defaultdict
from pathlib import Path

from CIMTAnalysisLib.cohort.standing import why_void
from CIMTAnalysisLib.cohort.study import Cohort
from CIMTAnalysisLib.cohort.tables.visits import visits_of
from CIMTAnalysisLib.report.readers import Reading

AUTOMATIC = "automatic"


def readings(folder: str | Path) -> list[Reading]:
    """A reading for each clip, reader and sitting. Undone, rejected and outdated decisions give none.

    A subject's visits come in their order. For each clip the software's value is first, then the oldest reading.
    """
    cohort = Cohort(folder)
    names: dict[str, str] = {}  # A reader is one person however they capitalise their name.
    by_pixels = defaultdict(list)
    for one in cohort.decisions():
        names.setdefault(one.reader.casefold(), one.reader)
        if one.site.is_primary:
            by_pixels[one.picture.pixels].append(one)
    rows = []
    for subject, items in cohort.by_subject().items():
        for visit, item in ((each, item) for each in visits_of(items) for item in each.items):
            if item.is_primary and (seen := item.measurement):
                place = (item.entry.file, subject, f"{visit.label} {visit.study_date}".strip(), str(item.entry.side))
                values_mm = {(AUTOMATIC, "", False): seen.summary.imt_mean_mm}
                for one in by_pixels[seen.picture.pixels]:
                    holds = one.picture.is_same(seen.picture) and not why_void(one, item.entry.site, seen)
                    reading = names[one.reader.casefold()], one.sitting, one.from_scratch
                    values_mm[reading] = one.imt_mean_mm if holds else None
                rows += [
                    Reading(*place, reader, bool(sitting), value_mm, from_scratch, sitting)
                    for (reader, sitting, from_scratch), value_mm in values_mm.items()
                    if value_mm is not None
                ]
    return rows
