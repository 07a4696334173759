"""How good an automatic choice is, against the best of all the candidates."""

from collections import Counter
from collections.abc import Callable

import polars as pl

from evaluation.errors import InputError
from evaluation.frames.columns import placed
from evaluation.frames.frame import Evaluations, Frame
from evaluation.frames.pooling import pooled
from evaluation.frames.series import SETUP, Grouping
from evaluation.model import values
from evaluation.summaries.compilers.tallies import in_parts, tally
from evaluation.summaries.notes import LeftOut
from evaluation.summaries.performance.rates import main_times
from evaluation.summaries.tables import finished, successful
from writers import Column, Table
from writers.blocks import entry_of
from writers.columns import as_number, by_whole_numbers, natural_order
from writers.unit_columns import factors

OPTIMIZED = "optimized"
_FIXED_SPLIT_K = {str(2**power) for power in range(8)}
_SPLIT_K_TAGS = ("best_config", "best_value", "auto_value")
_NOT_RANKED = "evaluation{s} from no split-K file (a sweep needs --knob and --auto)"
_COLUMNS = (
    *(Column(key, str, order=by_whole_numbers(key)) for key in ("problem", "best_config")),
    Column("best_time", heading="best_time (ms)", unit="ms"),
    *(Column(key, str, order=as_number(key)) for key in ("best_value", "auto_value")),
    *(Column(key, int) for key in ("rank", "candidates")),
    Column("score"),
    Column("slowdown", unit="x"),
)


def tuning(
    evaluations: Evaluations,
    *,
    knob: str | None = None,
    auto: object = None,
    part: str | None = None,
) -> Table:
    """Ranks the automatic choice among all the candidates, for each problem.

    It reads split-K files or, given the param `knob` and its automatic value `auto`, any sweep.
    """
    if (knob is None) != (auto is None):
        raise InputError("A sweep needs both --knob PARAM and --auto VALUE.")
    frame, left_out = Frame.of(evaluations), LeftOut()
    is_fixed: Callable[[str], bool] = _FIXED_SPLIT_K.__contains__
    if knob is None:
        problems = _ranked(frame, left_out)
    else:
        problems = _swept(frame, knob, automatic := values.text("auto", auto), left_out)
        is_fixed = automatic.__ne__
    candidates = pl.col("candidates")
    problems = problems.with_columns(
        score=100 * (candidates - pl.col("rank") + 1) / candidates,
        slowdown=pl.col("auto_time") / pl.col("best_time").replace(0, None),
    )
    best = sorted(problems["best_value"], key=natural_order)
    optimized = [value for value in best if not is_fixed(value)]
    winners = Counter(filter(is_fixed, best)) + Counter({OPTIMIZED: len(optimized)})
    parts = {
        "problems": finished(frame, _COLUMNS, problems, title="Problems", optional="best_config"),
        "winners": tally(winners, "best value", "problems", ordered=True),
        "optimized": tally(Counter(optimized), "optimized value", "problems", ordered=True),
    }
    return in_parts(parts, part, "problems", left_out.notes())


def _ranked(frame: Frame, left_out: LeftOut) -> pl.DataFrame:
    rows = successful(frame, left_out, "key", "params", "tags")
    found = frame.figures(rows["evaluation"], ("duration", "auto_duration", "rank", "candidates"))
    figures = [each["value"] * factors(each["unit"], "ms").fill_null(1) for each in found.values()]
    best, automatic, *counts = figures
    rank, candidates = (each.fill_null(0).cast(pl.Int64, strict=False) for each in counts)
    rows = rows.with_columns(
        *(entry_of(rows["tags"], tag).alias(tag) for tag in _SPLIT_K_TAGS),
        problem=pl.coalesce(entry_of(rows["params"], "problem"), "key"),
        best_time=best,
        auto_time=automatic.replace(0, None),
        rank=rank,
        candidates=candidates,
    )
    is_ranked = pl.all_horizontal(pl.col(_SPLIT_K_TAGS).is_not_null(), candidates != 0)
    rows = left_out.unless(is_ranked, rows, _NOT_RANKED)
    order = list(map(natural_order, rows["problem"]))
    return rows[sorted(range(len(order)), key=order.__getitem__)]


def _swept(frame: Frame, knob: str, auto: str, left_out: LeftOut) -> pl.DataFrame:
    # The points of a sweep often come from separate runs.
    groups, newest = Grouping(frame, "run_id").repeats(successful(frame, left_out)["evaluation"])
    pools = pooled(frame, groups, ("trimmed_mean", "not_finite"))
    left_out["non-finite sample{s}"] += int(pools["not_finite"].sum())
    timed, others = main_times(pools), Grouping(frame, f"params.{knob}")
    points = placed(timed, timed["group"], len(newest)).select(
        evaluation=newest,
        time=pl.col("trimmed_mean") * pl.col("factor") / 1000,
        value=entry_of(frame.label("params", newest), knob).cast(pl.String),
        sweep=others.groups(newest, *SETUP, "commit"),
    )
    time, is_auto = pl.col("time"), pl.col("value") == auto
    is_point = pl.all_horizontal(pl.all().is_not_null())
    points = left_out.unless(
        is_point, points, f"configuration{{s}} with no duration or no param {knob!r}"
    )
    automatic = time.filter(is_auto).first()
    found = points.group_by("sweep", maintain_order=True).agg(
        pl.first("evaluation"),
        auto_time=automatic,
        best_time=time.min(),
        best_value=pl.col("value").sort_by(time, ~is_auto, "value").first(),
        rank=1 + (time < automatic).sum().cast(pl.Int64),
        candidates=pl.len().cast(pl.Int64),
    )
    found = found.with_columns(
        problem=others.names(others.groups(found["evaluation"])),
        best_config=f"{knob}=" + pl.col("best_value"),
        auto_value=pl.lit(auto),
    )
    has_auto = pl.col("auto_time").is_not_null()
    return left_out.unless(has_auto, found, f"problem{{s}} with no run at {knob}={auto}")
