"""How surprising it is that a stretch of a series ranks above or below the rest.

Ranks assume nothing about the shape of the noise, which on real machines has spikes and often
several modes. Evidence is minus the logarithm of the chance of such ranks in a random order.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
_Sizes = NDArray[np.intp]

SHORTEST = 3
_WIDTH_GROWTH = 1.4


def most_unusual_stretch(values: Values) -> tuple[float, list[int]]:
    """The evidence for the most unusual stretch, and the one or two cuts that bound it.

    This is the scan of circular binary segmentation. It needs room for two shortest stretches.
    """
    count = len(values)
    sizes, penalties, widths = _stretches_to_try(count)
    sums = np.zeros(2 * count)
    sums[1 : count + 1] = _ranks(values).cumsum()
    # The ranks add up to zero, so their running sum repeats when a stretch wraps around the end.
    sums[count:] = sums[:count]
    inner = np.abs(sums.take(widths + np.arange(count)) - sums[:count])
    leading = sums[SHORTEST : count - SHORTEST + 1]
    evidence = _evidence(np.concatenate([inner.max(axis=1), leading]), sizes, count) - penalties
    best = evidence.argmax()
    start = int(inner[best].argmax()) if best < len(widths) else 0
    return evidence[best], sorted({start, (start + int(sizes[best])) % count} - {0})


def evidence_of_cut(values: Values, cut: int) -> float:
    return float(_evidence(_ranks(values)[:cut].sum(), cut, len(values)))


def _ranks(values: Values) -> Values:
    """For each value, how many are below it less how many are above it."""
    order = values.argsort()
    ordered, ranks = values[order], np.empty(len(values))
    ranks[order] = ordered.searchsorted(ordered) + ordered.searchsorted(ordered, "right")
    return ranks - len(values)


def _evidence(rank_sums: Values, sizes: _Sizes | int, count: int) -> Values:
    """The Mann-Whitney test, by its normal approximation with a correction for the far tail.

    The approximation alone could never be sure of a short stretch. The correction grows as the two
    sides stop overlapping, and gives the exact chance when they do not overlap at all.
    """
    pairs, log_factorials = sizes * (count - sizes), _log_factorials(count)
    exact = log_factorials[count] - log_factorials[sizes] - log_factorials[count - sizes]
    normal = 1.5 / (count + 1) * pairs
    separation = np.square(rank_sums / pairs)
    return np.asarray(normal * separation + (exact - normal) * np.square(np.square(separation)))


@lru_cache(maxsize=512)
def _log_factorials(count: int) -> Values:
    return np.concatenate([[0], np.log(np.arange(1, count + 1)).cumsum()])


@lru_cache(maxsize=512)
def _stretches_to_try(count: int) -> tuple[_Sizes, Values, _Sizes]:
    """The size and penalty of each kind of stretch, and a column of the widths that may slide.

    A few widths are tried at every position, and pay for having so many chances. After them comes
    every stretch that begins with the first run.
    """
    widths = [SHORTEST]
    while (wider := int(widths[-1] * _WIDTH_GROWTH)) <= count // 2:
        widths.append(wider)
    sliding, leading = np.array(widths), np.arange(SHORTEST, count - SHORTEST + 1)
    penalties = np.concatenate([np.log(count / sliding), np.zeros(len(leading))])
    return np.concatenate([sliding, leading]), penalties, sliding[:, None]
