"""How large a change must be to matter."""

import re
import tomllib
from functools import lru_cache
from typing import Any, Self

import attrs
import msgspec
import polars as pl

from evaluation.errors import InputError
from evaluation.frames.frame import Frame
from evaluation.model import values
from evaluation.model.keys import wildcard
from evaluation.model.vocabulary import quality_direction
from writers import units

ROUNDING = 1 + 1e-9
_wildcard = lru_cache(maxsize=1024)(wildcard)


@attrs.frozen
class Threshold:
    amount: float
    unit: str | None = None
    """`None` makes the amount a fraction of the base."""

    @classmethod
    def parse(cls, given: str | float) -> Self:
        """`2%`, `1 ms`, or from Python a fraction."""
        if not isinstance(given, str) and 0 <= given < 1:
            return cls(given)
        typed = re.fullmatch(r"(\d+\.?\d*|\.\d+) *([^\d\s.,]\S*)|(0)", str(given).strip())
        if not typed:
            values.refuse(
                "A threshold", "a percentage such as 2%, or an amount such as '1 ms'", given
            )
        return (
            cls(float(typed[1] or 0) / 100)
            if typed[2] in ("%", None)
            else cls(float(typed[1]), typed[2])
        )

    def __str__(self) -> str:
        return f"{100 * self.amount:g}%" if self.unit is None else f"{self.amount:g} {self.unit}"

    def applies_to(self, unit: str) -> bool:
        return self.unit is None or units.factor(self.unit, unit) is not None

    def in_unit(self, unit: str) -> tuple[float, float]:
        """The threshold as a fraction of the base and an amount in `unit`, of which one is 0."""
        if self.unit is None:
            return self.amount, 0
        return 0, self.amount * (units.factor(self.unit, unit) or 0)


def matters(fraction: Any, amount: Any, base: Any, target: Any) -> Any:
    """Whether a change exceeds a threshold, for plain numbers and for columns alike."""
    return abs(target - base) > (fraction * abs(base) + amount) * ROUNDING


def is_exceeded(base: pl.Expr, target: pl.Expr, times: float = 1) -> pl.Expr:
    """Whether a change exceeds `times` the threshold, in rows with the columns of `Thresholds.of`."""
    exceeded: pl.Expr = matters(times * pl.col("fraction"), times * pl.col("amount"), base, target)
    return exceeded


_USUAL, _FOR_COMPILE_TIME = Threshold(0.05), Threshold(0.5)
_FOR_QUALITY = Threshold(0.01)
"""MLPerf Inference asks for 99% of the reference model's quality."""


class _Rule(msgspec.Struct, forbid_unknown_fields=True):
    threshold: str
    name: str = "*"
    metric: str = "*"


class _RulesFile(msgspec.Struct, forbid_unknown_fields=True):
    rule: list[_Rule]


@attrs.frozen
class _Choice:
    threshold: Threshold
    name: str = "*"
    metric: str = "*"

    def applies_to(self, metric: str, unit: str, *names: str) -> bool:
        return (
            bool(_wildcard(self.metric)(metric.casefold()))
            and self.threshold.applies_to(unit)
            and any(_wildcard(self.name)(name.casefold()) for name in names or [""])
        )

    def complaint(self) -> str:
        patterns = {"name": self.name, "metric": self.metric}.items()
        scope = " and ".join(f"{key} {text!r}" for key, text in patterns if text != "*")
        unit = f" in a unit like {self.threshold.unit!r}" if self.threshold.unit else ""
        subject = f"The threshold {self.threshold}" + (f" for {scope}" if scope else "")
        return f"{subject} was not used: it matches no result{unit}."


class Thresholds:
    """Chooses each result's threshold: the first rule that matches, else `default`, else 5%.

    That last default is 1% for quality metrics and 50% for compile time.
    """

    def __init__(self, default: str | float | None = None, rules: str = "") -> None:
        """`rules` is TOML text."""
        try:
            parsed = msgspec.convert(tomllib.loads(rules), _RulesFile).rule if rules else []
        except ValueError as error:
            form = "each [[rule]] has a threshold, and a pattern as its name or metric"
            raise InputError(f"The threshold rules cannot be read: {error}; {form}.") from None
        self._rules = [_Choice(Threshold.parse(r.threshold), r.name, r.metric) for r in parsed]
        self._has_names = any(rule.name != "*" for rule in parsed)
        if default is not None:
            self._rules.append(_Choice(Threshold.parse(default)))

    @classmethod
    def given(cls, threshold: "str | float | Thresholds | None") -> "Thresholds":
        return threshold if isinstance(threshold, Thresholds) else cls(threshold)

    def of(self, frame: Frame, rows: pl.DataFrame) -> pl.DataFrame:
        """The `fraction` and `amount` for each row's `name`, `evaluation`, `metric` and `unit`."""
        asked = self._asked(frame, rows)
        distinct = asked.unique()
        found = [self._threshold_for(*each).in_unit(each[1]) for each in distinct.iter_rows()]
        limits = pl.DataFrame(
            found, dict.fromkeys(("fraction", "amount"), pl.Float64), orient="row"
        )
        joined = asked.join(distinct.hstack(limits), asked.columns, "left", maintain_order="left")
        return joined[limits.columns]

    def complaints(self, frame: Frame, rows: pl.DataFrame) -> list[str]:
        """A note for each rule that matches none of these rows, which is probably a typing error."""
        asked = self._asked(frame, rows).unique().rows() if self._rules else []
        unused = (rule for rule in self._rules if not any(rule.applies_to(*each) for each in asked))
        return [rule.complaint() for rule in unused] if asked else []

    def _asked(self, frame: Frame, rows: pl.DataFrame) -> pl.DataFrame:
        if not self._has_names:
            return rows["metric", "unit"]
        labelled = frame.labelled(rows, "model_name", "key")
        return labelled["metric", "unit", "name", "model_name", "key"]

    def _threshold_for(self, metric: str, unit: str, *names: str) -> Threshold:
        for rule in self._rules:
            if rule.applies_to(metric, unit, *names):
                return rule.threshold
        if quality_direction(metric, unit):
            return _FOR_QUALITY
        return _FOR_COMPILE_TIME if is_compile_time(metric, unit) else _USUAL


def is_compile_time(metric: str, unit: str) -> bool:
    return "compil" in metric.lower() and units.parse(unit).dimension == "time"
