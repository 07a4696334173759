"""Profiles, predictions and long metrics, which are kept in chunks beside their evaluation's document.

Chunks are written before the document that lists them, and removed after it. Each upload has ids of
its own, `EVALUATION/DIGEST-RANDOM/NUMBER`, so removing one copy of an evaluation can never take the
chunks of a copy that is being stored at the same moment.
"""

import hashlib
import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial

from evaluation.errors import DamagedError
from evaluation.model.forms.documents import Document
from evaluation.store.driver import CHUNKS, EVALUATIONS, Driver, NotAllowedError

BLOB_FIELDS = ("profile", "all_metrics", "predictions")
"""The fields of an evaluation's document that list chunks."""

_CHUNK_BYTES = 2**20
_ABANDONED = "abandoned"
# Unlisted chunks are kept this long, since their document may be about to be written.
_GRACE_MILLISECONDS = 24 * 3600 * 1000


def split(owner: str, blob: bytes) -> list[Document]:
    upload = f"{owner}/{_digest_of(blob)}-{os.urandom(6).hex()}"
    return [
        {"_id": f"{upload}/{number}", "data": blob[start : start + _CHUNK_BYTES]}
        for number, start in enumerate(range(0, len(blob), _CHUNK_BYTES))
    ]


def listed_in(document: Document) -> list[str]:
    return [id for field in BLOB_FIELDS for id in document.get(field, ())]


def digest(ids: list[str]) -> str:
    """The digest of the blob that these chunks hold, read from their ids."""
    return ids[0].rsplit("/", 2)[1].partition("-")[0]


def read(driver: Driver, ids: list[str]) -> bytes:
    found = {chunk["_id"]: chunk["data"] for chunk in driver.find_by_id(CHUNKS, ids)}
    if len(found) < len(ids):
        raise DamagedError(
            f"Evaluation {_owner(ids[0])} lacks its profile, predictions or long samples. Either "
            "it was deleted as it was read, or it is damaged, and loading it from a backup repairs it."
        )
    return b"".join(found[id] for id in ids)


def are_intact(driver: Driver, ids: list[str]) -> bool:
    try:
        return _digest_of(read(driver, ids)) == digest(ids)
    except DamagedError:
        return False


def remove(driver: Driver, ids: list[str], seconds: float | None = None) -> None:
    if ids:
        driver.delete(CHUNKS, {"_id": {"$in": ids}}, seconds)


def abandon(driver: Driver, ids: list[str], seconds: float) -> None:
    """Deletes chunks that no document will list.

    A user who may not delete, such as an agent, marks them for `sweep` instead.
    """
    try:
        remove(driver, ids, seconds)
    except NotAllowedError:
        marks = [{"_id": f"{upload}/{_ABANDONED}"} for upload in set(map(_upload, ids))]
        driver.call(partial(driver.collections[CHUNKS].insert_many, marks), seconds)


def sweep(driver: Driver, just_deleted: Collection[str]) -> None:
    """Removes what refused or interrupted writes have left behind."""
    ids = [chunk["_id"] for chunk in driver.find(CHUNKS, {}, projection=["_id"], hint="_id_")]
    abandoned = {_upload(id) for id in ids if id.endswith(f"/{_ABANDONED}")}
    for start in range(0, len(ids), 1000):
        unlisted = _unlisted(driver, ids[start : start + 1000])
        # An id without a random part was written by release 0.1.0, which never marked chunks as
        # abandoned. Those are removed as soon as their evaluation is deleted.
        given_up = [
            id
            for id in unlisted
            if _upload(id) in abandoned
            or (_owner(id) in just_deleted and _upload(id).endswith(digest([id])))
        ]
        remove(driver, given_up)
        _remove_after_grace(driver, list(unlisted.difference(given_up)))


def _unlisted(driver: Driver, ids: Iterable[str]) -> set[str]:
    owners = driver.find_by_id(EVALUATIONS, list(set(map(_owner, ids))), projection=BLOB_FIELDS)
    return set(ids).difference(*map(listed_in, owners))


def _remove_after_grace(driver: Driver, ids: list[str]) -> None:
    """Marks unlisted chunks, and deletes those that were marked more than a day ago.

    Only the server's clock is used, since the clocks of agents can be far off.
    """
    if not ids:
        return
    these = {"_id": {"$in": ids}}
    is_old = {"$lt": ["$unlisted_since", {"$subtract": ["$$NOW", _GRACE_MILLISECONDS]}]}
    driver.delete(CHUNKS, these | {"unlisted_since": {"$exists": True}, "$expr": is_old})
    unmarked = these | {"unlisted_since": {"$exists": False}}
    mark = {"$currentDate": {"unlisted_since": True}}
    with suppress(NotAllowedError):
        driver.call(partial(driver.collections[CHUNKS].update_many, unmarked, mark))


def _digest_of(blob: bytes) -> str:
    return hashlib.sha256(blob).hexdigest()[:16]


def _upload(id: str) -> str:
    return id.rpartition("/")[0]


def _owner(id: str) -> str:
    return id.rsplit("/", 2)[0]
