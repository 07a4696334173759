"""The role of each column: from `--map`, else from its heading, else from its values."""

import re

from evaluation.errors import InputError
from evaluation.importers.fields import direction_of, name_and_unit
from evaluation.importers.sheet import heading_key
from evaluation.importers.source import Source
from evaluation.importers.tables import labels, outputs, shapes, sweeps
from evaluation.importers.tables.capacities import is_capacity
from evaluation.importers.tables.columns import Column, Role, is_failure, with_role
from evaluation.importers.tables.headings import may_be_measured
from evaluation.importers.tables.options import is_option
from evaluation.importers.tables.outcomes import kind_of_outcome
from evaluation.importers.tables.quantities import digits_and_magnitude, is_clock_time
from evaluation.model.vocabulary import word_set
from writers import units

_MAPPED_ROLES: dict[str, Role] = {
    "param": "setting",
    "result": "result",
    "sample": "counter",
    "tag": "note",
    "ignore": "ignored",
    "id": "ignored",
    "status": "outcome",
}
# What the model summary works out from the other columns.
_DERIVED = re.compile(
    r"gpu_(interconnect|theoretical|memory_bandwidth|ideal).*|latency.*|samples|spread|achieved_.*"
    r"|arithmetic_intensity|memory_bound|efficiency|peak_.*|id"
).fullmatch
_INPUTS = word_set("prompt question example image img utterance conversation")
_BY_HEADING = "by its heading"


def assign_roles(source: Source, columns: list[Column]) -> None:
    for heading, role in source.column_map.items():
        _assign_mapped(_column_called(heading, columns), role)
    if any(column.key == "using_gpu" for column in columns):
        _assign_own_summary(columns)
    labels.assign_labels(columns)
    name = labels.labelled(columns, "model_name")
    if not source.is_named:
        labels.assign_other_name(columns)
    elif name and len(name.values) > 1:
        name.assign("setting", "a label names the model, and these rows must stay apart")
    keys = {column.key for column in columns}
    for column in with_role(columns, None):
        if column.key == "n" and keys & {"m", "k"}:  # Elsewhere it may count samples.
            column.assign("setting", "it is a dimension, as its neighbours are")
            continue
        _assign_by_heading(column, columns)
    sweeps.assign_by_values(columns)


def _column_called(heading: str, columns: list[Column]) -> Column:
    for column in columns:
        if column.key == heading_key(heading):
            return column
    titles = ", ".join(column.title for column in columns)
    raise InputError(f"it has no column {heading!r}, only {titles}")


def _assign_mapped(column: Column, to: str) -> None:
    reason, key = f"--map {to}", heading_key(to)
    field = next((field for field, keys in labels.FIELDS.items() if key in keys.split()), None)
    if role := _MAPPED_ROLES.get(key):
        column.assign(role, reason, "status" if role == "outcome" else None)
    elif field or key == "throughput_unit":
        column.assign("label", reason, field or key)
    else:
        name, unit = name_and_unit(to)
        unit = unit or name_and_unit(column.heading)[1]
        column.assign("result", reason, f"{name} ({unit})" if unit else name)


def _assign_own_summary(columns: list[Column]) -> None:
    """The CSV of `summary model`."""
    names_model = any(column.key == "model_name" for column in columns)
    for column in with_role(columns, None):
        prefix, _, name = column.heading.partition(".")
        if _DERIVED(column.key):
            column.assign("ignored", "the summary worked it out")
        elif column.key == "gpu_count" or (column.key == "key" and names_model):
            column.assign("label", _BY_HEADING)
        elif name and prefix in ("params", "tags"):
            column.assign("setting" if prefix == "params" else "note", _BY_HEADING, name)


def _assign_by_heading(column: Column, columns: list[Column]) -> None:
    """Leaves a column without a role where only its values can tell."""
    before = columns[: columns.index(column)]
    hint, follows_results = column.hint, any(map(_is_surely_result, before))
    if kind := kind_of_outcome(column):
        column.assign("outcome", _BY_HEADING, kind)
    elif not column.first:
        says_none = hint not in ("result", "note") and "none" in map(str.lower, column.cells)
        column.assign("setting" if says_none else "ignored", "it has no values")
    elif not before and _is_index(column):
        column.assign("ignored", "it is a data frame's index")
    elif hint == "parameter" or column.is_version:
        column.assign("setting", _BY_HEADING, re.sub(r"^params?[:.]_?(?=.)", "", column.key))
    elif (
        labels.holds_dates(column)
        or _holds_times_of_day(column)
        or outputs.holds_identifiers(column)
    ):
        column.assign("note", "it holds times of day or identifiers")
    elif hint == "counter" or (column.is_numeric and column.key in ("timestamp", "batch")):
        _assign_counter(column)
    elif column.is_identifier and column.words & _INPUTS:
        _assign_input_number(column, columns)
    elif is_capacity(column, columns, follows_results):
        column.assign("setting", "it describes the machine")
    elif is_option(column):
        column.assign("setting", _BY_HEADING)
    elif hint == "result" and _holds_figures(column) and not column.is_identifier:
        column.assign("result", _BY_HEADING)
    elif outputs.is_output(column, follows_results):
        column.is_output = True
    elif hint in ("setting", "target") and _suits_a_setting(column, follows_results):
        column.assign("setting", _BY_HEADING)
    elif hint == "target":
        column.assign("result", "its values look measured")
    elif hint != "note" and (not column.is_numeric or ":" in column.first):
        is_lost = all(map(is_failure, column.values))
        column.assign("result" if is_lost else "setting", "it holds text")


def _is_surely_result(column: Column) -> bool:
    is_unknown = column.role is None and column.hint is None and column.is_numeric
    return column.role == "result" or (is_unknown and not shapes.looks_chosen(column))


def _assign_counter(column: Column) -> None:
    if not column.is_numeric:
        column.assign("note" if column.key.endswith("id") else "setting", "it holds text")
    elif column.key != "seed" and shapes.multiplies(column):
        column.assign("setting", "its values multiply, as a counter's do not")
    else:
        column.assign("counter", _BY_HEADING)


def _assign_input_number(column: Column, columns: list[Column]) -> None:
    """Prompts are the samples of a workload, unless each has numbered trials of its own."""
    if any(each.hint == "counter" and each.is_numeric for each in columns if each is not column):
        column.assign("setting", "it numbers the inputs, and another column counts their repeats")
    else:
        column.assign("counter", "it numbers the inputs")


def _holds_times_of_day(column: Column) -> bool:
    """`0:01:23` under `elapsed` is a duration, and `2:4` or `16:10` elsewhere may be a setting."""
    is_about_time = column.key in ("time", "timestamp") or re.search("start|end|_at$", column.key)
    return bool(is_about_time and is_clock_time(column.first.upper().rstrip(" APM")))


def _is_index(column: Column) -> bool:
    """An index may also hold a sweep's sizes, which start neither at 0 nor with 1, 2, 3."""
    if column.heading not in ("", "Unnamed: 0") or not column.is_whole:
        return False
    steps = column.numbers
    return 0 in steps or steps == list(range(1, len(column.cells) + 1))


def _suits_a_setting(column: Column, follows_results: bool) -> bool:
    """A `size` of 97.49 was measured, and so may a `length` of 1,237 be that follows the results."""
    if column.hint == "target" and not follows_results:
        return True
    if column.is_numeric and not column.numbers:  # They are times, or have spreads.
        return not outputs.starts_with_measurement(column.first)
    if follows_results or may_be_measured(column.heading):
        return all(map(shapes.is_plainly_round, column.numbers))
    return all(number.is_integer() or shapes.is_round(number) for number in column.numbers)


def _holds_figures(column: Column) -> bool:
    """Text under a heading such as `latency (ms)` is an error, and must not become a setting."""
    name, unit = name_and_unit(column.heading)
    if column.is_numeric or units.direction(unit):
        return True
    return bool(direction_of(name, "") and digits_and_magnitude(column.first)[1] > 1)
