"""The figures of pairs: each side's value and statistics in the base's unit, and their test."""

import polars as pl

from evaluation.comparison import means, ranks
from evaluation.comparison.sides import FIGURES, Side
from evaluation.frames.columns import in_slices, placed
from evaluation.frames.quality import are_quality, dimensions_among, with_percent_signs
from evaluation.frames.statistics import finite_in_order
from writers.unit_columns import sizes

_ENOUGH_RUNS = 4
_PAIRS_AT_ONCE = 10_000


def with_figures(pairs: pl.DataFrame, base: Side, target: Side) -> pl.DataFrame:
    """Replaces `base` and `target` by each side's value, and adds the results as `old` and `new`."""
    old = base.results.select(pl.all().gather(pairs["base"]))
    new = target.results.select(pl.all().gather(pairs["target"]))
    old, new, dimensions_differ = _on_known_scales(old, new)
    no_samples = pl.lit(None, pl.List(pl.Float64))
    old, new = old.with_columns(samples=no_samples), new.with_columns(samples=no_samples)
    # One process's samples understate the noise between processes, so given enough, runs count.
    if (counts_runs := (old["runs"] >= _ENOUGH_RUNS) & (new["runs"] >= _ENOUGH_RUNS)).any():
        by_run, has_enough = (base.by_run(old), target.by_run(new)), pl.when(counts_runs)
        old, new = (
            side.with_columns(
                has_enough.then(runs[name]).otherwise(name)
                for name in ("value", "samples", *FIGURES)
            )
            for side, runs in zip((old, new), by_run, strict=True)
        )
    in_both = old["series"].is_not_null() & new["series"].is_not_null()
    other_dimension = pl.when(dimensions_differ).then(new["unit"])
    rows = pairs.with_columns(
        old=old.to_struct(),
        new=new.to_struct(),
        in_both=in_both,
        is_quality=are_quality(old) | are_quality(new),
        evaluation=pl.coalesce(
            new["evaluation"], old["evaluation"], "target_failure", "base_failure"
        ),
        unit=pl.coalesce(old["unit"], new["unit"], pl.lit("", pl.Categorical)),
        better=pl.coalesce(old["better"], new["better"]),
        odd_unit=pl.when(in_both).then(
            pl.coalesce(old["odd_unit"], other_dimension, new["odd_unit"])
        ),
    )
    factor, comparable = (
        sizes(new["unit"]) / sizes(rows["unit"]),
        pl.when(pl.col("odd_unit").is_null()),
    )
    figures = {}
    for name in ("value", "quiet", "runs", *FIGURES):
        scaled = new[name] if name in ("count", "runs") else new[name] * factor
        figures[f"base_{name}"] = comparable.then(old[name])
        figures[f"target_{name}"] = comparable.then(scaled)
    rows = rows.with_columns(**figures)
    return rows.with_columns(base="base_value", target="target_value", factor=factor)


def _on_known_scales(
    old: pl.DataFrame, new: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame, pl.Series]:
    """Both sides with bare percentages given the unit %, and whether each pair's dimensions differ."""
    both = pl.concat(side["metric", "unit", "value"].with_row_index("pair") for side in (old, new))
    both, size = with_percent_signs(both, ["pair"], "value"), len(old)
    unit, dimension = both["unit"], dimensions_among(both, ["pair"], "value")
    differ = dimension[:size] != dimension[size:]
    return old.with_columns(unit[:size]), new.with_columns(unit[size:]), differ


def rank_tests(rows: pl.DataFrame, base: Side, target: Side) -> pl.DataFrame:
    """Tests the rows that have enough samples, giving `p_value` and `quiet_differ`.

    The latter says whether one side's best samples beat all the other's more than by chance.
    """
    has_samples = pl.col("base", "target").is_not_null()
    tested = rows.with_row_index("at").filter(
        has_samples, pl.col("base_count") + pl.col("target_count") > 4
    )
    found: list[tuple[float | None, bool | None]] = []
    for some in in_slices(tested, _PAIRS_AT_ONCE) if len(tested) else ():
        old, new = some["old"].struct.unnest(), some["new"].struct.unnest()
        # The quiet samples of a rate are its highest, so a rate's samples are tested negated.
        sign = pl.when(~pl.col("is_quality"), better="higher").then(-1).otherwise(1)
        samples = some.select(
            "is_quality",
            old=finite_in_order(pl.coalesce(old["samples"], base.samples(old)) * sign),
            new=finite_in_order(
                pl.coalesce(new["samples"], target.samples(new)) * (sign * pl.col("factor"))
            ),
        )
        found += (_tested(*each) for each in samples.iter_rows())
    tests = pl.DataFrame(found, {"p_value": pl.Float64, "quiet_differ": pl.Boolean}, orient="row")
    return placed(tests, tested["at"], len(rows))


def _tested(
    is_quality: bool, first: list[float], second: list[float]
) -> tuple[float | None, bool | None]:
    if is_quality:
        return means.p_value(first, second), None
    if not ranks.can_be_significant(len(first), len(second)):
        return None, None
    return ranks.p_value(first, second), ranks.leads(first, second) or ranks.leads(second, first)
