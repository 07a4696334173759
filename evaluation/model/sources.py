"""Where analysis gets its evaluations: from a store's results, or from any iterable of them."""

import reprlib
from collections import Counter
from collections.abc import AsyncIterable, Callable, Collection, Iterable, Iterator
from operator import attrgetter
from typing import Any, Protocol, TypeVar, runtime_checkable

from evaluation.errors import InputError
from evaluation.model.evaluation import Evaluation
from evaluation.model.labelling.selection import Selection
from machine import Machine

T = TypeVar("T")
Select = Callable[[Selection], Iterable[Evaluation]]
"""`Store.select`, or `Selection.pick` over a list."""


class Columnar:
    """The base class of `Frame`, so that `isinstance` can detect one without importing Polars."""


@runtime_checkable
class Source(Protocol):
    """A store's results, which can answer these queries without building every evaluation."""

    @property
    def selection(self) -> Selection: ...

    def __iter__(self) -> Iterator[Evaluation]: ...

    def frame(self, labels: Collection[str] | None = None) -> Any: ...

    def with_profiles(self, others: Counter[str]) -> Iterator[Evaluation]: ...

    def measured_machines(self) -> list[Machine]: ...


def checked(evaluations: T) -> T | list[Evaluation]:
    """Checks that these are evaluations, and returns them in a form that can be read repeatedly."""
    if isinstance(evaluations, Source | Columnar):
        return evaluations
    if isinstance(evaluations, AsyncIterable):
        raise InputError("Pass an async store's results as a list: [e async for e in found]")
    listed = list(evaluations) if isinstance(evaluations, Iterable) else None
    if listed is None or not all(isinstance(each, Evaluation) for each in listed):
        raise InputError(
            "Pass evaluations: store.find(KEY), evaluation.load(FILE), or a list of them, "
            f"not {reprlib.repr(evaluations)}"
        )
    return listed


def with_profiles(evaluations: Iterable[Evaluation], others: Counter[str]) -> Iterator[Evaluation]:
    """Yields the successful evaluations that have a profile.

    The rest are counted in `others`, by status.
    """
    if isinstance(evaluations, Source):
        yield from evaluations.with_profiles(others)
        return
    for evaluation in evaluations:
        if evaluation.profile and evaluation.status == "ok":
            yield evaluation
        else:
            others[evaluation.status] += 1


def measured_machines(evaluations: Iterable[Evaluation]) -> Iterable[Machine]:
    """Machines that may have a better roofline measurement for a host than its own results have."""
    if isinstance(evaluations, Source):
        return evaluations.measured_machines()
    listed = evaluations if isinstance(evaluations, Collection) else ()
    return {each.machine.fingerprint: each.machine for each in listed}.values()


def newest_first(evaluations: Iterable[Evaluation]) -> Iterable[Evaluation]:
    if isinstance(evaluations, Source):
        return evaluations
    return sorted(evaluations, key=attrgetter("created_at", "id"), reverse=True)
