"""The evaluations that a search chose, as a frame."""

from collections.abc import Iterator
from operator import itemgetter

from evaluation.frames.frame import Frame
from evaluation.model.forms.documents import Document
from evaluation.model.points import Cut
from evaluation.store import decisions
from evaluation.store.driver import EVALUATIONS
from evaluation.store.framing import parts_of
from evaluation.store.reading import Reader
from evaluation.store.recent.search import Search
from evaluation.store.results import Results

_IDS_PER_QUERY = 500


def recent_history(found: Results, target: Frame, cut: Cut, places: int) -> Frame:
    """At least the newest `places` points of each of the target's benchmarks, and the newest run.

    Where git did not date a commit, its `committed_at` is when the branch first saw it. A rerun of
    an old commit then stays old, although its first run may not be in the frame.
    """
    driver, query = found._query()
    reader = Reader(found._connect)
    chosen = Search(driver, query, found.selection.branch, target, cut, places).chosen()
    ids = [id for _, id in sorted(chosen, reverse=True)]
    points = {id: point for (_, id), point in chosen.items()}

    def batches() -> Iterator[list[Document]]:
        for start in range(0, len(ids), _IDS_PER_QUERY):
            # Sorted here, since a sort on the server may walk the whole time index.
            batch = driver.find_by_id(EVALUATIONS, ids[start : start + _IDS_PER_QUERY])
            batch.sort(key=itemgetter("created_at", "_id"), reverse=True)
            for document in batch:
                if (point := points[document["_id"]]).commit:
                    document["committed_at"] = point.time.replace(tzinfo=None)
            yield reader.with_all_metrics(batch)

    frame = Frame(list(parts_of(batches())), reader.machines_named)
    frame.fetch_predictions_with(reader.with_ids)
    _ = frame.hardware  # Its machines are fetched now, since it may outlive the store.
    frame.decisions = decisions.in_force(driver)
    return frame
