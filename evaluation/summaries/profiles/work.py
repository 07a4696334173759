"""Adding up the time and work of spans: the one loop behind every profile summary."""

from collections.abc import Iterable

import attrs

from evaluation.model.profiles.profile import Span
from evaluation.model.profiles.steps import main_precision, traffic_of
from evaluation.summaries.roofline import COVERAGE, LEAST_COVERAGE, ROOFLINE_COLUMNS, Roofline
from machine import Peaks
from writers import Column


def total(figures: Iterable[float | None], steps: int = 1) -> float | None:
    """The sum of the known figures divided by `steps`, or `None` if none is known."""
    known = [figure for figure in figures if figure is not None]
    return sum(known) / steps if known else None


@attrs.frozen
class Work:
    flops: float | None = None
    flops_source: str | None = None
    dram_read_bytes: float | None = None
    dram_write_bytes: float | None = None
    occupancy: float | None = None
    roofline: Roofline = Roofline()
    coverage: float | None = None
    """The share of the spans' time whose work is known."""

    @classmethod
    def of(
        cls, spans: list[Span], peaks: Peaks, steps: int = 1, microseconds: float | None = None
    ) -> "Work":
        """The work of the spans, per step.

        Rates count only spans whose work is known, and divide by their time or by `microseconds`.
        """
        with_flops = [span for span in spans if span.flops is not None]
        counted = with_flops or [span for span in spans if traffic_of(span) is not None]
        whole = microseconds or total((span.duration for span in spans), steps)
        if not counted:
            return cls(occupancy=occupancy_of(spans), coverage=0.0 if whole else None)
        flops, traffic = total((s.flops for s in counted), steps), list(map(traffic_of, counted))
        covered = total((span.duration for span in counted), steps)
        coverage = min(1.0, (covered or 0) / whole) if whole else None
        roofline = Roofline.of(
            flops,
            None if None in traffic else total(traffic, steps),
            microseconds or covered,
            main_precision(with_flops),
            peaks,
        )
        if coverage is not None and coverage < LEAST_COVERAGE:
            roofline = attrs.evolve(roofline, memory_bound=None, efficiency=None)
        return cls(
            flops,
            sources_of(with_flops),
            total((span.read_bytes for span in spans), steps),
            total((span.write_bytes for span in spans), steps),
            occupancy_of(spans),
            roofline,
            coverage,
        )


WORK_COLUMNS = tuple(
    column.within("work")
    for column in (
        Column("flops", unit="FLOP"),
        Column("flops_source", str),
        Column("dram_read_bytes", label="read", unit="B"),
        Column("dram_write_bytes", label="written", unit="B"),
        Column("occupancy", unit="%"),
        *ROOFLINE_COLUMNS,
    )
)
WORK_COVERAGE = COVERAGE.within("work")


def sources_of(spans: list[Span]) -> str | None:
    return ", ".join(sorted({span.flops_source or "user" for span in spans})) or None


def occupancy_of(spans: list[Span]) -> float | None:
    """The mean occupancy, weighted by time, or by launches where there are no times."""
    known = [
        (span.occupancy, span.duration or span.launches)
        for span in spans
        if span.occupancy is not None
    ]
    weights = sum(weight for _, weight in known)
    return sum(value * weight for value, weight in known) / weights if weights else None
