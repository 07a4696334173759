"""Is this checkout slower than its base? By stored history if that can tell, else by pairs."""

from collections.abc import Iterable
from typing import Any

import attrs
import polars as pl

from evaluation.errors import InputError
from evaluation.model.decisions import Decision
from evaluation.model.evaluation import Evaluation
from evaluation.summaries.changes.comparison import Comparison, compare
from evaluation.workflows.gating.alternating import (
    PAIRS_TO_CONFIRM,
    Alternation,
    Trial,
)
from evaluation.workflows.gating.history import History, Judged, NoHistoryError, on_this_machine
from evaluation.workflows.gating.running import BuildError, Runner


@attrs.frozen
class Outcome:
    comparison: Comparison
    """The comparison. Its footer says what the base was, and what remains unsure."""
    base_failure: str | None = None
    target_failure: str | None = None


def gate(
    runner: Runner, history: History, base: str | None, *, paired: bool, **judging: Any
) -> Outcome:
    """Judges the working copy against `base`. `judging` is passed to `compare`."""
    base = base or runner.repository.default_base()
    branch, judged = runner.repository.branch_named(base), None
    decisions: tuple[Decision, ...] = ()
    try:
        decisions = history.decisions()
        if branch and not paired:
            judged = history.judge(runner, branch, **judging)
            if not judged.why_undecided:
                return _by_history(judged, branch)
            raise NoHistoryError(judged.why_undecided)
    except NoHistoryError as reason:
        if not paired:
            runner.tell(f"Alternating with {base} in pairs, since {reason}.")
        elif not history.database.is_local:
            runner.tell(f"What is accepted or muted is not known, since {reason}.")
    try:
        return _by_pairs(runner, base, decisions=decisions, **judging)
    except BuildError:
        raise
    except InputError as error:
        # Pairs were only to settle what the history left open, so its verdicts still stand.
        if not (judged and branch) or judged.comparison.judged["fails_check"].any():
            raise
        return _by_history(judged, branch, f"Some rows stay unsure. {error}")


def _by_history(judged: Judged, branch: str, *remarks: str) -> Outcome:
    runs = f"{judged.runs} run{'s' * (judged.runs > 1)}"
    said = f"Judged by {runs} against the stored history of {branch}."
    return Outcome(_annotated(judged.comparison, [said, *remarks]))


def _by_pairs(
    runner: Runner, base: str, decisions: tuple[Decision, ...], **judging: Any
) -> Outcome:
    # An acceptance names the CPU as its results were stored, so these must name it alike.
    cpus = {level.series.get("cpu") for each in decisions for level in each.levels.tolist()} - {
        None
    }

    def judge(*sides: list[Evaluation]) -> Comparison:
        old, new = ([on_this_machine(each, cpus) for each in side] for side in sides)
        return compare(old, new, paired=True, decisions=decisions, **judging)

    commit = runner.repository.merge_base(base)
    with runner.checked_out(commit, f"the base ({commit[:7]})") as old:
        # Built last, so that anything that the build installs ends up pointing at the user's
        # checkout.
        new = runner.working_copy(is_paired=True)
        trial = Alternation(runner, old, new, judge).until(_is_decided)
    pairs = f"{trial.pairs} pair{'s' * (trial.pairs > 1)}"
    remarks = [f"Judged by {pairs} of runs against {commit[:7]}, the merge base with {base}."]
    if trial.base_failure:
        remarks = [f"Nothing was timed, as the command fails on {old.name}: {trial.base_failure}."]
    elif trial.target_failure:
        remarks = [f"The command fails in this checkout: {trial.target_failure}."]
    elif not trial.is_clear and (still_open := len(_still_open(trial.comparison))):
        limit = f"The {runner.budget}" if trial.is_out_of_time else "The last pair"
        rows = f"{still_open} row{'s' * (still_open > 1)}"
        remarks.append(f"{limit} ended with {rows} unsure, where a slowdown is not ruled out.")
    return Outcome(_annotated(trial.comparison, remarks), trial.base_failure, trial.target_failure)


def _is_decided(trial: Trial) -> bool:
    """Whether the trial can stop: one slowdown is proven, or every benchmark is settled."""
    slower = trial.comparison.judged.filter("fails_check", verdict="regressed")
    if len(slower):
        return trial.pairs >= PAIRS_TO_CONFIRM or slower["change"].has_nulls()
    return _still_open(trial.comparison).is_empty()


def _still_open(comparison: Comparison) -> pl.DataFrame:
    return comparison.judged.filter(~pl.col("is_settled"))


def _annotated(comparison: Comparison, remarks: Iterable[str]) -> Comparison:
    comparison.footer = " ".join([*remarks, comparison.footer]).strip()
    return comparison
