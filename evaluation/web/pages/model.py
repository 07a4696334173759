"""One model: its newest sweep, and what has changed."""

from functools import partial
from typing import Any

from evaluation.charts import charts_of
from evaluation.comparison.lines import usual_branch
from evaluation.errors import InputError
from evaluation.frames.frame import Frame
from evaluation.frames.series import Grouping
from evaluation.summaries import summarize
from evaluation.summaries.notes import LeftOut
from evaluation.summaries.performance.choosing import current_sweeps
from evaluation.summaries.tables import successful
from evaluation.web import commands
from evaluation.web.answers import Answers
from evaluation.web.pages import common
from evaluation.web.pages.links import to_evaluation, to_run, to_series
from evaluation.web.pages.sides import main_line
from evaluation.web.query import Query
from evaluation.web.sections import Download, Link, Page, Phrase, Section

_OPTIONAL = "batch_size params suite dataset trace_level device commit"
_SHOWN = (
    f"key {_OPTIONAL} duration throughput top1_accuracy achieved_gflops memory_bound efficiency"
)


def model(answers: Answers, query: Query) -> Page:
    if not (name := query.get("key") or query.get("model_name")):
        raise InputError("Name a model with the parameter key or model_name.")
    frame = answers.frame(query.selection())
    # A pull request's figures are not the model's, unless its branch is asked for.
    runs = answers.runs(query.selection()).rows
    line = main_line(runs)
    on_line = query.changed(branch=line) if line else query
    # The commands follow main or master by themselves, and any other branch only when told to.
    followed = query if line == usual_branch({line}) else on_line
    standing = answers.standing(followed.selection())
    is_mixed = line is not None and any(run.branch != line for run in runs)
    on_line, shipped = (on_line, answers.frame(on_line.selection())) if is_mixed else (query, frame)
    sweep = _newest_sweep(shipped)
    latest, best = (
        common.showing(summarize("model", sweep, **{how: True}).slice(), _SHOWN, _OPTIONAL)
        for how in ("latest", "best")
    )
    of = f" on {line}" if is_mixed else ""

    def history_link(row: Any) -> Phrase:
        return [Link("history", to_series(followed, row))]

    measured: dict[str, Any] = {"links": {"key": to_evaluation}, "extras": {"": history_link}}
    sections = [
        common.open_regressions(followed, standing),
        Section(
            "best",
            f"Best batch size{of}",
            best if len(best) < len(latest) else best.slice(0, 0),
            commands.summary("model --best", on_line),
            **measured,
        ),
        Section(
            "latest",
            f"Newest sweep{of}",
            latest,
            commands.summary("model --latest", on_line),
            charts=charts_of,
            has_some_rows=len(latest) < len(summarize("model", shipped, latest=True)),
            **measured,
        ),
        Section(
            "accuracy",
            f"Accuracy{of}",
            summarize("accuracy", shipped),
            commands.summary("accuracy", on_line),
            **measured,
        ),
        Section(
            "history",
            "History",
            standing.history,
            commands.summary("history", followed),
            {"name": partial(common.to_change, followed), "commit": partial(to_run, query)},
            charts=charts_of,
            when_empty="No change points.",
        ),
        common.failures(query, standing.frame.only(standing.failures), "Failing now"),
        common.profiles(query, frame),
        common.evaluations(query, frame),
        Download(
            "model",
            "Latency and throughput at every commit",
            commands.summary("model", query),
            make=partial(summarize, "model", frame),
        ),
    ]
    return Page(query, name, sections, frame)


def _newest_sweep(frame: Frame) -> Frame:
    """What `--best` chooses among. A batch size that is no longer run is not in it."""
    ran = successful(frame, LeftOut())["evaluation"]
    return frame.only(current_sweeps(Grouping(frame), ran, LeftOut()))
