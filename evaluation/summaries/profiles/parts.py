"""What the profile summaries share: a row that adds up some spans, and a table of such rows."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from typing import TypeVar

import attrs

from evaluation.model.evaluation import Evaluation
from evaluation.model.profiles.profile import Span
from evaluation.model.profiles.steps import repeats_in
from evaluation.summaries.columns import base_columns
from evaluation.summaries.notes import LeftOut
from evaluation.summaries.profiles.breakdown import Breakdown, Origin, UserFlops, breakdowns
from evaluation.summaries.profiles.remarks import NO_ROOF, how_to_get_a_roof, remark_on
from evaluation.summaries.profiles.work import WORK_COVERAGE, Work, total
from evaluation.summaries.roofline import ABOVE_ROOF
from writers import Column, Row, Table

T = TypeVar("T")

NAME, COUNT, REMARK = Column("name", str), Column("count"), Column("remark", str)
DURATION, SHARE = Column("duration", unit="us"), Column("share", unit="%")
ORIGIN = tuple(Column(key, str, source=f"origin.{key}") for key in ("key", "id", "device"))
LABELS = (
    *(column.within("origin") for column in base_columns("model_name", "batch_size")),
    Column("dtype", str, source="origin.dtype"),
    Column("steps", int, source="origin.steps"),
    *(
        attrs.evolve(column, hidden=True)
        for column in (
            *(each.within("origin") for each in base_columns("params", "tags", "commit", "run_id")),
            Column("profile", str, source="origin.ordinal"),
            Column("label", str, source="origin.label"),
        )
    ),
)
LAST = (*ORIGIN, WORK_COVERAGE, REMARK, *LABELS)
"""The columns that end each table of work."""

WORK_SHOWN = ("flops", "achieved_gflops", "arithmetic_intensity", "memory_bound", "efficiency")
LABELS_SHOWN = ("key", "batch_size", "params", "device", "commit", "profile")
_FIRST_TO_GO = ("steps", "allocated_bytes", "cpu_duration", "flops", "device", "commit")
_LAST_TO_GO = ("remark", "coverage", "profile", "params", "batch_size", "key")


@attrs.frozen
class Part(Row):
    """A row that adds up some of a profile's spans, averaged per step."""

    origin: Origin
    name: str
    count: float | None
    duration: float | None
    share: float | None
    work: Work
    remark: str | None

    def caveats(self) -> list[str]:
        return [ABOVE_ROOF] if self.work.roofline.is_above_roof else []


def per_step(count: int, steps: int) -> float:
    return count / steps if count % steps else count // steps


def sums(
    profile: Breakdown, spans: list[Span], whole: float | None
) -> tuple[Origin, str, float, float | None, float | None, Work, str | None]:
    """The fields of a `Part`. `whole` is the time of all steps."""
    steps, duration = profile.step_count, total(span.duration for span in spans)
    work = Work.of(spans, profile.peaks, steps)
    return (
        profile.origin,
        spans[0].name,
        per_step(sum(span.launches for span in spans), steps),
        duration and duration / steps,
        duration / whole if duration is not None and whole else None,
        work,
        remark_for(profile, spans, work),
    )


def remark_for(profile: Breakdown, spans: list[Span], work: Work) -> str | None:
    if work.roofline.memory_bound is not None:
        return remark_on(profile, (span for span in spans if span.flops is not None))
    timed = [span for span in spans if span.duration is not None]
    if spans and not timed and any(kernel.duration for kernel in profile.kernels):
        return "it launched no kernel" if spans[0].kind == "layer" else "its time is not known"
    if remark := remark_on(profile, timed or spans):
        return remark
    moves_anything = work.roofline.arithmetic_intensity is not None
    return "its precisions are mixed" if moves_anything else "it does no work"


def table_of_parts(
    columns: Collection[Column],
    shown: Iterable[str],
    rows: Callable[[Breakdown], Iterable[Part]],
    evaluations: Iterable[Evaluation],
    flops: UserFlops | None,
    without_rows: str = "profile{s} with no kernels (the layers summary shows a CPU's)",
    optional: Iterable[str] = ("shape", "layer", "arithmetic_intensity"),
) -> Table:
    def read(keys: Collection[str], notes: list[str]) -> Iterator[Part]:
        left_out, caveats = LeftOut(), set[str]()
        for profile in breakdowns(evaluations, left_out, flops):
            row, lacks_roof = None, False
            for row in rows(profile):
                caveats.update(row.caveats())
                lacks_roof |= row.remark == NO_ROOF
                yield row
            if row is None:
                left_out[without_rows] += 1
                continue
            caveats.update(profile.notes, [how_to_get_a_roof(profile)] * lacks_roof)
            caveats.update(filter(None, [profile.peaks.remark]))
            if not profile.steps and (repeats := repeats_in(profile.spans)) > 1:
                caveats.add(
                    f"The same layers run {repeats:,} times over, and no steps are marked, so figures "
                    "are totals. A profiler's `schedule` marks steps."
                )
        notes += left_out.notes() + sorted(caveats)

    keys = [column.key for column in columns]
    brief = dict.fromkeys((*shown, "coverage", "remark", *LABELS_SHOWN, "steps"))
    return Table(
        list(columns),
        read,
        brief=[key for key in brief if key in keys],
        optional=(*_FIRST_TO_GO, *optional, *_LAST_TO_GO),
        identity={key: () for key in ("name", "type", "shape") if key in keys},
        details=[
            key for key in ("index", "key", "device", "params", "batch_size", "id") if key in keys
        ],
    )


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> Iterable[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups.values()


def longest_first(rows: Iterable[Part]) -> list[Part]:
    return sorted(rows, key=lambda row: (row.share or 0, row.work.flops or 0), reverse=True)
