"""The summary as printed text, with the methods side by side."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from CIMTAnalysisLib.evaluation.scores import ScoredTask, ScoreSeries
from CIMTAnalysisLib.evaluation.summary import STATISTICS, SummaryRow

COLUMNS_ACROSS = 3


def summary_text(figures: Iterable[SummaryRow]) -> str:
    blocks: dict[str | None, dict[ScoreSeries, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for figure in figures:
        heading = None if figure.task is ScoredTask.FRAMES else figure.group
        blocks[heading][ScoreSeries(figure.method, figure.task, figure.group, figure.trained_on)][figure.statistic] = (
            _cell(figure)
        )
    tables = []
    for block in blocks.values():
        columns = list(block.items())
        for start in range(0, len(columns), COLUMNS_ACROSS):
            tables.append("\n".join(_lines(dict(columns[start : start + COLUMNS_ACROSS]))))
    return "\n\n".join([*tables, "In brackets: the 95 % interval, bootstrapped by subject."])


def _lines(columns: dict[ScoreSeries, dict[str, str]]) -> Iterator[str]:
    order = {statistic.name: at for at, statistic in enumerate(STATISTICS)}
    names = sorted({name: 0 for cells in columns.values() for name in cells}, key=lambda name: order.get(name, -1))
    headings = [["", *words] for words in zip(*(series.heading for series in columns), strict=True) if any(words)]
    table = headings + [[name, *(cells.get(name, "") for cells in columns.values())] for name in names]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for line in table:
        yield "   ".join(map(str.ljust, line, widths)).rstrip()


def _cell(figure: SummaryRow) -> str:
    if isinstance(figure.value, int):
        return str(figure.value)
    digits = 1 if "_um" in figure.statistic else 3
    interval = "" if figure.low is None else f" [{figure.low:.{digits}f}, {figure.high:.{digits}f}]"
    return f"{figure.value:.{digits}f}{interval} n={figure.n}"
