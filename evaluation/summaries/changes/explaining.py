"""Notes that apply to a whole comparison, and not to one of its rows."""

import polars as pl

from evaluation.comparison.pairing import LABELS
from evaluation.comparison.sides import Side
from evaluation.frames.series import SERIES
from evaluation.model.values import Pairs
from evaluation.summaries.columns import short_commit
from writers.blocks import parsed


def moved_together(rows: pl.DataFrame) -> list[str]:
    """A note for each metric in which the whole run shifted. `rows` need `metric` and `shift`."""
    shifted = rows.filter(pl.col("shift").fill_nan(0) != 0).group_by("metric", maintain_order=True)
    return [
        f"The whole run moved together: {metric} by {shift:+.1%}, in the median of {count:,} "
        "benchmarks. That may be the machine, so a small shift counts only once it repeats."
        for metric, shift, count in shifted.agg(pl.median("shift"), pl.len()).iter_rows()
    ]


def describe_base_runs(base: Side) -> list[str]:
    """A note that names the runs and commits that the base's figures come from."""
    runs = base.points.unique("batch").sort("order")
    labels = base.grouping.frame.labelled(runs, "run_id", "commit")
    run_ids = labels["run_id"].drop_nulls().unique(maintain_order=True).to_list()
    commits = list(map(short_commit, labels["commit"].drop_nulls().unique(maintain_order=True)))
    named = [_span(kind, names) for kind, names in (("run", run_ids), ("commit", commits)) if names]
    most = max(base.results["runs"].drop_nulls().unique(), default=0)
    if not (named or most > 1):
        return []
    count = f"up to {most:,} runs" if most > 1 else "one run"
    return [f"The base has {count} of each benchmark{': ' * bool(named)}{', '.join(named)}."]


def _span(kind: str, names: list[str]) -> str:
    return f"{kind}s {names[0]} to {names[-1]}" if names[1:] else f"{kind} {names[0]}"


def what_differs(*sides: Side) -> str:
    """Explains why no benchmark of one side pairs with one of the other."""
    old, new = (
        side.grouping.labels(pl.concat([side.results["series"], side.failures["series"]]))
        for side in sides
    )
    if old.is_empty() or new.is_empty():
        return f"the {'base' if old.is_empty() else 'target'} has no results"
    for label in (name for name in SERIES if name in old):
        before, after = (
            {_spelt(label, cell) for cell in side[label].unique()} for side in (old, new)
        )
        if before.isdisjoint(after) and not (label in LABELS and {"none"} in (before, after)):
            cause = f"{label} is {min(before)} in the base and {min(after)} in the target"
            if label == "params":
                differing = parsed(old[label][0]).items() ^ parsed(new[label][0]).items()
                label = ",".join(sorted({name for name, _ in differing}))
            # A file that names no model is named after itself, so two lone names may well be one.
            has_many_models = label == "model_name" and len(before | after) > 2
            return cause if has_many_models else f"{cause}; --ignore {label} leaves it out"
    before, after = (set(side.results["metric"].unique()) for side in sides)
    if before and after and before.isdisjoint(after):
        return f"the base has the metric {min(before)}, and the target {min(after)}"
    return "no model has the same framework, batch size, params, suite and dataset on both sides"


def _spelt(label: str, cell: str | int | None) -> str:
    return str((Pairs(parsed(str(cell))) if label == "params" else cell) or "none")
