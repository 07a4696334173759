"""Whether the means of two sets of samples differ, which is what matters of a quality metric.

A rank test would miss a few inputs that went badly wrong, and cannot set right and wrong answers
against one overall figure.
"""

import math
from collections.abc import Sequence

import numpy as np

from evaluation.comparison import ranks

_FEWEST = 4


def p_value(first: Sequence[float], second: Sequence[float]) -> float | None:
    """The two-sided p-value for two sorted samples.

    A side with one sample is an overall figure, which is taken as exact.
    """
    few, many = sorted((first, second), key=len)
    if not few or len(many) < _FEWEST:
        return None
    if right := _mark_of_right(many):
        if len(few) == 1 and 0 <= few[0] / right <= 1:
            return _binomial(sum(map(bool, many)), len(many), few[0] / right)
        if {*few} <= {
            0,
            right,
        }:  # The ranks of right and wrong answers say all that their means do.
            return ranks.p_value(few, many)
    return _welch(few, many)


def _mark_of_right(samples: Sequence[float]) -> float | None:
    """If each sample is a right or a wrong answer, what a right one is: 1, or 100 in percent."""
    return next((mark for mark in (1, 100) if {*samples} <= {0, mark}), None)


def _binomial(right: int, count: int, chance: float) -> float:
    from scipy.special import bdtr

    tail = min(bdtr(right, count, chance), bdtr(count - right, count, 1 - chance))
    return min(1.0, 2 * float(tail))


def _welch(*sides: Sequence[float]) -> float:
    from scipy.special import stdtr

    distance = abs(float(np.mean(sides[0]) - np.mean(sides[1])))
    errors = [(float(np.var(s, ddof=1)) / len(s), len(s) - 1) for s in sides if s[0] != s[-1]]
    if not (variance := sum(error for error, _ in errors)):
        return float(sides[0][0] == sides[1][0])
    freedom = 1 / sum((error / variance) ** 2 / degrees for error, degrees in errors)
    return 2 * float(stdtr(freedom, -distance / math.sqrt(variance)))
