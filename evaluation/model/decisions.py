"""What people decided about benchmarks: that a level is intended, or that checks skip one."""

import re
import uuid
import zlib
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import attrs
import msgspec

from evaluation.errors import InputError
from evaluation.model import values
from evaluation.model.labelling.selection import Selection

Kind = Literal["accept", "mute"]

STATUS, ACCURACY = "status", "accuracy verdict"
"""These stand in for a metric's name where a series failed to run, or was inaccurate."""


class Level(msgspec.Struct, frozen=True):
    """What one series measured at an accepted commit. A failure has no `value`."""

    series: dict[str, str | int]
    """The labels that identify the series, without those that are empty."""
    metric: str
    unit: str
    value: float | None
    measured_at: datetime


@attrs.frozen
class Levels:
    """A list of `Level`s, compressed so that a whole suite's levels fit in one document.

    They are decoded only when they are read.
    """

    packed: bytes = attrs.field(default=zlib.compress(b"[]"), repr=False)

    @classmethod
    def of(cls, levels: Iterable[Level]) -> "Levels":
        return cls(zlib.compress(msgspec.json.encode(list(levels))))

    def json(self) -> bytes:
        return zlib.decompress(self.packed)

    def tolist(self) -> list[Level]:
        return msgspec.json.decode(self.json(), type=list[Level])


def now() -> datetime:
    return values.moment("now", datetime.now(UTC))


def expiry(given: object) -> datetime:
    """Parses an expiry: a time, a day (meaning its end), or a span from now such as `7d`."""
    text = str(given).strip()
    if span := re.fullmatch(r"(\d{1,4}) ?([hdw])", text):
        return now() + timedelta(hours=int(span[1]) * {"h": 1, "d": 24, "w": 168}[span[2]])
    is_day = re.fullmatch(r"\d{4}-\d\d-\d\d", text)
    try:
        return values.moment("expires", f"{text}T23:59:59.999" if is_day else given)
    except InputError:
        values.refuse("expires", "a day such as 2026-03-01, a time, or a span such as 7d", given)


def metrics_named(typed: str) -> tuple[str, ...]:
    """The metrics that a typed name may mean.

    Tables show the accuracy verdict as `accuracy`, which may also be a metric's name.
    """
    return (typed, ACCURACY) if typed == "accuracy" else (typed,)


@attrs.frozen(kw_only=True)
class Decision:
    """A decision to accept a level or to mute a benchmark.

    It is never changed or deleted. Undoing it only adds `undone_at` and `undone_by`.
    """

    id: str = attrs.field(factory=lambda: uuid.uuid4().hex[:12])
    kind: Kind
    filters: Mapping[str, Any] = attrs.field(hash=False)
    """The key and filters as they were given, by their names in `Selection`."""
    metric: str | None = None
    """The only metric that it concerns, if one was named."""
    reason: str
    who: str | None = None
    created_at: datetime = attrs.field(factory=now)
    commit: str | None = None
    levels: Levels = Levels()
    expires: datetime | None = None
    undone_at: datetime | None = None
    undone_by: str | None = None

    @property
    def selection(self) -> Selection:
        return Selection.of(**self.filters)

    @property
    def state(self) -> Literal["active", "expired", "undone"]:
        if self.undone_at:
            return "undone"
        return "expired" if self.expires and self.expires < now() else "active"
