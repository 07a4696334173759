"""Evaluations and their keys, for looking around. These load no Polars, so that they start quickly."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from math import isnan
from operator import attrgetter
from typing import Any

import attrs

from evaluation.model.evaluation import ACCURATE, Evaluation
from evaluation.model.keys import Key
from evaluation.model.metric import Metric, Reported
from evaluation.model.sources import newest_first
from evaluation.model.vocabulary import is_quality
from evaluation.summaries.columns import (
    BASE_COLUMNS,
    BY_EVALUATION,
    METRIC_COLUMNS,
    METRIC_FIGURES,
    base_columns,
)
from evaluation.summaries.hardware import Hardware, HardwareCache
from writers import Column, Row, Table, units
from writers.display import measured, quantity

_SHOWN = "id created_at key batch_size params host_name device run_id"
_FACTS = (
    "id key created_at status accuracy message batch_size params tags run_id suite commit branch "
    "dataset trace_level host_name device gpu_driver theoretical_gflops memory_bandwidth result"
)
_IN_CSV = [*_SHOWN.split(), "status"]


def _shown_status(row: "Listed") -> str:
    return "ran, but failed its accuracy check" if row.is_inaccurate else row.evaluation.status


@attrs.define
class Listed(Row):
    evaluation: Evaluation
    hardware: Hardware
    updated_at: datetime

    columns = (
        *base_columns(*_SHOWN.split()),
        Column("status", str, source="evaluation.status", display=_shown_status),
        Column("duration", heading="duration (us)", label="median", unit="us"),
        Column(
            "result", str, label="result (median)", order=attrgetter("result_order"), extra=True
        ),
        *(attrs.evolve(c, extra=True) for c in BASE_COLUMNS if c.key not in _IN_CSV),
        Column("accuracy", str, source="evaluation.accuracy", extra=True),
    )

    @property
    def model_version(self) -> str | None:
        return self.evaluation.model.version or None

    @property
    def framework_version(self) -> str | None:
        return self.evaluation.framework.version or None

    @property
    def duration(self) -> float | None:
        metric = self.evaluation.find_metric("duration")
        return metric.value_in("us") if metric and self.evaluation.status == "ok" else None

    @property
    def is_inaccurate(self) -> bool:
        """Whether it ran to its end, and then failed its accuracy check."""
        return self.evaluation.status == "ok" and self.evaluation.accuracy not in (None, *ACCURATE)

    @property
    def result(self) -> str | None:
        """The headline result: a failure, else the duration, accuracy verdict or first metric."""
        shown = self._result
        if not isinstance(shown, Metric):
            return shown
        if self.duration is not None:
            return quantity(self.duration, "us")
        is_mean = len(shown.samples) > 1 and is_quality(shown.name, shown.unit, shown.value)
        return f"{shown.name} {measured(shown.value, shown.unit)}{' (mean)' * is_mean}"

    @property
    def result_order(self) -> tuple[Any, ...] | None:
        """Durations by size, then other figures by metric and size, then words."""
        shown = self._result
        if not isinstance(shown, Metric):
            return 2, shown
        if shown.value is None or isnan(shown.value):
            return None
        if self.duration is not None:
            return 0, self.duration
        unit = units.parse(shown.unit)
        return 1, shown.name, unit.dimension, shown.value * unit.size

    @property
    def _result(self) -> Metric | str | None:
        evaluation = self.evaluation
        if evaluation.status != "ok":
            return evaluation.status
        if self.is_inaccurate:
            return f"failed: {evaluation.accuracy}"
        if self.duration is not None:
            return evaluation.find_metric("duration")
        return evaluation.accuracy or next(iter(evaluation.metrics), None)


def listing(evaluations: Iterable[Evaluation]) -> Table:
    def read(keys: Collection[str], notes: list[str]) -> Iterator[Listed]:
        hardware, now = HardwareCache(), datetime.now(UTC)
        for evaluation in newest_first(evaluations):
            yield Listed(evaluation, hardware(evaluation), now)

    return Table(
        Listed.columns,
        read,
        brief=f"{_SHOWN} result",
        optional="run_id host_name device params created_at batch_size",
        **BY_EVALUATION,
    )


def facts(evaluation: Evaluation) -> Table:
    """A table of one evaluation's labels, hardware and result, without its metrics."""
    table = listing([evaluation])
    table.brief, table.optional = _FACTS, ()
    return table


@attrs.frozen
class _OneMetric(Row):
    listed: Listed
    measured: Metric
    statistics: Reported

    def __getattr__(self, key: str) -> Any:
        if key in ("metric", "unit", "better"):
            return getattr(self.measured, "name" if key == "metric" else key)
        return getattr(self.statistics if key in METRIC_FIGURES else self.listed, key)


def metrics_of(evaluation: Evaluation) -> Table:
    """The columns of the metrics summary, for one evaluation, even if it failed."""
    [listed] = listing([evaluation])
    rows = [_OneMetric(listed, metric, metric.statistics()) for metric in evaluation.metrics]
    columns = [attrs.evolve(column, source=column.key) for column in METRIC_COLUMNS]
    return Table.of(columns, rows, brief=METRIC_FIGURES, optional="p90 p99 max min mean")


@attrs.frozen
class KeyCount(Row):
    key: str
    count: int
    model_name: str

    columns = (Column("key", str), Column("count", int, label="evaluations"))


def key_counts(counts: Mapping[Key, int]) -> Table:
    return Table.of(
        KeyCount.columns,
        [KeyCount(str(key), count, key.model.name) for key, count in counts.items()],
    )
