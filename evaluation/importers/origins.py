"""The ids of imported evaluations, from which the file that they were read from can be recognized."""

import hashlib
import re
from collections.abc import Container, Iterator, Mapping, Sequence

import attrs

from evaluation.model.evaluation import IMPORTED_RUN

Identity = tuple[str, str, str | None]
"""An evaluation's key, params and suite. Some formats take those from the file's name."""

_MOST_MISSING = 20


@attrs.frozen
class Origin:
    digest: str
    """Of the file's content."""
    given: str
    """The labels and the column map that it was imported with."""

    @classmethod
    def of(cls, digest: str, labels: str, column_map: Mapping[str, str]) -> "Origin":
        return cls(digest, repr((labels, sorted(column_map.items()))))

    def id_at(self, position: int, identity: Identity) -> str:
        return hashed(f"('{self.digest}', {position}, {self.given}, {identity})")

    def of_beginnings(self, content: bytes) -> list["Origin"]:
        """For the content up to each line, without and with the line's ending."""
        digest, origins = hashlib.sha256(), []
        for piece in re.findall(rb"[^\r\n]+|\r\n?|\n", content):
            digest.update(piece)
            origins.append(Origin(digest.hexdigest(), self.given))
        return origins

    def among(self, stored: Mapping[str, Identity]) -> set[str]:
        """Which of these ids any reading of the file made. They are in the order of storing.

        A reading may have had other rows, so each position is tried with every identity. The
        search starts beside the last find, which is where the next one nearly always is.
        """
        identities, found = list(dict.fromkeys(stored.values())), set[str]()
        last = position = missing = 0
        while missing < _MOST_MISSING and len(found) < len(stored):
            missing += 1
            for at in _outwards(last, identities):
                if (id := self.id_at(position, identities[at])) in stored:
                    found.add(id)
                    last, missing = at, 0
                    break
            position += 1
        return found


def ids_while_growing(
    origins: Sequence[Origin], identities: Sequence[Identity], stored: Container[str]
) -> dict[int, str]:
    """By position, the stored ids that a file's evaluations got when it was shorter.

    Each was stored by the first import that had its row, so the search never goes back.
    """
    found, start, missing = {}, 0, 0
    for position, identity in enumerate(identities):
        missing += 1
        for at in range(start, len(origins)):
            if (id := origins[at].id_at(position, identity)) in stored:
                found[position], start, missing = id, at, 0
                break
        if not found or missing == _MOST_MISSING:
            break
    return found


def _outwards(start: int, among: Sequence[object]) -> Iterator[int]:
    steps = (start + sign * step for step in range(len(among)) for sign in (1, -1))
    return filter(range(len(among)).__contains__, steps)


def run_of(digests: Sequence[str], labels: str) -> str:
    """The run id of files that were imported together and name no run."""
    return IMPORTED_RUN + hashed("".join(sorted(digests)) + labels)[:8]


def hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
