"""A table that fits the terminal."""

import shutil
import textwrap
from typing import BinaryIO

from rich.cells import cell_len

from writers.columns import Column
from writers.display import Digest, is_numeric, printable, shortened
from writers.tabular import Tabular

_GAP = "  "
_UNLIMITED = 10**6
_COMFORTABLE_TEXT = 30
_NARROWEST_TEXT = 16


class TerminalWriter:
    def write(self, table: Tabular, out: BinaryIO, *, header: bool) -> None:
        screen = shutil.get_terminal_size((120, 24)).columns
        if table.chosen and not out.isatty():  # A script reads this: cut nothing.
            screen = _UNLIMITED
        blocks = [_table_lines(part, screen, header) for part in table.parts or [table]]
        if header:
            # Last, since that is what stays in view.
            blocks.append(
                _paragraph(table.title if table.parts else "", screen)
                + _paragraph(table.footer, screen)
            )
        texts = ["".join(f"{line.rstrip()}\n" for line in block) for block in blocks if block]
        out.write("\n".join(texts).encode())


def _table_lines(table: Tabular, screen: int, header: bool) -> list[str]:
    digest = Digest.of(table)
    if not digest.rows:
        return []
    widths, dropped = _fit(digest.cells, screen, [] if table.chosen else list(table.optional))
    columns = [_aligned(column, digest.cells[column], width) for column, width in widths.items()]
    rows = list(map(_GAP.join, zip(*columns, strict=True)))
    if not header:
        return rows
    return [
        *_paragraph(table.title, screen),
        *_wrapped(digest.shared_facts, screen),
        *_heading(widths),
        *rows,
        *_paragraph(f"Not shown at this width: {', '.join(dropped)}" if dropped else "", screen),
    ]


def _paragraph(text: str, screen: int) -> list[str]:
    return textwrap.wrap(printable(text), screen)


def as_records(table: Tabular) -> str:
    """A few rows with many columns, as a line for each cell that is not empty."""
    cells = Digest.of(table).cells
    width = max(len(column.label) for column in cells)
    return "\n".join(
        "".join(f"{c.label:{width}}  {text}\n" for c, text in zip(cells, row, strict=True) if text)
        for row in zip(*cells.values(), strict=True)
    )


def _natural_width(column: Column, texts: list[str]) -> int:
    return max(map(cell_len, {*texts, *column.label.split()}))


def _fit(
    cells: dict[Column, list[str]], screen: int, optional: list[str]
) -> tuple[dict[Column, int], list[str]]:
    """Each column's width, after dropping optional columns and then narrowing the widest text."""
    widths = {column: _natural_width(column, texts) for column, texts in cells.items()}
    flexible = [c for c in widths if c.type in (str, dict) and c.key != "id"]

    def excess(cap: int) -> int:
        total = sum(min(w, cap) if column in flexible else w for column, w in widths.items())
        return total + len(_GAP) * (len(widths) - 1) - screen

    dropped = []
    for column in [column for key in optional for column in widths if column.key == key]:
        if excess(_COMFORTABLE_TEXT) > 0:
            dropped.append(column.key)
            del widths[column]
    caps = range(screen, _NARROWEST_TEXT, -1)
    cap = next((cap for cap in caps if excess(cap) <= 0), _NARROWEST_TEXT)
    return {c: min(w, cap) if c in flexible else w for c, w in widths.items()}, dropped


def _heading(widths: dict[Column, int]) -> list[str]:
    labels = {column: textwrap.wrap(column.label, width) for column, width in widths.items()}
    depth = max(map(len, labels.values()), default=0)
    columns = [
        _aligned(
            column, [""] * (depth - len(words)) + words + ["─" * widths[column]], widths[column]
        )
        for column, words in labels.items()
    ]
    return list(map(_GAP.join, zip(*columns, strict=True)))


def _aligned(column: Column, texts: list[str], width: int) -> list[str]:
    # A wide character fills two cells, so text that has any is cut to half as many characters.
    too_long = [text for text in texts if cell_len(text) > width]
    narrow = all(cell_len(text) == len(text) for text in too_long)
    short = shortened(too_long, width if narrow else width // 2)
    padded = []
    for text in texts:
        text = short.get(text, text)
        padding = " " * (width - cell_len(text))
        padded.append(padding + text if is_numeric(column) else text + padding)
    return padded


def _wrapped(facts: list[str], screen: int) -> list[str]:
    lines: list[str] = []
    for fact in facts:
        if lines and cell_len(lines[-1] + fact) + 3 <= screen:
            lines[-1] += f" · {fact}"
        else:
            lines += textwrap.wrap(fact, screen)
    return [*lines, ""] if lines else []
