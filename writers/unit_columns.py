"""The functions of `units`, applied to a column of units."""

import polars as pl

from writers import units
from writers.distinct import mapped


def dimensions(unit: pl.Series) -> pl.Series:
    return mapped(unit, lambda each: units.parse(each).dimension).alias("dimension")


def sizes(unit: pl.Series) -> pl.Series:
    """The size of each unit. Within a dimension, the ratio of two sizes converts between them."""
    return mapped(unit, lambda each: float(units.parse(each).size), pl.Float64).alias("size")


def factors(unit: pl.Series, to: str) -> pl.Series:
    """What each figure is multiplied by to be in the unit `to`; empty for another dimension."""
    return mapped(unit, lambda each: units.factor(each, to), pl.Float64).alias("factor")
