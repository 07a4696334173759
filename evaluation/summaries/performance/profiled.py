"""What a row takes from its evaluations' profiles: missing flops and bytes, and their precision."""

import polars as pl

from evaluation.frames.columns import placed
from evaluation.frames.frame import Frame
from evaluation.frames.parts import NOT_ADDED_UP

# A profile this much longer than one run may hold several.
_LONGER_THAN_ONE_RUN = 1.5
# A rate needs the work of at least this share of the time to be known, or it could be off by any
# factor.
_LEAST_FOR_A_RATE = 0.5


def with_profiled_work(frame: Frame, rows: pl.DataFrame, groups: pl.DataFrame) -> pl.DataFrame:
    """Adds `coverage` and `profiled_precision`. A row's position is its `group` in `groups`.

    `is_ambiguous` marks a row that lacks work, and whose profile may hold one run or several.
    """
    flops, traffic = rows["flops"], rows["bytes"]
    is_lacking = (flops.is_null() | traffic.is_null()) & rows["duration"].is_not_null()
    profiled = frame.labelled(groups, "step_work").drop_nulls("step_work")
    # A profile is not fetched for its precision alone.
    is_at_hand = profiled["step_work"] != NOT_ADDED_UP
    profiled = profiled.filter(is_lacking.gather(profiled["group"]) | is_at_hand)
    if profiled.is_empty():
        return rows.with_columns(
            coverage=pl.lit(None, pl.Float64),
            profiled_precision=pl.lit(None, pl.String),
            is_ambiguous=False,
        )
    newest = profiled.group_by("group").agg(pl.col("evaluation").min()).sort("group")
    work = placed(frame.step_work(newest["evaluation"]), newest["group"], len(rows))
    is_longer = work["repeating_time"] > rows["duration"] * _LONGER_THAN_ONE_RUN
    is_ambiguous = is_longer.fill_null(False) & is_lacking
    # A profile covers one GPU. If several were used and the row's own figure differs from the
    # profile's, the row's is the total of all, and the two must not be mixed.
    agrees = flops.is_close(work["flops"]).fill_null(traffic.is_close(work["traffic"]))
    agrees = agrees.fill_null(flops.is_null() & traffic.is_null())
    is_usable = ~is_ambiguous & (agrees | (rows["gpus_used"] < 2))
    work = work.select(pl.when(is_usable).then(pl.all()).name.keep())
    has_its_flops = flops.fill_null(work["flops"]).is_close(work["flops"])
    takes_its_bytes = traffic.is_null() & work["traffic"].is_not_null()
    is_telling = pl.when(work["coverage"].fill_null(1) >= _LEAST_FOR_A_RATE)
    return rows.with_columns(
        flops=pl.coalesce("flops", is_telling.then(work["flops"])),
        bytes=pl.coalesce("bytes", is_telling.then(work["traffic"])),
        coverage=pl.when(has_its_flops | takes_its_bytes).then(work["coverage"]),
        # Only a profile knows that FP32 tensors were multiplied as TF32. A mixture has no one roof.
        profiled_precision=pl.when(has_its_flops).then(work["precision"].fill_null("mixed")),
        is_ambiguous=is_ambiguous,
    )
