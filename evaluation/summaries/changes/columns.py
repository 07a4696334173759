"""The columns of tables about changes."""

from typing import Any

from evaluation.summaries.columns import in_own_unit, short_commit
from writers import Column, units
from writers.display import quantity

_SIDES = ("base", "target")
_LARGE_GAIN = 2

COMPARED = (
    *(Column(key, str) for key in ("name", "metric", "unit")),
    *(in_own_unit(side, label=f"{side} median") for side in _SIDES),
    Column("change", unit="+%", display=lambda row: _change(row)),
    Column("p_value", label="p", display=lambda row: _p(row.p_value)),
    *(Column(key, str) for key in ("verdict", "note")),
    *(
        Column(f"{side}_{name}", int if name == "count" else float)
        for side in _SIDES
        for name in ("count", "mean", "median", "stddev")
    ),
    Column("noise", unit="%"),
    *(Column(f"change_{end}", unit="+%") for end in ("low", "high")),
    *(Column(f"{side}_runs", int) for side in _SIDES),
    *(in_own_unit(f"{side}_quiet") for side in _SIDES),
    Column("model_name", str, extra=True),
    Column("fails_check", bool, extra=True),
    Column("better", str, hidden=True),
)
WITH_MEANS = tuple(in_own_unit(each.key) if each.key in _SIDES else each for each in COMPARED)
"""`COMPARED` without "median" in its labels, for tables that include quality metrics."""
COMMITS = (
    Column("commit", str, display=lambda row: short_commit(row.commit)),
    Column("previous_commit", str, display=lambda row: short_commit(row.previous_commit)),
)


def _change(row: Any) -> str:
    """A large gain reads better as a factor: few see at once that -80.8% is 5.2 times as fast."""
    if row.change is not None and row.better and row.base > 0 and row.target > 0:
        dimension = units.parse(row.unit or "").dimension
        gain = row.base / row.target if row.better == "lower" else row.target / row.base
        if gain >= _LARGE_GAIN and row.better == units.direction(row.unit or ""):
            word = "faster" if "time" in dimension.split("/") else "smaller"
            return f"{gain:,.{int(gain < 100)}f}x {word}"
    return quantity(row.change, "+%")


def _p(p_value: float | None) -> str:
    return "" if p_value is None else f"{p_value:.3f}"
