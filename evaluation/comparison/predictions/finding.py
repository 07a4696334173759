"""Which predictions of two sides are compared: the newest of each series that pairs."""

from collections.abc import Iterator

import attrs
import polars as pl

from evaluation.comparison.pairing import pairs
from evaluation.comparison.predictions.joining import Joined
from evaluation.comparison.sides import Side
from evaluation.frames.frame import Frame

PREDICTIONS = "(predictions)"
"""Stands in for a metric's name, so that predictions pair by the same rules as metrics."""

_is_predictions = pl.col("metric") == PREDICTIONS


def with_predictions(base: Side, target: Side) -> tuple[Side, Side]:
    """Adds to each series with predictions a result that names its newest `evaluation` with them."""
    return _with_newest(base), _with_newest(target)


def without_lone_predictions(rows: pl.DataFrame) -> pl.DataFrame:
    """Drops rows of `pairs` for predictions on one side only, which are neither new nor missing."""
    has_base = pl.coalesce("base", "base_failure").is_not_null()
    has_target = pl.coalesce("target", "target_failure").is_not_null()
    return rows.filter(~_is_predictions | (has_base & has_target))


def paired_predictions(base: Side, target: Side) -> pl.DataFrame:
    """For each `series` with predictions on both sides, its `old` and its `new` evaluation."""
    base, target = with_predictions(base, target)
    found = pairs(base, target).filter(_is_predictions).drop_nulls(["base", "target"])
    return found.select(
        "series",
        old=base.results["evaluation"].gather(found["base"]),
        new=target.results["evaluation"].gather(found["target"]),
    )


def joined(frame: Frame, old: pl.Series, new: pl.Series) -> Iterator[Joined]:
    """The predictions of these evaluations, a pair at a time, since a pair may fill the memory."""
    for numbers in zip(old, new, strict=True):
        before, after = frame.predictions(numbers)
        assert before is not None
        assert after is not None
        yield Joined(before, after)


def _with_newest(side: Side) -> Side:
    has_some = side.grouping.frame.label("has_predictions", side.ran["evaluation"])
    if not has_some.any():
        return side
    # Its `count` is of the evaluations with predictions in that run, which may be shards of a dataset.
    counted = side.ran.filter(has_some).with_columns(
        count=pl.len().over("series", "run").cast(pl.Int64)
    )
    newest = counted.unique("series", keep="first", maintain_order=True)
    results = newest.select(
        "evaluation", "series", "batch", "count", metric=pl.lit(PREDICTIONS, pl.Categorical)
    )
    return attrs.evolve(side, results=pl.concat([side.results, results], how="diagonal"))
