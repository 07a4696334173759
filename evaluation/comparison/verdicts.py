"""Judging pairs."""

from collections.abc import Iterable

import polars as pl

from evaluation.comparison.deciding import decided, is_accepted
from evaluation.comparison.evidence import with_evidence
from evaluation.comparison.figures import rank_tests, with_figures
from evaluation.comparison.pairing import pairs
from evaluation.comparison.points import is_speed
from evaluation.comparison.predictions.finding import (
    with_predictions,
    without_lone_predictions,
)
from evaluation.comparison.predictions.judging import with_evidence_of_predictions
from evaluation.comparison.remarks import with_notes
from evaluation.comparison.sides import Side
from evaluation.comparison.thresholds import Thresholds
from evaluation.frames.columns import first_of
from evaluation.frames.series import Grouping
from evaluation.model.decisions import ACCURACY, Decision
from evaluation.model.evaluation import ACCURATE

VERDICTS = ("regressed", "error", "unsure", "missing", "improved", "changed", "new", "similar")
"""The verdicts, in the order in which they are reported."""
RANK = pl.col("verdict").cast(pl.Enum(VERDICTS)).to_physical()

_base, _target, _better, _verdict = map(pl.col, ("base", "target", "better", "verdict"))
_old, _new = pl.col("old").struct, pl.col("new").struct


def relative_change(base: pl.Expr, target: pl.Expr) -> pl.Expr:
    return (target - base) / base.abs().replace(0, None)


def by_direction(rise: pl.Expr) -> pl.Expr:
    """The verdict on a change that matters, given the column `better`."""
    is_worse = (rise > 0) == (_better == "lower")
    return first_of((_better.is_null(), "changed"), (is_worse, "regressed"), (True, "improved"))


def judged(
    base: Side,
    target: Side,
    thresholds: Thresholds,
    decisions: Iterable[Decision] = (),
    alternate: bool = False,
) -> pl.DataFrame:
    """A row for each pair: regressions first, and the largest change first."""
    grouping, (base, target) = base.grouping, with_predictions(base, target)
    rows = with_figures(without_lone_predictions(pairs(base, target)), base, target)
    rows = rows.with_columns(grouping.names(rows["series"]))
    rows = rows.hstack(thresholds.of(grouping.frame, rows))
    rows = rows.hstack(rank_tests(rows, base, target))
    rows = with_evidence(rows, base, target, alternate)
    rows = with_evidence_of_predictions(grouping.frame, rows, thresholds)
    rows = rows.hstack(decided(grouping.frame, rows, decisions))
    rows = grouping.frame.labelled(rows, "created_at")
    rows = _with_checks(_with_verdicts(rows.with_columns(_cpus_differ(grouping, rows, base))))
    rows = with_notes(grouping, rows).drop("old", "new")
    rows = rows.with_columns(pl.col("metric").cast(pl.String).replace(ACCURACY, "accuracy"))
    return rows.sort(RANK, -pl.col("change").abs().fill_null(float("inf")), "name", "metric")


def _cpus_differ(grouping: Grouping, rows: pl.DataFrame, base: Side) -> pl.Series:
    """Whether a speed was measured on a CPU model that the base may not have had."""
    label = grouping.frame.label
    old, new = (label("working_cpu", rows[side].struct["series"]) for side in ("old", "new"))
    is_one_of_several = label("working_cpu", base.ran["series"]).drop_nulls().n_unique() > 1
    differ = (old != new).fill_null(old.is_not_null() & is_one_of_several)
    are_speeds = rows["in_both"] & is_speed(rows["unit"])
    return (differ & are_speeds & ("cpu" not in grouping.ignored)).alias("cpus_differ")


def _with_verdicts(rows: pl.DataFrame) -> pl.DataFrame:
    had, has = _old["series"].is_not_null(), _new["series"].is_not_null()
    failed, fails = pl.col("base_failure").is_not_null(), pl.col("target_failure").is_not_null()
    was_accurate, is_accurate = _old["accuracy"].is_in(ACCURATE), _new["accuracy"].is_in(ACCURATE)
    # The mean of a loss would look healthy with its NaNs left out.
    diverges = pl.col("is_quality") & (_new["not_finite"] > 0) & (_old["not_finite"] == 0)
    diverges = (diverges & _better.is_not_null() & _target.is_not_null()).fill_null(False)
    broke = (had & fails) | (was_accurate & ~is_accurate) | diverges
    verdict = first_of(
        (~had & ~failed, "new"),
        (~has & ~fails, "missing"),
        (broke, "regressed"),
        ((failed & has) | (~was_accurate & is_accurate), "improved"),
        (pl.col("odd_unit").is_not_null() | pl.col("is_incomparable"), "error"),
        (_base.is_null() & _target.is_not_null(), "new"),
        (_base.is_not_null() & _target.is_null(), "missing"),
        (pl.col("cpus_differ") & _better.is_not_null(), "unsure"),
        (pl.col("proven") != 0, by_direction(pl.col("proven"))),
        (pl.col("suspected") != 0, "unsure"),
        (True, "similar"),
    )
    return rows.with_columns(
        verdict=verdict,
        change=relative_change(_base, _target),
        broke=broke.fill_null(False),
        diverges=diverges,
        is_paired=(had | failed) & (has | fails),
        is_judged=(had | failed) & has & (_better.is_not_null() | (pl.col("metric") == ACCURACY)),
    )


def _with_checks(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `fails_check`, and `is_in_doubt` for the rows that could yet be regressions."""
    # What was accepted holds for the very results that were accepted, whatever the base did since.
    level_began = pl.when(pl.col("created_at") > pl.col("accepted_at")).then(_old["changed_at"])
    was_accepted = (
        pl.when("broke")
        .then("accepted_failure")
        .otherwise(is_accepted(pl.col("base_figure"), pl.col("target_figure"), level_began))
    )
    rows = rows.with_columns(is_accepted=was_accepted & _verdict.is_in(["regressed", "unsure"]))
    counts = ~pl.col("is_accepted") & pl.col("muted").is_null()
    # A count or a spread that went away is no loss.
    is_incidental = (
        _base.is_not_null() & _better.is_null() & pl.col("is_paired").any().over("series")
    )
    fails = pl.any_horizontal(
        _verdict == "regressed",
        (_verdict == "error") & _better.is_not_null(),
        (_verdict == "missing") & ~is_incidental,
    )
    may_be_worse = pl.col("cpus_differ") | (by_direction(pl.col("suspected")) == "regressed")
    is_in_doubt = (_verdict == "unsure") & may_be_worse & counts
    is_open = is_in_doubt | (~pl.col("is_settled") & _better.is_not_null() & counts)
    return rows.with_columns(
        fails_check=fails & counts, is_in_doubt=is_in_doubt, is_settled=~is_open
    )
