"""Judging two checkouts by runs that take turns, so that a slow minute slows both."""

from collections.abc import Callable

import attrs

from evaluation.errors import InputError
from evaluation.model.evaluation import Evaluation
from evaluation.summaries.changes.comparison import Comparison
from evaluation.workflows.gating.checkouts import Checkout
from evaluation.workflows.gating.running import Run, Runner

_MOST_PAIRS = 100
PAIRS_TO_CONFIRM = 6
"""Three pairs can prove a change, but a burst of load can mimic that. More are run if time allows."""

_HUNG_FACTOR, _HUNG_SECONDS = 5, 5.0

Judge = Callable[[list[Evaluation], list[Evaluation]], Comparison]


@attrs.frozen
class Trial:
    comparison: Comparison
    pairs: int
    base_failure: str | None = None
    """Why the base gave no results at all."""
    target_failure: str | None = None
    """How the target's command failed, where the base's did not."""
    is_clear: bool = True
    """False if the trial ran out of time or of pairs before it reached a clear answer."""
    is_out_of_time: bool = False


class Alternation:
    def __init__(self, runner: Runner, base: Checkout, target: Checkout, judge: Judge) -> None:
        self._runner, self._base, self._target, self._judge = runner, base, target, judge
        self._newest: dict[Checkout, Run] = {}
        self._longest = 0.0

    def until(self, is_clear: Callable[[Trial], bool]) -> Trial:
        """Runs pairs until `is_clear` accepts the trial, or time or pairs run out.

        It is asked after each of the first pairs, and then less often.
        """
        self._runner.tell(f"Warming up {self._base.name} and {self._target.name}.")
        if not (warm_up := self._warm_up()):
            raise self._runner.budget.ended("before both sides had run once")
        if failed := self._failed(*warm_up):
            return failed
        pairs: list[tuple[Run, Run]] = []
        next_look, is_out_of_time = 1, False
        for number in range(_MOST_PAIRS):
            has_time = self._runner.budget.left > sum(run.seconds for run in self._newest.values())
            if not (has_time and (pair := self._pair(target_first=number % 2 == 0))):
                is_out_of_time = True
                break
            if not pair[0].results:
                self._runner.tell(
                    f"Left out a pair, as {self._base.name} failed: {pair[0].failure}."
                )
                continue
            if failed := self._failed(*pair):
                return failed
            pairs.append(pair)
            if len(pairs) >= next_look:
                next_look += 1 + len(pairs) // 10
                trial = self._trial(pairs)
                self._runner.progress(f"Pair {len(pairs)}: {trial.comparison.title}")
                if is_clear(trial):
                    return trial
        # One pair proves no change, so judging the warm-up can raise no false alarm.
        trial = self._trial(pairs or [warm_up])
        return attrs.evolve(trial, is_clear=is_clear(trial), is_out_of_time=is_out_of_time)

    def _warm_up(self) -> tuple[Run, Run] | None:
        # A base that fails lets anything pass, so it must fail twice.
        if not self._measure(self._base).results and self._runner.budget.left:
            self._runner.show_output()
            self._measure(self._base)
        if self._newest[self._base].is_cut_off or self._is_interrupted(self._target):
            return None
        return self._newest[self._base], self._newest[self._target]

    def _pair(self, *, target_first: bool) -> tuple[Run, Run] | None:
        for checkout in (self._target, self._base) if target_first else (self._base, self._target):
            if self._is_interrupted(checkout):
                return None
            if self._newest[checkout].is_cut_off:
                break
        return self._newest[self._base], self._newest[self._target]

    def _is_interrupted(self, checkout: Checkout) -> bool:
        """Measures the checkout, and returns whether the budget cut the run short.

        A target that was stopped long after it should have ended has hung, and counts as failed
        instead.
        """
        run = self._measure(checkout)
        has_hung = checkout is self._target and (
            run.seconds > _HUNG_FACTOR * self._longest + _HUNG_SECONDS
        )
        return run.is_cut_off and not has_hung

    def _measure(self, checkout: Checkout) -> Run:
        is_first = checkout not in self._newest
        self._newest[checkout] = run = self._runner.measure(checkout)
        if not run.is_cut_off:
            self._longest = max(self._longest, run.seconds)
        has_failed = run.failure and not run.is_cut_off
        if checkout is self._target and has_failed and (is_first or not run.results):
            self._runner.show_output()
        return run

    def _failed(self, old: Run, new: Run) -> Trial | None:
        """The outcome, if a failure in this pair decides it."""
        if not (old.results or new.results):
            raise InputError(f"The command fails on both sides: {new.failure}.")
        if old.results and not new.failure:
            return None
        trial = self._trial([(old, new)])
        if not old.results:
            return attrs.evolve(trial, base_failure=old.failure)
        is_explained = any(each.status == "failed" for each in _with_missing_as_failed(new, old))
        # Where only muted benchmarks fail, the others must still be judged.
        if not new.results or (_fails(trial) if is_explained else not old.failure):
            return attrs.evolve(trial, target_failure=new.failure)
        return None

    def _trial(self, pairs: list[tuple[Run, Run]]) -> Trial:
        base = [each for old, new in pairs for each in _with_missing_as_failed(old, new)]
        target = [each for old, new in pairs for each in _with_missing_as_failed(new, old)]
        return Trial(self._judge(base, target), len(pairs))


def _fails(trial: Trial) -> bool:
    return bool(trial.comparison.judged["fails_check"].any())


def _with_missing_as_failed(run: Run, other: Run) -> list[Evaluation]:
    """A run's results.

    If its command failed, each benchmark that only the other side has is added as failed.
    """
    if not run.failure:
        return run.results
    present = set(map(_benchmark, run.results))
    lost = {_benchmark(each): each for each in other.results if _benchmark(each) not in present}
    failure = {"status": "failed", "message": run.failure, "metrics": (), "accuracy": None}
    return run.results + [each.replace(**failure, **run.labels) for each in lost.values()]


def _benchmark(result: Evaluation) -> object:
    return result.model, result.framework.name, result.batch_size, str(result.params)
