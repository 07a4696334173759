"""Asking PyTorch, JAX, TensorFlow and CuPy about their devices, if the process has loaded them.

Nothing here imports a framework or starts a device that the process has not started itself. Each
module has what `Framework` lists, and is asked only once its framework is in `sys.modules`.
"""

import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Protocol

from machine.frameworks import cupy, jax, pytorch, tensorflow
from machine.hardware import Gpu


class Framework(Protocol):
    """A platform is a vendor's way to reach its GPUs: `cuda`, `rocm`, `xpu` or `metal`."""

    def started(self) -> Iterable[str]:
        """The platforms that it has started."""

    def gpus(self, platform: str) -> list[Gpu]:
        """The GPUs of a started platform, in order of their indexes."""

    def used(self, platform: str) -> Iterable[int]:
        """The indexes of the GPUs that the framework has used."""

    def wait(self, result: object) -> float | None:
        """Does for this framework what `wait_for_devices` does for all."""


# JAX comes last, since it knows best at what time its work was done.
_FRAMEWORKS: dict[str, Framework] = {
    "torch": pytorch,
    "tensorflow": tensorflow,
    "cupy": cupy,
    "jax": jax,
}


def started() -> dict[str, list[Framework]]:
    """For each platform that the process has started, the frameworks that did."""
    found: dict[str, list[Framework]] = {}
    for framework in _loaded():
        # A framework may be half imported, or of a release that lacks what is asked of it.
        with suppress(Exception):
            for platform in framework.started():
                found.setdefault(platform, []).append(framework)
    return found


def gpus(platform: str) -> list[Gpu]:
    """A platform's GPUs, from the first framework that can describe them."""
    for framework in started().get(platform, ()):
        with suppress(Exception):
            if described := framework.gpus(platform):
                return described
    return []


def used_devices() -> dict[str, set[int]]:
    """For each started platform, the indexes on which a framework has worked."""
    used: dict[str, set[int]] = {}
    for platform, frameworks in started().items():
        for framework in frameworks:
            with suppress(Exception):
                used.setdefault(platform, set()).update(framework.used(platform))
    return used


def wait_for_devices(result: object) -> float | None:
    """Blocks until the work queued so far is done.

    Returns the `perf_counter` time at which it was done, or `None` if no framework could have
    queued any.
    """
    done = None
    for framework in _loaded():
        done = framework.wait(result) or done
    return done


def _loaded() -> list[Framework]:
    return [framework for name, framework in _FRAMEWORKS.items() if sys.modules.get(name)]
