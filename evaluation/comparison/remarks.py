"""The note on each verdict: what it rests on, and what would settle it."""

import polars as pl

from evaluation.comparison.pairing import LABELS
from evaluation.comparison.respellings import procs_note
from evaluation.comparison.thresholds import is_exceeded
from evaluation.frames.columns import first_of
from evaluation.frames.frame import Frame
from evaluation.frames.series import Grouping

_UNTESTED = "by the threshold alone; a test needs 4 samples a side"
_OTHER_CPU = "the base has no run on this CPU model; run it there, or use gate --paired"

_base, _target, _verdict, _basis = map(pl.col, ("base", "target", "verdict", "basis"))
_base_figure, _target_figure = pl.col("base_figure"), pl.col("target_figure")


def with_notes(grouping: Grouping, rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `note` and `gpus_differ` to the rows."""

    def differs(label: str) -> pl.Series:
        old, new = (
            grouping.labels(rows[side].struct["evaluation"], [label]).to_series(-1)
            for side in ("old", "new")
        )
        return rows["in_both"] & old.ne_missing(new) & (old.name == label)

    other_gpu, other_cpu = differs("gpu"), differs("cpu") & ~rows["cpus_differ"]
    has_gpu = grouping.frame.label("gpu", rows["evaluation"]) != ""
    notes = [
        pl.coalesce("finding", joined(_remark(), _quiet_change())),
        failure_note(grouping.frame, rows["base_failure"], "before"),
        failure_note(grouping.frame, rows["target_failure"], "now"),
        first_of(
            (other_cpu & has_gpu & ~other_gpu, "the host's CPU differs"),
            (other_cpu | other_gpu, "the hardware differs"),
        ),
        *(
            first_of((differs(label), f"only one side names a {label.removeprefix('params.')}"))
            for label in LABELS
        ),
        procs_note(grouping.frame, *(rows[side].struct["evaluation"] for side in ("old", "new"))),
        *decision_notes(),
    ]
    return rows.with_columns(note=joined(*notes), gpus_differ=other_gpu)


def joined(*notes: pl.Expr) -> pl.Expr:
    return pl.concat_str(notes, separator="; ", ignore_nulls=True).replace("", None)


def failure_note(frame: Frame, failures: pl.Series, when: str) -> pl.Expr:
    status, message = (frame.label(name, failures) for name in ("status", "message"))
    cause = (": " + message.cast(pl.String).str.head(200)).fill_null("")
    return pl.format(f"{{}} {when}{{}}", status, cause)


def decision_notes() -> list[pl.Expr]:
    accepted = pl.when("is_accepted").then("accepted: " + pl.col("accepted_reason"))
    return [accepted, "muted: " + pl.col("muted")]


def _remark() -> pl.Expr:
    unit, odd = (
        pl.col(name).cast(pl.String).replace("", "no unit") for name in ("unit", "odd_unit")
    )
    before, after = (pl.col(side).struct["accuracy"].cast(pl.String) for side in ("old", "new"))
    is_unsure, has_moved = _verdict == "unsure", pl.col("proven") != 0
    return first_of(
        (
            pl.col("diverges"),
            pl.format("{} samples are not finite", pl.col("new").struct["not_finite"]),
        ),
        (before != after, before + " to " + after),
        (before == after, after),
        (_verdict == "error", unit + " cannot be compared with " + odd),
        (
            pl.col("in_both") & (_base.is_null() != _target.is_null()),
            "one side has no finite sample",
        ),
        (pl.col("cpus_differ"), _OTHER_CPU),
        (
            is_unsure & ~is_exceeded(_base_figure, _target_figure),
            "only the median moved, as on a busy machine; run it again",
        ),
        (is_unsure & (pl.col("shift") != 0), "moved with the whole run; run it again"),
        (
            is_unsure & _basis.is_in(["history", "constant"]),
            "unusual for this benchmark; run it again",
        ),
        (is_unsure & (_basis == "pairs"), "could be noise; run more pairs"),
        (is_unsure, "could be noise; take more samples"),
        (has_moved & (_basis == "threshold"), _UNTESTED),
        (has_moved & (_basis == "constant"), "by the threshold alone; it never varied before"),
        (
            (_verdict == "similar") & (_basis == "history") & is_exceeded(_base, _target),
            "ordinary for this benchmark",
        ),
    )


def _quiet_change() -> pl.Expr:
    """A note with the judged change, where it differs from the change of the medians shown."""
    change = (_target_figure - _base_figure) / _base_figure.abs().replace(0, None)
    percent = (100 * change).round(1)
    text = pl.format("{}{}%", first_of((percent >= 0, "+"), (True, "")), percent + 0.0)
    is_of_interest = (_verdict != "similar") | is_exceeded(_base, _target)
    is_other = is_exceeded(_target, _base + change * _base.abs(), 0.5)
    subject = first_of(
        (_basis == "pairs", "pair by pair "),
        (pl.col("target_quiet") != _target, "quiet samples "),
        (pl.col("base_runs") > 1, "against the latest runs "),
        (True, "quiet samples "),
    )
    return pl.when(is_of_interest & is_other).then(subject + text)
