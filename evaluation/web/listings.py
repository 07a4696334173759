"""A list of evaluations, which is ordered in the frame so that only the rows shown are fetched."""

from collections.abc import Collection, Iterator
from typing import Any

import attrs
import polars as pl

from evaluation.frames.columns import first_of, placed
from evaluation.frames.frame import Frame
from evaluation.model.evaluation import ACCURATE
from evaluation.summaries.inventory.listing import listing
from evaluation.summaries.tables import finished
from evaluation.web.sections import Section
from writers import Column, Table
from writers.unit_columns import dimensions, factors, sizes

_FETCHED_AT_ONCE = 1000


@attrs.frozen(eq=False, kw_only=True)
class Listing(Section):
    """Its `table` has no rows, and only gives the columns."""

    frame: Frame

    def sorted(self, order: str | None) -> Table:
        return self._of(self._ordered(order))

    def count(self) -> int:
        return len(self.frame.numbers)

    def excerpt(self, order: str | None, start: int, stop: int) -> Table:
        return self._of(self._ordered(order)[start:stop]).slice()

    def _of(self, numbers: pl.Series) -> Table:
        def read(keys: Collection[str], notes: list[str]) -> Iterator[Any]:
            for start in range(0, len(numbers), _FETCHED_AT_ONCE):
                ids = self.frame.label("id", numbers[start : start + _FETCHED_AT_ONCE]).to_list()
                rows = {row.id: row for row in listing(list(self.frame.with_ids(ids)))}
                yield from (rows[id] for id in ids if id in rows)

        return attrs.evolve(self.table, read=read)

    def _ordered(self, order: str | None) -> pl.Series:
        rows = self.frame.rows()
        if not order:
            return rows["evaluation"]
        keys = _sort_keys(self.frame, rows, self.table.column(order.removeprefix("-")))
        options = {"descending": order.startswith("-"), "nulls_last": True, "maintain_order": True}
        return rows.sort(keys, **options)["evaluation"]


def _sort_keys(frame: Frame, rows: pl.DataFrame, column: Column) -> list[pl.Series]:
    if column.key == "result":
        return _result_keys(frame, rows["evaluation"])
    if column.key == "duration":
        return [_durations(frame, rows["evaluation"])]
    if column.key == "accuracy":
        return [frame.label("accuracy", rows["evaluation"])]
    labels = _labels(frame, rows)
    cells = labels.frame([labels.column(column.key)]).to_series()
    if not (column.type is dict or column.member or column.order):
        return [cells]
    # Params and versions sort by their numbers, which only Python does, so it ranks the distinct ones.
    distinct = _labels(frame, rows.filter(cells.is_first_distinct())).sort([column.key])
    ranked = distinct.frame([labels.column(column.key)]).to_series()
    is_empty = cells.is_null() | (cells == "{}")
    return [cells.replace_strict(ranked, range(len(ranked))).set(is_empty, None)]


def _labels(frame: Frame, rows: pl.DataFrame) -> Table:
    return finished(frame, (), rows, table=Table)


def _durations(frame: Frame, numbers: pl.Series) -> pl.Series:
    value, unit = frame.figures(numbers, ["duration"])["duration"]
    return (value * factors(unit, "us")).set(frame.label("status", numbers) != "ok", None)


def _result_keys(frame: Frame, numbers: pl.Series) -> list[pl.Series]:
    """The order of `Listed.result_order`: durations, then other figures, then words."""
    rows = frame.labelled(numbers.to_frame("evaluation"), "status", "accuracy")
    rows = rows.with_columns(duration=_durations(frame, numbers)).with_row_index("at")
    verdict = pl.col("accuracy")
    is_inaccurate = ~verdict.is_in(ACCURATE).fill_null(True)
    others = rows.filter(pl.col("duration").is_null() | is_inaccurate)
    if others.is_empty():
        return [rows["duration"]]
    first = frame.metrics(others["evaluation"], ("metric", "unit", "value"))
    first = first.filter(pl.col("row").is_first_distinct()).drop_nulls("value")
    first = first.with_columns(dimensions(first["unit"]), pl.col("value") * sizes(first["unit"]))
    word = first_of(
        (pl.col("status") != "ok", pl.col("status").cast(pl.String)),
        (is_inaccurate, pl.format("failed: {}", verdict)),
        (True, verdict.cast(pl.String)),
    )
    others = others.hstack(placed(first, first["row"], len(others))).with_columns(word=word)
    is_a_figure = pl.col("word").is_null()
    keys = others.select(
        "word", pl.when(is_a_figure).then(pl.col("metric", "dimension", "value")).name.keep()
    )
    keys = placed(keys, others["at"], len(rows)).with_columns(rows["duration"])
    figure = pl.when(is_a_figure).then(pl.coalesce("duration", "value"))
    kind = (
        pl.when(~is_a_figure).then(2).when(figure.is_not_null()).then(pl.col("duration").is_null())
    )
    return keys.select(kind.alias("kind"), "word", "metric", "dimension", figure).get_columns()
