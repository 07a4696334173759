"""Top-1 and top-5 accuracy: the newest for each series."""

from typing import Any

import polars as pl

from evaluation.comparison.proportions import wilson_interval
from evaluation.frames.columns import placed
from evaluation.frames.frame import Evaluations, Frame
from evaluation.frames.quality import accuracy_wholes
from evaluation.frames.series import SETUP, Grouping, Ignored, key_order, runs
from evaluation.model.vocabulary import accuracy_rank
from evaluation.summaries.columns import BY_SERIES, Look, base_columns, extended
from evaluation.summaries.notes import LeftOut
from evaluation.summaries.tables import finished, successful
from writers import Column, Table
from writers.distinct import mapped

_RANKS = ("top1", "top5")


def _interval_columns(rank: str) -> tuple[Column, ...]:
    def shown(row: Any) -> str:
        low, high = getattr(row, f"{rank}_low"), getattr(row, f"{rank}_high")
        return "" if low is None else f"{100 * low:.1f} to {high:.1%}"

    return (
        Column(
            f"{rank}_low", label=f"top-{rank[-1]} 95% interval", unit="%", display=shown, extra=True
        ),
        Column(f"{rank}_high", unit="%", extra=True),
    )


_COLUMNS = extended(
    Column("top1_accuracy", label="top-1", unit="%"),
    Column("top5_accuracy", label="top-5", unit="%"),
    *base_columns("key", "params", "dataset", "suite"),
    Column("inputs", int, extra=True),
    *(column for rank in _RANKS for column in _interval_columns(rank)),
)
_LOOK: Look = BY_SERIES | {
    "brief": "key dataset suite params batch_size device host_name inputs "
    "top1_accuracy top1_low top5_accuracy top5_low",
    "optional": "host_name device batch_size params suite dataset",
}
_NO_FRACTION = "figure{s} outside 0 to 100%"


def accuracy(evaluations: Evaluations, *, ignore: Ignored = ()) -> Table:
    frame, left_out = Frame.of(evaluations), LeftOut()
    grouping, rows = Grouping(frame, ignore), successful(frame, left_out)
    figures = _fractions(frame, rows["evaluation"])
    for name in _RANKS:
        own = figures.filter(rank=name).unique("row", keep="first", maintain_order=True)
        fraction, inputs = placed(own["fraction", "inputs"], own["row"], len(rows))
        left_out[_NO_FRACTION] += int((is_outside := ~fraction.is_between(0, 1)).sum())
        fraction = fraction.set(is_outside, None)
        low, high = wilson_interval(pl.lit(fraction), pl.lit(inputs))
        rows = rows.with_columns(fraction.alias(f"{name}_accuracy"), inputs.alias(f"{name}_inputs"))
        rows = rows.with_columns(low.alias(f"{name}_low"), high.alias(f"{name}_high"))
    rows = rows.with_columns(inputs=pl.coalesce("top1_inputs", "top5_inputs"))
    has_one = pl.coalesce("top1_accuracy", "top5_accuracy").is_not_null()
    rows = left_out.unless(has_one, rows, "evaluation{s} with no top1 or top5")
    rows = rows.filter(grouping.groups(rows["evaluation"], *SETUP) == rows["evaluation"])
    rows = rows.sort(key_order(frame, rows["evaluation"]), "evaluation")
    notes = left_out.notes() + grouping.complaints()
    return finished(frame, _COLUMNS, rows, notes, Table, **_LOOK)


def _fractions(frame: Frame, numbers: pl.Series) -> pl.DataFrame:
    """Each accuracy's `row` in `numbers`, `rank`, `fraction` and number of `inputs`."""
    names = [
        name
        for name in frame.metrics(numbers, ["metric"])["metric"].unique()
        if accuracy_rank(name)
    ]
    details = ("count", "mean", "samples", "is_reported")
    metrics = frame.metrics(numbers, ("metric", "value", "unit", *details), names)
    metrics = metrics.with_columns(rank=mapped(metrics["metric"], accuracy_rank))
    whole = accuracy_wholes(runs(frame, numbers).gather(metrics["row"]))
    metrics = metrics.with_columns(whole=whole)
    return metrics.with_columns(fraction=pl.col("value") / pl.col("whole"), inputs=_inputs())


def _inputs() -> pl.Expr:
    """The number of inputs behind an accuracy, or null where its count is a number of runs.

    That is so for samples other than 0 or 1, and for a reported mean.
    """
    samples = (pl.col("samples") / pl.col("whole")).list
    is_right_or_wrong = pl.element().is_in([0.0, 1.0]) | ~pl.element().is_finite()
    are_answers = samples.eval(is_right_or_wrong).list.all() & (pl.col("count") > 1)
    is_of_inputs = pl.when("is_reported").then(pl.col("mean").is_null()).otherwise(are_answers)
    return pl.when(is_of_inputs, pl.col("count") > 0).then("count")
