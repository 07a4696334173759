"""Detecting whether the evaluations in a span of time have changed, with read access only.

Times and ids cannot show a change: outboxes deliver old results late, and a deleted id may be
stored again. Nor can a log kept by writers, since agents may only insert, and older releases keep
none. Changes are detected like this instead:

| A change | Shows in |
|---|---|
| Deleted | The span's count |
| Stored | The server's record numbers, which grow with each insert |
| Edited | The sum of the span's editions, which have an index of their own |

In a sharded cluster the router hides which shard a record number is from, so a checksum over all
the span's documents is used instead.
"""

import zlib
from bisect import bisect_right
from collections.abc import Hashable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

import bson

from evaluation.errors import RefusedError
from evaluation.model.forms.documents import Document
from evaluation.store.driver import EVALUATIONS, SHARDED_CLUSTER, Driver
from evaluation.store.schema import EDITS_INDEX, OLDEST_FIRST, TIME_INDEX

Place = tuple[datetime, str]
"""An evaluation's position in the sort order: its time, then its id."""
Record = tuple[int, int]
"""A document's record number, and a checksum that tells it from another with that number."""

# An insert can become visible after later ones, and a restarted server gives out the numbers of
# its last deleted records again. Both show among this many records before the last one seen.
_RECORDS_KEPT = 1000
_MOST_NEW_RECORDS = 200_000
_EARLIEST = datetime.min.replace(tzinfo=UTC)


class Span(NamedTuple):
    """The evaluations after `after`, up to and including `last`. `None` means no bound."""

    after: Place | None
    last: Place | None

    @property
    def filter(self) -> Document:
        times, ties = {}, []
        if self.after:
            times["$gte"] = self.after[0]
            ties.append(
                {"$or": [{"created_at": {"$gt": self.after[0]}}, {"_id": {"$gt": self.after[1]}}]}
            )
        if self.last:
            times["$lte"] = self.last[0]
            ties.append(
                {"$or": [{"created_at": {"$lt": self.last[0]}}, {"_id": {"$lte": self.last[1]}}]}
            )
        return {"$and": [{"created_at": times or {"$gte": _EARLIEST}}, *ties]}

    def ranges(self) -> list[Document]:
        """`filter` as plain ranges of the time index, which the server counts without reading keys."""
        (start, first_id), (end, last_id) = self.after or (None, None), self.last or (None, None)
        if self.after and start == end:
            return [{"created_at": start, "_id": {"$gt": first_id, "$lte": last_id}}]
        between = {"$gt": start} if start else {"$gte": _EARLIEST}
        return [
            *([{"created_at": start, "_id": {"$gt": first_id}}] if start else []),
            {"created_at": between | ({"$lt": end} if end else {})},
            *([{"created_at": end, "_id": {"$lte": last_id}}] if end else []),
        ]

    def holds_any(self, sorted_places: list[Place]) -> bool:
        start = bisect_right(sorted_places, self.after) if self.after else 0
        return start < len(sorted_places) and (not self.last or sorted_places[start] <= self.last)


class Changes:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._is_sharded = driver.topology == SHARDED_CLUSTER
        collection = driver.collections[EVALUATIONS]
        listed = partial(collection.database.list_collections, filter={"name": EVALUATIONS})
        uuids = [each["info"].get("uuid") for each in driver.all_of(listed)]
        indexes = {index["name"] for index in driver.all_of(collection.list_indexes)}
        if TIME_INDEX not in indexes:
            raise RefusedError(
                "Without its time index, each question would read the whole database."
            )
        self._has_edits = EDITS_INDEX in indexes
        # Record numbers belong to one collection on one member of a replica set.
        self.identity = repr((uuids, driver.admin({"hello": 1}).get("me")))

    def stored_since(self, seen: list[Record]) -> tuple[list[Record], list[Place] | None]:
        """Returns the newest records, and the places of the evaluations stored since `seen`.

        The places are `None` if they cannot be determined, and then any span may have changed.
        """
        if self._is_sharded:
            return [], []
        known, oldest = dict(seen), seen[-1][0] if len(seen) == _RECORDS_KEPT else 0
        records: list[Record] = []
        places: list[Place] = []
        is_sure = bool(seen)
        for document in self._last_stored():
            number = int(document.pop("$recordId"))
            if len(records) >= _RECORDS_KEPT and (number < oldest or not is_sure):
                break
            if records and number >= records[-1][0]:  # The reading has started over.
                return self.stored_since([])
            checksum = zlib.crc32(bson.encode(document))
            records.append((number, checksum))
            if number >= oldest and number not in known:
                places.append((document["created_at"], document["_id"]))
            is_sure &= known.get(number, checksum) == checksum and len(places) < _MOST_NEW_RECORDS
        # With every known record gone, numbers below them may have been given out again.
        is_sure &= not known.keys().isdisjoint(number for number, _ in records)
        return records[:_RECORDS_KEPT], sorted(places) if is_sure else None

    def count(self, span: Span) -> int:
        count = self._driver.collections[EVALUATIONS].count_documents
        return sum(self._driver.read(partial(count, each)) for each in span.ranges())

    def fingerprint(self, span: Span) -> list[int]:
        """Numbers that, together with `stored_since`, show whether the span has changed.

        The first is the span's count of evaluations.
        """
        if self._is_sharded:
            hashed = {"$toHashedIndexKey": {"of": ["$_id", "$stored_at", "$edition"]}}
            mark = {"$add": [{"$meta": "recordId"}, {"$mod": [hashed, 2**40]}]}
            return self._sum(span.filter, mark)
        return [self.count(span), *self._editions(span)]

    def state(self) -> Hashable:
        """A value that changes whenever the stored evaluations do.

        It needs no count of the documents, except in a sharded cluster.
        """
        everything = Span(None, None)
        if self._is_sharded:
            return self.identity, *self.fingerprint(everything)
        size = self._driver.read(self._driver.collections[EVALUATIONS].estimated_document_count)
        newest_records, _ = self.stored_since([])
        return self.identity, size, *self._editions(everything), *newest_records

    def divided(self, span: Span, size: int) -> Iterator[Span]:
        """Splits `span` into consecutive spans of at most `size` evaluations."""
        find = partial(self._driver.find, EVALUATIONS, projection=["created_at"], limit=1)
        while found := find(span.filter, sort=OLDEST_FIRST, skip=size - 1):
            place = found[0]["created_at"], found[0]["_id"]
            yield Span(span.after, place)
            span = Span(place, span.last)
        if span.last and span.last != span.after:
            yield span
        elif found := find(span.filter, sort=[(name, -1) for name, _ in OLDEST_FIRST]):
            yield Span(span.after, (found[0]["created_at"], found[0]["_id"]))

    def _editions(self, span: Span) -> list[int]:
        edited = span.filter | {"edition": {"$gte": 1}}
        return self._sum(edited, "$edition", hint=EDITS_INDEX) if self._has_edits else [0, 0]

    def _sum(self, filter: Document, term: Any, **options: Any) -> list[int]:
        # `$meta` reads as 0 inside `$group`, so the term is worked out before it.
        total = {"$group": {"_id": None, "count": {"$sum": 1}, "sum": {"$sum": "$term"}}}
        stages = [{"$match": filter}, {"$project": {"_id": 0, "term": term}}, total]
        found = self._driver.aggregate(stages, **options)
        return [int(found[0]["count"]), int(found[0]["sum"])] if found else [0, 0]

    def _last_stored(self) -> Iterator[Document]:
        """Documents in reverse order of insertion, with only fields that no edit changes.

        After an interruption it starts again from the newest.
        """
        find = partial(
            self._driver.collections[EVALUATIONS].find,
            projection=["created_at", "stored_at", "metrics.value"],
            hint=[("$natural", -1)],
            show_record_id=True,
            batch_size=_RECORDS_KEPT + 1,
        )
        for batch in self._driver.batches(find):
            yield from batch
