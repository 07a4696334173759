"""Many rows of a table at once, as Polars columns."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache, lru_cache
from typing import Any

import attrs
import msgspec
import polars as pl

from writers.columns import Column, Row, RowsOfColumns
from writers.distinct import mapped

DTYPES: dict[Any, Any] = {
    str: pl.Categorical,
    dict: pl.Categorical,
    int: pl.Int64,
    float: pl.Float64,
    bool: pl.Boolean,
    datetime: pl.Datetime("ms", "UTC"),
}
"""The Polars type for each `Column.type`. A dict is JSON text, and text may also be a `String`."""


class Record(Row):
    """One row of a block. A column is fetched when one of its cells is first read."""

    __slots__ = ("_cells", "_position")

    def __init__(self, cells: Callable[[str], list[Any]], position: int) -> None:
        self._cells, self._position = cells, position

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_"):
            raise AttributeError(key)
        return self._cells(key)[self._position]

    def __repr__(self) -> str:
        cells = (f"{c.key}={next(c.cells([self]))!r}" for c in self.columns if not c.hidden)
        return f"Row({', '.join(cells)})"


def _no_other_column(figures: pl.DataFrame, key: str) -> pl.Series:
    raise AttributeError(f"There is no column {key!r}")


@attrs.frozen
class Block:
    """Many rows as a data frame of figures, with a function that looks up their other columns.

    Labels take far more memory than figures, so they are looked up only as they are written.
    """

    figures: pl.DataFrame
    look_up: Callable[[pl.DataFrame, str], pl.Series] = _no_other_column
    record: type[Record] = Record

    @classmethod
    def joined(cls, blocks: Sequence["Block"]) -> "Block":
        return attrs.evolve(blocks[0], figures=pl.concat(block.figures for block in blocks))

    def __len__(self) -> int:
        return self.figures.height

    def __getitem__(self, rows: slice | list[int]) -> "Block":
        return attrs.evolve(self, figures=self.figures[rows])

    def frame(self, columns: Sequence[Column]) -> pl.DataFrame:
        def series(column: Column) -> pl.Series:
            whole, name = self._series(column.source), column.member
            return whole if name is None else entry_of(whole, name)

        return pl.DataFrame({column.key: series(column) for column in columns})

    def rows(self, columns: Sequence[Column]) -> RowsOfColumns:
        dicts = {column.source for column in columns if column.type is dict or column.member}

        @cache
        def cells(key: str) -> list[Any]:
            listed = self._series(key).to_list()
            return [text and parsed(text) for text in listed] if key in dicts else listed

        record = type("Row", (self.record,), {"columns": tuple(columns), "__slots__": ()})
        rows = RowsOfColumns(record(cells, position) for position in range(len(self)))
        rows.cells = cells
        return rows

    def _series(self, key: str) -> pl.Series:
        return self.figures[key] if key in self.figures else self.look_up(self.figures, key)


def frame_of_rows(columns: Sequence[Column], rows: Sequence[Any]) -> pl.DataFrame:
    def series(column: Column) -> pl.Series:
        cells = column.cells(rows)
        if column.type is dict:
            cells = (None if cell is None else as_json(cell) for cell in cells)
        return pl.Series(column.key, list(cells), DTYPES[column.type], strict=False)

    return pl.DataFrame(list(map(series, columns)))


def joined_frames(columns: Sequence[Column], frames: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames) if frames else frame_of_rows(columns, [])


def as_json(pairs: object) -> str:
    return msgspec.json.encode(pairs).decode()


@lru_cache(maxsize=4096)
def parsed(text: str) -> dict[str, Any]:
    """Parses a JSON object. The result is cached and shared, so do not change it."""
    return msgspec.json.decode(text, type=dict)


def entry_of(dicts: pl.Series, name: str) -> pl.Series:
    def entry(text: str) -> str | None:
        value = parsed(text).get(name)
        return value if isinstance(value, str | None) else as_json(value)

    return mapped(dicts, entry)


def without_entry(dicts: pl.Series, *names: str) -> pl.Series:
    def rest(text: str) -> str:
        return as_json({name: value for name, value in parsed(text).items() if name not in names})

    return mapped(dicts, rest)


def for_users(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with strings instead of categoricals, and a column for each param and tag."""
    for key in ("params", "tags"):
        if key in frame:
            names = {name for text in frame[key].unique().drop_nulls() for name in parsed(text)}
            entries = {f"{key}.{name}": entry_of(frame[key], name) for name in sorted(names)}
            frame = frame.with_columns(**entries)
    return frame.cast({pl.Categorical: pl.String})


def as_pandas(frame: pl.DataFrame) -> Any:
    try:
        return frame.to_pandas()
    except ImportError:
        raise ImportError(
            'to_pandas needs pandas and pyarrow: pip install "evaluation-db[frames]"'
        ) from None
