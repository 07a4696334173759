"""How a store splits an evaluation's document, in format version 1.

The machine is stored once, under its fingerprint. A profile, predictions, and metrics too large for a
small document, are compressed chunks that belong to the evaluation alone. The work of one step of a
profile is in the document too, so that a summary of many evaluations fetches no profile.
"""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import bson
import msgspec
from bson.raw_bson import RawBSONDocument

from evaluation.model.evaluation import Evaluation
from evaluation.model.forms.documents import FORMAT, Document, to_document
from evaluation.model.profiles.steps import StepWork
from evaluation.store.chunks import split
from machine import Machine

_INLINE_METRIC_BYTES = 2**17
_LISTED_METRICS = 50
# The server replaces this with its own time, which tells apart two documents that were stored under
# the same id at different times.
_TIME_OF_STORING = bson.Timestamp(0, 0)


class Encoded(NamedTuple):
    bson: RawBSONDocument
    """The document as bytes, so that a waiting batch gives the garbage collector no work."""
    chunks: Sequence[Document]
    machine: Machine

    def chunk_bytes(self) -> int:
        return sum(len(chunk["data"]) for chunk in self.chunks) if self.chunks else 0

    def decoded(self) -> Document:
        return bson.decode(self.bson.raw)


def encode(evaluation: Evaluation) -> Encoded:
    document = to_document(evaluation)
    document["stored_at"] = _TIME_OF_STORING
    chunks: list[Document] = []
    if _size(evaluation) > _INLINE_METRIC_BYTES:
        metrics = document["metrics"]
        blob = zlib.compress(bson.encode({"metrics": metrics}), 1)
        document["all_metrics"] = _add_chunks(chunks, evaluation.id, blob)
        listed = sorted(metrics, key=lambda metric: metric["name"] != "duration")[:_LISTED_METRICS]
        document["metrics"] = [{k: v for k, v in m.items() if k != "samples"} for m in listed]
    if evaluation.profile:
        document["profile"] = _add_chunks(chunks, evaluation.id, evaluation.profile.packed)
        document["step_work"] = StepWork.of(evaluation.profile.spans())
    if evaluation.predictions:
        document["predictions"] = _add_chunks(chunks, evaluation.id, evaluation.predictions.packed)
    return Encoded(RawBSONDocument(bson.encode(document)), tuple(chunks), evaluation.machine)


def is_one_document(evaluation: Evaluation) -> bool:
    return (
        not (evaluation.profile or evaluation.predictions)
        and _size(evaluation) <= _INLINE_METRIC_BYTES
    )


def _size(evaluation: Evaluation) -> int:
    size = 500
    for metric in evaluation.metrics:
        size += len(metric.packed) + len(metric.name) + len(metric.unit) + 100
    return size


def _add_chunks(chunks: list[Document], owner: str, blob: bytes) -> list[str]:
    """Splits `blob` into chunks, appends them to `chunks` and returns their ids."""
    added = split(owner, blob)
    chunks += added
    return [str(chunk["_id"]) for chunk in added]


def encode_machine(machine: Machine) -> Document:
    return {"_id": machine.fingerprint, "format": FORMAT, **machine.facts}


def decode_machine(document: Document) -> Machine:
    return msgspec.convert(document, Machine)


def key_range(folded_model_name: str) -> Document:
    start = f"[{msgspec.json.encode(folded_model_name).decode()}"
    return {"$gte": f"{start},", "$lt": f"{start}-"}


def long_metrics(blob: bytes) -> list[Document]:
    """Decodes the metrics in the blob that the chunks of `all_metrics` hold."""
    return list(bson.decode(zlib.decompress(blob))["metrics"])
