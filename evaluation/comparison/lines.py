"""Which results are the history of the code that a team ships."""

from collections import Counter
from collections.abc import Collection

import attrs
import polars as pl

from evaluation.comparison.points import in_order, series_of
from evaluation.comparison.thresholds import Thresholds
from evaluation.comparison.trends import trends_of
from evaluation.frames.frame import Evaluations, Frame
from evaluation.frames.series import Grouping, Ignored
from evaluation.model.sources import Source
from writers.display import first_few

_USUAL_BRANCHES = ("main", "master")


@attrs.frozen
class MainLine:
    """The work that open regressions, change points and the runs of a series have in common."""

    branch: str | None
    grouping: Grouping
    thresholds: Thresholds
    rows: pl.DataFrame
    """Each `evaluation` on the line, with its `status`, `series` and the columns of `in_order`."""
    trends: pl.DataFrame
    """The trends of the successful evaluations, as `trends_of` gives them."""
    notes: list[str]
    """Notes that say which branch is followed, and which options matched nothing."""
    left_out: Counter[str]

    @classmethod
    def of(
        cls,
        evaluations: Evaluations,
        threshold: str | float | Thresholds | None = None,
        ignore: Ignored = (),
        branch: str | None = None,
    ) -> "MainLine":
        """Follows `branch`, else the branch that the store was queried for, else the usual one.

        If a list of evaluations holds only one branch, that one is followed.
        """
        thresholds, frame = Thresholds.given(threshold), Frame.of(evaluations)
        names = branches_in(frame)
        if isinstance(evaluations, Source):
            branch = branch or evaluations.selection.branch
        elif branch is None and len(names) == 1:
            [branch] = names
        branch = branch or usual_branch(names)
        rows, notes = _committed_on(frame, branch, names)
        grouping, left_out = Grouping(frame, ignore), Counter[str]()
        rows = in_order(frame, rows.with_columns(series_of(grouping, rows["evaluation"])))
        trends = trends_of(grouping, rows.filter(status="ok"), thresholds, left_out)
        notes += thresholds.complaints(frame, trends) + grouping.complaints()
        return cls(branch, grouping, thresholds, rows, trends, notes, left_out)

    @property
    def frame(self) -> Frame:
        return self.grouping.frame


def branches_in(frame: Frame) -> set[str | None]:
    return set(frame.label("branch", frame.numbers).unique())


def usual_branch(names: Collection[str | None]) -> str | None:
    """main, else master, else `None`, which stands for the results that name no branch."""
    return next((name for name in _USUAL_BRANCHES if name in names), None)


def _committed_on(
    frame: Frame, branch: str | None, names: set[str | None]
) -> tuple[pl.DataFrame, list[str]]:
    rows = frame.rows("status", "branch", "uncommitted")
    on_line = rows.filter(pl.col("branch").eq_missing(branch))
    kept = on_line.filter(pl.col("uncommitted").is_null())
    line = f"the branch {branch}" if branch else "the results that name no branch"
    notes = [f"Following {line}."]
    others = sorted(filter(None, names - {branch}))
    if others := others + ["results without a branch"] * (None in names - {branch}):
        notes = [f"Following {line}, and not {first_few(others)}; --branch chooses another."]
    if edited := len(on_line) - len(kept):
        notes.append(f"Left out {edited:,} evaluation{'s' * (edited > 1)} of uncommitted changes.")
    return kept["evaluation", "status"], notes
