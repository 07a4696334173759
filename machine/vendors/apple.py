"""Apple's GPU, once a framework has put something on it."""

import platform

import attrs

from machine import frameworks, host
from machine.hardware import Gpu


def gpus() -> list[Gpu]:
    """The GPU, named after its chip where the framework gives no name or only "Metal".

    Older releases of PyTorch give none, and JAX gives "Metal".
    """
    return [
        attrs.evolve(gpu, name=_chip()) if gpu.name in (None, "Metal") else gpu
        for gpu in frameworks.gpus("metal")
    ]


def _chip() -> str | None:
    # An Intel Mac's GPU is not part of its CPU.
    return host.probe_host().cpu_name if platform.machine() == "arm64" else None
