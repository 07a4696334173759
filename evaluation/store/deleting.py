"""Deleting evaluations that were listed beforehand, and no others."""

from collections.abc import Sequence

from evaluation.errors import InputError
from evaluation.model.forms.documents import Document
from evaluation.model.labelling.selection import Selection
from evaluation.store import chunks
from evaluation.store.chunks import BLOB_FIELDS
from evaluation.store.driver import EVALUATIONS, Driver

_PER_CALL = 1000


def require_filter(selection: Selection, verb: str) -> None:
    if not selection.given().keys() - {"limit"}:
        raise InputError(
            f"Say what to {verb} with a key or a filter. A limit is no filter, and the key '*' is "
            "everything."
        )


def delete(driver: Driver, listed: Sequence[Document]) -> int:
    """Deletes the listed evaluations with their chunks, and returns how many were deleted.

    Each document needs only its id and the fields that list its chunks.
    """
    deleted = 0
    for start in range(0, len(listed), _PER_CALL):
        batch = listed[start : start + _PER_CALL]
        # Match the chunk ids too: an evaluation that was deleted and stored again since the listing
        # has new chunks, and must be left alone.
        query = {
            field: {"$in": [None, *(each[field][0] for each in batch if field in each)]}
            for field in BLOB_FIELDS
        }
        query["_id"] = {"$in": [each["_id"] for each in batch]}
        deleted += driver.delete(EVALUATIONS, query)
        chunks.remove(driver, [id for each in batch for id in chunks.listed_in(each)])
    if listed:
        chunks.sweep(driver, {each["_id"] for each in listed})
    return deleted
