"""The sections that several pages have."""

from collections.abc import Callable
from functools import partial
from typing import Any

import attrs
import polars as pl

from evaluation.frames.frame import Frame
from evaluation.summaries.columns import short_commit
from evaluation.summaries.inventory.listing import listing
from evaluation.web import commands
from evaluation.web.listings import Listing
from evaluation.web.pages.links import over_time, to_evaluation, to_model, to_run, to_series
from evaluation.web.query import Query
from evaluation.web.sections import Link, Phrase, Section
from evaluation.web.sparklines import sparkline
from evaluation.workflows.asking.standing import HAS_FAILED, Standing
from writers import Table

HAS_PROFILE = pl.col("step_work").is_not_null()


def showing(table: Table, keys: str, optional: str = "") -> Table:
    """With other columns on the page. Its downloads stay those of the command."""
    return attrs.evolve(table, brief=keys, optional=optional)


def evaluations(query: Query, frame: Frame) -> Listing:
    return Listing(
        "evaluations",
        "Evaluations",
        listing([]),
        commands.command(["list"], query.filters()),
        {"id": to_evaluation, "key": partial(to_model, query), "run_id": partial(to_run, query)},
        frame=frame,
    )


def failed(frame: Frame) -> Frame:
    """Those that did not run to their end, or failed their accuracy check."""
    rows = frame.rows("status", "accuracy")
    return frame.only(rows.filter(HAS_FAILED)["evaluation"])


def failures(query: Query, frame: Frame, title: str) -> Listing:
    every = evaluations(query, frame)
    keys = "key batch_size params device result message commit run_id created_at"
    return attrs.evolve(
        every,
        name="failures",
        title=title,
        table=showing(every.table, keys, "batch_size params device"),
        command="",
        links={**every.links, "key": to_evaluation},
    )


def profiles(query: Query, frame: Frame) -> Listing:
    profiled = frame.only(frame.rows("step_work").filter(HAS_PROFILE)["evaluation"])
    every = evaluations(query, profiled)
    links = {**every.links, "key": to_evaluation}
    return attrs.evolve(every, name="profiles", title="Profiles", command="", links=links)


def open_regressions(query: Query, standing: Standing) -> Section:
    return Section(
        "regressions",
        "Open regressions",
        showing(standing.open(), "name metric base target change runs state note"),
        commands.summary("regressions", query),
        {"name": partial(to_change, query)},
        extras={"trend": trend(standing, "bad")},
        row_command=partial(commands.closing, standing),
        group=partial(since_commit, query),
        when_empty="None is listed." if standing.regressions.judged else "",
    )


def to_change(query: Query, row: Any) -> Query:
    is_a_figure = row.unit or row.metric not in ("status", "accuracy") or row.change is not None
    return to_series(query, row, row.metric if is_a_figure else None)


def trend(standing: Standing, tone: str) -> Callable[[Any], Phrase]:
    return lambda row: [sparkline(*standing.around(row), tone)]


def since_commit(query: Query, row: Any) -> Phrase:
    when = f"on {row.created_at:%Y-%m-%d}"
    if not row.commit:
        run = to_run(query, row)
        return ["Since run", Link(row.run_id, run), when] if run else ["Since a run", when]
    commit = Link(short_commit(row.commit), over_time(query, "run", commit=row.commit, branch=None))
    if row.previous_commit in (None, row.commit):
        return ["Since commit", commit, when]
    return ["Since commit", commit, f"{when}, after {short_commit(row.previous_commit)}"]
