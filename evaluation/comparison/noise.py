"""How far a run must be from a series' history to be believed.

A series' noise is how its recent runs strayed from its level, in the direction that is asked
about: runs that happened to be fast say nothing of how slow one can be. A few runs give a poor
estimate, so it is widened as Student's t is, and joined by the noise that is typical of the other
benchmarks. The threshold and that noise add up as independent errors do, and a share of the worst
recent run comes on top, since real series have slow modes that a deviation does not describe.

Figures are logarithms, in matrices that have a row for each series and NaN where it has no run.
"""

import math
from statistics import NormalDist

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

Values = NDArray[np.float64]
Codes = NDArray[np.int64]
Flags = NDArray[np.bool_]

RECENT_RUNS = 30
_RUNS_FOR_WORST = 10
_FEWEST_TO_FORGIVE = 5
_MOST_RUNS_THAT_COUNT = 3
_FEWEST_JUDGED, _MANY = 10, 100
_REPLAYS = 12
_FEWEST_FOR_TYPICAL = 8
_MOST_BORROWED_FREEDOM = 30
NEVER_NOISE = math.log(1.5)
"""No noise explains a run that is this far beyond the worst of a history."""


@attrs.frozen
class Caution:
    chance: float
    """The allowed chance of any false alarm, if noise were normal. Real noise has longer tails."""
    half_life: float
    """A run counts half as much towards the noise as the one that is this many runs newer."""
    typical: float
    """The weight of the other benchmarks' noise beside a series' own."""
    worst: float
    """The share of the worst recent run that is allowed on top."""
    forgives_one_run: bool
    """Whether a history's worst run counts as little more than its next worst."""


# A lone run may be a rare bad one, which is likeliest when the series has lately had others.
LONE_RUN = Caution(chance=0.04, half_life=2, typical=0.6, worst=0.4, forgives_one_run=False)
REPEATED = Caution(chance=0.02, half_life=6, typical=0.3, worst=0.3, forgives_one_run=True)


@attrs.frozen
class Runs:
    figures: Values
    """The newest run is in the last column."""
    batches: Codes
    """Equal for the figures that one slow machine would move together; -1 for one that it would not."""

    def __getitem__(self, which: Flags | tuple[slice, slice]) -> "Runs":
        return Runs(self.figures[which], self.batches[which])


@attrs.frozen
class Movement:
    """How some new runs differ from each series' history. Directions are 1, -1 or 0."""

    level: Values
    change: Values
    proven: Codes
    unusual: Codes
    """The direction of a change that another run or two could prove."""
    rise: Values
    """The least rise that would have been proven."""
    fall: Values
    together: Values
    """The common shift of the benchmarks that ran together with each series."""
    never_varies: Flags


def movement(
    past: Runs,
    new: Runs,
    threshold: Values,
    kinds: Codes,
    cautions: tuple[Caution, Caution] = (LONE_RUN, REPEATED),
    runs_for_level: int = 7,
) -> Movement:
    """Judges each series' `new` runs against its `past` ones.

    Series with the same code in `kinds` have comparable noise. The first of `cautions` is for a
    single new run, and the second for several.
    """
    level = median(past.figures[:, -runs_for_level:])
    before, after = past.figures - level[:, None], new.figures - level[:, None]
    never_varies, count = np.asarray(~(np.abs(before) > 0).any(axis=1)), counts(after)
    shifts_before, shifts = (
        common_shifts(deviations, np.where(never_varies[:, None], -1, runs.batches))
        for deviations, runs in ((before, past), (after, new))
    )
    offset = median((before - shifts_before)[:, -runs_for_level:])[:, None]
    judged_at_once = int((~never_varies).sum())
    proven, unusual, margins = np.zeros(len(level), int), np.zeros(len(level), int), []
    for sign in (1, -1):
        # When most benchmarks get faster, one that stays as it was has not got slower.
        moved, shift = sign * after, np.maximum(sign * shifts, -threshold[:, None])
        own = moved - shift - sign * offset
        noise = _Noise(sign * (before - shifts_before - offset), threshold, kinds, judged_at_once)
        repeated = noise.margin(np.maximum(count, 2), cautions[1])
        margin = np.where(count > 1, repeated, noise.margin(count, cautions[0]))
        if judged_at_once > _MANY and (_agreed(own) > margin).any():
            margin = noise.widened(margin, count, cautions)
        with_all = _whole_run_moved(sign * shifts_before, shift, threshold, cautions[1])
        is_proven = (_agreed(own) > margin) | (with_all & (_agreed(moved) > median(shift) / 2))
        is_unusual = np.maximum(median(own), median(moved)) > repeated
        is_beyond = median(moved) > threshold
        proven[is_proven & is_beyond], unusual[is_unusual & is_beyond] = sign, sign
        margins.append(margin)
    rise, fall = margins
    return Movement(level, median(after), proven, unusual, rise, fall, median(shifts), never_varies)


@attrs.frozen
class _Noise:
    """The noise of each series in the upward direction."""

    deviations: Values
    """The deviations of each series' runs from its level."""
    threshold: Values
    kinds: Codes | None = None
    judged_at_once: int = 1

    def margin(self, new_runs: Codes, caution: Caution) -> Values:
        """The deviation that all of `new_runs` runs must exceed to prove a change."""
        runs, upward = counts(self.deviations), np.fmax(self.deviations, 0)
        # One disturbed run must not blind the judge, unless so many series are judged that
        # another such run is to be expected.
        if caution.forgives_one_run or self.judged_at_once <= _FEWEST_JUDGED:
            most = np.sort(upward)[:, -2:-1].max(axis=1, initial=0) + self.threshold / 2
            upward = np.fmin(upward, np.where(runs >= _FEWEST_TO_FORGIVE, most, np.inf)[:, None])
        ages = np.arange(upward.shape[1])[::-1]
        weights = ~np.isnan(self.deviations) * 0.5 ** (ages / caution.half_life)
        # Only about half of the runs are above the level, hence the 2.
        variance = 2 * (weights * upward**2).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-9)
        own = np.sqrt(variance * runs / np.maximum(runs - 1, 1))
        typical, freedom = self._typical(own, runs)
        chance = caution.chance / max(_FEWEST_JUDGED, self.judged_at_once)
        quantiles = [
            -NormalDist().inv_cdf(chance ** (1 / n)) for n in range(1, _MOST_RUNS_THAT_COUNT + 1)
        ]
        z = np.array(quantiles)[np.clip(new_runs, 1, _MOST_RUNS_THAT_COUNT) - 1]
        t = z * (1 + (z**2 + 1) / (4 * freedom))
        margin = np.hypot(self.threshold, t * np.hypot(own, caution.typical * typical))
        margin += caution.worst * upward[:, -_RUNS_FOR_WORST:].max(axis=1)
        return np.asarray(np.minimum(margin, self._largest_margin()))

    def widened(self, margin: Values, new_runs: Codes, cautions: tuple[Caution, Caution]) -> Values:
        """Widens the margins until the history's own runs would have passed, in all replays but one.

        Among thousands of benchmarks some have a rare bad run every time, which no formula foresees.
        """
        factors = np.ones(len(margin))
        for runs in {*new_runs.tolist()} & {1, 2}:
            needed = [1.0, 1.0]
            for end in range(self.deviations.shape[1] - runs, _FEWEST_TO_FORGIVE - 1, -1)[
                :_REPLAYS
            ]:
                past, then = (
                    self.deviations[:, :end],
                    self.deviations[:, end : end + runs].min(axis=1),
                )
                allowed = attrs.evolve(self, deviations=past).margin(
                    new_runs * 0 + runs, cautions[runs - 1]
                )
                counted = (counts(past) >= _FEWEST_TO_FORGIVE) & (allowed > 0)
                needed.append(float(np.fmax.reduce(then[counted] / allowed[counted], initial=0)))
            factors[new_runs == runs] = sorted(needed)[-2]
        return np.maximum(margin, np.minimum(margin * factors, self._largest_margin()))

    def _largest_margin(self) -> Values:
        worst = np.fmax.reduce(self.deviations[:, -_RUNS_FOR_WORST:], axis=1, initial=0)
        return np.asarray(worst + np.maximum(NEVER_NOISE, self.threshold))

    def _typical(self, own: Values, runs: Codes) -> tuple[Values, Values]:
        """The typical noise of each series' kind, and the degrees of freedom of both estimates."""
        if self.kinds is None:
            return own, np.maximum(runs - 1.0, 1)
        varies = (np.abs(self.deviations) > 0).any(axis=1)
        groups = np.where(varies, self.kinds, -1)
        # Two runs say next to nothing about noise, so they count only where most have no more.
        if (is_young := varies & (runs <= 2)).any():
            is_young &= group_quantiles(runs.astype(float), groups)[0] > 2
        typical, sizes = group_quantiles(np.where(is_young, np.nan, own), groups)
        is_shared = sizes >= _FEWEST_FOR_TYPICAL
        borrowed = is_shared * np.minimum(sizes * (runs - 1) / 2, _MOST_BORROWED_FREEDOM)
        return np.where(is_shared, typical, own), np.maximum(runs - 1 + borrowed, 1)


def _whole_run_moved(before: Values, shifts: Values, threshold: Values, caution: Caution) -> Flags:
    """Whether the whole run is proven to have shifted.

    The cause may be a slow machine, so a small shift must repeat.
    """
    count, shift = counts(shifts), _agreed(shifts)
    margin = _Noise(before, threshold).margin(count, caution)
    return np.asarray((shift > NEVER_NOISE) | ((count > 1) & (shift > margin)))


def common_shifts(deviations: Values, batches: Codes) -> Values:
    """For each figure, the median deviation of its batch, or 0 if the batch is too small to tell."""
    known = np.where(np.isnan(deviations), -1, batches)
    shifts, sizes = group_quantiles(deviations.ravel(), known.ravel())
    shifts = np.where(sizes >= _FEWEST_FOR_TYPICAL, shifts, 0).reshape(deviations.shape)
    return np.where(np.isnan(deviations), np.nan, shifts)


def group_quantiles(values: Values, groups: Codes, quantile: float = 0.5) -> tuple[Values, Codes]:
    """For each value, that quantile of its group, ignoring NaN, and the group's size.

    Group -1 counts as empty.
    """
    value, group = pl.col("value").fill_nan(None), pl.col("group")
    found = pl.DataFrame({"value": values, "group": groups}).select(
        value.quantile(quantile, "linear").over(group), size=pl.len().over(group) * (group >= 0)
    )
    return found["value"].to_numpy(), found["size"].to_numpy().astype(int)


def _agreed(values: Values) -> Values:
    """For each row, the value that all of up to three runs reach, or two thirds of more runs."""
    return _ranked(np.sort(values), (counts(values) - 1) // 3)


def counts(values: Values) -> Codes:
    return np.asarray((~np.isnan(values)).sum(axis=1))


def median(values: Values) -> Values:
    """The median of each row, ignoring NaN. `np.nanmedian` is many times slower."""
    ordered, count = np.sort(values), counts(values)
    return (_ranked(ordered, (count - 1) // 2) + _ranked(ordered, count // 2)) / 2


def _ranked(ordered: Values, ranks: Codes) -> Values:
    return ordered[np.arange(len(ordered)), ranks]
