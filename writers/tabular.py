"""What a writer reads: declared columns, and rows that stream."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

import attrs

from writers.columns import Column, standard
from writers.errors import WriteError

if TYPE_CHECKING:
    import polars as pl

_BATCH = 500
_FRAME = 50_000

Reader = Callable[[Collection[str], list[str]], Iterable[Any]]
"""Makes the rows or blocks, given the keys that will be read and a list to add notes to."""


def _keys(given: str | Sequence[str]) -> Sequence[str]:
    """Keys may be given as one text, with spaces between them."""
    return given.split() if isinstance(given, str) else given


@attrs.define(repr=False)
class Tabular:
    columns: Sequence[Column]
    read: Reader
    is_columnar: bool = attrs.field(kw_only=True, default=False)
    """Whether `read` gives `Block`s of many rows, in place of an object for each row."""
    brief: Sequence[str] = attrs.field(kw_only=True, default=(), converter=_keys)
    """The keys worth showing to a person, in order. Empty means those of the CSV."""
    optional: Sequence[str] = attrs.field(kw_only=True, default=(), converter=_keys)
    """The brief keys that a narrow screen may drop, the least useful first."""
    kind: str = attrs.field(kw_only=True, default="")
    """What it is a table of, for whoever draws its charts."""
    title: str = attrs.field(kw_only=True, default="")
    parts: Sequence["Tabular"] = attrs.field(kw_only=True, default=())
    """Titled tables that people are shown in place of the rows."""
    folded: bool = attrs.field(kw_only=True, default=False)
    """Marks a part that few readers need."""
    footer: str = attrs.field(kw_only=True, default="")
    chosen: bool = attrs.field(kw_only=True, default=False)
    """Whether the user picked the columns, so that every format shows exactly those."""
    identity: Mapping[str, Collection[str]] = attrs.field(kw_only=True, factory=dict)
    """For a pivot: the keys that identify a row, each mapped to other keys with the same meaning."""
    details: Sequence[str] = attrs.field(kw_only=True, default=(), converter=_keys)
    """For a pivot: the keys that tell apart rows of one identity."""
    rows_read: int = attrs.field(init=False, default=0)
    _notes: list[str] | None = attrs.field(init=False, default=None)

    def __iter__(self) -> Iterator[Any]:
        for batch in self.batches(self.view("full")):
            yield from batch

    def __len__(self) -> int:
        read = self._read(self.view("full"))
        return sum(map(len, read)) if self.is_columnar else sum(1 for _ in read)

    @property
    def rows(self) -> list[Any]:
        return list(iter(self))

    @property
    def notes(self) -> list[str]:
        """What was left out of the rows last read, and why."""
        if self._notes is None:
            len(self)
        return list(dict.fromkeys(self._notes or ()))

    def batches(self, columns: Sequence[Column]) -> Iterator[list[Any]]:
        """The rows in batches, since reading a batch by column is much faster than cell by cell."""
        if self.is_columnar:
            for block in self._blocks(columns, 20 * _BATCH):
                yield block.rows(self.columns)
            return
        rows = iter(self._read(columns))
        while batch := list(islice(rows, _BATCH)):
            self.rows_read += len(batch)
            yield batch

    def frames(self, columns: Sequence[Column]) -> Iterator["pl.DataFrame"]:
        """The rows as data frames, in which a dict is JSON text."""
        from writers.blocks import frame_of_rows

        if self.is_columnar:
            return (block.frame(columns) for block in self._blocks(columns, _FRAME))
        return (frame_of_rows(columns, rows) for rows in self.batches(columns))

    def frame(self, columns: Sequence[Column]) -> "pl.DataFrame":
        from writers.blocks import joined_frames

        return joined_frames(columns, list(self.frames(columns)))

    def view(self, width: Literal["brief", "standard", "full"]) -> list[Column]:
        """The columns that a format of this width shows."""
        if self.chosen or width == "full":
            return [column for column in self.columns if not column.hidden]
        if width == "brief" and self.brief:
            return [self.column(key) for key in self.brief]
        return standard(self.columns)

    def column(self, name: str) -> Column:
        """Finds a column by its key or heading. A dict's entry is a column too, like `params.dtype`."""
        for column in self.columns:
            if name in (column.key, column.heading) or name.replace("-", "_") == column.key:
                return column
        for column in self.columns:
            if column.key == f"{name}_name":  # As the filter `gpu` is the column `gpu_name`.
                return column
        whole, dot, entry = name.partition(".")
        for column in self.columns:
            if dot and column.type is dict and column.key in (whole, f"{whole}s"):
                return column.entry(entry)
        keys = (f"{c.key}.NAME" if c.key in ("params", "tags") else c.key for c in self.columns)
        raise WriteError(f"There is no column {name!r}. The columns are: {', '.join(keys)}")

    def _read(self, columns: Sequence[Column]) -> Iterable[Any]:
        self._notes, self.rows_read = [], 0
        return self.read({column.key.partition(".")[0] for column in columns}, self._notes)

    def _blocks(self, columns: Sequence[Column], size: int) -> Iterator[Any]:
        for block in self._read(columns):
            self.rows_read += len(block)
            yield from (block[start : start + size] for start in range(0, len(block), size))
