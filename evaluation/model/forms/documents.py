"""An evaluation as a plain document: what a store keeps, and what frames are made of.

Fields that have their defaults are left out, the machine is named by its fingerprint, and names
that users choose are values, never field names. The profile and predictions are left to the store.
"""

import struct
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import msgspec

from evaluation.model.evaluation import DEFAULTS, Evaluation
from evaluation.model.keys import Framework, Key, Model
from evaluation.model.metric import Metric, Reported
from evaluation.model.predictions import Predictions
from evaluation.model.profiles.profile import Profile
from evaluation.model.values import Pairs, unchecked
from machine import Machine

Document = dict[str, Any]

FORMAT = 1

_DOUBLE = struct.Struct("<d")
_STORED_OTHERWISE = (
    "id",
    "created_at",
    "model",
    "framework",
    "machine",
    "metrics",
    "profile",
    "predictions",
)
_OPTIONAL = [(name, default) for name, default in DEFAULTS.items() if name not in _STORED_OTHERWISE]
PAIRED = tuple(name for name, default in _OPTIONAL if isinstance(default, Pairs))
"""The fields that are stored as lists of pairs."""


def in_utc(time: datetime) -> datetime:
    """A stored time with its zone. This is several times faster than having the driver attach it."""
    return datetime.combine(time, time.time(), UTC)


# BSON gives lists, and has a class of its own for a large number.
_CONVERTERS: dict[str, Any] = {"batch_size": int, "commit_depth": int, "committed_at": in_utc} | {
    name: type(default) for name, default in _OPTIONAL if isinstance(default, tuple | Pairs)
}


def to_document(evaluation: Evaluation) -> Document:
    fields = vars(evaluation)
    document = {
        "_id": evaluation.id,
        "format": FORMAT,
        "created_at": evaluation.created_at,
        "key": key_text(evaluation.framework, evaluation.model),
        "machine": evaluation.machine.fingerprint,
        "metrics": list(map(_metric_document, evaluation.metrics)),
    }
    for name, default in _OPTIONAL:
        if (value := fields[name]) != default:
            document[name] = list(value.items()) if name in PAIRED else value
    return document


def from_document(
    document: Document,
    machine: Machine,
    profile: Profile | None,
    predictions: Predictions | None = None,
) -> Evaluation:
    fields = {name: document.get(name, default) for name, default in DEFAULTS.items()}
    fields["created_at"] = created_at(document)
    fields["framework"], fields["model"] = decode_key(document["key"])
    for name, convert in _CONVERTERS.items():
        if name in document:
            fields[name] = convert(document[name])
    metrics = tuple(map(_metric, document["metrics"]))
    fields.update(id=document["_id"], machine=machine, metrics=metrics)
    fields["profile"], fields["predictions"] = profile, predictions
    return unchecked(Evaluation, fields)


def created_at(document: Document) -> datetime:
    return in_utc(document["created_at"])


def key_text(framework: Framework, model: Model) -> str:
    """A JSON array that starts with the folded model name, so an index range finds any spelling."""
    parts = model.name.casefold(), framework.name, framework.version, model.name, model.version
    return msgspec.json.encode(parts).decode()


@lru_cache(maxsize=16_384)
def decode_key(text: str) -> Key:
    _, framework, framework_version, model, model_version = msgspec.json.decode(text)
    return Key(Framework(framework, framework_version), Model(model, model_version))


def _metric_document(metric: Metric) -> Document:
    document: Document = {"name": metric.name, "unit": metric.unit, "value": metric.stored_value}
    if metric.better:
        document["better"] = metric.better
    packed = metric.packed
    # A single finite sample is already stored as `value`, so it is not stored again.
    if len(packed) != 8 or metric.stored_value is None or metric.reported:
        document["samples"] = packed
        document["count"] = len(packed) // 8
    if metric.reported:
        document["reported"] = metric.reported.known()
    return document


def _metric(document: Document) -> Metric:
    packed, reported = document.get("samples"), document.get("reported")
    value = document["value"]
    metric = object.__new__(Metric)  # It was checked before it was stored.
    metric.__attrs_init__(
        document["name"],
        _DOUBLE.pack(value) if packed is None else packed,
        document["unit"],
        document.get("better"),
        None if reported is None else Reported(**reported),
        value,
    )
    return metric
