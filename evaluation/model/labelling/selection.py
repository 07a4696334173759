"""Which evaluations are meant: a key and filters.

Names and hardware are matched here, in Python, against the few distinct keys and machines. A store
asks the same methods and queries for their answers, so files and databases cannot disagree.
"""

import heapq
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, Self

import attrs

from evaluation.errors import InputError
from evaluation.model import keys, values
from evaluation.model.evaluation import STATUSES, Evaluation
from evaluation.model.hashes import is_hash
from evaluation.model.keys import Key
from evaluation.model.labelling.labels import LABEL_FIELDS, PlainLabels
from evaluation.model.values import Pairs
from machine import Machine
from machine.catalog import plain_name
from machine.hardware import canonical_architecture

EXACT = ("id", *(name for name in LABEL_FIELDS if name != "commit"), "status")
"""The filters that must equal the field of the same name. `commit` may match by prefix."""

_NAME_FILTERS: dict[str, Callable[[Key], str]] = {
    "model_name": lambda key: key.model.name,
    "model_version": lambda key: key.model.version,
    "framework_name": lambda key: key.framework.name,
    "framework_version": lambda key: key.framework.version,
}
_AGES = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@attrs.frozen(kw_only=True)
class Selection(PlainLabels):
    """Build one with `of`, which checks what users pass. `None` does not filter."""

    key: str | None = None
    id: str | None = None
    status: str | None = None
    params: Pairs = Pairs()
    tags: Pairs = Pairs()
    since: datetime | None = None
    until: datetime | None = None
    limit: int | None = None

    @classmethod
    def of(cls, key: str | None = None, **filters: Any) -> Self:
        known = attrs.fields_dict(cls)
        if unknown := filters.keys() - known.keys():
            raise InputError(f"There is no filter {min(unknown)!r}. There are: {', '.join(known)}")
        given = {"key": key, **filters}.items()
        return cls(**{name: _checked(name, value) for name, value in given if value is not None})

    def given(self) -> dict[str, Any]:
        """The key and filters that are set."""
        return attrs.asdict(self, recurse=False, filter=lambda field, it: it != field.default)

    @property
    def names_keys(self) -> bool:
        named = (getattr(self, name) is not None for name in _NAME_FILTERS)
        return self.key not in (None, "*") or any(named)

    @property
    def names_hardware(self) -> bool:
        return (self.hostname, self.arch, self.gpu) != (None, None, None)

    @property
    def commit_is_prefix(self) -> bool:
        return is_hash(self.commit)

    def possible_model_names(self) -> set[str] | None:
        """The case-folded model names that could match, or `None` if any could.

        With them a store need not list all its keys.
        """
        if self.key is not None:
            return keys.model_names_in(self.key)
        return None if self.model_name is None else keys.model_names_in(self.model_name)

    def keys_among(self, known: Iterable[Key]) -> list[Key]:
        found = list(known)
        if (typed := self.key) is not None:
            found = keys.matching(typed, found, lambda key: key.spellings("/" in typed))
        for name, part in _NAME_FILTERS.items():
            if (typed_part := getattr(self, name)) is not None:
                found = keys.matching(typed_part, found, _spelt_as(part))
        return found

    def matches_host(self, machine: Machine) -> bool:
        name = (machine.hostname or "").casefold()
        return (self.hostname is None or bool(keys.wildcard(self.hostname)(name))) and (
            self.arch is None or (canonical_architecture(self.arch) or "") == machine.architecture
        )

    def gpus_among(self, machine: Machine) -> list[int]:
        """The indexes of the GPUs that the `gpu` filter names."""
        pattern = "*".join(map(plain_name, (typed := self.gpu or "").split("*")))
        # A brand alone, as in `Tesla*`, would leave a pattern that fits any GPU or an unnamed one.
        matches, spell = (
            (keys.wildcard(pattern), plain_name)
            if pattern.strip("*")
            else (keys.wildcard(typed), str.casefold)
        )
        return [
            index
            for index, gpu in enumerate(machine.gpus)
            if matches(spell(gpu.name or "")) or matches(spell(gpu.model or ""))
        ]

    def pick(self, evaluations: Iterable[Evaluation]) -> list[Evaluation]:
        """The matching evaluations in the order given or, with a limit, the newest, newest first."""
        found = list(evaluations)
        if self.names_keys:
            wanted = set(self.keys_among({Key(each.framework, each.model) for each in found}))
            found = [each for each in found if (each.framework, each.model) in wanted]
        if self.given():
            found = list(filter(self._passes, found))
        if self.limit is None:
            return found
        return heapq.nlargest(self.limit, found, key=lambda each: (each.created_at, each.id))

    def matches_hardware(self, machine: Machine, gpus: Iterable[int]) -> bool:
        has_gpu = self.gpu is None or not set(gpus).isdisjoint(self.gpus_among(machine))
        return has_gpu and self.matches_host(machine)

    def matches_commit(self, commit: str | None) -> bool:
        if commit and self.commit and self.commit_is_prefix:
            return commit.startswith(self.commit)
        return self.commit in (None, commit)

    def _passes(self, evaluation: Evaluation) -> bool:
        return (
            all(getattr(self, name) in (None, getattr(evaluation, name)) for name in EXACT)
            and self.matches_commit(evaluation.commit)
            and self.params.items() <= evaluation.params.items()
            and self.tags.items() <= evaluation.tags.items()
            and (self.since is None or self.since <= evaluation.created_at)
            and (self.until is None or evaluation.created_at <= self.until)
            and self.matches_hardware(evaluation.machine, evaluation.gpus)
        )


def _spelt_as(part: Callable[[Key], str]) -> Callable[[Key], list[str]]:
    return lambda key: [part(key).casefold()]


def _checked(name: str, value: Any) -> Any:
    _refuse_blank(name, value)
    if name in ("batch_size", "limit"):
        return values.typed_whole(name, value)
    if name in ("since", "until"):
        return _time(name, value)
    if name in ("params", "tags"):
        for inner, wanted in value.items() if isinstance(value, Mapping) else ():
            _refuse_blank(f"{name}.{inner}", "" if wanted is None else wanted)
        return Pairs.of(name, value)
    if name == "status":
        return values.one_of(name, value, STATUSES)
    return values.text(name, value, values.MAX_TEXT)


def _refuse_blank(name: str, value: object) -> None:
    """Refuses an empty filter, which usually comes from an unset shell variable.

    It must neither widen a selection nor narrow it.
    """
    if isinstance(value, str) and not value.strip():
        raise InputError(f"The filter {name} is empty. Give it a value, or leave it out.")


def _time(name: str, value: object) -> datetime:
    """Parses a time, a day or an age such as `7d`. Both `since` and `until` include a whole day."""
    text = str(value).strip()
    if age := re.fullmatch(r"(\d{1,4}) ?([mhdw])", text):
        return values.moment(name, datetime.now(UTC) - timedelta(**{_AGES[age[2]]: int(age[1])}))
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return values.moment(name, f"{text}T23:59:59.999" if name == "until" else text)
    try:
        return values.moment(name, value)
    except InputError:
        values.refuse(name, "a time such as 2026-03-01T12:00Z, a day, or an age such as 7d", value)


def parse_pairs(field: str, typed: Iterable[str]) -> Mapping[str, str]:
    """`NAME=VALUE` texts as a mapping."""
    pairs = [pair.partition("=") for pair in typed]
    for name, equals, _ in pairs:
        if not (name and equals):
            values.refuse(field, "NAME=VALUE", name + equals)
    return {name: value for name, _, value in pairs}
