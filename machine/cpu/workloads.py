"""The work that shows what a CPU can do, and one timed round of it on some threads.

Each thread has a product or a stream of its own, so the libraries must be held to one thread.
"""

import importlib.util
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier
from typing import Any, NamedTuple

import numpy as np

from machine.cpu.disturbance import Round
from machine.load import seconds_used_by_others

_SIZE, _TRIAL_SIZE = 1536, 256
_ROUND_SECONDS = 0.2


class Step(NamedTuple):
    run: Callable[[], object]
    amount: float
    """The flops or bytes of one call of `run`."""


Workload = Callable[[int], Step]
"""Makes one thread's step, given the total number of threads."""


def workloads(memory: int | None, *, low_precisions: bool) -> Iterator[tuple[str, Workload]]:
    """Pairs of a figure and the work that measures it. NumPy has no fast product below FP32."""
    for figure, dtype in (("fp32", np.float32), ("fp64", np.float64)):
        yield figure, partial(_product, np.matmul, np.ones((2, _SIZE, _SIZE), dtype))
    yield "bandwidth", partial(_stream, memory)
    if low_precisions and importlib.util.find_spec("torch"):
        yield from _pytorch_products(importlib.import_module("torch"))


def rounds(workload: Workload, threads: int) -> Iterator[Round]:
    """Yields timed rounds of the workload for as long as the caller asks for more."""
    start = Barrier(threads)

    def timed(step: Step) -> tuple[float, float]:
        """The thread's rate, and the share of the time for which it had a CPU."""
        start.wait()
        cpu_time, started, calls = time.thread_time(), time.perf_counter(), 0
        while (elapsed := time.perf_counter() - started) < _ROUND_SECONDS:
            step.run()
            calls += 1
        return calls * step.amount / elapsed / 1e9, (time.thread_time() - cpu_time) / elapsed

    with ThreadPoolExecutor(threads) as pool:
        steps = list(pool.map(workload, [threads] * threads))
        while True:
            others, started = seconds_used_by_others(), time.perf_counter()
            rates, shares = zip(*pool.map(timed, steps), strict=True)
            other_cpus = (seconds_used_by_others() - others) / (time.perf_counter() - started)
            yield Round(sum(rates), sum(shares), other_cpus)


def _product(multiply: Any, operands: Any, threads: int) -> Step:
    left, right = operands
    return Step(partial(multiply, left, right, out=multiply(left, right)), 2 * len(left) ** 3)


def _stream(memory: int | None, threads: int) -> Step:
    # Far larger than the caches. In place, so that no hidden read precedes each write.
    total = min(max(2**30, threads * 2**26), (memory or 2**32) // 8)
    left, right = both = np.ones((2, total // threads // 16))
    return Step(partial(np.add, left, right, out=left), 1.5 * both.nbytes)


def _convolution(torch: Any, threads: int) -> Step:
    """A convolution, which runs in oneDNN and so uses AVX-512 on AMD's CPUs where BLAS may not."""
    images, weights = (
        torch.ones(shape).contiguous(memory_format=torch.channels_last)
        for shape in ((4, 256, 28, 28), (256, 256, 3, 3))
    )
    convolve = partial(torch.conv2d, images, weights)
    return Step(convolve, 2 * convolve().numel() * weights[0].numel())


def _pytorch_products(torch: Any) -> Iterator[tuple[str, Workload]]:
    """PyTorch's workloads: FP32, and each low precision that is faster than FP32.

    A slower one is emulated, and would measure the library and not the CPU.
    """

    def operands(dtype: Any, size: int) -> Any:
        return torch.ones(2, size, size, dtype=dtype)

    def trial_seconds(multiply: Any, dtype: Any) -> float:
        step = _product(multiply, operands(dtype, _TRIAL_SIZE), 1)
        marks = [time.thread_time()]
        for _ in range(5):
            step.run()
            marks.append(time.thread_time())
        return float(np.diff(marks).min())

    in_fp32 = trial_seconds(torch.mm, torch.float32)
    yield "fp32", partial(_product, torch.mm, operands(torch.float32, _SIZE))
    # Elsewhere a convolution may take Winograd's shortcut, and seem to pass the roof.
    if torch.backends.cpu.get_cpu_capability() == "AVX512":
        yield "fp32", partial(_convolution, torch)
    for figure, multiply, dtype in (
        ("bf16", torch.mm, torch.bfloat16),
        ("fp16", torch.mm, torch.float16),
        ("int8", getattr(torch, "_int_mm", None), torch.int8),
    ):
        try:
            is_native = multiply and trial_seconds(multiply, dtype) < 0.9 * in_fp32
        except RuntimeError:  # Older releases have some of these products only on GPUs.
            continue
        if is_native:
            yield figure, partial(_product, multiply, operands(dtype, _SIZE))
