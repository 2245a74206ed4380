"""Fills the report's template. Clips are embedded as JSON and drawn page by page, so a large report opens quickly."""

from collections import Counter
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np

from CIMTAnalysisLib.pipeline import Status
from CIMTAnalysisLib.report.html.histogram import histogram_svg
from CIMTAnalysisLib.report.html.methods import methods_paragraph
from CIMTAnalysisLib.report.html.rows import ReportRow, worst_first


def write_report(path: Path, rows: Sequence[ReportRow]) -> None:
    path.write_text(report_html(rows), encoding="utf-8")


def report_html(rows: Sequence[ReportRow], pending_count: int = 0) -> str:
    values_mm: dict[bool, list[float]] = {True: [], False: []}
    for row in rows:
        if row.result.imt_mean_mm is not None:
            values_mm[row.used].append(row.result.imt_mean_mm)
    statuses = Counter(row.result.status for row in rows)
    decisions = Counter(row.decision for row in rows if row.decision)
    ordered = sorted(rows, key=lambda row: (bool(row.decision), worst_first(row.result)))
    return Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script=_asset("page.js"),
        total=len(rows) + pending_count,
        pending=f'<p class="warning">Unfinished: {pending_count} clips are not measured yet.</p>' * bool(pending_count),
        statuses="".join(_count_row(status, statuses[status]) for status in Status),
        decisions="".join(_count_row(f"reader: {action}", count, action) for action, count in decisions.items()),
        reasons=_reason_rows(rows),
        summary=_summary(values_mm[True]),
        histogram=histogram_svg(values_mm[True], values_mm[False]),
        methods=escape(methods_paragraph(rows)),
        clips=",\n".join(row.script_text for row in ordered),
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _count_row(label: str, count: int, tag: str = "", example: str = "") -> str:
    """A table row whose button filters the list of clips by the tag."""
    button = f'<button data-tag="{escape(tag or label)}">{escape(label)}</button>'
    return f"<tr><th>{button}</th><td>{count}</td>{f'<td>{escape(example)}</td>' * bool(example)}</tr>"


def _reason_rows(rows: Sequence[ReportRow]) -> str:
    doubted = [row.result for row in rows if row.result.reason_codes]
    counts = Counter(code for result in doubted for code in dict.fromkeys(result.reason_codes))
    examples = {
        code: text for result in doubted for code, text in zip(result.reason_codes, result.reasons, strict=True)
    }
    lines = [_count_row(code, count, example=examples[code]) for code, count in counts.most_common()]
    return "".join(lines) or "<tr><td>None.</td></tr>"


def _summary(used_mm: list[float]) -> str:
    if not used_mm:
        return "No clip has a value to use."
    low, median, high = np.percentile(used_mm, [25, 50, 75])
    spread = f" (SD {np.std(used_mm, ddof=1):.3f})" if len(used_mm) > 1 else ""
    return (
        f"Clips used: {len(used_mm)}. Mean {np.mean(used_mm):.3f} mm{spread}, "
        f"median {median:.3f} mm (quartiles {low:.3f} and {high:.3f})."
    )
