"""The log-log roofline."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from math import ceil, floor, log10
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
    with_axis,
)
from evaluation.charts.palette import Palette
from evaluation.charts.symbols import GREY, INK, Symbol, line_shape
from evaluation.charts.text import sentences, tooltip
from writers.display import number as three_digits
from writers.display import quantity

_ROOF_LOOKS = list(product((INK, GREY), ((24, 0), (7, 3), (2, 3), (14, 4))))


class _Roof(NamedTuple):
    peak: float
    bandwidth: float
    precision: str

    @classmethod
    def of(cls, row: Any) -> "_Roof | None":
        is_known = is_positive(row.peak_gflops) and is_positive(row.peak_bandwidth)
        roof = cls(row.peak_gflops, row.peak_bandwidth, row.peak_precision or "")
        return roof if is_known else None

    def __str__(self) -> str:
        rates = f"{quantity(self.peak, 'GFLOPS')}, {quantity(self.bandwidth, 'GB/s')}"
        return f"{self.precision.upper()} {rates}".strip()


def roofline(
    named: Sequence[tuple[str, Any]],
    palette: Palette | None = None,
    result_of: Callable[[Any], Any] | None = lambda row: row,
) -> Chart | None:
    """Of rows with the roofline columns, each under its own roof. The first of them stay.

    `result_of` gives a row's evaluation, and the newest then come first. Without it, the rows are
    layers or kernels, and the longest come first.
    """
    of_results = result_of is not None
    known = [
        (name, row)
        for name, row in named
        if is_positive(row.arithmetic_intensity) and is_positive(row.achieved_gflops)
    ]
    roofs = list(filter(None, dict.fromkeys(_Roof.of(row) for _, row in known)))[: len(_ROOF_LOOKS)]
    shown = [(name, row) for name, row in known if _Roof.of(row) in (*roofs, None)][:MOST_POINTS]
    if not shown:
        return None
    palette = palette or Palette.of_newest(name for name, _ in shown)
    rows: list[Spec] = [
        {"x": row.arithmetic_intensity, "y": row.achieved_gflops}
        | palette[name].cells
        | tooltip(name or row.key, *_facts(row, of_results), result=result_of and result_of(row))
        for name, row in reversed(shown)
    ]
    xs = [row["x"] for row in rows] + [roof.peak / roof.bandwidth for roof in roofs]
    ys = [row["y"] for row in rows] + [roof.peak for roof in roofs]
    left, right = min(xs) / 3, max(xs) * 4
    x = _axis("x", "arithmetic intensity (flops/byte)", left, right)
    y = _axis("y", "achieved (GFLOPS)", min(ys) / 3, max(ys) * 2)
    legend, lines = palette.legend(name for name, _ in shown), []
    for roof, (colour, dash) in zip(sorted(roofs, reverse=True), _ROOF_LOOKS, strict=False):
        style = {"color": colour, "strokeDash": dash, "strokeWidth": 1.5, "clip": True}
        lines.append(guide("line", _corners(roof, left, right), style, x=x, y=y))
        legend.append(Symbol(str(roof), colour, line_shape(dash)))
    roofless = sum(_Roof.of(row) is None for _, row in shown)
    kept = "most recently measured" if of_results else "longest"
    subtitle = sentences(
        f"The {len(shown)} {kept} of {len(known):,}" * (len(shown) < len(known)),
        "This device's roof is not known" * (not roofs),
        f"The roof of {roofless} of these is not known" * bool(roofs and roofless),
    )
    plot = plot_of(rows, *lines, points(x, y))
    return Chart("roofline", "Roofline", lambda width: plot, subtitle, legend)


def _facts(row: Any, is_result: bool) -> Iterator[str]:
    if is_result and row.batch_size:
        yield f"batch {row.batch_size}"
    achieved = quantity(row.achieved_gflops, "GFLOPS")
    yield f"{achieved} at {three_digits(row.arithmetic_intensity)} flops/byte"
    if row.efficiency is not None and (roof := _Roof.of(row)):
        yield f"{quantity(row.efficiency, '%')} of its roof ({roof})"


def _axis(field: str, title: str, low: float, high: float) -> Spec:
    powers = range(floor(log10(low)), floor(log10(high)) + 1)
    decades = [10.0**power for power in powers[:: ceil(len(powers) / 8)]]
    ticks = sorted(decades + [3 * decade for decade in decades if len(decades) < 5])
    scale = number(field, title, type="log", domain=[low, high], nice=False)
    within = [tick for tick in ticks if low <= tick <= high]
    return with_axis(scale, values=within, tickCount=100, format=",.7~g")


def _corners(roof: _Roof, left: float, right: float) -> Iterator[Spec]:
    for x in (left, roof.peak / roof.bandwidth, right):
        yield {"x": x, "y": min(roof.peak, x * roof.bandwidth)}
