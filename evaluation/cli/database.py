"""Opening and closing the store for a command."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from evaluation.errors import OutboxWarning, UnreachableError
from evaluation.store.store import Store
from evaluation.store.target import Target
from writers.display import counted


@contextmanager
def opened(uri: str | None, *, catch_up: bool = True) -> Iterator[Store]:
    """Yields the store, and raises afterwards if results are still in the outbox.

    That is an error because a CI machine's disk is about to be discarded.
    """
    warnings.simplefilter("ignore", OutboxWarning)
    store = Store(Target.of(uri))
    if catch_up:
        store.courier().catch_up()
    with store:
        yield store
    if waiting := store.waiting():
        raise UnreachableError(
            f"{counted(waiting)} still waiting in {store.courier().outbox.folder}; run `evaluation "
            f"db flush` before this disk goes. {store.courier().failure or ''}"
        )
