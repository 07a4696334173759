"""Charts as files. Nothing is fetched, when they are made or when they are opened."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

from evaluation.charts import KINDS, charts_of
from evaluation.charts.graph import successor_graph
from evaluation.charts.marks import WIDTH, Chart, Spec, given, guide, in_pixels, texts
from evaluation.charts.symbols import LEGEND_SCALE, Symbol
from evaluation.charts.text import FONT_SIZE, LINE_HEIGHT, wrapped
from evaluation.errors import InputError
from writers import Table
from writers.output import opened_for_writing

_CONFIG = {
    "font": "Liberation Sans, Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "title": {
        "anchor": "start",
        "frame": "bounds",
        "fontSize": 14,
        "subtitleColor": "#555",
        "offset": 10,
    },
    "axis": {
        "labelFontSize": FONT_SIZE,
        "titleFontSize": FONT_SIZE,
        "titleFontWeight": "normal",
        "titlePadding": 8,
        "gridColor": "#e8eaed",
        "domainColor": "#aaa",
        "tickColor": "#aaa",
    },
    # The first label below a plot must clear the lowest one beside it.
    "axisX": {"labelPadding": 5},
    "text": {"fontSize": FONT_SIZE},
    "concat": {"spacing": 36},
}
_PAGE = """<!doctype html><meta charset="utf-8"><title>evaluation</title>
<style>#vg-tooltip-element {{ white-space: pre-line; overflow-wrap: anywhere }}</style>
<div id="figure"></div>
<script>{bundle}</script>
<script>vegaEmbed("#figure", {spec}, {{mode: "vega-lite", actions: false, renderer: "svg"}})</script>
"""


@attrs.frozen(repr=False)
class Figure:
    """Charts that a notebook shows."""

    charts: Sequence[Chart]

    def _repr_svg_(self) -> str:
        return rendered(self.charts, "svg").decode()

    def __repr__(self) -> str:
        return f"<Figure of {', '.join(chart.name for chart in self.charts)}>"


def plot(
    table: Table, path: str | os.PathLike[str] | None = None, *, detailed: bool = False
) -> Figure | None:
    """A summary's or a comparison's charts, as one `.png`, `.svg` or `.html`, or in a folder.

    The traces summary also gives `.dot`, whose nodes show their ops if it is `detailed`. Without a
    path, it returns them for a notebook to show.
    """
    if table.kind not in KINDS:
        raise InputError(f"The {table.kind} summary has no chart. These have: {', '.join(KINDS)}.")
    if path is None:
        return Figure(_charts(table))
    is_folder, path = str(path).endswith("/") or Path(path).is_dir(), Path(path)
    format = path.suffix.lower().removeprefix(".") if not is_folder else "png"
    if format not in ("png", "svg", "html") and (format, table.kind) != ("dot", "traces"):
        raise InputError(f"Cannot plot to {path}: name a .png, .svg or .html file, or a folder/.")
    if format == "dot":
        files = {path: successor_graph(table.gathered, detailed=detailed).encode()}  # type: ignore[attr-defined]
    elif is_folder:
        path.mkdir(parents=True, exist_ok=True)
        files = {path / f"{chart.name}.png": rendered([chart], "png") for chart in _charts(table)}
    else:
        files = {path: rendered(_charts(table), format)}
    for file, content in files.items():
        with opened_for_writing(file) as out:
            out.write(content)
    return None


def _charts(table: Table) -> list[Chart]:
    if not (charts := charts_of(table)):
        raise InputError("There is nothing to plot.")
    return charts


def rendered(charts: Sequence[Chart], format: str) -> bytes:
    columns = 2 if len(charts) > 3 and not charts[0].is_full_width else 1
    spec = {"concat": list(map(_captioned, charts)), "columns": columns, "padding": 12}
    if format == "svg":
        return as_svg(spec).encode()
    converter, spec = _converter(), spec | {"config": _CONFIG}
    if format == "png":
        return bytes(converter.vegalite_to_png(spec, scale=2, allowed_base_urls=[]))
    inert = json.dumps(spec).replace("<", r"\u003c")
    return _PAGE.format(bundle=converter.javascript_bundle(), spec=inert).encode()


def as_svg(spec: Spec) -> str:
    return str(_converter().vegalite_to_svg(spec | {"config": _CONFIG}, allowed_base_urls=[]))


def _captioned(chart: Chart) -> Spec:
    """With its title and legend, which on a web page are the page's own text."""
    width = WIDTH * 3 // 2 if chart.is_full_width else WIDTH
    # A title is in larger and bolder letters than those that are measured.
    title = {"text": wrapped(chart.title, 0.8 * width), "subtitle": wrapped(chart.subtitle, width)}
    views = [chart.draw(width)] + ([_legend(chart.legend, width)] if chart.legend else [])
    return {"title": title, "vconcat": [view | {"width": width} for view in views], "spacing": 10}


def _legend(symbols: Sequence[Symbol], width: int) -> Spec:
    rows, top, indent = [], 0, 32
    for symbol in symbols:
        lines = wrapped(symbol.label, width - indent)
        rows.append({"text": "\n".join(lines), "y": top + LINE_HEIGHT / 2} | symbol.cells)
        top += LINE_HEIGHT * len(lines) + 3
    y, look = in_pixels("y"), {"color": given("colour"), "shape": given("shape")}
    style = {"filled": True, "opacity": 1, "size": (2 * LEGEND_SCALE) ** 2}
    shapes = guide("point", rows, style, x={"value": 12}, y=y, **look)
    names = texts(rows, {"align": "left"}, x={"value": indent}, y=y)
    return {"layer": [shapes, names], "height": top}


def _converter() -> Any:
    try:
        import vl_convert
    except ImportError:
        raise InputError('Charts need the viz extra: pip install "evaluation-db[viz]"') from None
    return vl_convert
