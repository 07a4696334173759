"""Matching the results of two sides.

A pair has a `series` and a `metric`. On each side it has the position of a result (`base`,
`target`), the evaluation that failed in its place (`base_failure`, `target_failure`), or neither.
"""

from collections.abc import Collection

import polars as pl

from evaluation.comparison import respellings
from evaluation.comparison.failures import LOST_BY_FAILURE, UNKNOWN_GPU
from evaluation.comparison.respellings import LENGTHS, PROCS
from evaluation.comparison.sides import Side
from evaluation.frames.columns import placed
from evaluation.frames.series import Grouping
from evaluation.model.decisions import ACCURACY, STATUS
from evaluation.model.evaluation import MATRIX_PARAMS

_MATRIX = tuple(f"params.{name}" for name in MATRIX_PARAMS)
LABELS = ("suite", "dataset", "params.pkg", *_MATRIX)
"""A result file often lacks these. Where only one side has one, the results may still pair."""

_HARDWARE = ("cpu", "gpu")
# Unmatched results are tried again with each of these sets of labels ignored in turn, and pair only
# if the match is unambiguous.
_LENIENCIES = ((), LABELS, ("cpu",), (*LABELS, "cpu"), _HARDWARE, LABELS + _HARDWARE)
_FOR_FAILURES = ((), LOST_BY_FAILURE, (*LOST_BY_FAILURE, *LABELS, *_HARDWARE, PROCS))
JOB = ("framework_name", "suite", *_MATRIX)
"""Benchmarks that differ in these are usually run by different jobs."""
_POSITIONS = ("series", "base", "target", "base_failure", "target_failure")


def pairs(base: Side, target: Side) -> pl.DataFrame:
    grouping = base.grouping
    before = base.results.select("series", "metric").with_row_index("base")
    after = target.results.select("series", "metric").with_row_index("target")
    found = _matches(grouping, before, after)
    if len(_unmatched(after, found, "target")):
        found += _respelt(grouping, before, after, found)
    before, after = _unmatched(before, found, "base"), _unmatched(after, found, "target")
    gone = _explained(grouping, before, target.failures).rename({"failure": "target_failure"})
    come = _explained(grouping, after, base.failures).rename({"failure": "base_failure"})
    failing = _unexplained(target, gone["target_failure"]).rename({"evaluation": "target_failure"})
    failing = failing.with_columns(base_failure=_failures_like(grouping, failing, base.failures))
    used = pl.concat([come["base_failure"], failing["base_failure"]])
    failed = _unexplained(base, used).rename({"evaluation": "base_failure"})
    empty = pl.DataFrame(schema=dict.fromkeys(_POSITIONS, pl.UInt32) | {"metric": pl.Categorical})
    everything = pl.concat([empty, *found, gone, come, failing, failed], how="diagonal")
    return _without_unexpected(everything.select(empty.columns), base, target)


def _matches(
    grouping: Grouping, before: pl.DataFrame, after: pl.DataFrame, *also_lenient: str
) -> list[pl.DataFrame]:
    whole, found = before, []
    for leniency in _LENIENCIES:
        if after.is_empty():
            break
        lenient = (*leniency, *also_lenient)
        if "cpu" in lenient and "gpu" not in lenient:
            # Hosted runners mix CPU models. A model that is new stands beside the newest other.
            old, new = _alike(grouping, lenient, whole, after)
            on_one_cpu = old.with_columns(cpu=grouping.frame.label("cpu", old["series"]))
            old = on_one_cpu.filter(
                pl.col("cpu").eq_missing(pl.col("cpu").first().over("like", "metric"))
            ).drop("cpu")
        else:
            old, new = _alike(grouping, lenient, before, after)
            new = new.unique(["like", "metric"], keep="none")
        old = old.unique(["like", "metric"], keep="none")
        found.append(matched := _agreeing(grouping, new.join(old, ["like", "metric"])).sort("base"))
        before, after = (
            _unmatched(before, [matched], "base"),
            _unmatched(after, [matched], "target"),
        )
    return found


def _unmatched(results: pl.DataFrame, found: list[pl.DataFrame], side: str) -> pl.DataFrame:
    for matched in found:
        results = results.join(matched, side, "anti", maintain_order="left")
    return results


def _respelt(
    grouping: Grouping, before: pl.DataFrame, after: pl.DataFrame, found: list[pl.DataFrame]
) -> list[pl.DataFrame]:
    """More matches, among the results that are not yet `found`. See `respellings`."""
    frame = grouping.frame
    old, new = _unmatched(before, found, "base"), _unmatched(after, found, "target")
    of_go = (
        respellings.at_one_procs(frame, old, before),
        respellings.at_one_procs(frame, new, after),
    )
    more = _matches(grouping, *of_go, PROCS)
    old, new = (
        side.filter(respellings.is_of(frame, side["series"], "vllm")) for side in (old, new)
    )
    if len(old) and len(new):
        old, new = _alike(grouping, LENGTHS, old, new)
        both = new.join(old, ["like", "metric"])
        close = both.filter(
            respellings.have_close_lengths(frame, both["series"], both["series_right"])
        )
        more.append(close.filter(pl.col("base").is_unique(), pl.col("target").is_unique()))
    return more


def _without_unexpected(rows: pl.DataFrame, base: Side, target: Side) -> pl.DataFrame:
    """A result is missing only if the base's newest run had it, in a job that the target ran."""
    is_absent = rows["target"].is_null() & rows["target_failure"].is_null()
    if not is_absent.any():
        return rows
    grouping, present = base.grouping, rows.filter(~is_absent)
    paired = present.select(series=base.results["series"].gather(present["base"]), metric="metric")
    present = pl.concat([present["series", "metric"], paired.drop_nulls()])
    absent = pl.concat(
        [
            rows.filter(is_absent).join(base.newest, ["series", "metric"], "semi"),
            rows.filter(is_absent, metric=STATUS).join(base.newest, "series", "semi"),
        ]
    )
    absent, on_any_cpu = _alike(grouping, ["cpu"], absent, present)
    absent = absent.join(on_any_cpu, ["like", "metric"], "anti").drop("like")
    jobs = [grouping.labels(each["series"], JOB).drop("evaluation") for each in (absent, present)]
    if jobs[0].width:
        absent = absent.hstack(jobs[0]).join(jobs[1], jobs[0].columns, "semi", nulls_equal=True)
    return pl.concat([rows.filter(~is_absent), absent.select(rows.columns)])


def _alike(
    grouping: Grouping, lenient: Collection[str], *tables: pl.DataFrame
) -> list[pl.DataFrame]:
    """Adds `like` to each table, which is equal for series that differ only in `lenient` labels."""
    if not lenient:
        return [table.with_columns(like="series") for table in tables]
    series = pl.concat([table["series"] for table in tables]).unique()
    if PROCS in lenient and "model_name" not in grouping.ignored:
        stems = respellings.without_procs(grouping.frame, series)
        groups = grouping.groups(series, stems, without=[*lenient, "model_name"])
    else:
        groups = grouping.groups(series, without=lenient)
    like = pl.DataFrame({"series": series, "like": groups})
    return [table.join(like, "series", "left", maintain_order="left") for table in tables]


def _agreeing(grouping: Grouping, joined: pl.DataFrame) -> pl.DataFrame:
    """Drops the pairs whose series both have one of `LABELS`, such as the suite, and differ in it."""
    ours, theirs = (grouping.labels(joined[name], LABELS) for name in ("series", "series_right"))
    return joined.filter(
        True, *((ours[name] == theirs[name]).fill_null(True) for name in ours.columns[1:])
    )


def _failures_like(grouping: Grouping, rows: pl.DataFrame, failures: pl.DataFrame) -> pl.Series:
    """For each row, the evaluation that failed in its series' place."""
    found = pl.repeat(None, len(rows), dtype=pl.UInt32, eager=True)
    for lenient in _FOR_FAILURES if len(rows) and len(failures) else ():
        asked, known = _alike(
            grouping, lenient, rows.select("series").with_row_index("at"), failures
        )
        matches = _agreeing(grouping, asked.join(known, "like"))
        # A failure may lack its GPU or batch size, but one that names another explains nothing.
        for label, unknown in (("gpu", UNKNOWN_GPU), ("batch_size", (0,))):
            ours, its = (
                grouping.frame.label(label, matches[at]) for at in ("series", "evaluation")
            )
            differ = (ours != its) & ~ours.is_in(unknown) & ~its.is_in(unknown)
            matches = matches.filter(~differ.fill_null(False) | (label in grouping.ignored))
        oldest = matches.group_by("at").agg(pl.max("evaluation"))
        found = found.fill_null(placed(oldest, oldest["at"], len(rows))["evaluation"])
    return found


def _explained(grouping: Grouping, alone: pl.DataFrame, failures: pl.DataFrame) -> pl.DataFrame:
    """Adds to one side's unmatched results the other side's `failure`, if there is one.

    A series that failed keeps only one of its results.
    """
    rows = alone.sort(~pl.col("metric").is_in(["duration", ACCURACY]), maintain_order=True)
    rows = rows.with_columns(failure=_failures_like(grouping, rows, failures))
    return rows.filter(pl.col("failure").is_null() | pl.col("series").is_first_distinct())


def _unexplained(side: Side, used: pl.Series) -> pl.DataFrame:
    """The failures that explain no unmatched result, except those whose series also has results."""
    unused = side.failures.filter(~pl.col("evaluation").is_in(used.drop_nulls().implode()))
    alone = unused.join(side.results, "series", "anti", maintain_order="left")
    return alone.with_columns(metric=pl.lit(STATUS, pl.Categorical))
