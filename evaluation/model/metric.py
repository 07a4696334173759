"""One measured quantity."""

import math
import struct
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import lru_cache
from typing import Any, Literal, overload

import attrs

from evaluation.errors import InputError
from evaluation.model import statistics, values
from evaluation.model.vocabulary import (
    has_two_meanings,
    is_quality,
    quality_direction,
    usual_direction,
)
from writers import units
from writers.units import Better

MAX_SAMPLES = 100_000_000
_pack_one = struct.Struct("<d").pack


class Samples(Sequence[float]):
    """Floats, packed as they are stored. Equal to any sequence of the same numbers, NaN included."""

    __slots__ = ("packed",)

    def __init__(self, packed: bytes = b"") -> None:
        self.packed = packed

    def tolist(self) -> list[float]:
        return list(struct.unpack(f"<{len(self)}d", self.packed))

    def __iter__(self) -> Iterator[float]:
        return iter(self.tolist())

    def __len__(self) -> int:
        return len(self.packed) // 8

    @overload
    def __getitem__(self, index: int) -> float: ...
    @overload
    def __getitem__(self, index: slice) -> list[float]: ...
    def __getitem__(self, index: int | slice) -> float | list[float]:
        if isinstance(index, slice):
            return self.tolist()[index]
        return float(struct.unpack_from("<d", self.packed, 8 * range(len(self))[index])[0])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy as np

        return np.frombuffer(self.packed, "<f8").astype(dtype or float)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Samples):
            return self.packed == other.packed
        if not isinstance(other, Sequence):
            return NotImplemented
        pairs = zip(self, other, strict=True)
        return len(self) == len(other) and all(a == b or (a != a and b != b) for a, b in pairs)

    def __hash__(self) -> int:
        return hash(self.packed)

    def __repr__(self) -> str:
        return repr(self.tolist()) if len(self) <= 20 else f"<{len(self):,} samples>"


def _statistic(value: float | None) -> float | None:
    if value is None:
        return None
    if type(value) is not float and not isinstance(value := values.plain(value), int | float):
        values.refuse("A reported statistic", "a number", value)
    return float(value) if math.isfinite(value) else None


def _count(value: float | None) -> int | None:
    return None if value is None else values.whole("A reported count", value)


@attrs.frozen(kw_only=True)
class Reported:
    """Statistics that a harness gave, in the metric's unit. Samples are never invented from them."""

    value: float | None = attrs.field(default=None, converter=_statistic)
    """The harness's own headline figure, where that is not the median."""
    count: int | None = attrs.field(default=None, converter=_count)
    min: float | None = attrs.field(default=None, converter=_statistic)
    median: float | None = attrs.field(default=None, converter=_statistic)
    mean: float | None = attrs.field(default=None, converter=_statistic)
    stddev: float | None = attrs.field(default=None, converter=_statistic)
    p90: float | None = attrs.field(default=None, converter=_statistic)
    p99: float | None = attrs.field(default=None, converter=_statistic)
    max: float | None = attrs.field(default=None, converter=_statistic)

    @property
    def headline(self) -> float | None:
        return next((x for x in (self.value, self.median, self.mean) if x is not None), None)

    def outweighs(self, samples: int) -> bool:
        """Whether to prefer these statistics to the given number of samples.

        They win if there are no samples, or if they have a headline figure and cover more samples
        than were kept.
        """
        return not samples or (samples < (self.count or 0) and self.headline is not None)

    def known(self) -> dict[str, float]:
        return attrs.asdict(self, filter=lambda _, figure: figure is not None)


@attrs.frozen(init=False, repr=False)
class Metric:
    """A name, its samples and their unit. Unless given, `better` follows from the unit or name."""

    name: str
    packed: bytes = attrs.field(default=b"", alias="samples")
    """The samples as little-endian doubles. Bytes cost the garbage collector nothing."""
    unit: str = ""
    better: Better | None = None
    reported: Reported | None = None
    stored_value: float | None = attrs.field(default=None, eq=False)
    """The median of the finite samples or, without all the samples, the reported figure.

    Every release stores this, so that it recognizes a result that another has stored.
    """

    def __init__(
        self,
        name: str,
        samples: Any = (),
        unit: str | None = "",
        better: Better | Literal["unknown"] | None = None,
        *,
        reported: Reported | None = None,
    ) -> None:
        try:
            name, unit, direction = _known_heading(name, unit, better)
        except TypeError:  # One of them cannot be hashed.
            name, unit, direction = _heading(name, unit, better)
        value: float | None
        if type(samples) is float and math.isfinite(samples):
            packed, value = _pack_one(samples), samples
        else:
            packed, value = _pack(name, samples)
        if reported is not None:
            if not isinstance(reported, Reported):
                values.refuse(f"reported of metric {name!r}", "a Reported", reported)
            if reported.outweighs(len(packed) // 8):
                value = reported.headline
        if not packed and not (reported and reported.known()):
            raise InputError(f"Metric {name!r} has no samples")
        if better is None and has_two_meanings(name) and quality_direction(name, unit):
            direction = direction if is_quality(name, unit, value) else None
        self.__attrs_init__(name, packed, unit, direction, reported, value)

    @property
    def value(self) -> float | None:
        """The median of the finite samples, or their mean if it is a quality such as an accuracy.

        Without all the samples, it is the reported figure.
        """
        stored, reported = self.stored_value, self.reported
        if stored is None or not is_quality(self.name, self.unit, stored):
            return stored
        if reported and self.is_reported:
            return (
                reported.mean if stored == reported.median and reported.mean is not None else stored
            )
        finite = list(filter(math.isfinite, self.samples))
        total = sum(finite)
        return total / len(finite) if finite and math.isfinite(total) else stored

    @property
    def samples(self) -> Samples:
        return Samples(self.packed)

    def __repr__(self) -> str:
        shown = ("name", "samples", "unit", "better", "reported")
        return f"Metric({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"

    def value_in(self, unit: str) -> float | None:
        """`value`, converted to another unit of the same dimension."""
        scale = units.factor(self.unit, unit)
        return None if scale is None or self.value is None else self.value * scale

    @property
    def is_reported(self) -> bool:
        """Whether the harness's statistics are used, because the samples are missing or incomplete."""
        return self.reported is not None and self.reported.outweighs(len(self.samples))

    def statistics(self) -> Reported:
        """Statistics of the finite samples, or the harness's own if `is_reported`."""
        if self.reported and self.is_reported:
            return self.reported
        return Reported(**statistics.described(statistics.ordered(self.samples)))


def _heading(name: str, unit: str | None, better: Any) -> tuple[str, str, Better | None]:
    """The checked name, unit and direction."""
    if not (name := values.text("A metric's name", name)):
        values.refuse("A metric's name", "text", name)
    unit = values.label("unit", unit) or ""
    if better not in (None, "lower", "higher", "unknown"):
        values.refuse(f"better of metric {name!r}", '"lower", "higher" or "unknown"', better)
    return name, unit, None if better == "unknown" else better or usual_direction(name, unit)


# The same few headings come with every evaluation.
_known_heading = lru_cache(maxsize=1024, typed=True)(_heading)


def _pack(name: str, given: Any) -> tuple[bytes, float | None]:
    """The samples as bytes, and the median of the finite ones."""
    try:
        samples = given if type(given) is list else _listed(name, given)
        layout = f"<{len(samples)}d"
        packed = struct.pack(layout, *samples)
    except (TypeError, OverflowError, struct.error):
        values.refuse(
            f"The samples of metric {name!r}", "a number or a flat list of numbers", given
        )
    floats = struct.unpack(layout, packed)
    finite = sorted(floats) if math.isfinite(sum(floats)) else statistics.ordered(floats)
    if len(finite) < len(floats):  # NaN has many bit patterns, and equality is by bits.
        packed = struct.pack(layout, *(x if x == x else math.nan for x in floats))
    return packed, statistics.median(finite) if finite else None


def _listed(name: str, given: Any) -> list[Any]:
    if (given.size if isinstance(getattr(given, "size", None), int) else 0) > MAX_SAMPLES:
        raise InputError(f"Metric {name!r} has more than the limit of {MAX_SAMPLES:,} samples")
    samples = values.plain(given)
    if isinstance(samples, str | bytes | bytearray | Mapping | Set):
        raise TypeError
    return list(samples) if hasattr(samples, "__iter__") else [samples]
