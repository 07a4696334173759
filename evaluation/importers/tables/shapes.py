"""What a column's numbers look like: chosen by a person, counted, or measured."""

import math
import re
from itertools import pairwise

from evaluation.importers.numerals import is_simple_number
from evaluation.importers.tables.columns import Column

_MOST_STEPS = 1000
_NAMES_A_CLOCK = re.compile(
    r"(elapsed_?)?(time|elapsed)(_?in)?_?\(?(ms|s|secs?|seconds)?\)?"
).fullmatch
_FEWEST_TICKS = 20


def is_round(number: float) -> bool:
    """Whether a person might have chosen it, as they might 7, 384, 1000 and 0.25."""
    if not math.isfinite(number) or number == 0:
        return True
    # A program that holds 0.001 in single precision prints 0.00100000005.
    if abs(number) < 1 and math.isclose(float(f"{number:.2g}"), number, rel_tol=1e-7):
        return True
    if abs(number) > 4 and not number.is_integer():
        return False
    rest, parts = abs(number).as_integer_ratio()
    for factor in (2, 5):
        while rest % factor == 0:
            rest //= factor
    return rest < 16 and parts <= 2**20


def is_all_round(column: Column) -> bool:
    return bool(column.numbers) and all(map(is_round, column.numbers))


def is_plainly_round(number: float) -> bool:
    """Stricter with fractions than `is_round`: 0.25 was chosen, but 0.83 may be a score."""
    digits = f"{abs(number):e}".partition("e")[0].replace(".", "").rstrip("0")
    return is_round(number) and (
        not 0 < number < 1 or len(digits) == 1 or digits.endswith(("5", "99"))
    )


def is_stepped(column: Column) -> bool:
    """Whether it is one round number or several, other than small counts such as 0, 3 and 5."""
    steps = set(column.numbers) if len(column.values) <= _MOST_STEPS else set()
    if not steps or 0 in steps or not all(map(is_plainly_round, steps)):
        return False
    return len(steps) == 1 or steps <= {1, 2, 4, 8} or max(steps) >= 16 or not column.is_whole


def looks_chosen(column: Column) -> bool:
    """Most columns of measurements show it in their first cell, which spares reading the rest."""
    first = column.first
    if is_simple_number(first) and not (float(first).is_integer() or is_round(float(first))):
        return False
    return column.is_whole or is_all_round(column)


def climbs(column: Column) -> bool:
    """Whether its values rise further than repeats of one measurement would."""
    if len(column.values) > _MOST_STEPS or len(steps := column.numbers) < 3:
        return False
    return steps == sorted(steps) and steps[-1] >= 4 * steps[0] > 0


def is_ladder(column: Column) -> bool:
    """Whether it rises through round values, as a sweep of 1, 2, 8 does."""
    return climbs(column) and is_all_round(column)


def doubles(column: Column) -> bool:
    """Whether its values are round, and the largest is at least twice the smallest."""
    is_round_and_few = len(column.values) <= _MOST_STEPS and is_all_round(column)
    return is_round_and_few and max(column.numbers) >= 2 * min(column.numbers) > 0


def multiplies(column: Column) -> bool:
    """Whether it goes like 10, 100, 1000, and not like 100, 200, 300."""
    if not is_ladder(column):
        return False
    steps = column.numbers
    return steps[-1] - steps[-2] > steps[1] - steps[0] and steps[-1] > 10 * len(steps)


def is_consecutive(column: Column) -> bool:
    """Whether it goes 1, 2, 3 and so on, as both trials and threads may."""
    steps = sorted(column.numbers)
    return column.is_whole and steps[0] in (0, 1) and steps[-1] - steps[0] == len(steps) - 1


def is_clock(column: Column) -> bool:
    """Whether it is the time at which each line of a log was written."""
    return bool(_NAMES_A_CLOCK(column.key)) and only_rises(column)


def only_rises(column: Column) -> bool:
    if not _FEWEST_TICKS <= len(column.values) == len(column.cells):
        return False
    start = [float(cell) for cell in column.cells[:_FEWEST_TICKS] if is_simple_number(cell)]
    ticks = column.numbers if start == sorted(start) else []
    return bool(ticks) and ticks[-1] > 10 * ticks[0] and all(a < b for a, b in pairwise(ticks))
