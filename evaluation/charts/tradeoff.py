"""Accuracy against latency, and which variants no other beats on both."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from evaluation.charts.marks import (
    MOST_POINTS,
    Chart,
    Spec,
    guide,
    is_positive,
    number,
    plot_of,
    points,
)
from evaluation.charts.palette import Palette
from evaluation.charts.symbols import GREY, INK, RING, Symbol
from evaluation.charts.text import scaled, sentences, tooltip
from writers.display import quantity

_UNBEATEN = Symbol("no other beats it on both", INK, RING)
_MOST_NAMED = 16


class _Variant(NamedTuple):
    name: str
    latency: float
    accuracy: float
    task: str
    """Accuracies on different data say nothing about each other."""
    row: Any


def tradeoff(named: Sequence[tuple[str, Any]], palette: Palette) -> Chart | None:
    """Of the rows of a model summary that have both figures, given with the newest first."""
    rank = 1 if any(row.top1_accuracy is not None for _, row in named) else 5
    variants = [
        _Variant(name, row.latency, share, repr((row.suite, row.dataset)), row)
        for name, row in named
        if (share := getattr(row, f"top{rank}_accuracy")) is not None and is_positive(row.latency)
    ]
    if len(variants) < 2:
        return None
    unbeaten = set(_unbeaten(variants))
    shown = sorted(variants, key=lambda each: each not in unbeaten)[:MOST_POINTS]
    factor, axis = scaled((each.latency for each in shown), "time per input", "ms")
    rows = [
        {
            "name": each.name or each.row.key,
            "x": each.latency * factor,
            "y": 100 * each.accuracy,
            "standing": "unbeaten" if each in unbeaten else "beaten",
            "task": each.task,
        }
        | palette[each.name].cells
        | tooltip(
            each.name or each.row.key,
            each.row.batch_size and f"batch {each.row.batch_size}",
            f"top-{rank} accuracy: {quantity(each.accuracy, '%')}",
            f"time per input: {quantity(each.latency, 'ms')}",
            result=each.row,
        )
        for each in reversed(shown)
    ]
    plot = _drawn(rows, axis, f"top-{rank} accuracy (%)")
    nameless = [each for each in shown if each in unbeaten and each.name not in palette]
    left_out = f"The unbeaten and the most recently measured, {len(shown)} of {len(variants):,}"
    return Chart(
        "tradeoff",
        "Accuracy against latency",
        lambda width: plot,
        sentences("Up and to the left is better", left_out * (len(shown) < len(variants))),
        [*palette.legend(each.name for each in shown), _UNBEATEN, *_by_their_figures(nameless)],
    )


def _unbeaten(variants: list[_Variant]) -> Iterator[_Variant]:
    """From the quickest on, each is more accurate than all before it, or ties with the best."""
    leaders: dict[str, _Variant] = {}
    for each in sorted(variants, key=lambda each: (each.latency, -each.accuracy)):
        leader = leaders.setdefault(each.task, each)
        is_tie = (each.latency, each.accuracy) == (leader.latency, leader.accuracy)
        if is_tie or each.accuracy > leader.accuracy:
            leaders[each.task] = each
            yield each


def _by_their_figures(variants: list[_Variant]) -> Iterator[Symbol]:
    """Among very many series, most of the unbeaten have no colour by which to find their names."""
    for each in sorted(variants[:_MOST_NAMED], key=lambda each: each.latency):
        figures = f"{quantity(each.accuracy, '%')} in {quantity(each.latency, 'ms')}"
        yield Symbol(f"{figures}: {each.name}", GREY, RING)


def _drawn(rows: list[Spec], x_title: str, y_title: str) -> Spec:
    latencies = [row["x"] for row in rows]
    scale = (
        {"type": "log", "nice": False} if max(latencies) > 50 * min(latencies) else {"domainMin": 0}
    )
    x, y = number("x", x_title, padding=16, **scale), number("y", y_title, zero=False, padding=16)
    front = [row for row in rows if row["standing"] == "unbeaten"]
    front = [{key: row[key] for key in ("x", "y", "task")} for row in front]
    steps = {"color": INK, "interpolate": "step-after", "strokeDash": [4, 3], "strokeWidth": 1}
    rings = {"color": INK, "opacity": 1, "size": 240, "strokeWidth": 1}
    return plot_of(
        rows,
        guide("line", front, steps, x=x, y=y, detail={"field": "task"}),
        guide("point", front, rings, x=x, y=y),
        points(x, y),
    )
