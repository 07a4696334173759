"""The only code that calls a MongoDB client.

Every call has a time limit, and PyMongo's errors are translated into this package's.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import pymongo
from bson.codec_options import CodecOptions
from pymongo import errors

from evaluation.errors import DatabaseError, InputError, RefusedError, UnreachableError
from evaluation.model.forms.documents import Document
from evaluation.store.target import Target

T = TypeVar("T")

EVALUATIONS, MACHINES, CHUNKS, META = "evaluations", "machines", "chunks", "meta"
DECISIONS, NOTICES = "decisions", "notices"

WAIT = 4.0
"""Seconds after which a server that has not answered counts as unreachable."""
LONG_WORK = 600.0
"""Seconds for a query or an index build, as long as the server shows signs of life."""
RESUME_WAIT = 20.0
"""Seconds for which an interrupted read is tried again. An election takes about 10."""

SINGLE_SERVER, SHARDED_CLUSTER = "single server", "sharded cluster"

UNAUTHORIZED = 13
_AUTHENTICATION_FAILED = 18
# What a server or router says during an election, a shutdown or a network fault.
TRANSIENT_CODES = frozenset(
    {6, 7, 24, 50, 63, 64, 83, 89, 91, 133, 134, 189, 202, 262, 9001, 10107, 11600, 11601, 11602}
    | {13388, 13435, 13436}
)
# The cursor expired or was killed, and the query can be asked again.
_LOST_CURSOR_CODES = frozenset({43, 175, 237})
_DOCUMENTS_PER_BATCH = 500


class NotAllowedError(RefusedError):
    """The user lacks a permission. Optional steps catch this and carry on."""


class Driver:
    def __init__(self, client: Any, target: Target, *, owns_client: bool = True) -> None:
        self.client, self.target, self._owns_client = client, target, owns_client
        self.topology = SINGLE_SERVER
        self.collections: dict[str, Any] = {}

    def detect_topology(self, seconds: float) -> None:
        """Learns what kind of deployment this is, and so what makes a write durable in it."""
        hello = self.admin({"hello": 1}, seconds)
        if "setName" in hello:
            self.topology = f"replica set {hello['setName']}"
        else:
            self.topology = SHARDED_CLUSTER if hello.get("msg") == "isdbgrid" else SINGLE_SERVER
        # Asked for a majority, a single server answers before its journal is written, j or not.
        copies = 1 if self.topology == SINGLE_SERVER else "majority"
        database = self.client.get_database(
            self.target.database,
            codec_options=CodecOptions(),  # A client that was passed in may have its own.
            write_concern=pymongo.WriteConcern(copies, j=True),
        )
        names = (EVALUATIONS, MACHINES, CHUNKS, META, DECISIONS, NOTICES)
        self.collections = {name: database[name] for name in names}

    @classmethod
    def open(cls, uri: str, target: Target) -> "Driver":
        return cls(new_client(pymongo.MongoClient, uri), target)

    def call(self, operation: Callable[[], Any], seconds: float | None = None) -> Any:
        """Runs one operation, with a time limit of `seconds`.

        Without a limit, it waits until the client's monitor decides that the server is down.
        """
        try:
            return self._run(operation, seconds)
        except errors.BulkWriteError:
            raise  # It tells what became of each document.
        except errors.PyMongoError as error:
            raise self._translated_error(error) from None

    def _run(self, operation: Callable[[], Any], seconds: float | None) -> Any:
        # The client's other timeouts let a hung server hold a call for 15 to 25 s.
        with pymongo.timeout(seconds):
            return operation()

    def read(self, operation: Callable[[], Any]) -> Any:
        """Like `call`, and tried again after an interruption."""
        return _with_retries(partial(self.call, operation))

    def batches(self, open_cursor: Callable[[], Any]) -> Iterator[list[Document]]:
        """Yields a cursor's documents in batches.

        After an interruption `open_cursor` is called again, and must resume after the last batch.
        """
        cursor = None

        def fetch() -> list[Document]:
            nonlocal cursor
            if cursor is None:
                cursor = self.call(open_cursor)
            try:
                return list(self.call(partial(cursor.to_list, _DOCUMENTS_PER_BATCH)))
            except UnreachableError:
                cursor = None
                raise

        try:
            while batch := _with_retries(fetch):
                yield batch
        finally:
            self._release(cursor)

    def _release(self, cursor: Any) -> None:
        if cursor is not None and cursor.alive:
            with suppress(DatabaseError):
                self.call(cursor.close, WAIT)

    def find(
        self, collection: str, query: Document, seconds: float | None = None, **options: Any
    ) -> list[Document]:
        find = partial(self.collections[collection].find, query, **options)
        return self.all_of(find, seconds)

    def find_by_id(self, collection: str, ids: list[str], **options: Any) -> list[Document]:
        return self.find(collection, {"_id": {"$in": ids}}, **options) if ids else []

    def aggregate(self, pipeline: list[Document], **options: Any) -> list[Document]:
        return self.all_of(partial(self.collections[EVALUATIONS].aggregate, pipeline, **options))

    def all_of(
        self, open_cursor: Callable[[], Any], seconds: float | None = None
    ) -> list[Document]:
        def fetch() -> list[Document]:
            return list(self.call(partial(self.call(open_cursor, seconds).to_list, None), seconds))

        return fetch() if seconds else _with_retries(fetch)

    def delete(self, collection: str, query: Document, seconds: float | None = None) -> int:
        delete = partial(self.collections[collection].delete_many, query)
        return int(self.call(delete, seconds).deleted_count)

    def admin(self, command: Document, seconds: float | None = WAIT) -> Any:
        return self.call(lambda: self.client.admin.command(command), seconds)

    def close(self) -> None:
        if self._owns_client:
            with suppress(DatabaseError):
                self.call(self.client.close, 0.5)

    def _translated_error(self, error: errors.PyMongoError) -> DatabaseError:
        code = getattr(error, "code", None)
        details = getattr(error, "details", None)
        cause = details.get("errmsg") if isinstance(details, dict) else None
        cause = cause or str(error).split(" (configured timeouts")[0].split(", Timeout: ")[0]
        is_transient = code in TRANSIENT_CODES or code in _LOST_CURSOR_CODES
        answered = isinstance(error, errors.OperationFailure) and not is_transient
        if error.timeout or not answered:
            return UnreachableError(f"Cannot reach {self.target}: {cause.rstrip('.')}.")
        if code == _AUTHENTICATION_FAILED:
            return RefusedError(
                f"Authentication failed at {self.target}. Check the user, password and authSource."
            )
        if code == UNAUTHORIZED:
            cause = cause.split(" to execute command")[0]
            return NotAllowedError(
                f"This user lacks the right to do that in {self.target}: {cause}."
            )
        return RefusedError(f"Refused by {self.target}: {cause}")


def _with_retries(read: Callable[[], T]) -> T:
    deadline = time.monotonic() + RESUME_WAIT
    while True:
        try:
            return read()
        except UnreachableError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def new_client(client_class: Callable[..., Any], uri: str, **options: Any) -> Any:
    # The monitor gives up a server that is silent for a heartbeat of 10 s and this connect timeout,
    # and then ends the calls that wait for it.
    timeouts = {"connect": WAIT, "serverSelection": WAIT / 2, "socket": LONG_WORK}
    for name, seconds in timeouts.items():
        if f"{name}TimeoutMS=".lower() not in uri.lower():
            options[f"{name}TimeoutMS"] = 1000 * seconds
    try:
        return client_class(uri, connect=False, **options)
    except (errors.PyMongoError, ValueError, OSError) as error:
        raise InputError(f"An option in the URI cannot be used: {error}") from None
