"""Pass rates and speedups by suite and backend, and the models behind them."""

from functools import partial
from typing import Any

import attrs

from evaluation.charts import charts_of
from evaluation.comparison.lines import usual_branch
from evaluation.summaries import summarize
from evaluation.summaries.suites import suite as summary
from evaluation.web import commands
from evaluation.web.answers import Answers
from evaluation.web.pages.links import to_evaluation, to_run
from evaluation.web.query import Query
from evaluation.web.sections import Link, Page, Phrase, Section
from writers import Table


def suites(answers: Answers, query: Query) -> Page:
    frame = answers.frame(query.selection())
    table = summary.suite(frame)
    table.kind = "suite"
    latest = newest_of_each_backend(query, table.latest)
    rows = {row.id: row for row in table}
    sections = [
        attrs.evolve(
            latest, when_empty="No evaluation here has a suite, an accuracy verdict or a speedup."
        ),
        Section(
            "suite",
            "Trends",
            _with_branch(table),
            commands.summary("suite", query),
            latest.links,
            charts=charts_of,
            point_link=lambda id: to_models(query, rows[id]),
        ),
    ]
    line = usual_branch({row.branch for row in rows.values()})
    remarks: list[Phrase] = []
    if line and any(row.branch != line for row in rows.values()):
        only = Link(f"Show only {line}", query.changed(branch=line))
        remarks.append(["Runs of other branches are among these.", only])
    return Page(query, "Suites", sections, frame, remarks=remarks)


def _with_branch(table: Table) -> Table:
    """The newest run may be a pull request's."""
    at = table.brief.index("run_id") + 1
    brief = [*table.brief[:at], "branch", *table.brief[at:]]
    return attrs.evolve(table, brief=brief, optional=[*table.optional, "branch"])


def newest_of_each_backend(query: Query, latest: Table) -> Section:
    leading_down = ("suite", "backend", "pass_rate", "geomean_speedup", "abs_latency")
    return Section(
        "latest",
        "Newest run of each backend",
        _with_branch(latest),
        commands.summary("suite --part latest", query),
        dict.fromkeys(leading_down, partial(to_models, query)) | {"run_id": partial(to_run, query)},
    )


def to_models(query: Query, row: Any) -> Query:
    """The filters say which row it is, and `row` settles what they cannot, as a param it lacks."""
    labels = {"run_id": row.run_id, "suite": row.suite, "gpu": row.gpu_name}
    params = [("param", f"{name}={value}") for name, value in row.params.items() if value]
    filters = [(name, label) for name, label in labels.items() if label] + params
    return query.to("suite").narrowed(filters).changed(backend=row.backend, row=row.row_id)


def suite(answers: Answers, query: Query) -> Page:
    frame, backend = answers.frame(query.selection()), query.get("backend")
    table = summarize("suite", frame, part="models", backend=backend)
    # A run that has grown since the link was made has other row ids.
    if (id := query.get("row")) and len(own := table.filter(lambda row: row.row_id == id)):
        table = own
    section = Section(
        "models",
        "Models, failing first",
        table,
        commands.summary(
            "suite --part models", query, *([("backend", backend)] if backend else [])
        ),
        {"model": to_evaluation},
        when_empty="No evaluation here belongs to a suite.",
    )
    title = ", ".join(filter(None, [query.get("suite"), backend, *query.all("param")]))
    return Page(query, title or "Suite", [section], frame)
