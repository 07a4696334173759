"""A chart as a `<figure>` that needs no script."""

import json
from collections.abc import Callable
from functools import lru_cache

from markupsafe import Markup

from evaluation.charts.marks import Chart
from evaluation.charts.rendering import rendered


def figure(chart: Chart, href: Callable[[str], str | None]) -> Markup:
    """`href` gives the address of an evaluation's page from its id, or None for no link."""
    return Markup("<figure>{}</figure>").format(_svg(json.dumps(chart.spec)))


@lru_cache(maxsize=128)
def _svg(spec: str) -> Markup:
    """Sorting or paging a table asks for the same charts again."""
    return Markup(rendered([Chart("", json.loads(spec))], "svg").decode())
