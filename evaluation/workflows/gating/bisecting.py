"""Finding the first slower commit, by pairing commits with the good one."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import attrs
import polars as pl

from evaluation.errors import InputError
from evaluation.model.evaluation import Evaluation
from evaluation.model.keys import wildcard
from evaluation.summaries.changes.comparison import Comparison, compare
from evaluation.workflows.gating.alternating import PAIRS_TO_CONFIRM, Alternation, Trial
from evaluation.workflows.gating.ancestry import Ancestry
from evaluation.workflows.gating.budget import OutOfTimeError
from evaluation.workflows.gating.checkouts import Checkout
from evaluation.workflows.gating.running import Runner
from writers import Column, Row, Table

_PAIRS_FOR_A_SMALL_STEP = 30
_ROW = ["name", "metric"]
_IS_SLOWER = (pl.col("verdict") == "regressed") & pl.col("change").is_not_null()
_SIGN = pl.when(pl.col("better") == "higher").then(-1).otherwise(1)
_LOSS = _SIGN * pl.col("change")
_GREATEST_LOSS = pl.max_horizontal(_SIGN * pl.col("change_low"), _SIGN * pl.col("change_high"))


@attrs.frozen
class Suspect(Row):
    commit: str
    subject: str
    author: str
    committed_at: datetime
    name: str | None = None
    metric: str | None = None
    change: float | None = None
    """The worst benchmark's change from the good commit, or `None` if this one was not tested."""

    columns = (
        *(Column(key, str) for key in ("commit", "subject", "author")),
        Column("committed_at", datetime),
        *(Column(key, str) for key in ("name", "metric")),
        Column("change", unit="+%"),
    )


@attrs.frozen
class Finding:
    suspects: list[Suspect]
    """The first slower commit, or all candidates, oldest first. Empty if the ends do not differ."""
    summary: str
    is_conclusive: bool = True

    def table(self) -> Table:
        brief = "commit subject name metric change"
        return Table.of(
            Suspect.columns,
            self.suspects,
            kind="bisect",
            brief=brief,
            optional="metric name subject",
        )


@attrs.frozen
class Bisection:
    runner: Runner
    pattern: str | None
    judging: Mapping[str, Any]
    """Keyword arguments for `compare`."""

    def run(self, good: str, bad: str) -> Finding:
        good, bad = map(self.runner.repository.commit, (good, bad))
        if good == bad:
            return Finding([], f"The two ends do not differ: both are {good[:7]}.")
        parents = self.runner.repository.between(good, bad)
        with self.runner.checked_out(good, good[:7]) as base:
            ends = self._trial(base, bad, None)
            if (slower := ends.comparison.judged.filter(_IS_SLOWER)).is_empty():
                return _no_difference(ends, good, bad)
            finding = self._search(base, parents, bad, slower)
        first = finding.suspects[0].commit
        side_branches = [each for each in parents[first] if each not in parents and each != good]
        return (
            self._within_merge(finding, good, side_branches) if finding.is_conclusive else finding
        )

    def _search(
        self, base: Checkout, parents: dict[str, list[str]], bad: str, at_bad: pl.DataFrame
    ) -> Finding:
        ancestry = Ancestry(parents)
        left, skipped, measured = ancestry.of(bad), set[str](), {bad: at_bad}
        cause = "the others cannot be built or measured"
        while commit := ancestry.middle(left, but={*skipped, *measured}):
            try:
                slower = self._slower_rows(base, commit, at_bad)
            except OutOfTimeError:
                cause = f"the {self.runner.budget} ended"
                break
            except InputError as error:
                self.runner.tell(f"Skipping {commit[:7]}. {error}")
                skipped.add(commit)
                continue
            measured[commit] = slower
            left &= ancestry.of(commit) if len(slower) else ~ancestry.of(commit)
            state = "slower" if len(slower) else "not slower"
            self.runner.progress(f"{commit[:7]} is {state}; {left.bit_count()} may be the first")
        suspects = [self._suspect(each, measured.get(each)) for each in ancestry.listed(left)]
        first, last = suspects[0].commit[:7], suspects[-1].commit[:7]
        if len(suspects) == 1:
            return Finding(suspects, f"The first slower commit is {first}.")
        among = f"one of {len(suspects)}, from {first} to {last}"
        return Finding(suspects, f"The first slower commit is {among}: {cause}.", False)

    def _within_merge(self, merge: Finding, good: str, side_branches: Sequence[str]) -> Finding:
        """Continues the search inside a merged branch that began before the good commit.

        Its commits are compared with the point where it branched off, not with the good commit.
        """
        for tip in side_branches:
            self.runner.tell(f"{merge.suspects[0].commit[:7]} is a merge. Searching {tip[:7]}.")
            try:
                inner = self.run(self.runner.repository.merge_base(good, tip), tip)
            except InputError as error:
                summary = f"{merge.summary} It is a merge, whose branch was not searched. {error}"
                return attrs.evolve(merge, summary=summary)
            if inner.suspects:
                return inner
        return merge

    def _slower_rows(self, base: Checkout, commit: str, at_bad: pl.DataFrame) -> pl.DataFrame:
        trial = self._trial(base, commit, at_bad)
        rows = _watched(trial.comparison, at_bad)
        if trial.is_clear or len(rows.filter(_IS_SLOWER)):
            return rows.filter(_IS_SLOWER)
        if trial.is_out_of_time:
            raise self.runner.budget.ended(f"while {commit[:7]} was measured")
        raise InputError("Its results are too noisy to tell.")

    def _trial(self, base: Checkout, commit: str, at_bad: pl.DataFrame | None) -> Trial:
        """Runs `commit` and the base in pairs.

        Given `at_bad`, only the rows that are slower at the bad commit are watched.
        """

        def is_clear(trial: Trial) -> bool:
            rows = _watched(trial.comparison, at_bad)
            if len(slower := rows.filter(_IS_SLOWER)):
                # A small part of the whole loss is a first step, or noise just over the threshold.
                is_small = (pl.col("whole") / 2 > _LOSS).fill_null(False).all()
                wanted = (
                    _PAIRS_FOR_A_SMALL_STEP if slower.select(is_small).item() else PAIRS_TO_CONFIRM
                )
                return trial.pairs >= wanted
            # Bisection never undoes a wrong answer, so "not slower" must be sure. But it is enough
            # to show that the commit has less than half of the bad commit's loss.
            is_faster = (pl.col("verdict") != "unsure") & (pl.col("whole") / 2 > _GREATEST_LOSS)
            return bool(
                rows.select((pl.col("is_settled") | is_faster.fill_null(False)).all()).item()
            )

        with self.runner.checked_out(commit, commit[:7]) as target:
            trial = Alternation(self.runner, base, target, self._judge).until(is_clear)
        if failure := trial.base_failure or trial.target_failure:
            where = base if trial.base_failure else target
            raise InputError(f"The command fails at {where.name}: {failure}.")
        if _watched(trial.comparison, at_bad).is_empty():
            raise InputError(
                f"{target.name} has no results that compare with those of {base.name}."
            )
        return trial

    def _judge(self, base: list[Evaluation], target: list[Evaluation]) -> Comparison:
        return compare(
            self._matching_pattern(base),
            self._matching_pattern(target),
            paired=True,
            **self.judging,
        )

    def _matching_pattern(self, results: list[Evaluation]) -> list[Evaluation]:
        matches = wildcard(self.pattern or "*")
        kept = [
            each
            for each in results
            if any(matches(name.casefold()) for name in (each.model.name, each.key))
        ]
        if not kept:
            example = results[0].model.name
            raise InputError(f"--name {self.pattern} matches no benchmark. One is named {example}.")
        return kept

    def _suspect(self, commit: str, slower: pl.DataFrame | None) -> Suspect:
        subject, author, time = self.runner.repository.describe(commit, "%s", "%an", "%cI")
        worst = () if slower is None else slower.sort(-_LOSS).select(*_ROW, "change").row(0)
        return Suspect(commit, subject, author, datetime.fromisoformat(time), *worst)


def _watched(comparison: Comparison, at_bad: pl.DataFrame | None) -> pl.DataFrame:
    """The rows that matter, with the `whole` loss of each between the two ends."""
    rows = comparison.judged.drop_nulls(["change", "better"])
    if at_bad is None:
        return rows.with_columns(whole=pl.lit(None, pl.Float64))
    return rows.join(at_bad.select(*_ROW, whole=_LOSS), _ROW)


def _no_difference(ends: Trial, good: str, bad: str) -> Finding:
    if ends.is_clear:
        told = f"{bad[:7]} is no slower than {good[:7]} ({ends.comparison.title})"
        is_faster = (ends.comparison.judged["verdict"] == "improved").any()
        return Finding([], f"{told}." if is_faster else f"The two ends do not differ: {told}.")
    summary = (
        f"The two ends do not differ clearly after {ends.pairs} pairs ({ends.comparison.title}). "
        "Give a larger --budget, or use a quieter machine."
    )
    return Finding([], summary, False)
