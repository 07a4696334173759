"""The closing lines of a spreadsheet, such as a total or an average, which are no results."""

import re
import statistics
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import islice

from evaluation.importers.numerals import is_missing, is_plain, looks_numeric

# No benchmark and no setting has one of these names.
_ONLY_SUMMARY = r"(grand|sub)\W?totals?|aggregated|(geo(metric)?|harmonic)[\W_]?mean|gmean"
# These may name a part of each benchmark, as `total` does beside `prefill`, but not the last one.
_CLOSING = r"(overall )?(totals?|average)|overall|summary"
# These are the names of operators too.
_OPERATORS = r"(overall )?(sum|avg|mean|median)|min(imum)?|max(imum)?|std\W?(dev)?|stdev"
_MOST_LINES = 10


def is_summary(cell: str) -> bool:
    return _says(f"{_ONLY_SUMMARY}|{_CLOSING}|{_OPERATORS}", cell)


def is_only_summary(cell: str) -> bool:
    """Whether its row sums up others, wherever it stands."""
    return _says(_ONLY_SUMMARY, cell)


def footer_lines(rows: dict[int, tuple[str, ...]]) -> list[int]:
    """The last lines, if the first text in each is a word such as `Total` or `mean`."""
    footers: list[int] = []
    for line, cells in islice(reversed(rows.items()), _MOST_LINES):
        words = _words(cells)
        if not words or not is_summary(words[0]):
            break
        footers.insert(0, line)
    if len(footers) in (0, len(rows), _MOST_LINES):
        return []
    above = list(rows.values())[: -len(footers)]
    while footers and not _is_footer(rows[footers[0]], above):
        above.append(rows[footers.pop(0)])
    return footers


def _is_footer(cells: Sequence[str], above: Sequence[Sequence[str]]) -> bool:
    """Unlike an operator called `mean`, it lacks the labels of the rows above, or is their mean."""
    place = next(place for place, cell in enumerate(cells) if _words([cell]))
    if looks_numeric(above[-1][place]) or (len(_words(cells)) == 1 < len(_words(above[-1]))):
        return True
    if len(above) < 2:
        return False
    if not _says(_OPERATORS, cells[place]):
        return not any(row[place] == cells[place] for row in above)
    figures = [(cell, [row[at] for row in above]) for at, cell in enumerate(cells) if "." in cell]
    return bool(figures) and all(_sums_up(*each) for each in figures)


def _sums_up(cell: str, column: list[str]) -> bool:
    """Whether it is the sum, mean or median of the column, to the digits that it has."""
    if not all(
        is_plain(each) and each[-1].isdigit() and len(each) < 30 for each in (cell, *column)
    ):
        return False
    numbers = list(map(float, column))
    slack = max(float(f"1e{Decimal(cell).as_tuple().exponent}"), 1e-9 * abs(float(cell)))
    summaries = sum(numbers), sum(numbers) / len(numbers), statistics.median(numbers)
    # Operators that all take the same time would be their own mean.
    differ = max(numbers) - min(numbers) > 20 * slack
    return differ and any(abs(float(cell) - each) <= slack for each in summaries)


def _says(words: str, cell: str) -> bool:
    return bool(re.fullmatch(rf"\W*({words})( \(.*\))?\W*", cell, re.IGNORECASE))


def reads_as_total(cells: Iterable[str]) -> bool:
    return _words(cells) in (["total"], ["sum"], ["average"])


def _words(cells: Iterable[str]) -> list[str]:
    """Those that are text, and no figure such as `12.5`, `0.0%` or `3/sec`."""
    return [
        cell.lower()
        for cell in cells
        if not (is_missing(cell) or looks_numeric(re.sub(r"(?<=\d) ?[%/a-zA-Zµ]+$", "", cell)))
    ]
