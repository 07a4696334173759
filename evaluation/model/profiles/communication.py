"""Telling the kernels that move data between GPUs from those that compute."""

import re
from functools import lru_cache

_COLLECTIVE = re.compile(
    # The start of a word, since `small_reduce` is no all-reduce.
    r"(?:(?<![A-Za-z])|(?=[A-Z]))"
    r"(?i:[nr]ccl|msccl|oneccl|nvshmem|rocshmem|deep_ep|userbuffers|quick_?reduce|cross_device_reduce"
    r"|all_?reduce|all_?gather|reduce_?scatter|all_?(?:to|2)_?all)"
).search
# Inductor names a kernel after every operator near it, and a fused product is mostly arithmetic.
_COMPUTES = re.compile(r"^triton_\w{3}_fused|gemm|matmul", re.IGNORECASE).search
_COLLECTIVE_LIBRARIES = ("c10d::", "symm_mem::", "_C_custom_ar::")
_INNERMOST_BRACKETS = re.compile(r"<[^<>]*>|\([^()]*\)")


@lru_cache(maxsize=4096)
def is_communication(kernel: str, layer: str) -> bool:
    """Whether a kernel is a collective, judged by its name or by the operator that launched it."""
    function = _without_arguments(kernel)
    if _COMPUTES(function):
        return False
    return bool(_COLLECTIVE(function)) or (
        layer.startswith(_COLLECTIVE_LIBRARIES)
        and bool(_COLLECTIVE(layer))
        and not _COMPUTES(layer)
    )


def _without_arguments(name: str) -> str:
    """Strips template and function arguments, whose type names could match by accident."""
    removed = 1
    while removed:
        name, removed = _INNERMOST_BRACKETS.subn("", name)
    return name
