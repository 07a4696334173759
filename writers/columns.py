"""Columns, and the rows that they are read from."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import repeat
from math import inf
from operator import attrgetter
from typing import Any, ClassVar

import attrs

from writers import units


@attrs.frozen
class Column:
    """Everything about one column, declared once."""

    key: str
    """Its name in JSON, Parquet, `--columns` and `--sort`."""
    type: Any = float
    """`str`, `int`, `float`, `bool`, `datetime` or `dict`. Any cell may be `None`."""
    heading: str = attrs.field(default=attrs.Factory(attrgetter("key"), takes_self=True))
    """Its name in CSV."""
    label: str = attrs.field(
        kw_only=True, default=attrs.Factory(lambda self: self.key.replace("_", " "), True)
    )
    """Its name in tables for people, where each cell shows its own unit."""
    source: str = attrs.field(kw_only=True, default=attrs.Factory(attrgetter("key"), True))
    """The dotted path from a row to its cell."""
    unit: str = attrs.field(kw_only=True, default="")
    unit_from: str | None = attrs.field(kw_only=True, default=None)
    """The key of the column that names each cell's unit, where rows differ in it."""
    display: Callable[[Any], str] | None = attrs.field(kw_only=True, default=None)
    """Makes the text that people see from the whole row, where the type and unit cannot."""
    order: Callable[[Any], Any] | None = attrs.field(kw_only=True, default=None)
    """Makes the sort key from the whole row, where a cell would sort wrongly. `None` sorts last."""
    decimals: int | None = attrs.field(kw_only=True, default=None)
    """Rounds the cell in CSV."""
    extra: bool = attrs.field(kw_only=True, default=False)
    """Keeps it out of CSV unless it is asked for."""
    hidden: bool = attrs.field(kw_only=True, default=False)
    """Keeps it out of every format unless it is asked for."""
    member: str | None = attrs.field(kw_only=True, default=None)
    """Makes it one entry of the dict at `source`, as `params.dtype` is of `params`."""

    def within(self, attribute: str) -> "Column":
        """A copy of this column that reads its cell from `row.<attribute>` instead of `row`."""
        return attrs.evolve(self, source=f"{attribute}.{self.source}")

    def entry(self, name: str) -> "Column":
        """A column for the entry `name` of this column's dicts."""
        return Column(f"{self.key}.{name}", str, label=name, source=self.source, member=name)

    def cells(self, rows: Iterable[Any]) -> Iterator[Any]:
        cells: Iterable[Any] = map(attrgetter(self.source), rows)
        if isinstance(rows, RowsOfColumns):
            cells = rows.cells(self.source)
        elif self.source == self.key:  # Then a dot is part of its name, as in a pivot's `2.4`.
            cells = map(getattr, rows, repeat(self.key))
        if self.member is None:
            return iter(cells)
        return (pairs.get(self.member) if pairs else None for pairs in cells)

    def sort_keys(self, rows: Sequence[Any]) -> list[Any]:
        """A key for each row that compares with the others, or `None` where its cell is empty."""
        # Only NaN differs from itself.
        cells = [cell if cell == cell else None for cell in self.cells(rows)]
        if self.order:
            pairs = zip(cells, rows, strict=True)
            return [None if cell is None else self.order(row) for cell, row in pairs]
        if self.unit_from:
            sizes = (units.parse(unit or "").size for unit in Column(self.unit_from).cells(rows))
            return [cell and cell * size for cell, size in zip(cells, sizes, strict=True)]
        if self.type is dict:
            return [_entries_order(cell) if cell else None for cell in cells]
        if self.member is not None:
            return [None if cell is None else natural_order(as_text(cell)) for cell in cells]
        return cells


class RowsOfColumns(list[Any]):
    """Rows whose cells are kept by column, and are many times faster to read that way."""

    cells: Callable[[str], list[Any]]


class Row:
    """The base of every table's rows. Each column's key reads as an attribute."""

    __slots__ = ()
    columns: ClassVar[tuple[Column, ...]] = ()

    @classmethod
    def header(cls) -> list[str]:
        return [column.heading for column in standard(cls.columns)]

    def row(self) -> list[Any]:
        return [next(column.cells([self])) for column in standard(self.columns)]

    def __getattr__(self, key: str) -> Any:
        for column in self.columns:
            if column.key == key != column.source:
                return attrgetter(column.source)(self)
        raise AttributeError(f"{type(self).__name__} has no column {key!r}")


def standard(columns: Iterable[Column]) -> list[Column]:
    """The columns that a CSV has by default."""
    return [column for column in columns if not (column.extra or column.hidden)]


def natural_order(text: str) -> tuple[float, str]:
    """A sort key for text that may be a number: 32 before 128, and words after numbers."""
    try:
        number = float(text)
    except ValueError:
        number = inf
    return number if number == number else inf, text


def as_number(key: str) -> Callable[[Any], Any]:
    """The `order` of a text column whose cells may be numbers."""
    return lambda row: natural_order(getattr(row, key))


def by_whole_numbers(key: str) -> Callable[[Any], Any]:
    """The `order` of versions, shapes and the like: 2.9 before 2.10, and 64x8 before 128x8."""

    def order(row: Any) -> list[Any]:
        parts = re.split(r"0*([0-9]+)", getattr(row, key))
        # Of two runs of digits, the longer one is the greater number.
        return [(len(part), part) if at % 2 else part for at, part in enumerate(parts)]

    return order


def _entries_order(pairs: dict[str, Any]) -> list[Any]:
    return [(name, natural_order(as_text(value))) for name, value in pairs.items()]


def as_text(cell: object) -> str:
    """A cell as exact text: ISO times, lower-case booleans, and numbers unrounded."""
    match cell:
        case None:
            return ""
        case bool():
            return "true" if cell else "false"
        case float():
            text = repr(float(cell)).removesuffix(".0")
            return {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}.get(text, text)
        case datetime():
            return cell.isoformat(timespec="milliseconds")
        case dict():
            return json.dumps(cell, ensure_ascii=False, separators=(",", ":")) if cell else ""
    return str(cell)
