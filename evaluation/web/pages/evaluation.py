"""One evaluation: where it ran, how close it came to the roof, and where its time went."""

from collections.abc import Iterator
from functools import partial

from evaluation.charts import charts_of
from evaluation.charts.histogram import distribution
from evaluation.model.evaluation import Evaluation
from evaluation.model.labelling.selection import Selection
from evaluation.summaries import summarize
from evaluation.summaries.inventory.devices import devices
from evaluation.summaries.inventory.listing import facts, metrics_of
from evaluation.summaries.profiles.parts import LABELS_SHOWN
from evaluation.web.answers import Answers
from evaluation.web.commands import command
from evaluation.web.pages.common import showing
from evaluation.web.pages.links import to_model, to_run, to_series
from evaluation.web.query import Query
from evaluation.web.sections import Link, NotFoundError, Page, Section, Verdict

_AGAINST_THE_ROOF = (
    "duration latency throughput achieved_gflops achieved_bandwidth arithmetic_intensity "
    "memory_bound efficiency peak_precision gpu_count peak_gflops peak_bandwidth coverage"
)
_OF_A_PROFILE = {
    "gpu": "Time and rates of its kernels",
    "headroom": "Headroom",
    "layer-types": "Layer types",
    "layers": "Layers",
    "kernel-names": "Kernels",
}


def the_evaluation(answers: Answers, query: Query) -> Evaluation:
    for found in answers.select(Selection(id=query.get("id") or "")):
        return found
    raise NotFoundError(f"No evaluation has the id {query.get('id')!r}.")


def evaluation(answers: Answers, query: Query) -> Page:
    one = the_evaluation(answers, query)
    by_id, [row] = [("id", one.id)], (described := facts(one))
    stored = answers.frame(Selection(id=one.id))
    main = one.find_metric("duration") or next(iter(one.metrics), None)
    sections = [
        Section(
            "facts",
            "",
            described,
            command(["show", one.id], []),
            {"key": partial(to_model, query), "run_id": partial(to_run, query)},
            layout="facts",
        ),
        Section(
            "model",
            "Speed",
            showing(summarize("model", stored).slice(), _AGAINST_THE_ROOF),
            command(["summary", "model"], by_id),
            charts=charts_of,
            layout="facts",
        ),
        Section(
            "accuracy",
            "Accuracy",
            summarize("accuracy", stored),
            command(["summary", "accuracy"], by_id),
            layout="facts",
        ),
        Section(
            "metrics",
            "Metrics",
            metrics_of(one),
            links={"metric": lambda metric: to_series(query, row, metric.metric)},
            charts=lambda table: [distribution(main)] if main else [],
        ),
        *_inside(one),
        Section("hardware", "Hardware", devices([one.machine], alike_as_one=True)),
    ]
    onward: list[str | Link] = []
    if one.status == "ok":
        onward.append(Link("Its history", to_series(query, row)))
    if one.predictions and (run := to_run(query, row)):
        onward += [
            "·",
            Link(
                "Inputs whose outputs diverge", run.changed(model_name=row.model_name, by="input")
            ),
        ]
    return Page(query, one.key, sections, verdict=_failure(answers, one), remarks=[onward])


def _inside(one: Evaluation) -> Iterator[Section]:
    if not one.profile:
        return
    measured = [one.replace(id=one.id, status="ok")]  # Summaries leave out what failed.
    for kind, title in _OF_A_PROFILE.items():
        table = summarize(kind, measured).slice()
        yield Section(
            kind,
            title,
            showing(table, " ".join(key for key in table.brief if key not in LABELS_SHOWN)),
            command(["summary", kind], [("id", one.id)]) if one.status == "ok" else "",
            charts=charts_of if kind not in ("gpu", "layers") else lambda table: (),
            usual_order="-duration" if kind == "layers" else None,
        )
    yield Section("traces", "Compiled traces", summarize("traces", measured, part="frequent"))


def _failure(answers: Answers, one: Evaluation) -> Verdict | None:
    """A model can fail in its suite although this one of its evaluations went well."""
    if one.status == "failed":
        return Verdict("bad", "It failed", [one.message or "It gave no message."])
    if not (one.run_id and (one.suite or one.accuracy)):
        return None
    run = answers.frame(Selection(run_id=one.run_id, suite=one.suite))
    for model in summarize("suite", run, part="models", all_backends=True):
        if model.id == one.id and model.result == "failed":
            return Verdict("bad", "This model failed in its suite", [model.reason])
    return None
