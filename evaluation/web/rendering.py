"""Pages as HTML. Jinja escapes every value; only the SVG of charts goes in as it is."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from evaluation.charts.marks import Chart
from evaluation.frames.frame import Frame
from evaluation.web.figures import figure
from evaluation.web.query import Query
from evaluation.web.sections import Page, Section
from evaluation.web.tables import ROWS_PER_PAGE, Grid, grid
from writers.display import counted

Href = Callable[[Query], str | None]
"""Gives the address of a page, or `None` if it cannot be reached."""

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@attrs.frozen
class Shown:
    section: Section
    grid: Grid | None
    """`None` for a section that shows no rows."""
    figures: list[Markup]


def shown_sections(page: Page, href: Href = str, rows: int = ROWS_PER_PAGE) -> list[Shown]:
    shown = []
    for section in () if page.matches_nothing else page.sections:
        has_rows = section.layout not in ("chart", "download")
        cells = grid(section, page.query, rows) if has_rows else None
        if cells and not (cells.count or section.when_empty):
            continue
        if (figures := _figures(section, href)) or section.layout != "chart":
            shown.append(Shown(section, cells, figures))
    return shown


def _figures(section: Section, href: Href) -> list[Markup]:
    def point_href(id: str) -> str | None:
        query = section.point_link(id)
        return href(query) if query else None

    charts = filter(_says_more_than_its_table, filter(None, section.charts(section.table)))
    return [figure(chart, point_href) for chart in charts]


def _says_more_than_its_table(chart: Chart) -> bool:
    return len(chart.spec["data"]["values"]) > 1 or chart.name == "roofline"


def extent(frame: Frame) -> str:
    times: Any = frame.label("created_at", frame.numbers)
    first, last = (f"{time:%Y-%m-%d %H:%M}" for time in (times.min(), times.max()))
    span = first if first == last else f"{first} to {last}"
    return f"{counted(len(times), 'evaluation')}, {span} UTC"


def html(template: str, href: Href = str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values, href=href, extent=extent)
