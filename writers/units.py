"""Units: which convert into which, and which way is better. Any other unit is kept as it is."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

Better = Literal["lower", "higher"]


class Unit(NamedTuple):
    dimension: str
    size: float


def _family(dimension: str, sizes: dict[str, float]) -> dict[str, Unit]:
    return {name: Unit(dimension, size) for names, size in sizes.items() for name in names.split()}


_PREFIXES = {"": 1.0, "K": 1e3, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15}
_BINARY_PREFIXES = {"Ki": 2.0**10, "Mi": 2.0**20, "Gi": 2.0**30, "Ti": 2.0**40}
# Times count in nanoseconds, so that every size is a whole number and converts without noise.
_UNITS = {
    **_family(
        "time",
        {
            "ns nsec nsecond nanosecond nanoseconds": 1,
            "us µs μs usec usecond microsecond microseconds": 1e3,
            "ms msec msecond millisecond milliseconds": 1e6,
            "s sec secs second seconds": 1e9,
            "min minute minutes": 60e9,
            "h hour hours": 3600e9,
        },
    ),
    **_family(
        "size", {f"{p}B {p}byte {p}bytes": n for p, n in (_PREFIXES | _BINARY_PREFIXES).items()}
    ),
    **_family("size", {f"{p}b": _PREFIXES[p] / 8 for p in "KMGT"}),
    **_family("work", {f"{p}FLOP {p}flop {p}FLOPs": n for p, n in _PREFIXES.items()}),
    **_family("work/time", {f"{p}FLOPS": n / 1e9 for p, n in _PREFIXES.items()}),
    **_family(
        "energy", {"mJ": 1, "J joule joules": 1e3, "kJ": 1e6, "MJ": 1e9, "Wh": 3.6e6, "kWh": 3.6e9}
    ),
    **_family("1/time", {"Hz qps QPS fps FPS": 1e-9}),
    **_family("1", {"": 1, "%": 0.01}),
}
# "MS" and "Seconds" are clear in any case. "Mb" is bits, but "mb" comes from a name that was put
# into lower case, such as `memory_mb`, and is bytes.
_ANY_CASE = {
    name.lower(): name
    for name, unit in _UNITS.items()
    if unit.dimension in ("time", "size") and not name.endswith("b")
}
# "gbps" is not among these. To network engineers it is bits and in Triton's tutorials it is bytes,
# so it converts into neither.
ALIASES = {
    alias: usual
    for prefix in "KkMGT"
    for alias, usual in {
        f"{prefix}bit": f"{prefix.upper()}b",
        f"{prefix}bits": f"{prefix.upper()}b",
        f"{prefix}bps": f"{prefix.upper()}b/s",
        f"{prefix}Bps": f"{prefix}B/s",
        f"{prefix}Flops": f"{prefix}FLOPS",
        f"{prefix}flops": f"{prefix}FLOPS",
    }.items()
} | {"mins": "minutes", "millis": "ms"}
_TOKENS = ("tok", "toks", "token", "tokens")
_COSTS = ("time", "size", "energy")


def spelt(unit: str) -> str:
    """The unit's usual spelling, with aliases resolved and the letter case corrected."""
    parts = ALIASES.get(unit, unit).split("/")
    return "/".join(p if p in _UNITS else _ANY_CASE.get(p.lower(), _bits(p)) for p in parts)


def _bits(part: str) -> str:
    return ALIASES.get(part, part) if "bit" in part else part


def is_known(unit: str) -> bool:
    return unit in ALIASES or spelt(unit) in _UNITS


@lru_cache(maxsize=1024)
def parse(unit: str) -> Unit:
    if known := _UNITS.get(unit) or _UNITS.get(spelt(unit)):
        return known
    parts = re.split(r"\s*/\s*| per ", ALIASES.get(unit, unit), maxsplit=1)
    if len(parts) == 1:
        return Unit(unit, 1)
    above, below = map(parse, parts)
    if below.dimension in ("op", "iter", "it") and above.dimension in _COSTS:
        return above
    if above.dimension.lower() in _TOKENS:
        above = Unit("tokens", 1)
    return Unit(f"{above.dimension}/{below.dimension}", above.size / below.size)


@lru_cache(maxsize=1024)
def direction(unit: str) -> Better | None:
    """Times, sizes and energy are better lower; rates higher."""
    above, _, below = parse(unit).dimension.partition("/")
    if below == "time":
        return None if above in ("time", "energy") else "higher"
    return "lower" if above in _COSTS else None


@lru_cache(maxsize=1024)
def factor(unit: str, to: str) -> float | None:
    """What a number in `unit` is multiplied by to be in `to`; `None` across dimensions."""
    source, target = parse(unit), parse(to)
    return source.size / target.size if source.dimension == target.dimension else None


_STANDARD = {"time": "s", "size": "B", "work": "FLOP", "energy": "J", "1": "1"}


def standard(unit: str) -> str:
    """The one unit that data frames use for its dimension, such as `s`, `B/s` or `tokens/s`."""
    name = "/".join(_STANDARD.get(part, part) for part in parse(unit).dimension.split("/"))
    return "" if name == "1" else name
