"""Summaries turn evaluations into a `writers.Table`, and do no I/O.

Each is a function of an iterable of evaluations and keyword options. It makes a `Frame` of them,
works out figures in Polars, and leaves the labels to `tables`. Profile summaries read spans instead
of a frame. To add one, write its module and name it in `SUMMARIES`.
"""

import inspect
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from evaluation.errors import InputError
from evaluation.model import values
from evaluation.model.sources import checked
from writers import Table

if TYPE_CHECKING:
    from evaluation.frames.frame import Evaluations

SUMMARIES = {
    "base": "inventory.base:base",
    "model": "performance.model:model",
    "accuracy": "performance.accuracy:accuracy",
    "metrics": "performance.metrics:metrics",
    "suite": "suites.suite:suite",
    "runs": "inventory.runs:runs",
    "regressions": "changes.regressions:regressions",
    "history": "changes.history:history",
    "series": "changes.series:series",
    "headroom": "profiles.headroom:headroom",
    "layers": "profiles.layers:layers",
    "layer-types": "profiles.layers:layer_types",
    "kernels": "profiles.kernels:kernels",
    "kernel-names": "profiles.kernels:kernel_names",
    "gpu": "profiles.gpu:gpu",
    "traces": "compilers.traces:traces",
    "tuning": "compilers.tuning:tuning",
}


def summarize(kind: str, evaluations: "Evaluations", **options: Any) -> Table:
    """A table of these evaluations. `kind` and `options` are those of `evaluation summary`."""
    if not isinstance(kind, str) or kind not in SUMMARIES:
        values.refuse("The kind of summary", f"one of {', '.join(SUMMARIES)}", kind)
    summary = resolve_name(f"{__name__}.{SUMMARIES[kind]}")
    _, *known = inspect.signature(summary).parameters
    if unknown := options.keys() - known:
        has = f"It has: {', '.join(known)}" if known else "It has none"
        raise InputError(f"The {kind} summary has no option {min(unknown)!r}. {has}.")
    table: Table = summary(checked(evaluations), **options)
    table.kind = kind
    return table
