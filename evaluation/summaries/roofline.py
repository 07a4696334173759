"""How close some work came to what the hardware can do."""

from collections.abc import Callable, Iterable, Mapping
from math import isnan, nan
from typing import Any

import attrs

from machine import Peaks
from machine.precisions import precision_named
from writers import Column


def precision_of(params: Mapping[str, str]) -> str:
    """The precision whose roof applies to a run, from its params.

    An unrecognized precision keeps its name, and has no roof.
    """
    dtype, precision = (params.get(name, "").strip() for name in ("dtype", "precision"))
    # Lightning gives a precision as a bare number of bits.
    computed_in = precision_named(f"fp{precision}" if precision.isdecimal() else precision)
    # Under autocast or TF32, tensors stay FP32 while the work is done in another precision.
    if computed_in and precision_named(dtype or "fp32") == "fp32":
        return computed_in
    named = dtype or precision or "fp32"
    return precision_named(named) or named.lower().rpartition(".")[2]


def against_roof(figures: Iterable[Any], known_if: Callable[[Any, Any], Any]) -> dict[str, Any]:
    """The roofline formulas, written to work on Polars columns and on plain numbers alike.

    What is unknown must spread through arithmetic, as nulls and NaN do. `known_if(condition, figure)`
    gives the figure where the condition holds, and otherwise an unknown.
    """

    def nonzero(figure: Any) -> Any:
        return known_if(figure > 0, figure)

    flops, traffic, microseconds, peak, peak_bandwidth = (known_if(x >= 0, x) for x in figures)
    gflops, bandwidth = (work / nonzero(microseconds) / 1000 for work in (flops, traffic))
    intensity = flops / nonzero(traffic)
    is_memory_bound = intensity < nonzero(peak) / nonzero(peak_bandwidth)
    # Efficiency is achieved / min(peak, intensity x bandwidth), in a form that holds at 0 flops.
    of_compute, of_memory = gflops / nonzero(peak), bandwidth / nonzero(peak_bandwidth)
    return {
        "achieved_gflops": gflops,
        "achieved_bandwidth": bandwidth,
        "arithmetic_intensity": intensity,
        "memory_bound": is_memory_bound,
        "efficiency": is_memory_bound * of_memory
        + (1 - is_memory_bound) * of_compute
        + 0 * intensity,
    }


@attrs.frozen
class Roofline:
    achieved_gflops: float | None = None
    achieved_bandwidth: float | None = None
    arithmetic_intensity: float | None = None
    memory_bound: bool | None = None
    efficiency: float | None = None
    peak_precision: str | None = None
    peak_gflops: float | None = None
    peak_bandwidth: float | None = None

    @classmethod
    def of(
        cls,
        flops: float | None,
        traffic: float | None,
        microseconds: float | None,
        precision: str | None,
        peaks: Peaks,
    ) -> "Roofline":
        """Places some work on the roofline of `peaks`. `traffic` is in bytes."""
        if flops is None and traffic is None:
            return cls()
        peak = peaks.gflops(precision) if precision else None
        given = (
            nan if x is None else x for x in (flops, traffic, microseconds, peak, peaks.bandwidth)
        )
        found = against_roof(given, lambda holds, figure: figure if holds else nan)
        known = {name: figure for name, figure in found.items() if not isnan(figure)}
        if not (peak and peaks.bandwidth and "arithmetic_intensity" in known):
            del known["memory_bound"]
        return cls(
            **known, peak_precision=precision, peak_gflops=peak, peak_bandwidth=peaks.bandwidth
        )

    @property
    def is_above_roof(self) -> bool:
        return (self.efficiency or 0) > 1


ABOVE_ROOF = (
    "An efficiency is above 100%. A little is noise in a measured roof; more means cache hits, "
    "another precision, or an algorithm that saves flops, such as Winograd's."
)

LEAST_COVERAGE = 0.9
"""A row has a bound and an efficiency only if the work of this much of its time is known."""

_BOUNDS = {True: "memory", False: "compute", None: ""}
BOUND = Column("memory_bound", bool, label="bound", display=lambda row: _BOUNDS[row.memory_bound])
EFFICIENCY = Column("efficiency", label="of roof", unit="%")
COVERAGE = Column("coverage", label="work known", unit="%")
ROOFLINE_COLUMNS = tuple(
    column.within("roofline")
    for column in (
        Column("achieved_gflops", label="achieved", unit="GFLOPS"),
        Column("achieved_bandwidth", label="traffic", unit="GB/s"),
        Column("arithmetic_intensity", label="flops /byte"),
        BOUND,
        EFFICIENCY,
        Column("peak_precision", str, label="precision"),
        Column("peak_gflops", label="peak", unit="GFLOPS"),
        Column("peak_bandwidth", unit="GB/s", extra=True),
    )
)
