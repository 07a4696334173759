"""The statistics of lists of samples. Samples that are not finite are counted and left out."""

import polars as pl

STATISTICS = ("count", "min", "median", "mean", "stddev", "p90", "p99", "max")
"""The statistics that a harness may report in place of samples."""
FIGURES = (*STATISTICS, "p5", "p95", "trimmed_mean", "not_finite")


def described(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds the `FIGURES` of each row's `samples`."""
    ordered, count = pl.col("ordered"), pl.col("count")

    def at(position: pl.Expr) -> pl.Expr:
        return ordered.list.get(position.cast(pl.Int64), null_on_oob=True)

    def quantile(fraction: float) -> pl.Expr:
        """Interpolated between neighbours, as NumPy's is by default."""
        position = (count - 1) * fraction
        below, above = at(position.floor()), at(position.ceil())
        return below + (above - below) * (position - position.floor())

    # A fifth is cut from each end, and at least one sample once there are three.
    cut = pl.when(count >= 3).then((count // 5).clip(1)).otherwise(0)
    return (
        rows.with_columns(ordered=finite_in_order(pl.col("samples")))
        .with_columns(count=ordered.list.len().cast(pl.Int64))
        .with_columns(
            min=ordered.list.first(),
            median=at((count - 1) // 2) / 2 + at(count // 2) / 2,
            mean=ordered.list.mean(),
            stddev=pl.when(count > 1).then(ordered.list.std()),
            p5=quantile(0.05),
            p90=quantile(0.9),
            p95=quantile(0.95),
            p99=quantile(0.99),
            max=ordered.list.last(),
            trimmed_mean=ordered.list.slice(cut, count - 2 * cut).list.mean(),
            not_finite=pl.col("samples").list.len() - count,
        )
        .drop("ordered")
    )


def finite_in_order(samples: pl.Expr) -> pl.Expr:
    # `list.sort` takes fifty times as long on short lists.
    return samples.list.eval(pl.element().filter(pl.element().is_finite()).sort())
