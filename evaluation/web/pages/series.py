"""One benchmark over its commits."""

from functools import partial
from typing import Any

import polars as pl

from evaluation.charts.series import series as series_charts
from evaluation.comparison.points import series_of
from evaluation.frames.frame import Frame
from evaluation.frames.series import Grouping
from evaluation.summaries import summarize
from evaluation.summaries.inventory.listing import listing
from evaluation.web import commands
from evaluation.web.answers import Answers
from evaluation.web.pages import common
from evaluation.web.pages.evaluation import the_evaluation
from evaluation.web.pages.links import over_time, to_evaluation, to_model, to_run
from evaluation.web.query import Pair, Query
from evaluation.web.sections import Link, Page, Phrase, Section, Verdict
from evaluation.workflows.asking.standing import Standing

_QUIET_FIGURES = (
    "A busy machine only adds time, so each run is drawn and judged by its quickest samples, "
    "which lie a little apart from its median."
)


def series(answers: Answers, query: Query) -> Page:
    """Its regressions are the overview's own, since a benchmark is judged beside the others."""
    [one] = listing([the_evaluation(answers, query)])
    around = over_time(query, "")
    standing, filters = answers.standing(around.selection()), commands.series_filters(one)
    own = around.changed(branch=None).narrowed(filters)
    alike = answers.frame(own.selection())
    frame = _series_of(alike, one.id)
    ids = set(frame.label("id", frame.numbers))
    names = frame.metrics(frame.numbers, ["metric"])["metric"].unique(maintain_order=True).to_list()
    names.sort(key=lambda name: name != "duration")
    metric = query.get("metric") or next(iter(names), None)

    def is_own(row: Any) -> bool:
        return row.id in ids and (row.metric == metric or row.metric not in names)

    regressions, changes = standing.regressions.filter(is_own), standing.history.filter(is_own)
    firsts = {standing.id_of(row.first) for row in regressions if row.metric == metric}
    across = partial(_comparisons, standing, alike, filters)
    line = [("branch", standing.branch)] if query.get("branch") and standing.branch else []
    runs = summarize("series", frame, metric=metric, branch=standing.branch)
    sections = [
        Section("chart", "", runs, charts=partial(series_charts, marked=firsts), layout="chart"),
        Section(
            "regressions",
            "Regressions",
            common.showing(
                regressions, "commit previous_commit metric base target change runs state note"
            ),
            commands.summary("regressions --all", around),
            {"commit": partial(to_run, query)},
            {"compare across it": lambda row: across(row.previous, row.first)},
            row_command=partial(commands.closing, standing),
            has_some_rows=True,
        ),
        Section(
            "history",
            "Change points",
            common.showing(
                changes, "commit previous_commit created_at before after change verdict"
            ),
            commands.summary("history", around),
            {"commit": partial(to_run, query)},
            {"compare across it": lambda row: across(row.previous, row.run)},
            has_some_rows=True,
        ),
        common.failures(own, common.failed(alike), "Failures"),
        Section(
            "series",
            "Runs",
            common.showing(runs, "commit branch run_id created_at median figure level accepted id"),
            commands.summary("series", own, *line, *([("metric", metric)] if metric else [])),
            {"id": to_evaluation, "run_id": partial(to_run, query)},
            usual_order="-position",
        ),
    ]
    facts: Phrase = [Link(one.key, to_model(query, one)), *_described(one)]
    tabs = [Link(name, query.content().changed(metric=name)) for name in names]
    shown = query.changed(metric=metric)
    remarks = [
        facts,
        *([[_QUIET_FIGURES]] if any(row.figure != row.median for row in runs) else []),
    ]
    verdict = next((_failing(row) for row in regressions if row.state == "failing"), None)
    return Page(shown, one.model_name, sections, frame, verdict, remarks, tabs)


def _failing(row: Any) -> Verdict:
    """The chart has no point for a failure, so by itself it would look healthy."""
    return Verdict("bad", f"Failing since {row.created_at:%Y-%m-%d}", [row.note or ""])


def _series_of(frame: Frame, id: str) -> Frame:
    rows = frame.rows("id")
    rows = rows.with_columns(series_of(Grouping(frame), rows["evaluation"]))
    return frame.only(rows.filter((pl.col("id") == id).any().over("series"))["evaluation"])


def _described(one: Any) -> list[str]:
    facts = {"batch": one.batch_size, **one.params, "suite": one.suite, "dataset": one.dataset}
    told = [f"{name}={fact}" for name, fact in facts.items() if fact is not None]
    return [f"· {fact}" for fact in (*told, one.device) if fact]


def _comparisons(
    standing: Standing, alike: Frame, filters: list[Pair], before: int, after: int
) -> Phrase:
    """Of the commits on either side of a change, or else of its runs, or of its two evaluations."""
    ends = pl.Series([before, after], dtype=pl.UInt32)
    for label in ("commit", "run_id", "id"):
        old, new = standing.frame.label(label, ends)
        if old and new and old != new:
            break
    # The profile of a commit is often a run of its own, with another trace level.
    sides = alike.rows(label, "step_work", "has_predictions", "gpu")
    sides = sides.filter(pl.col(label).is_in([old, new]))

    def both_have(what: pl.Expr) -> bool:
        return sides.filter(what)[label].n_unique() == 2

    ways = {
        "": True,
        "layer": both_have(common.HAS_PROFILE),
        "kernel": both_have(common.HAS_PROFILE & (pl.col("gpu") != "")),
        "input": both_have(pl.col("has_predictions")),
    }
    asked = Query("compare", tuple(filters)).changed(base=f"{label}={old}", target=f"{label}={new}")
    return [
        Link(f"by {by or 'metric'}", asked.changed(by=by or None))
        for by, is_possible in ways.items()
        if is_possible
    ]
