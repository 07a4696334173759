"""The points that the documents read so far belong to, and when each of them was first seen."""

from collections.abc import Hashable, Iterator
from datetime import datetime

from evaluation.model.evaluation import IMPORTED_RUN
from evaluation.model.forms.documents import Document, created_at, in_utc
from evaluation.model.hashes import is_full_hash, is_hash, shortenings
from evaluation.model.points import Cut, Point
from evaluation.store.driver import EVALUATIONS, Driver
from evaluation.store.queries import starting_with
from evaluation.store.schema import OLDEST_FIRST

FIELDS = ("commit", "run_id", "committed_at", "commit_depth")


class Timeline:
    def __init__(self, driver: Driver, branch: Document, cut: Cut) -> None:
        self._driver, self._branch, self._cut = driver, branch, cut
        self._points: dict[Hashable, Point] = {}
        self._undated: list[Point] = []
        self.filters: dict[Point, Document] = {}
        """For each point, a filter that finds all its evaluations through an index."""
        self.beyond_end: set[Point] = set()

    def point_of(self, document: Document) -> Point:
        commit, run = document.get("commit"), document.get("run_id")
        # Files imported together get one run id, yet each came from a process of its own.
        time = document["created_at"] if not run or run.startswith(IMPORTED_RUN) else None
        if not (point := self._points.get(name := commit or (run, time))):
            point = self._points[name] = Point(commit, created_at(document))
            self._undated.append(point)
            self.filters[point] = {"commit": commit} if commit else {"commit": None, "run_id": run}
            if time and not commit:
                self.filters[point]["created_at"] = time
        if not point.committed_at and "committed_at" in document:
            point.committed_at = in_utc(document["committed_at"])
        point.depth = point.depth or document.get("commit_depth")
        return point

    def date_new_points(self) -> None:
        """Looks up when each new point was first measured, since what was read may be a rerun."""
        for point in self._undated:
            if not point.committed_at and "created_at" not in self.filters[point]:
                for first in self._first_documents(point):
                    point.first_seen = min(point.first_seen, created_at(first))
                    if "committed_at" in first:
                        point.committed_at = in_utc(first["committed_at"])
        self.beyond_end |= self._cut(self._undated)
        self._undated = []

    def later(self, than: datetime) -> set[Point]:
        """The points that are later than `than`.

        A commit counts as no later than its first result, in case the committer's clock ran ahead.
        """
        within = self.filters.keys() - self.beyond_end
        return {point for point in within if min(point.time, point.first_seen) > than}

    def _first_documents(self, point: Point) -> Iterator[Document]:
        """The point's oldest document, plus the oldest under the full form of a short hash."""
        wanted, order, commit = self.filters[point], OLDEST_FIRST, point.commit or ""
        if is_full_hash(commit):
            wanted = {"commit": {"$in": [*shortenings(commit), commit]}}
        yield from self._first(wanted, order)
        if is_hash(commit) and not is_full_hash(commit):
            in_full = starting_with(commit) | {"$regex": "^[0-9a-f]{40}"}
            yield from self._first({"commit": in_full}, [("commit", 1), *order])

    def _first(self, wanted: Document, order: list[tuple[str, int]]) -> list[Document]:
        options = {"projection": ["created_at", "committed_at"], "sort": order, "limit": 1}
        return self._driver.find(EVALUATIONS, {"$and": [wanted, self._branch]}, None, **options)
