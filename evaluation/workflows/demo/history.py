"""A made-up month of nightly runs, so that a newcomer has a regression to look at.

Nothing here was measured. Every name that a page or a table may show says so: the models, the
host, the GPU, the runs and the commits, which are not hexadecimal and so match no real one.
"""

import random
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta

import attrs

from evaluation.model.evaluation import Evaluation
from evaluation.model.metric import Metric
from evaluation.store.store import Store
from machine import Gpu, Machine

NIGHTS = 30
_SAMPLES = 10
# These are standard deviations, as fractions. Nights differ more than the samples of one night do.
_NOISE_BETWEEN_RUNS = 0.008
_NOISE_WITHIN_RUN = 0.005
_HOST = "simulated-host"
_MACHINE = Machine(hostname=_HOST, cpu_name="Simulated CPU", gpus=[Gpu(name="Simulated GPU")])
_TAGS = {"simulated": "true"}


@attrs.frozen
class _Benchmark:
    name: str
    batch_size: int
    milliseconds: float
    changes_on: int | None = None
    """The first night on which it takes `factor` times as long, or fails with `error`."""
    factor: float = 1
    error: str | None = None
    factor_in_pull_request: float = 1


_BENCHMARKS = (
    _Benchmark("simulated-bert", 16, 24.0, changes_on=23, factor=1.18),
    _Benchmark("simulated-resnet", 32, 11.5, changes_on=14, factor=0.85),
    _Benchmark("simulated-llama", 4, 86.0, changes_on=28, error="Simulated: out of GPU memory"),
    _Benchmark("simulated-vit", 32, 19.0, factor_in_pull_request=1.12),
    _Benchmark("simulated-whisper", 8, 140.0),
    _Benchmark("simulated-yolo", 16, 7.2),
)


def replace_history(store: Store) -> None:
    """Removes an earlier demo's simulated runs, so that there is one history, ending yesterday."""
    store.delete(hostname=_HOST, tags=_TAGS)
    store.restore(simulated_history(datetime.now(UTC).date()))


def simulated_history(today: date) -> Iterator[Evaluation]:
    """A run of main for each night before `today`, and a pull request's. The figures never vary."""
    noise = random.Random(0)
    last_night = datetime.combine(today - timedelta(days=1), time(3), UTC)
    for night in range(1, NIGHTS + 1):
        for benchmark in _BENCHMARKS:
            yield _result(benchmark, night, noise).replace(
                run_id=f"simulated-nightly-{night:02}",
                commit=f"sim-{night:03}",
                branch="main",
                created_at=last_night - timedelta(days=NIGHTS - night),
            )
    for benchmark in _BENCHMARKS:
        yield _result(benchmark, NIGHTS, noise, benchmark.factor_in_pull_request).replace(
            run_id="simulated-pull-request",
            commit="sim-pr1",
            branch="simulated-feature",
            created_at=last_night + timedelta(hours=11),
        )


def _result(
    benchmark: _Benchmark, night: int, noise: random.Random, factor: float = 1
) -> Evaluation:
    has_changed = benchmark.changes_on is not None and night >= benchmark.changes_on
    error = benchmark.error if has_changed else None
    level = benchmark.milliseconds * factor * (benchmark.factor if has_changed else 1)
    level *= noise.gauss(1, _NOISE_BETWEEN_RUNS)
    samples = [level * noise.gauss(1, _NOISE_WITHIN_RUN) for _ in range(_SAMPLES)]
    return Evaluation(
        benchmark.name,
        "simulation",
        batch_size=benchmark.batch_size,
        metrics=[] if error else [Metric("duration", samples, "ms")],
        status="failed" if error else "ok",
        message=error,
        machine=_MACHINE,
        gpus=[0],
        tags=_TAGS,
    )
