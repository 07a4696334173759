"""What a page is made of."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, get_args

import attrs

from evaluation.charts.marks import Chart
from evaluation.errors import InputError
from evaluation.frames.frame import Frame
from evaluation.web.query import Query
from writers import Table

Layout = Literal["table", "half", "facts", "chart", "download"]
Tone = Literal["bad", "doubt", "good"]
"""The gravest first."""
_TONES = get_args(Tone)


class NotFoundError(InputError):
    pass


class Link(NamedTuple):
    text: str
    query: Query


Phrase = Sequence[str | Link]
"""Words and links, which are shown with spaces between them."""


def evaluation_page(id: str) -> Query:
    return Query("evaluation", (("id", id),))


@attrs.frozen(eq=False)
class Section:
    name: str
    """In the address of its downloads."""
    title: str
    table: Table
    command: str = ""
    """The command that gives its figures."""
    links: Mapping[str, Callable[[Any], Query | None]] = attrs.Factory(dict)
    """Where the cells of a column lead."""
    extras: Mapping[str, Callable[[Any], Phrase]] = attrs.Factory(dict)
    """Further cells of each row, by their heading. Downloads do not have them."""
    row_command: Callable[[Any], str] | None = None
    """Shown under each row's name."""
    group: Callable[[Any], Phrase] | None = None
    """A heading that stands once over neighbouring rows that share it."""
    charts: Callable[[Table], Iterable[Chart | None]] = lambda table: ()
    point_link: Callable[[str], Query | None] = evaluation_page
    """Where a point of its charts leads, from the id of its evaluation."""
    when_empty: str = ""
    """What to say if it has no rows. Without this it is left out."""
    layout: Layout = "table"
    """`facts` shows one row as a list. `chart` and `download` show no rows."""
    usual_order: str | None = None
    has_some_rows: bool = False
    """Whether it has only some of its command's rows. The notes, which are of all, are left out."""

    def sorted(self, order: str | None) -> Table:
        return self.table.sort([order]) if order else self.table

    def count(self) -> int:
        return len(self.table)

    def excerpt(self, order: str | None, start: int, stop: int) -> Table:
        return self.sorted(order).slice(start, stop)


@attrs.frozen(eq=False, kw_only=True)
class Download(Section):
    """A table that is too long to show, and is worked out only if it is downloaded."""

    make: Callable[[], Table]
    table: Table = attrs.Factory(lambda: Table.of((), ()))
    layout: Layout = "download"

    def sorted(self, order: str | None) -> Table:
        return self.make().sort([order]) if order else self.make()


class Verdict(NamedTuple):
    tone: Tone
    headline: str
    details: Phrase = ()

    def is_graver_than(self, other: "Verdict") -> bool:
        return _TONES.index(self.tone) < _TONES.index(other.tone)


@attrs.frozen(eq=False)
class Page:
    query: Query
    title: str
    sections: Sequence[Section] = ()
    frame: Frame | None = None
    """The evaluations that its filters match."""
    verdict: Verdict | None = None
    remarks: Sequence[Phrase] = ()
    tabs: Sequence[Link] = ()
    """Other views of the same thing."""
    sides: Mapping[str, str] = attrs.Factory(dict)
    """Suggestions for the form that asks for a comparison, each with a description."""

    @property
    def matches_nothing(self) -> bool:
        return self.frame is not None and self.frame.numbers.is_empty()
