"""Which of the evaluations that were given count for each side of a comparison."""

from collections import Counter

import polars as pl

from evaluation.comparison.failures import UNKNOWN_GPU, failing
from evaluation.comparison.pairing import JOB
from evaluation.comparison.points import in_order, series_of
from evaluation.comparison.sides import Side
from evaluation.comparison.thresholds import Thresholds
from evaluation.frames.series import Grouping


def sides_of(
    grouping: Grouping,
    base_size: int,
    thresholds: Thresholds | None,
    newest_only: tuple[bool, bool],
    left_out: Counter[str],
) -> tuple[Side, Side]:
    """Splits the frame into the base, its first `base_size` evaluations, and the target.

    `newest_only` says for each side whether to keep only the newest commit of each benchmark
    and, for the target, of each job.
    """
    rows = grouping.frame.rows("status", "accuracy", "uncommitted")
    rows = rows.with_columns(series_of(grouping, rows["evaluation"]))
    is_base = pl.col("evaluation") < base_size
    base, target = (
        _one_version(grouping, in_order(grouping.frame, rows.filter(own)), newest, left_out)
        for own, newest in zip((is_base, ~is_base), newest_only, strict=True)
    )
    if newest_only[1]:
        target = _without_dropped(grouping, target)
    target = _without_successes_that_ended(grouping, target)
    # What already fails at the end of the base is not the target's doing, although it once ran.
    broken = failing(grouping, base, ("failed", "skipped"))["series"]
    if len(broken):
        both = pl.concat([base, target.filter(status="ok")])
        both = both.with_columns(benchmark=grouping.groups(both["evaluation"], without=["cpu"]))
        is_broken = pl.col("series").is_in(broken.implode())
        fails_again = pl.col("series").is_in(target.filter(status="failed")["series"].implode())
        is_still_broken = (is_broken.any() & is_base.all()).over("benchmark") | (
            is_broken & fails_again
        )
        kept = both.filter(is_base, ~is_still_broken | (pl.col("status") != "ok"))
        base = kept.drop("benchmark")
    return Side.of(grouping, base, thresholds, is_base=True), Side.of(
        grouping, target, thresholds, is_base=False
    )


def _one_version(
    grouping: Grouping, rows: pl.DataFrame, newest_only: bool, left_out: Counter[str]
) -> pl.DataFrame:
    """The rows that count for a side: with `newest_only`, each benchmark's newest commit.

    Otherwise uncommitted changes count only for series that have no committed result.
    """
    if newest_only:
        # A branch's runners have one CPU today and another tomorrow; the benchmark is the same.
        benchmark = grouping.groups(rows["evaluation"], without=["cpu"])
        return rows.filter(pl.col("place") == pl.col("place").max().over(benchmark))
    if not rows["uncommitted"].count():
        return rows
    is_committed = pl.col("uncommitted").is_null()
    kept = rows.filter(is_committed | ~is_committed.any().over("series"))
    left_out["evaluation{s} of uncommitted changes"] += len(rows) - len(kept)
    return kept


def _without_dropped(grouping: Grouping, rows: pl.DataFrame) -> pl.DataFrame:
    """Leaves out the results of commits before the newest that their job has measured.

    A benchmark that this commit no longer runs is then missing, while a job that has not reached
    the branch's newest commit keeps its own.
    """
    job = grouping.labels(rows["evaluation"], JOB).drop("evaluation")
    hardware = grouping.labels(rows["evaluation"], ("gpu", "arch")).drop("evaluation")
    labelled = grouping.frame.labelled(rows, "commit", "gpu", "arch").hstack(job.get_columns())
    place = pl.col("place")
    is_a_commit = pl.col("commit").is_not_null() & pl.col("uncommitted").is_null()
    newest = place.filter(is_a_commit).max().fill_null(0)
    # A failure may not know its GPU, so a later commit on any GPU takes its place.
    may_be_anywhere = (pl.col("status") != "ok") & pl.col("gpu").is_in(UNKNOWN_GPU)
    of_its_job = (
        pl.when(may_be_anywhere)
        .then(newest.over(job.columns or pl.lit(0)))
        .otherwise(newest.over([*job.columns, *hardware.columns] or pl.lit(0)))
    )
    return labelled.filter(place >= of_its_job).select(rows.columns)


def _without_successes_that_ended(grouping: Grouping, rows: pl.DataFrame) -> pl.DataFrame:
    """Leaves only the failures of each series that fails at the end, although it once ran."""
    failures = failing(grouping, rows, ("failed",))
    if failures.is_empty():
        return rows
    failures = failures.join(rows.select("evaluation", own="series"), "evaluation").join(
        rows.select(last="evaluation", last_batch="batch"), "last"
    )
    # A failure that lost its batch size does not undo the sizes that were recorded along with it.
    ended = failures.filter(
        (pl.col("own") == pl.col("series")) | (pl.col("batch") != pl.col("last_batch"))
    )
    has_ended = pl.col("series").is_in(ended["series"].implode())
    return rows.filter(~has_ended | (pl.col("status") != "ok"))
