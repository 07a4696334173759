"""Inserting evaluations so that a repeat stores nothing twice and no reader sees a partial one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
from pymongo.errors import BulkWriteError

from evaluation.errors import RefusedError, UnreachableError
from evaluation.model.evaluation import Evaluation
from evaluation.store import chunks
from evaluation.store.connection import Connection
from evaluation.store.documents import Encoded, encode, encode_machine
from evaluation.store.driver import CHUNKS, EVALUATIONS, MACHINES, TRANSIENT_CODES, Driver
from evaluation.store.duplicates import resolve_duplicates
from machine import Machine

_DUPLICATE = 11000
# A bad value, a failed validator, too large, or against a unique index that someone added.
_FAULTS_OF_ONE_DOCUMENT = frozenset({2, 121, 10334, _DUPLICATE})
# Small enough for one call's time limit on a slow link.
_BYTES_PER_CALL = 2**21


class Rejection(NamedTuple):
    """An evaluation that was refused for a fault of its own, not of the database."""

    id: str
    reason: str
    position: int
    """Its index in the batch that it was inserted with."""


@attrs.define
class Receipt:
    """What became of some evaluations."""

    added: int = 0
    already_stored: int = 0
    waiting: int = 0
    """How many went to the outbox."""
    rejected: list[Rejection] = attrs.field(factory=list, repr=False)

    def add(self, other: "Receipt") -> None:
        self.added += other.added
        self.already_stored += other.already_stored
        self.waiting += other.waiting
        self.rejected += other.rejected


def insert(connection: Connection, evaluations: Sequence[Evaluation], seconds: float) -> Receipt:
    """Inserts evaluations, allowing `seconds` for each call to the server."""
    return insert_encoded(connection, map(encode, evaluations), seconds)


def insert_encoded(connection: Connection, batch: Iterable[Encoded], seconds: float) -> Receipt:
    driver = connection.driver(seconds)
    receipt, start = Receipt(), 0
    for part in _split_by_size(batch):
        insert_machines(connection, (each.machine for each in part), seconds)
        for chunk in [chunk for each in part for chunk in each.chunks]:
            insert_new(driver, CHUNKS, [chunk], seconds)
        duplicates, faults = _insert(driver, EVALUATIONS, [each.bson for each in part], seconds)
        receipt.added += len(part) - len(duplicates) - len(faults)
        clashes = resolve_duplicates(driver, {index: part[index] for index in duplicates}, seconds)
        chunks.abandon(driver, [c["_id"] for index in faults for c in part[index].chunks], seconds)
        receipt.already_stored += len(duplicates) - len(clashes)
        for index, reason in (faults | clashes).items():
            receipt.rejected.append(Rejection(part[index].bson["_id"], reason, start + index))
        start += len(part)
    return receipt


def insert_machines(connection: Connection, machines: Iterable[Machine], seconds: float) -> None:
    known = connection.machines
    if new := {each.fingerprint: each for each in machines if each.fingerprint not in known}:
        documents = list(map(encode_machine, new.values()))
        insert_new(connection.driver(seconds), MACHINES, documents, seconds)
        connection.machines.update(new)


def _split_by_size(batch: Iterable[Encoded]) -> Iterator[list[Encoded]]:
    part, size = [], 0
    for each in batch:
        part.append(each)
        size += len(each.bson.raw) + each.chunk_bytes()
        if size > _BYTES_PER_CALL:
            yield part
            part, size = [], 0
    if part:
        yield part


def insert_new(
    driver: Driver, collection: str, documents: Sequence[Mapping[str, Any]], seconds: float
) -> int:
    """Inserts the documents whose ids are not stored yet, and returns how many those were."""
    duplicates, faults = _insert(driver, collection, documents, seconds)
    if faults:
        raise RefusedError(f"Refused by {driver.target}: {min(faults.values())}")
    return len(documents) - len(duplicates)


def _insert(
    driver: Driver, collection: str, documents: Sequence[Mapping[str, Any]], seconds: float
) -> tuple[list[int], dict[int, str]]:
    """Inserts documents. Returns the positions of duplicates, and the errors of rejected ones."""
    # Never insert_one: on a duplicate it hides that no majority has the document yet.
    insert_many = driver.collections[collection].insert_many
    try:
        driver.call(lambda: insert_many(documents, ordered=False), seconds)
    except BulkWriteError as error:
        return duplicates_and_faults(driver, error)
    return [], {}


def duplicates_and_faults(
    driver: Driver, error: BulkWriteError
) -> tuple[list[int], dict[int, str]]:
    """Splits a bulk write error into the positions of duplicates and the errors of rejected documents.

    Any other kind of failure is raised.
    """
    if unconfirmed := error.details.get("writeConcernErrors"):
        cause = unconfirmed[0]["errmsg"]
        raise UnreachableError(f"No majority of {driver.target} confirmed the write: {cause}.")
    duplicates, faults = [], {}
    for fault in error.details["writeErrors"]:
        if fault["code"] == _DUPLICATE and "_id" in fault.get("keyPattern", ["_id"]):
            duplicates.append(fault["index"])
        elif fault["code"] in _FAULTS_OF_ONE_DOCUMENT:
            faults[fault["index"]] = fault["errmsg"]
        elif fault["code"] in TRANSIENT_CODES:
            raise UnreachableError(f"Cannot reach all of {driver.target}: {fault['errmsg']}.")
        else:
            raise RefusedError(f"Refused by {driver.target}: {fault['errmsg']}")
    return duplicates, faults
