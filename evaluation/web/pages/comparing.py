"""Any two sides compared, and one run or pull request against the main line."""

from collections.abc import Iterator
from functools import partial

import attrs
import polars as pl

from evaluation.charts import charts_of
from evaluation.errors import InputError
from evaluation.frames.frame import Frame
from evaluation.summaries import summarize
from evaluation.summaries.changes.comparison import Comparison, NothingPairsError
from evaluation.web import commands
from evaluation.web.answers import Answers
from evaluation.web.pages import common, sides
from evaluation.web.pages.links import over_time, to_evaluation, to_run
from evaluation.web.pages.suites import newest_of_each_backend
from evaluation.web.query import Query
from evaluation.web.sections import Link, Page, Section, Verdict
from evaluation.workflows.asking.comparing import compare_sides, selected_side
from writers.display import counted

_OF_A_RUN = ("run_id", "commit", "branch")
_OPTIONS = ("threshold", "by", "ignore")


def compare(answers: Answers, query: Query) -> Page:
    runs = answers.runs(query.selection()).rows
    page = Page(query, "Compare", sides=sides.suggestions(runs))
    is_asked = query.get("target") is not None
    if not (typed := query.get("target") or next(filter(None, map(sides.side_of, runs)), None)):
        return page
    target = sides.spelt_out(typed, runs)
    measured = Frame.of(selected_side(answers.select, target, query.selection()).evaluations)
    base = query.get("base") or sides.usual_base(measured, runs)
    page = attrs.evolve(page, query=query.changed(base=base, target=typed))
    if not (is_asked and base):
        return page
    return _compared(answers, page, query, sides.spelt_out(base, runs), target, measured)


def run(answers: Answers, query: Query) -> Page:
    """Of the whole main line, or with no run named, it shows the newest run."""
    if not (query.get("run_id") or query.get("commit") or is_side_branch(answers, query)):
        listed = answers.runs(query.selection())
        if not (newest := next(filter(None, (to_run(query, row) for row in listed)), None)):
            nothing = Verdict("doubt", "No evaluation here names a run or a commit")
            return Page(query, "Run", frame=answers.frame(query.selection()), verdict=nothing)
        query = query.changed(**dict(newest.pairs))
    page, frame = judged_run(answers, query), answers.frame(query.selection())
    runs = answers.runs(query.selection())
    sections = [
        Section(
            "runs",
            "",
            runs,
            commands.summary("runs", query),
            layout="table" if len(runs) > 1 else "facts",
        ),
        *page.sections,
        common.failures(query, common.failed(frame), "Failures"),
        newest_of_each_backend(query, summarize("suite", frame, part="latest").filter(_has_a_rate)),
        common.profiles(query, frame),
        common.evaluations(query, frame),
    ]
    return attrs.evolve(page, sections=sections)


def is_side_branch(answers: Answers, query: Query) -> bool:
    """Whether the filters name a branch other than the main line, as a pull request's."""
    if not (branch := query.get("branch")):
        return False
    return branch != sides.main_line(answers.runs(query.changed(branch=None).selection()).rows)


def _has_a_rate(row: object) -> bool:
    return any(getattr(row, key) is not None for key in ("pass_rate", "geomean_speedup"))


def judged_run(answers: Answers, query: Query) -> Page:
    """The run that the filters name. The other filters hold for its base too."""
    named = {name: value for name in _OF_A_RUN if (value := query.get(name))}
    kind, name = next(iter(named.items()))
    frame = answers.frame(query.selection())
    page = Page(query, f"{kind.removesuffix('_id').capitalize()} {name[:40]}", frame=frame)
    if page.matches_nothing:
        return page
    around = query.changed(**dict.fromkeys(named))
    runs = answers.runs(around.selection()).rows
    typed = query.get("base")
    base = sides.spelt_out(typed, runs) if typed else sides.usual_base(frame, runs)
    target = ",".join(map("=".join, named.items()))
    other = Link("Choose a base", around.to("compare", base=base, target=target))
    if not base:
        nothing = "Not judged: the main line has no earlier run to judge it against"
        return attrs.evolve(page, verdict=Verdict("doubt", nothing, [other]))
    page = attrs.evolve(page, remarks=[[f"{page.title} is judged against {base}.", other]])
    try:
        return _compared(answers, page, around, base, target, frame)
    except InputError as error:
        return attrs.evolve(page, verdict=Verdict("doubt", "Not judged", [str(error)]))


def _compared(
    answers: Answers, page: Page, around: Query, base: str, target: str, measured: Frame
) -> Page:
    """The page with the comparison. The filters of `around` hold for both sides."""
    options = {name: value for name in _OPTIONS if (value := around.get(name))}
    ignored = options.pop("ignore", "").replace(",", " ").split()
    side = partial(selected_side, answers.select, selection=around.selection())
    try:
        table = compare_sides(base, target, side, ignored, **options)
        verdict = _verdict(table)
    except NothingPairsError as error:
        table = error.comparison
        verdict = Verdict("doubt", f"Not judged: {table.title}", [str(error)])
    typed = [*around.filters(), *options.items(), *(("ignore", name) for name in ignored)]
    by, onward = options.get("by"), over_time(around, "")
    section = Section(
        "compare",
        table.title,
        table,
        commands.command(["compare", base, target], typed),
        {"name": to_evaluation if by else partial(common.to_change, onward)},
        when_empty="No input differs.",
    )
    chart = Section("chart", "", table, charts=charts_of, layout="chart")
    tabs = list(_ways_to_compare(page.query, measured))
    return attrs.evolve(page, sections=[section, chart], verdict=verdict, tabs=tabs)


def _verdict(table: Comparison) -> Verdict | None:
    """What `compare --check` would say."""
    if table.by:
        return None
    try:
        failing = table.check()
    except InputError as error:
        return Verdict("doubt", "Not judged", [str(error)])
    verdicts = table.judged["verdict"]
    caveats = table.caveats
    if new := (verdicts == "new").sum():
        caveats.append(f"{new:,} new, with no base to be judged by")
    details = [f"{'; '.join(caveats)}."] if caveats else []
    if failing:
        return Verdict("bad", f"The check fails on {counted(len(failing), 'row')}", details)
    return Verdict("doubt" if caveats else "good", "The check passes", details)


def _ways_to_compare(query: Query, measured: Frame) -> Iterator[Link]:
    rows = measured.rows("step_work", "gpu", "has_predictions")
    possible = rows.select(
        layer=common.HAS_PROFILE.any(),
        kernel=(common.HAS_PROFILE & (pl.col("gpu") != "")).any(),
        input=pl.col("has_predictions").any(),
    )
    for by in (None, *(each.name for each in possible if each.item())):
        yield Link(f"by {by or 'metric'}", query.content().changed(by=by))
