"""Horizontal bars, each with its name and its figure."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from math import isfinite
from typing import Any, NamedTuple

from evaluation.charts.marks import (
    Chart,
    Spec,
    given,
    guide,
    in_pixels,
    mark,
    number,
    plot_of,
    texts,
    with_axis,
)
from evaluation.charts.symbols import BLUE, INK, Symbol
from evaluation.charts.text import LINE_HEIGHT, fitted, pixels, scaled, tooltip
from writers.display import measured, printable

_THICKNESS, _GAP = 14, 7
_ROOM_FOR_A_NAME = 1000
"""In pixels, on as many lines as that takes."""


class Bar(NamedTuple):
    name: str
    parts: Sequence[tuple[Symbol, float]]
    """They are laid end to end."""
    details: Sequence[str | None] = ()
    """More lines for its tooltip."""
    result: Any = None
    """The row of the evaluation that it leads to."""
    figure: str = ""
    """Its total as text, where its table shows that in a way of its own."""

    @classmethod
    def plain(cls, name: str, value: float, colour: str = BLUE, **more: Any) -> "Bar":
        return cls(name, [(Symbol("", colour), value)], **more)

    @property
    def total(self) -> float:
        return sum(value for _, value in self.parts)


def bar_chart(
    name: str,
    title: str,
    bars: Sequence[Bar],
    quantity: str,
    unit: str,
    subtitle: str = "",
    legend: Sequence[Symbol] = (),
) -> Chart | None:
    """In the order given. The legend keeps those of its symbols that some bar has."""
    if not (bars := [bar for bar in bars if bar.parts and isfinite(bar.total)]):
        return None
    used = {symbol for bar in bars for symbol, _ in bar.parts}
    draw = partial(_drawn, bars, quantity, unit)
    return Chart(name, title, draw, subtitle, [symbol for symbol in legend if symbol in used])


def _drawn(bars: Sequence[Bar], quantity: str, unit: str, width: int) -> Spec:
    """Short names stand beside their bars, and long ones above, where they have the whole width."""
    factor, axis = scaled((bar.total for bar in bars), quantity, unit)
    lines = fitted([bar.name for bar in bars], width - 4, round(_ROOM_FOR_A_NAME / width))
    longest = max(pixels(" ".join(each)) for each in lines.values())
    is_beside = longest < 0.35 * width
    totals = [printable(bar.figure or measured(bar.total, unit)) for bar in bars]
    left = longest + 8 if is_beside else 1
    right = max(width / 2, width - max(map(pixels, totals)) - 10)
    rows, pieces, names, figures, top = [], [], [], [], 0.0
    for bar, total in zip(bars, totals, strict=True):
        at = top + (_GAP / 2 if is_beside else _GAP + LINE_HEIGHT * len(lines[bar.name]) - 2)
        names.append({"text": "\n".join(lines[bar.name]), "y": top + 4.5})
        figures.append({"text": total, "y": at + 1})
        ends = accumulate(value for _, value in bar.parts)
        pieces += [
            {"x": (end - value) * factor, "x2": end * factor, "y": at, "y2": at + _THICKNESS}
            | {"colour": symbol.colour}
            for (symbol, value), end in zip(bar.parts, ends, strict=True)
        ]
        bottom = at + _THICKNESS + _GAP / 2
        facts = f"{quantity}: {total}", *_shares(bar, unit), *bar.details
        rows.append({"y": top, "y2": bottom} | tooltip(bar.name, *facts, result=bar.result))
        top = bottom
    x = number("x", axis, range=[left, right], nice=False)
    ticks = max(3, int(right - left) // 80)
    if all(
        isinstance(bar.total, int) for bar in bars
    ):  # A count has no ticks between whole numbers.
        ticks = min(ticks, max(1, *(int(bar.total * factor) for bar in bars)))
    # Grid lines would run through the names that stand above the bars.
    x = with_axis(x, grid=is_beside, tickCount=ticks)
    y, look = in_pixels("y"), {"baseline": "top", "color": INK}
    down = {"y": y, "y2": {"field": "y2"}}
    return plot_of(
        rows,
        guide("rect", pieces, {}, x=x, x2={"field": "x2"}, color=given("colour"), **down),
        texts(names, look | {"align": "left"}, x={"value": 1}, y=y),
        texts(figures, look | {"align": "right"}, x={"value": width - 2}, y=y),
        # The whole line answers to the pointer, since a bar may be too short to point at.
        mark("rect", {"color": "transparent"}, x={"value": 0}, x2={"value": width - 1}, **down),
        height=top + 2,
    )


def _shares(bar: Bar, unit: str) -> list[str]:
    if len(bar.parts) == 1:
        return [bar.parts[0][0].label]
    return [f"{symbol.label}: {measured(value, unit)}" for symbol, value in bar.parts]
