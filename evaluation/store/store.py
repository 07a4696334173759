"""The store that programs use."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, Self

from evaluation.errors import DatabaseError, EvaluationError, RefusedError
from evaluation.model.decisions import Decision
from evaluation.model.evaluation import Evaluation
from evaluation.model.labelling.edits import Edit
from evaluation.model.labelling.selection import Selection
from evaluation.store import decisions, writing
from evaluation.store.batching import in_batches, not_an_evaluation, side_by_side
from evaluation.store.connection import Connection, OpenDriver
from evaluation.store.courier import CLOSING_WAIT, Courier
from evaluation.store.documents import Encoded, encode
from evaluation.store.driver import Driver
from evaluation.store.outbox import SET_ASIDE
from evaluation.store.results import Results
from evaluation.store.target import Target
from evaluation.store.writing import Receipt


def connect(uri: str | None = None) -> "Store":
    """The store at `uri`, else at `$EVALUATION_URI`, else the private local one.

    A database that cannot be reached is no error here: what is recorded then waits on disk.
    """
    return Store(Target.of(uri)).open()


class Store:
    """Safe to share between threads, and to pass to forked or spawned workers."""

    def __init__(self, target: Target, open_driver: OpenDriver = Driver.open) -> None:
        self.target = target
        self._open_driver = open_driver
        self._sessions: dict[int, tuple[Connection, Courier]] = {}

    def open(self) -> Self:
        """Delivers the outbox, and starts the local server now so that it disturbs no measurement."""
        if self.target.is_local:
            with suppress(DatabaseError):
                self.connection().driver()
        self.courier().catch_up()
        return self

    def record(self, evaluation: Evaluation) -> str:
        """Returns the id once the evaluation is in the database or, failing that, in the outbox."""
        if not isinstance(evaluation, Evaluation):
            raise not_an_evaluation(evaluation)
        self._raise_if_rejected(self.courier().send([evaluation]))
        return evaluation.id

    def record_many(
        self, evaluations: Iterable[Evaluation], *, safe_elsewhere: bool = False
    ) -> Receipt:
        """Like `record`, in batches. An error is raised once all the others are safe.

        `safe_elsewhere` says that an iterator measures nothing and only reads, as from a file.
        """
        receipt = Receipt()
        errors: list[EvaluationError] = []
        send = self.courier().send

        def attempt(batch: list[Evaluation]) -> Receipt:
            try:
                return send(batch)
            except RefusedError as error:
                errors.append(error)
                return Receipt()

        outbox = None if safe_elsewhere else self.courier().outbox
        for sent in in_batches(attempt, evaluations, errors, outbox):
            receipt.add(sent)
        if errors:
            raise errors[0]
        return self._raise_if_rejected(receipt)

    def restore(self, evaluations: Iterable[Evaluation]) -> Receipt:
        """Like `record_many` without the outbox, for evaluations that are safe elsewhere."""
        receipt = Receipt()
        self.connection().answering_driver()
        insert = partial(writing.insert_encoded, self.connection(), seconds=CLOSING_WAIT)
        # Each is encoded as it is read, so that only its bytes wait for the batch to fill.
        for sent in side_by_side(insert, map(encode, evaluations), Encoded.chunk_bytes):
            receipt.add(sent)
        return receipt

    def flush(self) -> int:
        """Delivers what waits in the outbox and returns how many, or raises why it cannot."""
        receipt = self.courier().deliver(suffix=SET_ASIDE)
        receipt.add(self.courier().deliver())
        self._raise_if_rejected(receipt)
        return receipt.added + receipt.already_stored

    def waiting(self) -> int:
        """How many evaluations wait in the outbox for this database."""
        return self.courier().outbox.count()

    def find(self, key: str | None = None, **filters: Any) -> Results:
        """Lazy, and newest first. The filters are the fields of `Selection`."""
        return self.select(Selection.of(key, **filters))

    def select(self, selection: Selection) -> Results:
        return Results(self._caught_up, selection)

    def count(self, key: str | None = None, **filters: Any) -> int:
        """How many evaluations `find` would give."""
        return self.find(key, **filters).count()

    def get(self, id: str) -> Evaluation | None:
        """The evaluation with its profile, or `None`. Predictions are fetched when they are read."""
        return next(self.select(Selection(id=str(id))).whole(fetches=["profile"]), None)

    def delete(self, key: str | None = None, **filters: Any) -> int:
        """Returns how many were deleted. To delete everything, pass the key `*`."""
        return self._find_strictly(key, filters).delete()

    def edit(
        self,
        key: str | None = None,
        *,
        set: Mapping[str, object] | None = None,
        unset: Iterable[str] = (),
        **filters: Any,
    ) -> int:
        """Corrects labels, as in `set={"params.dtype": "fp16"}`, and returns how many matched.

        `unset` names labels to remove. Ids stay. Like `delete`, it needs a key or a filter.
        """
        return self._find_strictly(key, filters).edit(Edit.of(set, unset))

    def decisions(self) -> list[Decision]:
        """All accept and mute decisions, newest first, including expired and undone ones."""
        return decisions.find(self.connection().answering_driver(), {})[::-1]

    def close(self) -> None:
        """Delivers what waits, giving a server that was reachable up to 30 s to come back."""
        try:
            self.courier().finish()
        finally:
            self.connection().close()

    def connection(self) -> Connection:
        return self._session()[0]

    def courier(self) -> Courier:
        return self._session()[1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Callable[..., "Store"], tuple[Target]]:
        return Store, (self.target,)

    def __repr__(self) -> str:
        return f"<Store of {self.target}>"

    def _find_strictly(self, key: str | None, filters: dict[str, Any]) -> Results:
        """Like `find`, but refuses a `None` filter, which would delete or edit more than was meant."""
        return self.find(key, **{name: "" if it is None else it for name, it in filters.items()})

    def _session(self) -> tuple[Connection, Courier]:
        # A forked child can use neither its parent's sockets nor its locks.
        if (pid := os.getpid()) not in self._sessions:
            connection = Connection(self.target, self._open_driver)
            self._sessions.setdefault(pid, (connection, Courier(connection)))
        return self._sessions[pid]

    def _caught_up(self) -> Connection:
        """The connection, after delivering the outbox, so that reads find what was recorded."""
        connection, courier = self._session()
        if courier.is_behind:
            connection.answering_driver()
            with suppress(RefusedError):  # `record` has raised that, and reading may be allowed.
                courier.deliver()
        return connection

    def _raise_if_rejected(self, receipt: Receipt) -> Receipt:
        if receipt.rejected:
            first = receipt.rejected[0]
            raise RefusedError(
                f"Evaluation {first.id} was refused: {first.reason}. {len(receipt.rejected)} set "
                f"aside in {self.courier().outbox.folder}; the others are stored."
            )
        return receipt
