"""Charts of counts: traces and tuning."""

from collections.abc import Iterator
from typing import Any

from evaluation.charts.bars import Bar, bar_chart
from evaluation.charts.histogram import MOST_BINS, bin_size, histogram
from evaluation.charts.marks import Chart, number
from evaluation.charts.symbols import BLUE, VERMILION
from evaluation.summaries.compilers.tuning import OPTIMIZED
from writers import Table

_SCORE_BIN, _BEST_SCORE = 5, 100


def _counts(name: str, table: Table, subtitle: str = "") -> Chart | None:
    (value, count), rows = table.columns, table.rows
    if value.type is int and len(rows) > MOST_BINS:
        counted = [(row.value, row.count) for row in rows]
        size = bin_size(max(counted)[0] - min(counted)[0])
        plot = histogram(counted, size, number("x", value.label, zero=False), count.label)
        return Chart(name, table.title, lambda width: plot, subtitle)
    most_frequent = sorted(rows, key=lambda row: -row.count)[:MOST_BINS]
    kept = {row.value for row in most_frequent}
    bars = [
        Bar.plain(str(row.value), row.count, VERMILION if row.value == OPTIMIZED else BLUE)
        for row in rows
        if row.value in kept
    ]
    left_out = f"The {len(bars)} most frequent of {len(rows):,}." * (len(bars) < len(rows))
    subtitle = f"{subtitle} {left_out}".strip()
    return bar_chart(name, table.title, bars, count.label, "", subtitle)


def traces(table: Any) -> Iterator[Chart | None]:
    for name, part in table.every_part.items():
        if table.part in (None, name) and part.columns[0].key == "value":
            yield _counts(name, part)


def tuning(table: Any) -> Iterator[Chart | None]:
    parts = table.every_part
    # The last bin holds the best score too.
    if scores := [(min(row.score, _BEST_SCORE - 1), 1) for row in parts["problems"]]:
        x = number("x", "score (100 is the best candidate)", domain=[0, _BEST_SCORE])
        plot = histogram(scores, _SCORE_BIN, x, "problems")
        yield Chart("scores", "How the automatic choice ranks", lambda width: plot)
    yield _counts("winners", parts["winners"])
    if optimized := parts["optimized"].rows:
        total = sum(row.count for row in optimized)
        span = f"from {optimized[0].value} to {optimized[-1].value}"
        told = f"{total} in all, {len(optimized)} distinct, {span}."
        yield _counts("optimized", parts["optimized"], told)
