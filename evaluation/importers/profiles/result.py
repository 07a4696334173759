"""The evaluation that a profile's file stands for."""

import re
from collections.abc import Sequence
from typing import Any

from evaluation.errors import InputError
from evaluation.importers.source import Source
from evaluation.model.evaluation import Evaluation
from evaluation.model.keys import Framework, Model
from evaluation.model.metric import Metric
from evaluation.model.profiles.profile import Profile, Span
from evaluation.model.profiles.steps import step_times


def name_of_file(source: Source) -> str:
    return (
        re.sub(r"(\.(pt|trace|jsonl?|csv|gz))+$", "", source.path.name, flags=re.IGNORECASE)
        or "profile"
    )


def profiled(
    source: Source,
    framework: Framework | str,
    spans: list[Span],
    model: Model | str | None = None,
    metrics: Sequence[Metric] = (),
    **fields: Any,
) -> Evaluation:
    """Named after the file, unless the file names its model. Its steps are its `duration`."""
    if not spans:
        source.place = ""
        raise InputError("it holds no operators and no kernels")
    steps = step_times(spans)
    has_kernels = any(span.kind == "kernel" for span in spans)
    return source.evaluation(
        model or name_of_file(source),
        framework,
        metrics=[Metric("duration", steps, "us")] if steps else metrics,
        profile=Profile(spans),
        trace_level="HARDWARE_TRACE" if has_kernels else "FRAMEWORK_TRACE",
        **fields,
    )
