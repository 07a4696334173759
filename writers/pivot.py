"""Turning the values of one column into columns, so that variants stand side by side."""

import attrs
import polars as pl

from writers.blocks import Block, parsed, without_entry
from writers.columns import Column, as_text, natural_order
from writers.display import is_numeric
from writers.errors import WriteError
from writers.tabular import Tabular
from writers.unit_columns import dimensions, sizes

_MOST_COLUMNS = 1000
# No key of a table starts with a space.
_NAME, _CELL, _ROW = " name", " cell", " row"


class Pivot:
    """A pivot in which no two figures share a cell, and the figures of a row have one unit."""

    def __init__(self, table: Tabular, across: Column, value: Column) -> None:
        if not table.identity:
            raise WriteError("This table has no labels to pivot on.")
        self.across, self.value = across, value
        self.notes: list[str] = []
        apart = {across.key, value.key}
        identity = [key for key, same in table.identity.items() if apart.isdisjoint([key, *same])]
        identity += [value.unit_from] if value.unit_from else []
        details = [key for key in table.details if key not in apart]
        self._labels = [table.column(key) for key in identity + details]
        own = attrs.evolve(across, key=_NAME), attrs.evolve(value, key=_CELL)
        self._cells = table.frame([*self._labels, *own])
        for column in (across, value):
            if column.member is not None and (whole := column.key.partition(".")[0]) in self._cells:
                self._cells = self._cells.with_columns(
                    without_entry(self._cells[whole], column.member)
                )
        self._convert_units()
        self._names = self._name_columns()
        index = identity + self._telling_apart(identity, details)
        first_alike = pl.col(_ROW).min().over(index or pl.lit(0))
        self._cells = self._cells.with_row_index(_ROW).with_columns(first_alike)

    def result(self, relative_to: object) -> tuple[list[Column], list[Column], Block]:
        """Returns the label columns, the figure columns and the rows."""
        rows = self._cells.unique(_ROW, keep="first", maintain_order=True)
        is_shared = {
            c.key: self._cells.select(_ROW, c.key).unique().height == len(rows)
            for c in self._labels
        }
        if not is_shared.get("commit", True):
            self.notes.append("Some rows have figures of different commits; --commit picks one.")
        shown = [c for c in self._labels if is_shared[c.key] and not _is_blank(rows[c.key])]
        labels = [attrs.evolve(c, source=c.key, extra=False, hidden=False) for c in shown]
        cells = {name: self._column_of(name, rows) for name in self._names}
        like = attrs.evolve(
            self.value, display=None, order=None, member=None, extra=False, hidden=False
        )
        if relative_to is not None:
            reference = self._reference(cells, as_text(relative_to))
            cells = {name: figures / reference for name, figures in cells.items()}
            labels, like = [c for c in labels if c.key != like.unit_from], Column("", unit="x")
        keys = [f"{self.across.key}={name}" if name in rows else name for name in cells]
        columns = [attrs.evolve(like, key=key, heading=key, label=key, source=key) for key in keys]
        return labels, columns, Block(rows.hstack(list(map(pl.Series.alias, cells.values(), keys))))

    def _convert_units(self) -> None:
        """Converts the figures of each metric and dimension to the first unit that they come in."""
        if key := self.value.unit_from:
            unit = self._cells[key]
            size, dimension = sizes(unit).alias(" size"), dimensions(unit).alias(" dimension")
            alike = [" dimension", *["metric"] * ("metric" in self._cells)]
            factor = pl.col(" size") / pl.col(" size").first().over(alike)
            converted = pl.col(_CELL) * factor.fill_null(1), pl.col(key).first().over(alike)
            self._cells = self._cells.with_columns(size, dimension).with_columns(converted)

    def _name_columns(self) -> list[str]:
        """Gives each figure the name of the column that it goes to, and returns those in order."""
        values, key = self._cells[_NAME].unique(), self.across.key
        if len(values) > _MOST_COLUMNS:
            raise WriteError(f"{key} has {len(values):,} values; the limit is {_MOST_COLUMNS:,}.")
        if _is_blank(values):
            raise WriteError(f"No row has {key}, so there is nothing to pivot on.")
        cells = (parsed(each) if each and self.across.type is dict else each for each in values)
        names = [as_text(cell) or "(none)" for cell in cells]
        named = pl.col(_NAME).replace_strict(values, names, return_dtype=pl.String)
        self._cells = self._cells.with_columns(named)
        return sorted(set(names), key=natural_order)

    def _telling_apart(self, identity: list[str], details: list[str]) -> list[str]:
        """The fewest detail columns to add to the identity so that each cell has one figure.

        Adding more would keep rows from lining up.
        """
        added: list[str] = []

        def cells(*more: str) -> int:
            return self._cells.select(_NAME, *identity, *added, *more).unique().height

        while cells() < len(self._cells):
            best = max((key for key in details if key not in added), key=cells, default=None)
            if best is None or cells(best) == cells():
                raise WriteError(
                    f"Several rows have the same labels and {self.across.key}, so they would share "
                    "a cell. Narrow them with filters."
                )
            added.append(best)
        if added:
            self.notes.append(
                f"Rows are split by {' and '.join(added)}, or figures would share a cell. Filters, "
                "--latest or --ignore can join them."
            )
        return added

    def _column_of(self, name: str, rows: pl.DataFrame) -> pl.Series:
        own = self._cells.filter(pl.col(_NAME) == name).select(_ROW, _CELL)
        return rows.select(_ROW).join(own, _ROW, "left", maintain_order="left")[_CELL]

    def _reference(self, cells: dict[str, pl.Series], name: str) -> pl.Series:
        if not is_numeric(self.value):
            raise WriteError(f"Only figures have ratios, and {self.value.key} is no figure.")
        if name not in cells:
            known = ", ".join(self._names[:20])
            raise WriteError(f"No row has {self.across.key} {name}. There are: {known}")
        reference = cells[name].replace(0, None)
        if lacking := reference.null_count():
            self.notes.append(f"Rows with no figure under {name}, and so no ratios: {lacking:,}.")
        return reference


def _is_blank(cells: pl.Series) -> bool:
    return len(cells) > 0 and all(cell in (None, "", "{}") for cell in cells.unique().head(4))
