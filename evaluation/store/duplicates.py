"""Handling an evaluation whose id is already stored."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from evaluation.errors import DamagedError
from evaluation.model.context import ABOUT_COMMIT
from evaluation.model.evaluation import IMPORTED_RUN
from evaluation.model.forms.documents import Document
from evaluation.model.labelling.edits import HARDWARE_LABELS, by_label
from evaluation.store import chunks, schema
from evaluation.store.chunks import BLOB_FIELDS
from evaluation.store.documents import Encoded
from evaluation.store.driver import EVALUATIONS, Driver, NotAllowedError
from evaluation.store.queries import machines_of
from machine import Machine

_FIELD_NAMES = {"key": "model or framework", "all_metrics": "metrics"}
# A file without times gets new ones at each import, and blobs are compared by what their chunks
# hold. What is known about a commit depends on the checkout in which the file was read. The work of
# a step follows from the profile, and release 0.1.0 did not store it.
_NOT_COMPARED = frozenset(
    {"created_at", "stored_at", "edition", "edited", "step_work", *BLOB_FIELDS, *ABOUT_COMMIT}
)

Compared = tuple[Document, Document, str | None]
"""The stored document, the one that is offered, and the first field in which they differ."""


def resolve_duplicates(
    driver: Driver, duplicates: dict[int, Encoded], seconds: float
) -> dict[int, str]:
    """Returns, by position, why each duplicate that differs from the stored result is refused.

    The chunks uploaded for duplicates are abandoned, unless they repair a damaged stored copy.
    """
    if not duplicates:
        return {}
    known: dict[int, Compared] = {}
    with suppress(NotAllowedError):  # An agent's role cannot read.
        known = compare_with_stored(driver, duplicates, seconds)
    refusals, unlisted = {}, []
    for position, each in duplicates.items():
        kept, offered, field = known.get(position) or (None, each.decoded(), None)
        if field:
            refusals[position] = (
                f"its id is stored with another result, which differs in "
                f"{_FIELD_NAMES.get(field, field)} (Evaluation.replace gives a new id)"
            )
        elif kept and each.chunks and _repair(driver, kept, offered, seconds):
            unlisted += chunks.listed_in(kept)
            continue
        unlisted += chunks.listed_in(offered)
    chunks.abandon(driver, unlisted, seconds)
    return refusals


def compare_with_stored(
    driver: Driver, encoded: dict[int, Encoded], seconds: float | None
) -> dict[int, Compared]:
    """Compares each evaluation whose id is already stored with the stored copy, by position."""
    offers = {position: each.decoded() for position, each in encoded.items()}
    ids = [offered["_id"] for offered in offers.values()]
    stored = {each["_id"]: each for each in driver.find_by_id(EVALUATIONS, ids, seconds=seconds)}
    documents = [*stored.values(), *offers.values()]
    machines: dict[str, Machine] = {}
    if any("edited" in each for each in documents):
        with suppress(NotAllowedError):
            machines = machines_of(driver, documents, seconds)
    compared = {}
    for position, offered in offers.items():
        if kept := stored.get(offered["_id"]):
            field = _differing_field(kept, offered, machines) or _differing_blob(
                driver, kept, offered, encoded[position].chunks
            )
            compared[position] = kept, offered, field
    return compared


def _differing_field(kept: Document, offered: Document, machines: dict[str, Machine]) -> str | None:
    """The first field in which two copies differ, ignoring labels that were edited in either."""
    if edited := {*kept.get("edited", ()), *offered.get("edited", ())}:
        pair = [machines.get(each["machine"]) for each in (kept, offered)]
        if None in pair:
            # Without the right to read machines, all that is known is whether they are the same.
            hardware_edited = not edited.isdisjoint(HARDWARE_LABELS)
            if not hardware_edited and kept["machine"] != offered["machine"]:
                return "machine"
            pair = [None, None]
        kept, offered = by_label(kept, pair[0]), by_label(offered, pair[1])
    skipped = _NOT_COMPARED | edited
    for field in kept | offered:
        if field not in skipped and _value(kept, field) != _value(offered, field):
            return field
    return None


def _value(document: Document, field: str) -> object:
    value = document.get(field)
    # An import makes up the id of a run from all the files that it is given.
    return None if field == "run_id" and (value or "").startswith(IMPORTED_RUN) else value


def _differing_blob(
    driver: Driver, kept: Document, offered: Document, upload: Sequence[Document]
) -> str | None:
    for field in BLOB_FIELDS:
        if not _same_blob(driver, kept.get(field), offered.get(field), upload):
            return field
    return None


def _same_blob(
    driver: Driver, old: list[str] | None, new: list[str] | None, upload: Sequence[Document]
) -> bool:
    if not (old and new):
        # A dump leaves out a profile or predictions that are damaged.
        return not new and not (old and chunks.are_intact(driver, old))
    if chunks.digest(old) == chunks.digest(new):
        return True
    # Two builds of zlib may compress the same bytes differently.
    blob = b"".join(chunk["data"] for chunk in upload if chunk["_id"] in new)
    try:
        return zlib.decompress(chunks.read(driver, old)) == zlib.decompress(blob)
    except (DamagedError, zlib.error):
        return False


def _repair(driver: Driver, kept: Document, offered: Document, seconds: float) -> bool:
    """Replaces a stored evaluation's damaged chunks with the new upload. Returns whether it did."""
    fields = [field for field in BLOB_FIELDS if field in kept]
    if all(chunks.are_intact(driver, kept[field]) for field in fields):
        return False
    unchanged = {field: kept[field] for field in ("_id", *fields)}
    if any(field not in offered for field in fields):
        return False
    change = {"$set": {field: offered[field] for field in fields}, "$inc": {"edition": 1}}
    try:
        schema.prepare_for_updates(driver)
        update = partial(driver.collections[EVALUATIONS].update_one, unchanged, change)
        return bool(driver.call(update, seconds).matched_count)
    except NotAllowedError:
        return False
