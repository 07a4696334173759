"""The steps for the worse in each trend, and whether it has recovered from them.

Change points divide a trend into levels, but they need several runs on either side. So both ends
of a trend get a closer look. The newest few runs are judged as a pull request would be, and the
first one or two count as a level of their own if all that follow them are clearly worse.
"""

import math
from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from evaluation.comparison import noise
from evaluation.comparison.changepoints import levels_between
from evaluation.comparison.histories import Scale, as_runs, kinds
from evaluation.comparison.noise import RECENT_RUNS, Caution, Codes, Runs, Values
from evaluation.comparison.stretches import SHORTEST
from evaluation.comparison.thresholds import is_exceeded, matters

HAS_HISTORY = pl.col("figures").list.len() > 1
CAN_BE_JUDGED = HAS_HISTORY & pl.col("better").is_not_null()

_MOST_NEW_RUNS = 8
"""Up to so many of the newest runs are judged together. A longer level is left to change points."""
_CAUTIONS = (
    # One worse run is only listed as new, so a false alarm costs little.
    Caution(chance=0.1, half_life=15, typical=0.6, worst=0, forgives_one_run=True),
    # Several fail a check, which has another chance of a false alarm every night.
    Caution(chance=0.005, half_life=15, typical=0.6, worst=0, forgives_one_run=True),
)
_RUNS_FOR_LEVEL = 15
"""New runs are compared with the median of so many runs before them."""
_ERRORS_FOR_NEW_RUNS = 4
"""After a short history, new runs must also be this many standard errors away from it."""
_ERRORS_FOR_LEVELS = 5.5
"""Levels need more: their bounds were picked out of many, and a median varies more than a mean."""
_SHARE_FOR_RECOVERY = 0.47
"""A series has recovered when it is within this share of what would prove a new step."""
_THRESHOLDS_FOR_FIRST_RUNS = 2
"""The first runs of a trend are a level of their own if the rest are so many thresholds worse."""

_MEDIAN_MOVE = 0.954
"""The median distance between two normal samples, in standard deviations."""
_FEWEST_FOR_SPREAD = 8
"""Noise is estimated from at least so many moves of one series, or from so many other series."""
_MANY_SERIES = 200
"""Among so many series of one kind, the noise of the noisiest can be estimated too."""
_NOISIEST_QUANTILE, _NOISIEST_IF_ALIKE = 0.98, 3.4
"""If all series were equally noisy, that quantile of estimates from a single move would still be
this many times their true noise."""

_MARGIN_OVER_FLUKES, _LARGEST_FLUKE = 1.2, 0.5
"""A step from a short level must be 1.2 times the largest fluke seen, but 50% is always enough."""


class Step(NamedTuple):
    trend: int
    """The trend's row number."""
    before: int
    """The position of the first run of the old level."""
    start: int
    best_start: int
    best_end: int
    """The bounds of the best level since the step. A later step is a regression of its own."""
    base_figure: float
    target_figure: float
    noise: float | None
    is_fixed: bool


def steps(trends: pl.DataFrame, batches: pl.Series) -> tuple[list[Step], Values]:
    """The steps for the worse in the trends that `CAN_BE_JUDGED`, and a shift for each trend.

    The shift is how far the whole of the trend's newest run moved, if that is not proven to last.
    `batches` has the batch of every evaluation.
    """
    ends, shifts = _ends(trends), np.zeros(len(trends))
    if ends.is_empty():
        return [], shifts
    recent = _recent(ends, batches)
    scale = Scale.of(recent, recent, ends)
    recent = scale.applied(recent)
    spread = _spread(recent, kinds(ends))
    new_runs, together = _runs_at_a_new_level(ends, recent, scale.threshold, spread)
    shifts[ends["at"].to_numpy()] = scale.fraction(together * (new_runs == 0))

    has_levels = pl.col("starts").list.len() + pl.col("new_runs") > 0
    moving = ends.with_columns(new_runs=new_runs, spread=spread)
    moving = moving.filter(has_levels | pl.col("moves_early"))
    moving = moving.with_columns(trends["figures"].gather(moving["at"]))
    moving = moving.with_columns(first_runs=pl.coalesce(*map(_first_runs_if_better, (2, 1)), 0))
    moving = moving.filter(has_levels | (pl.col("first_runs") > 0))
    flukes = _flukes(recent.figures * np.where(ends["better"] == "lower", 1, -1)[:, None])
    found = [step for trend in moving.iter_rows(named=True) for step in _steps_in(trend, flukes)]
    return found, shifts


def _ends(trends: pl.DataFrame) -> pl.DataFrame:
    """The trends to judge, with only their recent runs, since whole lists are costly to copy."""
    first_three = [pl.col("figures").list.get(at, null_on_oob=True) for at in range(3)]
    early_moves = (
        is_exceeded(*pair, _THRESHOLDS_FOR_FIRST_RUNS) for pair in combinations(first_three, 2)
    )
    return (
        trends.with_row_index("at")
        .select(
            *("at", "metric", "unit", "better", "fraction", "amount", "starts"),
            pl.col("figures", "evaluations").list.tail(RECENT_RUNS + _MOST_NEW_RUNS),
            runs=pl.col("figures").list.len(),
            moves_early=pl.any_horizontal(early_moves),
        )
        .filter(CAN_BE_JUDGED)
    )


def _first_runs_if_better(runs: int) -> pl.Expr:
    """`runs`, if that many first runs are far better than all the others of their level.

    They are too few for a change point, and a regression must not vanish once it is no longer new.
    """
    figures, end = pl.col("figures").list, pl.col("starts").list.first().fill_null(2**31)
    first, rest = figures.head(runs).list, figures.slice(runs, end - runs).list
    old = pl.when(better="lower").then(first.max()).otherwise(-first.min())
    new = pl.when(better="lower").then(rest.min()).otherwise(-rest.max())
    is_no_longer_new = (rest.len() > _MOST_NEW_RUNS) | (end < figures.len())
    is_far = is_exceeded(old, new, _THRESHOLDS_FOR_FIRST_RUNS)
    return pl.when(new > old, is_far, is_no_longer_new).then(runs)


def _flukes(costs: Values) -> dict[int, float]:
    """For one, two and three runs, the largest step up from such a level that may be chance.

    It comes from the most by which so many runs in a row, of any series, have been better than the
    runs on both sides of them. `costs` are figures of which lower is better.
    """
    found = {}
    for runs in range(1, min(SHORTEST, costs.shape[1] - 2) + 1):
        windows = np.lib.stride_tricks.sliding_window_view(costs, runs + 2, axis=1)
        dips = np.minimum(windows[..., 0], windows[..., -1]) - windows[..., 1:-1].max(axis=2)
        deepest = math.expm1(np.nanmax(dips, initial=0))
        found[runs] = min(_LARGEST_FLUKE, _MARGIN_OVER_FLUKES * deepest)
    return found


def _recent(ends: pl.DataFrame, batches: pl.Series) -> Runs:
    points = (
        ends.select("metric", "unit", "figures", "evaluations")
        .with_row_index("row")
        .with_columns(age=pl.int_ranges(pl.col("figures").list.len() - 1, -1, -1))
        .explode("figures", "evaluations", "age")
    )
    points = points.with_columns(batch=batches.gather(points["evaluations"]))
    return as_runs(points, len(ends), "figures")


def _spread(recent: Runs, kinds: Codes) -> Values:
    """Each series' standard deviation, from its run-to-run moves, which a step hardly changes.

    A short series takes that of its kind, if there are enough others to tell. Benchmarks differ
    in their noise, so where there are many it takes that of the noisier ones.
    """
    moves = np.diff(recent.figures)
    moves = np.abs(moves - noise.common_shifts(moves, recent.batches[:, 1:]))
    own = noise.median(moves) / _MEDIAN_MOVE
    typical, sizes = noise.group_quantiles(own, kinds)
    noisier = noise.group_quantiles(own, kinds, _NOISIEST_QUANTILE)[0] / _NOISIEST_IF_ALIKE
    borrowed = np.maximum(
        typical * (sizes >= _FEWEST_FOR_SPREAD), noisier * (sizes >= _MANY_SERIES)
    )
    return np.where(noise.counts(moves) >= _FEWEST_FOR_SPREAD, own, borrowed)


def _runs_at_a_new_level(
    ends: pl.DataFrame, recent: Runs, threshold: Values, spread: Values
) -> tuple[Codes, Values]:
    """How many of each trend's newest runs are proven to have left its last level.

    Each count is tried, and the one with the strongest evidence wins. The second array says how far
    the benchmarks of each trend's newest run moved together.
    """
    width, since = recent.figures.shape[1], pl.col("starts").list.last().fill_null(0)
    at_level = ends.select(pl.col("runs") - since).to_series().to_numpy()
    is_older = np.arange(width, 0, -1) > at_level[:, None]
    level = Runs(np.where(is_older, np.nan, recent.figures), recent.batches)
    new_runs, strongest, shifts = np.zeros(len(ends), int), np.zeros(len(ends)), threshold * 0
    for count in range(1, min(_MOST_NEW_RUNS + 1, width)):
        has_past = at_level > count
        past, new = level[has_past][:, :-count], level[has_past][:, -count:]
        least = threshold[has_past]
        moved = noise.movement(past, new, least, kinds(ends)[has_past], _CAUTIONS, _RUNS_FOR_LEVEL)
        distance = moved.proven * (new.figures.mean(axis=1) - moved.level)
        # A short history says little about its own noise, so `spread` must agree.
        is_short = noise.counts(past.figures) < _FEWEST_FOR_SPREAD
        error_per_spread = np.sqrt(1 / count + 1 / np.maximum(at_level - count, 1))
        by_noise = (_ERRORS_FOR_NEW_RUNS * spread * error_per_spread)[has_past]
        is_clear = ~is_short | (distance > np.hypot(least, np.minimum(by_noise, noise.NEVER_NOISE)))
        strength = np.zeros(len(ends))
        strength[has_past] = is_clear * distance * math.sqrt(count)
        new_runs[strength > strongest] = count
        strongest = np.maximum(strongest, strength)
        if count == 1:
            shifts[has_past] = moved.together * (np.abs(moved.together) > least)
    return new_runs, shifts


def _steps_in(trend: dict[str, Any], flukes: dict[int, float]) -> Iterator[Step]:
    figures, sign = np.array(trend["figures"]), 1 if trend["better"] == "lower" else -1
    newest_start = [len(figures) - trend["new_runs"]] if trend["new_runs"] else []
    starts = sorted({trend["first_runs"], *trend["starts"], *newest_start} - {0})
    bounds, levels = list(pairwise([0, *starts, len(figures)])), levels_between(figures, starts)

    def allowance(old: int, new: int) -> float:
        """The fraction by which noise alone may set two levels apart."""
        runs = (end - start for start, end in (bounds[old], bounds[new]))
        error_per_spread = math.sqrt(sum(1 / count for count in runs))
        return float(_ERRORS_FOR_LEVELS * trend["spread"] * error_per_spread)

    def is_worse(old: int, new: int, by_more_than: float) -> bool:
        before, after = levels[old], levels[new]
        is_beyond_noise = sign * (after - before) > by_more_than * min(abs(before), abs(after))
        return is_beyond_noise and bool(matters(trend["fraction"], trend["amount"], before, after))

    for new in range(1, len(levels)):
        old, is_already_proven = new - 1, bool(newest_start) and new == len(levels) - 1
        fluke = flukes.get(bounds[old][1] - bounds[old][0], 0)
        if not is_worse(old, new, max(fluke, 0 if is_already_proven else allowance(old, new))):
            continue
        best = min(range(new, len(levels)), key=lambda at: sign * levels[at])
        recovered_within = allowance(old, best) * _SHARE_FOR_RECOVERY
        is_fixed = best != new and not is_worse(old, best, recovered_within)
        is_only_the_newest_run = bounds[best][0] == len(figures) - 1
        shown = new if is_fixed or is_only_the_newest_run else best
        least = max(allowance(old, shown), trend["fraction"]) or None
        figures_judged = levels[old], levels[shown]
        at = trend["at"], bounds[old][0], bounds[new][0], *bounds[shown]
        yield Step(*at, *figures_judged, least, is_fixed)
