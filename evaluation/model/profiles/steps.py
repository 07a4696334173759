"""The steps of a profile, and the work of one step."""

from bisect import bisect_right
from collections import Counter
from math import inf, isqrt
from operator import attrgetter
from typing import NamedTuple

from evaluation.model.profiles.communication import is_communication
from evaluation.model.profiles.profile import Span

NO_LAUNCH = "launched before the profile began, or untraced"
"""The remark on a kernel whose launch is not in the trace."""
WORK_FIELDS = ("flops", "read_bytes", "write_bytes", "total_bytes")

# A sum has one roof only if nearly all of its flops are of one precision.
_DOMINANT = 0.9
_WELL_AHEAD = 1.1


def without_negatives(spans: list[Span]) -> list[Span]:
    """The spans with each negative time or amount of work, which cannot be true, set to `None`."""
    kept = list(spans)
    for name in ("duration", *WORK_FIELDS):
        for place, figure in enumerate(map(attrgetter(name), spans)):
            if figure and figure < 0:
                kept[place] = kept[place]._replace(**{name: None})  # type: ignore[arg-type]
    return kept


def steps_of(spans: list[Span]) -> list[Span]:
    """The step spans in order of time.

    Empty steps are left out, such as the one that a profiler begins just before it stops.
    """
    steps = [span for span in spans if span.kind == "step" and span.start is not None]
    if len(steps) < 2:
        return steps
    steps.sort(key=lambda step: step.start or 0)
    starts = [step.start or 0 for step in steps]
    worked = [s for s in spans if s.kind == "layer"] or [s for s in spans if s.kind == "kernel"]
    used = {max(1, bisect_right(starts, span.start or 0)) for span in worked}
    return [step for number, step in enumerate(steps, start=1) if number in used]


def step_times(spans: list[Span]) -> list[float]:
    """How long each step took. Where the host ran well ahead of the GPU, that is the GPU's pace."""
    steps = steps_of(spans)
    on_host, starts = [step.duration or 0 for step in steps], [step.start or 0 for step in steps]
    ends = [start + duration for start, duration in zip(starts, on_host, strict=True)]
    for span in spans if steps else ():
        if span.kind == "kernel" and span.layer is not None and span.start is not None:
            at = bisect_right(starts, launch := spans[span.layer].start or 0) - 1
            if at >= 0 and launch <= starts[at] + on_host[at]:
                ends[at] = max(ends[at], span.start + (span.duration or 0))
    backlog = max(
        ((k.start or 0) + (k.duration or 0) for k in launched_earlier(spans)), default=-inf
    )
    on_gpu = [
        end - max(start, previous)
        for start, end, previous in zip(starts, ends, [backlog, *ends], strict=False)
    ]
    return on_gpu if sum(on_gpu) > _WELL_AHEAD * sum(on_host) and min(on_gpu) > 0 else on_host


def launched_earlier(spans: list[Span]) -> list[Span]:
    """The kernels that were queued before the profile began, and so belong to none of its steps."""
    kernels = [span for span in spans if span.kind == "kernel" and span.start is not None]
    first = min((span.start or 0 for span in kernels if span.layer is not None), default=-inf)
    return [span for span in kernels if (span.start or 0) < first and span.remark == NO_LAUNCH]


def repeats_in(spans: list[Span]) -> int:
    """How many times the sequence of layers repeats.

    A repeat may be another run, or one of a model's identical blocks.
    """
    layers = [(span.name, span.type, span.shape) for span in spans if span.kind == "layer"]
    size = len(layers)
    small = [divisor for divisor in range(1, isqrt(size) + 1) if size % divisor == 0]
    for period in sorted({*small, *(size // divisor for divisor in small)}):
        if layers[period % size] == layers[0] and layers[period:] == layers[:-period]:
            return size // period
    return 1


def extent_of(spans: list[Span]) -> tuple[float, float] | None:
    """When the first span starts and the last one ends."""
    placed = [(s.start, s.start + (s.duration or 0)) for s in spans if s.start is not None]
    return (min(placed)[0], max(end for _, end in placed)) if placed else None


def traffic_of(span: Span) -> float | None:
    if span.read_bytes is None or span.write_bytes is None:
        return span.total_bytes
    return span.read_bytes + span.write_bytes


def main_precision(spans: list[Span]) -> str | None:
    flops: dict[str | None, float] = {}
    for span in spans:
        flops[span.precision] = flops.get(span.precision, 0) + (span.flops or 0)
    everything = sum(flops.values())
    if not everything:
        return "fp32" if spans else None  # No flops at all: only the memory roof matters.
    return next((name for name, count in flops.items() if count >= _DOMINANT * everything), None)


def _only_communicates(span: Span, spans: list[Span]) -> bool:
    launcher = span if span.layer is None else spans[span.layer]
    return span.kind == "kernel" and is_communication(span.name, launcher.type or launcher.name)


class StepWork(NamedTuple):
    """What one step of a profile does. A store keeps it, so that the profile need not be fetched."""

    flops: float | None = None
    traffic: float | None = None
    precision: str | None = None
    coverage: float | None = None
    """The share of the time, excluding communication, for which the flops are known."""
    repeating_time: float | None = None
    """The profile's length, if it marks no steps and may hold several runs."""

    @classmethod
    def of(cls, spans: list[Span]) -> "StepWork":
        spans = without_negatives(spans)
        times: Counter[bool] = Counter()
        timed = "kernel" if any(span.kind == "kernel" for span in spans) else "layer"
        launchers = {span.layer for span in spans if span.kind == "kernel"}
        known, earlier = [], set(map(id, launched_earlier(spans)))
        for place, span in enumerate(spans):
            is_in_layer = span.layer is not None and spans[span.layer].flops is not None
            if (
                span.kind == timed
                and id(span) not in earlier
                and not _only_communicates(span, spans)
            ):
                times[is_in_layer or span.flops is not None] += span.duration or 0  # type: ignore[assignment]
            if span.flops is not None and not is_in_layer:
                # In a profile with kernels, a layer that launched none did not work on the GPU.
                known += [span] * (span.kind == timed or place in launchers)
        if not known:
            return cls()
        steps, traffic = len(steps_of(spans)), list(map(traffic_of, known))
        extent = extent_of(spans) if not steps and repeats_in(spans) > 1 else None
        return cls(
            sum(span.flops or 0 for span in known) / (steps or 1),
            None if None in traffic else sum(filter(None, traffic)) / (steps or 1),
            main_precision(known),
            times[True] / times.total() if times.total() else None,
            extent and extent[1] - extent[0],
        )
