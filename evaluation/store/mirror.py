"""A store for a process that is asked again and again, as the dashboard is.

A `Snapshot` stands for the database between two changes, so whatever is worked out from one may be
kept with it. The frame of the whole database stays in memory for as long as it is current.
"""

import gc
import threading
from collections.abc import Callable, Collection, Hashable
from contextlib import suppress

import attrs

from evaluation.errors import DatabaseError, EvaluationError, RefusedError
from evaluation.frames.frame import Frame
from evaluation.frames.selecting import selected
from evaluation.model.labelling.selection import Selection
from evaluation.store import decisions
from evaluation.store.cache import Cache
from evaluation.store.changes import Changes
from evaluation.store.driver import EVALUATIONS, MACHINES, Driver
from evaluation.store.results import Results
from evaluation.store.store import Store

FEW = 20_000
"""Up to so many evaluations are read from the server in a moment."""

_INDEXED = ("key", "model_name", "framework_name", "id", "run_id", "commit", "since", "until")


@attrs.define(auto_exc=True)
class FillingError(EvaluationError):
    """The answer must wait for the cache, which another thread is filling."""

    lacking: int
    """About how many evaluations that thread has to read."""
    thread: threading.Thread


@attrs.frozen
class Snapshot:
    state: Hashable
    """It differs after any change to the database."""
    select: Callable[[Selection], Results]


class Mirror:
    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._kept: tuple[Hashable, Frame] | None = None
        self._filling: FillingError | None = None

    def now(self) -> Snapshot:
        """What is read through it is at least as new as its state."""
        state = _state(self._store.connection().answering_driver())

        def select(selection: Selection) -> Results:
            return _Mirrored(self._store.connection, selection, lambda: self._whole(state))

        return Snapshot(state, select)

    def release_metrics(self) -> None:
        """Between answers only the labels stay in memory, since metrics take several times as much."""
        if kept := self._kept:
            kept[1].stored_metrics.release()

    def _whole(self, state: Hashable) -> Frame:
        with self._lock:
            if self._filling and self._filling.thread.is_alive():
                raise attrs.evolve(self._filling)
            # A cache that cannot be written never fills, so one wait is all that a reader gets.
            has_waited, self._filling = bool(self._filling), None
            if self._kept and self._kept[0] == state:
                return self._kept[1]
            self._kept = None
            gc.collect()  # Or a reference cycle could keep the old frame in memory beside the new.
            if has_waited or (lacking := self._lacking()) <= FEW:
                return self._read(state)
            thread = threading.Thread(target=self._fill, args=[state], daemon=True)
            self._filling = FillingError(lacking, thread)
            thread.start()
            raise attrs.evolve(self._filling)

    def _lacking(self) -> int:
        driver = self._store.connection().answering_driver()
        stored = _count(driver, EVALUATIONS)
        with suppress(RefusedError):
            return stored - Cache(driver).size
        return stored

    def _read(self, state: Hashable) -> Frame:
        self._kept = state, self._store.find().frame()
        return self._kept[1]

    def _fill(self, state: Hashable) -> None:
        with suppress(DatabaseError):  # The next reader meets the same error, and can show it.
            self._read(state)


@attrs.frozen
class _Mirrored(Results):
    _whole: Callable[[], Frame] = attrs.field(repr=False)

    def frame(self, labels: Collection[str] | None = None) -> Frame:
        indexed = {name: getattr(self.selection, name) for name in _INDEXED}
        if Results(self._connect, Selection(**indexed, limit=FEW + 1)).count() <= FEW:
            return super().frame(labels)
        whole = self._whole()
        return whole.only(selected(whole, self.selection))


def _state(driver: Driver) -> Hashable:
    try:
        evaluations = Changes(driver).state()
    except RefusedError:  # The server will not say what has changed, so nothing may be kept.
        return object()
    decided = tuple(each.id for each in decisions.in_force(driver))
    return evaluations, decided, _count(driver, MACHINES)


def _count(driver: Driver, collection: str) -> int:
    return int(driver.read(driver.collections[collection].estimated_document_count))
