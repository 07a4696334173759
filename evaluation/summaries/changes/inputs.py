"""The inputs on which two sides' outputs differ, the most different first."""

from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np
import polars as pl

from evaluation.comparison.predictions.finding import joined, paired_predictions
from evaluation.comparison.predictions.joining import Answers, Joined
from evaluation.comparison.sides import Side
from evaluation.errors import InputError
from evaluation.summaries.changes.explaining import what_differs
from evaluation.summaries.tables import finished
from writers import Column, Table
from writers.columns import by_whole_numbers

_MOST_SHOWN = 20
_NAN_NOTES = [None, "NaN in the base", "NaN in the target", "NaN on both sides"]
_COLUMNS = (
    Column("name", str),
    Column("input", str, order=by_whole_numbers("input")),
    *(Column(key, int) for key in ("label", "base_answer", "target_answer")),
    Column("cosine", display=lambda row: "" if row.cosine is None else f"{row.cosine:.6f}"),
    Column("largest_difference"),
    Column("note", str),
)
_BRIEF = " ".join(column.key for column in _COLUMNS)


def diverging_inputs(
    base: Side, target: Side, notes: Iterable[str], table_type: type[Table]
) -> Table:
    """A table of the inputs whose outputs differ between the two sides.

    Outputs with a NaN come first, then those with a different answer, then those with the lowest
    cosine similarity.
    """
    frame, found = base.grouping.frame, paired_predictions(base, target)
    if found.is_empty():
        raise InputError(_why_nothing_pairs(base, target))
    found = found.with_columns(base.grouping.names(found["series"]))
    pairs = joined(frame, found["old"], found["new"])
    tables, told, compared = [], list[str](), 0
    for name, number in found["name", "new"].iter_rows():
        pair = next(pairs)
        told += (
            f"{name}: {each}." for each in ([pair.obstacle] if pair.obstacle else pair.remarks)
        )
        if not pair.obstacle:
            labels = {"name": pl.lit(name), "evaluation": pl.lit(number, pl.UInt32)}
            tables.append(_differing(pair).with_columns(**labels))
            compared += pair.count
        del pair  # Or its outputs would stay in memory while the next ones are read.
    if not tables:
        raise InputError(" ".join(told))
    rows = pl.concat(tables).sort(
        pl.col("note").is_null(),
        ~pl.col("is_other_answer"),
        "cosine",
        -pl.col("largest_difference"),
        maintain_order=True,
    )
    if rows.is_empty():
        told.append(f"The outputs are equal for all {compared:,} inputs.")
    title = f"{len(rows):,} of {compared:,} inputs differ"
    look: dict[str, Any] = {"brief": _BRIEF, "optional": "name note", "title": title}
    table = finished(frame, _COLUMNS, rows, [*notes, *told], table_type, kind="inputs", **look)
    if len(rows) <= _MOST_SHOWN:
        return table
    look["title"] = f"The {_MOST_SHOWN} most different"
    first = finished(frame, _COLUMNS, rows[:_MOST_SHOWN], **look)
    return attrs.evolve(table, parts=[first], footer="CSV, JSON and Parquet have all of them.")


def _differing(pair: Joined) -> pl.DataFrame:
    cosine, difference = pair.distances
    old, new = pair.base.has_nan, pair.target.has_nan
    rows = pl.DataFrame(
        {
            "input": pl.Series(pair.base.predictions.ids, dtype=pl.String).gather(pair.base.rows),
            "cosine": pl.Series(cosine, nan_to_null=True),
            "largest_difference": pl.Series(difference, nan_to_null=True),
            "is_other_answer": ~pair.is_same_answer & (not pair.are_embeddings),
            "note": pl.Series(_NAN_NOTES).gather(old + 2 * new),
        }
    ).with_columns(
        label=pl.lit(None if pair.labels is None else pl.Series(pair.labels)).cast(pl.Int64),
        base_answer=_answers(pair, pair.base),
        target_answer=_answers(pair, pair.target),
    )
    return rows.filter(pl.Series(~pair.is_same_answer | (np.nan_to_num(difference) > 0)))


def _answers(pair: Joined, side: Answers) -> pl.Series:
    """The class predicted for each input, which is null for an embedding or scores with a NaN."""
    has_none = pl.Series(side.has_nan | pair.are_embeddings)
    return pl.Series(side.classes).cast(pl.Int64).set(has_none, None)


def _why_nothing_pairs(base: Side, target: Side) -> str:
    for name, side in (("base", base), ("target", target)):
        if not side.grouping.frame.label("has_predictions", side.ran["evaluation"]).any():
            return f"Comparing by input needs predictions on each side, and the {name} has none."
    return f"No predictions pair: {what_differs(base, target)}."
