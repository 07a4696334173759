"""What is worse now on the main line than it used to be, however long ago that began."""

from collections.abc import Sequence
from datetime import datetime
from statistics import fmean, median, stdev
from typing import Any

import attrs
import polars as pl

from evaluation.comparison import ranks
from evaluation.comparison.deciding import decided, is_accepted
from evaluation.comparison.failures import failing, inaccurate, not_finite
from evaluation.comparison.lines import MainLine
from evaluation.comparison.noise import RECENT_RUNS
from evaluation.comparison.points import RESULT
from evaluation.comparison.remarks import decision_notes, failure_note, joined
from evaluation.comparison.retiring import is_gone
from evaluation.comparison.standing import CAN_BE_JUDGED, HAS_HISTORY, Step, steps
from evaluation.comparison.thresholds import Thresholds
from evaluation.comparison.verdicts import relative_change
from evaluation.errors import InputError
from evaluation.frames.columns import first_of, placed
from evaluation.frames.frame import Evaluations
from evaluation.frames.series import Grouping, Ignored
from evaluation.model.decisions import ACCURACY, STATUS
from evaluation.model.evaluation import ACCURATE
from evaluation.summaries.changes.columns import COMMITS, COMPARED
from evaluation.summaries.changes.explaining import moved_together
from evaluation.summaries.columns import BY_METRIC
from evaluation.summaries.notes import LeftOut
from evaluation.summaries.tables import finished
from writers import Column, Table
from writers.display import first_few

OPEN = ("failing", "confirmed", "new")
_STATES = (*OPEN, "accepted", "muted", "fixed", "gone")
_COLUMNS = (
    *(attrs.evolve(each, extra=each.key == "fails_check") for each in COMPARED if not each.hidden),
    *COMMITS,
    Column("created_at", datetime, label="since (UTC)"),
    Column("runs", int),
    Column("state", str),
    Column("run_id", str, label="run", extra=True),
    Column("better", str, hidden=True),
)
_LOOK: dict[str, Any] = BY_METRIC | {
    "brief": "commit previous_commit created_at name metric base target change runs state note",
    "optional": "previous_commit created_at note runs",
}
_FIGURES = [
    *("base", "target", "p_value", "noise", "base_figure", "target_figure"),
    *(f"{side}_{name}" for side in ("base", "target") for name in ("mean", "median", "stddev")),
]
_COUNTS = ("runs", "base_runs", "target_runs", "base_count", "target_count")
_SCHEMA: dict[str, Any] = (
    dict.fromkeys(("first", "previous", "level_began"), pl.UInt32)
    | dict.fromkeys(_FIGURES, pl.Float64)
    | dict.fromkeys(_COUNTS, pl.Int64)
    | {"is_fixed": pl.Boolean}
)


@attrs.define(repr=False)
class Regressions(Table):
    judged: int = 0
    """How many benchmarks had a history to be judged by."""
    not_judged: int = 0
    """How many others there are on the main line."""
    caveats: Sequence[str] = ()
    """What a check that passes has not shown."""

    def check(self) -> list[Any]:
        """The rows that should fail a build."""
        if not self.judged:
            raise InputError(
                "The check judged nothing: no benchmark has two runs on the main line, "
                "of a metric for which lower or higher is better."
            )
        return [row for row in self if row.fails_check]


def regressions(
    evaluations: Evaluations,
    *,
    threshold: str | float | Thresholds | None = None,
    ignore: Ignored = (),
    branch: str | None = None,
    all: bool = False,
) -> Table:
    """The newest first, and what began at one commit together. `all` adds those that are closed."""
    return regressions_on(MainLine.of(evaluations, threshold, ignore, branch), all)


def regressions_on(line: MainLine, all: bool) -> Regressions:
    frame, grouping, trends = line.frame, line.grouping, line.trends
    rows, notes = frame.labelled(line.rows, "accuracy"), list(line.notes)
    left_out = LeftOut(line.left_out)
    undirected = trends.filter(pl.col("better").is_null(), pl.col("starts").list.len() > 0)
    left_out["metric{s} that moved, for want of a direction"] += len(undirected)
    broken = _breakages(grouping, rows, trends)
    young = trends.select("series", HAS_HISTORY).group_by("series").agg(pl.any("figures"))
    left_out["benchmark{s} with only one run here"] += len(young.filter(~pl.col("figures")))
    by_number = placed(rows["batch", "place", "started"], rows["evaluation"], frame.size)
    found, shifts = steps(trends, by_number["batch"])
    slower = _slowdowns(trends, found)
    listed = _with_states(grouping, rows, by_number, pl.concat([slower, broken], how="diagonal"))
    checked = rows.drop_nulls("accuracy").filter(pl.col("series").is_duplicated())
    followed = trends.select(pl.col("series").filter(CAN_BE_JUDGED))
    judged = pl.concat([each["series"] for each in (followed, broken, checked)]).n_unique()
    notes += moved_together(trends.select("metric", shift=shifts))
    notes += [f"Judged {judged:,} benchmark{'s' * (judged != 1)}.", *left_out.notes()]
    notes += (caveats := _no_longer_run(rows, by_number, trends, listed))
    shown = listed.filter(all or pl.col("state").is_in(OPEN))
    counts = {"judged": judged, "not_judged": rows["series"].n_unique() - judged}
    return finished(frame, _COLUMNS, shown, notes, Regressions, caveats=caveats, **counts, **_LOOK)


def _no_longer_run(
    rows: pl.DataFrame, by_number: pl.DataFrame, trends: pl.DataFrame, listed: pl.DataFrame
) -> list[str]:
    """Some harnesses leave a crash out of their file, so a benchmark that stops is worth a line."""
    newest = max(rows["place"].unique(), default=0)
    age = newest - by_number["place"].gather(trends["evaluation"])
    absent = trends.filter(CAN_BE_JUDGED, age > 0, age <= RECENT_RUNS)
    absent = absent.join(rows.filter(place=newest), "series", "anti").join(
        listed.filter(state="failing"), "series", "anti"
    )
    names = absent.filter(is_gone(rows, absent["evaluations"]))["name"].unique().sort().to_list()
    if not names:
        return []
    worse = listed.filter(pl.col("name").is_in(names), state="gone")["name"].n_unique()
    named = first_few(names)
    regressed = f", {worse:,} with a regression that was open" if worse else ""
    return [
        f"No longer run: {len(names):,} benchmark{'s' * (len(names) > 1)} ({named}){regressed}."
    ]


def _slowdowns(trends: pl.DataFrame, found: list[Step]) -> pl.DataFrame:
    """A row for each step, with the labels and the threshold of its trend."""
    own = trends[pl.Series([step.trend for step in found], dtype=pl.UInt32)]
    rows = list(map(_slowdown, found, own["evaluations"], own["medians"]))
    labels = own.select(*RESULT, "evaluation", "unit", "better", "fraction", "amount")
    return pl.DataFrame(rows, _SCHEMA).hstack(labels).with_columns(seen=own["evaluations"])


def _slowdown(step: Step, seen: pl.Series, medians: pl.Series) -> dict[str, Any]:
    levels = {"base": (step.before, step.start), "target": (step.best_start, step.best_end)}
    sides = {
        side: sorted(medians[max(start, end - RECENT_RUNS) : end].to_list())
        for side, (start, end) in levels.items()
    }
    row = step._asdict()
    for side, runs in sides.items():
        row |= dict.fromkeys((side, f"{side}_median"), median(runs))
        row |= dict.fromkeys((f"{side}_count", f"{side}_runs"), len(runs))
        row |= {f"{side}_mean": fmean(runs), f"{side}_stddev": stdev(runs) if runs[1:] else None}
    if ranks.can_be_significant(row["base_runs"], row["target_runs"]):
        row["p_value"] = ranks.p_value(*sides.values())
    return row | {
        "first": seen[step.start],
        "previous": seen[step.start - 1],
        "level_began": seen[step.before] if step.before else None,
        "runs": len(seen) - step.start,
    }


def _breakages(grouping: Grouping, rows: pl.DataFrame, trends: pl.DataFrame) -> pl.DataFrame:
    kinds = (
        failing(grouping, rows, ("failed",)).with_columns(metric=pl.lit(STATUS, pl.Categorical)),
        inaccurate(rows).with_columns(metric=pl.lit(ACCURACY, pl.Categorical)),
        not_finite(rows, trends),
    )
    since = pl.concat(each["series", "evaluation", "order", "last", "metric"] for each in kinds)
    numbers = pl.col("evaluation")
    broken = (
        since.sort("order")
        .group_by("series", "metric")
        .agg(
            first=numbers.first(),
            failure=numbers.last(),
            previous=pl.first("last"),
            runs=pl.n_unique("order").cast(pl.Int64),
            seen=numbers,
        )
    )
    # Every earlier run shows how often it is run, and an earlier failure that it had recovered.
    has_failed = (pl.col("status") == "failed") | ~pl.col("accuracy").is_in(ACCURATE).fill_null(
        True
    )
    earlier = (
        rows.join(broken["series", "metric", "seen"], "series")
        .filter(~numbers.is_in(pl.col("seen")))
        .sort("order")
        .group_by("series", "metric")
        .agg(earlier=numbers, level_began=numbers.filter(has_failed).last())
    )
    return broken.join(earlier, ["series", "metric"]).select(
        pl.exclude("earlier", "seen"),
        seen=pl.concat_list("earlier", "seen"),
        evaluation="previous",
        unit=pl.lit("", pl.Categorical),
    )


def _with_states(
    grouping: Grouping, rows: pl.DataFrame, by_number: pl.DataFrame, found: pl.DataFrame
) -> pl.DataFrame:
    frame, broke = grouping.frame, pl.col("failure").is_not_null()
    first, began = by_number[found["first"]], by_number["started"].gather(found["level_began"])
    found = found.hstack(decided(frame, found, frame.decisions)).with_columns(
        grouping.names(rows["series"].unique().append(found["series"])).tail(len(found)),
        *(frame.label(name, found["first"]) for name in ("commit", "run_id")),
        first["place"],
        previous_commit=frame.label("commit", found["previous"]),
        created_at=first["started"],
        is_gone=is_gone(rows, found["seen"]),
    )
    is_excused = pl.col("accepted_failure") & (pl.col("accepted_at") > began).fill_null(True)
    figures = pl.col("base_figure"), pl.col("target_figure")
    state = first_of(
        (pl.col("is_fixed"), "fixed"),
        (pl.col("is_gone"), "gone"),
        (pl.col("muted").is_not_null(), "muted"),
        (pl.col("is_accepted"), "accepted"),
        (broke, "failing"),
        (pl.col("runs") > 1, "confirmed"),
        (True, "new"),
    )
    verdicts = (frame.label("accuracy", found[name]) for name in ("previous", "failure"))
    cause = first_of(
        (pl.col("metric") == ACCURACY, pl.format("{} to {}", *verdicts)),
        (pl.col("metric") == STATUS, failure_note(frame, found["failure"], "now")),
        (broke, "it has no finite value now"),
        (pl.col("commit") == pl.col("previous_commit"), "it changed between runs of one commit"),
    )
    return (
        found.with_columns(
            is_accepted=pl.when(broke).then(is_excused).otherwise(is_accepted(*figures, began))
        )
        .with_columns(
            pl.col("metric").cast(pl.String).replace(ACCURACY, "accuracy"),
            *(pl.lit(None, pl.Float64).alias(name) for name in ("change_low", "change_high")),
            base_quiet="base_figure",
            target_quiet="target_figure",
            state=state,
            change=relative_change(pl.col("base"), pl.col("target")),
            verdict=pl.lit("regressed"),
            note=joined(cause, *decision_notes()),
        )
        .with_columns(fails_check=pl.col("state").is_in(["failing", "confirmed"]))
        .sort(
            -pl.col("place").cast(pl.Int64),
            pl.col("state").cast(pl.Enum(_STATES)),
            -pl.col("change").abs().fill_null(float("inf")),
            "name",
            "metric",
        )
    )
