"""How the main line stands: what is worse, what is better and what fails."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import attrs
import polars as pl

from evaluation.comparison.failures import LOST_BY_FAILURE
from evaluation.comparison.lines import MainLine
from evaluation.comparison.retiring import is_gone
from evaluation.frames.frame import Evaluations, Frame
from evaluation.model.evaluation import ACCURATE
from evaluation.summaries.changes.history import History, history_of
from evaluation.summaries.changes.regressions import OPEN, Regressions, regressions_on
from evaluation.summaries.tables import finished
from writers import Table

HAS_FAILED = (pl.col("status") == "failed") | ~pl.col("accuracy").is_in(ACCURATE).fill_null(True)


@attrs.frozen(eq=False)
class Standing:
    """It keeps no series but those that changed, so that it is small enough to be kept itself."""

    frame: Frame
    branch: str | None
    regressions: Regressions
    """Those that are closed too."""
    history: History
    failures: pl.Series
    """The evaluations in which a benchmark that is still run failed the last time, newest first."""
    _trends: pl.DataFrame
    _series: pl.Series

    @classmethod
    def of(cls, evaluations: Evaluations) -> "Standing":
        line = MainLine.of(evaluations)
        regressions, history = regressions_on(line, all=True), history_of(line)
        history.kind = "history"
        changed = {row.series for table in (regressions, history) for row in table}
        trends = line.trends.filter(pl.col("series").is_in(changed))
        trends = trends["series", "metric", "evaluations", "medians"]
        failures, series = _failures(line), line.rows.filter(status="ok")["series"].unique()
        return cls(line.frame, line.branch, regressions, history, failures, trends, series)

    def open(self) -> Regressions:
        return self.regressions.filter(lambda row: row.state in OPEN)

    def around(self, change: Any) -> tuple[Sequence[float], int]:
        """The medians of a change's series, and how many of them came before it.

        A failure has no metric of its own, so it is shown after the runs of its series' first.
        """
        own = self._trends.filter(series=change.series)
        is_its_metric = pl.col("metric") == change.metric
        has_it = pl.col("evaluations").list.contains(change.previous)
        for trend in own.filter(has_it).sort(~is_its_metric, maintain_order=True).iter_rows():
            *_, evaluations, medians = trend
            return medians, evaluations.index(change.previous) + 1
        return [], 0

    def series_named(self, model_name: str) -> list[Any]:
        """A row with the labels of each series on the line whose model has this name, in any case."""
        return self._by_model.get(model_name.casefold(), [])

    @cached_property
    def _by_model(self) -> dict[str, list[Any]]:
        rows = pl.DataFrame({"evaluation": self._series, "series": self._series})
        found: dict[str, list[Any]] = {}
        for row in finished(self.frame, (), rows, table=Table):
            found.setdefault(row.model_name.casefold(), []).append(row)
        return found

    def id_of(self, number: int) -> str:
        return str(self.frame.label("id")[number])


def _failures(line: MainLine) -> pl.Series:
    rows = line.frame.labelled(line.rows["evaluation", "status"], "accuracy")
    has_failed = rows.select(HAS_FAILED).to_series()
    if not has_failed.any():
        return rows["evaluation"].clear()
    # A failure may lack some of its labels, so the runs that mend it may be in another series.
    family = line.grouping.groups(rows["evaluation"], without=[*LOST_BY_FAILURE, "cpu", "gpu"])
    rows = line.rows.with_columns(family=family, has_failed=has_failed)
    rows = rows.filter(pl.col("has_failed").any().over("family")).sort("order")
    place, order = pl.col("place"), pl.col("order")
    is_newest = (place == place.max().over("family")) & (order == order.max().over("series"))
    seen = rows.group_by("family").agg(seen="evaluation")
    current = rows.filter("has_failed", is_newest).join(seen, "family")
    return current.filter(~is_gone(line.rows, current["seen"]))["evaluation"].sort()
