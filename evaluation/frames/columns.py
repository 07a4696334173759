"""Small operations on columns that Polars does not have."""

import polars as pl

from writers.distinct import counting


def owners(counts: pl.Series) -> pl.Series:
    """Each position repeated by its count: `[2, 0, 1]` gives `[0, 0, 2]`."""
    repeated = pl.select(pl.int_range(len(counts), dtype=pl.UInt32).repeat_by(counts))
    return repeated.to_series().explode(empty_as_null=False)


def placed(rows: pl.DataFrame, positions: pl.Series, size: int) -> pl.DataFrame:
    """A table of `size` rows, with these rows at these distinct positions and nulls elsewhere."""
    sources = pl.repeat(None, size, dtype=pl.UInt32, eager=True)
    return rows.select(pl.all().gather(sources.scatter(positions, counting(len(rows)))))


def in_slices(rows: pl.DataFrame, size: int = 100_000) -> list[pl.DataFrame]:
    """Splits rows into slices, to limit the memory that each needs. There is always at least one."""
    return list(rows.iter_slices(size)) or [rows]


def newest_alike(*labels: str | pl.Expr) -> pl.Expr:
    """Identifies each group of rows with equal labels by the number of its newest evaluation."""
    return pl.col("evaluation").min().over(*labels or [pl.lit(0)])


def first_of(*cases: tuple[pl.Expr | pl.Series | bool, str | pl.Expr]) -> pl.Expr:
    """The text of the first case whose condition holds."""
    texts = (pl.lit(text) if isinstance(text, str) else text for _, text in cases)
    return pl.coalesce(pl.when(case[0]).then(text) for case, text in zip(cases, texts, strict=True))
