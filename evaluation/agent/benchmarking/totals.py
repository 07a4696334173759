"""What a profile says about one batch as a whole."""

from collections import Counter

from evaluation.model.metric import Metric
from evaluation.model.profiles.profile import Span
from evaluation.model.profiles.steps import StepWork

_LEAST_COVERAGE = 0.9
_LEAST_COVERAGE_FOR_DTYPE = 0.5


def work_metrics(spans: list[Span]) -> list[Metric]:
    """The metrics `flops` and `bytes` for one step.

    There are none if the work is unknown for over a tenth of the time, since the totals would be
    too low.
    """
    work = StepWork.of(spans)
    if (work.coverage or 0) < _LEAST_COVERAGE:
        return []
    totals = [("flops", work.flops, "FLOP"), ("bytes", work.traffic, "B")]
    return [Metric(name, total, unit) for name, total, unit in totals if total is not None]


def working_dtype(spans: list[Span]) -> str | None:
    """The dtype in which most flops were done. TF32 counts as FP32, which is its tensors' dtype."""
    if (StepWork.of(spans).coverage or 0) < _LEAST_COVERAGE_FOR_DTYPE:
        return None
    flops: Counter[str] = Counter()
    for span in spans:
        if span.kind == "layer" and span.precision and span.flops:
            flops["fp32" if span.precision == "tf32" else span.precision] += round(span.flops)
    return max(flops, key=flops.__getitem__, default=None)
