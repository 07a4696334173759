"""The commands that pages offer, quoted for a shell."""

import shlex
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from evaluation.model.decisions import STATUS
from evaluation.summaries.columns import short_commit
from evaluation.web.query import Pair, Query
from evaluation.workflows.asking.standing import Standing

_LABELS = ("model_name", "model_version", "framework_name", "batch_size", "suite", "dataset")


def command(words: Iterable[str], filters: Iterable[Pair]) -> str:
    options, key = list[str](), list[str]()
    for name, value in filters:
        if name == "key":
            key = [value]
        else:
            options += [f"--{name.replace('_', '-')}", value]
    if key and key[0].startswith("-"):
        return shlex.join(["evaluation", *words, *options, "--", *key])
    return shlex.join(["evaluation", *words, *key, *options])


def summary(kind: str, query: Query, *options: Pair) -> str:
    return command(["summary", *kind.split()], [*query.filters(), *options])


def series_filters(row: Any) -> list[Pair]:
    """They find a row's series, and any other that differs only in labels that this one lacks."""
    labels = [(name, getattr(row, name)) for name in _LABELS] + [("gpu", row.gpu_name)]
    params = [("param", f"{name}={value}") for name, value in (row.params or {}).items() if value]
    return [(name, str(value)) for name, value in labels if value not in (None, "")] + params


class Accepting:
    """Gives the command that settles one open regression, and no other benchmark's."""

    def __init__(self, standing: Standing) -> None:
        self._standing = standing
        self._of_model: dict[tuple[str, str], list[Any]] = defaultdict(list)
        for row in standing.open():
            self._of_model[row.model_name.casefold(), row.metric].append(row)

    def __call__(self, row: Any) -> str:
        if row.state not in ("new", "confirmed", "failing"):
            return ""
        filters, reason = series_filters(row), [("metric", row.metric), ("reason", "WHY")]
        has_failed = row.state == "failing"
        # Only a commit can be accepted, and only for a figure, a crash or an accuracy verdict.
        if not row.commit or (has_failed and row.metric not in (STATUS, "accuracy")):
            return command(["mute"], [*_with_key(filters), *reason])
        if has_failed or row.commit == row.previous_commit or self._finds_others(row, filters):
            filters = [("model_name", row.model_name), ("id", self._standing.id_of(row.first))]
        return command(
            ["accept"], [*_with_key(filters), ("commit", short_commit(row.commit)), *reason]
        )

    def _finds_others(self, row: Any, filters: list[Pair]) -> bool:
        alike = self._of_model[row.model_name.casefold(), row.metric]
        others = (other for other in alike if other.series != row.series)
        return any(set(filters) <= set(series_filters(other)) for other in others)


def _with_key(filters: list[Pair]) -> list[Pair]:
    """These commands need a key, in which a slash or colons could also name something else."""
    name = dict(filters).get("model_name", "/")
    if "/" in name or "::" in name:
        return [("key", "*"), *filters]
    return [("key", name), *(pair for pair in filters if pair[0] != "model_name")]
