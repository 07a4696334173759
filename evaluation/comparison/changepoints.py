"""Where a series moved to a new level and stayed.

A lenient search cuts the series wherever a stretch ranks apart from the rest. Each cut is then moved
to its likeliest run, and neighbouring levels are merged until every step that is left is proven.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import pairwise
from math import log

import numpy as np

from evaluation.comparison.stretches import SHORTEST, Values, evidence_of_cut, most_unusual_stretch

Matters = Callable[[float, float], bool]
"""Says whether two levels differ by more than the threshold."""

# Evidence of 9 is a chance of about one in 8,000.
_EVIDENCE_TO_CUT, _EVIDENCE_TO_KEEP, _EXTRA_EVIDENCE_IF_TRANSIENT = 5.0, 9.0, 1.0
# A level with fewer runs than this could be a few spikes close together.
_SETTLED = 5
# One run in this many may stray into the gap between two levels.
_RUNS_PER_SPIKE = 10
# Values count as alike when they are within this share of the step.
_ALIKE = 0.4
# A jump is this many times the usual move from run to run.
_JUMP = 3


def change_points(series: Sequence[Values], matters: Sequence[Matters]) -> list[list[int]]:
    """For each series, the index of the first value of each new level."""
    return [
        _proven(values, _cuts(values, differ), differ)
        for values, differ in zip(series, matters, strict=True)
    ]


def levels_between(values: Values, starts: Sequence[int]) -> list[float]:
    return [_median(values[start:end]) for start, end in pairwise([0, *starts, len(values)])]


def _cuts(values: Values, matters: Matters) -> list[int]:
    cuts, waiting = [], [(0, len(values))]
    while waiting:
        start, end = waiting.pop()
        if not _could_step(values[start:end], matters):
            continue
        evidence, found = most_unusual_stretch(values[start:end])
        # A few runs cannot give much evidence, however clear their step is.
        if evidence > min(_EVIDENCE_TO_CUT, (end - start) / 5):
            found = [start + cut for cut in found]
            cuts += found
            waiting += pairwise([start, *found, end])
        else:
            cuts += [start + cut for cut in _jumps(values[start:end])]
    return sorted(cuts)


def _jumps(values: Values) -> list[int]:
    """Cuts where three runs are far from the three before, since ranks miss a level that recurs."""
    low, high = _extremes_of_three(values)
    gaps = np.maximum(low[SHORTEST:] - high[:-SHORTEST], low[:-SHORTEST] - high[SHORTEST:])
    return list(
        map(int, np.flatnonzero(gaps > _JUMP * _median(np.abs(np.diff(values)))) + SHORTEST)
    )


def _extremes_of_three(values: Values) -> tuple[Values, Values]:
    first, second, third = values[:-2], values[1:-1], values[2:]
    return np.minimum(np.minimum(first, second), third), np.maximum(
        np.maximum(first, second), third
    )


def _could_step(values: Values, matters: Matters) -> bool:
    """Whether some three runs in a row are all beyond the threshold from some other three."""
    if len(values) < 2 * SHORTEST:
        return False
    lows, highs = _extremes_of_three(values)
    low, high = float(highs.min()), float(lows.max())
    return low < high and (matters(low, high) or matters(high, low))


def _proven(values: Values, cuts: list[int], matters: Matters) -> list[int]:
    """Drops the most doubtful cut, and places its neighbours again, until none is in doubt."""
    if not cuts:
        return []
    weakness = cache(partial(_weakness, values, matters))
    bounds, unplaced = [0, *cuts, len(values)], range(1, len(cuts) + 1)
    while inner := range(1, len(bounds) - 1):
        for at in unplaced:
            if at in inner:
                bounds[at] = _likeliest_cut(values, *bounds[at - 1 : at + 2])
        weaknesses = [(found, at) for at in inner if (found := weakness(*bounds[at - 1 : at + 2]))]
        if not weaknesses:
            break
        _, at = max(weaknesses)
        del bounds[at]
        unplaced = range(at - 1, at + 1)
    return bounds[1:-1]


def _likeliest_cut(values: Values, start: int, cut: int, end: int) -> int:
    """Each run counts for the level in which values like its own are more common.

    So a spike counts for neither, and a series with two modes is cut where both of them moved.
    """
    values, cut, count = values[start:end], cut - start, end - start
    order = values.argsort()
    ordered, is_old = values[order], order < cut
    reach = _ALIKE * abs(_middle(ordered[is_old]) - _middle(ordered[~is_old]))
    low = ordered.searchsorted(ordered - reach)
    high = ordered.searchsorted(ordered + reach, "right")
    old_below = np.concatenate([[0], is_old.cumsum()])
    old_alike = old_below[high] - old_below[low]
    new_alike = high - low - old_alike
    odds = np.empty(count)
    odds[order] = (old_alike / cut + 1 / count) / (new_alike / (count - cut) + 1 / count)
    return start + 1 + int(np.log(odds[:-1]).cumsum().argmax())


def _weakness(
    values: Values, matters: Matters, start: int, cut: int, end: int
) -> tuple[int, float] | None:
    """`None` for a proven step, and otherwise a sort key that is greatest for the weakest step.

    A level that does not hold is worst, then a step within the threshold, then too little evidence.
    """
    if (is_last := end == len(values)) and end - cut >= _SETTLED + SHORTEST - 1:
        # The newest runs may be the start of another level, which is too short to be cut off yet.
        end -= SHORTEST - 1
    old, new = np.sort(values[start:cut]), np.sort(values[cut:end])
    before, after, runs = _middle(old), _middle(new), min(len(old), len(new))
    if not (_is_real_level(old, after, matters) and _is_real_level(new, before, matters)):
        return 3, -runs
    if not matters(before, after):
        return 2, -abs(after - before)
    # Noise has many more chances to make a level that comes and goes than one at either end.
    is_transient = runs not in (cut, (end - cut) * is_last)
    low, high = (old, new) if before < after else (new, old)
    gap = _gap(low, high, allow_spikes=runs >= _SETTLED or not is_transient)
    if gap > 0 and gap > _median(np.abs(np.diff(values[start:end]))):
        return None
    needed = _EVIDENCE_TO_KEEP
    if is_transient:
        needed += _EXTRA_EVIDENCE_IF_TRANSIENT + log(len(values) / runs)
    shortfall = needed - evidence_of_cut(values[start:end], cut - start)
    return (1, shortfall) if shortfall > 0 else None


def _is_real_level(level: Values, other: float, matters: Matters) -> bool:
    """Whether a level is real. A short one is only if all its runs are well away from the other."""
    if len(level) >= _SETTLED:
        return True
    step = abs(_middle(level) - other)
    return len(level) >= SHORTEST and all(
        matters(other, value) and abs(value - other) > step / 3 for value in level.tolist()
    )


def _gap(low: Values, high: Values, *, allow_spikes: bool) -> float:
    """The empty space between two sorted levels.

    A gap wider than the usual move from run to run proves a step, even with too few runs to rank.
    """
    if not allow_spikes:
        return float(high[0] - low[-1])
    return float(high[len(high) // _RUNS_PER_SPIKE] - low[-1 - len(low) // _RUNS_PER_SPIKE])


def _median(values: Values) -> float:
    """The median, computed several times faster than by NumPy on a short series."""
    return _middle(np.sort(values))


def _middle(ordered: Values) -> float:
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
