"""The CSV files of particular tools, which are known by their columns."""

import attrs

from evaluation.errors import InputError
from evaluation.importers.sheet import Cells, Sheet, looks_numeric
from evaluation.importers.source import Source
from evaluation.importers.tables.headings import hint_of


@attrs.frozen
class Layout:
    tool: str
    columns: tuple[str, ...]
    """Keys of headings that together only this tool writes. The first is the rarest."""

    def recognizes(self, source: Source) -> bool:
        """Whoever passes a column map wants the file read as a plain table."""
        return not source.column_map and self._find(source) is not None

    def sheet(self, source: Source) -> Sheet:
        if sheet := self._find(source):
            return sheet
        raise InputError(f"it lacks the header of {self.tool}, with {', '.join(self.columns)}")

    def _find(self, source: Source) -> Sheet | None:
        # Looking for one word is much quicker than splitting each line in search of a header.
        if source.is_json or self.columns[0].partition("_")[0] not in source.head.lower():
            return None
        return Sheet.find(source, set(self.columns).issubset)


def required(sheet: Sheet, row: Cells, column: str) -> float:
    """The number in a cell that the tool always fills."""
    if (number := sheet.number(row[column], column)) is None:
        raise InputError(f"this row has no {sheet.headings[column]!r}; it may be cut short")
    return number


def remarks(sheet: Sheet) -> dict[str, str]:
    """The headings, by key, of columns such as `Notes` that someone added. They split no series."""
    return {key: heading for key, heading in sheet.headings.items() if hint_of(heading) == "note"}


def tags_of(row: Cells, columns: dict[str, str]) -> dict[str, str | None]:
    return {heading: row[key] or None for key, heading in columns.items()}


def setting(sheet: Sheet, row: Cells, column: str) -> str | None:
    """A param as the tool wrote it, although a spreadsheet may have made `1,024` or `1024.0` of it."""
    cell = row[column]
    if not cell.isdecimal() and looks_numeric(cell):
        number = sheet.number(cell, column)
        return f"{number:.0f}" if number is not None and number.is_integer() else str(number)
    return cell or None
