"""PyTorch's GPUs: `torch.cuda`, which is also how it reaches AMD's, `torch.xpu` and `torch.mps`."""

import sys
from collections.abc import Iterable, Iterator
from time import perf_counter
from typing import Any

from machine.hardware import Gpu


def started() -> Iterator[str]:
    torch = sys.modules["torch"]
    if hasattr(torch, "cuda") and torch.cuda.is_initialized():
        yield "rocm" if getattr(getattr(torch, "version", None), "hip", None) else "cuda"
    if hasattr(torch, "xpu") and torch.xpu.is_initialized():
        yield "xpu"
    # Metal has no flag that says whether it was started, but a tensor on it shows that it was.
    has_metal = sys.platform == "darwin" and hasattr(torch, "mps")
    if has_metal and torch.backends.mps.is_available() and torch.mps.current_allocated_memory():
        yield "metal"


def gpus(platform: str) -> list[Gpu]:
    if platform == "metal":
        metal = sys.modules["torch"].backends.mps
        return [Gpu(metal.get_name() if hasattr(metal, "get_name") else None)]
    backend = _backend(platform)
    described = map(backend.get_device_properties, range(backend.device_count()))
    return list(map(_xpu_gpu if platform == "xpu" else _cuda_gpu, described))


def used(platform: str) -> Iterable[int]:
    if platform == "metal" or (count := _backend(platform).device_count()) == 1:
        return [0]
    torch = sys.modules["torch"]
    in_use = (
        torch.xpu.max_memory_reserved if platform == "xpu" else torch._C._cuda_hasPrimaryContext
    )
    return filter(in_use, range(count))


def wait(result: object) -> float | None:
    done = None
    for platform in started():
        if platform == "metal":
            sys.modules["torch"].mps.synchronize()
        else:
            # Waiting for an unused CUDA device would start it, and take some of its memory.
            backend = _backend(platform)
            for device in range(backend.device_count()) if platform == "xpu" else used(platform):
                backend.synchronize(device)
        done = perf_counter()
    return done


def _backend(platform: str) -> Any:
    return getattr(sys.modules["torch"], "xpu" if platform == "xpu" else "cuda")


def _cuda_gpu(properties: Any) -> Gpu:
    """A GPU with the same facts that PyTorch's profiler writes into a trace."""
    return Gpu(
        properties.name or None,
        compute_capability=f"{properties.major}.{properties.minor}",
        sms=properties.multi_processor_count or None,
        memory=properties.total_memory or None,
    )


def _xpu_gpu(properties: Any) -> Gpu:
    return Gpu(
        properties.name or None,
        driver_version=properties.driver_version or None,
        memory=properties.total_memory or None,
    )
