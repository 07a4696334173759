"""Which GPUs a process has used, and what the work cost them."""

import operator
import os
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import attrs

from machine import frameworks, nvml
from machine.hardware import Gpu
from machine.probing import first_indexes

# Power cap, hardware slowdown, both thermal slowdowns and the power brake. Idling is not throttling.
_THROTTLE_REASONS = 0x04 | 0x08 | 0x20 | 0x40 | 0x80
_SMALLEST_CONTEXT = 2**25
SHORTEST_FOR_ENERGY = 5.0
"""The fewest seconds over which energy is reported. The counter lags up to 100 ms, 2% of this."""


def used_gpus(gpus: Sequence[Gpu]) -> tuple[int, ...]:
    """The indexes of the GPUs that this process has used."""
    # NVML's process ids are the host's, so in a container only a framework knows.
    by_platform = frameworks.used_devices().items()
    used = [first_indexes()[platform] + at for platform, indexes in by_platform for at in indexes]
    return tuple(sorted(used or _memory_held(gpus, {os.getpid()})))


def _memory_held(gpus: Sequence[Gpu], pids: Collection[int]) -> dict[int, int]:
    held: dict[int, int] = {}
    for index, gpu in enumerate(gpus):
        for process in nvml.ask("DeviceGetComputeRunningProcesses", nvml.handle_of(gpu)) or ():
            if process.pid in pids:
                held[index] = held.get(index, 0) + (process.usedGpuMemory or 0)
    return held


def _clock_reasons(handle: nvml.Handle) -> int | None:
    """Why the clocks are low. Old drivers have only the second call, which CUDA 14 removes."""
    reasons: int | None = nvml.ask("DeviceGetCurrentClocksEventReasons", handle)
    return nvml.ask("DeviceGetCurrentClocksThrottleReasons", handle) if reasons is None else reasons


def _has_started_cuda(pid: int) -> bool:
    with suppress(OSError):
        return "/dev/nvidia-uvm" in Path(f"/proc/{pid}/maps").read_text()
    return False


@attrs.frozen
class GpuCost:
    """What a measurement cost on the GPUs that it used. What NVML does not report is `None`."""

    joules: float | None
    peak_memory: int | None
    throttled: bool | None


class GpuWatch:
    """Follows the GPUs through a measurement. It starts no thread: the caller says when to look."""

    def __init__(self, gpus: Sequence[Gpu]) -> None:
        self._gpus = gpus
        self._handles = [nvml.handle_of(gpu) for gpu in gpus]
        self._millijoules = self._ask_each("DeviceGetTotalEnergyConsumption")
        self._throttled: dict[int, bool] = {}
        self._memory_before = self._memory_in_use()
        self._started = time.monotonic()
        self._peak_memory = 0
        self.used: set[int] = set()

    def look(self, pids: Collection[int]) -> None:
        """Notes the memory that these processes hold, and any throttling, at this moment."""
        held = _memory_held(self._gpus, pids)
        self.used.update(held or self._gpus_with_memory_growth(pids))
        self._peak_memory = max(self._peak_memory, sum(held.values()))
        for index, reasons in enumerate(map(_clock_reasons, self._handles)):
            if reasons is not None:
                before = self._throttled.get(index, False)
                self._throttled[index] = before or bool(reasons & _THROTTLE_REASONS)

    def cost(self) -> GpuCost:
        used = [index for index in self.used if index < len(self._gpus)]
        now = self._ask_each("DeviceGetTotalEnergyConsumption")
        readings = [(self._millijoules[index], now[index]) for index in used]
        long_enough = time.monotonic() - self._started >= SHORTEST_FOR_ENERGY
        counted = long_enough and all(None not in pair for pair in readings)
        joules = sum(end - start for start, end in readings) / 1000 if counted else None
        throttled = [self._throttled[index] for index in used if index in self._throttled]
        return GpuCost(
            joules or None, self._peak_memory or None, any(throttled) if throttled else None
        )

    def _gpus_with_memory_growth(self, pids: Collection[int]) -> list[int]:
        """The GPUs whose memory use has grown, if one of these processes has started CUDA.

        This stands in for NVML's process list, whose pids do not match inside a container.
        """
        if not any(map(_has_started_cuda, pids)):
            return []
        growth = map(operator.sub, self._memory_in_use(), self._memory_before)
        return [index for index, grown in enumerate(growth) if grown > _SMALLEST_CONTEXT]

    def _memory_in_use(self) -> list[int]:
        return [getattr(info, "used", 0) for info in self._ask_each("DeviceGetMemoryInfo")]

    def _ask_each(self, function: str) -> list[int]:
        return [nvml.ask(function, handle) for handle in self._handles]
