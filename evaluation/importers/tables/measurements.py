"""One row's metric, from the cells of a figure."""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from evaluation.errors import InputError
from evaluation.importers.fields import direction_of, name_and_unit
from evaluation.importers.numerals import is_simple_number
from evaluation.importers.tables.columns import Column, is_failure
from evaluation.importers.tables.figures import Figure, metric_name
from evaluation.importers.tables.quantities import (
    digits_and_magnitude,
    figure_and_spread,
    number_and_unit,
)
from evaluation.model.metric import Metric, Reported
from writers import units

_MAY_BE_NEGATIVE = re.compile(
    r"delta|diff(?!us)|change|overhead|sav|gain|improve|reward|return|offset|corr(?!ect)|cos(?!t)|mcc"
).search


class RowFailed(Exception):
    """A cell such as `OOM` stands in place of a figure. Without text, the row took no time at all."""


def reader_of(figure: Figure) -> Callable[[int], Metric | None]:
    """Takes the position of a row. Most figures are one bare number, and get a quicker way."""
    if figure.statistics or figure.named_by or figure.unit_from:
        return partial(_metric_in_row, figure)
    cells, (name, unit, better) = figure.column.cells, _name_unit_and_direction(figure, "", "", "")

    def read(row: int) -> Metric | None:
        if is_simple_number(cell := cells[row]) and (number := float(cell)):
            return Metric(name, number, unit, better)
        return _metric_in_row(figure, row)

    return read


def _metric_in_row(figure: Figure, row: int) -> Metric | None:
    cell = figure.column.cells[row]
    is_list = cell.startswith("[") and cell.endswith("]") and not figure.statistics
    number, own_unit, spread = (None, "", None) if is_list else _with_spread(figure.column, cell)
    name, unit, better = _name_unit_and_direction(
        figure,
        own_unit,
        figure.named_by.cells[row] if figure.named_by else "",
        figure.unit_from.cells[row] if figure.unit_from else "",
    )
    if is_list:
        listed = (_quantity(figure.column, each)[0] for each in re.findall(r"[^\s,\[\]]+", cell))
        samples = [each for each in listed if each is not None]
        return Metric(name, samples, unit, better) if samples else None
    if name == "duration" and number == 0:
        raise RowFailed
    if number == -1 and _is_never_negative(figure.column, name, unit):
        return None
    if figure.statistics or spread is not None:
        given = {key: _number_in(unit, of, row) for key, of in figure.statistics.items()}
        for key, of in figure.statistics.items():
            if given[key] == -1 and _is_never_negative(of, name, unit):
                given[key] = None
        reported = Reported(**{"stddev": spread} | (given or {"value": number}))
        return Metric(name, (), unit, better, reported=reported) if reported.known() else None
    return None if number is None else Metric(name, number, unit, better)


def _is_never_negative(column: Column, name: str, unit: str) -> bool:
    """If so, -1 stands for "not measured"."""
    return not _MAY_BE_NEGATIVE(name) and bool(
        units.direction(unit) or column.is_otherwise_positive
    )


@lru_cache(maxsize=1024)
def _name_unit_and_direction(
    figure: Figure, own_unit: str, row_name: str, row_unit: str
) -> tuple[str, str, Any]:
    """The name, unit and direction. A cell's own unit wins, and then the heading's."""
    stem, unit_in_name = name_and_unit(row_name or "value") if figure.named_by else ("", "")
    quantity, row_unit = _quantity_and_unit(row_unit)
    unit = own_unit or figure.unit or unit_in_name or row_unit
    if quantity and figure.name in ("value", "score", "result"):
        return metric_name(quantity), unit, direction_of(quantity, unit)
    return metric_name(stem) + figure.name, unit, figure.direction(stem + figure.name, unit)


def _quantity_and_unit(cell: str) -> tuple[str, str]:
    """A cell in a column of units may say what was measured too, as `Latency (ms)` does."""
    name, unit = name_and_unit(cell)
    if not (unit and cell.endswith((")", "]"))):
        return "", cell
    return "" if name == cell else name, unit


def _with_spread(column: Column, cell: str) -> tuple[float | None, str, float | None]:
    """The parts of a cell such as `12.5 ± 0.3 ms`, of which the last two may be absent."""
    if is_simple_number(cell):
        return float(cell), "", None
    first, *rest = figure_and_spread(cell)
    number, unit = _quantity(column, first)
    spread, its_unit = _quantity(column, rest[0]) if rest else (None, "")
    if number is not None and spread is not None and its_unit == "%" != unit:
        return number, unit, number * spread / 100
    return number, unit or its_unit, _converted(spread, its_unit, unit or its_unit)


def _number_in(unit: str, column: Column, row: int) -> float | None:
    return _converted(*_with_spread(column, column.cells[row])[:2], unit)


def _converted(number: float | None, unit: str, to: str) -> float | None:
    if number is None or not unit:
        return number
    if (factor := units.factor(unit, to)) is None:
        raise InputError(f"a statistic in {unit} stands beside a figure in {to or 'no unit'}")
    return number * factor


def _quantity(column: Column, cell: str) -> tuple[float | None, str]:
    digits, unit = number_and_unit(cell)
    digits, magnitude = digits_and_magnitude(digits)
    try:
        number = column.sheet.number(digits, column.key)
        return number and number * magnitude, unit
    except InputError:
        if is_failure(cell):
            raise RowFailed(cell) from None
        raise
