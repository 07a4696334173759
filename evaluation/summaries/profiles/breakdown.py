"""One profile's layers and kernels, joined."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import attrs

from evaluation.model import values
from evaluation.model.evaluation import Evaluation
from evaluation.model.keys import wildcard
from evaluation.model.profiles.communication import is_communication
from evaluation.model.profiles.profile import Span
from evaluation.model.profiles.steps import (
    WORK_FIELDS,
    extent_of,
    main_precision,
    steps_of,
    traffic_of,
    without_negatives,
)
from evaluation.model.sources import measured_machines, with_profiles
from evaluation.summaries.columns import short_commit
from evaluation.summaries.hardware import Hardware, HardwareCache
from evaluation.summaries.notes import LeftOut
from evaluation.summaries.profiles.work import occupancy_of, sources_of, total
from evaluation.summaries.roofline import precision_of
from machine import Peaks

NO_LAYER = "(no layer)"

UserFlops = Mapping[str, float | str]
"""The flops of one launch or call, by a pattern on its name."""


class Layer(NamedTuple):
    span: Span
    """A GPU layer takes its time from its kernels. Without flops of its own, it takes theirs."""
    cpu_duration: float | None
    gpu_duration: float | None
    kernels: list[Span]


@attrs.frozen
class Origin:
    """Which profile a row is of."""

    key: str
    id: str
    device: str | None
    evaluation: Evaluation
    dtype: str | None
    steps: int | None
    ordinal: str | None
    """A mark such as `#2` that tells this profile from earlier ones with the same labels."""

    @property
    def label(self) -> str:
        size, commit = self.evaluation.batch_size, self.evaluation.commit
        params = (
            v if name == "dtype" else f"{name}={v}" for name, v in self.evaluation.params.items()
        )
        named = (self.key, size and f"batch {size}", *params, short_commit(commit), self.ordinal)
        return ", ".join(map(str, filter(None, named)))


@attrs.define(slots=False)
class Breakdown:
    evaluation: Evaluation
    hardware: Hardware
    spans: list[Span]
    number: int = 1
    """Its number among the profiles that have the same labels, from 1."""
    notes: list[str] = attrs.Factory(list)
    """Notes about this profile, which a summary shows with its rows."""

    @cached_property
    def origin(self) -> Origin:
        own, ordinal = self.evaluation, f"#{self.number}" if self.number > 1 else None
        dtype, steps = own.params.get("dtype"), len(self.steps) or None
        return Origin(own.key, own.id, self.hardware.device, own, dtype, steps, ordinal)

    @cached_property
    def steps(self) -> list[Span]:
        return steps_of(self.spans)

    @property
    def step_count(self) -> int:
        """A profile that marks no steps counts as one."""
        return len(self.steps) or 1

    @cached_property
    def extent(self) -> tuple[float, float] | None:
        return extent_of([span for span in self.spans if span.kind != "step"] + self.steps)

    @cached_property
    def has_layers(self) -> bool:
        return any(span.kind == "layer" for span in self.spans)

    @cached_property
    def has_shapes(self) -> bool:
        return any(span.shape for span in self.spans)

    @property
    def peaks(self) -> Peaks:
        """The peaks of a single device, since each kernel runs on only one."""
        return self.hardware.roof_of_one

    @cached_property
    def kernels(self) -> list[Span]:
        return [span for span in self.spans if span.kind == "kernel"]

    @cached_property
    def communication(self) -> list[Span]:
        return [k for k in self.kernels if is_communication(k.name, self.operator_name(k))]

    @cached_property
    def layers(self) -> list[Layer]:
        """The layers in order of time, with their kernels.

        Kernels that no layer launched go into an extra layer at the end, so that totals add up.
        """
        launched: dict[int | None, list[Span]] = {}
        for kernel in self.kernels:
            has_layer = kernel.layer is not None and self.spans[kernel.layer].kind == "layer"
            launched.setdefault(kernel.layer if has_layer else None, []).append(kernel)
        placed = [(place, span) for place, span in enumerate(self.spans) if span.kind == "layer"]
        placed.sort(key=lambda pair: pair[1].start or 0)
        layers = [self._layer(span, launched.get(place, [])) for place, span in placed]
        if None in launched:
            remark = max(launched[None], key=lambda kernel: kernel.duration or 0).remark
            stand_in = Span(
                "layer", NO_LAYER, type=NO_LAYER, launches=self.step_count, remark=remark
            )
            layers.append(self._layer(stand_in, launched[None]))
        return layers

    def layer_name(self, kernel: Span) -> str:
        return NO_LAYER if kernel.layer is None else self.spans[kernel.layer].name

    def operator_name(self, kernel: Span) -> str:
        """The operator that launched a kernel. The layer's name may be its module's instead."""
        layer = None if kernel.layer is None else self.spans[kernel.layer]
        return (layer and layer.type) or self.layer_name(kernel)

    def _layer(self, span: Span, kernels: list[Span]) -> Layer:
        if not kernels:
            # In a GPU profile, a layer that launched no kernel did not work on the GPU. Dropping
            # its precision keeps it from being rated against the GPU's roof.
            idle = self.kernels and span.flops is not None
            return Layer(span._replace(precision=None) if idle else span, span.duration, None, [])
        on_gpu = total(kernel.duration for kernel in kernels)
        joined = span._replace(duration=on_gpu, occupancy=occupancy_of(kernels))
        if span.flops is None and all(kernel.flops is not None for kernel in kernels):
            joined = joined._replace(
                flops=total(kernel.flops for kernel in kernels),
                flops_source=sources_of(kernels),
                precision=main_precision(kernels),
            )
        if all(traffic_of(kernel) is not None for kernel in kernels):
            joined = joined._replace(
                read_bytes=total(kernel.read_bytes for kernel in kernels),
                write_bytes=total(kernel.write_bytes for kernel in kernels),
                total_bytes=total(map(traffic_of, kernels)),
            )
        return Layer(joined, span.duration, on_gpu, kernels)


def breakdowns(
    evaluations: Iterable[Evaluation], left_out: LeftOut, flops: UserFlops | None = None
) -> Iterator[Breakdown]:
    """Yields a breakdown of each evaluation's profile, keeping only one in memory at a time."""
    hardware = HardwareCache(measured_machines(evaluations))
    others: Counter[str] = Counter()
    seen: Counter[object] = Counter()
    for evaluation in with_profiles(evaluations, others):
        spans = (
            _without_impossible_figures(evaluation.profile.spans()) if evaluation.profile else []
        )
        if flops:
            spans = _with_user_flops(spans, flops, precision_of(evaluation.params))
        used = hardware(evaluation)
        labels = evaluation.key, evaluation.batch_size, str(evaluation.params), evaluation.commit
        seen[labels, used.device] += 1
        profile = Breakdown(evaluation, used, spans, seen[labels, used.device])
        untimed = sum(kernel.duration is None for kernel in profile.kernels)
        if 0 < untimed < len(profile.kernels):
            left_out["kernel time{s} that the profile lacks or that cannot be true"] += untimed
        yield profile
    for status, count in others.items():
        left_out[
            "evaluation{s} with no profile" if status == "ok" else f"{status} evaluation{{s}}"
        ] += count


def _without_impossible_figures(spans: list[Span]) -> list[Span]:
    """Clears negative figures.

    A span with a negative time also loses its work, which would otherwise be credited to the time
    of other spans.
    """
    no_work: dict[str, Any] = dict.fromkeys(WORK_FIELDS)
    return without_negatives(
        [span._replace(**no_work) if (span.duration or 0) < 0 else span for span in spans]
    )


def _with_user_flops(spans: list[Span], flops: UserFlops, precision: str) -> list[Span]:
    rules = [(wildcard(pattern), _amount(pattern, amount)) for pattern, amount in flops.items()]

    def filled(span: Span) -> Span:
        for matches, amount in rules if span.flops is None else ():
            # A layer that is named after its module is still found by its operator.
            names = (span.name, span.type or "") if span.module else (span.name,)
            if span.kind != "module" and any(matches(name.casefold()) for name in names):
                known = span.precision or precision
                return span._replace(
                    flops=amount * span.launches, flops_source="user", precision=known
                )
        return span

    return list(map(filled, spans))


def _amount(pattern: str, amount: float | str) -> float:
    if not re.fullmatch(r"\d+\.?\d*([eE]\+?\d{1,2})?", str(amount).strip()):
        values.refuse(f"The flops of {pattern!r}", "a number", amount)
    return float(amount)
