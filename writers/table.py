"""A table as programs hold it: to choose from, sort, pivot, print and convert."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

import attrs

from writers.columns import Column
from writers.notebook import as_html
from writers.output import render
from writers.tabular import Reader, Tabular

if TYPE_CHECKING:
    import polars as pl


@attrs.define(repr=False)
class Table(Tabular):
    """Declared columns, rows that stream each time they are read, and notes about them."""

    @classmethod
    def of(
        cls, columns: Sequence[Column], rows: Iterable[Any], notes: Iterable[str] = (), **look: Any
    ) -> Self:
        """A table of rows, or of blocks, that are already made."""
        kept_rows, kept_notes = list(rows), list(notes)

        def read(keys: Collection[str], notes: list[str]) -> list[Any]:
            notes += kept_notes
            return kept_rows

        return cls(columns, read, **look)

    def __repr__(self) -> str:
        name = f"{self.kind} table".strip()
        return f"<{name} with {', '.join(column.key for column in self.view('brief'))}>"

    def __str__(self) -> str:
        """As the command line shows it, with its notes."""
        return "\n".join([*render(self).decode().splitlines(), *self.notes])

    def _repr_html_(self) -> str:
        return as_html(self)

    def select(self, keys: str | Iterable[str]) -> "Table":
        """Only these columns, in this order."""
        keys = [keys] if isinstance(keys, str) else keys
        columns = list(dict.fromkeys(attrs.evolve(self.column(key), hidden=False) for key in keys))
        # The others stay at hand, to sort by and for the cells that show a part of them.
        others = [
            attrs.evolve(c, hidden=True)
            for c in self.columns
            if c.key not in {c.key for c in columns}
        ]
        return attrs.evolve(
            self,
            columns=columns + others,
            read=self._noting_absent_entries(columns),
            chosen=True,
            parts=(),
            title="",
            footer="",
        )

    def sort(self, keys: str | Iterable[str]) -> "Table":
        """Ordered by these keys; `-key` descends. Empty cells come last either way."""
        keys = [keys] if isinstance(keys, str) else keys
        order = [(self.column(key.removeprefix("-")), key.startswith("-")) for key in keys]
        unsorted = self._noting_absent_entries([column for column, _ in order])

        def read(wanted: Collection[str], notes: list[str]) -> list[Any]:
            needed = {*wanted, *(column.key.partition(".")[0] for column, _ in order)}
            return self._picked(unsorted(needed, notes), lambda rows: _positions(rows, order))

        return attrs.evolve(self, read=read, parts=())

    def filter(self, keep: Callable[[Any], object]) -> Self:
        """The rows for which `keep` is true, read once and then held in memory."""
        return self._held(lambda rows: [at for at, row in enumerate(rows) if keep(row)])

    def slice(self, start: int = 0, stop: int | None = None) -> Self:
        """The rows from `start` up to `stop`, read once and then held in memory."""
        return self._held(lambda rows: list(range(len(rows))[start:stop]))

    def pivot(self, column: str, value: str, relative_to: object = None) -> "Table":
        """A column of `value` for each value of `column`, or their ratios to one of them."""
        from writers.pivot import Pivot

        pivot = Pivot(self, self.column(column), self.column(value))
        labels, cells, block = pivot.result(relative_to)
        title = f"{pivot.value.label} by {pivot.across.label}"
        title += "" if relative_to is None else f", relative to {relative_to}"
        look = {"kind": "pivot", "title": title, "optional": [each.key for each in labels[:0:-1]]}
        return Table.of(labels + cells, [block], self.notes + pivot.notes, is_columnar=True, **look)

    def to_polars(self) -> "pl.DataFrame":
        """Every column, and each param and tag as `params.NAME` and `tags.NAME`."""
        from writers.blocks import for_users

        pairs = [c for c in self.columns if c.key in ("params", "tags") and not self.chosen]
        return for_users(self.frame(list(dict.fromkeys(self.view("full") + pairs))))

    def to_pandas(self) -> Any:
        from writers.blocks import as_pandas

        return as_pandas(self.to_polars())

    def to_arrow(self) -> Any:
        """A `pyarrow.Table`, with the columns of a Parquet file."""
        from writers.parquet import arrow_reader

        return arrow_reader(self).read_all()

    def _held(self, positions: Callable[[list[Any]], list[int]]) -> Self:
        found = self._picked(self._read(self.columns), positions)
        return attrs.evolve(self, read=Table.of(self.columns, found, self.notes).read, parts=())

    def _picked(
        self, read: Iterable[Any], positions: Callable[[list[Any]], list[int]]
    ) -> list[Any]:
        """The rows that `positions` picks from what was read, as one block if the table is columnar."""
        items = list(read)
        if not (self.is_columnar and items):
            return [items[at] for at in positions(items)]
        block = type(items[0]).joined(items)
        return [block[positions(block.rows(self.columns))]]

    def _noting_absent_entries(self, columns: Sequence[Column]) -> Reader:
        """A reader that also notes each requested param or tag that no row has, as it may be a typo."""

        def read(keys: Collection[str], notes: list[str]) -> Iterator[Any]:
            unseen = [column for column in columns if column.member is not None]
            for item in self.read(keys, notes):
                if unseen:
                    unseen = [column for column in unseen if not self._has_cell(item, column)]
                yield item
            notes += [f"No row has {column.key}." for column in unseen]

        return read

    def _has_cell(self, item: Any, column: Column) -> bool:
        if self.is_columnar:
            return bool(item.frame([column])[column.key].count())
        return next(column.cells([item])) is not None


def _positions(rows: list[Any], order: list[tuple[Column, bool]]) -> list[int]:
    positions = list(range(len(rows)))
    for column, descending in reversed(order):
        keys = column.sort_keys(rows)
        known = [at for at in positions if keys[at] is not None]
        unknown = [at for at in positions if keys[at] is None]
        positions = sorted(known, key=keys.__getitem__, reverse=descending) + unknown
    return positions
