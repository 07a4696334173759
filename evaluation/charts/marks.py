"""What a chart is, and the few pieces of Vega-Lite that every one is made of.

Users' text is only ever a value in a row, so Vega never evaluates it.
"""

from collections.abc import Callable, Iterable, Sequence
from math import isfinite
from typing import Any

import attrs

from evaluation.charts.symbols import Symbol
from evaluation.charts.text import LINE_HEIGHT
from writers.display import printable

Spec = dict[str, Any]

WIDTH, HEIGHT = 590, 270
MOST_POINTS = 420
"""In one chart. The time to draw it and the size of its page grow with their number."""


@attrs.frozen
class Chart:
    name: str
    """For its file."""
    title: str = attrs.field(converter=printable)
    draw: Callable[[int], Spec]
    """The plot, laid out for a width in pixels. Each of its own rows is a point or a bar."""
    subtitle: str = attrs.field(default="", converter=printable)
    legend: Sequence[Symbol] = ()
    is_full_width: bool = False

    @property
    def spec(self) -> Spec:
        return self.draw(WIDTH)


def plot_of(rows: Iterable[Spec], *layers: Spec, height: float = HEIGHT) -> Spec:
    return {"data": _data(rows), "layer": layers, "height": height}


def _data(rows: Iterable[Spec]) -> Spec:
    def cell(value: object) -> object:
        return None if isinstance(value, float) and not isfinite(value) else value

    return {"values": [{key: cell(value) for key, value in row.items()} for row in rows]}


def is_positive(value: float | None) -> bool:
    """Whether it has a place on a logarithmic axis, with room for margins around it."""
    return value is not None and 1e-100 < value < 1e100


def number(field: str, title: str | None, **scale: Any) -> Spec:
    axis = {"tickCount": 5, "labelOverlap": "greedy", "labelSeparation": 8}
    return {"field": field, "type": "quantitative", "title": title, "scale": scale, "axis": axis}


def with_axis(encoding: Spec, **axis: Any) -> Spec:
    return encoding | {"axis": encoding["axis"] | axis}


def counts(field: str, title: str, most: int) -> Spec:
    return with_axis(number(field, title), tickCount=min(4, most), format=",d")


def given(field: str, type: str = "nominal") -> Spec:
    """The cell is itself the colour, the shape or the place in pixels."""
    return {"field": field, "type": type, "scale": None}


def in_pixels(field: str) -> Spec:
    return given(field, "quantitative") | {"axis": None}


def mark(type: str, style: Spec | None = None, **encoding: Spec) -> Spec:
    """One for each of the chart's rows, which shows that row's `tip`."""
    tip = {"field": "tip"}
    return {
        "mark": {"type": type, **(style or {})},
        "encoding": encoding | {"tooltip": tip, "description": tip},
    }


def points(x: Spec, y: Spec, size: int = 64) -> Spec:
    style = {"filled": True, "opacity": 0.9, "size": size}
    return mark("point", style, x=x, y=y, color=given("colour"), shape=given("shape"))


def guide(type: str, rows: Iterable[Spec], style: Spec, **encoding: Spec) -> Spec:
    """Marks of rows of their own, which only help to read the chart."""
    return {
        "data": _data(rows),
        "mark": {"type": type, "aria": False, **style},
        "encoding": encoding,
    }


def texts(rows: Iterable[Spec], style: Spec, **encoding: Spec) -> Spec:
    """Each row's `text`, which may have several lines."""
    style = {"lineBreak": "\n", "lineHeight": LINE_HEIGHT, **style}
    return guide("text", rows, style, text={"field": "text"}, **encoding)
