"""A store's evaluations as a frame: through the cache, or straight from the server if they are few."""

import io
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from evaluation.errors import RefusedError
from evaluation.frames.frame import Frame
from evaluation.frames.parts import LABELS, PackedPart, Part, packed, part_of
from evaluation.frames.selecting import selected
from evaluation.model.forms.documents import Document
from evaluation.model.labelling.selection import Selection
from evaluation.store import cache
from evaluation.store.cursors import newest_first
from evaluation.store.driver import EVALUATIONS, Driver
from evaluation.store.queries import Query
from evaluation.store.reading import Reader

_FEWEST_WORTH_CACHING = 2000
# Checking the cache and sifting it takes about as long as reading this share of its evaluations.
_COST_OF_CACHE = 1 / 25


def frame_of(
    driver: Driver,
    reader: Reader,
    selection: Selection,
    query: Query,
    labels: Collection[str] | None,
) -> Frame:
    """The selected evaluations as a frame. Given `labels`, it may lack other labels and metrics."""

    def read(query: Query, *narrowing: Any) -> Iterator[list[Document]]:
        return map(reader.with_all_metrics, newest_first(driver, query, *narrowing))

    with suppress(RefusedError):  # The server may allow reading, and not the cache's questions.
        if kept := _cache_worth_using(driver, query, selection.limit, may_fill=labels is None):
            frame = Frame(kept.parts(lambda span: read(Query(span))), reader.machines_named)
            frame.numbers = selected(frame, selection)
            return frame
    fields = labels and {"format", "machine", "gpus", "predictions"}.union(
        set(labels).intersection(LABELS)
    )
    return Frame(list(parts_of(read(query, fields, selection.limit))), reader.machines_named)


def _cache_worth_using(
    driver: Driver, query: Query, limit: int | None, may_fill: bool
) -> cache.Cache | None:
    """The cache, or `None` if reading from the server would be quicker.

    An incomplete cache is filled only if that reads at most twice as much as the query itself, or
    if it lacks at most a tenth of the database.
    """

    def finds(count: float) -> bool:
        last = {"projection": ["_id"], "skip": int(count) - 1, "limit": 1}
        is_allowed = limit is None or limit >= count
        return is_allowed and bool(driver.find(EVALUATIONS, query.filter, None, **last))

    if not finds(_FEWEST_WORTH_CACHING):
        return None
    stored = driver.read(driver.collections[EVALUATIONS].estimated_document_count)
    if not finds(max(1, stored * _COST_OF_CACHE)):
        return None
    kept = cache.Cache(driver)
    lacking = stored - kept.size
    is_nearly_whole = lacking <= stored / 10
    return kept if is_nearly_whole or (may_fill and finds(max(1, lacking / 2))) else None


def parts_of(batches: Iterator[list[Document]]) -> Iterator[Part]:
    """Groups documents into frame parts. All but the last are packed, to save memory."""
    is_full = True

    def one_segment() -> Iterable[list[Document]]:
        nonlocal is_full
        count = 0
        for batch in batches:
            yield batch
            if (count := count + len(batch)) >= cache.SEGMENT:
                return
        is_full = False

    while is_full:
        part = part_of(one_segment())
        yield PackedPart(io.BytesIO(packed(part))) if is_full else part
