"""One row for each profile: how its time divides into computing, copying, communicating and idling."""

from collections.abc import Iterable

import attrs

from evaluation.model.evaluation import Evaluation
from evaluation.summaries.profiles import parts
from evaluation.summaries.profiles.breakdown import Breakdown, UserFlops
from evaluation.summaries.profiles.overheads import all_have_starts, merged
from evaluation.summaries.profiles.work import WORK_COLUMNS, WORK_COVERAGE, Work, total
from writers import Column, Table

_USES = ("compute", "copy", "communication", "idle")
_TIMES = (
    parts.DURATION,
    Column("gpu_duration", label="kernels", unit="us"),
    *(Column(f"{use}_duration", label=use, unit="us") for use in _USES),
)


@attrs.frozen
class SummaryGpu(parts.Part):
    gpu_duration: float | None
    compute_duration: float | None
    copy_duration: float | None
    communication_duration: float | None
    idle_duration: float | None

    columns = (
        *parts.ORIGIN,
        *_TIMES,
        Column("count", label="launches"),
        *WORK_COLUMNS,
        WORK_COVERAGE,
        parts.REMARK,
        *parts.LABELS,
    )


def gpu(evaluations: Iterable[Evaluation], *, flops: UserFlops | None = None) -> Table:
    shown = ("key", *(column.key for column in _TIMES), *parts.WORK_SHOWN)
    return parts.table_of_parts(SummaryGpu.columns, shown, _rows, evaluations, flops)


def _rows(profile: Breakdown) -> list[SummaryGpu]:
    steps = profile.step_count
    on_gpu = total((span.duration for span in profile.kernels), steps)
    communication = sum(span.duration or 0 for span in profile.communication) / steps
    copies = [span for span in profile.spans if span.kind == "copy"]
    extent, busy = profile.extent, merged(profile.kernels + copies)
    duration = (extent[1] - extent[0]) / steps if extent else None
    # Layers know the flops that were spread over several kernels.
    worked = profile.kernels
    if profile.has_layers:
        worked = [layer.span for layer in profile.layers if layer.kernels or not profile.kernels]
    work = Work.of(worked, profile.peaks, steps, on_gpu)
    row = SummaryGpu(
        profile.origin,
        profile.evaluation.key,
        count=parts.per_step(sum(span.launches for span in profile.kernels), steps),
        duration=duration,
        share=None,
        work=work,
        remark=parts.remark_for(profile, worked, work),
        gpu_duration=on_gpu,
        compute_duration=None if on_gpu is None else on_gpu - communication,
        copy_duration=sum(span.duration or 0 for span in copies) / steps
        if busy or copies
        else None,
        communication_duration=None if on_gpu is None else communication,
        idle_duration=duration - sum(end - start for start, end in busy) / steps
        if busy and all_have_starts(profile.kernels + copies) and duration is not None
        else None,
    )
    return [row]
