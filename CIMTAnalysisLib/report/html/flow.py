"""The flow of a study's clips, from those found to those used. The diagram and the methods both count from here."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

from CIMTAnalysisLib.report.html import words
from CIMTAnalysisLib.report.html.rows import ReportRow, StudyFacts


class Flow:
    def __init__(self, rows: Sequence[ReportRow], study: StudyFacts) -> None:
        self.rows, self.study = rows, study
        self.used = [row for row in rows if not row.exclusion]
        self.tag_counts = Counter(chain.from_iterable(row.tags for row in rows))
        self.found_count = len(rows) + len(study.pending_files)
        self.clip_count = len({row.result.source for row in rows}.union(study.pending_files))
        self.used_subject_count = len({row.subject for row in self.used} - {""})

    @property
    def noun(self) -> str:
        """What a row is called. A clip that is measured on both walls has two rows."""
        return "clip" if self.clip_count == self.found_count else "measurement"

    @cached_property
    def exclusions(self) -> dict[str, int]:
        """How many rows each reason leaves out."""
        counts = Counter(row.exclusion for row in self.rows if row.exclusion)
        counts["pending"] += len(self.study.pending_files)
        return {code: counts[code] for code in (*words.EXCLUSIONS, *counts) if counts[code]}

    @cached_property
    def reasons(self) -> dict[str, str]:
        """The heading of each reason for a flag or a refusal, by its tag. The commonest comes first."""
        results = (row.result for row in self.rows if row.result.reason_codes)
        messages = {code: text for one in results for code, text in zip(one.reason_codes, one.reasons, strict=True)}
        headings = {f"reason:{code}": words.reason_heading(code, message) for code, message in messages.items()}
        return dict(sorted(headings.items(), key=lambda pair: -self.tag_counts[pair[0]]))

    def selections(self) -> dict[str, str]:
        """The name of each selection that the list of clips can be narrowed to, by its tag."""
        names = {
            "used:": "Used: measured with no warning",
            "used:accept": "Used: accepted by a reader",
            "used:correct": "Used: corrected by a reader",
            **{f"unused:{code}": f"Not used: {words.exclusion_words(code)}" for code in self.exclusions},
            **{f"status:{status}": f"Status: {name.lower()}" for status, name in words.STATUSES.items()},
            **self.reasons,
        }
        always = {"used": "Used", "unused": "Not used", "awaiting": "Awaiting a reader"}
        return always | {tag: name for tag, name in names.items() if self.tag_counts[tag]}
