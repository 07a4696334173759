"""One row for each layer, averaged over steps, or for each type of layer."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from operator import attrgetter

import attrs

from evaluation.model.evaluation import Evaluation
from evaluation.model.profiles.profile import Span
from evaluation.summaries.profiles import parts
from evaluation.summaries.profiles.breakdown import Breakdown, Layer, UserFlops
from evaluation.summaries.profiles.work import WORK_COLUMNS, total
from writers import Column, Table
from writers.columns import by_whole_numbers

_FIGURES_SHOWN = (
    "count",
    "duration",
    "cpu_duration",
    "share",
    "allocated_bytes",
    *parts.WORK_SHOWN,
)

_TYPE_IF_OTHER = Column("type", str, display=lambda row: "" if row.type == row.name else row.type)


@attrs.frozen
class SummaryLayer(parts.Part):
    index: int
    type: str | None
    shape: str | None
    gpu_duration: float | None
    cpu_duration: float | None
    allocated_bytes: float | None

    columns = (
        Column("index", int),
        parts.NAME,
        Column("type", str),
        Column("shape", str, order=by_whole_numbers("shape")),
        parts.COUNT,
        parts.DURATION,
        Column("gpu_duration", label="on GPU", unit="us"),
        Column("cpu_duration", label="on CPU", unit="us"),
        parts.SHARE,
        Column("allocated_bytes", label="allocated", unit="B"),
        *WORK_COLUMNS,
        *parts.LAST,
    )


def layers(evaluations: Iterable[Evaluation], *, flops: UserFlops | None = None) -> Table:
    rows = partial(_rows, attrgetter("name", "type", "shape", "occurrence"))
    shown = ("index", "name", "type", "shape", *_FIGURES_SHOWN)
    columns = [_TYPE_IF_OTHER if c.key == "type" else c for c in SummaryLayer.columns]
    optional = ("arithmetic_intensity", "achieved_gflops", "count", "type", "shape")
    return parts.table_of_parts(columns, shown, rows, evaluations, flops, optional=optional)


def layer_types(evaluations: Iterable[Evaluation], *, flops: UserFlops | None = None) -> Table:
    def rows(profile: Breakdown) -> list[parts.Part]:
        return parts.longest_first(_rows(lambda span: span.type or span.name, profile))

    columns = [c for c in SummaryLayer.columns if c.key not in ("index", "name", "shape")]
    return parts.table_of_parts(columns, ("type", *_FIGURES_SHOWN), rows, evaluations, flops)


def _rows(identity: Callable[[Span], Hashable], profile: Breakdown) -> Iterator[SummaryLayer]:
    # In a profile with kernels, CPU time is mostly waiting, so shares are of GPU time.
    on_gpu, steps = bool(profile.kernels), profile.step_count
    whole = total(layer.gpu_duration if on_gpu else layer.cpu_duration for layer in profile.layers)

    def timed(layer: Layer) -> Span:
        launched_nothing = on_gpu and layer.gpu_duration is None
        return layer.span._replace(duration=None) if launched_nothing else layer.span

    groups = parts.grouped(profile.layers, lambda layer: identity(layer.span))
    for index, group in enumerate(groups):
        spans = list(map(timed, group))
        yield SummaryLayer(
            *parts.sums(profile, spans, whole),
            index,
            spans[0].type or spans[0].name,
            spans[0].shape,
            total((layer.gpu_duration for layer in group), steps),
            total((layer.cpu_duration for layer in group), steps),
            total((span.allocated_bytes for span in spans), steps),
        )
