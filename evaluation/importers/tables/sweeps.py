"""Roles for the columns whose headings say nothing, from the rows that they tell apart.

People write a table's settings before its results, and choose round values for them. A column is
never a setting merely because its values differ: the rows must be equal without it.
"""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, NoReturn

from evaluation.errors import InputError
from evaluation.importers.fields import direction_of, name_and_unit
from evaluation.importers.tables import shapes
from evaluation.importers.tables.columns import Column, with_role
from evaluation.importers.tables.labels import labelled
from writers import units

_NO_PART_OF_IDENTITY = ("created_at", "message", "accuracy", "tags")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d.*")
_LOOKS_MEASURED = "its values look measured"
_MEANINGS = {
    "sample": "only counts repeats",
    "result": "was measured",
    "tag": "differs in each run",
}

Groups = list[list[int]]
"""The positions of rows that nothing tells apart so far. A row that stands alone is left out."""


class _Split(NamedTuple):
    """A column that tells some of the equal rows apart."""

    column: Column
    groups: Groups
    is_complete: bool
    """Whether it tells all of them apart."""
    is_leading: bool
    """Whether it stands before the results."""
    is_counted: bool
    """Whether a counter already explains why those rows are equal."""


def identities(columns: list[Column]) -> Iterable[object]:
    """For each row, its labels and settings."""
    telling = [
        column.cells
        for column in with_role(columns, "label", "setting")
        if column.name not in _NO_PART_OF_IDENTITY
    ]
    return zip(*telling, strict=True) if telling else [()] * len(columns[0].cells)


def assign_by_values(columns: list[Column]) -> None:
    """Gives a role to every column that has none yet. Those are numbers, or notes."""
    for column in with_role(columns, None):
        if column.hint in (None, "count") and not shapes.looks_chosen(column):
            column.assign("result", _LOOKS_MEASURED)
    results = with_role(columns, "result")
    is_first_doubtful = _first_may_be_no_result(results)
    if not with_role(columns, None) and not is_first_doubtful:
        return
    counts = list(zip(*(column.cells for column in with_role(columns, "counter")), strict=True))
    groups = _assign_undecided(columns, results, counts)
    if is_first_doubtful and (groups := _split(groups, counts)):
        _check_first_result(results, groups, labelled(columns, "created_at"))


def _assign_undecided(
    columns: list[Column], results: list[Column], counts: Sequence[object]
) -> Groups:
    """Tries each column in turn as a setting, and returns the rows that are still equal."""
    leading = _before_results(columns)
    groups = _split([list(range(len(columns[0].cells)))], list(identities(columns)))
    # A note differs from row to row anyway, so any other explanation is tried first.
    for column in sorted(with_role(columns, None), key=lambda each: each.hint == "note"):
        rest = _split(groups, column.cells) if len(column.values) > 1 else groups
        is_leading = column in leading
        if _pairs_in(rest) == _pairs_in(groups):
            is_among_settings = is_leading and _stands_among_settings(column, columns, results)
            _assign_without_split(column, is_among_settings, leading)
            continue
        is_counted = bool(counts) and not _split(groups, counts)
        split = _Split(
            column, groups, is_complete=not rest, is_leading=is_leading, is_counted=is_counted
        )
        if _is_setting(split, has_counter=bool(counts)):
            column.assign("setting", "it tells otherwise equal rows apart")
            groups = rest
        elif column.hint == "note" or column.is_identifier:
            column.assign("note", _why_note(column))
        elif not is_counted and _may_be_swept_count(column, columns, groups):
            _refuse(column, "result")
        else:
            column.assign("result", _LOOKS_MEASURED)
    return groups


def _first_may_be_no_result(results: list[Column]) -> bool:
    """Whether the first of several results has the values of a log's clock or of a sweep."""
    if len(results) < 2 or results[0].is_mapped:
        return False
    return shapes.is_clock(results[0]) or shapes.doubles(results[0])


def _may_be_swept_count(column: Column, columns: list[Column], groups: Groups) -> bool:
    """Whether a count stands before the timings, and rises or falls further than repeats would."""
    before = with_role(columns[: columns.index(column)], "result")
    if column.hint != "count" or any(direction_of(*name_and_unit(it.heading)) for it in before):
        return False
    cells = [column.cells[row] for row in groups[0][:4]]
    if len(cells) < 4 or not all(cell.isdecimal() and len(cell) < 20 for cell in cells):
        return False
    steps = list(map(int, cells))
    is_steady = sorted(set(steps)) in (steps, steps[::-1])
    return is_steady and max(column.numbers, default=0) >= 4 * min(column.numbers, default=1)


def _check_first_result(results: list[Column], groups: Groups, dates: Column | None) -> None:
    """A heading such as `time` or `qps` may also be that of a log's clock or of an offered load."""
    column, *others = results
    if _split(groups, column.cells):
        return
    if shapes.is_clock(column):
        starts = [each for each in others if "start" in each.key and not each.is_mapped]
        for clock in (column, *filter(shapes.only_rises, starts)):
            clock.assign("counter", "it only ever rises, as a clock does")
        return
    if dates and not dates.is_numeric:  # Rows of different days are a history, and no sweep.
        groups = _split(groups, [_TIME_OF_DAY.sub("", cell) for cell in dates.cells])
    is_repeated_sweep = _is_same_in_all_groups(column, groups) and not _is_measured_time(column)
    if groups and (shapes.is_ladder(column) or is_repeated_sweep):
        _refuse(column, "result")


def _is_measured_time(column: Column) -> bool:
    """Coarse timings may agree by chance. A `delay`, though, may be one that the test puts in."""
    is_time = units.parse(name_and_unit(column.heading)[1]).dimension == "time"
    return is_time and not column.words & {"delay", "rtt", "network", "sleep", "think"}


def _before_results(columns: list[Column]) -> list[Column]:
    for position, column in enumerate(columns):
        if column.role == "result":
            return columns[:position]
    return columns[:-1]


def _stands_among_settings(column: Column, columns: list[Column], results: list[Column]) -> bool:
    """For a column before the first of the `results` that are known so far."""
    if column.hint == "count":
        # A count that the harness works out, such as its iterations, stands next to the results.
        return columns[columns.index(column) + 1].role in ("setting", "counter")
    if any(each.hint == "result" or each.is_mapped for each in results):
        return True
    # No heading shows a result, so the table is wide, and its results may be round too.
    first_number = next(
        (each for each in columns if each.is_numeric and each.role != "ignored"), None
    )
    return len(column.values) == 1 and (bool(results) or column is first_number)


def _assign_without_split(column: Column, is_among_settings: bool, leading: list[Column]) -> None:
    """For a column that tells no rows apart."""
    if column.hint == "note":
        column.assign("note", _why_note(column))
    elif is_among_settings and shapes.is_stepped(column):
        # A part of a sweep must be read as the whole sweep is, or the two would not pair.
        column.assign("setting", "its numbers are round, and stand before the results")
    elif column.is_identifier:
        column.assign("note", _why_note(column))
    elif column.may_be_index:  # A frame that was filtered or sorted keeps its rows' old numbers.
        column.assign("ignored", "it is a data frame's index")
    elif is_among_settings and _is_small_option(column, leading):
        column.assign("setting", "its numbers are round, and stand between settings")
    else:
        column.assign("result", "it tells no rows apart")


def _is_small_option(column: Column, leading: list[Column]) -> bool:
    """Numbers such as 0 and 3 may count events, unless the table has settings on both sides of them."""
    keys = [each.key for each in leading]
    if column.hint or keys == sorted(keys):  # In alphabetical order, a place says nothing.
        return False
    place = leading.index(column)
    is_between = all(with_role(side, "setting") for side in (leading[:place], leading[place + 1 :]))
    return is_between and bool(column.numbers) and all(map(shapes.is_plainly_round, column.numbers))


def _why_note(column: Column) -> str:
    return "a run seems to have put it out" if column.is_output else "by its heading"


def _is_setting(split: _Split, has_counter: bool) -> bool:
    """Refuses the table if the column could as well be something else."""
    column = split.column
    if column.hint == "note":
        return _is_note_a_setting(split)
    if column.hint == "setting" and (split.is_leading or shapes.climbs(column)):
        return True
    if column.is_identifier:
        # An id that recurs, as a GPU's does, names a thing. One for each row may only count them.
        recurs = len(column.values) < len(column.cells)
        if not (recurs or split.is_counted):
            _refuse(column, "sample")
        return recurs
    if not shapes.looks_chosen(column):
        return False
    if column.hint == "count" or not split.is_leading:
        return _is_swept_result(split)
    if split.is_complete and not has_counter and _may_count_repeats(split):
        _refuse(column, "sample")
    if (
        shapes.is_all_round(column)
        or shapes.climbs(column)
        or _is_same_in_all_groups(column, split.groups)
    ):
        return True
    if not split.is_counted:
        _refuse(column, "result")
    return False


def _is_note_a_setting(split: _Split) -> bool:
    """It is if every row has one, and nothing else tells the rows apart."""
    column = split.column
    if not split.is_complete or split.is_counted or column.key.endswith(("_id", "uuid", "pid")):
        return False
    if column.is_output:
        _refuse(column, "tag")
    if column.is_whole:
        _refuse(column, "sample")
    return all(column.cells)


def _is_swept_result(split: _Split) -> bool:
    """Whether a column that its heading or its place makes a result is a setting after all."""
    column = split.column
    if split.is_counted or not (shapes.is_all_round(column) or column.hint == "setting"):
        return False
    if _is_same_in_all_groups(column, split.groups) and (split.is_leading or split.is_complete):
        return True
    if split.is_leading and shapes.is_ladder(column):
        return True
    is_suspect = split.is_leading or column.hint == "setting" or shapes.is_ladder(column)
    if split.is_complete and is_suspect:
        _refuse(column, "result")
    return False


def _is_same_in_all_groups(column: Column, groups: Groups) -> bool:
    """Whether several groups go through the same values, which measurements would not."""
    sweeps = {frozenset(column.cells[row] for row in group) for group in groups}
    return len(groups) > 1 and len(sweeps) == 1


def _may_count_repeats(split: _Split) -> bool:
    return shapes.is_consecutive(split.column) and max(map(len, split.groups)) > 2


def _split(groups: Groups, cells: Sequence[object]) -> Groups:
    """The groups of rows that are equal in these cells too."""
    if not cells:
        return [group for group in groups if len(group) > 1]
    return [part for group in groups for part in _parts(group, cells) if len(part) > 1]


def _parts(group: list[int], cells: Sequence[object]) -> Iterable[list[int]]:
    parts = defaultdict(list)
    for row in group:
        parts[cells[row]].append(row)
    return parts.values()


def _pairs_in(groups: Groups) -> int:
    return sum(len(group) * (len(group) - 1) for group in groups)


def _refuse(column: Column, other_role: str) -> NoReturn:
    as_setting, as_other = (shlex.quote(f"{column.title}={to}") for to in ("param", other_role))
    meaning = _MEANINGS[other_role]
    column.sheet.source.place = ""
    raise InputError(
        f"{column.title!r} tells otherwise equal rows apart; pass --map {as_setting} if it is a "
        f"setting, or --map {as_other} if it {meaning}"
    )
