"""The runs of files that name none.

Files that measure the same benchmarks are separate runs, or their figures would be pooled. Files
that complement each other, such as shards, share one. A set of runs is an integer with a bit for
each run, so that a folder of thousands of nightly files is sorted out quickly.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from datetime import datetime, timedelta
from functools import reduce
from operator import or_
from pathlib import Path
from typing import NamedTuple

from evaluation.model.evaluation import IMPORTED_RUN, Evaluation
from machine.catalog import plain_name

SEPARATED = "Files that measure the same benchmarks are separate runs"

_VERDICT = frozenset({"a verdict"})
_LONGEST_NAME = 100
_MOST_NAMED = 4


class _Measured(NamedTuple):
    """What one file holds."""

    path: Path
    evaluations: list[Evaluation]
    series: set[int]
    quantities: frozenset[str]


class Runs:
    """For one import. `shared` is the run id that its files have until they are placed."""

    def __init__(self, paths: Sequence[Path], shared: str) -> None:
        self._paths, self._shared = paths, shared
        self._folder = os.path.commonpath(
            [Path(os.path.normpath(p.absolute())).parent for p in paths]
        )
        self._ids: dict[str, None] = {}
        self._measuring: dict[frozenset[str], dict[int, int]] = defaultdict(dict)
        """For the quantities of a file, and then for a series, the runs that have them."""
        self._resembling: dict[Hashable, int] = defaultdict(int)
        self._starting: dict[datetime, list[int]] = defaultdict(list)

    @property
    def notes(self) -> list[str]:
        if (count := len(self._ids)) < 2:
            return []
        more = f" and {count - _MOST_NAMED:,} more" * (count > _MOST_NAMED)
        named = ", ".join(list(self._ids)[:_MOST_NAMED])
        return [f"{SEPARATED}: {named}{more}. --run-id makes them one."]

    def place(self, files: dict[Path, list[Evaluation]], is_last: bool) -> None:
        """Sets the run id of these evaluations, which nothing else may hold yet."""
        if len(self._paths) == 1:
            return
        measured = [
            _Measured(path, own, set(map(_series, own)), _quantities(own))
            for path, evaluations in files.items()
            if (own := [each for each in evaluations if each.run_id == self._shared])
        ]
        holders = Counter(series for file in measured for series in file.series)
        # The files with the most rivals show how many runs there are, and the others then join those.
        contested = sorted(measured, key=lambda file: -max(map(holders.__getitem__, file.series)))
        is_whole = is_last and not self._ids
        runs = {file.path: self._joined(file) for file in contested}
        if is_whole and len(self._ids) < 2:
            return
        ids = list(self._ids)
        for file in measured:
            delay = self._delay(file, runs[file.path])
            for each in file.evaluations:
                vars(each).update(run_id=ids[runs[file.path]], created_at=each.created_at + delay)

    def _joined(self, file: _Measured) -> int:
        """The run that lacks the file's benchmarks and is most like it, or else a new one."""
        free = (1 << len(self._ids)) - 1
        for quantities, runs in self._measuring.items():
            if _overlap(quantities, file.quantities):
                free &= ~reduce(or_, (runs.get(series, 0) for series in file.series))
        traits = self._traits(file)
        # The rarest trait says most: a folder or a date, and not the suffix.
        for alike in sorted(map(self._resembling.__getitem__, traits), key=int.bit_count):
            free = free & alike or free
        if not free:
            free = 1 << len(self._ids)
            self._ids[self._id_for(file.path)] = None
        first, runs = free & -free, self._measuring[file.quantities]
        runs.update({series: runs.get(series, 0) | first for series in file.series})
        for trait in traits:
            self._resembling[trait] |= first
        return first.bit_length() - 1

    def _traits(self, file: _Measured) -> list[Hashable]:
        """Its commit, its folder, and the words of its path, counted from either end."""
        words = re.findall(r"[^\W_]+", self._name(file.path))
        traits: list[Hashable] = [file.evaluations[0].commit, file.path.parent]
        return [*traits, *enumerate(words), *enumerate(words, start=-len(words))]

    def _name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._folder)).as_posix()

    def _id_for(self, path: Path) -> str:
        """It has no comma, space or wildcard, so that it can be typed as a filter."""
        name = re.sub(r"[^\w./-]+", "_", self._name(path))[-_LONGEST_NAME:]
        id = f"{IMPORTED_RUN}{name}-{self._shared.removeprefix(IMPORTED_RUN)}"
        return f"{id}.{len(self._ids) + 1}" if id in self._ids else id

    def _delay(self, file: _Measured, run: int) -> timedelta:
        """Runs with the very same time, such as a bare date, keep the order of their files."""
        runs = self._starting[min(each.created_at for each in file.evaluations)]
        if run not in runs:
            runs.append(run)
        return timedelta(milliseconds=runs.index(run))


def is_shared(run_id: str) -> bool:
    """Whether an import gave it to all its files, and so named it after none."""
    return bool(re.fullmatch(rf"{IMPORTED_RUN}\w+", run_id))


def _series(evaluation: Evaluation) -> int:
    """A hash of the labels that make a series. A GPU's results do not depend on its host's CPU."""
    gpus = sorted(plain_name(gpu.model or "unnamed") for gpu in evaluation.used_gpus)
    hardware = tuple(gpus) or evaluation.machine.cpu_name
    what = evaluation.model, evaluation.framework.name, evaluation.batch_size, evaluation.params
    return hash((what, evaluation.suite, evaluation.dataset, evaluation.trace_level, hardware))


def _quantities(evaluations: list[Evaluation]) -> frozenset[str]:
    """What a file is there to measure. It is empty if the file has only failures."""
    metrics = {(metric.name, metric.better) for each in evaluations for metric in each.metrics}
    names = frozenset(name for name, _ in metrics)
    if any(each.accuracy for each in evaluations):
        # A check of accuracy also reports by-products, such as the time it took to compile.
        return _VERDICT | names & {"duration", "speedup"}
    return frozenset(name for name, better in metrics if better in ("lower", "higher")) or names


def _overlap(these: frozenset[str], those: frozenset[str]) -> bool:
    """A file of failures stands for a measurement of anything but a verdict."""
    return bool(these & those) if these and those else _VERDICT not in (these, those)
