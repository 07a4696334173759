"""Matching stored evaluations to the target's benchmarks, whose history they may be."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from evaluation.model.evaluation import DEFAULTS, MATRIX_PARAMS
from evaluation.model.forms.documents import Document, decode_key
from machine import Machine
from machine.catalog import plain_name
from writers.blocks import parsed

if TYPE_CHECKING:
    from evaluation.frames.frame import Frame

FIELDS = ("machine", "gpus", "batch_size", "params", "suite", "dataset", "trace_level")

Params = tuple[tuple[str, str], ...]


class Name(NamedTuple):
    """A key without the framework's version, since a series continues across those versions."""

    framework: str
    model: str
    version: str


class Benchmark(NamedTuple):
    name: Name
    batch_size: int | None
    params: Params
    trace_level: str
    suite: str | None
    dataset: str | None
    device: str | None
    """The model of its GPU, or else of its CPU. `None` if that is unknown."""

    def matches(self, other: "Benchmark") -> bool:
        """Whether the other benchmark's results count as history for this one.

        A suite or dataset that only one of the two names is not a difference.
        """
        labels = ((self.suite, other.suite), (self.dataset, other.dataset))
        return (
            other.params in self.spellings_of_params
            and self.device in (None, other.device)
            and all(None in pair or pair[0] == pair[1] for pair in labels)
        )

    @property
    def spellings_of_params(self) -> tuple[Params, Params]:
        return self.params, _without_matrix(self.params)

    @property
    def lookup_key(self) -> Hashable:
        """The labels that every match has in common, for looking up candidates quickly."""
        return self.name, self.batch_size, self.trace_level, _without_matrix(self.params)


class Wanted:
    """The benchmarks and names in the target, each of which needs a history.

    A name needs one regardless of its other labels, for comparisons that ignore a label or pair
    results across hardware.
    """

    def __init__(self, target: "Frame", machines: dict[str, Machine]) -> None:
        self._machines = machines
        self.benchmarks = set(_benchmarks_in(target))
        self.names = {each.name for each in self.benchmarks}
        self._alike: dict[Hashable, list[Benchmark]] = defaultdict(list)
        for each in self.benchmarks:
            self._alike[each.lookup_key].append(each)
        self._served: dict[Hashable, tuple[Name | Benchmark, ...]] = {}

    def served_by(self, document: Document) -> tuple[Name | Benchmark, ...]:
        get = document.get
        if (name := name_of(document["key"])) not in self.names:
            return ()
        params, gpus = tuple(map(tuple, get("params", ()))), tuple(get("gpus", ()))
        trace_level = get("trace_level", DEFAULTS["trace_level"])
        labels = name, get("batch_size"), params, trace_level, get("suite"), get("dataset")
        if (state := (labels, get("machine"), gpus)) not in self._served:
            machine = self._machines.get(get("machine", "")) or Machine.unknown(gpus)
            stored = Benchmark(*labels, _device(machine, gpus))
            matching = (
                each for each in self._alike.get(stored.lookup_key, ()) if each.matches(stored)
            )
            self._served[state] = (name, *matching)
        return self._served[state]

    def narrowing(self, benchmarks: Collection[Benchmark]) -> Document:
        """A filter that matches these benchmarks' history and excludes most other documents."""
        params = {spelling for each in benchmarks for spelling in each.spellings_of_params}
        narrowed: dict[str, list[Any]] = {
            "batch_size": list({each.batch_size for each in benchmarks}),
            "params": [each or None for each in params],
        }
        if None not in (devices := {each.device for each in benchmarks}):
            narrowed["machine"] = [
                fingerprint
                for fingerprint, machine in self._machines.items()
                for gpus in [(), *((index,) for index in range(len(machine.gpus)))]
                if _device(machine, gpus) in devices
            ]
        return {field: {"$in": allowed} for field, allowed in narrowed.items()}


@lru_cache(maxsize=16_384)
def name_of(key: str) -> Name:
    framework, model = decode_key(key)
    return Name(framework.name, model.name, model.version)


def _benchmarks_in(frame: "Frame") -> Iterator[Benchmark]:
    labels = "batch_size", "params", "trace_level", "suite", "dataset"
    rows = frame.rows("framework_name", "model_name", "model_version", *labels)
    devices = frame.hardware.spread(_device(*each) for each in frame.hardware.values)
    rows = rows.with_columns(device=devices.gather(rows["evaluation"])).drop("evaluation")
    for framework, model, version, batch_size, params, *others in rows.unique().iter_rows():
        name = Name(framework, model, version)
        yield Benchmark(name, batch_size, tuple(parsed(params).items()), *others)


def _device(machine: Machine, gpus: tuple[int, ...]) -> str | None:
    return (plain_name(machine.gpus[gpus[0]].model or "") if gpus else machine.cpu_name) or None


def _without_matrix(params: Params) -> Params:
    return tuple(pair for pair in params if pair[0] not in MATRIX_PARAMS)
