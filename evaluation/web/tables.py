"""A section's table as cells to show: sorted, cut to one page, and linked."""

from math import ceil
from typing import Any, NamedTuple

import attrs

from evaluation.web.query import Query
from evaluation.web.sections import Link, Phrase, Section
from writers import Column
from writers.display import Digest, is_numeric, shortened

ROWS_PER_PAGE, _MOST_READ_WHOLE = 15, 300
_LONGEST_TEXT, _LONGEST_FACT, _LONGEST_ON_ONE_LINE = 200, 2000, 24
_TONES = {
    **dict.fromkeys(("regressed", "failed", "error", "confirmed", "failing"), "bad"),
    **dict.fromkeys(("improved", "fixed"), "good"),
    **dict.fromkeys(("unsure", "missing", "new"), "doubt"),
}
_JUDGING = ("verdict", "result", "status", "state")


class Cell(NamedTuple):
    content: Phrase
    style: str = ""
    whole: str | None = None
    """Where the text was shortened."""
    rank: int | None = None
    """Its place in its column's order, by which the report sorts. An empty cell has none."""


class Heading(NamedTuple):
    label: str
    style: str = ""
    sort: str | None = None
    query: Query | None = None
    """Sorts by this column."""


class Line(NamedTuple):
    cells: list[Cell]
    command: str
    group: Phrase


@attrs.frozen
class Grid:
    headings: list[Heading]
    lines: list[Line]
    shared: list[str]
    """What all the rows have in common, which then has no column."""
    notes: list[str]
    count: int
    page: int
    pages: int


def grid(section: Section, query: Query, size: int = ROWS_PER_PAGE) -> Grid:
    order, count = query.get(f"sort.{section.name}") or section.usual_order, section.count()
    pages = max(1, ceil(count / size))
    page = min(pages, query.number(f"page.{section.name}"))
    start, stop = (page - 1) * size, page * size
    # Only a table that is read whole can show once what all its rows share.
    if count <= max(size, _MOST_READ_WHOLE):
        table, visible, varying = (
            section.excerpt(order, 0, count),
            slice(start, stop),
            {*section.links},
        )
    else:
        table, visible = section.excerpt(order, start, stop), slice(None)
        varying = {*table.brief}
    digest = Digest.of(table, never_shared=varying)
    rows = digest.rows[visible]
    columns = [_cells(section, each, rows, texts[visible]) for each, texts in digest.cells.items()]
    headings = [_heading(section, query, order, column) for column in digest.cells]
    for label, extra in section.extras.items():
        if any(contents := list(map(extra, rows))):
            columns.append([Cell(content, "extra") for content in contents])
            headings.append(Heading(label))
    lines = [
        Line(
            cells,
            section.row_command(row) if section.row_command else "",
            section.group(row) if section.group else (),
        )
        for row, *cells in zip(rows, *columns, strict=True)
    ]
    notes = [] if section.has_some_rows else [table.footer, *table.notes]
    return Grid(headings, lines, digest.shared_facts, list(filter(None, notes)), count, page, pages)


def _heading(section: Section, query: Query, order: str | None, column: Column) -> Heading:
    sort = {column.key: "ascending", f"-{column.key}": "descending"}.get(order or "")
    downwards = sort == "ascending" or (sort is None and column.type is not str)
    changes = {f"sort.{section.name}": "-" * downwards + column.key, f"page.{section.name}": None}
    return Heading(column.label, "number" * is_numeric(column), sort, query.changed(**changes))


def _cells(section: Section, column: Column, rows: list[Any], texts: list[str]) -> list[Cell]:
    short = shortened(texts, _LONGEST_FACT if section.layout == "facts" else _LONGEST_TEXT)
    link, keys = section.links.get(column.key), column.sort_keys(rows)
    known = sorted((at for at, key in enumerate(keys) if key is not None), key=keys.__getitem__)
    ranks = {at: rank for rank, at in enumerate(known)}
    kind = _kind(column, texts)
    cells = []
    for at, (text, row) in enumerate(zip(texts, rows, strict=True)):
        target = link(row) if link and text else None
        content = [Link(short[text], target) if target else short[text]] if text else []
        style = f"{kind} {_tone(column, text)}".strip()
        cells.append(Cell(content, style, None if short[text] == text else text, ranks.get(at)))
    return cells


def _kind(column: Column, texts: list[str]) -> str:
    if is_numeric(column):
        return "number"
    if column.key == "id":
        return "id"
    return "long" if max(map(len, texts), default=0) > _LONGEST_ON_ONE_LINE else ""


def _tone(column: Column, text: str) -> str:
    if column.key in _JUDGING:
        return "bad" if "failed" in text else _TONES.get(text, "")
    return "bad" if is_numeric(column) and text.startswith("! ") else ""
