"""The portable form: one JSON object for each evaluation, in dumps and in the outbox.

It is lossless, and the same evaluation always gives the same bytes. It is written from the
evaluation's document, so that a dump need not build evaluations. `structuring` reads it.
"""

import hashlib
import math
import operator
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import attrs
import msgspec

from evaluation.errors import InputError
from evaluation.model.evaluation import DEFAULTS, Evaluation
from evaluation.model.forms.documents import (
    PAIRED,
    Document,
    created_at,
    decode_key,
    in_utc,
    to_document,
)
from evaluation.model.metric import Reported, Samples
from evaluation.model.predictions import Predictions
from evaluation.model.profiles.profile import Profile
from machine import Machine
from writers import units
from writers.units import Better

FORMAT = 1

_MEMBERS = ("format", *DEFAULTS)
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_IMPLIED_BY_NAME: dict[str, Better] = {
    "duration": "lower",
    "throughput": "higher",
    "speedup": "higher",
    "top1": "higher",
    "top5": "higher",
}
# BSON gives a large number a class of its own, which the encoder does not know.
_encode = msgspec.json.Encoder(enc_hook=operator.index).encode
_decode = msgspec.json.Decoder(dict).decode


def to_line(evaluation: Evaluation) -> bytes:
    return document_to_line(
        to_document(evaluation), evaluation.machine, evaluation.profile, evaluation.predictions
    )


def document_to_line(
    document: Document, machine: Machine, profile: Profile | None, predictions: Predictions | None
) -> bytes:
    fields = document.copy()
    fields["format"] = FORMAT
    fields["id"] = document["_id"]
    fields["created_at"] = created_at(document)
    if "committed_at" in fields:
        fields["committed_at"] = in_utc(fields["committed_at"])
    fields["framework"], fields["model"] = _key_members(document["key"])
    fields["machine"] = machine.as_json
    for name in PAIRED:
        if name in fields:
            fields[name] = dict(fields[name])
    if metrics := fields.pop("metrics"):
        fields["metrics"] = list(map(_metric_members, metrics))
    if profile:
        fields["profile"] = profile.columns()
    if predictions:
        fields["predictions"] = predictions.members()
    members = {name: fields[name] for name in _MEMBERS if name in fields}
    # These two are written even with their defaults, and then come last.
    members.setdefault("metrics", ())
    if profile:
        members.setdefault("trace_level", DEFAULTS["trace_level"])
    return _encode(members) + b"\n"


@lru_cache(maxsize=16_384)
def _key_members(key: str) -> list[msgspec.Raw]:
    return [msgspec.Raw(_encode(attrs.asdict(part))) for part in decode_key(key)]


def _metric_members(metric: Document) -> dict[str, Any]:
    members = _heading(metric["name"], metric["unit"], metric.get("better")).copy()
    if "samples" not in metric:
        members["samples"] = (float(metric["value"]),)
        return members
    if samples := Samples(metric["samples"]).tolist():
        is_finite = math.isfinite(sum(samples))
        members["samples"] = samples if is_finite else [_NOT_FINITE.get(str(x), x) for x in samples]
    if "reported" in metric and (known := Reported(**metric["reported"]).known()):
        members["reported"] = known
    return members


@lru_cache(maxsize=16_384)
def _heading(name: str, unit: str, better: str | None) -> dict[str, Any]:
    members = {
        "name": name,
        "unit": unit,
        "better": better or (_implied_direction(name, unit) and "unknown"),
    }
    return {member: value for member, value in members.items() if value}


@lru_cache(maxsize=16_384)
def _implied_direction(name: str, unit: str) -> Better | None:
    """What format 1 means where a metric has no `better`.

    This must not grow with the vocabulary, or a dump would load as something else than was dumped.
    """
    by_unit = None if unit in units.ALIASES else units.direction(unit)
    return by_unit or _IMPLIED_BY_NAME.get(name)


def _settle_directions(metrics: object) -> None:
    """Fills in each missing `better` as format 1 defines it, so that the vocabulary does not guess.

    Malformed metrics are left for `structuring` to report.
    """
    for metric in metrics if isinstance(metrics, list) else ():
        if isinstance(metric, dict) and metric.get("better") is None:
            name, unit = metric.get("name"), metric.get("unit") or ""
            if isinstance(name, str) and isinstance(unit, str):
                metric["better"] = _implied_direction(name, unit) or "unknown"


def from_line(line: bytes, number: int = 1) -> Evaluation:
    """Parses one line.

    If it has no id, one is derived from its text and line number, so that loading it twice stores
    it once.
    """
    try:
        members = _decode(line)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(str(error)) from None
    if not members.get("id"):
        members["id"] = hashlib.sha256(b"%d %b" % (number, line)).hexdigest()[:24]
    return from_fields(members)


def from_fields(members: dict[str, Any]) -> Evaluation:
    """The evaluation that a parsed line describes. Nothing is taken from this machine."""
    if (version := members.get("format")) not in (FORMAT, None):
        raise InputError(f"It has format {version}, and this release reads {FORMAT}; upgrade")
    if members.get("model") is None:
        raise InputError("An evaluation needs a model")
    if version is not None:
        _settle_directions(members.get("metrics"))
    return _structurer()(members)


@cache
def _structurer() -> Callable[[object], Evaluation]:
    """Importing cattrs takes 25 ms, which only a command that reads this form should pay."""
    from evaluation.model.forms.structuring import structure_evaluation

    return structure_evaluation
