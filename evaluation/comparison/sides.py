"""One side of a comparison: the recent runs of each series, pooled, and what failed."""

from functools import partial
from typing import Any

import attrs
import numpy as np
import polars as pl

from evaluation.comparison.histories import lasting_start, level_starts
from evaluation.comparison.noise import RECENT_RUNS, Values
from evaluation.comparison.points import RESULT, is_speed, quiet_figure, run_figures
from evaluation.comparison.thresholds import Thresholds, is_exceeded, matters
from evaluation.frames.pooling import in_portions, pooled
from evaluation.frames.quality import are_quality
from evaluation.frames.series import Grouping
from evaluation.frames.statistics import described
from evaluation.model.decisions import ACCURACY

FIGURES = ("count", "mean", "median", "stddev")
_QUANTILES = ("p5", "p90", "p95")
_FEWEST_FOR_A_STEP, _FEWEST_RUNS_TO_CHANGE = 3, 6
# Samples are disturbed if the slow ones, or the usual ones, are this far from the quick ones.
_SLOW_SAMPLES, _USUAL_SAMPLES = 1.25, 1.1

_order = pl.col("order")


@attrs.frozen
class Side:
    grouping: Grouping
    ran: pl.DataFrame
    """Each recent `evaluation` that succeeded, with its `series` and the columns of `in_order`."""
    points: pl.DataFrame
    """The rows of `run_figures` since the last change of level, with their `order` and `batch`."""
    results: pl.DataFrame
    """For each `series` and `metric`, the pooled statistics of its runs at the current level.

    `runs` counts them, and `since` is the `order` of the first. `changed_at` is when the level last
    changed or, if that is too long ago to tell, may have. `odd_unit` is a unit of another dimension
    in which the metric was also recorded.
    """
    failures: pl.DataFrame
    """For each `series`, its newest `evaluation` that failed or was skipped."""
    newest: pl.DataFrame
    """Each `series` and `metric` of the newest run of its framework and suite."""

    @classmethod
    def of(
        cls, grouping: Grouping, rows: pl.DataFrame, thresholds: Thresholds | None, *, is_base: bool
    ) -> "Side":
        """`rows` are as `in_order` gives them. Without `thresholds`, no change of level is sought."""
        rows = rows.sort(-_order.cast(pl.Int64), "evaluation")
        ran, failures = rows.filter(status="ok"), rows.filter(pl.col("status") != "ok")
        if thresholds:
            ran = ran.filter(_order.rank("dense", descending=True).over("series") <= RECENT_RUNS)
        runs = ran.unique("run").select("run", "order", "place", "batch", "started")
        points = run_figures(grouping.frame, ran).join(runs, "run").sort(*RESULT, "order")
        windows = _windows(grouping, points, thresholds, is_base)
        pools = _pooled(grouping, ran, windows, (*FIGURES, *_QUANTILES, "not_finite"))
        results = (
            pools.with_columns(odd_unit=pl.col("unit").shift(-1).over(RESULT))
            .unique(RESULT, keep="first", maintain_order=True)
            .pipe(_with_quiet_figures)
        )
        verdicts = ran.drop_nulls("accuracy").unique("series", keep="first")
        verdicts = verdicts.select(
            "evaluation", "accuracy", "series", "batch", metric=pl.lit(ACCURACY, pl.Categorical)
        )
        results = pl.concat([results, verdicts], how="diagonal").sort(
            "evaluation", maintain_order=True
        )
        points = points.join(windows[[*RESULT, "since"]], RESULT).filter(_order >= pl.col("since"))
        failures = failures.unique("series", keep="first", maintain_order=True)
        newest = _in_newest_run(grouping, results, failures)
        failures = failures["series", "evaluation"]
        return cls(grouping, ran, points.drop_nulls("figure"), results, failures, newest)

    def samples(self, results: pl.DataFrame) -> pl.Series:
        """The samples of some of this side's results, read on demand because all would be too many."""
        windows = results.select(*RESULT, "since").unique()
        pools = _pooled(self.grouping, self.ran, windows, ("samples",))
        on = [*RESULT, "dimension"]
        return results[on].join(pools, on, "left", maintain_order="left")["samples"]

    def by_run(self, results: pl.DataFrame) -> pl.DataFrame:
        """The figures of some of its results with each run's median as one sample."""
        medians = described(self.points.group_by(RESULT).agg(samples="median"))
        found = results[RESULT].join(medians, RESULT, "left", maintain_order="left")
        value = pl.when(are_quality(results)).then("mean").otherwise("median")
        return found.with_columns(value=value)


def _windows(
    grouping: Grouping, points: pl.DataFrame, thresholds: Thresholds | None, is_base: bool
) -> pl.DataFrame:
    """For each result, its `runs` since its last change of level, and its newest `batch`."""
    known = pl.col("figure").is_not_null()
    windows = points.group_by(RESULT).agg(
        pl.col("order", "place", "started", "figure").filter(known),
        pl.col("evaluation", "unit", "better", "batch").last(),
        first=_order.first(),
    )
    figures, start = pl.col("figure").list, pl.col("start")
    windows = windows.with_columns(start=pl.lit(None, pl.Int64))
    may_change = windows["figure"].list.len() >= (
        _FEWEST_FOR_A_STEP if is_base else _FEWEST_RUNS_TO_CHANGE
    )
    if thresholds and may_change.any():
        named = windows.with_columns(grouping.names(windows["series"]))
        limits = windows.with_row_index("at").hstack(thresholds.of(grouping.frame, named))
        moving = limits.filter(may_change, is_exceeded(figures.min(), figures.max(), 0.5))
        values = [each.to_numpy() for each in moving["figure"]]
        starts = level_starts(values, moving)
        if is_base:
            facts = moving["place", "better", "fraction", "amount"].iter_rows(named=True)
            for window, series, own in zip(facts, values, starts, strict=True):
                own += _newest_step(window, series, own)
        found = zip(values, starts, strict=True)
        last = pl.Series(
            [lasting_start(*each) if each[1] else None for each in found], dtype=pl.Int64
        )
        windows = windows.with_columns(windows["start"].scatter(moving["at"], last))
    is_cut_short = pl.when(figures.len() >= RECENT_RUNS)
    return windows.select(
        *RESULT,
        "batch",
        since=pl.coalesce(_order.list.get(start), "first"),
        changed_at=pl.col("started").list.get(start.fill_null(is_cut_short.then(0))),
        runs=figures.len() - start.fill_null(0),
    )


def _newest_step(window: dict[str, Any], figures: Values, starts: list[int]) -> list[int]:
    """Where a level that is too young for a change point begins, in a list; else empty.

    It is the newest two runs, if both are twice the threshold from the level before. In a history
    too short for any change point it may also be the newest commit. Among several commits, a slower
    one may only have been disturbed, so that is no step.
    """
    is_far = partial(matters, 2 * window["fraction"], 2 * window["amount"])
    earlier, (one, other) = figures[max(starts, default=0) : -2], figures[-2:]
    if len(earlier) >= 2:
        level = np.median(earlier)
        if is_far(level, one) and is_far(level, other) and (one > level) == (other > level):
            return [len(figures) - 2]
    if len(figures) >= _FEWEST_RUNS_TO_CHANGE:
        return []
    places = window["place"]
    start = places.index(places[-1])
    before, after = figures[start - 1], figures[start]
    is_gain = window["better"] == ("lower" if after < before else "higher")
    has_moved = start > 0 and is_far(before, after)
    return [start] if has_moved and (is_gain or len(set(places)) == 2) else []


def _pooled(
    grouping: Grouping, ran: pl.DataFrame, windows: pl.DataFrame, columns: tuple[str, ...]
) -> pl.DataFrame:
    """Pools each result's evaluations `since` its window began. A series' metrics may differ in that."""
    turns = windows.with_columns(turn=pl.col("since").rank("dense").over("series"))
    found = []
    for some in turns.partition_by("turn", include_key=False) or [windows]:
        rows = ran.join(some["series", "since"].unique(), "series").filter(
            _order >= pl.col("since")
        )
        portions = in_portions(rows.select("evaluation", group="series").sort("group"))
        pools = pl.concat(
            pooled(grouping.frame, each, (*columns, "dimension")) for each in portions
        )
        found.append(pools.rename({"group": "series"}).join(some, RESULT, maintain_order="left"))
    return pl.concat(found)


def _with_quiet_figures(results: pl.DataFrame) -> pl.DataFrame:
    quiet, value = pl.col("quiet"), pl.col("value")
    is_disturbed = is_speed(results["unit"]) & pl.any_horizontal(
        pl.col("p90") > _SLOW_SAMPLES * pl.col("p5"),
        pl.max_horizontal(quiet, value) > _USUAL_SAMPLES * pl.min_horizontal(quiet, value),
    )
    results = results.with_columns(quiet=quiet_figure(results["unit"]))
    return results.with_columns(is_disturbed=is_disturbed).drop(_QUANTILES)


def _in_newest_run(
    grouping: Grouping, results: pl.DataFrame, failures: pl.DataFrame
) -> pl.DataFrame:
    status = failures.select("series", "batch", metric=pl.lit(None, pl.Categorical))
    everything = pl.concat([results[status.columns], status])
    job = grouping.labels(everything["series"], ("framework_name", "suite")).drop("evaluation")
    newest = pl.col("batch").max().over(job.columns or pl.lit(0))
    return everything.hstack(job.get_columns()).filter(pl.col("batch") == newest)[RESULT]
