"""The live dashboard's answers, each kept until the database changes."""

import threading
import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import lru_cache
from typing import BinaryIO, NoReturn

import attrs

from evaluation.errors import EvaluationError, InputError
from evaluation.store.mirror import FillingError, Mirror
from evaluation.web.answers import Answers
from evaluation.web.pages import PAGES
from evaluation.web.query import Query
from evaluation.web.rendering import html, shown_sections
from evaluation.web.search import meant, why_nothing
from evaluation.web.sections import Page
from evaluation.workflows.demo.database import demo_command, demo_folder
from machine import HardwareFileError, catalog
from writers.registry import writer_for

FORMATS = ("csv", "json")
# A page holds its tables whole, and a view only the HTML of what is shown.
_PAGES_KEPT, _VIEWS_KEPT = 2, 64
_SECONDS_BETWEEN_LOOKS, _SHARE_OF_TIME_LOOKING = 5.0, 0.01


class _Moment:
    """The pages of one state of the database."""

    def __init__(self, state: Hashable, answers: Answers) -> None:
        self.state = state

        # Neither of these refers to `self`, so that all they hold is freed as soon as it is dropped.
        @lru_cache(_PAGES_KEPT)
        def page(content: Query) -> Page:
            return PAGES[content.page](answers, content)

        @lru_cache(_VIEWS_KEPT)
        def view(query: Query) -> str:
            shown, hint = page(query.content()), ""
            if shown.matches_nothing and (guess := meant(answers, query)):
                if any("*" in value for _, value in set(guess.pairs) - set(query.pairs)):
                    hint = "Nothing has that whole name, so this is a wider search."
                shown, query = page(guess.content()), guess
            if shown.matches_nothing and query.filters():
                hint = why_nothing(answers, query)
            return _as_html(attrs.evolve(shown, query=shown.query.viewed_as(query)), hint)

        self.page, self.view = page, view


class Dashboard:
    def __init__(self, mirror: Mirror) -> None:
        self._mirror, self._moment = mirror, _Moment(None, Answers(lambda selection: ()))
        self._lock = threading.Lock()

    def view(self, query: Query) -> str:
        moment = self._now(query)
        with self._turn():
            return moment.view(query)

    def download(self, query: Query, out: BinaryIO) -> str:
        """Writes every row of one table, and returns its name. It waits for the cache."""
        while True:
            try:
                return self._download(query, out)
            except FillingError as filling:
                filling.thread.join()

    def keep_ready(self) -> NoReturn:
        """Works out the overview at the start, and again whenever results have stopped arriving."""
        last: Hashable = None
        ready: Hashable = None
        while True:
            pause = _SECONDS_BETWEEN_LOOKS
            with suppress(EvaluationError, HardwareFileError):  # A visitor will be shown the error.
                started, state = time.monotonic(), self._mirror.now().state
                pause = max(pause, (time.monotonic() - started) / _SHARE_OF_TIME_LOOKING)
                is_quiet, last = last in (None, state), state
                if is_quiet and state != ready:
                    self.view(Query(""))
                    ready = state
            time.sleep(pause)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """One answer is worked out at a time: it uses every core, and several would multiply memory."""
        with self._lock:
            try:
                yield
            finally:
                self._mirror.release_metrics()

    def _download(self, query: Query, out: BinaryIO) -> str:
        moment = self._now(query)
        with self._turn():
            sections = {each.name: each for each in moment.page(query.content()).sections}
            name, format = query.get("table") or next(iter(sections), ""), query.get("format")
            if name not in sections or format not in FORMATS:
                raise InputError(
                    f"A download needs format=csv or json, and a table: {', '.join(sections)}."
                )
            table = attrs.evolve(sections[name].sorted(query.get(f"sort.{name}")))
        # A list of evaluations streams from the server, which may take minutes and little memory.
        with self._turn() if table.is_columnar else nullcontext():
            writer_for(format).write(table, out, header=True)
        return name

    def _now(self, query: Query) -> _Moment:
        snapshot = self._mirror.now()
        state = snapshot.state, catalog.version()
        if query.depends_on_the_time:
            return _Moment(state, Answers(snapshot.select))
        if (moment := self._moment).state != state:
            moment = self._moment = _Moment(state, Answers(snapshot.select))
        return moment


def _as_html(page: Page, hint: str) -> str:
    demo = demo_command("serve") if page.matches_nothing and demo_folder().exists() else ""
    return html("live.html", page=page, sections=shown_sections(page), hint=hint, demo=demo)
