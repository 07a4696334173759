"""Decisions in the database, one document each. None is ever deleted."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

import attrs

from evaluation.errors import InputError
from evaluation.model.decisions import Decision, Levels, now
from evaluation.model.forms.documents import Document, in_utc
from evaluation.model.values import Pairs
from evaluation.store import writing
from evaluation.store.driver import DECISIONS, LONG_WORK, Driver, NotAllowedError
from evaluation.store.schema import OLDEST_FIRST

# A document holds 16 MiB, and the other fields need some of that.
_MOST_BYTES_OF_LEVELS = 14 * 2**20
_PAIRED = ("params", "tags")


def in_force(driver: Driver) -> tuple[Decision, ...]:
    """The decisions that are neither undone nor expired.

    A user who may not read decisions gets none, so that summaries still work.
    """
    try:
        return tuple(find(driver, {"undone_at": None, "expires": {"$not": {"$lt": now()}}}))
    except NotAllowedError:
        return ()


def find(driver: Driver, query: Document) -> list[Decision]:
    """The decisions that match `query`, oldest first."""
    return list(map(_decision, driver.find(DECISIONS, query, sort=OLDEST_FIRST)))


def insert(driver: Driver, decisions: Sequence[Decision]) -> int:
    """Stores decisions and returns how many were new.

    A decision ends up undone if either the given copy or the stored one is undone.
    """
    added = 0
    for decision in decisions:
        if len(decision.levels.packed) > _MOST_BYTES_OF_LEVELS:
            raise InputError("That is too much for one decision. Accept it a suite at a time.")
        added += writing.insert_new(driver, DECISIONS, [_document(decision)], LONG_WORK)
        if decision.undone_at:
            _mark_undone(driver, decision.id, decision.undone_at, decision.undone_by)
    return added


def undo(driver: Driver, id: str, who: str | None) -> Decision:
    _mark_undone(driver, id, now(), who)
    for decision in find(driver, {"_id": id}):
        return decision
    raise InputError(f"No decision has the id {id!r}. `evaluation decisions` shows ids.")


def _mark_undone(driver: Driver, id: str, when: datetime, who: str | None) -> None:
    update = driver.collections[DECISIONS].update_one
    undone = {"$set": {"undone_at": when, "undone_by": who}}
    driver.call(partial(update, {"_id": id, "undone_at": None}, undone))


def _document(decision: Decision) -> Document:
    fields = attrs.asdict(decision, recurse=False, filter=lambda _, value: value is not None)
    # As in evaluations, the names of params and tags are never the names of fields.
    fields["filters"] = {
        name: list(given.items()) if name in _PAIRED else given
        for name, given in decision.filters.items()
    }
    fields["levels"] = decision.levels.packed
    return {"_id": fields.pop("id"), **fields}


def _decision(document: Document) -> Decision:
    fields: Document = {
        name: in_utc(value) if isinstance(value, datetime) else value
        for name, value in document.items()
        if name in attrs.fields_dict(Decision)
    }
    fields["filters"] = {
        name: Pairs(given) if name in _PAIRED else given
        for name, given in document["filters"].items()
    }
    fields["levels"] = Levels(document["levels"])
    return Decision(id=document["_id"], **fields)
