"""AMD's GPUs, once a framework has started ROCm."""

from machine import frameworks
from machine.hardware import Gpu


def gpus() -> list[Gpu]:
    """The GPUs that a framework sees, after `HIP_VISIBLE_DEVICES` and `ROCR_VISIBLE_DEVICES`."""
    return frameworks.gpus("rocm")
