"""Streaming the documents that a query finds, through failovers and expired cursors."""

from collections.abc import Collection, Iterator
from typing import Any

from pymongo import CursorType

from evaluation.model.forms.documents import Document
from evaluation.store.driver import EVALUATIONS, SHARDED_CLUSTER, Driver
from evaluation.store.queries import Query
from evaluation.store.schema import NEWEST_FIRST

_DOCUMENTS_PER_BATCH = 500


def newest_first(
    driver: Driver, query: Query, fields: Collection[str] | None = None, limit: int | None = None
) -> Iterator[list[Document]]:
    """Batches of documents, with all their fields unless `fields` names some."""
    remaining: Document = {}
    server_limit = limit if query.keys is None else None

    def open_cursor() -> Any:
        # The server then prepares each batch while the last one is being decoded.
        is_streamed = not limit and driver.topology != SHARDED_CLUSTER
        return driver.collections[EVALUATIONS].find(
            {"$and": [query.filter, remaining]} if remaining else query.filter,
            None if fields is None else sorted({"created_at", "key", *fields}),
            sort=NEWEST_FIRST,
            limit=server_limit or 0,
            batch_size=_DOCUMENTS_PER_BATCH,
            cursor_type=CursorType.EXHAUST if is_streamed else CursorType.NON_TAILABLE,
        )

    for batch in driver.batches(open_cursor):
        remaining = older_than(batch[-1].get("created_at"), batch[-1]["_id"])
        if query.keys is not None:
            batch = [document for document in batch if document.get("key") in query.keys]
        if limit is not None:
            batch, limit = batch[:limit], max(0, limit - len(batch))
        yield batch
        if limit == 0:
            return


def older_than(time: object, id: str) -> Document:
    """A filter for the documents that come after this one in the order of `newest_first`."""
    return {
        "created_at": {"$lte": time},
        "$or": [{"created_at": {"$lt": time}}, {"_id": {"$lt": id}}],
    }
