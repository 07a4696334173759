"""A point of a history: one commit, or one run that names no commit."""

from collections.abc import Callable, Collection
from datetime import datetime

import attrs


@attrs.define(eq=False)
class Point:
    commit: str | None
    first_seen: datetime
    committed_at: datetime | None = None
    depth: int | None = None

    @property
    def time(self) -> datetime:
        return self.committed_at or self.first_seen


Cut = Callable[[Collection[Point]], set[Point]]
"""A function that returns which of the given points lie beyond the end of a history."""
