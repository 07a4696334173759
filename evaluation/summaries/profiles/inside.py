"""The times inside a profile as metrics, so that two profiles compare like any other results."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Any

from evaluation.errors import InputError
from evaluation.model import values
from evaluation.model.evaluation import Evaluation
from evaluation.model.metric import Metric
from evaluation.model.profiles.profile import Span
from evaluation.model.sources import checked
from evaluation.summaries.hardware import Hardware
from evaluation.summaries.profiles.breakdown import Breakdown
from evaluation.summaries.profiles.overheads import COMMUNICATION, overheads


def inside_profiles(
    by: str, base: Any, target: Any, ignore: str | Iterable[str]
) -> tuple[list[Evaluation], list[Evaluation], list[str]]:
    """Both sides with the times inside their profiles as metrics, and what pairing must ignore."""
    sides = [list(checked(side)) for side in (base, target)]
    models = [{each.model for each in side if each.profile} for side in sides]
    if not all(models):
        raise InputError("Comparing by kernel or layer needs a profile on each side.")
    # Profilers differ in how deep they go.
    ignored = ["trace_level", *([ignore] if isinstance(ignore, str) else ignore)]
    if all(len(each) == 1 for each in models):
        ignored += ["model_name", "model_version"]  # A profile is named after its file.
    # A profile that names no modules pairs with one that does by their operators.
    by_module = by == "layer" and all(any(map(_names_modules, side)) for side in sides)
    old, new = (
        [e.replace(id=e.id, metrics=_times_by(by, e, by_module), predictions=None) for e in side]
        for side in sides
    )
    return old, new, ignored


def _names_modules(evaluation: Evaluation) -> bool:
    return bool(evaluation.profile and "module" in evaluation.profile.columns())


def _times_by(part: str, evaluation: Evaluation, by_module: bool) -> Iterator[Metric]:
    """For each `kernel` or `layer`, its time in each step: profiles differ in their number of steps."""
    if part not in ("kernel", "layer"):
        values.refuse("by", "kernel or layer", part)
    if not evaluation.profile:
        return
    profile = Breakdown(
        evaluation, Hardware.of(evaluation.machine, evaluation.gpus), evaluation.profile.spans()
    )
    starts = [step.start or 0 for step in profile.steps]
    times: dict[str, list[float]] = {}
    timed = _kernels(profile) if part == "kernel" else _layers(profile, by_module)
    for name, start, duration in timed:
        step = max(0, bisect_right(starts, start or 0) - 1)
        times.setdefault(name, [0.0] * (len(starts) or 1))[step] += duration
    yield from (Metric(name[: values.MAX_NAME], each, "us") for name, each in times.items())


def _kernels(profile: Breakdown) -> Iterable[tuple[str, float | None, float]]:
    def launched(kernel: Span) -> float | None:
        """When a kernel was launched, which decides its step. It often runs after that step ends."""
        return kernel.start if kernel.layer is None else profile.spans[kernel.layer].start

    return ((span.name, launched(span), span.duration) for span in profile.kernels if span.duration)


def _layers(profile: Breakdown, by_module: bool) -> Iterable[tuple[str, float | None, float]]:
    """Yields each layer's name, start and duration.

    With `by_module`, a module counts as one layer, which includes the time between its operators.
    """
    for span, _, on_gpu, _ in profile.layers:
        if duration := on_gpu if profile.kernels else span.duration:
            operator = span.type if span.name == span.module else span.name
            own = f"{operator} {span.shape or ''}".strip()
            yield (by_module and span.module) or own, span.start, duration
    if by_module:
        for span in overheads(profile):
            # Communication is among its layer's kernels already.
            if span.module and span.duration and span.type != COMMUNICATION:
                yield span.module, span.start, span.duration
