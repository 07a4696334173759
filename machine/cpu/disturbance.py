"""Detecting that other work disturbed a measurement of the roof."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import attrs

from machine.cpu.roofs import estimate
from machine.hardware import Machine, Measured

_CALM_ROUNDS, _MOST_ROUNDS = 3, 10
_LEAST_SHARE_OF_TIME = 0.92
# The estimate may be three times too high, from a boost clock and a vector unit too many.
_LEAST_SHARE_OF_ESTIMATE = 0.2


class Measurement(NamedTuple):
    figures: list[Measured]
    disturbance: str | None
    """Why the figures are lower than the roof, if they are."""


class Round(NamedTuple):
    rate: float
    """Billions of flops or bytes a second."""
    own_cpus: float
    """How many CPUs the measurement had, on average."""
    other_cpus: float
    """How many CPUs went to other processes and other virtual machines, on average."""


def judged(machine: Machine, figure: str, threads: int, rounds: Iterable[Round]) -> Measurement:
    """Runs rounds until enough were undisturbed, and returns the best rate and any disturbance."""
    best, calm, complaint = 0.0, 0, None
    for each in islice(rounds, _MOST_ROUNDS):
        best, disturbance = max(best, each.rate), _disturbance(machine, threads, each)
        calm, complaint = calm + (disturbance is None), disturbance or complaint
        if calm == _CALM_ROUNDS:
            complaint = _implausibility(machine, threads, best) if figure == "fp32" else None
            break
    if machine.cpu_limit and machine.cpu_limit < threads:
        best *= threads / machine.cpu_limit  # Figures are for whole cores; `cpu_peaks` scales them.
    return Measurement([Measured(figure, threads, round(best, 1))], complaint)


def _disturbance(machine: Machine, threads: int, timed: Round) -> str | None:
    share = timed.own_cpus / min(threads, machine.cpu_limit or threads)
    if share < _LEAST_SHARE_OF_TIME:
        return f"other work left the measurement {share:.0%} of its CPU time"
    # Work on the other hardware thread of a core takes none of our time, and still slows us.
    spare_cores = (attrs.evolve(machine, cpu_limit=None).usable_cores or threads) - threads
    if timed.other_cpus > spare_cores + 0.3 + 0.05 * threads:
        return f"other work kept {timed.other_cpus:.1f} CPUs busy"
    return None


def _implausibility(machine: Machine, threads: int, gflops: float) -> str | None:
    estimated = estimate(machine, min(threads, machine.usable_cores or threads)).fp32 or 0
    if gflops < _LEAST_SHARE_OF_ESTIMATE * estimated:
        return (
            f"it reached {gflops:.0f} of an estimated {estimated:.0f} GFLOPS, so the CPU is "
            "throttled or shared, or NumPy has no fast BLAS"
        )
    return None
