"""Turning stored documents into evaluations, allowing for concurrent deletes and damaged data."""

import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import TypeVar

from bson.errors import BSONError

from evaluation.errors import DamagedError, RefusedError
from evaluation.model.evaluation import Evaluation
from evaluation.model.forms.documents import FORMAT, Document, from_document
from evaluation.model.predictions import Predictions
from evaluation.model.profiles.profile import Profile
from evaluation.store import chunks, documents
from evaluation.store.connection import Connection
from evaluation.store.driver import EVALUATIONS, MACHINES
from machine import Machine

T = TypeVar("T")
Build = Callable[[Document, Machine, Profile | None, Predictions | None], T]
"""Builds a result from a document with all its metrics, its machine, profile and predictions."""

FETCHABLE = ("profile", "predictions")
"""The parts that can be fetched later than their evaluation."""

_IDS_AT_ONCE = 1000
_SIGNS_OF_DAMAGE = (
    DamagedError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    zlib.error,
    BSONError,
)


class Reader:
    """Decodes stored documents, with the machines and chunks that they refer to.

    A damaged evaluation raises an error, unless `damage` is a list: then it is salvaged where
    possible and reported there.

    A profile and predictions are fetched when they are first read, unless `fetches` names them.
    """

    def __init__(
        self,
        connect: Callable[[], Connection],
        *,
        fetches: Collection[str] = (),
        damage: list[str] | None = None,
    ) -> None:
        self._connect, self._fetches, self._damage = connect, fetches, damage
        self._machines: dict[str, Machine] = {}

    def evaluations(self, batches: Iterable[list[Document]]) -> Iterator[Evaluation]:
        return self.read(batches, from_document)

    def with_ids(self, ids: list[str]) -> Iterator[Evaluation]:
        batches = (ids[start : start + _IDS_AT_ONCE] for start in range(0, len(ids), _IDS_AT_ONCE))
        found = (self._connect().answering_driver().find_by_id(EVALUATIONS, b) for b in batches)
        return self.evaluations(found)

    def read(self, batches: Iterable[list[Document]], build: Build[T]) -> Iterator[T]:
        for batch in batches:
            self.machines_named({each["machine"] for each in batch if "machine" in each})
            yield from filter(None, map(partial(self._read_one, build), batch))

    def with_all_metrics(self, batch: list[Document]) -> list[Document]:
        """The documents with any metrics that are kept in chunks put back in, as a frame needs."""
        if any("all_metrics" in each or each["format"] > FORMAT for each in batch):
            return list(self.read([batch], lambda document, *parts: document))
        return batch

    def _read_one(self, build: Build[T], document: Document) -> T | None:
        """Decodes one document. Returns `None` if it was deleted meanwhile, or cannot be salvaged."""
        try:
            return self._decoded(document, build)
        except _SIGNS_OF_DAMAGE as error:
            current = self._connect().answering_driver().find_by_id(EVALUATIONS, [document["_id"]])
            if not current:
                return None
            if chunks.listed_in(current[0]) != chunks.listed_in(document):
                return next(self.read([current], build), None)
            if self._damage is None:
                raise _damaged(document, error) from None
            return self._salvaged(current[0], build, self._damage)

    def _decoded(self, document: Document, build: Build[T]) -> T:
        if document["format"] > FORMAT:
            raise RefusedError("A newer release stored this evaluation; upgrade to read it.")
        profile = predictions = None
        if "profile" in document:
            profile = Profile.from_packed(partial(self._blob, document["profile"]))
            if "profile" in self._fetches:
                zlib.decompress(profile.packed)
        if "predictions" in document:
            predictions = Predictions.from_packed(partial(self._blob, document["predictions"]))
            if "predictions" in self._fetches:
                predictions.fetch()
        if "all_metrics" in document:
            document = document | {
                "metrics": documents.long_metrics(self._blob(document["all_metrics"]))
            }
        return build(document, self._machines[document["machine"]], profile, predictions)

    def _salvaged(self, document: Document, build: Build[T], damage: list[str]) -> T | None:
        lost = [name for name, field in _PARTS.items() if not self._has_blob(document, field)]
        kept = {
            field: value for field, value in document.items() if field not in map(_PARTS.get, lost)
        }
        try:
            if "long samples" in lost:
                kept["metrics"] = list(map(_without_samples, kept["metrics"]))
            if kept["machine"] not in self._machines:
                lost.append("machine")
                unknown = Machine.unknown(kept.get("gpus", ()))
                kept["machine"] = unknown.fingerprint
                self._machines[unknown.fingerprint] = unknown
            salvaged = self._decoded(kept, build)
        except _SIGNS_OF_DAMAGE as error:
            damage.append(f"{_damaged(document, error)} It is left out.")
            return None
        damage.append(
            f"Evaluation {document['_id']} has lost its {' and '.join(lost)}; the rest is kept."
        )
        return salvaged

    def _has_blob(self, document: Document, field: str) -> bool:
        try:
            return field not in document or bool(zlib.decompress(self._blob(document[field])))
        except _SIGNS_OF_DAMAGE:
            return False

    def machines_named(self, fingerprints: set[str]) -> dict[str, Machine]:
        """Machines by fingerprint, including all the requested ones that are stored."""
        if fingerprints - self._machines.keys():
            connection = self._connect()
            known = connection.machines
            for found in connection.driver().find_by_id(
                MACHINES, list(fingerprints - known.keys())
            ):
                known[found["_id"]] = documents.decode_machine(found)
            self._machines.update({key: known[key] for key in fingerprints & known.keys()})
        return self._machines

    def _blob(self, ids: list[str]) -> bytes:
        return chunks.read(self._connect().driver(), ids)


_PARTS = {"profile": "profile", "predictions": "predictions", "long samples": "all_metrics"}


def _without_samples(metric: Document) -> Document:
    """A metric whose samples are lost, with the median kept in its document as a reported figure."""
    known = metric.get("reported") or {"median": metric["value"], "count": metric.get("count", 1)}
    return metric | {"samples": b"", "reported": known}


def _damaged(document: Document, error: Exception) -> DamagedError:
    if isinstance(error, DamagedError):
        return error
    cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
    return DamagedError(f"Evaluation {document['_id']} is damaged: {cause}.")
