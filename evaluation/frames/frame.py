"""The frame that analysis reads."""

import copy
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

import msgspec
import polars as pl

from evaluation.errors import DamagedError
from evaluation.frames.columns import placed
from evaluation.frames.metrics import JoinedMetrics, Metrics
from evaluation.frames.parts import NOT_ADDED_UP, Part, part_of, whole_column
from evaluation.model.decisions import Decision
from evaluation.model.evaluation import Evaluation
from evaluation.model.forms.documents import Document, to_document
from evaluation.model.keys import key_name
from evaluation.model.predictions import Predictions
from evaluation.model.profiles.steps import StepWork
from evaluation.model.sources import Columnar, Source, checked
from machine import Gpu, Machine
from machine.catalog import plain_name
from writers.distinct import Distinct, counting

KEY_PARTS = ("framework_name", "framework_version", "model_name", "model_version")

Fetch = Callable[[list[str]], Iterable[Evaluation]]
"""Gives the evaluations that have these ids."""

_OF_KEY: dict[str, Callable[[list[str]], str]] = {
    "key": lambda parts: key_name(*parts),
    "model": lambda parts: key_name("", "", *parts[2:]),
    **{name: lambda parts, at=at: parts[at] for at, name in enumerate(KEY_PARTS)},
}
_OF_HARDWARE: dict[str, Callable[[Machine, list[Gpu]], str | None]] = {
    "hostname": lambda machine, gpus: machine.hostname,
    "arch": lambda machine, gpus: machine.architecture,
    "cpu": lambda machine, gpus: machine.cpu_name,
    "working_cpu": lambda machine, gpus: None if gpus else machine.cpu_name,
    # One entry for each GPU used, so that the count is part of it.
    "gpu": lambda _, gpus: "+".join(sorted(plain_name(gpu.model or "unnamed") for gpu in gpus)),
    "gpu_shown": lambda _, gpus: _shown(gpus),
}


class Frame(Columnar):
    """Evaluations as columns.

    They are numbered, newest first, and tables refer to one by its `evaluation` number.

    Labels and metrics are kept apart, and joined only for the rows that are being worked on.
    """

    def __init__(
        self,
        parts: Sequence[Part],
        machines: Callable[[set[str]], Mapping[str, Machine]],
        metrics: JoinedMetrics | None = None,
    ):
        self._parts, self._machines = parts or [part_of([])], machines
        self._labels: dict[str, pl.Series] = {}
        self.stored_metrics = metrics or Metrics(self._parts)
        self.size = self.stored_metrics.evaluations
        self.numbers = counting(self.size)
        """The numbers of the selected evaluations, in the order in which they were given."""
        self.decisions: tuple[Decision, ...] = ()
        """The decisions in force in the database that the frame was read from, oldest first."""
        self.measured: Sequence[Machine] = ()
        """The machines in that database that carry a measured roof, selected or not."""
        self.with_ids: Fetch = lambda ids: ()
        """Fetches the evaluations with these ids, whole."""
        self._predicting: list[tuple[range, Fetch]] = []
        """For each range of numbers, where the evaluations that have predictions come from."""

    @classmethod
    def of(cls, evaluations: "Evaluations", labels: Collection[str] | None = None) -> "Frame":
        """The evaluations as a frame.

        A caller that will read no metrics can name the `labels` it needs, so that a store sends
        less.
        """
        if isinstance(source := checked(evaluations), Frame):
            return source
        if isinstance(source, Source):
            return cls.of(source.frame(labels))
        given = sorted(enumerate(source), key=lambda pair: (pair[1].created_at, pair[1].id))[::-1]
        batches = (given[start : start + 1000] for start in range(0, len(given), 1000))
        machines = {each.machine.fingerprint: each.machine for _, each in given}
        part = part_of([_document(each) for _, each in batch] for batch in batches)
        frame = cls([part], lambda _: machines)
        by_id = {each.id: each for _, each in given}
        frame.with_ids = lambda ids: map(by_id.__getitem__, ids)
        frame.fetch_predictions_with(frame.with_ids)
        frame.numbers = pl.Series([at for at, _ in given], dtype=pl.UInt32).arg_sort()
        return frame

    def followed_by(self, other: "Frame") -> "Frame":
        """The two frames as one. The other's evaluation numbers are raised by this one's `size`."""
        both = _Joined(self, other)
        both.numbers = pl.concat([self.numbers, other.numbers + self.size])
        merged = {each.id: each for each in (*self.decisions, *other.decisions)}
        both.decisions = tuple(sorted(merged.values(), key=lambda each: each.created_at))
        both._predicting = self._predicting + [
            (range(own.start + self.size, own.stop + self.size), fetch)
            for own, fetch in other._predicting
        ]
        return both

    def only(self, numbers: pl.Series) -> "Frame":
        """A copy that selects only `numbers`. It shares the labels and metrics that either reads."""
        _ = self.keys, self.hardware
        narrowed = copy.copy(self)
        narrowed.numbers = numbers
        return narrowed

    def rows(self, *labels: str) -> pl.DataFrame:
        """The selected evaluations, newest first."""
        return self.labelled(pl.DataFrame({"evaluation": self.numbers.sort()}), *labels)

    def labelled(self, rows: pl.DataFrame, *labels: str) -> pl.DataFrame:
        return rows.with_columns(self.label(name, rows["evaluation"]) for name in labels)

    def label(self, name: str, at: pl.Series | None = None) -> pl.Series:
        """A field, a part of the key or a fact of the hardware, for these numbers or for all."""
        if name not in self._labels:
            self._labels[name] = self._read_label(name).alias(name)
        column = self._labels[name]
        if name in _OF_KEY:
            return column.gather(self._cells(self.keys.places, at))
        if name in _OF_HARDWARE:
            return column.gather(self._cells(self.hardware.places, at))
        return self._cells(column, at)

    @cached_property
    def keys(self) -> Distinct:
        """The distinct keys, each as a list of its `KEY_PARTS`."""
        keys = Distinct(self._stored("key"))
        keys.values = [parts[1:] for parts in msgspec.json.decode(f"[{','.join(keys.values)}]")]
        return keys

    @cached_property
    def hardware(self) -> Distinct:
        """The distinct hardware, each as a machine and the indexes of the GPUs that were used."""
        hardware = Distinct(self._stored("hardware"))
        used = list(map(msgspec.json.decode, hardware.values))
        known = self._machines({fingerprint for fingerprint, _ in used})
        hardware.values = [(known.get(id) or Machine.unknown(at), tuple(at)) for id, at in used]
        return hardware

    def metrics(
        self, numbers: pl.Series, columns: Sequence[str], names: Collection[str] | None = None
    ) -> pl.DataFrame:
        """A row for each metric, or each with one of the `names`, of these distinct evaluations.

        Its `row` is the position in `numbers`. The newest come first.
        """
        rows = numbers.arg_sort()
        found = self.stored_metrics.of(numbers.gather(rows), columns, names)
        return found.with_columns(row=rows.gather(found["row"]))

    def figures(self, numbers: pl.Series, names: Collection[str]) -> dict[str, pl.DataFrame]:
        """For each name, that metric's `value` and `unit` in each evaluation.

        The unit is null where an evaluation lacks the metric.
        """
        metrics = self.metrics(numbers, ("metric", "value", "unit"), names)
        own = {name: metrics.filter(metric=name) for name in names}
        return {
            name: placed(own[name]["value", "unit"], own[name]["row"], len(numbers))
            for name in names
        }

    def step_work(self, numbers: pl.Series) -> pl.DataFrame:
        """The fields of `StepWork` for these evaluations, all of which have profiles."""
        ids, kept = self.label("id", numbers), self.label("step_work", numbers).cast(pl.String)
        added_up, is_missing = {}, kept.is_in([NOT_ADDED_UP, "null"])
        for each in self.with_ids(ids.filter(is_missing).to_list()):
            with suppress(DamagedError):  # Its times are still good.
                added_up[each.id] = StepWork.of(each.profile.spans() if each.profile else [])
        works = [
            added_up.get(id, StepWork()) if missing else msgspec.json.decode(text)
            for id, text, missing in zip(ids, kept, is_missing, strict=True)
        ]
        schema = dict.fromkeys(StepWork._fields, pl.Float64) | {"precision": pl.String}
        return pl.DataFrame(list(map(tuple, works)), schema, orient="row")

    def fetch_predictions_with(self, fetch: Fetch) -> None:
        self._predicting = [(range(self.size), fetch)]

    def predictions(self, numbers: pl.Series | Sequence[int]) -> list[Predictions | None]:
        """The predictions of each of these evaluations. Their arrays are fetched only when read."""
        numbers = pl.Series("evaluation", numbers, dtype=pl.UInt32)
        having = numbers.filter(self.label("has_predictions", numbers))
        found: dict[int, Predictions | None] = {}
        for own, fetch in self._predicting:
            if len(wanted := having.filter(having.is_between(own.start, own.stop, "left"))):
                ids = self.label("id", wanted).to_list()
                by_id = {each.id: each.predictions for each in fetch(ids)}
                found.update(zip(wanted, map(by_id.get, ids), strict=True))
        return list(map(found.get, numbers.to_list()))

    def _stored(self, name: str) -> pl.Series:
        return whole_column(self._parts, f"labels/{name}")

    def _cells(self, column: pl.Series, at: pl.Series | None) -> pl.Series:
        if at is None or (len(at) == self.size and at.equals(counting(self.size))):
            return column
        return column.gather(at)

    def _read_label(self, name: str) -> pl.Series:
        """Reads a label's column.

        A label of the key or the hardware has a cell for each distinct key or hardware, and not for
        each evaluation.
        """
        if name in _OF_KEY:
            return pl.Series(list(map(_OF_KEY[name], self.keys.values)), dtype=pl.Categorical)
        if name in _OF_HARDWARE:
            used = ((m, [m.gpus[at] for at in gpus]) for m, gpus in self.hardware.values)
            return pl.Series([_OF_HARDWARE[name](*each) for each in used], dtype=pl.Categorical)
        return self._stored(name)


class _Joined(Frame):
    """Two frames as one. It reads through them, so that their columns are not held twice."""

    def __init__(self, first: Frame, second: Frame) -> None:
        self._first, self._second = first, second
        machines = {m.fingerprint: m for each in (first, second) for m, _ in each.hardware.values}
        metrics = JoinedMetrics(first.stored_metrics, second.stored_metrics)
        super().__init__([*first._parts, *second._parts], lambda _: machines, metrics)

    def label(self, name: str, at: pl.Series | None = None) -> pl.Series:
        if name in _OF_HARDWARE:  # One side may know a machine that the other only names.
            return super().label(name, at)
        if at is None:
            return pl.concat([self._first.label(name), self._second.label(name)])
        is_second = (at >= self._first.size).fill_null(False)
        in_first = self._first.label(name, at.set(is_second, None))
        in_second = self._second.label(name, at.set(~is_second, None) - self._first.size)
        return in_second.zip_with(is_second, in_first)


Evaluations = Iterable[Evaluation] | Frame


def _document(evaluation: Evaluation) -> Document:
    document = to_document(evaluation)
    if evaluation.profile:
        document |= {"profile": (), "step_work": None}
    if evaluation.predictions:
        document["predictions"] = ()
    return document


def _shown(gpus: list[Gpu]) -> str:
    names = Counter(gpu.model or "unnamed" for gpu in gpus)
    return "+".join(f"{count}x{name}" if count > 1 else name for name, count in names.items())
