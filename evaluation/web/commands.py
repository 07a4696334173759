"""The commands that pages offer, quoted for a shell."""

import shlex
from collections.abc import Iterable
from typing import Any

from evaluation.model.decisions import STATUS
from evaluation.summaries.changes.regressions import OPEN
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


def closing(standing: Standing, row: Any) -> str:
    """The command that closes this regression and touches no other benchmark, if there is one."""
    if row.state not in OPEN:
        return ""
    filters, reason = series_filters(row), [("metric", row.metric), ("reason", "WHY")]
    namesakes = (
        each for each in standing.series_named(row.model_name) if each.series != row.series
    )
    finds_others = any(_folded(filters) <= _folded(series_filters(each)) for each in namesakes)
    has_failed = row.state == "failing"
    # Only a commit can be accepted, and only for a figure, a crash or an accuracy verdict.
    if not row.commit or (has_failed and row.metric not in (STATUS, "accuracy")):
        return "" if finds_others else command(["mute"], [*_with_key(filters), *reason])
    if has_failed or finds_others or row.commit == row.previous_commit:
        filters = [("model_name", row.model_name), ("id", standing.id_of(row.first))]
    return command(["accept"], [*_with_key(filters), ("commit", short_commit(row.commit)), *reason])


def _folded(filters: list[Pair]) -> set[Pair]:
    """Names match in any case."""
    return {(name, value.casefold()) for name, value in filters}


def _with_key(filters: list[Pair]) -> list[Pair]:
    """These commands need a key, in which a slash or colons could also name something else."""
    name = dict(filters).get("model_name", "/")
    if "/" in name or "::" in name:
        return [("key", "*"), *filters]
    return [("key", name), *(pair for pair in filters if pair[0] != "model_name")]
