"""Rows that a counter numbers, joined into one evaluation with their figures as samples."""

from collections.abc import Iterable, Iterator
from operator import attrgetter

import attrs

from evaluation.importers.tables.columns import Column
from evaluation.model.evaluation import TEXT_FIELDS, Evaluation
from evaluation.model.metric import Metric

_LABELS = attrgetter("model", "framework", "batch_size", "params", "tags", "gpus", *TEXT_FIELDS)


@attrs.define
class _Repeats:
    first: Evaluation
    counted: set[object] = attrs.Factory(set)
    metrics: dict[str, list[Metric]] = attrs.Factory(dict)

    def can_add(self, row: Evaluation, count: object) -> bool:
        """A count that starts again is another run. Statistics and other units cannot be joined."""
        return all(
            (count, metric.name) not in self.counted
            and all(_is_joinable(metric, other) for other in self.metrics.get(metric.name, [])[:1])
            for metric in row.metrics
        )

    def add(self, row: Evaluation, count: object) -> None:
        for metric in row.metrics:
            self.counted.add((count, metric.name))
            self.metrics.setdefault(metric.name, []).append(metric)

    def joined(self) -> Evaluation:
        return attrs.evolve(self.first, metrics=list(map(_joined, self.metrics.values())))


def as_samples(rows: Iterable[Evaluation], counters: list[Column]) -> Iterator[Evaluation]:
    everything: list[_Repeats] = []
    latest: dict[object, _Repeats] = {}
    counts = zip(*(counter.cells for counter in counters), strict=True)
    for row, count in zip(rows, counts, strict=True):
        # Rows of different days are a history, even if they are numbered throughout.
        labels = _LABELS(row), row.machine.fingerprint, row.created_at.date()
        if not row.metrics:
            everything.append(_Repeats(row))
            continue
        if labels not in latest or not latest[labels].can_add(row, count):
            latest[labels] = _Repeats(row)
            everything.append(latest[labels])
        latest[labels].add(row, count)
    return (repeats.joined() for repeats in everything)


def _is_joinable(metric: Metric, other: Metric) -> bool:
    return metric.unit == other.unit and not (metric.reported or other.reported)


def _joined(metrics: list[Metric]) -> Metric:
    first = metrics[0]
    if len(metrics) == 1:
        return first
    samples = [metric.samples[0] for metric in metrics]
    return Metric(first.name, samples, first.unit, first.better or "unknown")
