"""CSV as people save it: any of three delimiters, a title above the header, local numbers."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

from evaluation.errors import InputError
from evaluation.importers import pipes
from evaluation.importers.footers import footer_lines, reads_as_total
from evaluation.importers.numerals import (
    FITS_MARK,
    is_missing,
    is_plain,
    is_simple_number,
    looks_numeric,
    reads_either_way,
)
from evaluation.importers.source import Source

__all__ = ["is_missing", "is_simple_number", "looks_numeric", "reads_as_total"]

Cells = dict[str, str]

_DELIMITERS = ",;\t"

csv.field_size_limit(2**24)  # Kernel names and a program's output outgrow the default.


@lru_cache(maxsize=1024)
def heading_key(heading: str) -> str:
    """`Batch Size` as `batch_size`."""
    return re.sub(r"[\s-]+", "_", heading.strip().lower())


class Line(NamedTuple):
    """One that might be the header."""

    number: int
    delimiter: str
    cells: list[str]
    keys: list[str]
    """Of the cells that are not empty."""

    @classmethod
    def of(cls, number: int, delimiter: str, cells: list[str]) -> "Line":
        cells = [unicodedata.normalize("NFKC", cell).strip() for cell in cells]
        return cls(number, delimiter, cells, [heading_key(cell) for cell in cells if cell])


def first_lines(source: Source) -> list[Line]:
    """Those of two cells or more, near enough to the start to be the header."""
    return [] if source.is_json else _split_head(source.head)


@lru_cache(maxsize=1)  # Every format of CSV looks for its header in the same lines.
def _split_head(head: str) -> list[Line]:
    lines = []
    for number, line in enumerate(islice(io.StringIO(head, newline=""), 5000), start=1):
        splits = [
            (d, next(csv.reader([line], delimiter=d, skipinitialspace=True)))
            for d in _DELIMITERS
            if d in line
        ]
        delimiter, cells = max(splits, key=lambda split: len(split[1]), default=("", []))
        if len(cells) > 1 and (split := Line.of(number, delimiter, cells)).keys:
            lines.append(split)
    return lines


class Sheet:
    """The rows under a header."""

    def __init__(self, source: Source, header: Line) -> None:
        self.source, self.delimiter, self._header_line = source, header.delimiter, header.number
        self.written = header.cells
        """Every column's heading, which may be empty or the same as another's."""
        self.keys, self.repeats = _distinct_keys(header.cells)
        self.headings = {k: it for k, it in zip(self.keys, header.cells, strict=True) if it}
        """As written, by key."""
        self.short_lines: dict[int, int] = {}
        """How many cells each line has that has fewer than the header. `lines` fills it."""
        self._remarks: dict[int, str] = {}
        self._marks: dict[str | None, set[str]] = {}
        self.usual_mark: str | None = None
        """The decimal mark to assume where nothing in the file tells `1,234` from `1.234`."""

    @classmethod
    def find(cls, source: Source, is_header: Callable[[Collection[str]], object]) -> "Sheet | None":
        """Under the first line whose keys `is_header` accepts."""
        headers = (it for it in first_lines(source) if len(it.keys) > 1 and is_header(it.keys))
        return next((cls(source, header) for header in headers), None)

    def __iter__(self) -> Iterator[Cells]:
        for line, cells in self._rows.items():
            self.source.at_line(line)
            yield cells

    def number(self, cell: str, column: str) -> float | None:
        if is_simple_number(cell):
            return float(cell)
        cell = cell.replace("−", "-")
        if reads_either_way(cell):
            mark = self._mark_for(cell, column)
        elif is_plain(cell):
            return float(cell)
        elif is_missing(cell):
            return None
        elif looks_numeric(cell):
            mark = "." if FITS_MARK["."](cell) else ","
        else:
            raise InputError(
                f"{cell!r} under {self.headings.get(column, column)!r} is not a number"
            )
        return float(re.sub(rf"[^-+\deE{mark}]", "", cell).replace(",", "."))

    def _mark_for(self, cell: str, column: str) -> str:
        if self.delimiter == "," and "." in cell and "," not in self._marks_in(column):
            return "."
        marks = self._marks_in(column) or self._marks_in(None)
        if len(marks) == 1:
            return next(iter(marks))
        if not marks and (
            usual := "."
            if "." in cell
            else self.usual_mark or {";": ",", pipes.BAR: "."}.get(self.delimiter)
        ):
            return usual
        whole = re.sub("[.,]", "", cell)
        raise InputError(
            f"{cell!r} could be {whole} or a thousandth of that; write it without grouping"
        )

    def _marks_in(self, column: str | None) -> set[str]:
        """The decimal marks of the cells that can be read in only one way."""
        if column not in self._marks:
            places = [
                place
                for place, key in enumerate(self.keys)
                if key == column or (column is None and "version" not in key)
            ]
            cells = {row[place] for row in self.lines.values() for place in places}
            fitting = ([mark for mark, fits in FITS_MARK.items() if fits(cell)] for cell in cells)
            self._marks[column] = {marks[0] for marks in fitting if len(marks) == 1}
        return self._marks[column]

    @cached_property
    def lines(self) -> dict[int, tuple[str, ...]]:
        """A cell for each column, by the number of the line. Remarks and footers are left out."""
        width, keys, rows = len(self.keys), list(map(heading_key, self.written)), {}
        for line, cells in self._split_rows():
            if _repeats_header(cells, keys):
                continue  # Files that were joined repeat their header.
            if cells[0][:1] in ("#", "=", "`") and not any(map(looks_numeric, cells[1:])):
                continue  # A comment, a profiler's message or a Markdown fence.
            if len(cells) == 1:
                self._remarks[line] = cells[0]
                continue
            if len(cells) < width:
                self.short_lines[line] = len(cells)
                cells += [""] * (width - len(cells))
            elif len(cells) > width:
                if any(cells[width:]):
                    raise InputError(f"this row has {len(cells)} cells, and the header {width}")
                del cells[width:]
            rows[line] = tuple(cells)  # The garbage collector skips tuples of text.
        for line in footer_lines(rows):
            label = next(filter(None, rows.pop(line)))
            self.source.notes.append(f"Line {line} ({label}) is a footer, and is left out.")
        return rows

    def _split_rows(self) -> Iterator[tuple[int, list[str]]]:
        if self.delimiter == pipes.BAR:
            return pipes.rows(self.source, self._header_line)
        return split_rows(self.source, self.delimiter, self._header_line)

    def refuse_cut_rows(self) -> None:
        """For a file with nothing but a table, where one cell alone is a remark only at the end."""
        last = next(reversed(self.lines), 0)
        for line, text in self._remarks.items():
            if line < last or " " not in text or self._starts_a_row(text):
                self.source.at_line(line)
                raise InputError(f"this row is cut short: it has 1 cell of {len(self.keys)}")
        if self._remarks:
            self.source.notes.append(f"The remark from line {min(self._remarks)} is left out.")

    def _starts_a_row(self, text: str) -> bool:
        return any(cells[0].startswith(text) for cells in self.lines.values())

    @cached_property
    def _rows(self) -> dict[int, Cells]:
        if self.repeats:
            self.source.at_line(self._header_line)
            raise InputError(f"two columns are headed {self.headings[min(self.repeats)]!r}")
        keys = [key if key in self.headings else "" for key in self.keys]
        rows = {line: dict(zip(keys, cells, strict=True)) for line, cells in self.lines.items()}
        for row in rows.values():
            row.pop("", None)  # A data frame's index has no heading.
        return rows


def _distinct_keys(headings: list[str]) -> tuple[list[str], dict[str, int]]:
    """A key for each column and, by key, the numbers of those that repeat a heading (`time_2`)."""
    keys: dict[str, None] = {}
    repeats = {}
    for place, heading in enumerate(headings, start=1):
        key = stem = heading_key(heading) or f"column_{place}"
        number = 1
        while key in keys:
            key = f"{stem}_{(number := number + 1)}"
        keys[key] = None
        if number > 1:
            repeats[key] = number
    return list(keys), repeats


def _repeats_header(cells: list[str], keys: list[str]) -> bool:
    # Comparing two letters first spares most rows the work of making keys.
    return (
        cells[0][:1].lower()[:1] == keys[0][:1]
        and cells[-1][:1].lower()[:1] == keys[-1][:1]
        and list(map(heading_key, cells)) == keys
    )


def split_rows(source: Source, delimiter: str, skip: int = 0) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and stripped cells, without blank rows."""
    lines = islice(io.StringIO(source.text.replace("\xa0", " "), newline=""), skip, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    last_line = skip
    for row in reader:
        first_line, last_line = last_line + 1, skip + reader.line_num
        source.at_line(last_line)
        if any(cells := list(map(str.strip, row))):
            if first_line < last_line and any(
                cell.count("\n") > 1 and cell.count(delimiter) >= len(row) for cell in cells
            ):
                raise InputError("a quotation mark above this line is never closed")
            yield last_line, cells
