"""A chart as a `<figure>` that needs no script.

Vega draws the plot once for each width, and `figures.css` shows the widest that has room, so that
labels are never scaled down to fit. The title and legend are the page's own text, which wraps.
"""

import json
import re
from collections import OrderedDict
from collections.abc import Callable
from hashlib import sha256
from threading import Lock

from markupsafe import Markup

from evaluation.charts.marks import Chart, Spec
from evaluation.charts.rendering import as_svg
from evaluation.charts.symbols import LEGEND_SCALE, Symbol
from writers.display import printable

Href = Callable[[str], str | None]

_WIDTHS = {"narrow": 330, "half": 590, "full": 1200}
_MARGIN = 9
_MOST_CACHED_BYTES = 16 * 2**20
_NUMBERED_MARK = re.compile(
    r'<path aria-label="(\d+)" role="[^"]*" aria-roledescription="[^"]*"([^>]*)/>'
)
_PATH = re.compile("<path [^>]*>")
_LONG_DECIMALS = re.compile(r"(?<=\.\d\d)\d+")


def figure(chart: Chart, href: Href) -> Markup:
    """`href` gives the address of an evaluation's page from its id, or None for no link."""
    sizes = list(_WIDTHS)[: 3 if chart.is_full_width else 2]
    return Markup(
        '<figure class="up-to-{}"><figcaption><strong>{}</strong> {}</figcaption>{}{}</figure>'
    ).format(
        sizes[-1],
        chart.title,
        chart.subtitle,
        Markup().join(_plot(chart, size, href) for size in sizes),
        Markup('<ul class="legend">{}</ul>').format(Markup().join(map(_entry, chart.legend))),
    )


def _plot(chart: Chart, size: str, href: Href) -> Markup:
    """Vega labels each point or bar with the number of its row, by which it gets its tooltip."""
    spec = chart.draw(_WIDTHS[size] - _MARGIN)
    rows = spec["data"]["values"]
    numbered = [row | {"tip": str(number), "id": None} for number, row in enumerate(rows)]
    # A browser's letters may be wider than Vega reckons, so the last label of an axis gets a margin.
    padding = {"left": 0, "top": 2, "right": _MARGIN, "bottom": 2}
    autosize = {"type": "fit-x", "contains": "padding"}
    fit = {"width": _WIDTHS[size], "padding": padding, "autosize": autosize, "background": None}

    def questioned(found: re.Match[str]) -> str:
        row = rows[int(found[1])]
        mark = f"<path{found[2]}><title>{Markup.escape(row['tip'])}</title></path>"
        address = row["id"] and href(row["id"])
        return f'<a href="{Markup.escape(address)}">{mark}</a>' if address else mark

    svg = _NUMBERED_MARK.sub(questioned, _CACHE.svg(spec | fit | {"data": {"values": numbered}}))
    return Markup('<div class="plot plot-{}">{}</div>').format(size, Markup(svg))


def _entry(symbol: Symbol) -> Markup:
    return Markup(
        '<li><svg width="24" height="14" viewBox="-12 -7 24 14" aria-hidden="true">'
        '<path d="{}" fill="{}" transform="scale({})"/></svg><span>{}</span></li>'
    ).format(symbol.shape, symbol.colour, LEGEND_SCALE, printable(symbol.label))


class _Drawings:
    """The last ones used, since sorting or paging a table asks for the same charts again."""

    def __init__(self) -> None:
        self._kept = OrderedDict[bytes, bytes]()
        self._lock = Lock()

    def svg(self, spec: Spec) -> str:
        key = sha256(json.dumps(spec).encode()).digest()
        with self._lock:
            svg = self._kept.pop(key, None) or _compact(as_svg(spec)).encode()
            self._kept[key] = svg
            while sum(map(len, self._kept.values())) > _MOST_CACHED_BYTES:
                self._kept.popitem(last=False)
        return svg.decode()


def _compact(svg: str) -> str:
    """Vega places its marks to 15 decimals, and a hundredth of a pixel will do."""
    return _PATH.sub(lambda tag: _LONG_DECIMALS.sub("", tag[0]), svg)


_CACHE = _Drawings()
