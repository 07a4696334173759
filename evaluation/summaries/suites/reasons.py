"""Why a model of a suite failed, and which of its evaluations shows that."""

import polars as pl

from evaluation.frames.columns import first_of
from evaluation.frames.frame import Frame
from evaluation.model.evaluation import NO_SPEEDUP

_NO_VERDICT = "no accuracy verdict"
_NOT_TIMED = "no speedup was measured"


def with_reasons(frame: Frame, models: pl.DataFrame) -> pl.DataFrame:
    """Gives each model that `fails` a `reason`, and makes its `evaluation` the one that failed."""
    is_inaccurate = ~pl.col("counts")
    failed = pl.coalesce(pl.when(is_inaccurate).then("with_verdict"), "unfinished_timing")
    models = models.with_columns(
        evaluation=pl.coalesce(pl.when("fails").then(pl.coalesce(failed, "timing")), "evaluation"),
        failed=pl.when("fails").then(failed),
    )
    message, status = (
        pl.lit(frame.label(name, models["failed"]).cast(pl.String))
        for name in ("message", "status")
    )
    verdict = pl.col("accuracy").cast(pl.String).fill_null(_NO_VERDICT)
    reason = first_of(
        (is_inaccurate & (message != verdict), verdict + ": " + message),
        (is_inaccurate, verdict),
        (message != NO_SPEEDUP, message),
        (message.is_null() & (status == "failed"), "its run failed, with no message"),
        (status == "skipped", "its run was skipped"),
        (True, _NOT_TIMED),
    )
    return models.with_columns(reason=pl.when("fails").then(reason))
