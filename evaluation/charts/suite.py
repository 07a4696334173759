"""A suite's figures over time."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import polars as pl

from evaluation.charts.columns import RESULT, columns_of, rows_of
from evaluation.charts.lines import line_chart
from evaluation.charts.marks import MOST_POINTS, Chart, Spec, number, with_axis
from evaluation.charts.palette import Palette, series_names
from evaluation.charts.text import sentences, tooltip
from writers import Table
from writers.blocks import parsed
from writers.display import quantity

_SERIES = ("suite", "backend", "params", "device", "framework_name", "branch")


class _Figure(NamedTuple):
    title: str
    unit: str
    shown: Callable[[Any], str]


_FIGURES = {
    "pass_rate": _Figure(
        "Pass rate", "%", lambda row: f"{row.pass_rate:.0%}, {row.pass_count}/{row.total_count}"
    ),
    "geomean_speedup": _Figure("Geomean speedup", "x", lambda row: f"{row.geomean_speedup:.2f}x"),
    "compilation_latency": _Figure(
        "Compile time", "s", lambda row: quantity(row.compilation_latency, "s")
    ),
    "peak_memory": _Figure("Peak memory", "GB", lambda row: quantity(row.peak_memory, "GB")),
}


def suite(table: Table) -> Iterator[Chart | None]:
    if not any(column.key == "pass_rate" for column in table.columns):
        return  # The part that lists a suite's models has no figures over time.
    runs = columns_of(table, *RESULT, *_SERIES, *_FIGURES, "pass_count", "total_count")
    runs = runs.filter(pl.any_horizontal(pl.col(_FIGURES).is_finite()))
    # A rerun of an old commit is drawn at that commit's time, or the line would seem to recover.
    when, first = pl.col("created_at"), pl.col("first_run")
    runs = runs.with_columns(first_run=when.min().over("commit", *_SERIES)).sort(
        when, maintain_order=True
    )
    is_old = pl.col("commit").is_not_null() & (first < first.cum_max().over(_SERIES))
    runs = runs.with_columns(drawn_at=pl.when(is_old).then(first).otherwise(when))
    runs = _named(runs.sort("drawn_at", descending=True, maintain_order=True))
    names = runs["series"].unique(maintain_order=True)
    palette = Palette.of_newest(names)
    kept = [name for name in names if name in palette]
    most = MOST_POINTS // max(1, len(kept))
    for key, figure in _FIGURES.items():
        measured = runs.filter(pl.col(key).is_finite())
        own = measured.filter(pl.col("series").is_in(kept))
        newest = rows_of(own.filter(pl.int_range(pl.len()).over("series") < most))
        rows = [
            {
                "series": row.series,
                "x": row.drawn_at.isoformat(),
                "y": getattr(row, key) * (100 if figure.unit == "%" else 1),
                **tooltip(row.series, f"{figure.title.lower()}: {figure.shown(row)}", result=row),
            }
            for row in reversed(newest)
        ]
        subtitle = sentences(
            palette.left_out(measured["series"].unique()),
            f"The newest {most} runs of each series" * (len(newest) < len(own)),
        )
        y = number("y", f"{figure.title.lower()} ({figure.unit})")
        yield line_chart(key, figure.title, rows, palette, _times(newest), y, subtitle)


def _named(runs: pl.DataFrame) -> pl.DataFrame:
    distinct = runs.select(_SERIES).unique(maintain_order=True)
    described = [each | {"params": parsed(each["params"])} for each in distinct.to_dicts()]
    named = distinct.with_columns(series=pl.Series(series_names(described), dtype=pl.String))
    return runs.join(named, _SERIES, nulls_equal=True, maintain_order="left")


def _times(rows: list[Any]) -> Spec:
    """`rows` has the newest first."""
    days = (rows[0].drawn_at - rows[-1].drawn_at).days if rows else 0
    x = number("x", "time (UTC)", type="utc", padding=10) | {"type": "temporal"}
    return with_axis(x, tickCount=4, format="%b %d %H:%M" if days < 4 else "%Y-%m-%d")
