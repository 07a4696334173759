"""What the summaries with several parts share."""

from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from evaluation.model import values
from writers import Column, Row, Table
from writers.columns import as_number


@attrs.frozen
class Tally(Row):
    value: Any
    count: int

    columns = (Column("value", str), Column("count", int))


@attrs.define(repr=False)
class PartOfSummary(Table):
    """One part of a summary, which still has the others at hand for its charts."""

    every_part: Mapping[str, Table] = attrs.Factory(dict)
    part: str | None = None
    gathered: Any = None


def tally(counts: Mapping[Any, int], value: str, counted: str, *, ordered: bool = False) -> Table:
    """A table of counts. Unless `ordered`, numbers are sorted by value and texts by count."""
    is_text = any(isinstance(key, str) for key in counts)
    rows = [Tally(key, count) for key, count in counts.items() if count]
    if not ordered:
        rows.sort(key=lambda row: -row.count if is_text else row.value)
    columns = (
        Column("value", str if is_text else int, label=value, order=as_number("value")),
        Column("count", int, label=counted),
    )
    return Table.of(columns, rows, title=f"{counted.capitalize()} by {value}")


def in_parts(
    parts: Mapping[str, Table],
    part: str | None,
    default: str,
    notes: Iterable[str],
    gathered: Any = None,
) -> PartOfSummary:
    if part is not None and part not in parts:
        values.refuse("part", f"one of {', '.join(parts)}", part)
    chosen = parts[part or default]
    plain = Table.of(chosen.columns, chosen.read((), []), notes)
    return PartOfSummary(
        plain.columns,
        plain.read,
        parts,
        part,
        gathered,
        is_columnar=chosen.is_columnar,
        brief=chosen.brief,
        optional=chosen.optional,
        parts=[] if part else [each for each in parts.values() if len(each)],
    )
