"""Change points: where each series moved to a new level."""

from datetime import datetime
from typing import Any

import attrs
import polars as pl

from evaluation.comparison.changepoints import levels_between
from evaluation.comparison.lines import MainLine
from evaluation.comparison.thresholds import Thresholds
from evaluation.comparison.verdicts import by_direction, relative_change
from evaluation.frames.columns import placed
from evaluation.frames.frame import Evaluations, Frame
from evaluation.frames.series import Ignored
from evaluation.summaries.changes.columns import COMMITS
from evaluation.summaries.columns import in_own_unit
from evaluation.summaries.notes import LeftOut
from evaluation.summaries.tables import finished, without_failures
from writers import Column, Table

_COLUMNS = (
    *(Column(key, str) for key in ("name", "metric", "unit")),
    Column("created_at", datetime, label="time (UTC)"),
    *COMMITS,
    *(in_own_unit(level, label=f"level {level}") for level in ("before", "after")),
    Column("change", unit="+%"),
    Column("verdict", str),
    Column("run_id", str, label="run"),
    Column("previous_run_id", str),
    Column("key", str),
)
_LOOK: dict[str, Any] = {
    "brief": "name metric created_at commit previous_commit before after change verdict",
    "optional": "previous_commit created_at",
    "identity": {"name": ("key", "model_name"), "metric": ()},
    "details": "commit run_id created_at",
}
_SHOWN_IF_FLAT = 2


@attrs.define(repr=False)
class History(Table):
    trends: pl.DataFrame = attrs.Factory(pl.DataFrame)
    """For charts: the series that changed, or else the main ones, with lists of their points."""


def history(
    evaluations: Evaluations,
    *,
    threshold: str | float | Thresholds | None = None,
    ignore: Ignored = (),
    branch: str | None = None,
) -> Table:
    """The change points on the main line, newest first."""
    return history_of(MainLine.of(evaluations, threshold, ignore, branch))


def history_of(line: MainLine) -> History:
    frame, rows, trends, left_out = line.frame, line.rows, line.trends, LeftOut()
    without_failures(rows["status"].to_frame(), left_out)
    left_out.update(line.left_out)
    notes = line.notes + left_out.notes()
    shown, lengths = trends.filter(pl.col("starts").list.len() > 0), trends["figures"].list.len()
    if shown.is_empty():
        longest = max(lengths.unique(), default=0)
        notes.append(f"No change point in {len(trends):,} series of up to {longest:,} runs.")
        main = trends.filter(lengths > 1).drop_nulls("better")
        shown = main.sort(pl.col("metric") != "duration", maintain_order=True)[:_SHOWN_IF_FLAT]
    runs = placed(rows["started", "order"], rows["evaluation"], frame.size)
    shown = _with_levels(frame, shown, runs)
    changes = _changes(frame, shown, runs)
    return finished(frame, _COLUMNS, changes, notes, History, trends=shown, **_LOOK)


def _with_levels(frame: Frame, trends: pl.DataFrame, runs: pl.DataFrame) -> pl.DataFrame:
    """Adds to each trend the median of each level, and the time, commit and id of each run.

    `runs` has a row for each evaluation, by its number.
    """
    levels = [
        levels_between(figures.to_numpy(), starts.to_list())
        for figures, starts in zip(trends["figures"], trends["starts"], strict=True)
    ]
    points = trends["evaluations"].to_frame().with_row_index("at").explode("evaluations")
    labels = [frame.label(name, points["evaluations"]) for name in ("commit", "id")]
    points = points.hstack(runs[points["evaluations"]]).hstack(labels)
    by_trend = points.group_by("at", maintain_order=True)
    lists = by_trend.agg(times="started", commits="commit", ids="id").drop("at")
    return trends.hstack(lists).with_columns(levels=pl.Series(levels, dtype=pl.List(pl.Float64)))


def _changes(frame: Frame, trends: pl.DataFrame, runs: pl.DataFrame) -> pl.DataFrame:
    starts, before, after = pl.col("starts"), pl.col("before"), pl.col("after")
    rows = (
        trends.filter(starts.list.len() > 0)
        .select(
            *("name", "metric", "unit", "better", "evaluation", "series"),
            run=pl.col("evaluations").list.gather(starts),
            previous=pl.col("evaluations").list.gather(starts - 1),
            before=pl.col("levels").list.head(starts.list.len()),
            after=pl.col("levels").list.slice(1),
        )
        .explode("run", "previous", "before", "after")
    )
    rows = rows.hstack(runs[rows["run"]].rename({"started": "created_at"}))
    for name in ("commit", "run_id"):
        previous = frame.label(name, rows["previous"]).alias(f"previous_{name}")
        rows = rows.with_columns(frame.label(name, rows["run"]), previous)
    rows = rows.with_columns(
        change=relative_change(before, after), verdict=by_direction(after - before)
    )
    size = pl.col("change").abs().fill_null(0)
    return rows.sort("order", size, descending=True, maintain_order=True)
