"""One row for each model of a suite's run. Its verdict and timings often arrive apart."""

import polars as pl

from evaluation.frames.columns import in_slices, newest_alike
from evaluation.frames.frame import Frame
from evaluation.frames.series import Grouping
from evaluation.model.evaluation import NO_SPEEDUP
from evaluation.summaries.notes import LeftOut
from evaluation.summaries.suites.backends import Backends
from writers import Column
from writers.blocks import entry_of
from writers.distinct import mapped
from writers.unit_columns import factors

# Each figure, the metrics that may hold it, and its unit.
FIGURES = {
    "speedup": (("speedup",), None),
    "abs_latency": (("duration", "abs_latency"), "ms"),
    "compilation_latency": (("compilation_latency", "compile_time"), "s"),
    "compression_ratio": (("compression_ratio",), None),
    "peak_memory": (("dynamo_peak_mem", "peak_memory"), "GB"),
}
_MODEL = ("series", "run_id", "model")
_HAS_FIGURES = pl.any_horizontal(pl.col(FIGURES).is_not_null())
# Each of these columns has the number of a model's newest evaluation that meets the condition.
_NEWEST = {
    "with_verdict": pl.col("accuracy").is_not_null(),
    "with_message": pl.col("message").is_not_null(),
    "timing": pl.col("was_timed"),
    "unfinished_timing": pl.col("was_timed") & (pl.col("status") != "ok"),
}
ROW_ID = Column("row_id", str, hidden=True)
"""The id of the newest evaluation in a suite's row, which that row's models have too."""
MODEL_COLUMNS = (
    *(Column(key, str) for key in ("model", "result", "accuracy")),
    *(Column(name, unit=unit or "x") for name, (_, unit) in FIGURES.items()),
    *(Column(key, str) for key in ("message", "suite", "backend", "run_id", "gpu_name")),
    Column("params", dict),
    Column("dataset", str),
    *(Column(key, str, extra=True) for key in ("id", "reason")),
    ROW_ID,
)


def models_of(frame: Frame, backends: Backends, left_out: LeftOut) -> pl.DataFrame:
    """A row for each model, with its newest `evaluation`, `accuracy` and `message`.

    It also has the columns of `FIGURES` and `_NEWEST`. Rows of one `series` differ only in their
    run and in per-model labels, such as the batch size.
    """
    rows = frame.rows("suite", "accuracy", "message", "status", "run_id", "created_at", "params")
    rows = pl.concat(_with_figures(frame, each) for each in in_slices(rows))
    backend = entry_of(rows["params"], "backend")
    rows = rows.with_columns(
        backend=mapped(backend, lambda name: backends.names.get(name, name) or None)
    )
    signs = (
        pl.col("suite", "accuracy").is_not_null(),
        pl.col("message") == NO_SPEEDUP,
        "has_speedup",
    )
    is_of_a_suite = pl.any_horizontal(*signs, backend.is_not_null())
    rows = left_out.unless(
        is_of_a_suite, rows, "evaluation{s} with no suite, backend, verdict or speedup"
    )
    # The hosts that a run's GPUs sit in often have different CPUs.
    apart = "model_name", "model_version", "batch_size", "dataset", "trace_level", "cpu"
    series = Grouping(frame, "backend").groups(
        rows["evaluation"], rows["backend"], "working_cpu", without=apart
    )
    rows = frame.labelled(rows, "model", "dataset", "trace_level")
    rows = rows.with_columns(pl.col("created_at").min().over("run_id"), series=series)
    models = _joined(_without_profiled_figures(_with_datasets(rows)))
    return models.with_columns(
        frame.label("accuracy", models["with_verdict"]),
        frame.label("message", models["with_message"]),
    )


def _with_datasets(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `group`, shared by the evaluations that give one model's result on one dataset."""
    rows, dataset = rows.with_columns(group=newest_alike(*_MODEL)), pl.col("dataset")
    if not rows["dataset"].count():
        return rows
    # Often only the run that checks accuracy names its dataset.
    code = dataset.to_physical()
    names_one = code.min().over("group") == code.max().over("group")
    only_one = pl.when(names_one).then(dataset.first(ignore_nulls=True).over("group"))
    rows = rows.with_columns(dataset.fill_null(only_one))
    return rows.with_columns(group=newest_alike("group", "dataset"))


def _without_profiled_figures(rows: pl.DataFrame) -> pl.DataFrame:
    """Timings under a profiler count only where there are no others."""
    is_plain = pl.col("trace_level") == "NO_TRACE"
    if rows.select(is_plain.all()).item():
        return rows
    counts = is_plain | ~(is_plain & _HAS_FIGURES).any().over("group")
    return rows.with_columns(pl.when(counts).then(pl.col(FIGURES)).name.keep())


def _joined(rows: pl.DataFrame) -> pl.DataFrame:
    newest = rows.group_by("group").agg(
        pl.when(condition).then("evaluation").min().alias(name)
        for name, condition in _NEWEST.items()
    )
    timed = rows.filter(_HAS_FIGURES).select("group", *FIGURES)
    # Most models are timed once, and a median of each would take longer than all the rest.
    is_repeated = timed["group"].is_duplicated()
    medians = timed.filter(is_repeated).group_by("group").median()
    figures = pl.concat([timed.filter(~is_repeated), medians])
    models = rows.filter(pl.col("group") == pl.col("evaluation"))
    models = models.select(*_MODEL, "group", "evaluation", "dataset", "backend", "created_at")
    for others in (newest, figures):
        models = models.join(others, "group", "left", maintain_order="left")
    return models


def _with_figures(frame: Frame, rows: pl.DataFrame) -> pl.DataFrame:
    found = frame.figures(
        rows["evaluation"], [name for each, _ in FIGURES.values() for name in each]
    )

    def figure(name: str, unit: str | None) -> pl.Series:
        value, own_unit = found[name]
        scale = factors(own_unit, unit).set(own_unit == "", 1) if unit and value.count() else 1
        return (value * scale).replace(0, None)

    # An accuracy run compiles too, but that time is not the performance run's.
    has_speedup, has_duration = (
        found[name]["unit"].is_not_null() for name in ("speedup", "duration")
    )
    was_timed = rows["accuracy"].is_null() | has_speedup | has_duration
    counts = pl.when(was_timed & (rows["status"] == "ok"))
    figures = {
        key: counts.then(pl.coalesce(figure(name, unit) for name in names))
        for key, (names, unit) in FIGURES.items()
    }
    return rows.with_columns(has_speedup=has_speedup, was_timed=was_timed, **figures)
