"""Finding what an earlier import stored from a file. Documents do not name their file."""

from collections.abc import Collection, Sequence

from evaluation.model.evaluation import Evaluation
from evaluation.model.forms.documents import Document, decode_key, key_text
from evaluation.model.values import Pairs
from evaluation.store import duplicates
from evaluation.store.chunks import BLOB_FIELDS
from evaluation.store.documents import encode
from evaluation.store.driver import EVALUATIONS, Driver
from evaluation.store.schema import OLDEST_FIRST

_FIELDS = ("key", "params", "suite", "run_id", "created_at", "stored_at", *BLOB_FIELDS)
_MOST_OF_A_FILE = 200_000
_MOST_BY_KEY, _MOST_BY_AGE, _PER_CALL = 20_000, 5_000, 2_000


def identity_in(document: Document) -> tuple[str, str, str | None]:
    params = Pairs(document.get("params", ()))
    return str(decode_key(document["key"])), str(params), document.get("suite")


def in_runs(driver: Driver, run_ids: Collection[str]) -> list[Document]:
    """The documents of these runs, in the order in which they were stored."""
    query = {"run_id": {"$in": list(run_ids)}}
    found = driver.find(EVALUATIONS, query, projection=_FIELDS, show_record_id=True)
    return sorted(found, key=lambda document: document["$recordId"])


def with_keys(driver: Driver, keys: Collection[str]) -> list[Document]:
    """A limited number of documents with these keys and a run id, in the order of storing."""
    query = {"key": {"$in": list(keys)}, "run_id": {"$exists": True}}
    found = driver.find(
        EVALUATIONS, query, projection=_FIELDS, show_record_id=True, limit=_MOST_OF_A_FILE
    )
    return sorted(found, key=lambda document: document["$recordId"])


def first_like(driver: Driver, evaluations: Sequence[Evaluation]) -> list[Document]:
    """Documents that may come from an earlier import of these evaluations.

    They have the same keys, and either have the same times or are among the oldest.
    """
    keys = {"key": {"$in": list({key_text(each.framework, each.model) for each in evaluations})}}
    times = {"created_at": {"$in": [each.created_at for each in evaluations]}}
    return [
        *driver.find(EVALUATIONS, keys | times, projection=_FIELDS, limit=_MOST_BY_KEY),
        *driver.find(EVALUATIONS, keys, projection=_FIELDS, sort=OLDEST_FIRST, limit=_PER_CALL),
    ]


def with_ids(driver: Driver, ids: list[str]) -> list[Document]:
    return driver.find_by_id(EVALUATIONS, ids, projection=_FIELDS)


def of_first_release(driver: Driver, keys: Collection[str]) -> list[Document]:
    """A limited sample of what release 0.1.0 stored: the oldest, and the oldest with these keys."""
    first = driver.find(EVALUATIONS, {}, projection=_FIELDS, limit=1)
    if not first or "stored_at" in first[0]:
        return []
    found = [
        *driver.find(EVALUATIONS, {}, projection=_FIELDS, limit=_MOST_BY_AGE),
        *driver.find(
            EVALUATIONS, {"key": {"$in": list(keys)}}, projection=_FIELDS, limit=_MOST_BY_KEY
        ),
    ]
    return [each for each in found if "stored_at" not in each and "run_id" in each]


def compared(driver: Driver, evaluations: Sequence[Evaluation]) -> dict[str, bool]:
    """For each id that is stored, whether the stored result is the same."""
    same = {}
    for start in range(0, len(evaluations), _PER_CALL):
        offers = dict(enumerate(map(encode, evaluations[start : start + _PER_CALL])))
        for at, (_, _, difference) in duplicates.compare_with_stored(driver, offers, None).items():
            same[evaluations[start + at].id] = difference is None
    return same
