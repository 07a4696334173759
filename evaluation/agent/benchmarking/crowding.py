"""Noticing that other processes kept the CPU busy during a measurement."""

import time

from machine.load import allowed_cpu_times, seconds_used_by_others

# The system counts CPU time in hundredths of a second, which over a shorter time is mostly rounding.
_SHORTEST_SECONDS = 0.1
_FEWEST_CORES = 0.3


class LoadWatch:
    """Watches the CPUs that this process may use, from when it is made."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._used_by_others = seconds_used_by_others()

    def was_busy(self, threads: int) -> bool:
        elapsed = time.monotonic() - self._started
        taken = (seconds_used_by_others() - self._used_by_others) / max(elapsed, _SHORTEST_SECONDS)
        return is_busy(taken, threads, len(allowed_cpu_times()))


def is_busy(taken: float, threads: int, cores: int) -> bool:
    """Whether other processes used a quarter of the cores, or any that the threads need.

    `taken` is their average load, in cores.
    """
    return taken >= max(_FEWEST_CORES, min(cores / 4, cores - threads))
