"""The dashboard's pages as one file that opens offline."""

from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import attrs

import writers
from evaluation.errors import InputError
from evaluation.model.labelling.selection import Selection
from evaluation.model.sources import Select
from evaluation.web.answers import Answers
from evaluation.web.commands import command
from evaluation.web.pages import PAGES
from evaluation.web.query import Query
from evaluation.web.rendering import html, shown_sections
from evaluation.web.sections import Page, Section

MOST_ROWS = 10_000
_FOLLOWED = (
    ("", "runs", "run_id", 3),
    ("", "regressions", "name", 12),
    ("", "failures", "key", 12),
    ("", "profiles", "key", 12),
    ("", "evaluations", "id", 6),
    ("suites", "latest", "suite", 36),
)
"""The page, table and column whose links the report follows, and for how many rows."""
_MOST_MODELS = 12


def report(select: Select, selection: Selection) -> str:
    overview = filters = Query.selecting("", selection)
    answers = Answers(select)
    if selection.limit is not None or selection.id is not None:  # No page's address has these.
        chosen = list(select(selection))
        answers, overview = Answers(lambda wanted: wanted.pick(chosen)), Query("")
    pages = {query: PAGES[query.page](answers, query) for query in _main_pages(overview)}
    for query in list(_linked(pages)):
        with suppress(InputError):  # It may have been deleted meanwhile.
            pages[query] = pages.get(query) or PAGES[query.page](answers, query)
    pages = {query: _without_long_lists(page) for query, page in pages.items()}
    anchors = {query: f"view-{number}" for number, query in enumerate(pages)}

    def href(query: Query) -> str | None:
        return f"#{anchors[query]}" if query in anchors else None

    views = [
        (anchors[query], page, shown_sections(page, href, MOST_ROWS))
        for query, page in pages.items()
    ]
    asked = command(["report"], filters.pairs) if filters.pairs else ""
    return html("report.html", href, views=views, asked=asked, download=_download)


def _main_pages(overview: Query) -> list[Query]:
    return [overview.to(page) for page in ("", "suites", "machines")]


def _linked(pages: dict[Query, Page]) -> Iterator[Query]:
    sections = {(q.page, each.name): each for q, page in pages.items() for each in page.sections}
    for page, name, column, most in _FOLLOWED:
        section = sections[page, name]
        yield from filter(None, map(section.links[column], section.excerpt(None, 0, most)))
    keys, regressed = sections["", "keys"], sections["", "regressions"].table
    models = map(keys.links["key"], [*regressed, *keys.sorted("-count")])
    yield from islice(filter(None, dict.fromkeys(models)), _MOST_MODELS)


def _without_long_lists(page: Page) -> Page:
    """The overview lists the evaluations once, and they would otherwise be most of the file."""
    kept = [each for each in page.sections if each.name != "evaluations" or not page.query.page]
    return attrs.evolve(page, sections=[each for each in kept if each.layout != "download"])


def _download(section: Section, format: str) -> str:
    """With the CSV's columns in either format, since JSON's would triple the file."""
    table = section.excerpt(None, 0, MOST_ROWS)
    table = table.select(column.key for column in table.view("standard"))
    content = b64encode(writers.render(table, format)).decode()
    return f"data:application/octet-stream;base64,{content}"
