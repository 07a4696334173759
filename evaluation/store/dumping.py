"""Stored evaluations as lines of the portable form, straight from their documents."""

from collections.abc import Iterator

from evaluation.model.forms.portable import document_to_line
from evaluation.store.reading import FETCHABLE, Reader
from evaluation.store.results import Results


def portable_lines(results: Results, damage: list[str] | None = None) -> Iterator[bytes]:
    """Yields a line for each evaluation.

    If `damage` is given, damaged evaluations are salvaged where possible and reported in that list.
    """
    reader = Reader(results._connect, fetches=FETCHABLE, damage=damage)
    yield from reader.read(results._documents(*results._query()), document_to_line)
