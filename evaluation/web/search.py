"""What to show when the filters match nothing: what was probably meant, or else which is at fault."""

import re
from collections.abc import Iterator
from contextlib import suppress

from evaluation.errors import InputError
from evaluation.web.answers import Answers
from evaluation.web.query import FILTERS, Pair, Query
from evaluation.workflows.asking.comparing import ALIASES

_PATTERNS = ("key", "model_name", "framework_name", "gpu", "hostname")
_NAMES = ALIASES | {"batch": "batch_size"}
_EXACT_WORDS = ("branch", "run_id", "commit", "suite")


def meant(answers: Answers, query: Query) -> Query | None:
    """Another query that finds something, with each name that found nothing taken as part of one."""
    guess = query
    with suppress(InputError):
        if "=" in (typed := query.get("key") or "") and not _finds(answers, ("key", typed)):
            guess = query.changed(key=None).narrowed(_as_filters(typed))
        for pair in guess.filters():
            if pair[0] in _PATTERNS and not _finds(answers, pair):
                guess = guess.without(pair).narrowed(_widened(answers, *pair))
        return guess if guess.selection() != query.selection() else None
    return None


def why_nothing(answers: Answers, query: Query) -> str:
    for name, value in query.filters():
        if not _finds(answers, (name, value)):
            return f"No evaluation has the {name.replace('_', ' ')} {value}."
    return "Each filter matches something, but no evaluation matches all of them."


def _finds(answers: Answers, pair: Pair) -> bool:
    return answers.finds(Query("", (pair,)).selection())


def _widened(answers: Answers, name: str, typed: str) -> list[Pair]:
    """The first reading that finds something, or else one for each word, as in `bert H100`."""
    for reading in _readings(name, typed):
        if _finds(answers, reading):
            return [reading]
    if name == "key" and len(words := typed.split()) > 1:
        apart = [pair for word in words for pair in _widened(answers, name, word)]
        if len(dict(apart)) == len(words):
            return apart
    return [(name, typed)]


def _as_filters(typed: str) -> Iterator[Pair]:
    """`resnet gpu=Tesla T4 dtype=fp16` is a key, a filter and a param."""
    words, *pairs = re.split(r"(?:^|[\s,]+)([\w.-]+)=", typed)
    if words:
        yield "key", words
    for spelt, value in zip(pairs[::2], pairs[1::2], strict=True):
        name, text = _NAMES.get(spelt, spelt), value.strip("'\" ")
        yield (name, text) if name in (*FILTERS, "param", "tag") else ("param", f"{name}={text}")


def _readings(name: str, typed: str) -> Iterator[Pair]:
    part = f"*{'*'.join(typed.split())}*"
    if name != "key":
        yield name, part
        return
    yield "framework_name", typed
    yield "key", part
    yield "key", part.replace("/", "*/*", 1)
    yield "key", f"*{'*/*'.join(typed.split(maxsplit=1))}*"
    yield from ((other, part) for other in ("framework_name", "gpu", "hostname"))
    yield from ((other, typed) for other in _EXACT_WORDS)
