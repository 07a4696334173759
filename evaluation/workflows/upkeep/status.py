"""The state of a database and of what waits for it."""

from functools import partial

import attrs

from evaluation.errors import DatabaseError
from evaluation.store import schema
from evaluation.store.driver import EVALUATIONS, NotAllowedError
from evaluation.store.local.server import LocalServer
from evaluation.store.outbox import SET_ASIDE, Outbox
from evaluation.store.store import Store
from writers import Column, Row


@attrs.define
class Status(Row):
    database: str
    outbox: str
    state: str = "not asked"
    server: str | None = None
    format: int | None = None
    evaluations: int | None = None
    waiting: int = 0
    set_aside: int = 0
    failure: DatabaseError | None = None

    columns = (
        Column("database", str),
        Column("state", str),
        Column("server", str),
        Column("format", int),
        Column("evaluations", int),
        Column("waiting", int),
        Column("set_aside", int),
        Column("outbox", str),
    )


def statuses(store: Store) -> list[Status]:
    """The status of this database, then of any other with results in its outbox. Starts no server."""
    own = store.courier().outbox
    others = [outbox for outbox in Outbox.every(store.target.home) if outbox.folder != own.folder]
    first, *rest = (
        Status(box.database, str(box.folder), waiting=box.count(), set_aside=box.count(SET_ASIDE))
        for box in (own, *others)
    )
    if store.target.is_local and not LocalServer(store.target.home).running():
        first.state = "stopped"
    else:
        _ask(store, first)
    return [first, *(status for status in rest if status.waiting or status.set_aside)]


def _ask(store: Store, status: Status) -> None:
    try:
        driver = store.connection().answering_driver()
        status.state = "running"
        status.server = f"MongoDB {driver.admin({'buildInfo': 1})['version']}, {driver.topology}"
        status.format = schema.version(driver)
        # The server's own estimate can be far off after a crash, just when someone would look.
        count = partial(driver.collections[EVALUATIONS].count_documents, {})
        status.evaluations = driver.call(count)
    except NotAllowedError:
        status.state = "running; this user may not read"
    except DatabaseError as error:
        status.state, status.failure = type(error).__name__.removesuffix("Error").lower(), error
