"""The time in which nothing was computed: idling, and copies or communication not overlapped."""

from collections.abc import Iterable, Iterator
from math import inf

from evaluation.model.profiles.profile import Span
from evaluation.summaries.profiles.breakdown import Breakdown

IDLE, COPIES, COMMUNICATION = "(idle)", "(copies)", "(communication)"

Interval = tuple[float, float]


def overheads(profile: Breakdown) -> Iterator[Span]:
    """Yields a span for each overhead, with the module that caused it, if any.

    Its `type` is `IDLE`, `COPIES` or `COMMUNICATION`.
    """
    if not profile.kernels:
        busy = merged(span for span in profile.spans if span.kind == "layer")
        # What happens between a CPU's steps is not the model's doing.
        window = merged(profile.steps) or _whole(profile)
        yield from _idle(profile, without(window, busy) if busy else [])
        return
    communicating = profile.communication
    copies = [span for span in profile.spans if span.kind == "copy"]
    computing = set(map(id, profile.kernels)) - set(map(id, communicating))
    covered = merged(span for span in profile.kernels if id(span) in computing)
    for use, spans in ((COMMUNICATION, communicating), (COPIES, copies)):
        yield from _exposed(profile, use, spans, covered)
        covered = _joined([*covered, *merged(spans)])
    if covered and all_have_starts(profile.kernels + copies):
        yield from _idle(profile, without(_whole(profile), covered))


def all_have_starts(spans: Iterable[Span]) -> bool:
    """Whether every timed span has a start. One without may have filled any apparent gap."""
    return all(span.start is not None for span in spans if span.duration)


def merged(spans: Iterable[Span]) -> list[Interval]:
    """The sorted, disjoint intervals in which any of the spans ran."""
    return _joined([(s.start, s.start + (s.duration or 0)) for s in spans if s.start is not None])


def without(wanted: list[Interval], taken: list[Interval]) -> list[Interval]:
    """Subtracts `taken` from `wanted`. Each must be a sorted list of disjoint intervals."""
    left, place = [], 0
    for start, end in wanted:
        while place < len(taken) and taken[place][0] < end:
            if taken[place][0] > start:
                left.append((start, taken[place][0]))
            start = max(start, taken[place][1])
            if start >= end:
                break
            place += 1
        if start < end:
            left.append((start, end))
    return left


def _joined(intervals: list[Interval]) -> list[Interval]:
    joined: list[Interval] = []
    for start, end in sorted(intervals):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def _whole(profile: Breakdown) -> list[Interval]:
    return [profile.extent] if profile.extent else []


def _overhead(use: str, start: float | None, duration: float, module: str | None) -> Span:
    return Span("layer", module or use, start, duration, type=use, module=module)


def _exposed(
    profile: Breakdown, use: str, spans: list[Span], covered: list[Interval]
) -> Iterator[Span]:
    """Overhead spans for the time of `spans` that `covered` does not hide.

    There is at least one if there are any spans, so that wholly hidden copies still get a row.
    """
    owned = []
    for span in spans:
        module = None if span.layer is None else profile.spans[span.layer].module
        if span.start is None:
            yield _overhead(use, None, span.duration or 0, module)
        else:
            owned.append((span.start, span.start + (span.duration or 0), module))
    if owned:
        yield _overhead(use, owned[0][0], 0, None)
    yield from _shared_out(use, without(merged(spans), covered), owned)


def _idle(profile: Breakdown, gaps: list[Interval]) -> Iterator[Span]:
    """Idle spans for the gaps, each attributed to the module that the host was running then."""
    calls = [
        (span.start, span.start + (span.duration or 0), span.name or None)
        for span in profile.spans
        if span.kind == "module" and span.start is not None
    ]
    # A step is an owner without a name, which only splits the gaps that run into the next step.
    calls += [(s.start or 0, (s.start or 0) + (s.duration or 0), None) for s in profile.steps]
    return _shared_out(IDLE, gaps, calls)


def _shared_out(
    use: str, intervals: list[Interval], owners: list[tuple[float, float, str | None]]
) -> Iterator[Span]:
    """Splits the intervals into overhead spans, each attributed to the innermost owner then."""
    changes = _innermost(owners)
    until, owner = next(changes)
    for start, end in intervals:
        while start < end:
            while until <= start:
                until, owner = next(changes)
            yield _overhead(use, start, min(end, until) - start, owner)
            start = min(end, until)


def _innermost(owners: list[tuple[float, float, str | None]]) -> Iterator[tuple[float, str | None]]:
    """Yields `(time, owner)` pairs in order, where `owner` is the innermost one until `time`.

    The innermost owner is the one that began last, of those that have not ended.
    """
    open_: list[tuple[float, str | None]] = [(inf, None)]
    for start, end, name in sorted(owners, key=lambda owner: (owner[0], -owner[1])):
        while open_[-1][0] <= start:
            yield open_.pop()
        yield start, open_[-1][1]
        open_.append((end, name))
    yield from reversed(open_)
