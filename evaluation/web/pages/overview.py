"""What is worse, and since when?"""

from collections import Counter
from functools import partial

import attrs

from evaluation.frames.frame import Frame
from evaluation.model.keys import Framework, Key, Model
from evaluation.summaries import summarize
from evaluation.summaries.inventory.listing import key_counts
from evaluation.web import commands
from evaluation.web.answers import Answers
from evaluation.web.pages import common
from evaluation.web.pages.comparing import is_side_branch, judged_run
from evaluation.web.pages.links import to_model, to_run
from evaluation.web.query import Query
from evaluation.web.sections import Link, Page, Section, Verdict
from evaluation.workflows.asking.standing import Standing
from writers import Table
from writers.display import counted

_MOST_BRANCHES = 5


def overview(answers: Answers, query: Query) -> Page:
    standing = answers.standing(query.selection())
    frame = standing.frame
    runs = summarize("runs", frame)
    sections = [
        common.open_regressions(query, standing),
        _improvements(query, standing),
        common.failures(query, frame.only(standing.failures), "Failing now"),
        Section(
            "runs",
            "Runs",
            runs,
            commands.summary("runs", query),
            dict.fromkeys(("run_id", "commit"), partial(to_run, query)),
            layout="half",
        ),
        Section(
            "keys",
            "Models",
            _keys(frame),
            commands.command(["keys"], query.filters()),
            {"key": partial(to_model, query)},
            layout="half",
        ),
        common.profiles(query, frame),
        common.evaluations(query, frame),
    ]
    verdict = _verdict(query, standing, runs)
    page = Page(query, "Overview", sections, frame, verdict)
    if page.matches_nothing or not (target := _to_compare(answers, query, standing, runs)):
        return page
    judged = judged_run(answers, target)
    if judged.verdict and (_names_a_run(query) or judged.verdict.is_graver_than(verdict)):
        verdict = judged.verdict
    # A download that names no table is of the first, which stays the regressions.
    sections = [sections[0], *judged.sections, *sections[1:]]
    return attrs.evolve(page, sections=sections, verdict=verdict, remarks=judged.remarks)


def _names_a_run(query: Query) -> bool:
    return bool(query.get("run_id") or query.get("commit"))


def _to_compare(answers: Answers, query: Query, standing: Standing, runs: Table) -> Query | None:
    """The run to judge against its base, where the filters leave too little history to go by.

    That is so of one run, of a pull request's branch, and of a before and an after.
    """
    if _names_a_run(query) or is_side_branch(answers, query):
        return query
    on_line = [run for run in runs if run.branch == standing.branch]
    return to_run(query, on_line[0]) if len(on_line) == 2 else None


def _verdict(query: Query, standing: Standing, runs: Table) -> Verdict:
    """It is good only if every benchmark on the main line was judged, and none fails."""
    table, rows = standing.regressions, standing.open().rows
    line = f"on {standing.branch}" if standing.branch else "among the results that name no branch"
    judged = f"{counted(table.judged, 'benchmark')} judged {line}"
    doubts: list[str | Link] = ["Some benchmarks are no longer run."] if table.caveats else []
    if table.not_judged:
        doubts.append(
            f"Not judged: {counted(table.not_judged, 'benchmark')}, for want of a second run or "
            "of a metric that is better lower or higher."
        )
    if failing := len(standing.failures):
        doubts.append(f"Failing or inaccurate when last run: {counted(failing, 'benchmark')}.")
    if rows:
        return Verdict("bad", f"{counted(len(rows), 'open regression')}, in {judged}", doubts)
    if table.judged:
        return Verdict("doubt" if doubts else "good", f"No open regression in the {judged}", doubts)
    if others := Counter(run.branch for run in runs if run.branch not in (None, standing.branch)):
        doubts.append("Follow another branch:")
        doubts += (
            Link(name, query.changed(branch=name)) for name, _ in others.most_common(_MOST_BRANCHES)
        )
    return Verdict("doubt", f"No benchmark could be judged {line}", doubts)


def _improvements(query: Query, standing: Standing) -> Section:
    improved = standing.history.filter(lambda row: row.verdict == "improved")
    return Section(
        "improvements",
        "Improvements",
        common.showing(improved, "name metric before after change"),
        commands.summary("history", query),
        {"name": partial(common.to_change, query)},
        extras={"trend": common.trend(standing, "good")},
        group=partial(common.since_commit, query),
        has_some_rows=True,
    )


def _keys(frame: Frame) -> Table:
    counts = frame.keys.places.gather(frame.numbers).value_counts().iter_rows()
    parts = ((frame.keys.values[place], count) for place, count in counts)
    found = {Key(Framework(*key[:2]), Model(*key[2:])): count for key, count in parts}
    return key_counts({key: found[key] for key in sorted(found, key=Key.order)})
