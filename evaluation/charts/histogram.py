"""Upright bars that count what falls between their edges."""

from collections import Counter
from collections.abc import Iterable
from math import floor, isfinite, log10

from evaluation.charts.marks import Chart, Spec, counts, mark, number, plot_of
from evaluation.charts.symbols import BLUE
from evaluation.charts.text import scaled, tooltip
from evaluation.model.metric import Metric
from evaluation.model.statistics import ordered

MOST_BINS, HEIGHT = 30, 170


def histogram(counted: Iterable[tuple[float, int]], size: float, x: Spec, noun: str) -> Spec:
    """Of values, each with how often it occurs, in bins of this `size`."""
    bins = Counter[int]()
    for value, count in counted:
        bins[floor(value / size)] += count
    rows = [
        {"x": bin * size, "x2": (bin + 1) * size, "y": count}
        | tooltip(f"{x['title']}: {bin * size:g} to {(bin + 1) * size:g}", f"{noun}: {count:,}")
        for bin, count in bins.items()
    ]
    y = counts("y", noun, max(bins.values()))
    style = {"color": BLUE, "stroke": "white", "strokeWidth": 1}
    bars = mark("rect", style, x=x, x2={"field": "x2"}, y=y, y2={"datum": 0})
    return plot_of(rows, bars, height=HEIGHT)


def bin_size(span: float) -> float:
    """A round one, of which at most `MOST_BINS` cover the span."""
    decade = 10.0 ** floor(log10(span / MOST_BINS))
    return next(size * decade for size in (1, 2, 5, 10, 20) if size * decade * MOST_BINS >= span)


def distribution(metric: Metric) -> Chart | None:
    """Of one metric's samples."""
    samples = ordered(metric.samples)
    factor, axis = scaled(samples, metric.name[:30], metric.unit)
    span = (samples[-1] - samples[0]) * factor if len(samples) else 0
    if not (isfinite(span) and span > 1e-100):
        return None
    counted = ((sample * factor, 1) for sample in samples)
    plot = histogram(counted, bin_size(span), number("x", axis, zero=False), "samples")
    title = f"Distribution of {metric.name}"
    return Chart("distribution", title, lambda width: plot, f"{len(samples):,} samples.")
