"""Fills the report's template. Clips are embedded as JSON and drawn page by page, so a large report opens quickly."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from CIMTAnalysisLib.report.files import write_atomically
from CIMTAnalysisLib.report.html import groups, words
from CIMTAnalysisLib.report.html.flow import Flow
from CIMTAnalysisLib.report.html.histogram import Histogram
from CIMTAnalysisLib.report.html.methods import methods_paragraphs
from CIMTAnalysisLib.report.html.rows import ReportRow, StudyFacts, script_json

if TYPE_CHECKING:
    from jinja2 import Template

_NO_STUDY = StudyFacts()


def write_report(path: Path, rows: Sequence[ReportRow], study: StudyFacts = _NO_STUDY) -> None:
    write_atomically(path, report_html(rows, study).encode())


def report_html(rows: Sequence[ReportRow], study: StudyFacts = _NO_STUDY) -> str:
    flow, summaries = Flow(rows, study), groups.VisitSummaries(study)
    visits = [
        [row["subject"], row["visit"], row.get("study_date") or "", row[groups.VALUE], row.get(groups.CHANGE)]
        for row in study.visits
    ]
    return _template().render(
        flow=flow,
        study=study,
        summaries=summaries,
        histograms=_histograms(rows),
        sites=sorted({row.site for row in rows}, key=words.site_order),
        methods=methods_paragraphs(flow),
        clips=",\n".join(row.script_text for row in sorted(rows, key=attrgetter("rank"))),
        visits=script_json(visits),
    )


@cache
def _template() -> "Template":
    # A cohort's workers import this module too, and never write a report.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(words=words, groups=groups)
    return environment.get_template("page.html")


def _histograms(rows: Sequence[ReportRow]) -> dict[str, Histogram]:
    """One for each segment and wall, since their thicknesses cannot be pooled."""
    values_mm: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for row in rows:
        if row.result.imt_mean_mm is not None:
            values_mm[row.site][bool(row.exclusion)].append(row.result.imt_mean_mm)
    return {site: Histogram(*values_mm[site]) for site in sorted(values_mm, key=words.site_order)}
