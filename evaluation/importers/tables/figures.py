"""The metrics that a table's results make, with the columns that are statistics of each.

A metric takes its name and its value from its own column alone, so that its history goes on when the
table gains another.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

import attrs

from evaluation.importers.fields import direction_of, name_and_unit
from evaluation.importers.sheet import heading_key
from evaluation.importers.tables.columns import Column, with_role
from evaluation.importers.tables.labels import is_value, labelled
from evaluation.model.vocabulary import FAILURES, folded, is_spread, quality_direction
from writers import units
from writers.units import Better

_STATISTIC = re.compile(
    r"(?<![a-z\d])(?:(?P<min>min(imum)?)|(?P<max>max(imum)?)|(?P<mean>mean|avg|average)"
    r"|(?P<median>med(ian)?)|(?P<stddev>std\.?[_ ]?dev\.?|stdev|std|sd|standard[_ ]deviation)"
    r"|p(?P<percentile>\d\d+(\.\d+)?)|(?<=value_)(?P<quantile>\d\d))(?![a-z\d])",
    re.IGNORECASE,
)
_PERCENTILE = re.compile(
    r"^(\d\d+(?:\.\d+)?)%(?: line)?$|(\d\d)th(?:[_ ]percentile)?", re.IGNORECASE
)
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})")
_BRACKETED_STATISTIC = re.compile(r"\s*\((min|max|mean|avg|median|std|p\d+)\)$", re.IGNORECASE)
_IS_TEST_LENGTH = re.compile(r"(test|run|bench(mark)?|measurement|experiment)_?duration").fullmatch
_PLACEHOLDER = "figure"
_CENTRES = ("value", "median", "mean")
# A regression in a tail would pass unseen as a mere statistic, so a tail stays a metric as well.
_TAILS = ("p90", "p99")
_ONLY_STATISTICS = ("min", "stddev", "max")


@attrs.define(eq=False)
class Figure:
    """One metric of each row."""

    column: Column
    name: str
    unit: str
    statistics: dict[str, Column] = attrs.Factory(dict)
    """By their names in `Reported`. The metric has these, or else its column's cell as a sample."""
    has_no_direction: bool = False
    is_latency: bool = False
    """Whether percentiles beside it show what its own name does not, as with a bare `Average`."""
    named_by: Column | None = None
    """In a long table, the column whose cell goes before `name`."""
    unit_from: Column | None = None

    def direction(self, name: str, unit: str) -> Better | Literal["unknown"] | None:
        if self.has_no_direction:
            return "unknown"
        if self.named_by:
            return direction_of(name, unit)
        # The heading still has the capitals that divide `execTime` into words.
        better = direction_of(name_and_unit(_heading(self.column))[0], unit)
        return better or ("lower" if self.is_latency and not unit else None)


@attrs.frozen
class _ParsedHeading:
    """A result's heading, such as `latency_p99_ms`. Those of one subject are a family."""

    column: Column
    name: str
    subject: str
    """The name without its statistic."""
    statistic: str
    unit: str


def figures_of(columns: list[Column]) -> list[Figure]:
    results = with_role(columns, "result")
    families: dict[tuple[str, int], list[_ParsedHeading]] = defaultdict(list)
    for part in map(_parsed_heading, results):
        families[part.subject, part.column.repeats].append(part)
    figures = []
    for family in families.values():
        made = list(_figures_of_family(family))
        _connect_to_row(made, family, columns, is_alone=len(families) == 1)
        figures += made
    _set_apart_test_length(figures)
    _name_apart(figures)
    return figures


def metric_name(heading: str) -> str:
    return heading_key(heading).replace("top1_accuracy", "top1").replace("top5_accuracy", "top5")


def _heading(column: Column) -> str:
    """`99%` and `99th percentile` are spelt `p99`."""
    return _PERCENTILE.sub(lambda found: f"p{found[1] or found[2]}", column.name)


def _parsed_heading(column: Column) -> _ParsedHeading:
    heading, statistic = _heading(column), "value"
    name, unit = name_and_unit(heading)
    subject = _HUMP.sub("_", name)
    if found := _STATISTIC.search(heading := _HUMP.sub("_", heading)):
        percent = found["percentile"] or found["quantile"]
        statistic = f"p{percent}".replace("p50", "median") if percent else str(found.lastgroup)
        # The placeholder keeps the unit of a heading such as `mean_ms` readable as one.
        heading = (heading[: found.start()].rstrip("_ .-") or _PLACEHOLDER) + heading[found.end() :]
        subject, its_unit = name_and_unit(re.sub(r"[\s_]*(\(\)|\[\])", "", heading))
        unit = unit or its_unit
    subject = metric_name(subject.removeprefix(_PLACEHOLDER)).strip("_.")
    name = metric_name(_BRACKETED_STATISTIC.sub(r"_\1", name))
    return _ParsedHeading(column, name, subject, statistic, unit)


def _figures_of_family(family: list[_ParsedHeading]) -> Iterator[Figure]:
    parts = {part.statistic: part for part in family}
    centres = [parts[name] for name in _CENTRES if name in parts]
    if not (centres and len(parts) == len(family) and _are_clearly_statistics(parts, centres[0])):
        yield from (Figure(part.column, part.name, part.unit) for part in family)
        return
    unit = centres[0].unit
    is_latency = any(direction_of(part.name, "") == "lower" for part in family)
    statistics = {
        name: part.column
        for name, part in parts.items()
        if part.unit in ("", unit) and name in (*_CENTRES, *_ONLY_STATISTICS, *_TAILS)
    }
    others = [
        part
        for name, part in parts.items()
        if part not in centres and (name in _TAILS or name not in statistics)
    ]
    for centre in centres:
        own = dict(statistics) if centre.statistic in statistics else {}
        yield Figure(centre.column, centre.name, centre.unit or unit, own, is_latency=is_latency)
        statistics.pop(centre.statistic, None)  # It would be taken for the value of the next.
    for part in others:
        is_percentile = part.statistic.startswith("p")
        yield Figure(
            part.column,
            part.name,
            part.unit or unit,
            has_no_direction=not is_percentile,
            is_latency=is_latency,
        )


def _are_clearly_statistics(parts: dict[str, _ParsedHeading], centre: _ParsedHeading) -> bool:
    """`max_memory` beside `memory` may be another quantity, but not beside `mean_memory`."""
    if centre.statistic != "value":
        return len(parts) > 1
    return "stddev" in parts or {"min", "max"} <= parts.keys()


def _set_apart_test_length(figures: list[Figure]) -> None:
    """Beside a rate, `test_duration` is how long the load was kept up, and says nothing of speed.

    So is a plain `duration`, if the table has a latency too.
    """
    has_rate = any(units.parse(each.unit).dimension.endswith("/time") for each in figures)
    has_latency = any(re.search(r"latency|p9\d", each.name) for each in figures)
    for figure in figures:
        if not has_rate or figure.column.is_mapped:
            continue
        if figure.name == "duration" and has_latency:
            figure.name = "test_duration"
        if _IS_TEST_LENGTH(figure.name):
            figure.has_no_direction = True


def _connect_to_row(
    figures: list[Figure], family: list[_ParsedHeading], columns: list[Column], is_alone: bool
) -> None:
    """Finds the columns, if any, in which each row gives the name and unit of these figures."""
    subject = family[0].subject
    is_described = any(is_value(part.column.key) for part in family) or subject == "value"
    own_unit = (labelled(columns, f"{word}_unit") for word in (subject, *subject.split("_")))
    unit_from = next(filter(None, own_unit), None)
    shared = labelled(columns, "unit")
    if shared and (is_described or is_alone or _shares_unit(subject, shared, columns)):
        unit_from = unit_from or shared
    named_by = labelled(columns, "metric") if is_described else None
    statistics = {part.column: part.statistic for part in family}
    for figure in figures:
        figure.unit_from, figure.named_by = unit_from, named_by
        if named_by:
            figure.name = "" if figure is figures[0] else f"_{statistics[figure.column]}"


def _shares_unit(subject: str, unit: Column, columns: list[Column]) -> bool:
    """Whether a table's one column of units is also about this result, among several.

    Beside a `value` it is about only that and its spread. Elsewhere a time's unit is not that of a
    throughput, an accuracy or a number of errors.
    """
    words = folded(subject)
    if any(is_value(column.key) for column in with_role(columns, "result")):
        return subject.startswith(("score_error", "error", "stddev")) and is_spread(words)
    if not (better := direction_of(subject, "")) or FAILURES.intersection(words):
        return False
    directions = set(map(units.direction, unit.values))
    if quality_direction(subject, ""):
        return directions == {None}
    return better == "unknown" or bool(directions & {better, None})


def _name_apart(figures: list[Figure]) -> None:
    """Two columns may share a heading, or differ only in their unit."""
    for figure in figures:
        if figure.column.repeats:
            figure.name += f"_{figure.column.repeats}"
    taken: set[str] = set()
    for figure in figures:
        while figure.name in taken:
            figure.name += f"_{heading_key(figure.unit) or 2}"
        taken.add(figure.name)
