"""NVIDIA's GPUs, which NVML describes whether or not a framework has started them."""

from machine import frameworks, nvml, visibility
from machine.hardware import Gpu


def gpus() -> list[Gpu]:
    """The visible GPUs from NVML or, where it is missing, as on a Jetson, from a framework."""
    return visibility.visible_gpus(nvml.cards()) or frameworks.gpus("cuda")
