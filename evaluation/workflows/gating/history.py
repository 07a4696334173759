"""Judging the user's checkout against what is stored for its base branch. Nothing is written."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import attrs
import polars as pl

from evaluation.errors import DatabaseError, InputError
from evaluation.frames.frame import Frame
from evaluation.model.decisions import Decision
from evaluation.model.evaluation import Evaluation
from evaluation.model.labelling.labels import Labels
from evaluation.model.labelling.selection import Selection
from evaluation.store import decisions
from evaluation.store.local.server import LocalServer
from evaluation.store.store import Store
from evaluation.store.target import Target
from evaluation.summaries.changes.comparison import Comparison, compare
from evaluation.workflows.asking.baseline import baseline, latest_commit
from evaluation.workflows.gating.checkouts import Checkout
from evaluation.workflows.gating.running import Run, Runner
from machine import probe

_FEWEST_STORED_RUNS = 5
_MOST_RUNS = 4
# One slow run may be a slow machine.
_RUNS_TO_CONFIRM = 2


class NoHistoryError(Exception):
    """The stored results cannot decide. The message says why."""


@attrs.frozen
class Judged:
    comparison: Comparison
    runs: int
    why_undecided: str | None
    """Why paired runs are still needed, or `None` if the history decided."""


@attrs.frozen
class History:
    database: Target

    def decisions(self) -> tuple[Decision, ...]:
        with self._opened() as store:
            return decisions.in_force(store.connection().answering_driver())

    def judge(self, runner: Runner, branch: str, **judging: Any) -> Judged:
        """Runs the benchmarks and compares them with the branch's stored history.

        They are run again while anything is unsure, or has been slower only once.
        """
        with self._opened() as store:
            if not store.select(Selection(branch=branch)):
                raise NoHistoryError(f"no results of {branch} are stored")
        checkout = runner.working_copy(is_paired=False)
        runner.tell(f"Running the benchmarks, to judge them against the history of {branch}.")
        if runner.benchmarks.is_timed:  # A harness does its own warming up.
            _successful(runner, checkout)
        runs = [_successful(runner, checkout)]
        with self._opened() as store:
            stored, notes = baseline(
                store.select, Selection(branch=branch), Frame.of(runs[0].results)
            )
        cpus, gap = set(stored.label("cpu").unique().drop_nulls()), _gap(runner, branch, stored)
        notes += [f"Note that {gap}."] if gap else []
        while True:
            results = [on_this_machine(each, cpus) for run in runs for each in run.results]
            try:
                comparison = compare(stored, results, notes=notes, **judging)
            except InputError as error:
                raise NoHistoryError(
                    f"its history does not fit ({str(error).rstrip('.')})"
                ) from None
            why_undecided = _why_undecided(comparison, branch)
            runner.progress(f"Run {len(runs)}: {comparison.title}")
            is_slower = bool(len(comparison.judged.filter("fails_check", verdict="regressed")))
            wanted = _RUNS_TO_CONFIRM if is_slower else _MOST_RUNS if why_undecided else 1
            if len(runs) >= wanted or runner.budget.left < runs[-1].seconds:
                break
            if (run := runner.measure(checkout)).is_cut_off:
                break
            runs.append(_checked(run))
        is_proven = not _with_short_history(comparison).filter("fails_check").height
        if is_slower and is_proven:
            # Commits of the base that were never measured may be to blame.
            why_undecided = gap
        return Judged(comparison, len(runs), why_undecided)

    @contextmanager
    def _opened(self) -> Iterator[Store]:
        """Opens the store for reading only, without delivering its outbox or creating a database."""
        if (
            self.database.is_local
            and not (LocalServer(self.database.home).folder / "data").exists()
        ):
            raise NoHistoryError("there is no database")
        store = Store(self.database)
        try:
            yield store
        except DatabaseError as error:
            raise NoHistoryError(
                f"the database cannot be read ({str(error).rstrip('.')})"
            ) from None
        finally:
            store.connection().close()


def _successful(runner: Runner, checkout: Checkout) -> Run:
    if (run := runner.measure(checkout)).is_cut_off:
        raise runner.budget.ended("before the benchmarks had run once")
    return _checked(run)


def _checked(run: Run) -> Run:
    if run.failure:
        raise NoHistoryError(f"the command failed ({run.failure}), and may do so on the base too")
    return run


def _gap(runner: Runner, branch: str, stored: Frame) -> str | None:
    """A remark if the stored history ends at a commit before the merge base, else `None`."""
    with suppress(InputError):  # Git may know neither.
        if newest := latest_commit(stored):
            end, base = runner.repository.commit(newest), runner.repository.merge_base(branch)
            if end != base:
                return f"the stored history ends at {end[:7]}, before the merge base {base[:7]}"
    return None


def on_this_machine(result: Evaluation, cpus: Collection[object]) -> Evaluation:
    """Labels a CPU result with this machine, unless its CPU is among the stored `cpus`.

    A result file may name no CPU, or spell it differently from what `import --this-machine` stored.
    """
    if not cpus or result.machine.cpu_name in cpus or result.gpus:
        return result
    return Labels(machine=probe()).applied(result)


def _measured(comparison: Comparison) -> pl.DataFrame:
    return comparison.judged.drop_nulls(["base", "target", "better"])


def _with_short_history(comparison: Comparison) -> pl.DataFrame:
    return _measured(comparison).filter(pl.col("base_runs") < _FEWEST_STORED_RUNS)


def _why_undecided(comparison: Comparison, branch: str) -> str | None:
    rows, short = _measured(comparison), _with_short_history(comparison)
    is_elsewhere = pl.col("gpus_differ") | (pl.col("cpus_differ") & pl.col("is_in_doubt"))
    if rows.is_empty() or len(comparison.judged.filter(is_elsewhere)):
        raise NoHistoryError(f"{branch} has no results of these benchmarks on this hardware")
    if 2 * len(short) > len(rows):
        raise NoHistoryError(
            f"{branch} has under {_FEWEST_STORED_RUNS} stored runs at its present level"
        )
    if short["fails_check"].any():
        return "a slower benchmark has only a short history"
    is_unsure = comparison.judged["is_in_doubt"].any()
    return "its history leaves some benchmarks unsure" if is_unsure else None
