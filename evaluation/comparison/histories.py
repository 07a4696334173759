"""From the points of many series to the matrices in which their noise is measured, and back."""

from functools import partial

import attrs
import numpy as np
import polars as pl

from evaluation.comparison.changepoints import change_points, levels_between
from evaluation.comparison.noise import Codes, Flags, Runs, Values, median
from evaluation.comparison.points import is_speed
from evaluation.comparison.thresholds import ROUNDING, matters

_LASTING = 9
"""A level of so many runs is real, however small its step."""
_CLEAR_STEP, _RUNS_OF_A_SPELL = 8, 4
"""The step to a level of up to four runs must be eight times the usual move. More runs need less."""


def as_runs(points: pl.DataFrame, size: int, figure: str = "figure") -> Runs:
    """Arranges points as a matrix, by their `row` and their `age`, which is 0 for the newest."""
    width = int(points["age"].to_numpy().max(initial=0)) + 1
    figures, batches = np.full((size, width), np.nan), np.full((size, width), -1)
    cells = points["row"].to_numpy(), width - 1 - points["age"].to_numpy()
    figures[cells] = points[figure].to_numpy()
    moved_together = points["batch"].cast(pl.Int64) * 2**31 + points["metric"].to_physical()
    batches[cells] = np.where(is_speed(points["unit"]), moved_together, -1)
    return Runs(figures, batches)


def with_ages(points: pl.DataFrame) -> pl.DataFrame:
    points = points.sort("row", "order")
    return points.with_columns(age=pl.int_range(pl.len() - 1, -1, -1).over("row"))


def kinds(results: pl.DataFrame) -> Codes:
    """A code for each result's metric. Series with the same metric have comparable noise."""
    return results["metric"].to_physical().cast(pl.Int64).to_numpy()


def level_starts(values: list[Values], limits: pl.DataFrame) -> list[list[int]]:
    """The change points of series that have these thresholds."""
    each = limits["fraction", "amount"].iter_rows()
    return change_points(values, [partial(matters, *limit) for limit in each])


def lasting_start(values: Values, starts: list[int]) -> int | None:
    """The last change point from which a baseline may start.

    A hosted runner can be fast for a few runs on end, so a young level counts only if its step
    dwarfs the series' noise. The steps to and from a young level that came and went are part of
    that noise. Any other step is a change of the code, and says nothing about the next one.
    """
    steps, runs = np.diff(levels_between(values, starts)), np.diff([*starts, len(values)])
    came_and_went = (runs[:-1] < _LASTING) & (steps[:-1] * steps[1:] < 0)
    is_noise = np.append(came_and_went, False) | np.append(False, came_and_went)
    changes = np.array(starts)[~is_noise]
    for start, step in zip(starts[::-1], steps[::-1], strict=True):
        runs_since = len(values) - start
        if runs_since >= _LASTING:
            return start
        moves = np.delete(np.diff(values), np.append(changes, start) - 1)
        times = min(_CLEAR_STEP, _CLEAR_STEP * np.sqrt(_RUNS_OF_A_SPELL / runs_since))
        if abs(step) > times * np.sqrt(np.mean(moves**2)):
            return start
    return None


@attrs.frozen
class Scale:
    """The scale on which each series' noise is measured.

    Noise grows with a figure, so a series whose figures are all positive uses logarithms. Any other
    uses multiples of its level, which is nearly the same for small changes.
    """

    is_positive: Flags
    level: Values
    unit: Values
    threshold: Values
    """Each series' threshold, converted to this scale."""

    @classmethod
    def of(cls, base: Runs, target: Runs, limits: pl.DataFrame) -> "Scale":
        both = np.hstack([base.figures, target.figures])
        level, largest = np.abs(median(base.figures)), np.fmax.reduce(np.abs(both), axis=1)
        unit = np.where(level > 0, level, np.where(largest > 0, largest, 1))
        allowed = (limits["fraction"].to_numpy() * level + limits["amount"].to_numpy()) / unit
        is_positive = np.asarray(~(both <= 0).any(axis=1))
        threshold = np.where(is_positive, np.log1p(allowed), allowed) * ROUNDING
        return cls(is_positive, level, unit, threshold)

    def applied(self, runs: Runs) -> Runs:
        figures = runs.figures / self.unit[:, None]
        return Runs(np.log(figures, out=figures, where=self.is_positive[:, None]), runs.batches)

    def figure(self, scaled: Values) -> Values:
        return np.exp(scaled, out=scaled.copy(), where=self.is_positive) * self.unit

    def fraction(self, difference: Values) -> Values:
        """A difference on this scale as a fraction of the base. A base of zero has none."""
        fraction = np.expm1(difference, out=difference.copy(), where=self.is_positive)
        return np.where(self.level > 0, fraction, np.nan)
