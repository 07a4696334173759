"""Which series used to work and have stopped."""

import polars as pl

from evaluation.frames.series import Grouping
from evaluation.model.evaluation import ACCURATE

UNKNOWN_GPU = ("", "unnamed")
LOST_BY_FAILURE = ("batch_size", "trace_level")
"""Labels that a failed run may lose: it has no profile, and harnesses zero its batch size."""

_order, _order_ran = pl.col("order"), pl.col("order_ran")


def failing(grouping: Grouping, rows: pl.DataFrame, statuses: tuple[str, ...]) -> pl.DataFrame:
    """The evaluations with one of these `statuses` that came after a series last ran.

    `rows` are as `in_order` gives them, with `series` and `status`. In the result `series` is the
    one that ran, `last` its last evaluation, and the other columns are of the failure.
    """
    failed = rows.filter(pl.col("status").is_in(statuses))
    every_run = rows.filter(status="ok") if len(failed) else failed
    ran = every_run.sort("order").unique("series", keep="last", maintain_order=True)
    both = pl.concat([ran, failed])
    numbers = both["evaluation"]
    both = grouping.frame.labelled(both, "batch_size", "gpu", "working_cpu").with_columns(
        benchmark=grouping.groups(numbers, without=["cpu"]),
        family=grouping.groups(numbers, without=[*LOST_BY_FAILURE, "cpu", "gpu"]),
    )
    ran, size, gpu = both[: len(ran)], pl.col("batch_size"), pl.col("gpu")
    is_on_its_cpu = pl.col("working_cpu").eq_missing(pl.col("working_cpu_ran"))
    is_newest = _order_ran == _order_ran.max()
    found = (
        both[len(ran) :]
        .join(ran, "family", suffix="_ran")
        .filter(
            (size.fill_null(0) == 0) | (size == pl.col("batch_size_ran")),
            gpu.is_in(UNKNOWN_GPU) | (gpu == pl.col("gpu_ran")) | ("gpu" in grouping.ignored),
        )
        # On a CPU model where it never ran, a failure counts for the model on which it last did.
        .filter(
            (is_on_its_cpu | (~is_on_its_cpu.any() & is_newest)).over("evaluation", "benchmark_ran")
        )
        .filter(_order > _order_ran)
        .with_columns(series="series_ran", last="evaluation_ran", benchmark="benchmark_ran")
    )
    every_run = every_run.join(ran["series", "benchmark"], "series")
    return found.join(_recovered_on_other_cpu(found, every_run), "series", "anti").select(
        *rows.columns, "last"
    )


def _recovered_on_other_cpu(failures: pl.DataFrame, ran: pl.DataFrame) -> pl.DataFrame:
    """The series that have since run on another CPU model, unless that ran while they failed too."""
    place = pl.col("place")
    spells = failures.group_by("series", "benchmark").agg(
        first=place.min(), last=place.max(), failed=_order.max()
    )
    others = spells.join(ran["benchmark", "place", "order"], "benchmark").group_by("series")
    is_recovered = (_order > pl.col("failed")).any() & ~place.is_between("first", "last").any()
    return others.agg(is_recovered=is_recovered).filter("is_recovered")


def inaccurate(rows: pl.DataFrame) -> pl.DataFrame:
    """As `failing`, for the evaluations with a wrong `accuracy` since a series last had a right one."""
    rows, is_right = rows.drop_nulls("accuracy"), pl.col("accuracy").is_in(ACCURATE)
    right = rows.filter(is_right).sort("order").unique("series", keep="last")
    right = right.select("series", order_right="order", last="evaluation")
    wrong = rows.filter(~is_right).join(right, "series")
    return wrong.filter(pl.col("order") > pl.col("order_right")).drop("order_right")


def not_finite(rows: pl.DataFrame, trends: pl.DataFrame) -> pl.DataFrame:
    """As `failing`, for the evaluations in which a `metric` has had no finite value since it last did."""
    blank = trends.filter(pl.col("better").is_not_null(), pl.col("blank").list.len() > 0)
    blank = blank.select("metric", last=pl.col("evaluations").list.last(), evaluation="blank")
    last = rows.select(last="evaluation", order_ran="order")
    return (
        blank.explode("evaluation")
        .join(rows, "evaluation")
        .join(last, "last")
        .filter(_order > _order_ran)
    )
