"""Which benchmarks are no longer run."""

import polars as pl

_FEWEST_MISSED = 3
_GAPS_REMEMBERED = 10


def is_gone(rows: pl.DataFrame, evaluations: pl.Series) -> pl.Series:
    """Whether each benchmark is no longer run, given a list of its evaluations in order.

    `rows` are as `in_order` gives them. Benchmarks run on schedules of their own, so one is gone
    when it has been absent for more than twice its longest recent pause, both in commits and in
    time.
    """
    lists = evaluations.list.tail(_GAPS_REMEMBERED + 1).to_frame("evaluation").with_row_index("at")
    seen = lists.explode("evaluation").join(rows, "evaluation", maintain_order="left")

    def absence(name: str, column: pl.Series) -> dict[str, pl.Expr]:
        when = pl.col(name).cast(pl.Int64)
        return {
            f"{name}_absent": column.cast(pl.Int64).max() - when.max(),
            f"{name}_pause": when.sort().diff().max().fill_null(0),
        }

    if seen.is_empty():
        return pl.Series(dtype=pl.Boolean)
    found = seen.group_by("at", maintain_order=True).agg(
        **absence("place", rows["place"]), **absence("started", rows["started"])
    )
    is_overdue = (
        pl.col(f"{name}_absent") > 2 * pl.col(f"{name}_pause") for name in ("place", "started")
    )
    has_missed_some = pl.col("place_absent") >= _FEWEST_MISSED
    return found.select(pl.all_horizontal(has_missed_some, *is_overdue)).to_series()
