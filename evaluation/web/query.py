"""A page's address. Every parameter is text, and only ever reaches the database through `Selection`."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Self
from urllib.parse import urlencode

import attrs

from evaluation.errors import InputError
from evaluation.model.labelling.selection import Selection, parse_pairs

Pair = tuple[str, str]

FILTERS = tuple(
    name for name in attrs.fields_dict(Selection) if name not in ("params", "tags", "limit")
)

_PAIRED = ("param", "tag")
_CARRIED = {*FILTERS, *_PAIRED} - {"id"}
_OF_A_PAGE = ("base", "target", "by", "threshold", "ignore", "backend", "row", "metric")
_OF_A_VIEW = ("sort.", "page.", "table", "format")
_WITHOUT_EFFECT = ("token", "window")
_AN_AGE = re.compile(r"(since|until)=\d+ ?[mhdw]")


@attrs.frozen
class Query:
    page: str
    pairs: tuple[Pair, ...] = ()

    @classmethod
    def of(cls, page: str, given: Iterable[Pair]) -> Self:
        """An empty field of a form is not a filter."""
        pairs = tuple(
            (name, value) for name, value in given if value.strip() and name not in _WITHOUT_EFFECT
        )
        for name, _ in pairs:
            if name not in (*_CARRIED, "id", *_OF_A_PAGE) and not name.startswith(_OF_A_VIEW):
                raise InputError(
                    f"There is no parameter {name!r}. The filters are: {', '.join(FILTERS)}."
                )
        return cls(page, tuple((name, value.strip()) for name, value in pairs))

    @classmethod
    def selecting(cls, page: str, selection: Selection) -> Self:
        pairs: list[Pair] = []
        for name, given in selection.given().items():
            if isinstance(given, dict):
                pairs += ((name.removesuffix("s"), "=".join(pair)) for pair in given.items())
            else:
                pairs.append(
                    (name, given.isoformat() if isinstance(given, datetime) else str(given))
                )
        return cls(page, tuple(pairs))

    def get(self, name: str) -> str | None:
        return dict(self.pairs).get(name)

    def all(self, name: str) -> list[str]:
        return [value for each, value in self.pairs if each == name]

    def number(self, name: str) -> int:
        typed = self.get(name) or "1"
        if not (typed.isdecimal() and len(typed) < 10 and int(typed)):
            raise InputError(f"{name} must be a whole number from 1.")
        return int(typed)

    def selection(self) -> Selection:
        pairs = {f"{kind}s": parse_pairs(kind, self.all(kind)) for kind in _PAIRED}
        filters: dict[str, Any] = {name: self.get(name) for name in FILTERS} | pairs
        return Selection.of(**filters)

    def filters(self) -> list[Pair]:
        return [(name, value) for name, value in self.pairs if name in _CARRIED]

    @property
    def depends_on_the_time(self) -> bool:
        """Whether it names an age, such as `since=7d`, in a filter or in a side."""
        return any(_AN_AGE.search(f"{name}={value}") for name, value in self.pairs)

    def changed(self, **changes: object) -> "Query":
        """This page, with these parameters replaced. `None` removes one."""
        kept = [pair for pair in self.pairs if pair[0] not in changes]
        added = [(name, str(value)) for name, value in changes.items() if value is not None]
        return Query(self.page, (*kept, *added))

    def narrowed(self, filters: Iterable[Pair]) -> "Query":
        """With these filters too. Params and tags are added, and the others replace their namesakes."""
        added = list(filters)
        kept = self.changed(**{name: None for name, _ in added if name not in _PAIRED})
        return Query(self.page, tuple(dict.fromkeys([*kept.pairs, *added])))

    def without(self, pair: Pair) -> "Query":
        return Query(self.page, tuple(each for each in self.pairs if each != pair))

    def content(self) -> "Query":
        """Without what only sorts, pages or downloads its tables."""
        return Query(self.page, tuple(p for p in self.pairs if not p[0].startswith(_OF_A_VIEW)))

    def viewed_as(self, other: "Query") -> "Query":
        """Sorted and paged as the other is."""
        view = (pair for pair in other.pairs if pair[0].startswith(_OF_A_VIEW))
        return Query(self.page, (*self.content().pairs, *view))

    def to(self, page: str, **changes: object) -> "Query":
        """Another page, under the same filters."""
        return Query(page, tuple(self.filters())).changed(**changes)

    def __str__(self) -> str:
        """Relative, so that it holds under whatever path a proxy serves the dashboard."""
        return f"./{self.page}?{urlencode(self.pairs)}".removesuffix("?")
