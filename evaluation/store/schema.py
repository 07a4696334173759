"""The database's version, indexes and sharding."""

from contextlib import suppress
from functools import partial

from pymongo import IndexModel, WriteConcern

from evaluation.errors import DatabaseError, InputError, RefusedError
from evaluation.model.forms.documents import FORMAT
from evaluation.store.driver import (
    CHUNKS,
    EVALUATIONS,
    META,
    SHARDED_CLUSTER,
    SINGLE_SERVER,
    WAIT,
    Driver,
    NotAllowedError,
)

NEWEST_FIRST = [("created_at", -1), ("_id", -1)]
OLDEST_FIRST = [("created_at", 1), ("_id", 1)]
TIME_INDEX = "time"
EDITS_INDEX = "edits"
"""The index of updated evaluations. It is created just before the first update."""

_VERSION = {"_id": "version"}
# Ascending, so that new entries fill the last page. MongoDB reads an index either way.
_TIME = [("created_at", 1), ("_id", 1)]
_INDEXES = [
    IndexModel(_TIME, name=TIME_INDEX),
    IndexModel([("key", 1), *_TIME], name="key"),
    *(
        IndexModel([(label, 1), *_TIME], name=label, partialFilterExpression={label: {"$gte": ""}})
        for label in ("run_id", "commit")
    ),
]


def check(driver: Driver, seconds: float) -> None:
    """Refuses a database of a newer release, and sets up a new one where rights allow."""
    with suppress(NotAllowedError):
        if version(driver, seconds) is None:
            with suppress(DatabaseError):  # Everything works without indexes, if slowly.
                create(driver, WAIT)


def version(driver: Driver, seconds: float = WAIT) -> int | None:
    found = driver.call(partial(driver.collections[META].find_one, _VERSION), seconds)
    if found and found["format"] > FORMAT:
        raise RefusedError(
            f"A newer release set up {driver.target} (format {found['format']}, where this one "
            f"knows {FORMAT}). Upgrade evaluation-db."
        )
    return int(found["format"]) if found else None


def create(driver: Driver, seconds: float | None = None) -> None:
    # No majority is needed: the version is written last, so a rollback takes it first.
    evaluations, meta = (
        driver.collections[name].with_options(write_concern=WriteConcern(1))
        for name in (EVALUATIONS, META)
    )
    driver.call(partial(evaluations.create_indexes, _INDEXES), seconds)
    first_time = {"$setOnInsert": {"format": FORMAT}}
    driver.call(partial(meta.update_one, _VERSION, first_time, upsert=True), seconds)


def prepare_for_updates(driver: Driver) -> None:
    """Call it before updating an evaluation, and add 1 to its `edition` in the update itself.

    Whoever keeps a copy of evaluations then finds through the index which ones have changed.
    """
    updated = {"edition": {"$gte": 1}}
    index = IndexModel([*_TIME, ("edition", 1)], name=EDITS_INDEX, partialFilterExpression=updated)
    # By default a build waits for every member, even one that is down.
    quorum = {} if driver.topology == SINGLE_SERVER else {"commitQuorum": "majority"}
    driver.call(partial(driver.collections[EVALUATIONS].create_indexes, [index], **quorum))


def shard(driver: Driver) -> None:
    """Shards by hashed id. With any other key, two shards could each store the same evaluation."""
    if driver.topology != SHARDED_CLUSTER:
        raise InputError(f"Cannot shard {driver.target}: the URI must name a cluster's mongos.")
    key = {"_id": "hashed"}
    for name in (EVALUATIONS, CHUNKS):
        driver.call(partial(driver.collections[name].create_index, list(key.items())))
        driver.admin({"shardCollection": f"{driver.target.database}.{name}", "key": key}, None)
