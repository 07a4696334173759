"""Latency and throughput: one row for each series and commit."""

from collections.abc import Callable, Iterator

import attrs
import polars as pl

from evaluation.frames.columns import placed
from evaluation.frames.frame import Evaluations, Frame
from evaluation.frames.pooling import in_portions, pooled
from evaluation.frames.quality import accuracy_fractions
from evaluation.frames.series import Grouping, Ignored, runs
from evaluation.model.vocabulary import accuracy_rank
from evaluation.summaries.columns import BY_SERIES, SERIES_SHOWN, base_columns, extended
from evaluation.summaries.notes import LeftOut
from evaluation.summaries.performance import choosing, rates
from evaluation.summaries.roofline import ABOVE_ROOF, COVERAGE, LEAST_COVERAGE, ROOFLINE_COLUMNS
from evaluation.summaries.tables import Labels, streamed, successful
from writers import Column, Table
from writers.distinct import mapped

_ROOF = "achieved_gflops peak_gflops arithmetic_intensity memory_bound efficiency coverage"
_OPTIONAL = (
    "spread coverage arithmetic_intensity run_id host_name peak_gflops suite throughput memory_bound "
    "commit achieved_gflops top5_accuracy device params dataset trace_level"
)
_RANKS = ("top1", "top5")
_UNTIMED = "configuration{s} with no duration in a unit of time"
_SIZES_APART = "Batch sizes stay apart, since no one throughput is theirs; --best picks one."
_PARTLY_KNOWN = (
    "A profile knows the work of too little of its time for a bound, and its rates are too low. "
    "`summary headroom` says why."
)
_SEVERAL_RUNS = (
    "A profile marks no steps and may hold several runs, so its flops and bytes are not used. "
    "Profile one run, or give the profiler a `schedule`."
)


@attrs.define(repr=False)
class Timings(Table):
    current_ids: Callable[[], set[str]] = set
    """For charts: the evaluations of the sweeps from which `best` picks."""


def model(
    evaluations: Evaluations,
    *,
    ignore: Ignored = (),
    latest: bool = False,
    best: bool = False,
    max_latency: str | float | None = None,
) -> Table:
    """`latest` keeps only each series' newest commit or run.

    `best` keeps the batch size with the highest throughput at the newest commit, and `max_latency`
    bounds the 99th percentile of the duration.
    """
    longest = None if max_latency is None else choosing.microseconds(max_latency)
    frame, dropped = Frame.of(evaluations), LeftOut()
    grouping, numbers = Grouping(frame, ignore), successful(frame, dropped)["evaluation"]
    remarks = grouping.complaints() + [_SIZES_APART] * ("batch_size" in grouping.ignored)
    grouping.ignored.discard("batch_size")
    numbers = choosing.current_sweeps(grouping, numbers, dropped) if best else numbers
    groups, newest = grouping.repeats(
        choosing.only_latest(grouping, numbers) if latest else numbers
    )
    headings = frame.metrics(groups["evaluation"], ("metric", "unit"))
    throughputs = rates.own_throughputs(headings.rename({"row": "group"}))
    accuracy_names = set(filter(accuracy_rank, headings["metric"].unique()))
    rate_names = set(throughputs["metric"].unique())
    if others := sorted(rate_names - {"throughput"}):
        remarks.append(f"Without a duration, the throughput is that of {', '.join(others)}.")

    def portions(labels: Labels, left_out: LeftOut, notes: list[str]) -> Iterator[pl.DataFrame]:
        for portion in in_portions(groups):
            own = newest.gather(portion["group"].unique(maintain_order=True))
            portion = portion.with_columns(pl.col("group").rle_id())
            pools = pooled(frame, portion, rates.FIGURES, {*rates.METRICS, *rate_names})
            left_out["non-finite sample{s}"] += int(pools["not_finite"].sum())
            is_timed = pl.coalesce("duration", "throughput").is_not_null()
            rows = rates.rates(labels, pools, own, portion)
            rows = rows.with_columns(_accuracies(frame, portion, accuracy_names, len(own)))
            rows = left_out.unless(is_timed, rows, _UNTIMED)
            yield rows if longest is None else choosing.within(longest, rows, left_out, notes)

    def figures(labels: Labels, notes: list[str]) -> Iterator[pl.DataFrame]:
        left_out, caveats = LeftOut(dropped), list[str]()
        made = portions(labels, left_out, caveats)
        for rows in [choosing.best(grouping, pl.concat(made))] if best else made:
            caveats += [ABOVE_ROOF] * bool((rows["efficiency"] > 1).any())
            caveats += [_PARTLY_KNOWN] * bool((rows["coverage"] < LEAST_COVERAGE).any())
            caveats += [_SEVERAL_RUNS] * rows["is_ambiguous"].any()
            caveats += labels.roof_remarks(rows.drop_nulls("peak_bandwidth"))
            yield rows
        notes += left_out.notes() + remarks + caveats

    def current_ids() -> set[str]:
        return set(frame.label("id", choosing.current_sweeps(grouping, numbers, LeftOut())))

    columns = _columns(rates.throughput_units(throughputs, len(groups)))
    brief = (
        f"{SERIES_SHOWN} duration {'p99' * bool(longest)} latency throughput "
        f"top1_accuracy top5_accuracy spread {_ROOF}"
    )
    look = BY_SERIES | {"brief": brief, "optional": _OPTIONAL, "current_ids": current_ids}
    return streamed(frame, columns, figures, Timings, **look)


def _accuracies(
    frame: Frame, groups: pl.DataFrame, names: set[str], size: int
) -> Iterator[pl.Series]:
    """Each group's `top1_accuracy` and `top5_accuracy`, as fractions."""
    if not names:
        yield from (pl.Series(f"{r}_accuracy", dtype=pl.Float64).clear(size) for r in _RANKS)
        return
    pools = pooled(frame, groups, (), names)
    fraction = accuracy_fractions(pools, runs(frame, pools["evaluation"]))
    pools = pools.with_columns(fraction=fraction, rank=mapped(pools["metric"], accuracy_rank))
    for rank in _RANKS:
        own = pools.filter(pl.col("fraction").is_between(0, 1), rank=rank)
        own = own.filter(pl.col("group").is_first_distinct())
        yield placed(own, own["group"], size)["fraction"].alias(f"{rank}_accuracy")


def _columns(throughput_units: set[str]) -> tuple[Column, ...]:
    throughput = Column("throughput", unit_from="throughput_unit")
    if len(throughput_units) == 1:
        [unit] = throughput_units
        heading = f"throughput ({unit.replace('inputs', 'input')})"
        throughput = Column("throughput", heading=heading, label=unit)
    return extended(
        Column("duration", heading="duration (us)", label="trimmed mean", unit="us"),
        Column("latency", heading="latency (ms)", label="time per input", unit="ms"),
        throughput,
        *base_columns("key", "params", "commit", "run_id", "gpu_count"),
        Column("samples", int),
        Column("spread", unit="%"),
        *ROOFLINE_COLUMNS,
        *base_columns("suite", "dataset"),
        Column("throughput_unit", str),
        Column("p99", unit="us", extra=True),
        attrs.evolve(COVERAGE, extra=True),
        Column("top1_accuracy", label="top-1", unit="%", extra=True),
        Column("top5_accuracy", label="top-5", unit="%", extra=True),
    )
