"""Each series' metrics in commit order, with one point for each run."""

from collections import Counter

import polars as pl

from evaluation.comparison.histories import level_starts
from evaluation.comparison.points import RESULT, run_figures
from evaluation.comparison.stretches import SHORTEST
from evaluation.comparison.thresholds import Thresholds, is_exceeded
from evaluation.frames.columns import placed
from evaluation.frames.frame import Frame
from evaluation.frames.pooling import in_portions
from evaluation.frames.series import Grouping

_low, _high = pl.col("figures").list.min(), pl.col("figures").list.max()
_MOVES = is_exceeded(_low, _high) | is_exceeded(_high, _low)
_TREND = [*RESULT, "unit"]


def trends_of(
    grouping: Grouping, ran: pl.DataFrame, thresholds: Thresholds, left_out: Counter[str]
) -> pl.DataFrame:
    """A row for each `series` and `metric`, with its `name`, newest `evaluation` and threshold.

    It has lists with an entry for each run, oldest first: `figures`, `medians` and `evaluations`.
    `starts` has the position of each change point, and `blank` the evaluations with no finite value.
    A metric whose unit changed its dimension has a row for each.
    """
    trends = _all_lists(grouping.frame, ran)
    left_out["result{s} with no finite value"] += int(trends["blank"].list.len().sum())
    trends = trends.drop_nulls("figures")
    trends = trends.with_columns(grouping.names(trends["series"]))
    trends = trends.hstack(thresholds.of(grouping.frame, trends))
    is_long = pl.col("figures").list.len() >= 2 * SHORTEST
    moving = trends.with_row_index("at").filter(is_long, _MOVES)
    found = level_starts([each.to_numpy() for each in moving["figures"]], moving)
    starts = pl.DataFrame({"starts": found}, {"starts": pl.List(pl.UInt32)})
    return trends.with_columns(placed(starts, moving["at"], len(trends))["starts"].fill_null([]))


def _all_lists(frame: Frame, ran: pl.DataFrame) -> pl.DataFrame:
    by_series = ran.select("evaluation", "run", "order", group="series").sort("group")
    portions = [_lists(frame, some) for some in in_portions(by_series)]
    if len(portions) > 1:
        # The lists are as large as the metrics that they were made of, and are about to be copied.
        frame.stored_metrics.release()
    # If it stayed in pieces, every later filter would copy the whole of it.
    return pl.concat(portions, rechunk=True)


def _lists(frame: Frame, ran: pl.DataFrame) -> pl.DataFrame:
    ran = ran.rename({"group": "series"}).sort("series", "order")
    points = run_figures(frame, ran, each_dimension=True)
    known, blank = (points.filter(pl.col("figure").is_null() == each) for each in (False, True))
    lists = known.group_by(_TREND, maintain_order=True).agg(
        pl.col("evaluation", "better").last(),
        figures="figure",
        medians="median",
        evaluations="evaluation",
    )
    blanks = blank.group_by(_TREND).agg(blank="evaluation")
    return lists.join(blanks, _TREND, "full", coalesce=True, maintain_order="left")
