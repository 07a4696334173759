"""The duration, throughput and place under the roof of groups of repeated evaluations."""

import polars as pl

from evaluation.frames.columns import first_of, placed
from evaluation.model.vocabulary import throughput_unit
from evaluation.summaries.performance.profiled import with_profiled_work
from evaluation.summaries.roofline import LEAST_COVERAGE, against_roof, precision_of
from evaluation.summaries.tables import Labels
from machine.peaks import PRECISIONS
from writers import units
from writers.blocks import parsed
from writers.distinct import mapped
from writers.unit_columns import dimensions, factors

# In a plain CSV, the main time is often called `latency` or `time` instead of `duration`.
_TIMES = ("duration", "latency", "time")
# Failing those, it is a median or a mean: `latency_p50`, `avg_time` or a bare `mean`.
_CENTRES = tuple(
    name
    for centre in ("median", "p50", "mean", "avg", "average")
    for name in (*(f"{centre}_{t}" for t in _TIMES), *(f"{t}_{centre}" for t in _TIMES), centre)
)
METRICS = (*_TIMES, *_CENTRES, "flops", "bytes")
FIGURES = ("trimmed_mean", "count", "mean", "stddev", "p99", "max", "is_reported", "not_finite")
INPUTS, TOKENS = "inputs/s", "tokens/s"


def main_times(pools: pl.DataFrame) -> pl.DataFrame:
    """Each group's main time, with the `factor` that takes it to microseconds."""
    present = set(pools["metric"].unique())
    names = (*_TIMES, *(name for name in _CENTRES if name in present))
    times = pools.filter(dimensions(pools["unit"]) == "time")
    timed = pl.concat(times.filter(metric=name) for name in names)
    timed = timed.filter(pl.col("group").is_first_distinct())
    return timed.with_columns(factors(timed["unit"], "us"))


def rates(
    labels: Labels, pools: pl.DataFrame, newest: pl.Series, groups: pl.DataFrame
) -> pl.DataFrame:
    """A row for each `newest` evaluation, whose position is its `group` in `pools` and `groups`."""

    def of_each_group(own: pl.DataFrame) -> pl.DataFrame:
        own = own.filter(pl.col("group").is_first_distinct())
        return placed(own, own["group"], len(newest))

    def amount(name: str, unit: str) -> pl.Series:
        own = of_each_group(pools["group", "metric", "value", "unit"].filter(metric=name))
        is_bare = mapped(own["unit"], lambda given: given.lower() in ("", "flops"), pl.Boolean)
        return own["value"] * factors(own["unit"], unit).set(is_bare, 1)

    factor, duration = pl.col("factor"), pl.col("duration")
    mean = pl.when("is_reported").then("value").otherwise("mean")
    given = of_each_group(own_throughputs(pools["group", "metric", "trimmed_mean", "unit"]))
    own_throughput = given["trimmed_mean"] * mapped(given["unit"], _per_second, pl.Float64)
    inputs = labels.frame.label("batch_size", newest).fill_null(1).replace(0, 1)
    rows = of_each_group(main_times(pools).drop_nulls("trimmed_mean")).select(
        evaluation=newest,
        duration=pl.col("trimmed_mean") * factor,
        samples="count",
        spread=pl.col("stddev") / mean.replace(0, None),
        p99=pl.col("p99") * factor,
        longest=pl.col("max") * factor,
        flops=amount("flops", "FLOP"),
        bytes=amount("bytes", "B"),
    )
    throughput = pl.coalesce(own_throughput, pl.when(duration > 0).then(inputs / duration * 1e6))
    counts_tokens = own_throughput.is_not_null() & _counts_tokens(given["unit"])
    unit = first_of((counts_tokens, TOKENS), (throughput.is_not_null(), INPUTS))
    rows = rows.with_columns(
        latency=pl.when(duration >= 0).then(duration / inputs / 1000),
        throughput=throughput,
        throughput_unit=unit,
        gpus_used=labels.hardware(rows, "gpu_count", int),
    )
    return _with_roofline(labels, with_profiled_work(labels.frame, rows, groups))


def throughput_units(own: pl.DataFrame, evaluations: int) -> set[str]:
    """The throughput units that the rows will have. The heading needs them before rows are made."""
    in_tokens = _counts_tokens(own["unit"]).sum()
    return {TOKENS, INPUTS} if 0 < in_tokens < evaluations else {TOKENS if in_tokens else INPUTS}


def own_throughputs(metrics: pl.DataFrame) -> pl.DataFrame:
    """Each group's `throughput` or, if it has neither that nor a main time, its likeliest other rate."""
    headings = metrics["metric", "unit"].unique().iter_rows()
    rates = sorted(
        (name != "throughput", "throughput" not in name.lower(), len(name), name, unit, spelt)
        for name, unit in headings
        if (spelt := throughput_unit(name, unit)) and _per_second(spelt)
    )
    schema = dict.fromkeys(("metric", "unit", "spelt"), pl.Categorical)
    ranked = pl.DataFrame([rate[3:] for rate in rates], schema, orient="row").with_row_index("rank")
    own = metrics.join(ranked, ["metric", "unit"], maintain_order="left")
    if any(rate[0] for rate in rates):
        timed = metrics.filter(
            pl.col("metric").is_in(_TIMES), dimensions(metrics["unit"]) == "time"
        )
        is_timed = pl.col("group").is_in(timed["group"].implode())
        own = own.filter((pl.col("metric") == "throughput") | ~is_timed)
        own = own.filter(pl.col("rank") == pl.col("rank").min().over("group"))
    return own.with_columns(unit="spelt")


def _counts_tokens(unit: pl.Series) -> pl.Series:
    return mapped(unit, lambda each: "tok" in each.lower() and bool(_per_second(each)), pl.Boolean)


def _per_second(unit: str) -> float | None:
    """The factor that converts a count per unit of time to one per second, or `None`.

    Rates of bytes or flops are not throughputs, and give `None` too.
    """
    counted, _, per = units.parse(unit).dimension.partition("/")
    if per != "time" or counted in ("size", "work"):
        return None
    return units.parse(unit).size / units.parse("1/s").size


def _with_roofline(labels: Labels, rows: pl.DataFrame) -> pl.DataFrame:
    params = labels.frame.label("params", rows["evaluation"])
    precision = mapped(params, lambda text: precision_of(parsed(text)))
    if rows["profiled_precision"].count():
        precision = rows["profiled_precision"].fill_null(precision.cast(pl.String))
    peaks = (pl.when(precision == p).then(labels.hardware(rows, f"roof.{p}")) for p in PRECISIONS)
    with_work = pl.when(pl.coalesce("flops", "bytes").is_not_null())
    # A profile counts the work of one GPU, so it is compared with one GPU's share of the roof.
    is_profiled = pl.col("profiled_precision").is_not_null()
    sharing = pl.when(is_profiled).then(pl.col("gpus_used").clip(1)).otherwise(1)
    rows = rows.with_columns(
        peak_precision=with_work.then(precision),
        peak_gflops=with_work.then(pl.coalesce(peaks) / sharing),
        peak_bandwidth=with_work.then(labels.hardware(rows, "roof.bandwidth") / sharing),
    )
    known = map(pl.col, ("flops", "bytes", "duration", "peak_gflops", "peak_bandwidth"))
    rows = rows.with_columns(
        **against_roof(known, lambda holds, figure: pl.when(holds).then(figure))
    )
    is_covered = pl.col("coverage").fill_null(1) >= LEAST_COVERAGE
    is_possible = pl.col("duration").fill_null(0) >= 0
    return rows.with_columns(
        pl.when(is_covered & is_possible).then(pl.col("memory_bound", "efficiency"))
    )
