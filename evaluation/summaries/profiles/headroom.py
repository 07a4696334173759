"""What to fix first: the time that each layer, type or module would save at its roof."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import attrs

from evaluation.model import values
from evaluation.model.evaluation import Evaluation
from evaluation.model.profiles.profile import Span
from evaluation.model.profiles.steps import launched_earlier, traffic_of
from evaluation.summaries.profiles import parts
from evaluation.summaries.profiles.breakdown import NO_LAYER, Breakdown, UserFlops
from evaluation.summaries.profiles.overheads import COMMUNICATION, COPIES, IDLE, merged, overheads
from evaluation.summaries.profiles.remarks import how_to_get_a_roof, remark_on
from evaluation.summaries.profiles.work import Work, total
from evaluation.summaries.roofline import BOUND, COVERAGE, EFFICIENCY, LEAST_COVERAGE
from machine import Peaks
from writers import Column, Table
from writers.columns import by_whole_numbers

_CLEARLY_ABOVE_ROOF, _MUCH_SLOWER = 1.1, 1.25
_EARLIER = "(earlier kernels)"
_NO_MODULES = "The profile names no modules, so rows are types. `evaluation.benchmark` names them."
_OVERLAP = "Some of the work ran at the same time, so the rows add up to more than the step."
_UNKNOWN_FIRST = "A row without a roof is ranked by all the time that it might save."


class _Piece(NamedTuple):
    """A layer, kernel or overhead whose time is measured against a single roof."""

    owner: Span
    """The layer or the overhead that names its row."""
    span: Span
    compute_time: float | None
    """How long its flops take at the peak. An overhead has none to do, so that is 0."""
    memory_time: float = 0

    @property
    def is_overhead(self) -> bool:
        return self.span.type in (IDLE, COPIES, COMMUNICATION)


@attrs.frozen
class SummaryHeadroom(parts.Part):
    type: str | None
    shape: str | None
    roof_duration: float | None
    headroom: float | None
    idle_duration: float | None
    memory_bound: bool | None
    efficiency: float | None
    coverage: float | None
    detail: str | None
    """The shape or position that tells this row from others with the same name."""
    most_saved: float
    """An upper bound on the headroom, which assumes that all time without a roof could be saved."""

    columns = (
        Column("name", str, display=lambda row: row.full_name),
        parts.DURATION,
        Column("roof_duration", label="at roof", unit="us"),
        Column("headroom", unit="us"),
        parts.SHARE,
        Column("type", str),
        Column("shape", str, order=by_whole_numbers("shape")),
        parts.COUNT,
        Column("idle_duration", label="idle", unit="us"),
        Column("flops", unit="FLOP").within("work"),
        BOUND,
        EFFICIENCY,
        COVERAGE,
        parts.REMARK,
        *parts.ORIGIN,
        *parts.LABELS,
    )

    @property
    def full_name(self) -> str:
        return f"{self.name} {self.detail}" if self.detail else self.name

    def caveats(self) -> list[str]:
        if self.name == _EARLIER:
            return [f"{_EARLIER} were queued before the profile began, and come last."]
        return [_UNKNOWN_FIRST] * (self.roof_duration is None)


def headroom(
    evaluations: Iterable[Evaluation], *, by: str = "layer", flops: UserFlops | None = None
) -> Table:
    """The time that each `layer`, `type` or `module`, as `by` says, would save at its roof."""
    if not isinstance(by, str) or by not in _IDENTITIES:
        values.refuse("by", "layer, type or module", by)

    def rows(profile: Breakdown) -> list[SummaryHeadroom]:
        has_modules = any(span.module for span in profile.spans)
        pieces = [piece for piece in _pieces(profile) if piece.span.duration is not None]
        whole = total((piece.span.duration for piece in pieces), profile.step_count)
        identity = _IDENTITIES[by]
        groups = parts.grouped(pieces, lambda piece: identity(piece.owner))
        made = [_row(profile, identity(group[0].owner), group, whole) for group in groups]
        profile.notes += [_NO_MODULES] * (by == "module" and not has_modules)
        profile.notes += _profiler_overhead_notes(profile, whole)
        profile.notes += [_OVERLAP] * _overlaps(profile, pieces)
        profile.notes += [] if profile.peaks.bandwidth else [how_to_get_a_roof(profile)]
        return sorted(made, key=_rank, reverse=True)

    shown = "name type count duration roof_duration headroom share memory_bound efficiency"
    return parts.table_of_parts(
        SummaryHeadroom.columns,
        shown.split(),
        rows,
        evaluations,
        flops,
        without_rows="profile{s} with no times",
        optional=("count", "efficiency", "coverage", "type"),
    )


def _profiler_overhead_notes(profile: Breakdown, profiled: float | None) -> list[str]:
    """A note, if the profiled step took much longer than the timed one.

    A profiler adds overhead, and a profile may have caught a busy moment.
    """
    duration = profile.evaluation.find_metric("duration")
    timed = duration.value_in("us") if duration and profile.steps else None
    if not (timed and profiled and profiled > _MUCH_SLOWER * timed > 0):
        return []
    return [
        f"The rows of {profile.evaluation.key} add up to {profiled / timed:.1f} times its timed "
        "duration, so they overstate what can be saved."
    ]


class _Identity(NamedTuple):
    name: str
    shape: str | None = None
    place: int | None = None

    @property
    def detail(self) -> str | None:
        return self.shape or (f"#{self.place}" if self.place else None)


def _of_layer(span: Span) -> _Identity:
    if span.name != span.type:  # A module stays whole, so that many needless operators add up.
        return _Identity(span.name)
    # Without shapes, only its place in the step tells one convolution from the next.
    return _Identity(span.name, span.shape, None if span.shape else span.occurrence)


_IDENTITIES: dict[str, Callable[[Span], _Identity]] = {
    "layer": _of_layer,
    "type": lambda span: _Identity(span.type or span.name),
    "module": lambda span: _Identity(span.module or span.type or span.name),
}


def _rank(row: SummaryHeadroom) -> float:
    if row.name == _EARLIER:
        return -1
    return row.most_saved if row.headroom is None else row.headroom


def _pieces(profile: Breakdown) -> Iterator[_Piece]:
    peaks, communicating = profile.peaks, set(map(id, profile.communication))
    earlier = set(map(id, launched_earlier(profile.spans)))
    for layer in profile.layers:
        computing = [kernel for kernel in layer.kernels if id(kernel) not in communicating]
        if not profile.kernels:
            yield _piece(layer.span, layer.span, peaks)
        elif computing and layer.span.flops is not None and layer.span.name != NO_LAYER:
            duration = total(kernel.duration for kernel in computing)
            yield _piece(layer.span, layer.span._replace(duration=duration), peaks)
        else:
            for kernel in computing:
                owner = layer.span
                if owner.name == NO_LAYER:  # Such a kernel has only its own name to be found by.
                    owner = Span("layer", _EARLIER if id(kernel) in earlier else kernel.name)
                yield _piece(owner, kernel, peaks)
    # If layers are named after operators and not modules, an overhead has no module's row to join,
    # so it is named after its type.
    is_named = any(span.module == span.name for span in profile.spans)
    for span in overheads(profile):
        yield _Piece(span if is_named else span._replace(name=span.type or ""), span, 0)


def _piece(owner: Span, span: Span, peaks: Peaks) -> _Piece:
    traffic = traffic_of(span)
    peak = peaks.gflops(span.precision or "") if span.flops else 1
    if span.flops is None or traffic is None or not (peak and peaks.bandwidth):
        return _Piece(owner, span, None)
    return _Piece(owner, span, span.flops / peak / 1000, traffic / peaks.bandwidth / 1000)


def _row(
    profile: Breakdown, identity: _Identity, pieces: list[_Piece], whole: float | None
) -> SummaryHeadroom:
    steps = profile.step_count
    duration = unknown = ideal = reachable = memory_bound = idle = 0.0
    for piece in pieces:
        time = (piece.span.duration or 0) / steps
        duration += time
        if piece.compute_time is None:
            unknown += time
            continue
        at_roof = max(piece.compute_time, piece.memory_time) / steps
        ideal += at_roof
        # A piece that ran faster than its roof does not reduce the headroom of the others.
        reachable += min(time, at_roof)
        if piece.span.type == IDLE:
            idle += time
        elif not piece.is_overhead:
            memory_bound += time if piece.memory_time > piece.compute_time else -time
    worked = [piece for piece in pieces if not piece.is_overhead]
    spans = [piece.span for piece in worked]
    known = sum(p.span.duration or 0 for p in pieces if p.is_overhead or p.span.flops is not None)
    has_roof = unknown <= (1 - LEAST_COVERAGE) * duration
    is_rated = has_roof and ideal > 0 and duration > 0
    efficiency = ideal / (duration - unknown) if is_rated else None
    # Data that stays in a cache has a roof that nobody measured, so any of its time might be saved.
    is_cached = memory_bound > 0 and (efficiency or 0) > _CLEARLY_ABOVE_ROOF
    # The little that is not known is taken to have nothing to save.
    roof_duration = reachable + unknown if has_roof and not is_cached else None
    owners = {id(piece.owner): piece.owner for piece in worked if piece.span.kind == "layer"}
    launches = sum(owner.launches for owner in owners.values()) + _launches(worked)
    return SummaryHeadroom(
        profile.origin,
        identity.name,
        parts.per_step(launches, steps) if worked else None,
        duration,
        duration / whole if whole else None,
        Work(total((span.flops for span in spans), steps)),
        _remark(profile, pieces, has_roof, idle / (duration or 1), efficiency),
        _main_type(identity, pieces),
        identity.shape,
        roof_duration,
        None if roof_duration is None else max(0.0, duration - roof_duration),
        idle or None,
        memory_bound > 0 if is_rated and idle < duration / 2 else None,
        efficiency,
        min(1.0, known / steps / duration) if duration and worked else None,
        identity.detail,
        duration if is_cached else duration - reachable,
    )


def _launches(pieces: list[_Piece]) -> int:
    """Counts the layer calls behind the pieces that are kernels.

    A kernel without a layer counts by its own launches.
    """
    kernels = [piece.span for piece in pieces if piece.span.kind == "kernel"]
    strays = sum(kernel.launches for kernel in kernels if kernel.layer is None)
    return strays + len({kernel.layer for kernel in kernels} - {None})


def _main_type(identity: _Identity, pieces: list[_Piece]) -> str | None:
    """The operator type that takes most of the row's time, or `None` if it is the row's name."""
    times: dict[str | None, float] = {}
    for piece in pieces:
        times[piece.owner.type] = times.get(piece.owner.type, 0) + (piece.span.duration or 0)
    longest = max(times, key=times.__getitem__)
    return None if longest == identity.name else longest


def _remark(
    profile: Breakdown,
    pieces: list[_Piece],
    has_roof: bool,
    idle_share: float,
    efficiency: float | None,
) -> str | None:
    if has_roof and idle_share > 0.5:
        return "the GPU waits for the host" if profile.kernels else "time between operators"
    spans = [piece.span for piece in pieces if not piece.is_overhead]
    if not spans:
        return "not overlapped with compute"
    rated = [p.span for p in pieces if p.compute_time is not None and not p.is_overhead]
    remark = remark_on(profile, rated if has_roof else spans)
    return remark or ("above its roof, as from a cache" if (efficiency or 0) > 1 else None)


def _overlaps(profile: Breakdown, pieces: list[_Piece]) -> bool:
    """Whether streams, devices or threads computed side by side."""
    communicating = set(map(id, profile.communication))
    spans = [span for span in profile.kernels if id(span) not in communicating]
    spans = spans if profile.kernels else [layer.span for layer in profile.layers]
    summed = sum(span.duration or 0 for span in spans if span.start is not None)
    excess = summed - sum(end - start for start, end in merged(spans))
    return excess > sum(piece.span.duration or 0 for piece in pieces) / 100
