"""Real NumPy workloads, measured against this machine's roof."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial

import attrs
import numpy as np

from evaluation.agent.timing import measure
from evaluation.model.evaluation import Evaluation
from evaluation.model.keys import Framework
from evaluation.model.metric import Metric
from machine import Machine

_WIDTH = 2048
_ACTIVATIONS = 2**20


@attrs.frozen
class Workload:
    step: Callable[[], object]
    flops: int
    bytes: int


def _dense(batch: int) -> Workload:
    """A matrix product: compute-bound."""
    random = np.random.default_rng(0)
    inputs, weights = (random.random((rows, _WIDTH), np.float32) for rows in (batch, _WIDTH))
    out = np.empty_like(inputs)
    traffic = inputs.nbytes + weights.nbytes + out.nbytes
    return Workload(partial(np.matmul, inputs, weights, out=out), 2 * batch * _WIDTH**2, traffic)


def _residual(batch: int) -> Workload:
    """An addition of arrays too large for the caches: memory-bound."""
    total, branch = np.ones((2, batch, _ACTIVATIONS), np.float32)
    return Workload(partial(np.add, total, branch, out=total), total.size, 3 * total.nbytes)


CASES = [
    *(("dense", _dense, batch) for batch in (64, 128, 256, 512, 1024)),
    *(("residual", _residual, batch) for batch in (48, 64, 96)),
]


def new_run_id() -> str:
    return f"demo-{datetime.now(UTC):%Y%m%d-%H%M%S}"


def measurements(machine: Machine, run_id: str) -> Iterator[Evaluation]:
    for name, make, batch in CASES:
        workload = make(batch)
        work = [Metric("flops", workload.flops, "FLOP"), Metric("bytes", workload.bytes, "B")]
        yield Evaluation(
            name,
            Framework("numpy", np.__version__),
            metrics=[*measure(workload.step), *work],
            batch_size=batch,
            params={"dtype": "fp32"},
            machine=machine,
            gpus=[],
            run_id=run_id,
            commit=None,
            branch=None,
        )
