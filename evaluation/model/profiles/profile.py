"""Where the time of an evaluation went."""

import math
import zlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple, Self

import msgspec

from evaluation.errors import InputError

Kind = Literal["layer", "kernel", "copy", "step", "trace", "compilation", "event", "module"]
"""A `module` is one call of a module, with the time between its operators. It is named by its path."""


class Span(NamedTuple):
    """One thing that ran. Times are in microseconds, and what is not known is `None`."""

    kind: Kind
    name: str
    start: float | None = None
    duration: float | None = None
    layer: int | None = None
    """For a kernel or copy, the position in the profile of the layer that launched it."""
    type: str | None = None
    """A layer's operator, or the reason for which a trace was flushed."""
    shape: str | None = None
    precision: str | None = None
    launches: int = 1
    """How many launches the span stands for, where a profiler gives only totals."""
    flops: float | None = None
    flops_source: str | None = None
    read_bytes: float | None = None
    write_bytes: float | None = None
    total_bytes: float | None = None
    """Bytes read plus bytes written, where a profiler does not tell them apart."""
    occupancy: float | None = None
    allocated_bytes: float | None = None
    occurrence: int | None = None
    """Tells apart the layers of one step that have the same name and shape."""
    module: str | None = None
    """The dotted path of the module that ran a layer, such as `layer3.0.conv1`."""
    remark: str | None = None
    """Why its work is unknown or may exceed the roof, such as "custom operator"."""

    def repeated(self, launches: int) -> "Span":
        """One span with the total time and work of `launches` spans like this one."""
        summed = ("duration", "flops", "read_bytes", "write_bytes", "total_bytes")
        totals = {name: each * launches for name in summed if (each := getattr(self, name))}
        return self._replace(launches=launches, **totals)


Columns = Mapping[str, Any]
"""Each field of `Span` as a list, or as `{"values": [...], "codes": [...]}` where text repeats."""

_CODED = ("kind", "name", "type", "shape", "precision", "flops_source", "module", "remark")


class Profile:
    """Spans, kept as compressed columns. One from a store is fetched when it is first read."""

    __slots__ = ("_packed",)
    _packed: bytes | Callable[[], bytes]

    def __init__(self, spans: Iterable[Span] = ()) -> None:
        columns = zip(*spans, strict=True)
        self._packed = _pack(dict(zip(Span._fields, columns, strict=False)))

    @classmethod
    def from_packed(cls, packed: bytes | Callable[[], bytes]) -> Self:
        profile = object.__new__(cls)
        profile._packed = packed
        return profile

    @classmethod
    def from_columns(cls, columns: Columns) -> Self:
        try:
            return cls.from_packed(_pack({name: _decoded(c) for name, c in columns.items()}))
        except (AttributeError, LookupError, TypeError) as error:
            raise InputError(f"profile must map the fields of a span to lists: {error}") from None

    @property
    def packed(self) -> bytes:
        if callable(self._packed):
            self._packed = self._packed()
        return self._packed

    def columns(self) -> dict[str, Any]:
        return msgspec.msgpack.decode(zlib.decompress(self.packed), type=dict[str, Any])

    def spans(self) -> list[Span]:
        columns = {name: _decoded(column) for name, column in self.columns().items()}
        size = len(columns["kind"])
        cells = (
            columns.get(name) or [Span._field_defaults.get(name)] * size for name in Span._fields
        )
        return list(map(Span._make, zip(*cells, strict=True)))

    def __eq__(self, other: object) -> bool:
        # Two builds of zlib may compress the same columns differently.
        return isinstance(other, Profile) and self.columns() == other.columns()

    def __hash__(self) -> int:
        return hash(Profile)

    def __reduce__(self) -> tuple[Any, ...]:
        return Profile.from_packed, (self.packed,)

    def __repr__(self) -> str:
        return "<Profile>"


def _decoded(column: Any) -> Any:
    if isinstance(column, dict):
        return list(map(column["values"].__getitem__, column["codes"]))
    return column


def _coded(cells: list[Any]) -> dict[str, list[Any]]:
    codes = {value: code for code, value in enumerate(dict.fromkeys(cells))}
    return {"values": list(codes), "codes": list(map(codes.__getitem__, cells))}


def _pack(given: Columns) -> bytes:
    if unknown := given.keys() - set(Span._fields):
        raise InputError(f"profile has an unknown column {min(unknown)!r}")
    size, columns = len(given.get("kind", ())), {}
    for name, cell_type in Span.__annotations__.items():
        default = Span._field_defaults.get(name)
        try:
            cells = msgspec.convert(given.get(name, [default] * size), list[cell_type])  # type: ignore[valid-type]
            _check(name, cells, size)
        except ValueError as error:
            raise InputError(f"profile column {name!r}: {error}") from None
        if name == "kind" or cells.count(default) < size:
            columns[name] = _coded(cells) if name in _CODED else cells
    try:
        return zlib.compress(msgspec.msgpack.encode(columns), 1)
    except (UnicodeError, OverflowError) as error:
        raise InputError(f"profile cannot be stored: {error}") from None


def _check(name: str, cells: list[Any], size: int) -> None:
    if len(cells) != size:
        raise ValueError(f"it has {len(cells)} cells for {size} spans")
    if name not in _CODED and not all(map(math.isfinite, filter(None, cells))):
        raise ValueError("it holds a number that is not finite")
    if name == "layer" and not all(0 <= position < size for position in filter(None, cells)):
        raise ValueError("it points outside the profile")
