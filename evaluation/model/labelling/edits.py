"""Corrections to the labels of evaluations that are stored. Measurements are never corrected."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import attrs

from evaluation.errors import InputError
from evaluation.model import values
from evaluation.model.context import ABOUT_COMMIT
from evaluation.model.evaluation import NOTHING_FROM_HERE, Evaluation
from evaluation.model.forms.documents import PAIRED, Document, decode_key
from evaluation.model.labelling.labels import Labels, PlainLabels
from machine import Machine

HARDWARE_LABELS = ("hostname", "arch", "gpu")
KEY_LABELS = ("model_name", "model_version", "framework_name", "framework_version")


@attrs.frozen
class Edit:
    """Build one with `of`. Labels are named as filters are, or `params.NAME` and `tags.NAME`."""

    names: tuple[str, ...]
    """Every label that it sets or removes."""
    _labels: Labels
    _removed: tuple[str, ...]

    @classmethod
    def of(cls, set: Mapping[str, object] | None, unset: Iterable[str] = ()) -> Self:
        if not isinstance(set, Mapping | None):
            values.refuse("set", "a mapping of labels to values", set)
        if not isinstance(unset, Iterable):
            values.refuse("unset", "a list of labels", unset)
        given = dict(set or {})
        removed = (unset,) if isinstance(unset, str) else tuple(unset)
        # `uncommitted` can be unset, but not set.
        unmarked = ("uncommitted",) if "uncommitted" in removed else ()
        others = (*given, *(name for name in removed if name not in unmarked))
        names = (*map(_checked_name, others), *unmarked)
        if not names:
            raise InputError("Say what to change, by setting or unsetting a label.")
        if both := given.keys() & removed:
            raise InputError(f"{min(both)} cannot be both set and unset.")
        if "model_name" in removed:
            raise InputError("model_name cannot be unset, since every evaluation has one.")
        edit = cls(names, _labels(given), removed)
        edit.applied(Evaluation("check", **NOTHING_FROM_HERE))  # Recording checks the rest.
        return edit

    def applied(self, evaluation: Evaluation) -> Evaluation:
        for name in self._removed:
            evaluation = attrs.evolve(evaluation, **_without(evaluation, name))
        return self._labels.applied(evaluation)


def by_label(document: Document, machine: Machine | None) -> Document:
    """An evaluation's document, with each label under the name that an edit calls it by."""
    labelled = dict(document)
    framework, model = decode_key(labelled.pop("key"))
    parts = model.name, model.version, framework.name, framework.version
    labelled.update(zip(KEY_LABELS, parts, strict=True))
    for field in PAIRED:
        labelled.update((f"{field}.{name}", value) for name, value in labelled.pop(field, ()))
    facts = labelled["machine"] = dict(machine.facts) if machine else {}
    labelled["hostname"] = facts.pop("hostname", None)
    labelled["arch"] = facts.pop("architecture", None)
    labelled["gpu"] = facts.pop("gpus", None), list(labelled.pop("gpus", ()))
    return labelled


def _checked_name(name: object) -> str:
    plain = attrs.fields_dict(PlainLabels)
    if isinstance(name, str):
        field, _, inner = values.text("The name of a label", name).partition(".")
        if name in plain or (field in PAIRED and inner.strip()):
            return name
    known = ", ".join([*plain, *(f"{field}.NAME" for field in PAIRED)])
    raise InputError(f"{name!r} is no label that can be edited. These are: {known}")


def _labels(given: Mapping[str, object]) -> Labels:
    labels: dict[str, Any] = {field: {} for field in PAIRED}
    for name, value in given.items():
        if value is None or not values.text(name, value, values.MAX_TEXT).strip():
            raise InputError(f"The new {name} is empty. Give it a value, or unset it to remove it.")
        field, _, inner = name.partition(".")
        if inner:
            labels[field][inner] = value
        else:
            check = values.typed_whole if name == "batch_size" else values.text
            labels[name] = check(name, value)
    return Labels(**labels)


def _without(evaluation: Evaluation, label: str) -> dict[str, Any]:
    """The fields that change when a label is removed."""
    field, _, inner = label.partition(".")
    if inner:
        return {field: {**getattr(evaluation, field), inner: None}}
    if label in KEY_LABELS:
        field, _, part = label.partition("_")
        return {field: attrs.evolve(getattr(evaluation, field), **{part: ""})}
    if label == "commit":
        return dict.fromkeys(("commit", *ABOUT_COMMIT))
    if label == "hostname":
        return {"machine": attrs.evolve(evaluation.machine, hostname=None)}
    if label == "arch":
        return {"machine": attrs.evolve(evaluation.machine, architecture=None)}
    return {"gpus": ()} if label == "gpu" else {label: None}
