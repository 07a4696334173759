"""Which line of a file is the header of its table."""

import io

from evaluation.importers import pipes
from evaluation.importers.numerals import looks_numeric
from evaluation.importers.sheet import Line, first_lines, heading_key
from evaluation.importers.source import Source
from evaluation.importers.tables.labels import FIELDS

_NAMES = frozenset(FIELDS["model_name"].split())


def header_of(source: Source, is_table: bool) -> Line | None:
    """In a file that is not known to be a table, the header needs a `model` or rows of figures."""
    is_wanted = is_table or not source.is_stray  # A folder's README may repeat its results.
    if is_wanted and not source.is_json:
        for number, cells in pipes.headers(io.StringIO(source.head, newline="")):
            return Line.of(number, pipes.BAR, cells)
    lines = [line for line in first_lines(source) if len(line.keys) > 1 or not line.cells[0]]
    if mapped := set(map(heading_key, source.column_map)):
        for line in lines:
            if mapped.issubset(line.keys):
                return line
    header, widest_row = None, 0
    for line in lines:
        if not _could_be_header(line):
            widest_row = max(widest_row, len(line.keys)) if header else 0
        elif header is None or _stands_below_title(line, header, widest_row):
            header, widest_row = line, 0
    if header and (
        is_table or _names_a_model(header) or (is_wanted and _heads_figures(header, lines))
    ):
        return header
    return next((line for line in lines if _could_be_header(line) and _names_a_model(line)), None)


def _could_be_header(line: Line) -> bool:
    """Headings may be numbers, such as batch sizes, if the first shows that this is the header."""
    return line.keys[0] in ("model", "name") or not any(map(looks_numeric, line.keys))


def _names_a_model(line: Line) -> bool:
    return not _NAMES.isdisjoint(line.keys)


def _heads_figures(header: Line, lines: list[Line]) -> bool:
    """Prose and logs have commas too, but not as many on each line, with a number between them."""
    below = [line for line in lines if line.number > header.number][:3]
    return bool(below) and all(
        (line.number, len(line.cells)) == (number, len(header.cells))
        and any(map(looks_numeric, line.keys))
        for number, line in enumerate(below, start=header.number + 1)
    )


def _stands_below_title(line: Line, above: Line, widest_row: int) -> bool:
    """A title may have commas, and facts such as `Runs,5` below it, but it has no rows."""
    if widest_row > 2:
        return False
    is_wider = len(line.keys) > len(above.keys) + (not above.cells[0])
    if is_wider or widest_row:
        return is_wider
    return len(line.keys) >= len(above.keys) and _names_a_model(line) and not _names_a_model(above)
