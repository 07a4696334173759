"""GitHub tables, in which names stay text."""

import html
import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import BinaryIO

from writers.display import Digest, is_numeric, printable
from writers.tabular import Tabular

_LONGEST_COMMENT, _MOST_NOTES = 65_536, 8
# An underscore inside a word is not emphasis.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")
# GitHub makes mentions, references, emoji and links of these even when they are escaped.
_AUTOMATIC = re.compile(r"@(?=\w)|#(?=\d)|:(?=//|[\w+-]+:(?!:))|www(?=\.)")


class MarkdownWriter:
    def write(self, table: Tabular, out: BinaryIO, *, header: bool) -> None:
        if table.parts:
            out.write(_report(table).encode())
        else:
            head, rows = _head_and_rows(table)
            footer = f"\n{_escaped(table.footer)}\n" if table.footer else ""
            out.write("".join([head, *rows, footer] if header else rows).encode())


def _report(table: Tabular) -> str:
    """A report that fits in a GitHub comment. The last parts matter least, and are cut first."""
    text = f"**{_escaped(table.title)}**\n" if table.title else ""
    closing_lines = filter(None, [table.footer, *table.notes[:_MOST_NOTES]])
    footer = "".join(f"\n{_escaped(line[:2000])}\n" for line in closing_lines)
    room, cut = _LONGEST_COMMENT - len(text) - len(footer) - 100, 0
    for part in table.parts:
        head, rows = _head_and_rows(part)
        opening, closing = f"\n### {_escaped(part.title)}\n\n{head}", ""
        if part.folded:
            opening = f"\n<details><summary>{html.escape(part.title)}</summary>\n\n{head}"
            closing = "\n</details>\n"
        sizes = list(accumulate(map(len, rows), initial=len(opening + closing)))
        kept = 0 if cut else max(0, bisect_right(sizes, room) - 1)
        if kept:
            text += "".join([opening, *rows[:kept], closing])
            room -= sizes[kept]
        cut += len(rows) - kept
    return text + (f"\n{cut:,} more rows were cut for length.\n" if cut else "") + footer


def _head_and_rows(table: Tabular) -> tuple[str, list[str]]:
    digest = Digest.of(table)
    shared = f"{_escaped(' · '.join(digest.shared_facts))}\n\n" if digest.shared else ""
    rule = "".join("--:|" if is_numeric(column) else "---|" for column in digest.cells)
    head = f"{shared}{_line(column.label for column in digest.cells)}|{rule}\n"
    return head, list(map(_line, zip(*digest.cells.values(), strict=True)))


def _escaped(text: str) -> str:
    return _AUTOMATIC.sub(r"\g<0><!---->", _MARKUP.sub(r"\\\g<0>", printable(text)))


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_escaped, cells))} |\n"
