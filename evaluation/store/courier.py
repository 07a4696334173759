"""Decides whether results go to the database or to the outbox.

It starts no thread: the outbox is delivered only during a caller's call.
"""

import random
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import inf
from pathlib import Path

from evaluation.errors import DatabaseError, OutboxWarning, RefusedError, UnreachableError
from evaluation.model.evaluation import Evaluation
from evaluation.store import writing
from evaluation.store.batching import Pace
from evaluation.store.connection import Connection
from evaluation.store.driver import WAIT
from evaluation.store.outbox import SET_ASIDE, WAITING, Outbox
from evaluation.store.writing import Receipt

CLOSING_WAIT = 30.0
"""Long enough for a routine election, which takes about 10 s."""
_FIRST_PAUSE, _LONGEST_PAUSE = 5.0, 60.0
_SHORT_WAIT = 1.0


class Courier:
    def __init__(self, connection: Connection) -> None:
        self.outbox = Outbox.of(connection.target)
        self.failure: DatabaseError | None = None
        """Why the last attempt failed, until one succeeds."""
        self._connection = connection
        # Two tokens: one for the latest write to the outbox, and the one that was latest when the
        # last delivery began. They differ while something may be undelivered.
        self._newest_kept = self._delivered_up_to = object()
        self._delivering = threading.Lock()
        self._pause = _FIRST_PAUSE
        self._retry_at = 0.0
        self._delivered_at = -inf
        self._warned = False

    @property
    def is_behind(self) -> bool:
        """Whether results may be waiting in the outbox.

        Checking `failure` is not enough, since one thread may succeed while another writes to the
        outbox.
        """
        return self._newest_kept is not self._delivered_up_to or self.failure is not None

    def send(self, evaluations: Sequence[Evaluation]) -> Receipt:
        """When this returns or raises, each evaluation is in the database or on disk."""
        try:
            if self.is_behind:
                self._retry()
            receipt = self._insert(evaluations, WAIT)
        except UnreachableError as error:
            self._keep(evaluations, error)
            self._warn(error)
            return Receipt(waiting=len(evaluations))
        except RefusedError as error:
            self._keep(evaluations, error)
            raise RefusedError(
                f"{error} What was recorded waits in {self.outbox.folder}."
            ) from None
        except BaseException as error:  # Ctrl-C must not cost a result either.
            self._keep(evaluations, error)
            raise
        self._set_aside(_rejected(evaluations, receipt))
        return receipt

    def catch_up(self) -> None:
        """Tries to deliver the outbox, and ignores any database error."""
        with suppress(DatabaseError):
            if self.outbox.files():
                self.deliver()

    def deliver(self, *, suffix: str = WAITING, deadline: float | None = None) -> Receipt:
        """Delivers the whole outbox, or raises. An evaluation that is rejected is set aside."""
        with self._delivering:
            newest_kept = self._newest_kept
            receipt = self._deliver(suffix, deadline)
            if suffix == WAITING:
                self._delivered_up_to = newest_kept
            return receipt

    def finish(self) -> None:
        """Makes a last attempt to deliver the outbox before closing.

        It waits for the server to come back only if this process has reached it before.
        """
        patience = CLOSING_WAIT - _SHORT_WAIT if self._connection.was_reachable else 0
        deadline = time.monotonic() + patience
        while self.outbox.files():
            try:
                self.deliver(deadline=deadline)
                return
            except DatabaseError as error:
                # Time spent delivering was not spent waiting.
                deadline = max(deadline, self._delivered_at + patience)
                if isinstance(error, RefusedError) or time.monotonic() + _SHORT_WAIT > deadline:
                    return
                time.sleep(0.2)

    def _deliver(self, suffix: str, deadline: float | None) -> Receipt:
        receipt, pace = Receipt(), Pace()
        for files, evaluations, damaged in self._backlog(suffix, pace):
            rejected: list[Evaluation] = []
            for batch in pace.slices(evaluations):
                left = WAIT if deadline is None else deadline - time.monotonic()
                delivered = self._insert(batch, max(_SHORT_WAIT, min(left, WAIT)))
                receipt.add(delivered)
                rejected += _rejected(batch, delivered)
                if delivered.added:
                    deadline, self._delivered_at = None, time.monotonic()
            self._set_aside(rejected)
            if damaged:
                self.outbox.put_lines(damaged, SET_ASIDE)
            for path in files:
                path.unlink(missing_ok=True)
        return receipt

    def _retry(self) -> None:
        """Delivers the outbox, or raises at once if it is too soon to try again.

        Only the first failure costs the full timeout. Later attempts use a short one, with growing
        pauses between them.
        """
        if isinstance(self.failure, UnreachableError):
            if time.monotonic() < self._retry_at:
                raise UnreachableError(str(self.failure))
            # The pause grows with each retry, and not with each thread that met the same outage.
            self._pause = min(2 * self._pause, _LONGEST_PAUSE)
            self._retry_at = time.monotonic() + self._pause
            self._insert([], _SHORT_WAIT)
        self.deliver()

    def _insert(self, evaluations: Sequence[Evaluation], seconds: float) -> Receipt:
        try:
            receipt = writing.insert(self._connection, evaluations, seconds)
        except DatabaseError as error:
            self._connection.invalidate()
            self.failure, self._retry_at = error, time.monotonic() + self._pause
            raise
        self.failure, self._pause = None, _FIRST_PAUSE
        return receipt

    def _backlog(
        self, suffix: str, pace: Pace
    ) -> Iterator[tuple[list[Path], list[Evaluation], list[bytes]]]:
        files: list[Path] = []
        evaluations: list[Evaluation] = []
        damaged: list[bytes] = []
        waiting = self.outbox.files(suffix)
        # Shuffled, so that agents that share an outbox split the work instead of repeating it.
        random.Random().shuffle(waiting)
        for path in waiting:
            whole, broken = self.outbox.read(path)
            files.append(path)
            evaluations += whole
            damaged += broken
            is_large = any(each.profile or each.predictions for each in whole)
            if len(evaluations) >= pace.size or is_large or path is waiting[-1]:
                yield files, evaluations, damaged
                files, evaluations, damaged = [], [], []

    def _keep(self, evaluations: Sequence[Evaluation], cause: BaseException) -> None:
        try:
            self.outbox.put(evaluations)
        except OSError as error:
            raise DatabaseError(f"{cause} Nor can the outbox be written: {error}") from None
        self._newest_kept = object()

    def _set_aside(self, rejected: list[Evaluation]) -> None:
        if rejected:
            self.outbox.put(rejected, SET_ASIDE)

    def _warn(self, error: UnreachableError) -> None:
        if not self._warned:
            self._warned = True
            message = f"{error} Results wait in {self.outbox.folder} until it answers."
            warnings.warn(message, OutboxWarning, stacklevel=5)


def _rejected(batch: Sequence[Evaluation], receipt: Receipt) -> list[Evaluation]:
    return [batch[rejection.position] for rejection in receipt.rejected]
