"""Choosing among rows: the latest, those that are quick enough, and the best."""

import re

import polars as pl

from evaluation.frames.ordering import commit_order
from evaluation.frames.series import SETUP, Grouping
from evaluation.model import values
from evaluation.summaries.notes import LeftOut
from writers import units

_NO_TAIL = "Where a harness gave no 99th percentile or maximum, its one figure is bounded."

_age = pl.col("age")


def only_latest(grouping: Grouping, numbers: pl.Series) -> pl.Series:
    """The evaluations of each series' and setup's newest commit or run."""
    rows = _with_ages(grouping, numbers, grouping.groups(numbers, *SETUP))
    return rows.filter(_age == _age.min().over("group"))["evaluation"]


def current_sweeps(grouping: Grouping, numbers: pl.Series, left_out: LeftOut) -> pl.Series:
    """The evaluations of each sweep's newest commit, so that all its sizes ran the same code.

    Without commits, each size may have had a run of its own. A run then counts until a newer one
    has measured any of its sizes again.
    """
    rows = _with_ages(grouping, numbers, grouping.groups(numbers, without=["batch_size"]))
    commits = grouping.frame.label("commit", numbers)
    rows = rows.with_columns(
        has_commit=commits.is_not_null() & ("commit" not in grouping.ignored),
        is_repeated=_age > _age.min().over(grouping.groups(numbers, "framework_version")),
    )
    predates_commits = (_age > pl.when("has_commit").then(_age).min().over("group")).fill_null(
        False
    )
    is_superseded = pl.col("is_repeated").any().over("group", "age") | predates_commits
    is_newest = _age == _age.min().over("group")
    is_current = pl.when("has_commit").then(is_newest).otherwise(~is_superseded)
    return left_out.unless(is_current, rows, "evaluation{s} of older commits or runs")["evaluation"]


def _with_ages(grouping: Grouping, numbers: pl.Series, groups: pl.Series) -> pl.DataFrame:
    """Gives each evaluation an `age`, which grows going back in commit order.

    When a commit was run does not matter.
    """
    versions = grouping.versions(numbers)
    rows = pl.DataFrame({"evaluation": numbers, "group": groups, "version": versions})
    if "commit" in grouping.ignored:
        return rows.with_columns(age=0)
    rows = rows.with_columns(age=-commit_order(grouping.frame, numbers).cast(pl.Int64))
    # One run id may cover several files, and results with neither commit nor run are one version.
    first, last = _age.max().over("version"), _age.min().over("group", "version")
    return rows.with_columns(age=pl.when(pl.col("version").is_null()).then(last).otherwise(first))


def microseconds(latency: str | float) -> float:
    typed = re.fullmatch(r"(\d+\.?\d*|\.\d+) *(\S*)", str(latency).strip())
    if not typed or (scale := units.factor(typed[2] or "ms", "us")) is None:
        values.refuse("max_latency", "milliseconds, or a time such as '1.5 s'", latency)
    return float(typed[1]) * scale


def within(longest: float, rows: pl.DataFrame, left_out: LeftOut, notes: list[str]) -> pl.DataFrame:
    is_within = pl.coalesce("p99", "longest", "duration") <= longest
    rows = left_out.unless(is_within, rows, "configuration{s} not within the maximum latency")
    notes += [_NO_TAIL] * rows.select(pl.coalesce("p99", "longest").has_nulls()).item()
    return rows


def best(grouping: Grouping, rows: pl.DataFrame) -> pl.DataFrame:
    """The row with the highest throughput among those that did the same work on the same device."""
    also = "framework_version", "working_cpu", rows["throughput_unit"]
    work = grouping.groups(rows["evaluation"], *also, without=["batch_size", "cpu"])
    rank = pl.col("throughput").fill_null(0).rank("ordinal", descending=True)
    return rows.filter(rank.over(work) == 1)
