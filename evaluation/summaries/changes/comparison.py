"""Two sets of results, side by side."""

from collections.abc import Iterable, Iterator
from itertools import compress
from typing import Any

import attrs
import polars as pl

from evaluation.comparison.choosing import sides_of
from evaluation.comparison.thresholds import Thresholds, is_compile_time
from evaluation.comparison.verdicts import RANK, judged
from evaluation.errors import InputError
from evaluation.frames.columns import first_of
from evaluation.frames.frame import Evaluations, Frame
from evaluation.frames.series import Grouping, Ignored
from evaluation.model import values
from evaluation.model.decisions import Decision
from evaluation.summaries.changes.columns import COMPARED, WITH_MEANS
from evaluation.summaries.changes.explaining import describe_base_runs, moved_together, what_differs
from evaluation.summaries.changes.inputs import diverging_inputs
from evaluation.summaries.columns import BY_METRIC, Look
from evaluation.summaries.notes import LeftOut
from evaluation.summaries.profiles.inside import inside_profiles
from evaluation.summaries.tables import finished
from writers import Column, Table
from writers.display import first_few, quantity
from writers.distinct import mapped
from writers.unit_columns import dimensions

_BRIEF = "name metric base target change noise p_value"


@attrs.define(repr=False)
class Comparison(Table):
    """A table of verdicts, regressions first and the largest change first."""

    judged: pl.DataFrame = attrs.Factory(pl.DataFrame)
    by: str | None = None

    @property
    def geomeans(self) -> dict[str, float]:
        """For each metric with a direction, the geometric mean of its changes."""
        if self.by == "input":
            return {}
        base, target = pl.col("base"), pl.col("target")
        ratios = self.judged.filter(pl.col("better").is_not_null(), base > 0, target > 0)
        means = ratios.group_by("metric").agg((target / base).log().mean().exp() - 1)
        return dict(sorted(means.iter_rows()))

    def check(self, *, allow_missing: bool = False, strict: bool = False) -> list[Any]:
        """The rows that should fail a build. If `strict`, they include possible regressions."""
        if self.by == "input":
            raise InputError("A list of inputs has no verdicts to check. Leave out --by input.")
        rows = self.judged
        if len(unlike := rows.filter("gpus_differ")):
            raise InputError(
                f"{unlike['name'][0]} ran on different GPUs on the two sides, so it cannot be judged. "
                "Name them in the sides (gpu=...), or pass --ignore gpu."
            )
        is_allowed = (rows["verdict"] == "missing") & allow_missing
        fails = (rows["fails_check"] & ~is_allowed) | (rows["is_in_doubt"] & strict)
        if fails.any():
            return list(compress(self, fails))
        if not (rows["is_judged"] | rows["broke"] | (rows["verdict"] == "improved")).any():
            raise InputError(
                "The check judged nothing: no benchmark ran on both sides with a metric for which "
                "lower or higher is better. Give the metric a unit, or in Python `better`."
            )
        return []

    @property
    def caveats(self) -> list[str]:
        """The limits of a passing check, such as rows that were unsure, accepted or muted."""
        if self.by == "input":
            return []
        rows, told = self.judged, []
        moved = rows.filter(pl.col("better").is_null(), pl.col("suspected") != 0)
        if names := moved["metric"].unique(maintain_order=True).to_list():
            told.append(f"{first_few(names)} moved, but was not checked for want of a direction")
        is_excused = rows["verdict"].is_in(["regressed", "missing", "error", "unsure"])
        counts = {
            "unsure": (~rows["is_settled"] & ~rows["cpus_differ"]).sum(),
            "not judged, for want of a base on this CPU model": (
                rows["is_in_doubt"] & rows["cpus_differ"]
            ).sum(),
            "accepted": rows["is_accepted"].sum(),
            "muted": (is_excused & rows["muted"].is_not_null()).sum(),
        }
        return [f"{count:,} {state}" for state, count in counts.items() if count] + told


class NothingPairsError(InputError):
    """No benchmark is on both sides. `comparison` lists what is missing and what is new."""

    def __init__(self, message: str, comparison: Comparison) -> None:
        super().__init__(message)
        self.comparison = comparison

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles as a plain `InputError`, since the table cannot be sent to another process."""
        return InputError, self.args


def compare(
    base: Evaluations,
    target: Evaluations,
    *,
    threshold: str | float | Thresholds | None = None,
    ignore: Ignored = (),
    by: str | None = None,
    paired: bool = False,
    decisions: Iterable[Decision] = (),
    newest_run_only: tuple[bool, bool] = (False, False),
    notes: Iterable[str] = (),
) -> Comparison:
    """What got worse and what got better, from `base` to `target`.

    A base of several runs is a history, from which each benchmark's noise is learned. If `paired`,
    the sides ran in turns on one machine, and the n-th runs of each are a pair. `by` compares the
    time of each `kernel` or `layer` in their profiles, in place of their metrics. By `input`, the
    rows are the inputs whose predictions differ, and have no verdicts.
    """
    thresholds, left_out = Thresholds.given(threshold), LeftOut()
    if by not in (None, "", "kernel", "layer", "input"):
        values.refuse("by", "kernel, layer or input", by)
    if by and by != "input":
        base, target, ignore = inside_profiles(by, base, target, ignore)
    old = Frame.of(base)
    frame = old.followed_by(Frame.of(target))
    grouping = Grouping(frame, ignore)
    sides = sides_of(grouping, old.size, None if paired else thresholds, newest_run_only, left_out)
    if by == "input":
        inputs = diverging_inputs(
            *sides, [*notes, *left_out.notes(), *grouping.complaints()], Comparison
        )
        assert isinstance(inputs, Comparison)
        inputs.by = by
        return inputs
    verdicts = judged(*sides, thresholds, (*frame.decisions, *decisions), paired)
    told = [
        *notes,
        *([] if paired else describe_base_runs(sides[0])),
        *moved_together(verdicts),
        *left_out.notes(),
    ]
    told += grouping.complaints() + thresholds.complaints(frame, verdicts)
    verdicts = _by_time_lost(verdicts) if by else verdicts
    counts = verdicts.group_by("verdict", maintain_order=True).len().iter_rows()
    comparison = finished(
        frame,
        _columns(verdicts),
        verdicts,
        told,
        Comparison,
        judged=verdicts,
        by=by,
        kind="compare",
        title=", ".join(f"{count:,} {verdict}" for verdict, count in counts),
        brief=f"{_BRIEF} verdict note",
        optional="p_value noise note",
        parts=list(_parts(frame, verdicts)),
        **BY_METRIC,
    )
    if not verdicts["is_paired"].any():
        complaints = [f"Nothing pairs: {what_differs(*sides)}.", *grouping.complaints()]
        raise NothingPairsError(" ".join(complaints), comparison)
    changes = [f"{metric} {change:+.2%}" for metric, change in comparison.geomeans.items()]
    comparison.footer = f"Geometric mean of the changes: {', '.join(changes)}" if changes else ""
    return comparison


def _columns(verdicts: pl.DataFrame) -> tuple[Column, ...]:
    return WITH_MEANS if (verdicts["is_quality"] | verdicts["is_agreement"]).any() else COMPARED


def _by_time_lost(verdicts: pl.DataFrame) -> pl.DataFrame:
    """Names rows after their kernel or layer, and sorts each verdict's rows by absolute change.

    Within a profile, microseconds matter more than percentages.
    """
    prefix = pl.col("name") + ": " if verdicts["name"].n_unique() > 1 else ""
    lost = (pl.col("target").fill_null(0) - pl.col("base").fill_null(0)).abs()
    named = verdicts.with_columns(name=prefix + pl.col("metric"), metric=pl.lit("duration"))
    return named.sort(RANK, -lost, maintain_order=True)


def _parts(frame: Frame, verdicts: pl.DataFrame) -> Iterator[Table]:
    dimension = dimensions(verdicts["unit"])
    is_compiling = mapped(verdicts["metric"], lambda name: is_compile_time(name, "s"), pl.Boolean)
    is_compiling &= dimension == "time"
    about = first_of((is_compiling, ": compile time"), (dimension == "size", ": sizes"), (True, ""))
    for (verdict, subject), rows in (
        verdicts.with_columns(about=about)
        .sort(RANK, "about", maintain_order=True)
        .group_by("verdict", "about", maintain_order=True)
    ):
        title = f"{verdict.capitalize()}{subject} ({quantity(len(rows))})"
        look: Look = {
            "brief": f"{_BRIEF} note",
            "optional": "p_value noise note metric",
            "title": title,
        }
        yield finished(
            frame, _columns(rows), rows, folded=verdict in ("similar", "changed"), **look
        )
