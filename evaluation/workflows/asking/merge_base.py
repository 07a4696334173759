"""Where a branch's history ends for a target: at the last commit that the two have in common."""

from collections.abc import Collection
from datetime import datetime
from functools import cached_property

from evaluation.model.checkout import Checkout
from evaluation.model.points import Point
from evaluation.summaries.columns import short_commit


class MergeBase:
    """The merge base of a branch and a commit.

    There is none outside a git checkout, or if git does not know the branch or the commit.
    """

    def __init__(self, branch: str | None, commit: str | None) -> None:
        self._checkout = checkout = Checkout()
        self._branch, self._left_out = branch, 0
        known = checkout.dated([commit]).get(commit) if commit else None
        self._start = (known and known.hash) if commit else checkout.head
        self._tips = checkout.tips(branch) if branch and self._start else []
        self._base = checkout.merge_base(self._start or "", self._tips) if self._tips else None

    def beyond(self, points: Collection[Point]) -> set[Point]:
        """The points that are not in the target's history, because they follow the merge base."""
        if not (base := self._base):
            return set()
        known = self._checkout.dated(point.commit for point in points if point.commit)

        def is_beyond(point: Point) -> bool:
            if commit := known.get(point.commit or ""):
                if commit.hash in self._ancestors:
                    return False
                # A shallow clone may hold an ancestor without the commits that lead to it.
                return not self._checkout.is_shallow or commit.time >= base.time
            if point.committed_at:
                return point.committed_at > base.time
            # What was measured before the branch moved on cannot be of later code.
            return self._moved_on is not None and point.first_seen >= self._moved_on

        beyond = set(filter(is_beyond, points))
        self._left_out += len(beyond)
        return beyond

    def notes(self) -> list[str]:
        if self._base and self._left_out:
            return [
                f"The history of {self._branch} ends at {short_commit(self._base.hash)}, the merge "
                "base with the target. Its later results are left out."
            ]
        if self._branch and self._start and not self._base and self._checkout.is_shallow:
            return [
                f"This shallow clone has no merge base with {self._branch}, so the base may hold "
                "commits that the target lacks. Fetch the whole history to leave them out."
            ]
        return []

    @cached_property
    def _ancestors(self) -> set[str]:
        return self._checkout.ancestors(self._base.hash) if self._base else set()

    @cached_property
    def _moved_on(self) -> datetime | None:
        return self._checkout.first_after(self._base.hash, self._tips) if self._base else None
