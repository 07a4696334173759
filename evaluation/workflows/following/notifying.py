"""Posting each regression once."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import attrs
import msgspec
import polars as pl

from evaluation.comparison.deciding import series_labels
from evaluation.frames.frame import Frame
from evaluation.frames.series import SERIES, full_hashes
from evaluation.model.labelling.selection import Selection
from evaluation.store import notices
from evaluation.store.notices import Notice
from evaluation.store.store import Store
from evaluation.summaries import summarize
from evaluation.workflows.following.message import message
from evaluation.workflows.following.webhook import Webhook


@attrs.frozen
class _Regression:
    row: Any
    notice: Notice
    last_good_at: datetime | None
    """When the series was last measured before the regression began."""

    def was_posted_as(self, notice: Notice) -> bool:
        """Whether an earlier notice was about this same regression.

        It is a new one only if it starts at another commit, and the series was measured without it
        after that post. So the estimated start may move as evidence grows without a second post,
        and a regression that comes back is posted even if `notify` never ran while it was fixed.
        """
        is_same_commit = notice.commit is not None and notice.commit == self.notice.commit
        return is_same_commit or not self.last_good_at or self.last_good_at <= notice.seen_until


def notify(store: Store, selection: Selection, webhook: Webhook, threshold: Any = None) -> int:
    """Posts new regressions and returns how many. They are recorded as posted only on success."""
    frame = store.select(selection).frame()
    table = summarize("regressions", frame, branch=selection.branch, threshold=threshold)
    rows = [row for row in table if row.state in ("confirmed", "failing")]
    driver, receiver = store.connection().answering_driver(), webhook.fingerprint
    regressions = _located(frame, rows) if rows else []
    if not (regressions and _unposted(regressions, notices.posted(driver, receiver))):
        return 0
    with notices.turn(driver, receiver):
        if new := _unposted(regressions, notices.posted(driver, receiver)):
            webhook.post(message([each.row for each in new]))
            notices.remember(driver, receiver, [each.notice for each in new])
    return len(new)


def _unposted(regressions: Iterable[_Regression], posted: Iterable[Notice]) -> list[_Regression]:
    """The regressions that have not been posted yet.

    Each notice accounts for only one, so a second slowdown right after the first is new.
    """
    unclaimed: dict[str, list[Notice]] = {}
    for notice in sorted(posted, key=lambda notice: notice.seen_until):
        unclaimed.setdefault(notice.subject, []).append(notice)
    new = []
    for each in sorted(regressions, key=lambda each: each.row.created_at):
        candidates = unclaimed.get(each.notice.subject, [])
        if own := next(filter(each.was_posted_as, candidates), None):
            candidates.remove(own)
        else:
            new.append(each)
    return new


def _located(frame: Frame, rows: Sequence[Any]) -> list[_Regression]:
    """Finds each row among the results of its series and branch."""
    results = frame.rows("id", "model_name", "uncommitted").filter(
        pl.col("model_name").is_in({row.model_name for row in rows}),
        pl.col("uncommitted").is_null(),
    )
    numbers = results["evaluation"]
    results = series_labels(frame, numbers).with_columns(
        results["id"],
        frame.label("branch", numbers),
        frame.label("created_at", numbers),
        full_hashes(frame.label("commit", numbers)).cast(pl.String),
    )
    line = [*SERIES, "branch"]
    starts = pl.DataFrame(
        [(at, row.id, row.commit, row.created_at) for at, row in enumerate(rows)],
        {"at": pl.Int64, "id": pl.String, "first": pl.String, "began": results["created_at"].dtype},
        orient="row",
    )
    starts = starts.join(results["id", *line], "id")
    is_before = (pl.col("created_at") < pl.col("began")) & (
        pl.col("first").is_null() | pl.col("commit").ne_missing(pl.col("first"))
    )
    found = (
        starts.join(results, line, nulls_equal=True)
        .group_by("at", *line)
        .agg(
            seen_until=pl.col("created_at").max(),
            last_good_at=pl.col("created_at").filter(is_before).max(),
        )
    )
    located = []
    for each in found.sort("at").iter_rows(named=True):
        row = rows[each["at"]]
        labels = {name: each[name] for name in line if each[name] is not None}
        subject = hashlib.sha256(msgspec.json.encode([labels, row.metric, row.state])).hexdigest()
        notice = Notice(subject[:24], row.commit, max(each["seen_until"], row.created_at))
        # A failure's start is no estimate, and its labels may differ from those of a good result.
        last_good_at = row.created_at if row.state == "failing" else each["last_good_at"]
        located.append(_Regression(row, notice, last_good_at))
    return located
