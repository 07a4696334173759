"""The run, commit and branch that a measurement made here belongs to.

The CI system or scheduler is asked first (`jobs`), and then git (`checkout`).
"""

from functools import cache, lru_cache
from typing import Any

from evaluation.model import jobs
from evaluation.model.checkout import Checkout, Commit
from evaluation.model.hashes import is_full_hash, is_same_commit

ABOUT_COMMIT = ("uncommitted", "committed_at", "commit_depth")
"""The fields of an evaluation that hold only as long as its commit stays the same."""


def commit() -> tuple[str | None, str | None]:
    """The commit, and a digest of the changes that were made on top of it."""
    if not (named := jobs.commit()):
        return _checked_out(_checkout())
    if jobs.names_the_base():
        request = jobs.pull_request()
        return _checkout().head or (request and request.head) or named, None
    return named, None


def branch() -> str | None:
    return jobs.branch() or _checkout().branch


def branch_in_place_of(given: str | None) -> str | None:
    """The branch to record for a result of this job's commit, when it names `given`.

    In a pull request, a name that could be mistaken for another branch, such as the target, is
    replaced by the pull request's own.
    """
    request = jobs.pull_request()
    return request.branch if request and request.could_be_mistaken_for(given) else given


def is_jobs_commit(wanted: str | None) -> bool:
    return jobs.is_building(wanted) or (
        jobs.names_the_base() and is_same_commit(wanted, commit()[0])
    )


def order_of(name: str | None) -> dict[str, Any]:
    """The fields that place a commit in git's order, if it is a full hash that git knows."""
    return _order_in(_checkout(), name) if name and is_full_hash(name) else {}


def order_fields(known: Commit | None) -> dict[str, Any]:
    return {"committed_at": known and known.time, "commit_depth": known and known.depth}


@lru_cache(maxsize=1)
def _checked_out(checkout: Checkout) -> tuple[str | None, str | None]:
    head = checkout.head
    return head, None if not head or jobs.is_building(head) else checkout.uncommitted


@cache
def _order_in(checkout: Checkout, name: str) -> dict[str, Any]:
    return order_fields(checkout.commit(name))


@cache
def _checkout() -> Checkout:
    """Read once, since the code being measured was loaded once."""
    return Checkout()
