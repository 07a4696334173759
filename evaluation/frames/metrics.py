"""Reading the metrics of some evaluations out of the parts that hold them."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import Any

import polars as pl

from evaluation.frames.columns import owners
from evaluation.frames.parts import DETAILS, Part, whole_column
from evaluation.frames.quality import are_quality, directions

_OF_ONE_NUMBER = {
    "count": pl.lit(1, pl.Int64),
    "stddev": pl.lit(None, pl.Float64),
    "not_finite": pl.lit(0, pl.Int64),
    "is_reported": pl.lit(False),
    "samples": pl.concat_list("value"),
}
"""The details of a metric that has none stored. Its other statistics are its value."""


class Metrics:
    """The metrics of a frame and its narrowed copies. It caches the columns that it read last."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._parts = parts
        self._starts = [0, *accumulate(len(part["labels/metric_count"]) for part in parts)]
        self.evaluations = self._starts[-1]
        """The number of evaluations in the parts."""
        self.release()

    def release(self) -> None:
        """Frees the memory of the columns. They are read again if they are needed."""
        self._kept = _Columns(self._parts[:1], range(self._starts[1]))

    def of(
        self, numbers: pl.Series, columns: Sequence[str], names: Collection[str] | None
    ) -> pl.DataFrame:
        """As `Frame.metrics`, but in the order of `numbers`."""
        kept = self._kept  # Another thread may replace it.
        ends: list[Any] = [numbers.min(), numbers.max()]
        if len(numbers) and not all(end in kept.numbers for end in ends):
            first, last = (bisect_right(self._starts, end) for end in ends)
            held = range(self._starts[first - 1], self._starts[last])
            kept = self._kept = _Columns(self._parts[first - 1 : last], held)
        return kept.of(numbers, columns, names)


class JoinedMetrics:
    """The metrics of two frames, one after the other. Each frame still holds its own."""

    def __init__(self, first: "Metrics | JoinedMetrics", second: "Metrics | JoinedMetrics") -> None:
        self._first, self._second = first, second
        self.evaluations: int = first.evaluations + second.evaluations

    def release(self) -> None:
        self._first.release()
        self._second.release()

    def of(
        self, numbers: pl.Series, columns: Sequence[str], names: Collection[str] | None
    ) -> pl.DataFrame:
        found, boundary = [], self._first.evaluations
        for side, start, is_own in (
            (self._first, 0, numbers < boundary),
            (self._second, boundary, numbers >= boundary),
        ):
            own = side.of(numbers.filter(is_own) - start, columns, names)
            found.append(own.with_columns(row=is_own.arg_true().gather(own["row"])))
        return pl.concat(found).sort("row", maintain_order=True)


class _Columns:
    """The metric columns of consecutive parts. Each is unpacked on first use, and then kept."""

    def __init__(self, parts: Sequence[Part], numbers: range) -> None:
        self.numbers = numbers
        """The numbers of the evaluations in these parts."""
        self._parts = parts
        self._columns: dict[str, pl.Series] = {}
        # Polars forgets which text has which code once no categorical column is left.
        self._keeps_codes_valid = pl.Series(dtype=pl.Categorical)
        self._counts = self._column("labels/metric_count")
        self._starts = self._counts.cum_sum() - self._counts

    def of(
        self, numbers: pl.Series, columns: Sequence[str], names: Collection[str] | None
    ) -> pl.DataFrame:
        evaluations = numbers - self.numbers.start
        starts, counts = self._starts.gather(evaluations), self._counts.gather(evaluations)
        places = pl.int_ranges(starts, starts + counts, dtype=pl.UInt32, eager=True)
        found = pl.DataFrame({"row": owners(counts), "at": places.explode(empty_as_null=False)})
        if names is not None:
            found = found.filter(self._cells("metric", found["at"]).is_in([*names]))
        details = [name for name in columns if name in DETAILS]
        has_figures = bool(details) or not {"value", "better"}.isdisjoint(columns)
        needed = (*columns, *(("metric", "unit", "value") if has_figures else ()))
        plain = dict.fromkeys(name for name in needed if name not in DETAILS)
        found = found.with_columns(self._cells(name, found["at"]).alias(name) for name in plain)
        if details:
            found = self._with_details(found, details)
        if has_figures and (is_quality := are_quality(found)).any():
            found = self._as_quality(found, is_quality)
        return found.select("row", *columns)

    def _as_quality(self, found: pl.DataFrame, is_quality: pl.Series) -> pl.DataFrame:
        """Gives quality metrics their mean as `value`, and their usual direction if they have none.

        Parts hold what was stored: the median and, from release 0.1.0, often no direction.
        """
        found = self._with_details(found, ["mean", "median", "is_reported"])
        is_headline = pl.col("is_reported") & pl.col("value").ne_missing(pl.col("median"))
        mean = pl.when(is_quality & ~is_headline).then("mean")
        found = found.with_columns(value=pl.coalesce(mean, "value"))
        if "better" not in found:
            return found
        usual = pl.when(is_quality).then(directions(found).cast(pl.Categorical))
        return found.with_columns(better=pl.coalesce("better", usual))

    def _with_details(self, found: pl.DataFrame, names: list[str]) -> pl.DataFrame:
        if "detail" not in self._columns:
            has_details = self._column("metrics/has_details")
            self._columns["detail"] = (has_details.cum_sum() - 1).set(~has_details, None)
        places = self._columns["detail"].gather(found["at"])
        # Samples are the largest column. If no row has any, one part is enough to give the types.
        read = self._column if places.count() else self._parts[0].__getitem__
        return found.with_columns(
            pl.when(places.is_null())
            .then(_OF_ONE_NUMBER.get(name, pl.col("value")))
            .otherwise(read(f"details/{name}").gather(places))
            .alias(name)
            for name in names
        )

    def _cells(self, name: str, at: pl.Series) -> pl.Series:
        if name == "value":
            return self._column("metrics/value").gather(at)
        if name not in self._columns:
            # There are few distinct texts, so their codes fit in a half or a quarter of the memory.
            codes = whole_column(self._parts, f"metrics/{name}").to_physical()
            self._columns[name] = codes.shrink_dtype()
        return self._columns[name].gather(at).cast(pl.UInt32).cat.to(pl.Categorical)

    def _column(self, name: str) -> pl.Series:
        if name not in self._columns:
            self._columns[name] = whole_column(self._parts, name)
        return self._columns[name]
