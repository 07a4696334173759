"""Applying a Python function to a Polars column once for each distinct value, not each cell."""

from collections.abc import Callable, Iterable
from typing import Any, cast

import polars as pl

_QUICKER_IN_PYTHON = 500


def counting(size: int) -> pl.Series:
    return pl.int_range(size, dtype=pl.UInt32, eager=True)


class Distinct:
    """The values of a column of text, and which of them each cell has. An empty cell stays empty."""

    def __init__(self, column: pl.Series) -> None:
        column = column.cast(pl.Categorical)
        distinct = column.unique().drop_nulls()
        self.values: list[Any] = distinct.to_list()
        codes = distinct.to_physical()
        places = pl.zeros(cast(int, codes.max() or 0) + 1, pl.UInt32, eager=True)
        places.scatter(codes, counting(len(codes)))
        self.places = places.gather(column.to_physical())

    def spread(self, results: Iterable[Any], dtype: Any = pl.Categorical) -> pl.Series:
        """Expands one result for each of `values` into one for each cell of the column."""
        return pl.Series([*results, None], dtype=dtype).gather(self.places)


def mapped(
    column: pl.Series, function: Callable[[str], Any], dtype: Any = pl.Categorical
) -> pl.Series:
    if len(column) <= _QUICKER_IN_PYTHON:
        cells = column.to_list()
        results = {cell: function(cell) for cell in set(cells) - {None}}
        return pl.Series(column.name, list(map(results.get, cells)), dtype)
    distinct = Distinct(column)
    return distinct.spread(map(function, distinct.values), dtype).alias(column.name)
