"""One file, and what importers share to read it."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from functools import cached_property
from pathlib import PurePath
from typing import Any, TypeVar

import attrs

from evaluation.errors import InputError
from evaluation.model.evaluation import NOTHING_FROM_HERE, Evaluation
from evaluation.model.keys import Framework, Model

T = TypeVar("T")
Record = dict[str, Any]

NO_ID = "to be derived"
LASTING_ID = "lasting:"
"""Starts an id that follows from a run and a benchmark, so that a longer export adds only new runs."""
UNNAMED = "named by a label"
"""Stands for the model where `is_named` lets a file do without one."""

_HEAD_BYTES = 2**17
_NEXT_VALUE = re.compile(r"\S|\Z").search


@attrs.define(slots=False)
class Source:
    path: PurePath
    content: bytes = attrs.field(repr=False)
    """Decompressed."""
    imported_at: datetime
    column_map: Mapping[str, str] = attrs.Factory(dict)
    is_named: bool = False
    """Whether a label gives the model's name, so that the file need not."""
    is_stray: bool = False
    """Whether it merely lies in a folder that was named, as a README does."""
    notes: list[str] = attrs.Factory(list)
    """A few lines for the user, on how the file was read and what was left out of it."""
    details: list[str] = attrs.Factory(list)
    """The whole of that, such as a line for each column, for a dry run."""
    place: str = ""
    """Where the importer is, for the message if it stumbles."""

    @cached_property
    def head(self) -> str:
        """The start of the text: enough to recognize a huge file without parsing it."""
        return self.content[:_HEAD_BYTES].decode("utf-8-sig", "replace")

    @cached_property
    def text(self) -> str:
        try:
            return self.content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            self.at_line(self.content.count(b"\n", 0, error.start) + 1)
            raise InputError("it is not UTF-8 text; save it as UTF-8") from None

    @cached_property
    def is_json(self) -> bool:
        return bool(re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', self.head))

    @cached_property
    def first(self) -> Record:
        """The first JSON object, by whose keys most formats are recognized. Empty for other files."""
        return next((record for _, record in self._records if record), {}) if self.is_json else {}

    def records(self) -> Iterator[Record]:
        """The JSON objects, whether the file is one, an array of them, or a line for each."""
        for place, record in self._records:
            self.place = place
            yield record

    def each(self, items: Iterable[T], noun: str) -> Iterator[T]:
        for number, item in enumerate(items, start=1):
            self.place = f": {noun} {number}"
            yield item

    def lines(self) -> Iterator[str]:
        for number, line in enumerate(self.text.splitlines(), start=1):
            self.at_line(number)
            yield line.strip()

    def at_line(self, number: int) -> None:
        self.place = f":{number}"

    def evaluation(
        self, model: Model | str, framework: Framework | str, **fields: Any
    ) -> Evaluation:
        """One that takes nothing from the importing machine. A field that is `None` is unknown."""
        known = {**NOTHING_FROM_HERE, "id": NO_ID, "created_at": self.imported_at}
        for name, value in fields.items():
            if value is not None:
                known[name] = value
        return Evaluation(model, framework, **known)

    @cached_property
    def _records(self) -> list[tuple[str, Record]]:
        # The standard parser, since real files hold a bare NaN, and its errors have line numbers.
        text, parse, records = self.text, json.JSONDecoder().raw_decode, []
        line, counted, end = 1, 0, 0
        while (start := _NEXT_VALUE(text, end).start()) < len(text):  # type: ignore[union-attr]
            line, counted = line + text.count("\n", counted, start), start
            try:
                value, end = parse(text, start)
            except json.JSONDecodeError as error:
                self.at_line(error.lineno)
                cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
                cause = "it ends too early" if cut else error.msg.removesuffix(" at").lower()
                raise InputError(f"it is not valid JSON: {cause}") from None
            if isinstance(value, list):
                records += [(f":{line}: entry {n}", item) for n, item in enumerate(value, start=1)]
            else:
                records.append((f":{line}", value))
        for place, record in records:
            if not isinstance(record, dict):
                self.place = place
                raise InputError("it is not a JSON object")
        return records
