"""Commits are labelled with any text. Some of it is a git hash, written in full or cut short."""

import re
from bisect import bisect_left
from collections.abc import Collection

_SHORTEST = 4
_HASH = re.compile(f"[0-9a-f]{{{_SHORTEST},}}")
_FULL_LENGTHS = (40, 64)


def is_hash(commit: str | None) -> bool:
    """Whether the label looks like a git hash.

    Only hashes match by prefix: build `12` is not build `123`.
    """
    return bool(commit and _HASH.fullmatch(commit))


def is_full_hash(commit: str | None) -> bool:
    return len(commit or "") in _FULL_LENGTHS and is_hash(commit)


def is_same_commit(one: str | None, other: str | None) -> bool:
    short, long = sorted((one or "", other or ""), key=len)
    return bool(short) and (
        short == long or (long.startswith(short) and is_hash(short) and is_full_hash(long))
    )


def shortenings(full: str) -> list[str]:
    return [full[:length] for length in range(_SHORTEST, len(full))]


def expansions(commits: Collection[str]) -> dict[str, str]:
    """Maps each short hash in `commits` to the full hash there that it starts, if only one does."""
    short = [each for each in commits if len(each) not in _FULL_LENGTHS and is_hash(each)]
    full = sorted(filter(is_full_hash, commits)) if short else []
    found = {}
    for each in short:
        at = bisect_left(full, each)
        matches = [longer for longer in full[at : at + 2] if longer.startswith(each)]
        if len(matches) == 1:
            found[each] = matches[0]
    return found
