"""Editing evaluations that were listed beforehand, and no others.

The new labels are worked out here, once for each distinct set of old ones. An update applies only
to the edition that it was worked out from. If another edit came first, the evaluation is read again,
so neither edit is lost.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeVar

import bson
from pymongo import UpdateMany
from pymongo.errors import BulkWriteError

from evaluation.errors import DamagedError, RefusedError
from evaluation.model.context import ABOUT_COMMIT
from evaluation.model.forms.documents import FORMAT, Document, from_document, to_document
from evaluation.model.labelling.edits import HARDWARE_LABELS, KEY_LABELS, Edit, by_label
from evaluation.store import schema, writing
from evaluation.store.connection import Connection
from evaluation.store.driver import EVALUATIONS, LONG_WORK, Driver
from evaluation.store.queries import machines_of
from machine import Machine

T = TypeVar("T")

_PER_CALL = 1000
_NO_MACHINE = Machine()


class _Change(NamedTuple):
    """One update, for documents that are alike in all that the edit reads."""

    documents: list[Document]
    update: Document
    machine: Machine


def fields_to_read(edit: Edit) -> list[str]:
    return ["key", "created_at", "stored_at", "format", "edition", *_fields_written(edit)]


def apply(connection: Connection, edit: Edit, listed: Sequence[Document]) -> int:
    """Edits the listed evaluations. Returns how many are still stored, and so have the new labels."""
    driver = connection.answering_driver()
    pending = list({each["_id"]: each for each in listed}.values())
    count = len(pending)
    # Every change is computed before any is written, so that if the edit is invalid for one
    # evaluation, none is changed.
    while changes := list(_changes(driver, edit, pending)):
        schema.prepare_for_updates(driver)
        if "machine" in _fields_written(edit):
            writing.insert_machines(connection, (each.machine for each in changes), LONG_WORK)
        pending = []
        for batch in _batches(changes):
            if not _write(driver, batch):
                documents = [document for change in batch for document in change.documents]
                current = _read_again(driver, edit, documents)
                count -= len(documents) - len(current)
                pending += current
    return count


def _fields_written(edit: Edit) -> list[str]:
    fields = {"edited"}
    for label in edit.names:
        if label in HARDWARE_LABELS:
            fields |= {"machine", "gpus"}
        elif label == "commit":
            fields |= {"commit", *ABOUT_COMMIT}
        else:
            fields.add("key" if label in KEY_LABELS else label.partition(".")[0])
    return sorted(fields)


def _changes(driver: Driver, edit: Edit, documents: list[Document]) -> Iterator[_Change]:
    fields = _fields_written(edit)
    alike: dict[bytes, list[Document]] = {}
    for document in documents:
        state = {field: document.get(field) for field in ("format", "edition", *fields)}
        alike.setdefault(bson.encode(state), []).append(document)
    machines = machines_of(driver, documents)
    for group in alike.values():
        old = group[0]
        if old["format"] > FORMAT:
            raise RefusedError("A newer release stored this evaluation; upgrade to edit it.")
        if "machine" in old and old["machine"] not in machines:
            raise DamagedError(f"Evaluation {old['_id']} is damaged: its machine is missing.")
        update, machine = _update(edit, old, machines.get(old.get("machine", ""), _NO_MACHINE))
        if update:
            yield from (_Change(part, update, machine) for part in _parts(group))


def _update(edit: Edit, old: Document, machine: Machine) -> tuple[Document | None, Machine]:
    """The update for a document, and the machine that the evaluation has afterwards.

    The update is `None` if the labels are already right.
    """
    edited = edit.applied(from_document(old | {"metrics": []}, machine, None))
    new = to_document(edited)
    before, after = by_label(old, machine), by_label(new, edited.machine)
    if not (changed := [name for name in edit.names if before.get(name) != after.get(name)]):
        return None, machine
    new["edited"] = sorted({*edited.edited, *changed})
    fields = _fields_written(edit)
    update = {"$set": {name: new[name] for name in fields if name in new}, "$inc": {"edition": 1}}
    if removed := [name for name in fields if name not in new]:
        update["$unset"] = dict.fromkeys(removed, "")
    return update, edited.machine


def _parts(items: Iterable[T]) -> Iterator[list[T]]:
    source = iter(items)
    return iter(lambda: list(islice(source, _PER_CALL)), [])


def _batches(changes: list[_Change]) -> Iterator[list[_Change]]:
    batch, size = [], 0
    for change in changes:
        batch.append(change)
        size += len(change.documents)
        if size >= _PER_CALL or change is changes[-1]:
            yield batch
            batch, size = [], 0


def _write(driver: Driver, changes: list[_Change]) -> bool:
    """Writes the updates, and returns whether all applied.

    One does not apply if its document changed after it was read.
    """
    updates = [UpdateMany(_unchanged(each.documents), each.update) for each in changes]
    write = partial(driver.collections[EVALUATIONS].bulk_write, updates, ordered=False)
    try:
        matched: int = driver.call(write).matched_count
    except BulkWriteError as error:
        _, faults = writing.duplicates_and_faults(driver, error)
        raise RefusedError(
            f"Refused by {driver.target}: {min(faults.values())}. Some may have been edited."
        ) from None
    return matched == sum(len(each.documents) for each in changes)


def _unchanged(documents: list[Document]) -> Document:
    """A filter that matches these documents only if they have not changed since they were read.

    One that was deleted and stored again has a different `stored_at`.
    """
    return {
        "_id": {"$in": [each["_id"] for each in documents]},
        "stored_at": {"$in": [each.get("stored_at") for each in documents]},
        "edition": documents[0].get("edition"),
    }


def _read_again(driver: Driver, edit: Edit, documents: list[Document]) -> list[Document]:
    stored_at = {each["_id"]: each.get("stored_at") for each in documents}
    found = driver.find_by_id(EVALUATIONS, list(stored_at), projection=fields_to_read(edit))
    return [each for each in found if each.get("stored_at") == stored_at[each["_id"]]]
