"""Tables drawn with bars: Markdown's, and those that psql and tabulate print."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from evaluation.errors import InputError
from evaluation.importers.source import Source

BAR = "|"

_IS_RULE = re.compile(r"(?=.*[-=])(?=.*[|+])[-=:|+ ]+").fullmatch
_BARS = re.compile(r"(?<!\\)\|")
_EMPHASIS = re.compile(r"(\*{1,3}|`)(?=\S)([^*`]+)\1|\[([^\[\]]+)\]\([^()]*\)")


def headers(lines: Iterable[str], start: int = 1) -> Iterator[tuple[int, list[str]]]:
    """The number and cells of each line that has a rule of as many columns below it."""
    above = ""
    for number, line in enumerate(map(str.strip, lines), start):
        if BAR in above and _IS_RULE(line):
            cells = cells_of(above)
            if sum(map(bool, cells)) > 1 and len(cells) == len(re.findall(r"[-=]+", line)):
                yield number - 1, cells
        above = line


def rows(source: Source, header_line: int) -> Iterator[tuple[int, list[str]]]:
    """Those down to the first line without a bar. The prose around a table is left out."""
    lines = enumerate(
        islice(io.StringIO(source.text, newline=""), header_line, None), header_line + 1
    )
    for number, line in lines:
        if _IS_RULE(line.strip()):
            continue
        if BAR not in line:
            break
        source.at_line(number)
        if any(cells := cells_of(line.strip())):
            yield number, cells
    # Only the prose tells two tables apart, so their rows could pass for repeats of one another.
    for second, _ in headers((line for _, line in lines), number + 1):
        source.at_line(second)
        raise InputError("a second table starts here; save each table in a file of its own")


def cells_of(line: str) -> list[str]:
    cells = _BARS.split(re.sub(r"^\||(?<!\\)\|$", "", line.replace("\xa0", " ")))
    return [re.sub(r"\\([|_*])", r"\1", _EMPHASIS.sub(r"\2\3", cell.strip())) for cell in cells]
