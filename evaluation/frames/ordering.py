"""Commit order: which results are of earlier code, whenever they were measured."""

import polars as pl

from evaluation.frames.frame import Frame
from evaluation.frames.series import full_hashes, runs
from writers.distinct import counting

_LABELS = ("created_at", "committed_at", "commit_depth")
_oldest_first = -pl.col("evaluation").cast(pl.Int64)


def commit_order(frame: Frame, numbers: pl.Series) -> pl.Series:
    """The `place` of each of these evaluations, counted from 0. A greater place is later.

    A commit's results share a place, and so do those of a run without a commit. The order is git's
    where it is known, else that in which the commits were first seen among these evaluations.
    Uncommitted changes get places of their own, straight after their commit's.
    """
    labels = {name: frame.label(name, numbers) for name in _LABELS}
    commits = full_hashes(frame.label("commit", numbers))
    points = commits.to_physical().cast(pl.Int64)
    if commits.has_nulls():
        points = points.fill_null(-1 - runs(frame, numbers).cast(pl.Int64))
    rows = pl.DataFrame({"evaluation": numbers, "point": points} | labels)
    ordered = (
        rows.group_by("point")
        .agg(
            pl.min("created_at"),
            pl.min("committed_at"),
            pl.max("commit_depth"),
            pl.max("evaluation"),
        )
        .with_columns(time=pl.coalesce("committed_at", "created_at"))
        .sort("commit_depth", "time", "created_at", _oldest_first, nulls_last=True)
    )
    in_order = ordered["point"].gather(_by_time_within_gits_order(ordered))
    places = points.replace_strict(in_order, counting(len(in_order)))
    edits = frame.label("uncommitted", numbers)
    places = _with_edits_apart(rows, places, edits) if edits.count() else places
    return places.cast(pl.UInt32).alias("place")


def _by_time_within_gits_order(points: pl.DataFrame) -> pl.Series:
    """The order of the points, as positions. They are given by depth, with unknown depths last.

    A committer's clock may be wrong, and a rebase gives many commits one time. So the commits of
    known depth swap times until they are in git's order, and the others fall in between them.
    """
    times, known = points["time"], points["commit_depth"].count()
    return pl.concat([times[:known].sort(), times[known:]]).rank("ordinal").arg_sort()


def _with_edits_apart(rows: pl.DataFrame, places: pl.Series, edits: pl.Series) -> pl.Series:
    rows = rows.with_columns(place=places, edit=edits)
    rows = rows.with_columns(
        pl.min("created_at").over("place", "edit"), pl.max("evaluation").over("place", "edit")
    )
    order = pl.struct("place", pl.col("edit").is_not_null(), "created_at", _oldest_first)
    return rows.select(order.rank("dense") - 1).to_series()
