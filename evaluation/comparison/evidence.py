"""The evidence that a figure changed: from alternating runs, else a history, else the samples."""

import numpy as np
import polars as pl

from evaluation.comparison import paired, ranks
from evaluation.comparison.histories import Scale, as_runs, kinds, with_ages
from evaluation.comparison.noise import Runs, median, movement
from evaluation.comparison.points import RESULT
from evaluation.comparison.sides import Side
from evaluation.comparison.thresholds import is_exceeded

_Z = 1.96
_ERROR_OF_MEDIAN = 1.2533
"""The standard error of a median, as a multiple of that of the mean, for normal samples."""
_RUNS_TO_PROVE_A_MEDIAN = 3

_base, _target = pl.col("base"), pl.col("target")
_base_figure, _target_figure = pl.col("base_figure"), pl.col("target_figure")


def with_evidence(rows: pl.DataFrame, base: Side, target: Side, alternate: bool) -> pl.DataFrame:
    """Adds each pair's `basis`, the two figures that were judged, and what they show.

    `proven` and `suspected` are the direction of a change beyond the threshold, or 0. `noise`,
    `change_low`, `change_high` and the `shift` of the whole run are fractions of the base.
    """
    rows = _by_samples(rows)
    has_runs = (pl.col("base_runs") >= (1 if alternate else 2)) & (pl.col("target_runs") >= 1)
    some = rows.with_row_index("at").filter(has_runs).with_row_index("row")
    if len(some):
        points = _points(some, base, "old"), _points(some, target, "new")
        found = _by_pairs(some, *points) if alternate else _by_history(some, *points)
        found = found.fill_nan(None).cast({name: rows.schema[name] for name in found.columns})
        rows = rows.with_columns(rows[each.name].scatter(some["at"], each) for each in found)
    is_beyond = is_exceeded(_base_figure, _target_figure) | is_exceeded(_base, _target)
    return rows.with_columns(pl.when(is_beyond).then(pl.col("proven", "suspected")).otherwise(0))


def _by_samples(rows: pl.DataFrame) -> pl.DataFrame:
    """Judges each pair by its samples, as one run a side. Disturbed runs use their quiet figure."""
    is_disturbed = pl.any_horizontal(pl.col(side).struct["is_disturbed"] for side in ("old", "new"))
    is_disturbed = is_disturbed.fill_null(False)
    rows = rows.with_columns(
        is_disturbed=is_disturbed,
        base_figure=pl.when(is_disturbed).then("base_quiet").otherwise("base"),
        target_figure=pl.when(is_disturbed).then("target_quiet").otherwise("target"),
    )
    of_median, of_figure = _direction(_base, _target), _direction(_base_figure, _target_figure)
    is_significant = (pl.col("p_value") < ranks.ALPHA) & (of_median == of_figure)
    is_proven = is_significant | (pl.col("is_disturbed") & pl.col("quiet_differ"))
    variances = [pl.col(f"{s}_stddev") ** 2 / pl.col(f"{s}_count") for s in ("base", "target")]
    # A quality is a mean, and a side that has only its overall figure is taken as exact.
    error = (
        pl.when("is_quality")
        .then(pl.sum_horizontal(variances).sqrt())
        .otherwise(_ERROR_OF_MEDIAN * pl.sum_horizontal(variances, ignore_nulls=False).sqrt())
    )
    size = _base.abs().replace(0, None)
    reach = pl.when(pl.col("p_value").is_not_null()).then(_Z * error / size)
    threshold = pl.col("fraction") + pl.col("amount") / size
    return rows.with_columns(
        basis=pl.when(pl.col("p_value").is_null())
        .then(pl.lit("threshold"))
        .otherwise(pl.lit("samples")),
        proven=pl.when(is_proven.fill_null(True)).then(of_figure).otherwise(0),
        suspected=pl.when(of_figure != 0).then(of_figure).otherwise(of_median),
        noise=pl.when(_target.is_not_null()).then(
            pl.max_horizontal(threshold, pl.when(~pl.col("is_disturbed")).then(reach))
        ),
        change_low=(_target - _base) / size - reach,
        change_high=(_target - _base) / size + reach,
        shift=pl.lit(0.0),
        is_settled=pl.lit(True),
    )


def _direction(base: pl.Expr, target: pl.Expr) -> pl.Expr:
    return (
        pl.when(is_exceeded(base, target)).then((target - base).sign()).otherwise(0).cast(pl.Int8)
    )


def _points(rows: pl.DataFrame, side: Side, which: str) -> pl.DataFrame:
    """The points of each `row`'s result on this side, in the base's unit."""
    results = rows.select("row", "metric", "factor", series=pl.col(which).struct["series"])
    points = side.points.join(results, RESULT)
    factor = pl.col("factor") if which == "new" else 1
    return with_ages(points.with_columns(pl.col("figure", "median") * factor))


def _scaled(
    rows: pl.DataFrame, old: pl.DataFrame, new: pl.DataFrame, figure: str
) -> tuple[Scale, Runs, Runs]:
    before, after = as_runs(old, len(rows), figure), as_runs(new, len(rows), figure)
    scale = Scale.of(before, after, rows)
    return scale, scale.applied(before), scale.applied(after)


def _by_history(rows: pl.DataFrame, old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    scale, before, after = _scaled(rows, old, new, "figure")
    moved = movement(before, after, scale.threshold, kinds(rows))
    proven, suspected = moved.proven, np.where(moved.proven, moved.proven, moved.unusual)
    if (new["figure"] != new["median"]).any():
        # A change may spare the quickest samples. So may a busy machine, but not run after run.
        of_medians, *medians = _scaled(rows, old, new, "median")
        usual = movement(medians[0], medians[1], of_medians.threshold, kinds(rows)).proven
        repeats = rows["target_runs"].to_numpy() >= _RUNS_TO_PROVE_A_MEDIAN
        proven = np.where(proven, proven, usual * repeats)
        suspected = np.where(suspected, suspected, usual)
    margin = np.where(rows["better"].eq_missing("higher"), moved.fall, moved.rise)
    rise, fall = (
        np.sqrt(np.fmax(each**2 - scale.threshold**2, 0)) for each in (moved.rise, moved.fall)
    )
    return pl.DataFrame(
        {
            "basis": np.where(moved.never_varies, "constant", "history").tolist(),
            "base_figure": scale.figure(moved.level),
            "target_figure": scale.figure(moved.level + moved.change),
            "proven": proven,
            "suspected": suspected,
            "noise": scale.fraction(margin),
            "change_low": scale.fraction(moved.change - rise),
            "change_high": scale.fraction(moved.change + fall),
            "shift": scale.fraction(moved.together * (np.abs(moved.together) > scale.threshold)),
        }
    )


def _by_pairs(rows: pl.DataFrame, old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    # The n-th run of each side are a pair, even if a benchmark was absent from one of them.
    turns = [side.with_columns(age=pl.col("started").rank("dense") - 1) for side in (old, new)]
    whole = min(int(side["age"].to_numpy().max()) for side in turns)
    old, new = (side.filter(pl.col("age") <= whole) for side in turns)
    scale, before, after = _scaled(rows, old, new, "figure")
    directed = max(1, rows["better"].count())
    change, low, high = paired.interval(before.figures, after.figures, directed)
    direction = np.sign(np.nan_to_num(change)) * (np.abs(change) > scale.threshold)
    is_proven = (low > 0) | (high < 0)
    could_be_worse = np.where(rows["better"].eq_missing("higher"), -low, high) > scale.threshold
    level, reach = median(before.figures), np.fmax((high - low) / 2, scale.threshold)
    bounds = {"noise": reach, "change_low": low, "change_high": high}
    return pl.DataFrame(
        {
            "basis": ["pairs"] * len(rows),
            "base_figure": scale.figure(level),
            "target_figure": scale.figure(level + change),
            "proven": direction * is_proven,
            "suspected": direction,
            "is_settled": ~could_be_worse | (is_proven & (direction != 0)),
        }
        | {name: scale.fraction(np.where(np.isinf(it), np.nan, it)) for name, it in bounds.items()}
    )
