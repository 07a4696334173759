"""A large table's columns, so that a chart picks its few rows without reading each one."""

from types import SimpleNamespace
from typing import Any

import polars as pl

from writers import Table

RESULT = ("id", "commit", "uncommitted", "created_at")
"""What a tooltip tells of the evaluation behind a row."""


def columns_of(table: Table, *keys: str) -> pl.DataFrame:
    return table.frame([table.column(key) for key in dict.fromkeys(keys)])


def rows_of(columns: pl.DataFrame) -> list[Any]:
    return [SimpleNamespace(**cells) for cells in columns.iter_rows(named=True)]
