"""The evaluations that a selection finds. Nothing is fetched until they are read."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import attrs

from evaluation.model.evaluation import Evaluation
from evaluation.model.forms.documents import Document, decode_key
from evaluation.model.keys import Key
from evaluation.model.labelling.edits import Edit
from evaluation.model.labelling.selection import Selection
from evaluation.store import decisions, deleting, editing
from evaluation.store.chunks import BLOB_FIELDS
from evaluation.store.connection import Connection
from evaluation.store.cursors import newest_first
from evaluation.store.driver import EVALUATIONS, Driver
from evaluation.store.queries import Query, measured_machines, query_for
from evaluation.store.reading import FETCHABLE, Reader
from evaluation.store.schema import NEWEST_FIRST
from machine import Machine

if TYPE_CHECKING:
    import polars as pl

    from evaluation.frames.frame import Frame


@attrs.frozen
class Results:
    """Iterate for whole evaluations, newest first."""

    _connect: Callable[[], Connection] = attrs.field(repr=False)
    selection: Selection

    def __iter__(self) -> Iterator[Evaluation]:
        yield from Reader(self._connect).evaluations(self._documents(*self._query()))

    def whole(
        self, damage: list[str] | None = None, fetches: Collection[str] = FETCHABLE
    ) -> Iterator[Evaluation]:
        """Yields evaluations with their profiles and predictions already fetched.

        If `damage` is given, damaged evaluations are salvaged where possible and reported in that
        list.
        """
        reader = Reader(self._connect, fetches=fetches, damage=damage)
        yield from reader.evaluations(self._documents(*self._query()))

    def frame(self, labels: Collection[str] | None = None) -> "Frame":
        """The results as a frame for analysis. Given `labels`, it may have only those columns."""
        from evaluation.store.framing import frame_of

        driver, query = self._query()
        reader = Reader(self._connect)
        frame = frame_of(driver, reader, self.selection, query, labels)
        _ = frame.hardware  # Its machines are fetched now, since it may outlive the store.
        frame.decisions = decisions.in_force(driver)
        frame.measured = measured_machines(driver) if labels is None else ()
        frame.with_ids = reader.with_ids
        frame.fetch_predictions_with(reader.with_ids)
        return frame

    def with_profiles(self, others: Counter[str]) -> Iterator[Evaluation]:
        """Yields the successful evaluations that have a profile.

        The rest are counted in `others`, by status.
        """
        driver, query = self._query()
        reader = Reader(self._connect, fetches=("profile",))
        for batch in self._documents(driver, query, ("status", "profile")):
            ids = [each["_id"] for each in batch if "profile" in each and "status" not in each]
            others.update(
                e.get("status", "ok") for e in batch if "status" in e or "profile" not in e
            )
            yield from reader.evaluations([driver.find_by_id(EVALUATIONS, ids, sort=NEWEST_FIRST)])

    def measured_machines(self) -> list[Machine]:
        """All stored machines that have a measured roofline, whatever the selection."""
        return measured_machines(self._connect().answering_driver())

    def to_polars(self) -> "pl.DataFrame":
        """A row for each evaluation and metric, with params and tags as `params.NAME`, `tags.NAME`."""
        from evaluation.frames.exporting import long_frame

        return long_frame(self.frame())

    def to_pandas(self) -> Any:
        from writers.blocks import as_pandas

        return as_pandas(self.to_polars())

    def count(self) -> int:
        driver, query = self._query()
        if query.keys is not None:
            return sum(self._key_counts(driver, query).values())
        limit = [{"$limit": self.selection.limit}] if self.selection.limit else []
        counted = driver.aggregate([{"$match": query.filter}, *limit, {"$count": "count"}])
        return int(counted[0]["count"]) if counted else 0

    def __bool__(self) -> bool:
        return any(newest_first(*self._query(), fields=(), limit=1))

    def keys(self) -> dict[Key, int]:
        """The number of evaluations for each key, in key order."""
        stored = self._key_counts(*self._query())
        counts = {decode_key(text): count for text, count in stored.items()}
        return {key: counts[key] for key in sorted(counts, key=Key.order)}

    def listed(self) -> list[Document]:
        """The documents that match now, with their keys and the fields that `delete` needs."""
        return [each for batch in self._documents(*self._query(), BLOB_FIELDS) for each in batch]

    def delete(self, listed: Sequence[Document] | None = None) -> int:
        """Deletes the matching evaluations, and returns how many.

        Given the result of `listed`, it deletes only those, and nothing recorded since.
        """
        deleting.require_filter(self.selection, "delete")
        listed = self.listed() if listed is None else listed
        return deleting.delete(self._connect().answering_driver(), listed)

    def edit(self, edit: Edit, confirm: Callable[[list[Document]], object] | None = None) -> int:
        """Edits the evaluations that match now, and returns how many.

        `confirm` is first called with their documents, and may raise to cancel the edit.
        """
        deleting.require_filter(self.selection, "edit")
        batches = self._documents(*self._query(), editing.fields_to_read(edit))
        listed = [each for batch in batches for each in batch]
        if confirm:
            confirm(listed)
        return editing.apply(self._connect(), edit, listed)

    def _query(self) -> tuple[Driver, Query]:
        driver = self._connect().answering_driver()
        return driver, query_for(driver, self.selection)

    def _documents(
        self, driver: Driver, query: Query, fields: Collection[str] | None = None
    ) -> Iterator[list[Document]]:
        return newest_first(driver, query, fields, self.selection.limit)

    def _key_counts(self, driver: Driver, query: Query) -> dict[str, int]:
        if self.selection.limit is not None:
            batches = self._documents(driver, query, ())
            return Counter(document["key"] for batch in batches for document in batch)
        # A bound on the key lets the index alone answer.
        matching = {"$match": query.filter or {"key": {"$gte": ""}}}
        groups = driver.aggregate([matching, {"$group": {"_id": "$key", "count": {"$sum": 1}}}])
        return {
            group["_id"]: group["count"]
            for group in groups
            if query.keys is None or group["_id"] in query.keys
        }
