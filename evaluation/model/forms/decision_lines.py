"""Decisions in a dump. Each is a line whose only member is `decision`, after the evaluations."""

import re
from datetime import datetime
from typing import Any

import attrs
import msgspec

from evaluation.errors import InputError
from evaluation.model import values
from evaluation.model.decisions import Decision, Kind, Level, Levels
from evaluation.model.labelling.selection import Selection

MEMBER = "decision"

_START = re.compile(rb'\{\s*"%b"\s*:' % MEMBER.encode())


class _Members(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    id: str
    kind: Kind
    filters: dict[str, Any]
    reason: str
    created_at: datetime
    who: str | None = None
    metric: str | None = None
    commit: str | None = None
    expires: datetime | None = None
    undone_at: datetime | None = None
    undone_by: str | None = None
    levels: list[Level] = []


def is_decision(line: bytes) -> bool:
    return bool(_START.match(line))


def to_line(decision: Decision) -> bytes:
    fields: dict[str, Any] = attrs.asdict(decision, recurse=False) | {
        "levels": decision.levels.tolist()
    }
    # BSON gives a large number a class of its own, which the encoder does not know.
    return msgspec.json.encode({MEMBER: _Members(**fields)}, enc_hook=int) + b"\n"


def from_line(line: bytes) -> Decision:
    """Parses and validates a decision.

    Every check reads every decision, so an invalid one must be refused before it is stored.
    """
    try:
        members = msgspec.json.decode(line, type=dict[str, _Members])[MEMBER]
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(str(error)) from None
    if Selection.of(**members.filters).key is None:
        raise InputError("A decision needs a key among its filters")
    fields: dict[str, Any] = {
        name: values.moment(name, value) if isinstance(value, datetime) else value
        for name, value in msgspec.structs.asdict(members).items()
    }
    fields["filters"] = {name: it for name, it in members.filters.items() if it is not None}
    fields["levels"] = Levels.of(map(_checked, members.levels))
    return Decision(**fields)


def _checked(level: Level) -> Level:
    for name, label in level.series.items():
        if isinstance(label, int) != (name == "batch_size"):
            values.refuse(
                f"A level's {name}", "text" if name != "batch_size" else "a number", label
            )
    return msgspec.structs.replace(level, measured_at=values.moment("A time", level.measured_at))
