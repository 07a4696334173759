"""The sides of a comparison: what a bare name means, and what to compare with if none is given."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any, cast

from evaluation.comparison.lines import usual_branch
from evaluation.errors import InputError
from evaluation.frames.frame import Frame
from evaluation.model.hashes import is_hash
from evaluation.summaries.columns import shown_commit

_MOST_SUGGESTIONS = 100
_INSTANT = timedelta(milliseconds=1)


def spelt_out(typed: str, runs: list[Any]) -> str:
    """A bare name is a run's, else a branch's, else a commit as tables show it."""
    if "=" in typed:
        return typed
    if any(run.run_id == typed for run in runs):
        return f"run_id={typed}"
    if any(run.branch == typed for run in runs):
        return f"branch={typed}"
    for run in runs:
        if run.uncommitted and run.run_id and shown_commit(run) == typed:
            return f"run_id={run.run_id}"
        if run.commit == typed or (is_hash(typed) and (run.commit or "").startswith(typed)):
            return f"commit={typed}"
    raise InputError(
        f"No run, branch or commit is called {typed}. A side may also be a selection, "
        "such as gpu=Tesla T4,dtype=fp16."
    )


def side_of(run: Any) -> str | None:
    return f"run_id={run.run_id}" if run.run_id else run.commit and f"commit={run.commit}"


def suggestions(runs: list[Any]) -> dict[str, str]:
    """The newest runs, and their branches."""
    found: dict[str, str] = {}
    for run in runs[:_MOST_SUGGESTIONS]:
        when = f"{run.created_at:%Y-%m-%d %H:%M}"
        if side := side_of(run):
            found.setdefault(side, " · ".join(filter(None, [run.branch, shown_commit(run), when])))
        if run.branch:
            found.setdefault(f"branch={run.branch}", f"last run {when}")
    return found


def main_line(runs: list[Any]) -> str | None:
    """main or master, else the branch with the most runs. `None` is the runs that name no branch."""
    counts = Counter(run.branch for run in runs)
    return usual_branch(counts) or max(counts, key=counts.__getitem__, default=None)


def usual_base(target: Frame, runs: list[Any]) -> str | None:
    """The main line. For a target on that line, only what was measured before it."""
    own = target.rows("branch", "uncommitted", "run_id", "commit")
    own_runs = set(own["run_id", "commit", "uncommitted"].unique().iter_rows())
    others = [run for run in runs if (run.run_id, run.commit, run.uncommitted) not in own_runs]
    line = usual_branch({run.branch for run in runs}) or main_line(others)
    others = [run for run in others if run.branch == line]
    if line and (line not in own["branch"] or own["uncommitted"].count()):
        return f"branch={line}" if others else None
    started = _first_measured(target, others)
    if not (earlier := [run for run in others if run.created_at < started]):
        # Files that were imported together may share one time, and so may the runs of one commit.
        return side_of(others[0]) if len(others) == 1 and others[0].created_at == started else None
    until = f"until={started - _INSTANT:%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z"
    if line:
        return f"branch={line}" if len(earlier) == len(others) else f"branch={line},{until}"
    # No filter finds the results that name no branch, so beside other branches one run must do.
    is_only_line = not any(run.branch for run in runs)
    return until if is_only_line and earlier[1:] else side_of(earlier[0])


def _first_measured(target: Frame, on_line: list[Any]) -> datetime:
    """When it began or, if it reruns a commit that others have followed, when that first ran."""
    rows = target.rows("created_at", "commit")
    started, commits = cast(datetime, rows["created_at"].min()), set(rows["commit"].drop_nulls())
    first = min((run.created_at for run in on_line if run.commit in commits), default=started)
    is_old = any(first < run.created_at < started and run.commit not in commits for run in on_line)
    return first if is_old else started
