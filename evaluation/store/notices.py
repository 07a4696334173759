"""Records what was posted to each webhook, and lets one caller post at a time.

Webhooks are identified by a hash.
"""

import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from typing import NamedTuple

from evaluation.errors import DatabaseError
from evaluation.model.decisions import now
from evaluation.model.forms.documents import in_utc
from evaluation.store import writing
from evaluation.store.driver import LONG_WORK, NOTICES, WAIT, Driver

TURN_SECONDS = 60.0
"""How long a turn lasts if its holder is killed. A post takes less time than this."""
_PER_DOCUMENT = 10_000


class Notice(NamedTuple):
    """One regression that was posted."""

    subject: str
    """A hash of its series, metric and branch."""
    commit: str | None
    seen_until: datetime
    """When the newest result of the series had been measured, at the time of the post."""


def posted(driver: Driver, webhook: str) -> list[Notice]:
    return [
        Notice(subject, commit, in_utc(seen_until))
        for post in driver.find(NOTICES, {"webhook": webhook})
        for subject, commit, seen_until in post["notices"]
    ]


def remember(driver: Driver, webhook: str, notices: Sequence[Notice]) -> None:
    for start in range(0, len(notices), _PER_DOCUMENT):
        post = {"_id": uuid.uuid4().hex, "webhook": webhook, "posted_at": now()}
        some = {"notices": notices[start : start + _PER_DOCUMENT]}
        writing.insert_new(driver, NOTICES, [post | some], LONG_WORK)


@contextmanager
def turn(driver: Driver, webhook: str) -> Iterator[None]:
    """Waits until no other caller is posting to this webhook. Only the server's clock counts.

    Taking the turn also proves that this user may write, so nothing is posted that could not then
    be recorded.
    """
    holder, update = uuid.uuid4().hex, driver.collections[NOTICES].update_one
    writing.insert_new(driver, NOTICES, [{"_id": webhook}], LONG_WORK)
    is_free = {"_id": webhook, "$expr": {"$lt": ["$held_until", "$$NOW"]}}
    take = [{"$set": {"holder": holder, "held_until": {"$add": ["$$NOW", TURN_SECONDS * 1000]}}}]
    while not driver.call(partial(update, is_free, take)).matched_count:
        time.sleep(0.2)
    try:
        yield
    finally:
        with suppress(DatabaseError):  # The turn then ends by itself.
            release = {"$unset": {"holder": "", "held_until": ""}}
            driver.call(partial(update, {"_id": webhook, "holder": holder}, release), WAIT)
