"""One series over its commits: its runs, their noise, its levels and where they changed."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import groupby
from math import isfinite
from typing import Any

import polars as pl

from evaluation.charts.columns import columns_of, rows_of
from evaluation.charts.marks import (
    MOST_POINTS,
    Chart,
    Spec,
    given,
    guide,
    number,
    plot_of,
    points,
    texts,
    with_axis,
)
from evaluation.charts.symbols import (
    BAND,
    BLUE,
    CIRCLE,
    DIAMOND,
    GREEN,
    INK,
    ORANGE,
    UPRIGHT,
    VERMILION,
    Symbol,
    line_shape,
)
from evaluation.charts.text import labels, pixels, scaled, sentences, tooltip
from evaluation.summaries.columns import short_commit
from writers import Table
from writers.display import measured, printable

_MOST_CHARTS, _HEIGHT = 6, 240
_ROOM_BESIDE_THE_PLOT = 100
_ACCEPTED_DASH = (6, 3)
_MAIN = Symbol("run on the main line", BLUE, CIRCLE)
_BRANCH = Symbol("run on another branch", ORANGE, DIAMOND)
_NOISE = Symbol("noise", "#dcebf5", BAND)
_LEVEL = Symbol("level", INK, line_shape())
_ACCEPTED = Symbol("accepted level", GREEN, line_shape(_ACCEPTED_DASH))
_CHANGE = Symbol("change point", VERMILION, UPRIGHT)
_KEYS = (
    *("name", "metric", "unit", "id", "commit", "branch", "created_at", "position", "on_main_line"),
    *("median", "figure", "level", "noise_low", "noise_high", "starts_level", "accepted"),
)


def series(table: Table, marked: Collection[str] = ()) -> Iterator[Chart | None]:
    """The runs whose ids are `marked` are drawn as change points too."""
    runs = columns_of(table, *_KEYS)
    runs = runs.with_columns(pl.col("starts_level") | pl.col("id").is_in(list(marked)))
    return _charts("series", runs)


def history(table: Any) -> Iterator[Chart | None]:
    """The series that changed, or else the main ones. It knows no noise, decisions or branches."""
    lists = {"figure": "figures", "created_at": "times", "commit": "commits", "id": "ids"}
    trends = table.trends.with_row_index("trend").with_columns(**lists)
    runs = trends.select("trend", "name", "metric", "unit", "starts", "levels", *lists)
    runs = runs.explode(*lists).with_columns(position=pl.int_range(pl.len()).over("trend"))
    starts_level = pl.col("starts").list.contains(pl.col("position").cast(pl.UInt32))
    runs = runs.with_columns(starts_level=starts_level, on_main_line=True)
    level = pl.col("levels").list.get(pl.col("starts_level").cum_sum().over("trend"))
    unknown = dict.fromkeys(("branch", "median", "noise_low", "noise_high", "accepted"))
    return _charts("history", runs.with_columns(level=level, **unknown))


def _charts(kind: str, runs: pl.DataFrame) -> Iterator[Chart | None]:
    runs = runs.filter(pl.col("figure").is_finite()).with_columns(pl.col("unit").fill_null(""))
    each = runs.select("name", "metric", "unit").unique(maintain_order=True)
    each = each.sort(pl.col("metric") != "duration", maintain_order=True)
    first = f"One of the first {_MOST_CHARTS} of {len(each):,} series" * (len(each) > _MOST_CHARTS)
    for place, (name, metric, unit) in enumerate(each[:_MOST_CHARTS].iter_rows(), start=1):
        own = runs.filter(name=name, metric=metric, unit=unit).sort("position")
        shown = rows_of(own.tail(MOST_POINTS))
        earlier = own.head(len(own) - len(shown))["starts_level"].sum()
        subtitle = sentences(
            f"The newest {len(shown)} of {len(own):,} runs" * (len(shown) < len(own)),
            f"Change points before these: {earlier}" * bool(earlier),
            first,
        )
        draw = partial(_drawn, shown)
        yield Chart(
            f"{kind}-{place}",
            f"{name}: {metric}",
            draw,
            subtitle,
            _legend(shown),
            is_full_width=True,
        )


def _legend(runs: Sequence[Any]) -> list[Symbol]:
    main = [run for run in runs if run.on_main_line]
    is_drawn = {
        _MAIN: main,
        _BRANCH: len(main) < len(runs),
        _LEVEL: _stretches(main, "level"),
        _NOISE: _stretches(main, "noise_low", "noise_high"),
        _CHANGE: any(run.starts_level for run in runs),
        _ACCEPTED: _stretches(main, "accepted"),
    }
    return [symbol for symbol, found in is_drawn.items() if found]


def _drawn(runs: Sequence[Any], width: int) -> Spec:
    metric, unit = runs[0].metric, runs[0].unit
    factor, axis = scaled((run.figure for run in runs), labels([metric], 26)[metric], unit)
    margin = max(0.5, (runs[-1].position - runs[0].position) / 80)
    left, right = runs[0].position - margin, runs[-1].position + margin
    ticks = _ticks(runs, left, right, width - _ROOM_BESIDE_THE_PLOT)
    x = number("x", None, domain=[left, right], nice=False, zero=False)
    x = with_axis(x, values=[tick["x"] for tick in ticks], tickCount=100, labels=False, grid=False)
    y = number("y", axis, zero=False, padding=12)
    # A branch's few runs come last, so that no other point hides them.
    rows = [
        {"x": run.position, "y": run.figure * factor}
        | (_MAIN if run.on_main_line else _BRANCH).cells
        | tooltip(run.name, *_facts(run, unit), result=run)
        for run in sorted(runs, key=lambda run: not run.on_main_line)
    ]
    main = [run for run in runs if run.on_main_line]

    def flat(type: str, style: Spec, *keys: str) -> Spec:
        stretches = (
            {"x": start, "x2": end, "y": figures[0] * factor, "y2": figures[-1] * factor}
            for start, end, figures in _stretches(main, *keys)
        )
        return guide(type, stretches, style, x=x, x2={"field": "x2"}, y=y, y2={"field": "y2"})

    changes = ({"x": run.position} for run in runs if run.starts_level)
    accepted = {"color": _ACCEPTED.colour, "strokeWidth": 3, "strokeDash": _ACCEPTED_DASH}
    below = {"value": _HEIGHT + 8}
    return plot_of(
        rows,
        flat("rect", {"color": _NOISE.colour}, "noise_low", "noise_high"),
        guide("rule", changes, {"color": _CHANGE.colour, "strokeDash": [5, 3]}, x=x),
        points(x, y, size=min(64, max(14, 12 * width // len(runs)))),
        flat("rule", {"color": _LEVEL.colour, "strokeWidth": 1.5}, "level"),
        flat("rule", accepted, "accepted"),
        texts(ticks, {"baseline": "top"}, x=x, y=below, color=given("colour")),
        height=_HEIGHT,
    )


def _facts(run: Any, unit: str) -> Iterator[str]:
    figure = measured(run.figure, unit)
    yield f"{run.metric}: {figure}"
    if (median := measured(run.median, unit)) not in ("", figure):
        yield f"median: {median}"
    if run.starts_level:
        yield _CHANGE.label
    if run.branch:
        yield f"branch {run.branch}"


def _stretches(runs: Sequence[Any], *keys: str) -> list[tuple[float, float, tuple[float, ...]]]:
    """Where these figures stay the same: the first and last position, and the figures."""
    stretches = []
    for figures, alike in groupby(runs, lambda run: tuple(getattr(run, key) for key in keys)):
        positions = [run.position for run in alike]
        if all(figure is not None and isfinite(figure) for figure in figures):
            stretches.append((positions[0] - 0.5, positions[-1] + 0.5, figures))
    return stretches


def _ticks(runs: Sequence[Any], left: float, right: float, width: float) -> list[Spec]:
    """As many labels as have room: those of change points first, then from the newest back."""
    main = [run for run in runs if run.on_main_line] or runs
    ticks: list[Spec] = []
    taken: list[tuple[float, float]] = []
    for run in sorted(main, key=lambda run: (not run.starts_level, -run.position)):
        commit = printable(short_commit(run.commit))
        lines = [labels([commit], 14)[commit]] * bool(commit) + [f"{run.created_at:%Y-%m-%d}"]
        at, half = width * (run.position - left) / (right - left), max(map(pixels, lines)) / 2
        if all(abs(at - other) > half + its_half + 8 for other, its_half in taken):
            taken.append((at, half))
            colour = _CHANGE.colour if run.starts_level else INK
            ticks.append({"x": run.position, "text": "\n".join(lines), "colour": colour})
    return ticks
