"""What the inventory and the manifest leave open. Each question names the rows that need the user's answer."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from CIMTAnalysisLib.cohort.items import Item
from CIMTAnalysisLib.cohort.storage.names import code_of
from CIMTAnalysisLib.cohort.tables.visits import baseline_of, compared_visits, visits_of

_ROWS_NAMED = 12


@dataclass(frozen=True)
class Question:
    column: str
    """The manifest's column that takes the answer."""
    request: str
    files: tuple[str, ...]
    rows: tuple[int, ...]
    """The rows of the manifest, numbered as a spreadsheet shows them."""

    @property
    def text(self) -> str:
        """The question in one line, with the numbers of its first rows."""
        rows, more = ", ".join(map(str, self.rows[:_ROWS_NAMED])), len(self.rows) - _ROWS_NAMED
        return f"Manifest row{'s' * (len(self.rows) > 1)} {rows}{f' and {more} more' * (more > 0)}: {self.request}"


def questions_about(
    items: Collection[Item],
    subjects: Mapping[str, Sequence[Item]],
    shared_ids: Iterable[Collection[str]],
    rows: Mapping[str, int],
) -> list[Question]:
    """`shared_ids` comes from the inventory's history, and `rows` gives the row of each file."""
    questions = []
    for column, request, asked in _open_points(items, subjects, shared_ids):
        files = sorted({item.entry.file for item in asked} & rows.keys(), key=rows.__getitem__)
        if files:
            questions.append(Question(column, request, tuple(files), tuple(rows[file] for file in files)))
    return questions


def _open_points(
    items: Collection[Item], subjects: Mapping[str, Sequence[Item]], shared_ids: Iterable[Collection[str]]
) -> Iterator[tuple[str, str, Collection[Item]]]:
    unnamed = [item for item in items if not item.entry.subject]
    yield "subject", "Whose clips are these? They enter no subject's values until you fill in the subject.", unnamed

    by_code = {code_of(item.entry.file): item for item in items}
    for codes in shared_ids:
        request = "These headers share a patient ID but differ in name, birth date or sex. Check the subjects."
        yield "subject", request, [by_code[code] for code in codes if code in by_code]

    by_picture = defaultdict(list)
    for item in items:
        if item.measurement and item.measurement.was_read and item.entry.subject and not item.set_aside:
            by_picture[item.measurement.picture.pixels, item.measurement.picture.frames].append(item)
    for copies in by_picture.values():
        if len({(item.entry.subject, item.entry.visit, item.entry.side) for item in copies}) > 1:
            request = "One picture is listed under several subjects, visits or sides. Delete the rows that are wrong."
            yield "file", request, copies

    for subject, members in subjects.items():
        visits = visits_of(members)
        if len(compared_visits(visits)) > 1 and baseline_of(visits) is None:
            labels = ", ".join(f"'{visit.label}'" for visit in visits)
            advice = "No change is given until you number them, or call one 'baseline'"
            yield "visit", f"Which of the visits {labels} of subject {subject} came first? {advice}.", members

    sideless = [item for item in items if not (item.entry.side or item.set_aside)]
    yield "side", "Which side do these clips show? Until you fill it in, they count as a side of their own.", sideless
