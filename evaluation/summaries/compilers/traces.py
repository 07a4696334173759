"""What a tracing compiler executed."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import pairwise
from statistics import median
from typing import Any

import attrs

from evaluation.model.evaluation import Evaluation
from evaluation.summaries.compilers.tallies import in_parts, tally
from evaluation.summaries.notes import LeftOut
from evaluation.summaries.profiles.breakdown import breakdowns
from writers import Column, Row, Table

_TOP = 20


def ops(trace: str) -> list[str]:
    return [line for line in trace.splitlines() if line.startswith("%")]


@attrs.frozen
class Frequent(Row):
    trace: str
    count: int
    median_time: float

    columns = (Column("trace", str), Column("count", int), Column("median_time", unit="us"))


@attrs.frozen
class Compilation(Row):
    trace: str
    compile_time: float

    columns = (Column("trace", str), Column("compile_time", unit="us"))


@attrs.frozen
class Totals(Row):
    executions: int
    distinct_traces: int
    compilations: int
    compile_failures: int
    unsupported_ops: int

    columns = (
        Column("executions", int),
        Column("distinct_traces", int),
        Column("compilations", int),
        Column("compile_failures", int),
        Column("unsupported_ops", int),
    )


@attrs.define
class Executions:
    run_times: dict[str, list[float]] = attrs.Factory(dict)
    """The run times of each trace, with traces in the order of their first execution."""
    reasons: Counter[str] = attrs.Factory(Counter)
    successions: Counter[tuple[str | None, str]] = attrs.Factory(Counter)
    """How often one trace followed another. `None` is the start of a log."""
    compilations: list[Compilation] = attrs.Factory(list)
    events: Counter[str] = attrs.Factory(Counter)

    def by(self, value: Callable[[str], int]) -> Counter[int]:
        counts: Counter[int] = Counter()
        for trace, times in self.run_times.items():
            counts[value(trace)] += len(times)
        return counts

    def ops_with(self, mark: str) -> Counter[int]:
        return self.by(lambda trace: sum(mark in op for op in ops(trace)))


def traces(evaluations: Iterable[Evaluation], *, part: str | None = None) -> Table:
    """Statistics of the executed traces.

    Without `part`, a terminal shows every part, and files get the totals.
    """
    left_out = LeftOut()
    executions = _gather(evaluations, left_out)
    parts = _parts(executions)
    return in_parts(parts, part, "totals", left_out.notes(), executions)


def _gather(evaluations: Iterable[Evaluation], left_out: LeftOut) -> Executions:
    executions = Executions()
    for profile in breakdowns(evaluations, left_out):
        order: list[Any] = [None]
        for span in profile.spans:
            if span.kind == "trace":
                order.append(span.name)
                executions.run_times.setdefault(span.name, []).append(span.duration or 0)
                executions.reasons[span.type or "unknown"] += 1
            elif span.kind == "compilation":
                executions.compilations.append(Compilation(span.name, span.duration or 0))
            elif span.kind == "event":
                executions.events[span.name] += 1
        executions.successions.update(pairwise(order))
        left_out["profile{s} with no compiled traces"] += len(order) == 1
    return executions


def _parts(executions: Executions) -> dict[str, Table]:
    times, events = executions.run_times, executions.events
    successors = Counter(trace for trace, _ in executions.successions if trace is not None)
    frequent = [Frequent(trace, len(each), median(each)) for trace, each in times.items()]
    frequent.sort(key=lambda row: -row.count)
    slowest = sorted(executions.compilations, key=lambda row: -row.compile_time)
    counts = executions.reasons.total(), len(times), len(slowest)
    totals = Totals(*counts, events["compile_failure"], events["unsupported_op"])
    return {
        "totals": Table.of(Totals.columns, [totals], title="Totals"),
        "reasons": tally(executions.reasons, "flush reason", "executions"),
        "sizes": tally(executions.ops_with(""), "ops", "executions"),
        "outputs": tally(executions.ops_with("#output"), "outputs", "executions"),
        "dead": tally(executions.ops_with("[dead]"), "dead ops", "executions"),
        "successors": tally(Counter(successors.values()), "different successors", "traces"),
        "frequency": tally(Counter(map(len, times.values())), "times executed", "traces"),
        "run-times": tally(
            executions.by(lambda trace: int(median(times[trace]))), "run time (us)", "executions"
        ),
        "frequent": Table.of(Frequent.columns, frequent[:_TOP], title="Most executed"),
        "compilations": Table.of(Compilation.columns, slowest[:_TOP], title="Slowest to compile"),
    }
