"""The evidence that predictions give: their agreement, and accuracy tested input by input."""

import math
from collections.abc import Iterator
from typing import Any

import polars as pl

from evaluation.comparison.predictions.finding import PREDICTIONS, joined
from evaluation.comparison.predictions.joining import Answers, Array, Joined
from evaluation.comparison.proportions import Z_95, mcnemar
from evaluation.comparison.thresholds import Thresholds, is_exceeded, matters
from evaluation.frames.columns import placed
from evaluation.frames.frame import Frame
from evaluation.model.vocabulary import accuracy_rank
from writers.distinct import mapped

ALPHA = 0.01
"""Two-sided, so that chance fails at most 1% of equal models on top-1 and top-5 together."""
_ROUNDING = 0.0006
"""How far a recorded accuracy may be from that of the predictions, and still be theirs."""

Cells = dict[str, Any]


def with_evidence_of_predictions(
    frame: Frame, rows: pl.DataFrame, thresholds: Thresholds
) -> pl.DataFrame:
    """Replaces what `with_evidence` found in the rows that predictions can judge.

    Those are the rows of `PREDICTIONS`, which become rows of agreement, and the top-1 and top-5 of
    the same evaluations. They gain a `finding` for their note, and `is_incomparable`.
    """
    rows = rows.with_columns(
        finding=pl.lit(None, pl.String),
        is_incomparable=False,
        is_agreement=pl.col("metric") == PREDICTIONS,
    )
    if not rows["is_agreement"].any():
        return rows
    paired = rows.with_row_index("at").filter("in_both", pl.col("odd_unit").is_null())
    paired = paired.select(
        *("at", "is_agreement", "metric", "unit", "base", "fraction", "amount"),
        *(pl.col(side).struct["evaluation"].alias(side) for side in ("old", "new")),
        shards="target_count",
        rank=mapped(paired["metric"], accuracy_rank),
    )
    agreements = paired.filter("is_agreement")
    accuracies = paired.drop_nulls(["rank", "base"]).rows_by_key(["old", "new"], named=True)
    found: dict[int, Cells] = {}
    pairs = joined(frame, agreements["old"], agreements["new"])
    for row in agreements.iter_rows(named=True):
        pair, numbers = next(pairs), (row["old"], row["new"])
        found[row["at"]] = _agreement(pair)
        if row["shards"] > 1:
            found[row["at"]]["finding"] += (
                f"; only the newest of a run's {row['shards']} sets is compared"
            )
        # A few of the target's inputs must not overrule the figure of all of them.
        is_whole = row["shards"] == 1 and 2 * pair.count >= len(pair.target.predictions)
        if pair.are_both_labelled and is_whole and not pair.obstacle:
            found.update(_accuracies(frame, pair, numbers, accuracies.get(numbers, [])))
        del pair  # Or its outputs would stay in memory while the next ones are read.
    rows = _with_cells(rows, found)
    # A row of agreement has only now got the name by which its threshold is chosen.
    rows = rows.with_columns(thresholds.of(frame, rows))
    has_fallen = pl.col("is_agreement") & is_exceeded(pl.col("base"), pl.col("target_figure"))
    return rows.with_columns(proven=pl.when(has_fallen).then(-1).otherwise("proven"))


def _agreement(pair: Joined) -> Cells:
    """The cells of a row that says how far the two sides agree.

    If both have labels, agreement gets no direction and accuracy decides, since equally good models
    may well differ.
    """
    better = None if pair.are_both_labelled else "higher"
    metric = "cosine_agreement" if pair.are_embeddings else "top1_agreement"
    if pair.obstacle:
        return {
            "metric": metric,
            "better": better,
            "is_incomparable": True,
            "finding": pair.obstacle,
        }
    # Where the base gave NaN there is nothing for the target to live up to.
    of_sound_base = pair.agreement[~pair.base.has_nan]
    figure = float(of_sound_base.mean()) if len(of_sound_base) else 1.0
    has_new_nan = bool((pair.target.has_nan & ~pair.base.has_nan).any())
    told = [f"equal answers for {pair.is_same_answer.sum():,} of {pair.count:,} inputs"]
    if pair.are_embeddings:
        same = pair.is_same_answer.mean()
        told = [f"mean cosine of {pair.count:,} inputs, same argmax in {same:.1%}"]
    for name, side in (("base", pair.base), ("target", pair.target)):
        if count := int(side.has_nan.sum()):
            told.append(f"NaN in {count:,} of the {name}'s outputs")
    return {
        "metric": metric,
        "better": "higher" if has_new_nan else better,
        "base": 1.0,
        "target": float(pair.agreement.mean()),
        "target_figure": figure,
        "base_count": pair.count,
        "target_count": pair.count,
        "proven": -int(has_new_nan),
        "suspected": 0,
        "finding": "; ".join(told + pair.remarks),
    }


def _accuracies(
    frame: Frame, pair: Joined, numbers: tuple[int, int], rows: list[Cells]
) -> Iterator[tuple[int, Cells]]:
    for row in rows:
        best = int(row["rank"].removeprefix("top"))
        old, new = (
            _right_answers(frame, number, row["metric"], side, best)
            for number, side in zip(numbers, (pair.base, pair.target), strict=True)
        )
        if old is not None and new is not None:
            yield row["at"], _paired_test(old[~pair.is_relabelled], new[~pair.is_relabelled], row)


def _right_answers(
    frame: Frame, number: int, metric: str, side: Answers, best: int
) -> Array | None:
    """For each shared input, whether its label is among the `best` classes.

    `None` if the metric is not the accuracy of these predictions. It may be that of a whole
    dataset, of which they are only a few examples.
    """
    if best > 1 and not side.width:
        return None
    is_right: Array = side.label_ranks < best
    recorded = frame.metrics(pl.Series([number], dtype=pl.UInt32), ("value",), [metric])["value"]
    is_theirs = any(
        abs(value / whole - is_right.mean()) <= _ROUNDING
        for value in recorded.drop_nulls()
        for whole in (1, 100)
    )
    return is_right[side.rows] if is_theirs else None


def _paired_test(old: Array, new: Array, row: Cells) -> Cells:
    """McNemar's test looks only at the inputs that one side got right and the other wrong."""
    count, lost, gained = len(old), int((old & ~new).sum()), int((new & ~old).sum())
    whole = 100 if row["unit"] in ("%", "percent") or row["base"] > 1 else 1
    base, target = whole * float(old.mean()), whole * float(new.mean())
    has_moved = matters(row["fraction"], row["amount"], base, target)
    direction, p_value = has_moved * (1 if gained > lost else -1), mcnemar(lost, gained)
    cells: Cells = dict.fromkeys(("noise", "change_low", "change_high"))
    if base:
        error = whole * math.sqrt(lost + gained - (lost - gained) ** 2 / count) / count
        change, reach = (target - base) / base, Z_95 * error / base
        noise = max(reach, row["fraction"] + row["amount"] / base)
        cells = {"noise": noise, "change_low": change - reach, "change_high": change + reach}
    for side, figure in (("base", base), ("target", target)):
        cells |= {side + part: figure for part in ("", "_figure", "_quiet", "_mean")}
        cells |= {f"{side}_count": count, f"{side}_median": None, f"{side}_stddev": None}
    is_proven = p_value < ALPHA
    advice = "; could be chance; use more inputs" * (has_moved and not is_proven)
    return cells | {
        "p_value": p_value,
        "proven": direction * is_proven,
        "suspected": direction,
        "shift": 0.0,
        "is_settled": True,
        "finding": f"{lost:,} lost and {gained:,} gained of {count:,} inputs{advice}",
    }


def _with_cells(rows: pl.DataFrame, found: dict[int, Cells]) -> pl.DataFrame:
    """The rows with some cells replaced. `found` maps a row's position to its new cells."""
    for name in {name for cells in found.values() for name in cells}:
        own = {at: cells[name] for at, cells in found.items() if name in cells}
        cells = pl.DataFrame({"cell": pl.Series([*own.values()], dtype=rows.schema[name])})
        cells = placed(cells.with_columns(is_new=True), pl.Series([*own]), len(rows))
        rows = rows.with_columns(
            pl.when(cells["is_new"]).then(cells["cell"]).otherwise(name).alias(name)
        )
    return rows
