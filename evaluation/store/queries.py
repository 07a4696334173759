"""A `Selection` as a MongoDB query. User input is used only as values, never as operators."""

from collections.abc import Iterable, Set
from typing import NamedTuple

from evaluation.model.forms.documents import Document, decode_key, key_text
from evaluation.model.keys import Key
from evaluation.model.labelling.selection import EXACT, Selection
from evaluation.store.documents import decode_machine, key_range
from evaluation.store.driver import EVALUATIONS, MACHINES, Driver
from machine import Machine

# A command may have 16 MB, and a character may take four bytes.
_MOST_KEY_CHARACTERS = 2_000_000


class Query(NamedTuple):
    filter: Document
    keys: Set[str] | None = None
    """The keys to filter by on the client, if they are too many to send in the filter."""


def query_for(driver: Driver, selection: Selection) -> Query:
    """Builds the query for a selection.

    Patterns are first resolved to lists of keys and machines, since a regular expression would scan
    every document.
    """
    query = {
        "_id" if name == "id" else name: value
        for name in EXACT
        if (value := getattr(selection, name)) is not None
    }
    if selection.status == "ok":
        query["status"] = {"$exists": False}
    if selection.commit is not None:
        prefix = starting_with(selection.commit)
        query["commit"] = prefix if selection.commit_is_prefix else selection.commit
    for name, pairs in (("params", selection.params), ("tags", selection.tags)):
        if pairs:
            query[name] = {"$all": list(pairs.items())}
    bounds = {"$gte": selection.since, "$lte": selection.until}
    if times := {operator: time for operator, time in bounds.items() if time}:
        query["created_at"] = times
    if selection.limit == 0:  # To MongoDB a limit of 0 is no limit.
        return Query({"_id": {"$in": []}})
    if selection.names_hardware:
        query |= _hardware(selection, stored_machines(driver))
    if selection.names_keys:
        keys = selection.keys_among(stored_keys(driver, selection.possible_model_names()))
        texts = [key_text(*key) for key in keys]
        if sum(map(len, texts)) > _MOST_KEY_CHARACTERS:
            return Query(query, set(texts))
        query["key"] = {"$in": texts}
    return Query(query)


def starting_with(prefix: str) -> Document:
    return {"$gte": prefix, "$lt": f"{prefix}\U0010ffff"}


def stored_keys(driver: Driver, folded_model_names: set[str] | None = None) -> list[Key]:
    """The distinct stored keys, or only those of the given models.

    It skips through the key index, so its time depends on the number of keys and not of
    evaluations.
    """
    each_key: Document = {"$group": {"_id": "$key"}}
    # MongoDB skips only within one range: given several in an $or, it reads every entry in them.
    ranges = [[{"$match": {"key": key_range(name)}}, each_key] for name in folded_model_names or ()]
    first, *others = ranges or [[each_key]]
    unions = [{"$unionWith": {"coll": EVALUATIONS, "pipeline": stages}} for stages in others]
    return [decode_key(group["_id"]) for group in driver.aggregate([*first, *unions])]


def stored_machines(driver: Driver) -> dict[str, Machine]:
    return {document["_id"]: decode_machine(document) for document in driver.find(MACHINES, {})}


def measured_machines(driver: Driver) -> list[Machine]:
    found = driver.find(MACHINES, {"measured_fp32_gflops": {"$exists": True}})
    return list(map(decode_machine, found))


def machines_of(
    driver: Driver, documents: Iterable[Document], seconds: float | None = None
) -> dict[str, Machine]:
    fingerprints = list({each["machine"] for each in documents if "machine" in each})
    found = driver.find_by_id(MACHINES, fingerprints, seconds=seconds)
    return {document["_id"]: decode_machine(document) for document in found}


def _hardware(selection: Selection, machines: dict[str, Machine]) -> Document:
    hosts = {key: machine for key, machine in machines.items() if selection.matches_host(machine)}
    if selection.gpu is None:
        return {"machine": {"$in": list(hosts)}}
    by_gpus: dict[tuple[int, ...], list[str]] = {(): []}
    for fingerprint, machine in hosts.items():
        by_gpus.setdefault(tuple(selection.gpus_among(machine)), []).append(fingerprint)
    return {
        "$or": [{"machine": {"$in": keys}, "gpus": {"$in": gpus}} for gpus, keys in by_gpus.items()]
    }
