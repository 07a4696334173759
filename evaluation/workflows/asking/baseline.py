"""The history of a branch that a target is judged against."""

import polars as pl

from evaluation.frames.frame import Frame
from evaluation.frames.ordering import commit_order
from evaluation.frames.series import full_hashes
from evaluation.model.labelling.selection import Selection
from evaluation.model.points import Cut, Point
from evaluation.model.sources import Select, Source
from evaluation.workflows.asking.merge_base import MergeBase

PLACES = 30
"""How many commits of each benchmark's history are read, at least."""


def baseline(select: Select, selection: Selection, target: Frame) -> tuple[Frame, list[str]]:
    """Returns the history as a frame, which may be empty, and notes for the user.

    It has the newest `PLACES` commits of each of the target's benchmarks, with all their runs, and
    all of the branch's newest run. It has no results of uncommitted changes and none of the target's
    own, and in a git checkout it ends at the merge base of the branch and the target's commit.
    """
    end = MergeBase(selection.branch, latest_commit(target))
    found = select(selection)
    if isinstance(found, Source) and selection.limit is None:
        from evaluation.store.recent.history import recent_history
        from evaluation.store.results import Results

        assert isinstance(found, Results)
        # One place may turn out to be the target itself, stored under other ids.
        frame = recent_history(found, target, end.beyond, PLACES + 1)
    else:
        frame = Frame.of(found)
        frame.numbers = _committed_until(frame, end.beyond)
    frame.numbers = frame.numbers.filter(~frame.numbers.is_in(_copies(frame, target).implode()))
    return frame, end.notes()


def latest_commit(target: Frame) -> str | None:
    commits = target.label("commit", target.numbers)
    known = commits.gather(commit_order(target, target.numbers).arg_sort()).drop_nulls()
    return known[-1] if len(known) else None


def _committed_until(frame: Frame, cut: Cut) -> pl.Series:
    rows = frame.rows("commit", "uncommitted", "created_at", "committed_at")
    rows = rows.filter(pl.col("uncommitted").is_null())
    rows = rows.with_columns(full_hashes(rows["commit"]), commit_order(frame, rows["evaluation"]))
    places = rows.group_by("place", "commit").agg(pl.col("created_at", "committed_at").min())
    points = {Point(*facts): place for place, *facts in places.iter_rows()}
    beyond = [points[point] for point in cut(points)]
    return rows.filter(~pl.col("place").is_in(beyond))["evaluation"]


def _copies(frame: Frame, target: Frame) -> pl.Series:
    """The numbers of the evaluations in `frame` that are the target's own.

    A file that was imported with labels has other ids, so they also match by model, time and first
    metric.
    """
    labels = ["model_name", "created_at"]
    ours, theirs = frame.rows("id", *labels), target.rows("id", *labels)
    alike = ours.join(theirs, labels, "semi")["evaluation"]
    measured = _measured(frame, alike, labels)
    if len(alike):
        measured = measured.join(
            _measured(target, theirs["evaluation"], labels),
            [*labels, "metric", "value"],
            "semi",
            nulls_equal=True,
        )
    return pl.concat([ours.join(theirs, "id", "semi")["evaluation"], measured["evaluation"]])


def _measured(frame: Frame, numbers: pl.Series, labels: list[str]) -> pl.DataFrame:
    """Each evaluation's first metric."""
    metrics = frame.metrics(numbers, ("metric", "value")).unique("row", keep="first")
    return frame.labelled(metrics.with_columns(evaluation=numbers.gather(metrics["row"])), *labels)
