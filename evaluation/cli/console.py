"""Notes and progress, on standard error."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

import click

from writers.display import printable

T = TypeVar("T")


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def progress(items: Iterable[T], doing: str, total: int | None = None) -> Iterator[T]:
    """A bar on a terminal; nothing in a log."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = doing, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        yield from bar.track(items, total)
