"""The largest changes of a comparison."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from evaluation.charts.bars import Bar, bar_chart
from evaluation.charts.columns import RESULT, columns_of, rows_of
from evaluation.charts.marks import Chart
from evaluation.charts.symbols import BLUE, GREY, ORANGE, PURPLE, SKY, VERMILION, Symbol
from evaluation.charts.text import sentences
from writers.display import measured, quantity

_VERDICTS = {
    verdict: Symbol(verdict, colour)
    for verdict, colour in {
        "regressed": VERMILION,
        "unsure": ORANGE,
        "new": PURPLE,
        "similar": GREY,
        "missing": SKY,
        "improved": BLUE,
    }.items()
}
_MOST_BARS = 20


def comparison(table: Any) -> Iterator[Chart | None]:
    if table.by == "input":
        return
    is_inside = bool(table.by)
    figures = "base", "target", "change", "unit", "better", "verdict"
    judged = columns_of(table, "name", "metric", *figures, *RESULT)
    # A kernel that came or went is time gained or lost like any other.
    time_lost = pl.col("target").fill_null(0) - pl.col("base").fill_null(0)
    judged = judged.with_columns(size=time_lost if is_inside else 100 * pl.col("change"))
    judged = judged.filter(pl.col("better").is_not_null(), pl.col("size").is_finite())
    comes_first = (pl.col("verdict") == "regressed") & (not is_inside)
    largest = judged.sort(comes_first, pl.col("size").abs(), descending=True, maintain_order=True)
    shown = largest[:_MOST_BARS].sort("size", descending=True, maintain_order=True)
    has_metrics = shown["metric"].n_unique() > 1
    bars = [
        Bar(
            f"{row.name}: {row.metric}" if has_metrics else row.name,
            [(_VERDICTS.get(row.verdict, Symbol(row.verdict, GREY)), row.size)],
            [f"{row.metric}: {_side(row, row.base)} to {_side(row, row.target)}"],
            row,
            "" if is_inside else quantity(row.change, "+%"),
        )
        for row in rows_of(shown)
    ]
    title, unit = ("change in time per step", "us") if is_inside else ("change", "%")
    kept = f"{len(shown)} of {len(judged):,}" + ", regressions before others" * (not is_inside)
    subtitle = sentences(kept * (len(shown) < len(judged)))
    legend = list(_VERDICTS.values())
    yield bar_chart("changes", "The largest changes", bars, title, unit, subtitle, legend)


def _side(row: Any, figure: float | None) -> str:
    return measured(figure, row.unit or "") or "none"
