"""The statistics of evaluations that repeat one another, from all their samples together."""

from collections.abc import Collection, Iterator, Sequence

import polars as pl

from evaluation.frames.frame import Frame
from evaluation.frames.quality import are_quality, dimensions_among, with_percent_signs
from evaluation.frames.statistics import described
from writers.unit_columns import dimensions, sizes

_NAMING = ("metric", "unit", "better", "value")
_ALIKE = ("group", "metric")
_EVALUATIONS_AT_ONCE = 30_000


def pooled(
    frame: Frame, rows: pl.DataFrame, columns: Sequence[str], names: Collection[str] | None = None
) -> pl.DataFrame:
    """A row for each `group` of `rows`, metric and dimension, since seconds and cycles do not mix.

    It has the newest `evaluation` with that metric, its `metric`, `unit` and `better`, the median (or
    a quality's mean) as `value`, and the `columns` asked for, of which `dimension` may be one.
    Groups are in order, and within one the newest come first.
    """
    rows = rows.select("group", "evaluation").sort("group", "evaluation")
    is_repeated = rows["group"].is_duplicated()
    alone, repeated = rows.filter(~is_repeated), rows.filter(is_repeated)
    pools = _with_samples_that_count(_read(frame, alone, columns, names))
    if repeated.is_empty():
        return pools
    measured = _with_samples_that_count(_read(frame, repeated, [*columns, "samples"], names))
    pools = pl.concat([pools, _merged(measured).select(pools.columns)])
    return pools.sort("group", maintain_order=True)


def in_portions(rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Rows that are sorted by `group`, in portions of whole groups whose metrics fit in memory."""
    while rows.height > _EVALUATIONS_AT_ONCE:
        end = int(rows["group"].search_sorted(rows["group"][_EVALUATIONS_AT_ONCE - 1], "right"))
        yield rows[:end]
        rows = rows[end:]
    yield rows


def _read(
    frame: Frame, rows: pl.DataFrame, columns: Sequence[str], names: Collection[str] | None
) -> pl.DataFrame:
    needed = [*_NAMING, *columns, *(["is_reported"] if "samples" in columns else [])]
    stored = [name for name in dict.fromkeys(needed) if name != "dimension"]
    metrics = frame.stored_metrics.of(rows["evaluation"], stored, names)
    metrics = rows[metrics["row"]].hstack(metrics.drop("row"))
    return metrics.with_columns(dimensions(metrics["unit"])) if "dimension" in columns else metrics


def _with_samples_that_count(metrics: pl.DataFrame) -> pl.DataFrame:
    """Where a harness's statistics say more than its samples, its one figure stands in for them."""
    if "samples" not in metrics:
        return metrics
    figure = pl.concat_list("value").list.drop_nulls()
    return metrics.with_columns(samples=pl.when("is_reported").then(figure).otherwise("samples"))


def _merged(metrics: pl.DataFrame) -> pl.DataFrame:
    metrics = with_percent_signs(metrics, _ALIKE, "value")
    metrics = (
        metrics.with_columns(dimensions_among(metrics, _ALIKE, "value"), sizes(metrics["unit"]))
        .with_row_index("pool")
        .with_columns(pl.col("pool").min().over("group", "metric", "dimension"))
    )
    # A harness's statistics hold only while its result stands alone.
    is_alone = metrics["pool"].is_unique()
    several = metrics.filter(~is_alone)
    in_unit_of_newest = pl.col("samples") * (pl.col("size") / pl.col("size").first().over("pool"))
    samples = (
        several.select("pool", in_unit_of_newest)
        .explode("samples", empty_as_null=False)
        .group_by("pool")
        .agg("samples")
    )
    pools = several.unique("pool", keep="first").drop("samples").join(samples, "pool", "left")
    pools = described(pools.with_columns(pl.col("samples").fill_null([])))
    value = pl.when(are_quality(pools)).then("mean").otherwise("median")
    pools = pools.with_columns(value=value, is_reported=False).select(metrics.columns)
    return pl.concat([metrics.filter(is_alone), pools]).sort("pool")
