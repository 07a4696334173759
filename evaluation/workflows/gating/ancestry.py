"""Halving a range of commits, which may hold merges."""

from collections.abc import Collection, Mapping, Sequence


class Ancestry:
    """The ancestry of a range of commits.

    A set of commits is a bit mask, so that ranges of thousands stay quick.
    """

    def __init__(self, parents: Mapping[str, Sequence[str]]) -> None:
        self._ancestors: dict[str, int] = {}
        for position, (commit, its_parents) in enumerate(parents.items()):
            self._ancestors[commit] = 1 << position
            for parent in its_parents:
                self._ancestors[commit] |= self._ancestors.get(parent, 0)

    def of(self, commit: str) -> int:
        """The set of the commit and its ancestors within the range."""
        return self._ancestors[commit]

    def listed(self, commits: int) -> list[str]:
        return [each for position, each in enumerate(self._ancestors) if commits >> position & 1]

    def middle(self, commits: int, but: Collection[str]) -> str | None:
        """The commit whose ancestors are closest to half of `commits`, other than those in `but`."""
        return min(
            (each for each in self.listed(commits) if each not in but),
            key=lambda each: abs(2 * (self.of(each) & commits).bit_count() - commits.bit_count()),
            default=None,
        )
