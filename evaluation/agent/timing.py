"""Timing a callable."""

import inspect
import os
from collections.abc import Callable
from time import perf_counter

from evaluation.model import values
from evaluation.model.metric import Metric
from machine import frameworks, probe
from machine.usage import GpuCost, GpuWatch, used_gpus

LOOK_INTERVAL = 0.25


def measure(
    step: Callable[[], object], *, repeat: int = 20, warmup: int = 3, synchronize: bool = True
) -> list[Metric]:
    """The `duration` of each of `repeat` calls, and what they cost the GPUs where NVML knows.

    Each sample includes the work that the call queued in PyTorch, JAX, TensorFlow or CuPy, unless
    `synchronize` is off.
    """
    repeat, warmup = values.whole("repeat", repeat, 1), values.whole("warmup", warmup)
    if not callable(step) or inspect.iscoroutinefunction(step) or inspect.isgeneratorfunction(step):
        values.refuse("step", "a function that does its work when it is called", step)
    wait = frameworks.wait_for_devices if synchronize else lambda result: None
    for _ in range(warmup):
        wait(step())
    return measure_until(lambda seconds: len(seconds) == repeat, step, wait)


def measure_until(
    is_enough: Callable[[list[float]], bool],
    step: Callable[[], object],
    wait: Callable[[object], float | None],
) -> list[Metric]:
    """Times calls until `is_enough`, which is called between them, accepts their durations."""
    gpus = probe().gpus
    wait(None)
    watch, looked_at, seconds, is_done = GpuWatch(gpus), perf_counter(), [], False
    while not is_done:
        start = perf_counter()
        result = step()
        end = perf_counter()
        end = wait(result) or end
        seconds.append(end - start)
        del result  # Or the next call would run with this one's memory still held.
        is_done = is_enough(seconds)
        if gpus and (end - looked_at > LOOK_INTERVAL or is_done):
            watch.look({os.getpid()})
            looked_at = perf_counter()
    watch.used.update(used_gpus(gpus))
    return [Metric("duration", seconds, "s"), *gpu_metrics(watch.cost(), len(seconds))]


def gpu_metrics(cost: GpuCost, repeat: int) -> list[Metric]:
    figures = [
        ("gpu_energy", cost.joules and cost.joules / repeat, "J"),
        ("gpu_peak_memory", cost.peak_memory, "B"),
        ("gpu_throttled", cost.throttled, ""),
    ]
    return [Metric(name, value, unit) for name, value, unit in figures if value is not None]
