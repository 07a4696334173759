"""Cutting many evaluations into batches, and sending them side by side where that is safe."""

import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent import futures
from contextlib import ExitStack
from itertools import islice
from typing import TypeVar

from evaluation.errors import EvaluationError, InputError
from evaluation.model import values
from evaluation.model.evaluation import Evaluation
from evaluation.store.documents import is_one_document
from evaluation.store.outbox import HeldCopy, Outbox

T = TypeVar("T")
Item = TypeVar("Item")

BATCH = 1000
_SMALL_BATCH = 50
_BATCH_BYTES = 2**26
_QUICK_SECONDS = 1.0
_LONGEST_UNSENT = 1.0
_PAUSE_BETWEEN_BURSTS = 0.25
_ALREADY_MADE: tuple[type, ...] = (Collection, type(iter([])), type(iter(())))
_BATCHES_IN_FLIGHT = 3


def not_an_evaluation(given: object) -> InputError:
    return InputError(f"Only an Evaluation can be recorded, not a {type(given).__name__}.")


def in_batches(
    send: Callable[[list[Evaluation]], T],
    evaluations: Iterable[Evaluation],
    errors: list[EvaluationError],
    outbox: Outbox | None,
) -> Iterator[T]:
    """Calls `send` on each batch and yields its results.

    `outbox` may be `None` if the evaluations are safe elsewhere, as in a file.
    """
    if not isinstance(evaluations, Iterable):
        values.refuse("What record_many is given", "a list or an iterator", evaluations)

    def checked() -> Iterator[Evaluation]:
        for evaluation in evaluations:
            if isinstance(evaluation, Evaluation):
                yield evaluation
            else:
                errors.append(not_an_evaluation(evaluation))

    source = checked()
    if outbox is None or isinstance(evaluations, _ALREADY_MADE):
        return side_by_side(send, source, _size_of_predictions)
    # The iterator may be running a benchmark, so no background thread may disturb it.
    return map(send, _as_they_are_made(source, HeldCopy(outbox)))


def side_by_side(
    send: Callable[[list[Item]], T], items: Iterator[Item], size_of: Callable[[Item], int]
) -> Iterator[T]:
    """Prepares one batch while the server writes another, unless they take much memory."""
    with ExitStack() as stack:
        pool = None
        sending: deque[futures.Future[T]] = deque()
        while batch := _next_batch(items, size_of):
            # A thread pool cannot be started from an exit handler.
            if len(batch) == BATCH and threading.main_thread().is_alive():
                pool = pool or stack.enter_context(futures.ThreadPoolExecutor(_BATCHES_IN_FLIGHT))
                sending.append(pool.submit(send, batch))
                if len(sending) > _BATCHES_IN_FLIGHT:
                    yield sending.popleft().result()
            else:
                while sending:
                    yield sending.popleft().result()
                yield send(batch)
            del batch  # Frees its memory before the next batch is read.
        yield from (each.result() for each in sending)


def _size_of_predictions(evaluation: Evaluation) -> int:
    return len(evaluation.predictions.fetch()) if evaluation.predictions else 0


def _next_batch(items: Iterator[Item], size_of: Callable[[Item], int]) -> list[Item]:
    batch, size = [], 0
    for item in islice(items, BATCH):
        batch.append(item)
        if (size := size + size_of(item)) >= _BATCH_BYTES:
            break
    return batch


def _as_they_are_made(source: Iterator[Evaluation], copy: HeldCopy) -> Iterator[list[Evaluation]]:
    """Batches evaluations from a lazy iterator without keeping any of them only in memory.

    The next evaluation may take hours or never come. So each is sent alone until many have come in
    quick succession. After that they are batched, with a copy of the unsent batch on disk.
    """
    batch: list[Evaluation] = []
    in_burst, due = 0, 0.0
    try:
        while True:
            asked_at = time.monotonic()
            try:
                batch.append(evaluation := next(source))
            except BaseException as end:
                if batch:
                    yield batch
                    copy.discard()
                if isinstance(end, StopIteration):
                    return
                raise
            now = time.monotonic()
            in_burst = in_burst + 1 if now - asked_at < _PAUSE_BETWEEN_BURSTS else 0
            may_wait = in_burst > _SMALL_BATCH and len(batch) < BATCH and now < due
            if not (may_wait and is_one_document(evaluation) and copy.add(evaluation)):
                yield batch
                copy.discard()
                batch, due = [], time.monotonic() + _LONGEST_UNSENT
    finally:
        copy.release()


class Pace:
    """Batches that start small and grow while the server is quick.

    A server that many agents turn to after an outage would let every full batch time out.
    """

    def __init__(self) -> None:
        self.size = _SMALL_BATCH

    def slices(self, evaluations: list[Evaluation]) -> Iterator[list[Evaluation]]:
        while evaluations:
            batch, evaluations = evaluations[: self.size], evaluations[self.size :]
            start = time.monotonic()
            yield batch
            factor = 2 if time.monotonic() - start < _QUICK_SECONDS else 0.5
            self.size = min(BATCH, max(_SMALL_BATCH, int(factor * self.size)))
