"""Saying why a row has no bound, or why it may be above its roof."""

from collections import defaultdict
from collections.abc import Iterable

from evaluation.model.profiles.communication import is_communication
from evaluation.model.profiles.profile import Span
from evaluation.model.profiles.steps import traffic_of
from evaluation.summaries.profiles.breakdown import NO_LAYER, Breakdown

NO_ROOF = "no roof is known"
_NO_SHAPES = "profile with record_shapes=True"


def remark_on(profile: Breakdown, spans: Iterable[Span]) -> str | None:
    """The remark that applies to the most time among the spans.

    Reasons for a missing roof are preferred, unless they cover under a tenth as much time as the
    other remarks.
    """
    lacking: dict[str, float] = defaultdict(float)
    others: dict[str, float] = defaultdict(float)
    for span in spans:
        if reason := _why_no_roof(profile, span):
            lacking[reason] += span.duration or 0
        elif span.remark:
            others[span.remark] += span.duration or 0
    reasons = lacking if sum(lacking.values()) * 10 >= sum(others.values()) else others
    return max(reasons, key=reasons.__getitem__, default=None)


def how_to_get_a_roof(profile: Breakdown) -> str:
    hardware = profile.hardware
    if hardware.using_gpu:
        if not hardware.gpu.name:
            return "The GPU is not named, so its roof is not known. Name it with --gpu."
        return (
            f"The catalog has no roof for {hardware.device}. Add it to your own catalog, "
            "or import the profile with --gpu and the name of a like card."
        )
    measure = "This CPU's roof is not known. Run `evaluation machine --measure` on it"
    if hardware.machine.cpu_name:
        return f"{measure}."
    return f"{measure}, and import the profile there with --this-machine."


def _why_no_roof(profile: Breakdown, span: Span) -> str | None:
    if span.flops is None:
        return _why_unknown(profile, span)
    if traffic_of(span) is None:
        return span.remark or "its bytes are not known"
    peaks = profile.peaks
    if not peaks.bandwidth:
        return NO_ROOF
    if span.flops and not (span.precision and peaks.gflops(span.precision)):
        return f"no {span.precision} roof" if span.precision else "its precision is not known"
    return None


def _why_unknown(profile: Breakdown, span: Span) -> str:
    layer = span
    if span.kind == "kernel":
        if is_communication(span.name, profile.operator_name(span)):
            return "communication"
        if span.remark or span.layer is None:
            return span.remark or _why_no_layer(profile)
        layer = profile.spans[span.layer]
        if layer.flops is not None:
            return "its work is known only for its whole layer"
    if layer.remark:
        return layer.remark
    if layer.name == NO_LAYER:
        return _why_no_layer(profile)
    if profile.has_shapes:
        return "no formula for its work"
    is_pytorch = "::" in (layer.type or "") or profile.evaluation.framework.name == "pytorch"
    return _NO_SHAPES if is_pytorch else "the profile has no shapes; give --flops"


def _why_no_layer(profile: Breakdown) -> str:
    return "launched outside any operator" if profile.has_layers else "no counters; give --flops"
