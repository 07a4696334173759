"""The figures of PyTorch's compiler dashboard: one row for each run, suite and backend."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

import attrs
import polars as pl

from evaluation.frames.columns import first_of, newest_alike
from evaluation.frames.frame import Evaluations, Frame
from evaluation.frames.ordering import commit_order
from evaluation.frames.series import params_order
from evaluation.model import values
from evaluation.model.evaluation import ACCURATE
from evaluation.summaries.columns import base_columns
from evaluation.summaries.notes import LeftOut
from evaluation.summaries.suites.backends import Backends
from evaluation.summaries.suites.models import FIGURES, MODEL_COLUMNS, ROW_ID, models_of
from evaluation.summaries.suites.reasons import with_reasons
from evaluation.summaries.tables import Labels, finished
from writers import Column, Table
from writers.blocks import without_entry
from writers.display import quantity

_PERIODS = {"hour": "1h", "day": "1d", "week": "1w"}
_ROW = ("series", "run_id", "created_at")
_SERIES_ORDER = ("suite", "backend", "params_order", "gpu_name", "series")
_IDENTITY = {"suite": (), "backend": (), "params": (), "gpu_name": ("device",)}
_LOOK: dict[str, Any] = {
    "brief": "suite backend params gpu_name framework_name run_id created_at pass_rate "
    "geomean_speedup abs_latency compilation_latency compression_ratio peak_memory",
    "optional": "framework_name gpu_name created_at abs_latency peak_memory params run_id",
    "identity": _IDENTITY,
    "details": "run_id created_at framework_name device",
}
_LOOK_OF_MODELS: dict[str, Any] = {
    "brief": f"model result reason accuracy {' '.join(FIGURES)} suite backend run_id gpu_name "
    "params dataset",
    "optional": "gpu_name params run_id suite peak_memory backend accuracy",
    "identity": {"model": (), "dataset": ()} | _IDENTITY,
    "details": "run_id id",
}
_NO_TIMINGS = "Where there are no performance results, every accurate model counts as passing."
_NO_VERDICTS = "Where there are no accuracy verdicts, figures cover every model that ran."


def _marked(key: str, least: float, show: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda row: (
        "" if (x := getattr(row, key)) is None else f"{'! ' * (x < least)}{show(row)}"
    )


_COLUMNS = (
    Column("run_id", str, label="run"),
    Column("created_at", datetime, label="time (UTC)"),
    *(Column(key, str) for key in ("suite", "backend")),
    Column("params", dict),
    Column("gpu_name", str, label="GPU"),
    Column("pass_count", int),
    Column("total_count", int),
    Column(
        "pass_rate",
        unit="%",
        display=_marked(
            "pass_rate", 0.9, lambda r: f"{r.pass_rate:.0%}, {r.pass_count}/{r.total_count}"
        ),
    ),
    Column(
        "geomean_speedup",
        unit="x",
        display=_marked("geomean_speedup", 0.95, lambda row: f"{row.geomean_speedup:.2f}x"),
    ),
    Column("abs_latency", label="mean latency", unit="ms"),
    Column("compilation_latency", label="mean compile time", unit="s"),
    Column(
        "compression_ratio",
        label="memory ratio",
        display=_marked("compression_ratio", 0.9, lambda row: quantity(row.compression_ratio, "x")),
    ),
    Column("peak_memory", unit="GB"),
    *base_columns("framework_name", "device"),
    ROW_ID,
)


@attrs.define(repr=False)
class Suites(Table):
    """A part of the suite summary, which also carries the `latest` part, computed along with it."""

    latest: Table = attrs.field(kw_only=True)


def suite(
    evaluations: Evaluations,
    *,
    by: str | None = None,
    backends: Backends = Backends(),
    all_backends: bool = False,
    backend: str | None = None,
    part: str | None = None,
) -> Suites:
    """`by` pools the runs of each `hour`, `day` or `week`.

    The `part` called `latest` keeps each backend's last run of its newest commit, and `models` has a
    row for each model.
    """
    if part not in (None, "latest", "models"):
        values.refuse("part", "latest or models", part)
    if by is not None and by not in _PERIODS:
        values.refuse("by", "hour, day or week", by)
    frame, left_out = Frame.of(evaluations), LeftOut()
    models = models_of(frame, backends, left_out)
    notes = left_out.notes()
    if backend is not None:
        is_shown_name = (models["backend"] == backend).any()
        models = models.filter(
            backend=backend if is_shown_name else backends.names.get(backend, backend)
        )
    is_hidden = models["backend"].is_in(backends.hidden).fill_null(False)
    if is_hidden.any() and not (is_hidden.all() or all_backends):
        names = ", ".join(sorted(models["backend"].filter(is_hidden).unique()))
        notes.append(f"Left out the backend {names}; --all-backends shows it.")
        models = models.filter(~is_hidden)
    if by:
        models = models.with_columns(
            pl.col("created_at").dt.truncate(_PERIODS[by]), run_id=pl.lit(None, pl.Categorical)
        )
    models = _judged(models)
    rows = _in_order(frame, _totals(models, notes))
    # A rerun of an old commit is a recent run, and yet says nothing about the newest code.
    in_commit_order = rows.sort(
        commit_order(frame, rows["evaluation"]), descending=True, maintain_order=True
    )
    newest = in_commit_order.unique("series", keep="first").sort(_SERIES_ORDER)
    latest = finished(frame, _COLUMNS, newest, notes, Table, kind="suite", **_LOOK)
    if part == "models":
        rows = _failing_first(frame, models, rows)
        return finished(frame, MODEL_COLUMNS, rows, notes, Suites, latest=latest, **_LOOK_OF_MODELS)
    rows = newest if part == "latest" else rows
    return finished(frame, _COLUMNS, rows, notes, Suites, latest=latest, **_LOOK)


def _judged(models: pl.DataFrame) -> pl.DataFrame:
    """Adds whether each model `counts` in the figures, and whether it `passes` or `fails`.

    Without verdicts none passes, and one fails only if its run did not finish.
    """
    verdict, backend = pl.col("accuracy"), pl.col("backend")
    models = models.with_columns(row=newest_alike(*_ROW)).with_columns(
        has_verdicts=verdict.is_not_null().any().over("row"),
        has_timings=pl.col("timing").is_not_null().any().over("row") | backend.eq_missing("export"),
    )
    is_accurate = verdict.is_in(ACCURATE).fill_null(False) | backend.eq_missing("eager")
    counts = is_accurate | ~pl.col("has_verdicts")
    is_excused = backend.eq_missing("export") | verdict.eq_missing("pass_due_to_skip")
    passes = counts & (pl.col("speedup").is_not_null() | is_excused | ~pl.col("has_timings"))
    passes = pl.when("has_verdicts").then(passes)
    fails = (~passes).fill_null(pl.col("unfinished_timing").is_not_null())
    return models.with_columns(counts=counts, passes=passes, fails=fails)


def _totals(models: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    speedup, passed = pl.col("speedup"), pl.when("has_verdicts").then("pass_count")
    counted = models.with_columns(pl.when("counts").then(pl.col(FIGURES)).name.keep())
    rows = (
        counted.with_columns(speedup=pl.when(speedup > 0).then(speedup.log()))
        .group_by("row")
        .agg(
            pl.col(*_ROW, "evaluation", "backend", "has_verdicts", "has_timings").first(),
            pl.col(FIGURES).mean(),
            pass_count=pl.col("passes").sum().cast(pl.Int64),
            total_count=pl.len().cast(pl.Int64),
        )
    )
    notes += [_NO_TIMINGS] * (rows["has_verdicts"] & ~rows["has_timings"]).any()
    notes += [_NO_VERDICTS] * (not rows["has_verdicts"].all())
    rate = passed / pl.col("total_count")
    return rows.with_columns(pass_count=passed, pass_rate=rate, geomean_speedup=speedup.exp())


def _in_order(frame: Frame, rows: pl.DataFrame) -> pl.DataFrame:
    """Sorts the rows newest first, after adding the labels that they are sorted by."""
    params = without_entry(frame.label("params", rows["evaluation"]), "backend")
    labels = (Labels(frame).of(rows, key) for key in ("suite", "gpu_name"))
    row_id = frame.label("id", rows["row"])
    rows = rows.with_columns(params, params_order(params), *labels, row_id=row_id)
    return rows.sort("created_at", "run_id", *_SERIES_ORDER, descending=[True] + [False] * 6)


def _failing_first(frame: Frame, models: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    order = rows["row", "row_id", "params"].with_row_index("order")
    models = models.join(order, "row").sort(~pl.col("fails"), "model", "order", "evaluation")
    message = pl.col("message")
    return with_reasons(frame, models).with_columns(
        result=first_of((pl.col("fails"), "failed"), (pl.col("passes"), "passed")),
        message=pl.when(message.ne_missing(pl.col("accuracy"))).then(message),
    )
