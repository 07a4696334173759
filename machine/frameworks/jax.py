"""JAX's devices, from the backends that it has started."""

import operator
import sys
from collections.abc import Iterator
from time import perf_counter
from typing import Any

from machine.hardware import Gpu

# The names that the plugins give their backends. Intel's older one is called sycl.
_PLATFORMS = {"cuda": "cuda", "rocm": "rocm", "oneapi": "xpu", "sycl": "xpu", "METAL": "metal"}
_markers: dict[Any, tuple[Any, Any]] = {}


def started() -> list[str]:
    return [_PLATFORMS[name] for name in _backends() if name in _PLATFORMS]


def gpus(platform: str) -> list[Gpu]:
    """The GPUs by hardware index, with blanks for those that this process cannot see.

    One process of a distributed job may be given only its own device.
    """
    names = {index: device.device_kind for index, device in _devices(platform)}
    return [Gpu(names.get(index)) for index in range(max(names, default=-1) + 1)]


def used(platform: str) -> Iterator[int]:
    for index, device in _devices(platform):
        if device.memory_stats() is None:
            arrays = sys.modules["jax"].live_arrays()
            yield from [index] * any(device in array.devices() for array in arrays)
        elif _has_held_arrays(device):
            yield index


def wait(result: object) -> float | None:
    """Waits for all queued work.

    JAX can wait only for arrays, not devices, and a step may return, keep or drop its arrays.
    """
    if not _backends():
        return None
    jax = sys.modules["jax"]
    jax.block_until_ready(result)
    done = perf_counter()
    # A device computes in order, so a marker queued now is ready only after all earlier work.
    markers = [
        _marker(device)
        for backend in _backends().values()
        for device in backend.local_devices()
        if device.platform == "cpu" or _has_held_arrays(device)
    ]
    # The search takes time of its own, which counts only if it finds unfinished work.
    for arrays in (lambda: markers, jax.live_arrays):
        if unfinished := [array for array in arrays() if not array.is_ready()]:
            jax.block_until_ready(unfinished)
            done = perf_counter()
    return done


def _backends() -> dict[str, Any]:
    """The backends that are already started. JAX's public API would start all of them."""
    return getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", {})


def _devices(platform: str) -> Iterator[tuple[int, Any]]:
    for name, backend in _backends().items():
        if _PLATFORMS.get(name) == platform:
            for place, device in enumerate(backend.local_devices()):
                index = device.local_hardware_id
                yield place if index is None else index, device


def _has_held_arrays(device: Any) -> bool:
    return bool((device.memory_stats() or {}).get("peak_bytes_in_use"))


def _marker(device: Any) -> Any:
    """The result of the smallest computation that can be queued on a device."""
    compute, operand = _markers.get(device, (None, None))
    if compute is None or operand.is_deleted():  # Some programs free every live array.
        jax = sys.modules["jax"]
        compute, operand = _markers[device] = jax.jit(operator.neg), jax.device_put(1, device)
    return compute(operand)
