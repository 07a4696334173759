"""A model's newest sweep: against batch size, under its roof, and against its accuracy."""

from collections.abc import Iterator, Sequence
from typing import Any

import attrs

from evaluation.charts.bars import Bar, bar_chart
from evaluation.charts.lines import line_chart
from evaluation.charts.marks import MOST_POINTS, Chart, is_positive, number, with_axis
from evaluation.charts.palette import Palette, series_names
from evaluation.charts.roofline import roofline
from evaluation.charts.text import scaled, sentences, tooltip
from evaluation.charts.tradeoff import tradeoff
from writers.display import measured

Named = Sequence[tuple[str, Any]]
"""Rows, each with the name of its series."""


def model(table: Any) -> Iterator[Chart]:
    """Results of older commits are left out, as `--best` leaves them out."""
    rows, ids = table.rows, table.current_ids()
    current = [row for row in rows if row.id in ids]
    older = sentences("Older commits and runs are left out" * (len(current) < len(rows)))
    for chart in filter(None, _charts(_fastest(_named(current)))):
        yield attrs.evolve(chart, subtitle=f"{chart.subtitle} {older}".strip())


def _charts(named: list[tuple[str, Any]]) -> Iterator[Chart | None]:
    named.sort(key=lambda each: each[1].created_at, reverse=True)
    palette = Palette.of_newest(name for name, _ in named)
    is_sweep = len(named) > len({name for name, _ in named})
    chart = _by_batch_size if is_sweep else _ranked
    timed = [(name, row) for name, row in named if is_positive(row.duration)]
    yield chart(timed, palette, "duration", "duration of a batch", "us")
    rated = [(name, row) for name, row in named if is_positive(row.throughput)]
    units = " or ".join(sorted({row.throughput_unit or "" for _, row in rated}))
    yield chart(rated, palette, "throughput", "throughput", units)
    yield roofline(named, palette)
    yield tradeoff(named, palette)


def _named(rows: Sequence[Any]) -> Named:
    """A series is the rows among which `--best` picks one."""
    described = [
        {
            "key": row.key,
            "device": row.device,
            "params": row.params,
            "suite": row.suite,
            "dataset": row.dataset,
            "trace": row.trace_level != "NO_TRACE" and row.trace_level,
            "unit": row.throughput_unit,
        }
        for row in rows
    ]
    return list(zip(series_names(described), rows, strict=True))


def _fastest(named: Named) -> list[tuple[str, Any]]:
    """Of the hosts that ran one batch size of a series, `--best` too takes the fastest."""
    slowest_first = sorted(named, key=lambda each: each[1].throughput or 0)
    fastest = {(name, row.batch_size or 1): row for name, row in slowest_first}
    return [(name, row) for name, row in named if fastest[name, row.batch_size or 1] is row]


def _by_batch_size(
    named: Named, palette: Palette, key: str, quantity: str, unit: str
) -> Chart | None:
    own = [(name, row) for name, row in named if name in palette]
    # However many batch sizes there are, each series keeps the one that `--best` picks.
    best = dict(sorted(own, key=lambda each: each[1].throughput or 0))
    shown = sorted(own, key=lambda each: best[each[0]] is not each[1])[:MOST_POINTS]
    figures = [getattr(row, key) for _, row in shown]
    factor, axis = scaled(figures, quantity, unit)
    rows = [
        {"series": name, "x": row.batch_size or 1, "y": figure * factor}
        | tooltip(
            name or row.key,
            f"batch {row.batch_size or 1}",
            f"{quantity}: {_shown(row, key)}",
            result=row,
        )
        for (name, row), figure in zip(shown, figures, strict=True)
    ]
    x = number("x", "batch size", type="log", base=2, nice=False, padding=12)
    x = with_axis(x, values=sorted({row["x"] for row in rows}), tickCount=len(rows), format=",d")
    is_wide = figures and max(figures) > 50 * min(figures)
    y = number("y", axis, type="log" if is_wide else "linear")
    subtitle = sentences(
        palette.left_out(name for name, _ in named),
        f"The best and the newest {len(shown)} of {len(own):,} points" * (len(shown) < len(own)),
    )
    return line_chart(key, f"{key.capitalize()} by batch size", rows, palette, x, y, subtitle)


def _shown(row: Any, key: str) -> str:
    return measured(getattr(row, key), "us" if key == "duration" else row.throughput_unit or "")


def _ranked(named: Named, palette: Palette, key: str, quantity: str, unit: str) -> Chart | None:
    bars = [
        Bar.plain(
            name or row.key,
            getattr(row, key),
            palette[name].colour,
            details=[row.batch_size and f"batch {row.batch_size}"],
            result=row,
            figure=_shown(row, key),
        )
        for name, row in named
        if name in palette
    ]
    bars.sort(key=lambda bar: -bar.total)
    subtitle = sentences(palette.left_out(name for name, _ in named))
    return bar_chart(key, key.capitalize(), bars, quantity, unit, subtitle)
