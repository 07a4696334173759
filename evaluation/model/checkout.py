"""Reading commits from the git checkout. Without git or a checkout, every answer is empty."""

import hashlib
import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from evaluation.model.hashes import expansions, is_hash

# Fewer digits may be a build number, which in a large repository starts some hash by chance.
_FEWEST_DIGITS = 7
_MISSES_BEFORE_LISTING = 20
# A partial clone would otherwise ask its server about each hash that it does not have.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
_TRACKED_CHANGES = ("--no-ext-diff", "--ignore-submodules=untracked", "HEAD", "--")


class Commit(NamedTuple):
    hash: str
    time: datetime
    depth: int | None = None


class Checkout:
    """The git checkout of the working folder. Its commit and its changes are read only once."""

    def __init__(self) -> None:
        self._folder: Path | None = None
        with suppress(OSError):
            self._folder = Path.cwd()
        commit, branch = self._words("rev-parse", "HEAD", "--abbrev-ref", "HEAD") or (None, None)
        self.head, self.branch = commit, None if branch == "HEAD" else branch
        self._misses = 0

    @cached_property
    def uncommitted(self) -> str | None:
        """A digest of the changes to tracked files, staged or not."""
        patch = self._git("diff-index", "--patch", "--full-index", *_TRACKED_CHANGES)
        return short_digest(patch) if patch else None

    @cached_property
    def changed_files(self) -> list[Path]:
        top = os.fsdecode(self._git("rev-parse", "--show-toplevel")).removesuffix("\n")
        counts = self._git("diff-index", "--numstat", "-z", *_TRACKED_CHANGES).split(b"\0")[:-1]
        return [Path(top, os.fsdecode(line.split(b"\t", 2)[2])) for line in counts]

    @cached_property
    def is_shallow(self) -> bool:
        return self._words("rev-parse", "--is-shallow-repository") != ["false"]

    def commit(self, name: str) -> Commit | None:
        """Like `commits`, for one full hash."""
        # A program that records another repository's commits must not run git for each.
        may_be_here = self._misses < _MISSES_BEFORE_LISTING or name in self._every_hash
        found = self.commits([name]).get(name) if may_be_here else None
        self._misses += found is None
        return found

    def commits(self, names: Iterable[str]) -> dict[str, Commit]:
        """Like `dated`, with their depths unless the clone is shallow."""
        found = self.dated(names)
        if not found or self.is_shallow:
            return found
        depths = self._depths({commit.hash for commit in found.values()})
        return {name: each._replace(depth=depths.get(each.hash)) for name, each in found.items()}

    def dated(self, names: Iterable[str]) -> dict[str, Commit]:
        """Looks up short or full hashes, and returns the commits that git knows, with their times."""
        hashes = {name for name in names if is_hash(name) and len(name) >= _FEWEST_DIGITS}
        if not (hashes and self.head):
            return {}
        options = "--no-walk", "--timestamp", "--ignore-missing", "--stdin"
        words = self._words("rev-list", *options, lines=hashes)
        found = {}
        for seconds, full in zip(words[::2], words[1::2], strict=True):
            with suppress(ValueError, OverflowError, OSError):  # Git allows any year.
                found[full] = Commit(full, datetime.fromtimestamp(int(seconds), UTC))
        longer = expansions(hashes | found.keys())
        return {name: it for name in hashes if (it := found.get(longer.get(name, name)))}

    def tips(self, branch: str) -> list[str]:
        """The hashes of a branch at `origin` and here, for those of the two that exist."""
        refs = (f"refs/remotes/origin/{branch}", f"refs/heads/{branch}")
        return [tip for ref in refs for tip in self._words("show-ref", "--verify", "--hash", ref)]

    def merge_base(self, commit: str, tips: Collection[str]) -> Commit | None:
        return next(iter(self.dated(self._words("merge-base", commit, *tips)).values()), None)

    def ancestors(self, commit: str) -> set[str]:
        """The hashes of the commit and all its ancestors."""
        return set(self._words("rev-list", commit, "--"))

    def first_after(self, commit: str, tips: Collection[str]) -> datetime | None:
        """The time of the earliest commit on these branches that is not in `commit`'s history."""
        later = self.dated(self._words("rev-list", *tips, f"^{commit}", "--"))
        return min((each.time for each in later.values()), default=None)

    @cached_property
    def _every_hash(self) -> set[str]:
        return set(self._words("rev-list", "--all"))

    def _depths(self, hashes: Collection[str]) -> dict[str, int]:
        options = ["--count"] if len(hashes) == 1 else ["--parents", "--topo-order"]
        lines = self._git("rev-list", *options, "--stdin", lines=hashes).decode().splitlines()
        if len(hashes) == 1 or not lines:
            return dict(zip(hashes, map(int, lines), strict=False))
        return _counted_ancestors(list(hashes), map(str.split, lines))

    def _words(self, *arguments: str, lines: Iterable[str] = ()) -> list[str]:
        return [
            word.decode(errors="replace") for word in self._git(*arguments, lines=lines).split()
        ]

    def _git(self, *arguments: str, lines: Iterable[str] = ()) -> bytes:
        """Runs git and returns its output, which is empty if it failed."""
        import subprocess

        try:
            return subprocess.run(
                ["git", *arguments],
                input="".join(f"{line}\n" for line in lines).encode(),
                cwd=self._folder,
                env=os.environ | _OFFLINE,
                capture_output=True,
                timeout=30,
                check=True,
            ).stdout
        except (OSError, ValueError, subprocess.SubprocessError):
            return b""


def short_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:8]


def _counted_ancestors(hashes: list[str], graph: Iterable[list[str]]) -> dict[str, int]:
    """`git rev-list --count` for each hash, from one walk of a graph that lists children first.

    Each hash has a bit, which is handed down to all its ancestors. The counts are kept in binary,
    with one number for each digit, so that one addition counts a commit for all the hashes.
    """
    reached_by = {name: 1 << bit for bit, name in enumerate(hashes)}
    digits = [0] * 32
    for commit, *parents in graph:
        carry, digit = reached_by.pop(commit), 0
        for parent in parents:
            reached_by[parent] = reached_by.get(parent, 0) | carry
        while carry:
            digits[digit], carry = digits[digit] ^ carry, digits[digit] & carry
            digit += 1
    return {
        name: sum((bits >> bit & 1) << digit for digit, bits in enumerate(digits))
        for bit, name in enumerate(hashes)
    }
