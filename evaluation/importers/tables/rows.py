"""Evaluations from the rows of a table whose columns have their roles."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any

from evaluation.errors import InputError
from evaluation.importers.dates import has_day_first, time_of
from evaluation.importers.sheet import Sheet
from evaluation.importers.tables import cells
from evaluation.importers.tables.columns import Column, counters_with_words, with_role
from evaluation.importers.tables.figures import Figure
from evaluation.importers.tables.labels import labelled
from evaluation.importers.tables.measurements import RowFailed, reader_of
from evaluation.importers.tables.outcomes import outcome_of
from evaluation.model.evaluation import TEXT_FIELDS, Evaluation
from evaluation.model.metric import Metric

_FIELDS = {"batch_size", *TEXT_FIELDS}
_NUMBERS = ("batch_size", "memory", "gpu_count")


class RowReader:
    """What is the same for every row is worked out once."""

    def __init__(
        self, sheet: Sheet, columns: list[Column], figures: list[Figure], name: str | None
    ) -> None:
        """`name` is the model's, for a table that has no column for it."""
        self._sheet, self._source, self._name = sheet, sheet.source, name
        self._metric_readers = list(map(reader_of, figures))
        labels = with_role(columns, "label")
        self._texts = [(each.name, each.cells) for each in labels if each.name not in _NUMBERS]
        self._numbers = [each for each in labels if each.name in _NUMBERS]
        self._fields = [each.name for each in labels if each.name in _FIELDS]
        self._hardware = [each.name for each in labels if each.name in cells.HARDWARE]
        self._outcomes = with_role(columns, "outcome")
        self._results = with_role(columns, "result")
        self._positions = {column: sheet.keys.index(column.key) for column in self._results}
        self._settings = with_role(columns, "setting") + counters_with_words(columns)
        self._notes = with_role(columns, "note")
        self._devices = next((each.cells for each in self._settings if each.name == "device"), None)
        dates = labelled(columns, "created_at")
        self._day_first = has_day_first(dates.values) if dates else None
        self._outcome_of = lru_cache(maxsize=256)(outcome_of)

    def evaluations(self, lines: list[int]) -> Iterator[Evaluation]:
        params = _named_cells(self._settings, list(map(cells.setting_cells, self._settings)))
        tags = _named_cells(self._notes, [note.cells for note in self._notes])
        for row, (line, *named) in enumerate(zip(lines, params, tags, strict=False)):
            self._source.at_line(line)
            yield self._evaluation(row, line, *named)

    def _evaluation(
        self, row: int, line: int, params: tuple[str, ...], tags: tuple[str, ...]
    ) -> Evaluation:
        labels: dict[str, Any] = {field: cell for field, of in self._texts if (cell := of[row])}
        for column in self._numbers:
            labels[column.name] = self._sheet.number(column.cells[row], column.key)
        known: dict[str, Any] = {field: labels.get(field) for field in self._fields}
        known["status"], message, metrics = self._outcome(row, line)
        if message and not known.get("message"):
            known["message"] = message
        known["metrics"] = _without_derived(metrics, labels) if "using_gpu" in labels else metrics
        known["params"] = cells.pairs("params", labels.get("params"), *params)
        if tags or "tags" in labels:
            known["tags"] = cells.pairs("tags", labels.get("tags"), *tags)
        if "created_at" in labels:
            known["created_at"] = time_of(labels["created_at"], self._day_first)
        known["machine"], known["gpus"] = cells.hardware(
            self._devices[row] if self._devices else None,
            **{field: labels[field] for field in self._hardware if field in labels},
        )
        if not (name := labels.get("model_name", self._name)):
            raise InputError("this row names no model")
        model, framework = cells.model_and_framework(name, *map(labels.get, cells.KEY_PARTS))
        return self._source.evaluation(model, framework, **known)

    def _outcome(self, row: int, line: int) -> tuple[str, str | None, list[Metric]]:
        """The status, its message and the metrics."""
        status, message = "ok", None
        for column in self._outcomes:
            said, words = self._outcome_of(column, column.cells[row])
            if said != "ok":
                status, message = said if status == "ok" else status, words or message
        metrics = []
        for read in self._metric_readers:
            try:
                metric = read(row)
            except RowFailed as failure:
                status = "failed" if status == "ok" else status
                message = message or str(failure) or None
                if not str(failure):
                    return status, message, []
            except InputError:
                if status == "ok":  # A row that failed may have anything in place of its figures.
                    raise
            else:
                if metric is not None:
                    metrics.append(metric)
        if status == "ok" and line in self._sheet.short_lines:
            self._check_complete(self._sheet.short_lines[line])
        return status, message, metrics

    def _check_complete(self, width: int) -> None:
        """People leave out empty notes at the end of a row, but a missing result was cut off."""
        for column, position in self._positions.items():
            if position >= width:
                raise InputError(f"this row is cut short: it ends before {column.title!r}")


def _named_cells(columns: list[Column], values: list[Sequence[str]]) -> Iterator[tuple[str, ...]]:
    """For each row, the names of these columns and then their cells."""
    names = [repeat(column.name) for column in columns]
    return zip(*names, *values, strict=False) if columns else repeat(())


def _without_derived(metrics: list[Metric], labels: dict[str, Any]) -> list[Metric]:
    """A summary's throughput is kept only where it was the harness's own."""
    named = {metric.name: metric for metric in metrics}
    if (duration := named.get("duration")) and (throughput := named.get("throughput")):
        inputs = (throughput.value or 0) * (duration.value_in("s") or 0)
        is_derived = abs(inputs / (labels.get("batch_size") or 1) - 1) < 1e-6
        if throughput.unit != "tokens/s" and ("key" not in labels or is_derived):
            del named["throughput"]
    return list(named.values())
