"""The points of a series: one figure for each run, which is what the judge and change points read."""

import polars as pl

from evaluation.frames.frame import Frame
from evaluation.frames.ordering import commit_order
from evaluation.frames.pooling import in_portions, pooled
from evaluation.frames.quality import dimensions_among, with_percent_signs
from evaluation.frames.series import Grouping, runs
from writers import units
from writers.distinct import mapped
from writers.unit_columns import sizes

RESULT = ["series", "metric"]
"""The columns that identify a result."""


def series_of(grouping: Grouping, numbers: pl.Series) -> pl.Series:
    """As `Grouping.groups`, except that the results of a GPU carry on when its host's CPU changes."""
    return grouping.groups(numbers, "working_cpu", without=["cpu"]).alias("series")


def in_order(frame: Frame, rows: pl.DataFrame) -> pl.DataFrame:
    """Adds each evaluation's `run`, its commit's `place`, when the run `started`, and `order`.

    `order` counts the runs by commit and then by time. `batch` is the same for what was recorded
    together: a run, or the results of one commit that name no run.
    """
    numbers = rows["evaluation"]
    rows = frame.labelled(rows, "run_id", "commit", "created_at").with_columns(
        runs(frame, numbers), commit_order(frame, numbers)
    )
    started = (
        rows.group_by("run")
        .agg(pl.col("place", "run_id", "commit").first(), started=pl.min("created_at"))
        .sort("place", "started", "run", descending=[False, False, True])
        .with_row_index("order")
        .select("run", "order", "started", batch=pl.col("order").max().over("run_id", "commit"))
    )
    rows = rows.drop("run_id", "commit", "created_at")
    return rows.join(started, "run", "left", maintain_order="left")


def is_speed(unit: pl.Series) -> pl.Series:
    """Whether each is a time or a rate: what a busy or a slow machine changes."""
    return mapped(unit, _is_speed, pl.Boolean)


def _is_speed(unit: str) -> bool:
    return units.parse(unit).dimension.split("/")[-1] == "time"


def quiet_figure(unit: pl.Series) -> pl.Expr:
    """The figure to judge by: the 5th percentile of a time, the 95th of a rate, else the value.

    A busy machine only ever adds time, so the quickest samples say most about the code.
    """
    speeds = set(filter(_is_speed, unit.unique().drop_nulls()))
    times = {each for each in speeds if units.parse(each).dimension == "time"}
    is_time, is_rate = (unit.is_in(list(each)) for each in (times, speeds - times))
    quiet = pl.when(is_time, better="lower").then("p5").when(is_rate).then("p95")
    return pl.coalesce(quiet, "value")


def run_figures(frame: Frame, rows: pl.DataFrame, each_dimension: bool = False) -> pl.DataFrame:
    """A row for each `series`, `metric` and `run` of these evaluations, in the order of `rows`.

    It has the run's newest `evaluation`, its `median` and the `figure` by which it is judged. Both
    are in the `unit` of the series' newest result, and empty if they cannot be converted to that.
    With `each_dimension`, figures are instead in the newest unit of their own dimension. For a
    quality metric, both figures are the mean.
    """
    first_row = pl.col("row").min().over("series", "run")
    groups = rows.with_row_index("row").select("evaluation", group=first_row).sort("group")

    def figures(portion: pl.DataFrame) -> pl.DataFrame:
        pools = pooled(frame, portion, ("p5", "p95"))
        pools = pools.with_columns(figure=quiet_figure(pools["unit"]))
        found = pools.select("evaluation", "metric", "unit", "better", "figure", median="value")
        return found.hstack(rows["series", "run"][pools["group"]])

    found = pl.concat(map(figures, in_portions(groups)))
    found = with_percent_signs(found, RESULT, "median")
    if found.group_by("metric").agg(pl.n_unique("unit"))["unit"].max() in (1, None):
        return found
    found = found.with_row_index("at").sort("evaluation", maintain_order=True)
    found = found.with_columns(sizes(found["unit"]), dimensions_among(found, RESULT, "median"))
    size, dimension = pl.col("size"), pl.col("dimension")
    alike = [*RESULT, "dimension"] if each_dimension else RESULT
    factor = pl.when(dimension == dimension.first()).then(size / size.first()).over(alike)
    found = found.with_columns(
        pl.col("median", "figure") * factor, pl.col("unit", "better").first().over(alike)
    )
    return found.sort("at").drop("at", "size", "dimension")
