"""Cells as people read them: three digits, scaled units, and no terminal control codes."""

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from math import isfinite
from typing import Any

import attrs

from writers import units
from writers.columns import Column, as_text
from writers.tabular import Tabular

_LADDERS = [
    "ns us ms s",
    "B kB MB GB TB",
    "B KiB MiB GiB TiB",
    "B/s kB/s MB/s GB/s TB/s",
    "FLOP kFLOP MFLOP GFLOP TFLOP PFLOP",
    "FLOPS kFLOPS MFLOPS GFLOPS TFLOPS PFLOPS",
    "mJ J kJ MJ",
]
"""The units that a figure may be shown in, the smallest first."""
_LADDER_OF = {unit: ladder.split() for ladder in reversed(_LADDERS) for unit in ladder.split()}
# Control characters, and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def number(value: float) -> str:
    if not isfinite(value):
        return as_text(value)
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e12 else f"{value:.3g}"


def scale_for(value: float, unit: str) -> tuple[float, str]:
    """The factor to the unit in which `value` reads best, and that unit."""
    if not (value and isfinite(value) and (ladder := _LADDER_OF.get(unit))):
        return 1, unit
    factors = {name: units.factor(unit, name) or 1 for name in ladder}
    best = next((n for n in reversed(ladder) if abs(value) * factors[n] >= 0.9995), ladder[0])
    return factors[best], best


def quantity(value: float | None, unit: str = "") -> str:
    """`1420, "us"` as `1.42 ms`. The units `%` and `+%` show a fraction as a percentage."""
    if value is None:
        return ""
    if unit in ("%", "+%") and isfinite(value):
        return f"{value:{unit[:-1]}.1%}"
    factor, unit = scale_for(value, unit)
    space = "" if unit in ("", "x") or unit.startswith("/") else " "
    return f"{number(value * factor)}{space}{unit}"


def measured(value: float | None, unit: str) -> str:
    """Like `quantity`, for a user's own unit, in which a `%` value is already a percentage."""
    return f"{number(value)}%" if unit == "%" and value is not None else quantity(value, unit)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: repr(found[0])[1:-1], text)


def shown(column: Column, rows: Sequence[Any]) -> list[str]:
    """The text of one column."""
    if column.display:
        return [printable(column.display(row)) for row in rows]
    if column.unit_from:
        named = Column(column.unit_from).cells(rows)
        return [
            printable(measured(x, unit or ""))
            for x, unit in zip(column.cells(rows), named, strict=True)
        ]
    return [printable(_cell(cell, column)) for cell in column.cells(rows)]


def _cell(cell: Any, column: Column) -> str:
    match cell:
        case bool():
            return "yes" if cell else "no"
        case int() | float():
            whole = column.type is int and not column.unit
            return str(cell) if whole else quantity(cell, column.unit)
        case datetime():
            return f"{cell:%Y-%m-%d %H:%M}"
        case dict():
            return " ".join(f"{name}={value}" for name, value in cell.items())
    return as_text(cell)


def shortened(names: Iterable[str], width: int) -> dict[str, str]:
    """Each name in `width` characters. Names that would look alike show where they differ."""
    groups: dict[str, list[str]] = {}
    tail = (width - 1) // 3
    for name in dict.fromkeys(names):
        cut = (
            name if len(name) <= width else f"{name[: width - tail - 1]}…{name[len(name) - tail :]}"
        )
        groups.setdefault(cut, []).append(name)
    short: dict[str, str] = {}
    for cut, alike in groups.items():
        short |= {alike[0]: cut} if len(alike) == 1 else _told_apart(alike, width)
    return short


def _told_apart(names: list[str], width: int) -> dict[str, str]:
    head = width // 3
    pairs = enumerate(zip(min(names), f"{max(names)}\0", strict=False))
    start = max(head, next((at for at, (a, b) in pairs if a != b), len(min(names))) - 4)
    short: dict[str, str] = {}
    taken = set()
    for position, name in enumerate(names, start=1):
        cut = f"{name[:head]}…{name[start:]}"
        cut = cut if len(cut) <= width else f"{cut[: width - 1]}…"
        if cut in taken:
            cut = f"{cut[: width - len(str(position)) - 2]}…#{position}"
        taken.add(cut)
        short[name] = cut
    return short


@attrs.define
class Digest:
    """A table as text for people. Columns that are the same in all rows move to `shared`."""

    rows: list[Any]
    cells: dict[Column, list[str]]
    shared: dict[Column, str]

    @classmethod
    def of(
        cls, table: Tabular, never_shared: Collection[str] = (), most_rows: int | None = None
    ) -> "Digest":
        rows: list[Any] = []
        cells: dict[Column, list[str]] = {column: [] for column in table.view("brief")}
        for batch in table.batches(list(cells)):
            batch = batch if most_rows is None else batch[: most_rows - len(rows)]
            rows += batch
            for column, texts in cells.items():
                texts += shown(column, batch)
        if table.chosen or not rows:
            return cls(rows, cells, {})
        cells = {column: texts for column, texts in cells.items() if any(texts)}
        # The first column names the rows, and a measured figure belongs in its row.
        shared = {
            column: texts[0]
            for column, texts in list(cells.items())[1:]
            if len(set(texts)) == 1
            and len(rows) == table.rows_read
            and column.key in table.optional
            and column.key not in never_shared
            and (rows[1:] or column.type is not float)
        }
        return cls(rows, {c: texts for c, texts in cells.items() if c not in shared}, shared)

    @property
    def shared_facts(self) -> list[str]:
        return [f"{column.label}: {text}" for column, text in self.shared.items()]


def is_numeric(column: Column) -> bool:
    return column.type in (int, float)


def first_few(names: Sequence[str]) -> str:
    """The first three names, for a note that has no room for a long list."""
    return ", ".join(names[:3]) + ", ..." * (len(names) > 3)


def counted(count: int, noun: str = "evaluation") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
