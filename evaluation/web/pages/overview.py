"""What is worse, and since when?"""

from functools import partial

import attrs

from evaluation.comparison.lines import branches_in
from evaluation.frames.frame import Frame
from evaluation.model.keys import Framework, Key, Model
from evaluation.summaries import summarize
from evaluation.summaries.inventory.listing import key_counts
from evaluation.web import commands
from evaluation.web.answers import Answers
from evaluation.web.pages import common
from evaluation.web.pages.comparing import judged_run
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
    page = Page(query, "Overview", sections, frame, _verdict(query, standing))
    if page.matches_nothing or not (query.get("run_id") or query.get("commit")):
        return page
    # One run has no history in it, so it is judged against the history around it.
    judged = judged_run(answers, query)
    return attrs.evolve(page, sections=[*judged.sections, *sections], verdict=judged.verdict)


def _verdict(query: Query, standing: Standing) -> Verdict:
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
        doubts.append(f"{counted(failing, 'benchmark')} failed when last run.")
    if rows:
        return Verdict("bad", f"{counted(len(rows), 'open regression')}, in {judged}", doubts)
    if table.judged:
        return Verdict("doubt" if doubts else "good", f"No open regression in the {judged}", doubts)
    if others := sorted(filter(None, branches_in(standing.frame) - {standing.branch})):
        doubts.append("Follow another branch:")
        doubts += (Link(name, query.changed(branch=name)) for name in others[:_MOST_BRANCHES])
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
        shows_notes=False,
    )


def _keys(frame: Frame) -> Table:
    counts = frame.keys.places.gather(frame.numbers).value_counts().iter_rows()
    parts = ((frame.keys.values[place], count) for place, count in counts)
    found = {Key(Framework(*key[:2]), Model(*key[2:])): count for key, count in parts}
    return key_counts({key: found[key] for key in sorted(found, key=Key.order)})
