"""Rank tests on samples, chiefly Mann-Whitney's.

Timers round, so samples tie, and SciPy's exact test ignores ties. This one is exact with them, as
benchstat's is, and spares every comparison a second of imports.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, repeat

ALPHA = 0.05
_MOST_FOR_EXACT = 50
_BITS = 64


def can_be_significant(m: int, n: int) -> bool:
    """Whether samples of these sizes could differ enough, even with no overlap at all."""
    return min(m, n) >= 4 or 2 / math.comb(m + n, min(m, n)) < ALPHA


def p_value(first: Sequence[float], second: Sequence[float]) -> float:
    """The two-sided Mann-Whitney p-value for two sorted samples."""
    if len(first) > len(second):
        first, second = second, first
    m, n = len(first), len(second)
    twice_u = sum(map(bisect_left, repeat(second), first))
    if len({*first, *second}) == m + n:
        twice_u, ties = 2 * twice_u, (1,) * (m + n)
    else:
        twice_u += sum(map(bisect_right, repeat(second), first))
        ties = tuple(Counter(sorted([*first, *second])).values())
    if m + n <= _MOST_FOR_EXACT:
        at_most = _cumulative_ways(ties, m)
        twice_rank_sum = twice_u + m * (m + 1)
        tail = min(at_most[twice_rank_sum], at_most[-1] - at_most[twice_rank_sum - 1])
        return min(1.0, 2 * tail / at_most[-1])
    variance = m * n / 12 * (m + n + 1 - sum(t**3 - t for t in ties) / ((m + n) * (m + n - 1)))
    distance = max(0.0, abs(twice_u - m * n) / 2 - 0.5)
    return math.erfc(distance / math.sqrt(2 * variance)) if variance > 0 else 1.0


def leads(first: Sequence[float], second: Sequence[float]) -> bool:
    """Whether more of the first's sorted samples are below all of the second's than chance gives."""
    chance, m, n = 1.0, len(first), len(second)
    for below in range(bisect_left(first, second[0])):
        chance *= (m - below) / (m + n - below)
    return chance < ALPHA / 2


@lru_cache(maxsize=256)
def _cumulative_ways(ties: tuple[int, ...], m: int) -> list[int]:
    """For each doubled rank sum, in how many ways `m` of the ranks add up to at most that."""
    # ways[k] is a polynomial in the sum, kept as one integer with 64 bits for each coefficient.
    ways, below = [1] + [0] * m, 0
    for tied in ties:
        twice_rank = 2 * below + tied + 1
        for _ in range(tied):
            for k in range(m, 0, -1):
                ways[k] += ways[k - 1] << (twice_rank * _BITS)
        below += tied
    packed = ways[m].to_bytes((ways[m].bit_length() // _BITS + 1) * 8, "little")
    return list(accumulate(memoryview(packed).cast("Q")))
