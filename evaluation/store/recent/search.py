"""Reading labels, newest first, until each benchmark has its history."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from datetime import datetime
from operator import attrgetter
from typing import TYPE_CHECKING

from evaluation.model.forms.documents import Document, created_at, key_text
from evaluation.model.points import Cut, Point
from evaluation.store.cursors import newest_first, older_than
from evaluation.store.driver import Driver
from evaluation.store.queries import Query, stored_keys, stored_machines
from evaluation.store.recent import benchmarks, timeline
from evaluation.store.recent.benchmarks import Benchmark, Name, Wanted, name_of
from evaluation.store.recent.timeline import Timeline

if TYPE_CHECKING:
    from evaluation.frames.frame import Frame

Need = Name | Benchmark
Listed = tuple[datetime, str]
"""An evaluation's time and id."""

_FIELDS = (*benchmarks.FIELDS, *timeline.FIELDS)
_COMMITTED = {"uncommitted": {"$exists": False}}
# MongoDB merges the index entries of up to 200 keys in order of time. It would sort those of more.
_NAMES_PER_QUERY = 50
_LONGEST_STEP = 100_000


class Search:
    def __init__(
        self,
        driver: Driver,
        query: Query,
        branch: str | None,
        target: "Frame",
        cut: Cut,
        places: int,
    ) -> None:
        self._driver, self._places = driver, places
        self._query = query._replace(filter=query.filter | _COMMITTED)
        self._timeline = Timeline(driver, _COMMITTED | ({"branch": branch} if branch else {}), cut)
        self._wanted = Wanted(target, stored_machines(driver))
        self._own = set(target.label("id", target.numbers))
        self._pending: set[Need] = {*self._wanted.names, *self._wanted.benchmarks}
        self._found: dict[Need, dict[Listed, Point]] = defaultdict(dict)
        self._suites: dict[Hashable, set[Point]] = defaultdict(set)

    def chosen(self) -> dict[Listed, Point]:
        """The evaluations to read, each with its point."""
        self._by_time()
        self._by_key({each for each in self._pending if isinstance(each, Name)})
        self._by_key(set(self._pending))
        chosen: dict[Listed, Point] = {}
        for history in self._found.values():
            newest = self._newest(set(history.values()), self._places)
            chosen.update(entry for entry in history.items() if entry[1] in newest)
        # Also read each suite's newest run whole, to find benchmarks that are missing from the
        # target. Two runs are read, since the newest may be the target itself, stored under other
        # ids.
        suites = (self._timeline.filters.keys(), *self._suites.values())
        for point in {point for points in suites for point in self._newest(points, 2)}:
            for batch in self._documents(self._timeline.filters[point], ()):
                chosen.update(((each["created_at"], each["_id"]), point) for each in batch)
        return {listed: point for listed, point in chosen.items() if listed[1] not in self._own}

    def _by_time(self) -> None:
        """Reads every benchmark's labels, as long as that is quicker than asking for some by key."""
        for reached, was_useful in self._steps({}, self._pending):
            has_newest_run = bool(self._timeline.later(reached))
            if has_newest_run and (len(self._pending) <= _NAMES_PER_QUERY or not was_useful):
                return

    def _by_key(self, needs: Collection[Need]) -> None:
        by_name: dict[Name, set[Need]] = defaultdict(set)
        for need in needs:
            by_name[need if isinstance(need, Name) else need.name].add(need)
        names = sorted(by_name)
        for start in range(0, len(names), _NAMES_PER_QUERY):
            some = names[start : start + _NAMES_PER_QUERY]
            stored = stored_keys(self._driver, {name.model.casefold() for name in some})
            keys = [key for each in stored if name_of(key := key_text(*each)) in some]
            pending = {need for name in some for need in by_name[name]}
            exact = [need for need in pending if isinstance(need, Benchmark)]
            narrowing = self._wanted.narrowing(exact) if exact else {}
            for _ in self._steps(narrowing, pending, keys):
                pass

    def _steps(
        self, narrowing: Document, pending: set[Need], keys: list[str] | None = None
    ) -> Iterator[tuple[datetime, bool]]:
        """Reads ever older documents in steps, and removes completed needs from `pending`.

        After each step it yields the time reached, and whether at least a tenth of the step's
        documents served a pending need.
        """
        benchmarks = sum(isinstance(need, Benchmark) for need in pending) or len(pending)
        step, read = min((self._places + 1) * max(benchmarks, 4), _LONGEST_STEP), 0
        remaining: Document = {}
        while pending or keys is None:
            wanted = narrowing | remaining
            if keys is not None:
                names = {need if isinstance(need, Name) else need.name for need in pending}
                wanted["key"] = {"$in": [key for key in keys if name_of(key) in names]}
            count = useful = 0
            for batch in self._documents(wanted, _FIELDS, step):
                useful += sum(self._add_to_histories(document, pending) for document in batch)
                count, last = count + len(batch), batch[-1]
            self._timeline.date_new_points()
            # At the end of the database, what is still pending has all the history that there is.
            complete = set(pending) if count < step else self._complete(pending, created_at(last))
            pending -= complete
            self._pending -= complete
            if count < step:
                return
            yield created_at(last), useful >= count / 10
            remaining, read = older_than(last["created_at"], last["_id"]), read + count
            step = min(max(read // 4, 500), _LONGEST_STEP)

    def _add_to_histories(self, document: Document, pending: set[Need]) -> bool:
        """Adds a document to the history of each pending need that it serves.

        Returns whether it served any.
        """
        if document["_id"] in self._own:
            return False
        point = self._timeline.point_of(document)
        needs = [need for need in self._wanted.served_by(document) if need in pending]
        listed = document["created_at"], document["_id"]
        for need in needs:
            self._found[need][listed] = point
        if needs:
            self._suites[name_of(document["key"]).framework, document.get("suite")].add(point)
        return bool(needs)

    def _complete(self, pending: set[Need], reached: datetime) -> set[Need]:
        later = self._timeline.later(reached)
        return {
            need
            for need in pending
            if len(later.intersection(self._found[need].values())) >= self._places
        }

    def _newest(self, points: Collection[Point], count: int) -> set[Point]:
        """The newest `count` points by time, plus the newest by commit depth, as the two may differ."""
        kept = [point for point in points if point not in self._timeline.beyond_end]
        if len(kept) <= count:
            return set(kept)
        oldest = heapq.nlargest(count, map(attrgetter("time"), kept))[-1]
        deepest = heapq.nlargest(count, (p for p in kept if p.depth), key=attrgetter("depth"))
        return {*deepest, *(point for point in kept if point.time >= oldest)}

    def _documents(
        self, wanted: Document, fields: Collection[str], limit: int | None = None
    ) -> Iterator[list[Document]]:
        query = self._query._replace(filter={"$and": [self._query.filter, wanted]})
        return filter(None, newest_first(self._driver, query, fields, limit))
