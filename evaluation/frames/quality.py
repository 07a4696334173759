"""What `model.vocabulary` says of quality metrics, for columns of them."""

from collections.abc import Callable, Sequence

import polars as pl

from evaluation.model import vocabulary
from writers import units
from writers.distinct import mapped
from writers.unit_columns import dimensions

_PERCENT_SIGNS = ["%", "percent"]
_BETWEEN_SCALES = 2
"""A bare figure of at most 1 is a fraction if the percentages beside it are this many times larger.

Guessing the other way would hide a collapse.
"""


def are_quality(rows: pl.DataFrame, value: str = "value") -> pl.Series:
    """Whether each row is a quality metric. The rows need `metric`, `unit` and the `value` column."""
    if not any(name and vocabulary.quality_direction(name, "") for name in rows["metric"].unique()):
        return pl.repeat(False, len(rows), eager=True).alias("is_quality")
    found = _of_headings(rows, vocabulary.quality_direction)
    is_quality = found.is_not_null()
    if is_quality.any():
        is_in_doubt = is_quality & mapped(rows["metric"], vocabulary.has_two_meanings, pl.Boolean)
        doubtful = rows.select("metric", "unit", value).filter(is_in_doubt).iter_rows()
        settled = pl.Series([vocabulary.is_quality(*each) for each in doubtful], dtype=pl.Boolean)
        is_quality = is_quality.scatter(is_in_doubt.arg_true(), settled)
    return is_quality.alias("is_quality")


def directions(rows: pl.DataFrame) -> pl.Series:
    """The usual `better` of each quality metric. A bare `error` gets none: it may be a spread."""

    def direction(name: str, unit: str) -> str | None:
        is_spread = vocabulary.direction_of(name, unit) == "unknown"
        return None if is_spread else vocabulary.quality_direction(name, unit)

    return _of_headings(rows, direction)


def with_percent_signs(rows: pl.DataFrame, alike: Sequence[str], value: str) -> pl.DataFrame:
    """Gives the `unit` % to bare percentages that stand beside fractions or marked percentages.

    No accuracy is above 1 as a fraction. One below 1 may be either, and is a percentage only if
    that puts it close to the rows that are `alike`: beside 76.1, 0.75 is 75%; beside 1.2, it is 0.75%.
    """
    shares = list(filter(vocabulary.is_share, rows["metric"].unique().drop_nulls()))
    if not shares:
        return rows
    figure, unit = pl.col(value), pl.col("unit")
    is_bare = (unit == "") & pl.col("metric").is_in(shares)
    is_large, is_small = is_bare & (figure > 1) & (figure <= 100), is_bare & (figure <= 1)
    rows = rows.with_columns(large=pl.when(is_large).then(figure), is_small=is_small)
    is_mixed = (pl.col("is_small") | (unit == "%")).any().over(alike)
    is_close = is_small & (pl.median("large").over(alike) < _BETWEEN_SCALES * figure)
    marked = pl.when(is_mixed, is_large | is_close).then(pl.lit("%", pl.Categorical))
    return rows.with_columns(unit=marked.otherwise(unit)).drop("large", "is_small")


def dimensions_among(rows: pl.DataFrame, alike: Sequence[str], value: str) -> pl.Series:
    """The dimension of each row's unit.

    A quality's bare fraction takes the dimension of percentages if rows that are `alike` have some.
    """
    own, is_percent = dimensions(rows["unit"]), rows["unit"] == "%"
    if not is_percent.any():
        return own
    is_fraction = are_quality(rows, value) & (rows["unit"] == "") & (rows[value].abs() <= 1)
    joins = pl.when(is_fraction, (pl.col("unit") == "%").any().over(alike))
    of_percent = pl.lit(units.parse("%").dimension, pl.Categorical)
    return rows.select(dimension=joins.then(of_percent).otherwise(own)).to_series()


def accuracy_fractions(metrics: pl.DataFrame, run: pl.Series) -> pl.Series:
    """The `value` of each accuracy as a fraction."""
    return metrics.select(pl.col("value") / accuracy_wholes(run)).to_series()


def accuracy_wholes(run: pl.Series) -> pl.Expr:
    """100 for an accuracy in percent, and 1 for a fraction.

    Without a unit, one above 1 is a percentage, and so are all in a run where most are above 1.
    """
    value, is_marked = pl.col("value"), pl.col("unit").is_in(_PERCENT_SIGNS)
    share_above_one = pl.when(~is_marked).then(value > 1).mean().over(run)
    return pl.when(is_marked | (value > 1) | (share_above_one > 0.5)).then(100).otherwise(1)


def _of_headings(rows: pl.DataFrame, answer: Callable[[str, str], str | None]) -> pl.Series:
    headings = rows["metric", "unit"]
    distinct = headings.unique().drop_nulls()
    answers = pl.Series("answer", [answer(*each) for each in distinct.iter_rows()], pl.String)
    if not answers.count():
        return answers.clear(len(rows))
    known = distinct.with_columns(answers)
    return headings.join(known, headings.columns, "left", maintain_order="left")["answer"]
