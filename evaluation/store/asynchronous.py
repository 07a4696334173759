"""The store for asyncio.

It runs the one implementation, `Store`, in worker threads, so that encoding, the outbox and the
local server's start never block the event loop. Only the calls to MongoDB come back to the loop,
to be made by Motor or by PyMongo's async client. A cancelled `record` still finishes.
"""

import asyncio
import inspect
from collections.abc import AsyncIterable, AsyncIterator, Callable, Generator, Iterable
from concurrent import futures
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, Self, TypeVar

import attrs
import pymongo
from pymongo.errors import PyMongoError

from evaluation.errors import InputError, UnreachableError
from evaluation.model.decisions import Decision
from evaluation.model.evaluation import Evaluation
from evaluation.model.labelling.selection import Selection
from evaluation.store.documents import encode, is_one_document
from evaluation.store.driver import EVALUATIONS, LONG_WORK, Driver, new_client
from evaluation.store.results import Results
from evaluation.store.store import Store
from evaluation.store.target import DEFAULT_DATABASE, Target, host_names
from evaluation.store.writing import Receipt
from machine import folders

T = TypeVar("T")

_WORKERS = 32
_EVALUATIONS_PER_HOP = 500
_GRACE = 1.0
_DIRECT_INSERT_SECONDS = 0.5


def connect_async(uri: str | Any = None) -> "AsyncStore":
    """Like `connect`, for `async with` or `await`. `uri` may also be an async client, left open."""
    if uri is None or isinstance(uri, str):
        return AsyncStore(Target.of(uri))
    if isinstance(uri, pymongo.MongoClient) or not hasattr(type(uri), "get_default_database"):
        raise InputError("connect_async takes a URI, a pymongo.AsyncMongoClient or a Motor client.")
    inner = uri if isinstance(uri, pymongo.AsyncMongoClient) else uri.delegate
    # Use the hosts that the client was given, not those it has discovered since, so that it shares
    # an outbox with a store opened from the same URI.
    settings = inner._topology_settings
    hosts = host_names([(settings.fqdn, 27017)] if settings.fqdn else settings.seeds)
    database = uri.get_default_database(DEFAULT_DATABASE).name
    return AsyncStore(Target(folders.home(), database, hosts), uri)


class AsyncStore:
    """The methods of `Store`, awaited."""

    def __init__(self, target: Target, client: Any = None) -> None:
        self._client = client
        self._store = Store(target, self._open_driver)
        self._workers = futures.ThreadPoolExecutor(_WORKERS, "evaluation")
        self._loop: asyncio.AbstractEventLoop

    async def record(self, evaluation: Evaluation) -> str:
        try:
            if await self._try_direct_insert(evaluation):
                return evaluation.id
        except asyncio.CancelledError:
            self._workers.submit(self._store.record, evaluation)
            raise
        return await self._in_worker(self._store.record, evaluation)

    async def record_many(
        self, evaluations: Iterable[Evaluation] | AsyncIterable[Evaluation]
    ) -> Receipt:
        if isinstance(evaluations, AsyncIterable):
            evaluations = self._blocking_iterator(aiter(evaluations))
        return await self._in_worker(self._store.record_many, evaluations)

    async def flush(self) -> int:
        return await self._in_worker(self._store.flush)

    async def waiting(self) -> int:
        return await self._in_worker(self._store.waiting)

    def find(self, key: str | None = None, **filters: Any) -> "AsyncResults":
        return AsyncResults(self, self._store.find(key, **filters))

    async def count(self, key: str | None = None, **filters: Any) -> int:
        return await self._in_worker(partial(self._store.count, key, **filters))

    async def get(self, id: str) -> Evaluation | None:
        found = self._store.select(Selection(id=str(id)))
        return await self._in_worker(lambda: next(found.whole(), None))

    async def delete(self, key: str | None = None, **filters: Any) -> int:
        return await self._in_worker(partial(self._store.delete, key, **filters))

    async def edit(self, key: str | None = None, **changes_and_filters: Any) -> int:
        return await self._in_worker(partial(self._store.edit, key, **changes_and_filters))

    async def decisions(self) -> list[Decision]:
        return await self._in_worker(self._store.decisions)

    async def close(self) -> None:
        # Records that were cancelled are still under way, and may yet need the client.
        busy, self._workers = self._workers, futures.ThreadPoolExecutor(_WORKERS, "evaluation")
        await self._in_worker(busy.shutdown)
        await self._in_worker(self._store.close)

    async def __aenter__(self) -> Self:
        await self._in_worker(self._store.open)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def _try_direct_insert(self, evaluation: Evaluation) -> bool:
        """Tries to insert directly on the event loop, and returns whether that worked.

        This is the usual case, and a trip to a thread and back would halve its rate. After any
        failure the caller records through `Store` instead, which is safe because an id is stored
        only once.
        """
        if isinstance(evaluation, Evaluation) and is_one_document(evaluation):
            driver = self._store.connection().ready_for(evaluation.machine)
            if driver and not self._store.courier().is_behind:
                with suppress(PyMongoError), pymongo.timeout(_DIRECT_INSERT_SECONDS):
                    await driver.collections[EVALUATIONS].insert_one(encode(evaluation).bson)
                    return True
        return False

    async def _in_worker(self, work: Callable[..., T], *arguments: object) -> T:
        self._loop = asyncio.get_running_loop()
        return await asyncio.shield(self._loop.run_in_executor(self._workers, work, *arguments))

    def _blocking_iterator(self, source: AsyncIterator[T]) -> Generator[T, None, None]:
        async def pull() -> list[T]:
            async for item in source:
                return [item]
            return []

        while items := asyncio.run_coroutine_threadsafe(pull(), self._loop).result():
            yield from items

    def _open_driver(self, uri: str, target: Target) -> Driver:
        if self._client is not None:
            return _LoopDriver(self._client, target, self._loop, owns_client=False)
        from motor.motor_asyncio import AsyncIOMotorClient

        client = new_client(AsyncIOMotorClient, uri, io_loop=self._loop)
        return _LoopDriver(client, target, self._loop, owns_client=True)


@attrs.frozen
class AsyncResults:
    """Results to read with `async for`.

    Profiles and predictions are fetched with each evaluation, since reading an attribute later
    cannot be awaited.
    """

    _store: AsyncStore
    _results: Results

    async def __aiter__(self) -> AsyncIterator[Evaluation]:
        found = self._results.whole()

        def fetch() -> list[Evaluation]:
            batch = []
            for evaluation in islice(found, _EVALUATIONS_PER_HOP):
                batch.append(evaluation)
                if evaluation.profile or evaluation.predictions:
                    break
            return batch

        while batch := await self._store._in_worker(fetch):
            for evaluation in batch:
                yield evaluation


class _LoopDriver(Driver):
    """Called in a worker thread; makes each call on the event loop and waits for it."""

    def __init__(
        self, client: Any, target: Target, loop: asyncio.AbstractEventLoop, *, owns_client: bool
    ) -> None:
        super().__init__(client, target, owns_client=owns_client)
        self._loop = loop

    def _run(self, operation: Callable[[], Any], seconds: float | None) -> Any:
        async def run() -> Any:
            with pymongo.timeout(seconds):
                result = operation()
                return await result if inspect.isawaitable(result) else result

        if self._loop.is_running():
            try:
                running = asyncio.run_coroutine_threadsafe(run(), self._loop)
                return running.result((seconds or LONG_WORK) + _GRACE)
            except (futures.CancelledError, TimeoutError):
                pass
        raise UnreachableError(f"Cannot reach {self.target}: the event loop is stopped or blocked.")

    def _release(self, cursor: Any) -> None:
        """Does nothing, and leaves the cursor for the client to close.

        An abandoned iterator may be garbage-collected on the event loop, where waiting for the loop
        would block it.
        """

    def close(self) -> None:
        if self._owns_client:  # Motor's close blocks, so it stays off the loop.
            with pymongo.timeout(0.5):
                self.client.close()
