"""A sheet cut into columns, and the part that each plays."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import filterfalse
from typing import Literal

import attrs

from evaluation.errors import InputError
from evaluation.importers.fields import name_and_unit
from evaluation.importers.footers import is_only_summary, is_summary
from evaluation.importers.numerals import is_missing, is_simple_number, looks_numeric
from evaluation.importers.sheet import Sheet, heading_key
from evaluation.importers.tables.headings import Hint, hint_of
from evaluation.importers.tables.quantities import figure_and_spread, number_and_unit
from evaluation.model.masking import masked_with_parameters
from evaluation.model.vocabulary import folded
from writers import units

Role = Literal["label", "setting", "result", "counter", "note", "outcome", "ignored"]

_COMMANDS = ("command", "cmd", "command_line", "cmdline")
_IS_MINUS_ONE = re.compile(r"[-−]1([.,]0*)?\D*").fullmatch
_USUAL_VERSIONS = {"python": r"3\.(\d|1\d)", "cuda": r"1[0-4]\.\d"}
is_failure = re.compile(
    r"\b(oom\w*|out.of.memory|fail\w*|\w*error\w*|err|\w*exception|timed?.?out|crash\w*|killed"
    r"|abort\w*|segfault|dnf|invalid|incorrect)(\b|_)",
    re.IGNORECASE,
).search
"""Whether a cell says that its row failed."""


@attrs.define(slots=False, eq=False)
class Column:
    sheet: Sheet = attrs.field(repr=False)
    key: str
    heading: str
    """As written, with its unit from a row of units. Empty if the column has none."""
    cells: Sequence[str] = attrs.field(repr=False)
    role: Role | None = None
    name: str = ""
    """That of the field, param or tag, or the heading to take the metric's from."""
    reason: str = ""
    is_output: bool = False
    """Whether it is text that a run seems to have put out, which makes it a note."""

    def assign(self, role: Role, reason: str, name: str | None = None) -> None:
        self.role, self.reason = role, reason
        self.name = name or (self.heading or self.key if role == "result" else self.key)

    @property
    def title(self) -> str:
        """What the user calls it in `--map`."""
        return self.key if self.repeats or not self.heading else self.sheet.headings[self.key]

    @property
    def repeats(self) -> int:
        """2 for the second column with its heading, and so on. Zero for the first."""
        return self.sheet.repeats.get(self.key, 0)

    @cached_property
    def values(self) -> list[str]:
        """The different cells, in order, without those that stand for nothing."""
        return list(filterfalse(is_missing, dict.fromkeys(self.cells)))

    @cached_property
    def first(self) -> str:
        """The first of `values`, without reading the whole column. Empty if there is none."""
        return next(filterfalse(is_missing, self.cells), "")

    @cached_property
    def is_numeric(self) -> bool:
        """Mostly numbers will do, so that one mistyped cell is an error and not a column of text."""
        if all(map(is_simple_number, self.cells[:100])):
            return True
        if "param" in self.key and self.first.endswith(" B"):
            return False  # Billions, and not bytes.
        numbers = others = 0
        for cell in self.values:
            if is_simple_number(cell) or looks_numeric(
                number_and_unit(figure_and_spread(cell)[0])[0]
            ):
                numbers += 1
            elif not is_failure(cell):
                others += 1
            if max(numbers, others) > 100:
                break
        return numbers >= max(others, 1)

    @cached_property
    def numbers(self) -> list[float]:
        """Those of `values`, with sizes in bytes. Empty if any is text or a time."""
        try:
            return list(map(self._number, self.values))
        except InputError:
            return []

    def _number(self, cell: str) -> float:
        digits, unit = number_and_unit(cell)
        scale = units.factor(unit, "B") or (1 if unit in ("", "%") else None)
        return (self.sheet.number(digits if scale else cell, self.key) or 0.0) * (scale or 1)

    @property
    def is_mapped(self) -> bool:
        return self.key in map(heading_key, self.sheet.source.column_map)

    @property
    def hint(self) -> Hint | None:
        return "note" if self.is_output else hint_of(self.heading)

    @property
    def is_version(self) -> bool:
        """Python 3.10 is not 3.1. A wide table may have times under `python` and `cuda`, though."""
        usual = _USUAL_VERSIONS.get(self.key)
        fits = usual and all(re.fullmatch(usual, cell) for cell in self.values)
        is_named = re.search(r"(?<!con)(?<!in)version|driver", self.key)
        return bool(fits or (is_named and self.hint != "result"))

    @cached_property
    def words(self) -> frozenset[str]:
        """Those of its heading, without the unit."""
        return frozenset(folded(name_and_unit(self.heading)[0]))

    @cached_property
    def is_identifier(self) -> bool:
        """Whether it numbers things, as `gpu_id` does. A `fairness_index` of 0.93 does not."""
        last = folded(self.heading)[-1:]
        if last == ["index"]:
            return self.hint != "result" and self.is_whole
        return last in (["id"], ["idx"]) and self.is_whole

    @property
    def may_be_index(self) -> bool:
        """Whether it is a first column of whole numbers without a name, as a data frame writes."""
        return self.key in ("column_1", "unnamed:_0") and self.is_whole

    @cached_property
    def words_among_numbers(self) -> set[str]:
        """The cells such as `warmup` in a column that otherwise holds numbers."""
        return {cell for cell in self.values if not (cell[0].isdecimal() or looks_numeric(cell))}

    @cached_property
    def is_otherwise_positive(self) -> bool:
        """Whether no cell is negative, apart from those of -1."""
        negative = (cell for cell in self.values if cell.startswith(("-", "−")))
        return all(map(_IS_MINUS_ONE, negative))

    @property
    def is_whole(self) -> bool:
        return bool(self.numbers) and all(number.is_integer() for number in self.numbers)


def with_role(columns: list[Column], *roles: Role | None) -> list[Column]:
    return [column for column in columns if column.role in roles]


def counters_with_words(columns: list[Column]) -> list[Column]:
    """A row with `warmup` in place of its number differs from the others, so the word is a param."""
    counters = with_role(columns, "counter")
    return [each for each in counters if not each.is_mapped and each.words_among_numbers]


def columns_of(sheet: Sheet) -> tuple[list[int], list[Column]]:
    """The number of each row's line, and the columns."""
    lines, rows, headings = list(sheet.lines), list(sheet.lines.values()), sheet.written
    if len(rows) > 1 and _is_row_of_units(rows[0], rows[1]):
        sheet.source.notes.append(f"Line {lines.pop(0)} gives the units.")
        units_ = (unit.strip("()[]") for unit in rows.pop(0))
        headings = list(map(_with_unit, headings, units_))
    empty, summaries = _empty_rows(rows), _summary_rows(headings, rows)
    for kind, found in (("hold nothing", empty), ("sum up others", summaries)):
        if found:
            listed = ", ".join(str(lines[row]) for row in sorted(found)[:8])
            sheet.source.notes.append(f"Rows that {kind} are left out, as at line {listed}.")
    if left_out := empty | summaries:
        lines = [line for row, line in enumerate(lines) if row not in left_out]
        rows = [cells for row, cells in enumerate(rows) if row not in left_out]
    columns = [
        Column(sheet, key, heading, cells)
        for key, heading, cells in zip(sheet.keys, headings, zip(*rows, strict=True), strict=False)
        if heading or any(cells)
    ]
    _mask_secrets(columns)
    if "'" in sheet.source.text:
        for column in columns:
            column.cells = list(_without_apostrophes(column.cells))
    return lines, columns


def _is_row_of_units(row: Sequence[str], below: Sequence[str]) -> bool:
    filled = [
        (cell.strip("()[]"), under)
        for cell, under in zip(row, below, strict=True)
        if not is_missing(cell) and cell.lower() not in ("unit", "units")
    ]
    return any(name_and_unit(f"figure ({cell})")[1] for cell, _ in filled) and all(
        not looks_numeric(cell) and (looks_numeric(under) or is_missing(under))
        for cell, under in filled
    )


def _empty_rows(rows: Sequence[Sequence[str]]) -> set[int]:
    """Those with only cells such as `-`, like the row of units of a table that has a `unit` column."""
    return {
        row
        for row, cells in enumerate(rows)
        # `none` may be a choice, as of a compression, whose figures are missing.
        if is_missing(cells[-1]) and all(is_missing(it) and it.lower() != "none" for it in cells)
    }


def _summary_rows(headings: list[str], rows: Sequence[Sequence[str]]) -> set[int]:
    """Those with a word such as `geomean`, or with `Mean` where others have their run's number."""
    found = set()
    for place, (heading, first) in enumerate(zip(headings, rows[0] if rows else (), strict=False)):
        is_counter = hint_of(heading) == "counter" and any(row[place].isdecimal() for row in rows)
        if looks_numeric(first) and not is_counter:
            continue
        cells = {row[place] for row in rows}
        words = set(filter(is_summary if is_counter else is_only_summary, cells))
        # Under `statistic`, `geomean` may be one of several that a table is about.
        if words and not all(map(is_summary, cells)):
            found |= {row for row, its in enumerate(rows) if its[place] in words}
    return found if len(found) < len(rows) else set()


def _with_unit(heading: str, unit: str) -> str:
    spelt = f"{heading} ({unit})"
    adds_unit = not name_and_unit(heading)[1] and name_and_unit(spelt)[1]
    return spelt if adds_unit else heading


def _mask_secrets(columns: list[Column]) -> None:
    """In a column of commands, and in the columns in which hyperfine lists their parameters."""
    parameters = {
        each.key.removeprefix("parameter_"): each
        for each in columns
        if each.key.startswith("parameter_")
    }
    for commands in (column for column in columns if column.key in _COMMANDS):
        masked = [
            masked_with_parameters(command, {n: each.cells[row] for n, each in parameters.items()})
            for row, command in enumerate(commands.cells)
        ]
        commands.cells = [command for command, _ in masked]
        for name, column in parameters.items():
            column.cells = [str(kept[name]) for _, kept in masked]


def _without_apostrophes(cells: Sequence[str]) -> Iterator[str]:
    """Our own CSV disarms formulas with an apostrophe."""
    return (cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell for cell in cells)
