"""Profiling until enough steps ran undisturbed, and keeping only those.

A profiler's own allocations fragment the heap. The layers that then have to touch fresh memory can
take several times as long as they do in a plain run, and would come first in a headroom table.
"""

from bisect import bisect_right
from collections.abc import Callable

from evaluation.agent.benchmarking.runner import Profiled
from evaluation.model.profiles.profile import Profile, Span
from evaluation.model.profiles.steps import steps_of

_MOST_PASSES = 3
_SLOWEST_CALM = 1.2
"""A step counts as undisturbed if it takes at most this many times as long as the quickest."""

_Step = list[Span]
"""The step's own span, and then all that ran in it. `layer` counts within this list."""


def calm_profile(profile: Callable[[], Profiled]) -> Profiled:
    first = profile()
    steps = _split(first.profile.spans())
    # Where steps differ in their work, as when text is generated, the quick ones are not typical.
    if len({sum(span.kind == "layer" for span in step) for step in steps}) != 1:
        return first
    wanted = (len(steps) + 1) // 2
    for _ in range(_MOST_PASSES - 1):
        if len(_calm(steps)) < wanted:
            steps += _split(profile().profile.spans())
    # A comparison by layer needs several steps, even where few were calm.
    return first._replace(profile=_joined(_calm(steps, at_least=wanted)))


def _calm(steps: list[_Step], at_least: int = 1) -> list[_Step]:
    durations = sorted(step[0].duration or 0 for step in steps)
    longest = max(_SLOWEST_CALM * durations[0], durations[at_least - 1])
    return [step for step in steps if (step[0].duration or 0) <= longest]


def _split(spans: list[Span]) -> list[_Step]:
    marks = steps_of(spans)
    starts, steps = [mark.start or 0 for mark in marks], [[mark] for mark in marks]
    places: dict[int | None, int] = {}
    for position, span in enumerate(spans if steps else ()):
        if span.kind != "step":
            # A kernel belongs to the step that launched it, and comes after its layer in a profile.
            start = (span if span.layer is None else spans[span.layer]).start or 0
            step = steps[max(0, bisect_right(starts, start) - 1)]
            places[position] = len(step)
            step.append(span._replace(layer=places.get(span.layer)))
    return steps


def _joined(steps: list[_Step]) -> Profile:
    """Joins steps into one profile, moving each to start when the previous one ends."""
    spans: list[Span] = []
    now = 0.0
    for step in steps:
        shift, offset = now - (step[0].start or 0), len(spans)
        spans += (
            span._replace(
                start=None if span.start is None else span.start + shift,
                layer=None if span.layer is None else span.layer + offset,
            )
            for span in step
        )
        now += step[0].duration or 0
    return Profile(spans)
