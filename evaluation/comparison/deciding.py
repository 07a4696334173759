"""Which rows of a verdict people have muted or accepted."""

from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import polars as pl

from evaluation.comparison.failures import LOST_BY_FAILURE, UNKNOWN_GPU
from evaluation.frames.columns import placed
from evaluation.frames.frame import Frame
from evaluation.frames.selecting import selected
from evaluation.frames.series import SERIES
from evaluation.model.decisions import ACCURACY, STATUS, Decision, metrics_named
from evaluation.model.keys import Framework, Key, Model
from writers.distinct import counting
from writers.unit_columns import dimensions, sizes

_TIME = pl.Datetime("ms", "UTC")
_DECIDED = pl.Schema(
    {
        "muted": pl.String(),
        "accepted": pl.Float64(),
        "accepted_at": _TIME,
        "accepted_failure": pl.Boolean(),
        "accepted_reason": pl.String(),
    }
)
_LABELS = {name: pl.Int64 if name == "batch_size" else pl.String for name in SERIES}
_LEVEL: dict[str, Any] = {
    "series": pl.Struct(_LABELS),
    **dict.fromkeys(("metric", "unit", "measured_at"), pl.String),
    "value": pl.Float64,
}


def decided(frame: Frame, rows: pl.DataFrame, decisions: Iterable[Decision]) -> pl.DataFrame:
    """The decisions that apply to each of `rows`, which need an `evaluation`, `metric` and `unit`.

    `muted` is the reason for a mute. `accepted` is the accepted level that was measured last, in
    the row's unit, and `accepted_at` is when. `accepted_failure` says that the series failed or
    was inaccurate at an accepted commit; an accepted inaccuracy does not excuse a failure to run.
    """
    found = _DECIDED.to_frame().clear(len(rows))
    active = [each for each in decisions if each.state == "active"] if len(rows) else []
    if mutes := [each for each in active if each.kind == "mute"]:
        found = found.with_columns(muted=_muted(frame, rows, mutes))
    if accepts := [each for each in active if each.kind == "accept"]:
        found = found.with_columns(_accepted(frame, rows, accepts))
    return found.with_columns(pl.col("accepted_failure").fill_null(False))


def is_accepted(base: pl.Expr, target: pl.Expr, level_began: pl.Expr | pl.Series) -> pl.Expr:
    """Whether a change stays within what was accepted, in rows with the columns of `decided`.

    An acceptance no longer applies once the series has moved to another level, so `level_began` is
    when the base's current level began. The rows also need their `better`, `noise` and threshold.
    """
    accepted, sign = pl.col("accepted"), pl.when(better="higher").then(-1).otherwise(1)
    allowed = pl.max_horizontal(
        pl.col("noise") * accepted.abs(), pl.col("fraction") * accepted.abs() + pl.col("amount")
    )
    is_a_loss = sign * (accepted - base) > sign * (target - base) / 2
    is_current = (pl.col("accepted_at") >= level_began).fill_null(True)
    return ((sign * (target - accepted) <= allowed) & is_a_loss & is_current).fill_null(False)


def series_labels(frame: Frame, numbers: pl.Series) -> pl.DataFrame:
    """The labels that identify each evaluation's series in any frame.

    A GPU run's host CPU is not one of them.
    """
    sources = {name: "working_cpu" if name == "cpu" else name for name in SERIES}
    labels = pl.DataFrame(
        frame.label(source, numbers).cast(_LABELS[name]).alias(name)
        for name, source in sources.items()
    )
    return labels.with_columns(pl.col(pl.String).replace("", None))


def _muted(frame: Frame, rows: pl.DataFrame, mutes: Sequence[Decision]) -> pl.Series:
    whole = frame.only(counting(frame.size))
    # Keys are matched here, since `selected` would build all of them again for each mute.
    keys = [Key(Framework(*parts[:2]), Model(*parts[2:])) for parts in frame.keys.values]
    places = {key: place for place, key in enumerate(keys)}

    def reason(mute: Decision) -> pl.Expr:
        selection = mute.selection
        names = selection.possible_model_names()
        possible = (key for key in keys if names is None or key.model.name.casefold() in names)
        covers = pl.col("key").is_in([places[key] for key in selection.keys_among(possible)])
        if (others := attrs.evolve(selection, key=None)).given():
            covers &= pl.col("evaluation").is_in(selected(whole, others).implode())
        if mute.metric is not None:
            covers &= pl.col("metric").is_in(metrics_named(mute.metric))
        return pl.when(covers).then(pl.lit(mute.reason))

    rows = rows.with_columns(key=frame.keys.places.gather(rows["evaluation"]))
    return rows.select(muted=pl.coalesce(map(reason, reversed(mutes))))["muted"]


def _accepted(frame: Frame, rows: pl.DataFrame, accepts: Sequence[Decision]) -> pl.DataFrame:
    levels = pl.concat(map(_levels, accepts)).sort("measured_at", maintain_order=True)
    asked = series_labels(frame, rows["evaluation"]).with_columns(rows["metric"].cast(pl.String))
    on = [*SERIES, "metric"]
    figures = levels.drop_nulls("value").unique(on, keep="last")
    level = asked.join(figures, on, "left", nulls_equal=True, maintain_order="left")
    failure = _accepted_failures(asked, levels.filter(pl.col("value").is_null()))
    is_comparable = pl.when(dimensions(level["unit"]) == dimensions(rows["unit"]))
    return level.select(
        accepted=is_comparable.then(pl.col("value") * sizes(level["unit"]) / sizes(rows["unit"])),
        accepted_at=is_comparable.then("measured_at").otherwise(failure["measured_at"]),
        accepted_failure=failure["reason"].is_not_null(),
        accepted_reason=is_comparable.then("reason").otherwise(failure["reason"]),
    )


def _accepted_failures(asked: pl.DataFrame, failures: pl.DataFrame) -> pl.DataFrame:
    """The newest accepted failure that matches each row.

    A failure that lacks its batch size or GPU matches any value of it.
    """
    family = [name for name in SERIES if name not in (*LOST_BY_FAILURE, "cpu", "gpu")]
    size, gpu = pl.col("batch_size_failed"), pl.col("gpu_failed")
    metric, kind = pl.col("metric"), pl.col("metric_failed")
    has_lost_labels = kind == STATUS
    found = (
        asked.with_row_index("at")
        .join(failures, family, suffix="_failed", nulls_equal=True, maintain_order="right")
        .filter(
            (metric == kind) | ~metric.is_in([STATUS, ACCURACY]),
            size.eq_missing(pl.col("batch_size")) | (has_lost_labels & (size.fill_null(0) == 0)),
            gpu.eq_missing(pl.col("gpu"))
            | (has_lost_labels & gpu.fill_null("").is_in(UNKNOWN_GPU)),
        )
        .unique("at", keep="last")
    )
    return placed(found["measured_at", "reason"], found["at"], len(asked))


def _levels(accept: Decision) -> pl.DataFrame:
    levels = pl.read_json(accept.levels.json(), schema=_LEVEL).unnest("series")
    measured_at = pl.col("measured_at").str.to_datetime("%+", time_unit="ms", time_zone="UTC")
    return levels.with_columns(measured_at, reason=pl.lit(accept.reason))
