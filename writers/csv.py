"""RFC 4180 CSV that a spreadsheet opens without running any of it."""

import csv
import re
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, BinaryIO

from writers.columns import Column, as_text
from writers.tabular import Tabular

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEEDS_QUOTES = re.compile(r'[",\r\n]').search
_ANY_SPECIAL = re.compile(r'[",\r\n]|\0[-=+@\t]').search


class CsvWriter:
    def write(self, table: Tabular, out: BinaryIO, *, header: bool) -> None:
        columns = table.view("standard")
        lines = [",".join(_text_field(column.heading) for column in columns)] if header else []
        out.write(_joined(lines))
        if table.is_columnar:
            from writers.csv_frames import write_frames

            write_frames(table.frames(columns), columns, out, _formatter)
            return
        for rows in table.batches(columns):
            fields = zip(*(_fields(column, rows) for column in columns), strict=True)
            # A row of one empty cell must not read as a blank line.
            out.write(_joined([line or '""' for line in map(",".join, fields)]))

    def has_columns(self, table: Tabular, existing: BinaryIO) -> bool:
        first_line = existing.readline().decode("utf-8-sig", "replace")
        return next(csv.reader([first_line])) == [c.heading for c in table.view("standard")]


def _joined(lines: list[str]) -> bytes:
    return "\r\n".join([*lines, ""]).encode()


def _fields(column: Column, rows: list[Any]) -> Iterable[str]:
    """One column's CSV fields. Each distinct value is formatted once, unlike in `csv.writer`."""
    field, cells = _formatter(column), list(column.cells(rows))
    if column.type is datetime or (column.type is dict and dict in map(type, cells)):
        return ["" if cell is None else field(cell) for cell in cells]
    if column.type is str and None not in cells and not _ANY_SPECIAL("\0".join(["", *cells])):
        return cells
    fields = {cell: "" if cell is None else field(cell) for cell in set(cells)}
    return map(fields.__getitem__, cells)


def _formatter(column: Column) -> Callable[[Any], str]:
    if column.decimals is not None:
        return f"{{:.{column.decimals}f}}".format
    if column.type is str:
        return _text_field
    if column.type is datetime:
        return lambda time: time.isoformat("T", "milliseconds")
    return (lambda cell: _text_field(as_text(cell))) if column.type is dict else as_text


def _text_field(text: str) -> str:
    if text.startswith(_FORMULA_STARTS):
        text = f"'{text}"
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES(text) else text
