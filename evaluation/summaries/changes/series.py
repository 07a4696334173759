"""Every run of a series in commit order, beside the level and the noise that it is judged by."""

from typing import Any

import numpy as np
import polars as pl

from evaluation.comparison.changepoints import levels_between
from evaluation.comparison.deciding import decided
from evaluation.comparison.lines import MainLine
from evaluation.comparison.points import RESULT, in_order, run_figures, series_of
from evaluation.comparison.standing import steps
from evaluation.comparison.thresholds import Thresholds
from evaluation.errors import InputError
from evaluation.frames.columns import placed
from evaluation.frames.frame import Evaluations
from evaluation.frames.series import Ignored
from evaluation.summaries.columns import BY_METRIC, base_columns, in_own_unit
from evaluation.summaries.notes import LeftOut
from evaluation.summaries.tables import finished, successful
from writers import Column, Table
from writers.display import first_few

_COLUMNS = (
    *(Column(key, str) for key in ("name", "metric", "unit")),
    *base_columns("commit", "branch", "run_id", "created_at"),
    in_own_unit("median"),
    in_own_unit("figure", label="judged by"),
    *map(in_own_unit, ("level", "noise_low", "noise_high", "accepted")),
    *(Column(key, bool) for key in ("starts_level", "on_main_line")),
    *base_columns("id"),
    Column("position", extra=True),
)
_LOOK: dict[str, Any] = BY_METRIC | {
    "brief": "commit name metric branch run_id created_at median figure level accepted",
    "optional": "run_id created_at figure branch metric name accepted",
}
_TREND = [*RESULT, "unit"]
_FEWEST_FOR_NOISE = 5
_BAND_IN_MEDIAN_MOVES = 2.05
"""With normal noise, 95% of runs lie within this many median run-to-run moves of their level."""


def series(
    evaluations: Evaluations,
    *,
    metric: str | None = None,
    threshold: str | float | Thresholds | None = None,
    ignore: Ignored = (),
    branch: str | None = None,
) -> Table:
    """A row for each benchmark, metric and run, the oldest first. Other branches have no level."""
    line = MainLine.of(evaluations, threshold, ignore, branch)
    frame, left_out = line.frame, LeftOut()
    ran = successful(frame, left_out).drop("status")
    rows = in_order(frame, ran.with_columns(series_of(line.grouping, ran["evaluation"])))
    rows = rows.with_columns(
        on_main_line=pl.col("evaluation").is_in(line.rows["evaluation"].implode())
    )
    # A commit may have been measured on its branch and on the main line under one run id.
    rows = rows.with_columns(run=2 * pl.col("run") + pl.col("on_main_line"))
    points = _of_metric(run_figures(frame, rows, each_dimension=True), metric)
    points = left_out.unless(
        pl.col("figure").is_not_null(), points, "result{s} with no finite value"
    )
    points = points.join(rows["evaluation", "order", "on_main_line"], "evaluation")
    points = _positioned(points.join(_levels(line, metric), ["evaluation", "metric"], "left"))
    points = points.with_columns(line.grouping.names(points["series"]), _accepted(line, points))
    points = points.with_columns(pl.col("starts_level").fill_null(False))
    points = points.sort(
        "name", "series", pl.col("metric") != "duration", "metric", "unit", "position"
    )
    return finished(frame, _COLUMNS, points, line.notes + left_out.notes(), Table, **_LOOK)


def _of_metric(points: pl.DataFrame, metric: str | None) -> pl.DataFrame:
    names = sorted(points["metric"].unique())
    if metric and names and metric not in names:
        raise InputError(f"Those results have no metric {metric!r}. They have: {first_few(names)}")
    return points.filter(metric=metric) if metric else points


def _levels(line: MainLine, metric: str | None) -> pl.DataFrame:
    """For each `evaluation` and `metric` on the main line, its `position`, `level` and noise."""
    trends = _with_young_levels(line)
    found = [
        pl.DataFrame({"evaluation": trend["evaluations"]} | _level_columns(trend))
        .with_row_index("position")
        .with_columns(metric=pl.lit(trend["metric"]))
        for trend in (trends.filter(metric=metric) if metric else trends).iter_rows(named=True)
    ]
    schema: dict[str, Any] = {
        "position": pl.Float64,
        "evaluation": pl.UInt32,
        **dict.fromkeys(("level", "noise_low", "noise_high"), pl.Float64),
        "starts_level": pl.Boolean,
        "metric": pl.Categorical(),
    }
    levels = pl.concat(found).cast(pl.Schema(schema)) if found else pl.DataFrame(schema=schema)
    return levels.with_columns(pl.col("noise_low", "noise_high").fill_nan(None))


def _with_young_levels(line: MainLine) -> pl.DataFrame:
    """The trends, with a new level added at the first run of each regression.

    A regression can be too recent to be a change point, which takes several runs to detect.
    """
    trends = line.trends.with_row_index("trend")
    judged = trends.filter(pl.col("figures").list.len() > 1, pl.col("better").is_not_null())
    batches = placed(line.rows["batch"].to_frame(), line.rows["evaluation"], line.frame.size)
    starts = [set(each) for each in trends["starts"].to_list()]
    for step in steps(judged, batches["batch"])[0]:
        starts[judged["trend"][step.trend]].add(step.start)
    return trends.with_columns(starts=pl.Series(map(sorted, starts), dtype=pl.List(pl.UInt32)))


def _level_columns(trend: dict[str, Any]) -> dict[str, Any]:
    figures, starts = np.array(trend["figures"]), trend["starts"]
    level = np.repeat(levels_between(figures, starts), np.diff([0, *starts, len(figures)]))
    # Noise grows with the level, unless that is zero somewhere.
    size = np.abs(level) if level.all() else np.ones(len(level))
    moves = np.delete(np.abs(np.diff(figures)) / size[1:], [start - 1 for start in starts])
    typical = np.median(moves) if len(moves) >= _FEWEST_FOR_NOISE - 1 else np.nan
    reach = _BAND_IN_MEDIAN_MOVES * typical * size
    return {
        "level": level,
        "noise_low": level - reach,
        "noise_high": level + reach,
        "starts_level": np.isin(np.arange(len(figures)), starts),
    }


def _positioned(points: pl.DataFrame) -> pl.DataFrame:
    """Gives each run of another branch a `position`, spread evenly between main-line runs."""
    position, gap = pl.col("position"), [*_TREND, "after"]
    points = points.sort("order", ~pl.col("on_main_line"))
    points = points.with_columns(after=position.forward_fill().over(_TREND).fill_null(-1))
    is_apart = position.is_null()
    share = (is_apart.cum_sum() / (is_apart.sum() + 1)).over(gap)
    return points.with_columns(position.fill_null(pl.col("after") + share))


def _accepted(line: MainLine, points: pl.DataFrame) -> pl.Series:
    """The accepted level, for the runs since it was measured."""
    found = decided(line.frame, points, line.frame.decisions)
    measured_at = line.frame.label("created_at", points["evaluation"])
    return found.select(pl.when(pl.col("accepted_at") <= measured_at).then("accepted")).to_series()
