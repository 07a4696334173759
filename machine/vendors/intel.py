"""Intel's GPUs, once a framework has started oneAPI."""

from machine import frameworks
from machine.hardware import Gpu


def gpus() -> list[Gpu]:
    """The GPUs that a framework sees, after `ZE_AFFINITY_MASK`."""
    return frameworks.gpus("xpu")
