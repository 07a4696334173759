"""Measuring what this CPU really reaches."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec

from machine.cpu.disturbance import Measurement, judged
from machine.hardware import Machine

_THREAD_LIMITS = "OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS VECLIB_MAXIMUM_THREADS"
_CHILD = "import sys; sys.path[0] = sys.argv[1]; from machine.cpu.measuring import _serve; _serve()"


def measure_roof(machine: Machine, *, quick: bool = False) -> Measurement:
    """Matrix products and streaming bandwidth, on all usable cores and on each power of two.

    It stops at the first disturbance. A `quick` one measures only FP32, FP64 and the bandwidth, on
    all cores, and does all three even if it is disturbed.
    """
    # A new process, since a BLAS library reads its thread count only as it loads.
    child = subprocess.run(
        [sys.executable, "-c", _CHILD, str(Path(__file__).parents[2])],
        input=msgspec.json.encode([machine.facts, quick]),
        env=os.environ | dict.fromkeys(_THREAD_LIMITS.split(), "1"),
        stdout=subprocess.PIPE,
        check=False,
    )
    if child.returncode:
        raise OSError(f"The measurement ended with status {child.returncode}")
    return msgspec.json.decode(child.stdout.splitlines()[-1], type=Measurement)


def thread_counts(machine: Machine) -> list[int]:
    """The thread counts to measure, largest first, since other work disturbs that one soonest."""
    most = machine.usable_threads
    return sorted({most, *(2**power for power in range(most.bit_length()))}, reverse=True)


def _serve() -> None:
    machine, quick = msgspec.json.decode(sys.stdin.read(), type=tuple[Machine, bool])
    figures, disturbance = [], None
    for each in _measurements(machine, quick):
        figures += each.figures
        disturbance = disturbance or each.disturbance
        if disturbance and not quick:
            break
    print(msgspec.json.encode(Measurement(figures, disturbance)).decode())


def _measurements(machine: Machine, quick: bool) -> Iterator[Measurement]:
    from machine.cpu.workloads import rounds, workloads

    memory = machine.memory_limit or machine.memory
    for figure, workload in workloads(memory, low_precisions=not quick):
        for threads in thread_counts(machine)[: 1 if quick else None]:
            yield judged(machine, figure, threads, rounds(workload, threads))
