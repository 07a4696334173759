"""Timing and profiling a model at each batch size."""

import gc
import math
import os
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import attrs

from evaluation.agent.benchmarking.calm_steps import calm_profile
from evaluation.agent.benchmarking.cpu_roof import measure_missing_roof
from evaluation.agent.benchmarking.examples import Examples
from evaluation.agent.benchmarking.onnx_runtime import OnnxRuntimeRunner
from evaluation.agent.benchmarking.progress import show
from evaluation.agent.benchmarking.pytorch.runner import PyTorchRunner
from evaluation.agent.benchmarking.runner import NoProfileError, Runner, Setup
from evaluation.agent.benchmarking.settling import Timing, time_until_stable
from evaluation.agent.benchmarking.totals import work_metrics, working_dtype
from evaluation.errors import InputError
from evaluation.model import values
from evaluation.model.evaluation import Evaluation
from evaluation.model.keys import Model
from evaluation.model.metric import Metric
from evaluation.model.predictions import Predictions
from evaluation.model.profiles.profile import Profile
from machine.usage import used_gpus
from writers.display import quantity

RUNNERS: list[type[Runner]] = [OnnxRuntimeRunner, PyTorchRunner]

_FILLED_IN = {"id", "model", "status", "message", "profile", "trace_level", "edited"}
_LABELS = [field.name for field in attrs.fields(Evaluation) if field.name not in _FILLED_IN]
_PROFILED_SECONDS = 2.0
_MOST_PROFILED_STEPS = 10


@attrs.define
class _Outcome:
    """The results for one batch size. It has failed if there is no `timing`."""

    batch_size: int | None
    setup: Setup | None = None
    timing: Timing | None = None
    profile: Profile | None = None
    predictions: Predictions | None = None
    metrics: list[Metric] = attrs.Factory(list)
    dtype: str | None = None
    has_kernels: bool = False
    message: str | None = None


def benchmark(
    model: Any,
    inputs: Any = (),
    *,
    name: Model | str,
    batch_sizes: Iterable[int] | None = None,
    examples: Examples | None = None,
    max_time: float = 10.0,
    measure_roof: bool = True,
    **labels: Any,
) -> list[Evaluation]:
    """An evaluation for each batch size, of a PyTorch module or callable or an ONNX Runtime session.

    `inputs` is one batch, or a function that makes a batch of the size it is given. Each size is
    timed until its median is stable, or for `max_time` seconds, and then profiled. A size that runs
    out of memory gives a failed evaluation. With `measure_roof`, a CPU that has no measured roof
    gets one. `labels` are fields of `Evaluation`, such as `params`, and win over what is filled in.
    With `examples`, each evaluation has the predictions that the model makes at its batch size.
    """
    runner = _runner_for(model)
    if not isinstance(max_time, int | float) or not 0 <= max_time < math.inf:
        values.refuse("max_time", "a number of seconds", max_time)
    if unknown := labels.keys() - set(_LABELS):
        raise InputError(f"benchmark takes no {min(unknown)!r}. Labels are {', '.join(_LABELS)}.")
    if not isinstance(examples, Examples | None):
        values.refuse("examples", "an Examples(inputs, labels)", examples)
    if examples and labels.get("predictions") is not None:
        raise InputError("Give examples or predictions, not both.")
    sizes = _sizes(batch_sizes, labels.pop("batch_size", None), callable(inputs))
    # Bad labels are refused before any time is spent, and the commit is the one that was run.
    labels.setdefault("framework", runner.framework)
    common = Evaluation(name, **labels)
    if not common.run_id:
        common = common.replace(run_id=f"benchmark-{os.urandom(6).hex()}")
    make_inputs = inputs if callable(inputs) else lambda size: inputs
    outcomes = [_Outcome(size) for size in sizes]
    with runner.borrowed():
        for number, outcome in enumerate(outcomes, start=1):
            size = "" if outcome.batch_size is None else f", batch size {outcome.batch_size}"
            show(f"[{number}/{len(sizes)}] {common.model}{size}")
            _attempt(runner, make_inputs, max_time, outcome)
            if examples and outcome.timing:
                _predict(runner, examples, outcome)
        # A size that failed takes its labels from one that ran, so that all are one sweep.
        setup = next(filter(None, (each.setup for each in outcomes)), None) or runner.setup(())
    dtype = next((each.dtype for each in outcomes if each.dtype), setup.dtype)
    if not setup.gpus and any(each.has_kernels for each in outcomes):
        setup = setup._replace(gpus=used_gpus(common.machine.gpus))
    if measure_roof and not setup.gpus and any(each.profile for each in outcomes):
        measure_missing_roof()
    for each in outcomes:
        if each.timing and each.message:
            warnings.warn(f"{common.model}: {each.message}", RuntimeWarning, stacklevel=2)
    return [_evaluation(common, labels, setup._replace(dtype=dtype), each) for each in outcomes]


def _runner_for(model: Any) -> Runner:
    runner = next(filter(None, (kind.of(model) for kind in RUNNERS)), None)
    expected = "a PyTorch module or callable, or an ONNX Runtime session (`measure` times others)"
    return runner or values.refuse("model", expected, model)


def _sizes(several: Iterable[int] | None, one: int | None, can_vary: bool) -> list[int | None]:
    if several is None and one is None:
        # The first dimension of a tensor is not always the batch, so fixed inputs have no size.
        return [1 if can_vary else None]
    if several is not None and one is not None:
        raise InputError("Give batch_sizes or batch_size, not both.")
    given = [one] if several is None else several
    if not isinstance(given, Iterable) or not (listed := list(given)):
        values.refuse("batch_sizes", "a list of at least one size", several)
    if len(listed) > 1 and not can_vary:
        raise InputError("For several batch sizes, inputs must be a function of the batch size.")
    return [values.whole("A batch size", size, 1) for size in listed]


def _attempt(
    runner: Runner, make_inputs: Callable[[Any], Any], max_time: float, outcome: _Outcome
) -> None:
    try:
        _fill_in(runner, make_inputs(outcome.batch_size), max_time, outcome)
    except NoProfileError as error:
        outcome.message = f"it has no profile, because {error}"
    except Exception as error:
        if not (cause := _failed_allocation(runner, error)):
            raise
        stage = "it has no profile, because profiling ran " if outcome.timing else ""
        outcome.message = f"{stage}out of memory: {cause}"
    if outcome.message:
        show(f"  {outcome.message}")
        gc.collect()  # The error's traceback held the batch's tensors.
    runner.release_memory()


def _predict(runner: Runner, examples: Examples, outcome: _Outcome) -> None:
    show("  predicting")
    try:
        outcome.predictions = examples.predictions(runner, outcome.batch_size or 1)
    except Exception as error:
        if not (cause := _failed_allocation(runner, error)):
            raise
        lack = f"it has no predictions, because the examples ran out of memory: {cause}"
        outcome.message = "; ".join(filter(None, [outcome.message, lack]))
    runner.release_memory()


def _fill_in(runner: Runner, inputs: Any, max_time: float, outcome: _Outcome) -> None:
    step, outcome.setup = runner.step(inputs), runner.setup(inputs)
    threads = 1 if outcome.setup.gpus else outcome.setup.threads or 1
    timing = time_until_stable(step, max_time, threads)
    outcome.timing, outcome.metrics = timing, list(timing.metrics)
    remarks = [f"{len(timing.metrics[0].samples):,} runs", *_tags(outcome)]
    show(f"  {quantity(timing.seconds, 's')} ({', '.join(remarks)}); profiling")
    steps = max(1, min(_MOST_PROFILED_STEPS, int(_PROFILED_SECONDS / timing.seconds)))
    outcome.profile, peak_memory = calm_profile(lambda: runner.profile(inputs, steps))
    outcome.setup, spans = runner.setup(inputs), outcome.profile.spans()
    outcome.metrics += work_metrics(spans)
    outcome.metrics += [Metric("peak_memory", peak_memory, "B")] if peak_memory else []
    outcome.dtype = working_dtype(spans)
    outcome.has_kernels = any(span.kind == "kernel" for span in spans)


def _failed_allocation(runner: Runner, error: BaseException | None) -> str | None:
    """The first line of the error, or of one that it was raised from, if memory ran out."""
    while error is not None:
        if isinstance(error, MemoryError) or runner.says_out_of_memory(error):
            return str(error).strip().partition("\n")[0] or type(error).__name__
        error = error.__cause__
    return None


def _tags(outcome: _Outcome) -> dict[str, bool]:
    if not outcome.timing:
        return {}
    found = {"busy": outcome.timing.was_busy, "unstable": not outcome.timing.is_stable}
    return {name: True for name, applies in found.items() if applies}


def _evaluation(
    common: Evaluation, labels: dict[str, Any], setup: Setup, outcome: _Outcome
) -> Evaluation:
    # On a GPU the number of threads would only split a series by the size of the host.
    params = {"dtype": setup.dtype, "threads": None if setup.gpus else setup.threads}
    metrics = {each.name: each for each in [*outcome.metrics, *common.metrics]}
    return common.replace(
        created_at=labels.get("created_at"),
        batch_size=outcome.batch_size,
        params=params | dict(labels.get("params") or {}),
        tags=_tags(outcome) | common.tags,
        machine=labels.get("machine"),
        gpus=setup.gpus if labels.get("gpus") is None else common.gpus,
        status="ok" if outcome.timing else "failed",
        message=outcome.message,
        metrics=metrics.values() if outcome.timing else (),
        profile=outcome.profile,
        predictions=(outcome.predictions or common.predictions) if outcome.timing else None,
        # The level describes the timing, which no profiler slowed.
        trace_level="NO_TRACE",
    )
