"""Accepting the level of a commit, and muting a benchmark."""

import getpass
import os
import re
import subprocess
from contextlib import suppress
from datetime import date
from typing import TYPE_CHECKING, Any

import attrs

from evaluation.errors import InputError
from evaluation.model import values
from evaluation.model.decisions import ACCURACY, STATUS, Decision, Levels, expiry, metrics_named
from evaluation.model.labelling.selection import Selection
from evaluation.store import decisions
from evaluation.store.store import Store
from evaluation.workflows.asking.finding import explain_nothing

if TYPE_CHECKING:
    from evaluation.frames.frame import Frame

_ACTORS = ("GITHUB_TRIGGERING_ACTOR", "GITHUB_ACTOR", "GITLAB_USER_LOGIN")
# These filters pick particular results, so a benchmark's future results would not match them.
_FILTERS_OF_RESULTS = ("since", "until", "limit", "id", "run_id", "commit", "status")


def accept(
    store: Store, key: str, *, commit: str, reason: str, metric: str | None = None, **filters: Any
) -> Decision:
    """Records that what these benchmarks measured at a commit is intended, on any branch."""
    import polars as pl

    from evaluation.comparison.levels import measured_levels
    from evaluation.frames.series import full_hashes

    selection = _selection(key, filters | {"commit": commit or ""})
    reason, metric = (
        _required_text("reason", reason),
        None if metric is None else _required_text("metric", metric),
    )
    frame = store.select(selection).frame()
    found = frame.rows("commit", "uncommitted")
    committed = found.filter(pl.col("uncommitted").is_null())
    if committed.is_empty():
        raise InputError(_why_no_results(store, selection, only_uncommitted=bool(len(found))))
    commits = sorted(full_hashes(committed["commit"]).unique())
    if len(commits) > 1:
        raise InputError(f"{commit} starts both {commits[0]} and {commits[1]}. Give more of it.")
    levels = measured_levels(frame, committed["evaluation"])
    if not levels:
        raise InputError(f"The results of commit {commit} have no figure or failure to accept.")
    if metric is not None:
        _require_metric(metric, {level.metric for level in levels})
        levels = [level for level in levels if level.metric in metrics_named(metric)]
    decision = Decision(
        kind="accept",
        filters=_as_stored(attrs.evolve(selection, commit=None)),
        metric=metric,
        reason=reason,
        who=_who(),
        commit=commits[0],
        levels=Levels.of(levels),
    )
    return _stored(store, decision)


def mute(
    store: Store,
    key: str,
    *,
    reason: str,
    expires: str | date | None = None,
    metric: str | None = None,
    **filters: Any,
) -> Decision:
    """Leaves these benchmarks out of checks. `expires` is a last day, a time, or a span like `7d`."""
    selection = _selection(key, filters)
    for name in selection.given().keys() & _FILTERS_OF_RESULTS:
        raise InputError(
            f"A mute covers a benchmark's future results too, so it cannot be filtered by {name}."
            + (" To end it at a time, use --expires." if name == "until" else "")
        )
    decision = Decision(
        kind="mute",
        filters=_as_stored(selection),
        metric=None if metric is None else _required_text("metric", metric),
        reason=_required_text("reason", reason),
        who=_who(),
        expires=None if expires is None else expiry(expires),
    )
    if not (found := store.select(selection)):
        raise InputError(f"There is nothing to mute. {explain_nothing(store, selection)}")
    if decision.metric is not None:
        _require_metric(decision.metric, _metrics_in(found.frame()))
    return _stored(store, decision)


def undo(store: Store, id: str) -> Decision:
    """Undoes a decision, and records who did so and when. Undoing it again changes nothing."""
    return decisions.undo(store.connection().answering_driver(), values.text("id", id), _who())


def _stored(store: Store, decision: Decision) -> Decision:
    decisions.insert(store.connection().answering_driver(), [decision])
    return decision


def _selection(key: str, filters: dict[str, Any]) -> Selection:
    if key is None:
        raise InputError("Name the benchmarks with a key. The key '*' is all of them.")
    return Selection.of(key, **filters)


def _as_stored(selection: Selection) -> dict[str, Any]:
    return {
        name: given.isoformat() if isinstance(given, date) else given
        for name, given in selection.given().items()
    }


def _required_text(field: str, given: object) -> str:
    if not (text := values.text(field, given).strip()):
        raise InputError(f"The {field} is empty. Give it a value.")
    return text


def _metrics_in(frame: "Frame") -> set[str]:
    names = set(frame.metrics(frame.numbers, ["metric"])["metric"].unique())
    has_verdicts = frame.label("accuracy", frame.numbers).count()
    return names | {STATUS} | ({ACCURACY} if has_verdicts else set())


def _require_metric(metric: str, known: set[str]) -> None:
    if known.isdisjoint(metrics_named(metric)):
        some = ", ".join(sorted(known)[:10]) + (", ..." if len(known) > 10 else "")
        raise InputError(f"Those results have no metric {metric!r}. They have: {some}")


def _why_no_results(store: Store, selection: Selection, only_uncommitted: bool) -> str:
    if only_uncommitted:
        return (
            f"The only results at commit {selection.commit} measure uncommitted changes. Commit "
            "them, run the benchmarks again, and accept the new commit."
        )
    if not store.select(at_any_commit := attrs.evolve(selection, commit=None)):
        return f"There is nothing to accept. {explain_nothing(store, at_any_commit)}"
    return (
        f"No result of {selection.key} is stored for commit {selection.commit}; `evaluation summary "
        "runs` lists the commits that have some. If a pull request's results were never stored, as "
        "from a fork, store a run of its commit, or merge it and accept the commit that it becomes."
    )


def _who() -> str | None:
    """The name of the user who is deciding.

    If it is an e-mail address, only the part before the @ is kept.
    """
    name = next(filter(None, map(os.environ.get, _ACTORS)), None) or _git_name() or _login()
    return re.sub(r"\s*<[^<>]*@[^<>]*>|@\S*", "", name).strip() or None


def _git_name() -> str:
    with suppress(OSError, subprocess.SubprocessError):
        git = subprocess.run(["git", "config", "user.name"], capture_output=True, timeout=10)
        return git.stdout.decode(errors="replace").strip()
    return ""


def _login() -> str:
    with suppress(OSError, KeyError):  # A container may run under a user id that has no name.
        return getpass.getuser()
    return ""
