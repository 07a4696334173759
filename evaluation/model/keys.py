"""Keys, `framework::version/model::version`, and matching them against what a user types.

Names may hold `/` and `::` themselves, so a typed key is never parsed. It is compared with every
way in which each known key can be spelt.
"""

import fnmatch
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import attrs

from evaluation.model import values

GO_PROCS = r"-\d+$"
"""How the name of a Go benchmark ends when it ran on several processors."""

_MOST_GUESSES = 16


@attrs.frozen(init=False)
class _Versioned:
    name: str
    version: str

    def __init__(self, name: str = "", version: str | float | None = "") -> None:
        field = type(self).__name__.lower()
        self.__attrs_init__(
            values.text(f"{field} name", name), values.label(f"{field} version", version) or ""
        )

    def __str__(self) -> str:
        return f"{self.name}::{self.version}" if self.version else self.name

    def spellings(self) -> tuple[str, str]:
        return self.name.casefold(), f"{self.name}::{self.version}".casefold()


class Model(_Versioned):
    """Whatever was measured: a network, a kernel, a test, a command."""

    __slots__ = ()


class Framework(_Versioned):
    """The framework or runtime that ran the model."""

    __slots__ = ()


class Key(NamedTuple):
    framework: Framework
    model: Model

    def __str__(self) -> str:
        return key_name(
            self.framework.name, self.framework.version, self.model.name, self.model.version
        )

    def spellings(self, with_framework: bool) -> list[str]:
        models = self.model.spellings()
        frameworks = self.framework.spellings() if with_framework else ()
        return [*models, *(f"{framework}/{model}" for framework in frameworks for model in models)]

    def order(self) -> tuple[str, ...]:
        """A sort key that follows the printed form, and still separates keys that print alike."""
        return str(self), self.framework.name, self.framework.version, self.model.name


def key_name(framework: str, framework_version: str, model: str, model_version: str) -> str:
    framework += framework_version and f"::{framework_version}"
    return (framework and f"{framework}/") + model + (model_version and f"::{model_version}")


def wildcard(pattern: str) -> Callable[[str], object]:
    """A function that matches case-folded text against the pattern.

    Only `*` is special, since names may contain `?` and brackets.
    """
    return re.compile(fnmatch.translate(re.sub(r"[\[?]", r"[\g<0>]", pattern.casefold()))).match


def matching(typed: str, keys: Iterable[Key], spell: Callable[[Key], Iterable[str]]) -> list[Key]:
    """The keys that are spelt as `typed` or, if none is, those that match it as a pattern."""
    keys, folded = list(keys), typed.casefold()
    literal = [key for key in keys if folded in spell(key)]
    if "*" not in typed or (literal and typed != "*"):
        return literal
    matches = wildcard(typed)
    return [key for key in keys if any(map(matches, spell(key)))]


def model_names_in(typed: str) -> set[str] | None:
    """Every part of a typed key that could be a model's folded name; `None` if any name could."""
    folded = typed.casefold()
    starts = [0, *(slash.end() for slash in re.finditer("/", folded))]
    ends = [len(folded), *(colons.start() for colons in re.finditer("(?=::)", folded))]
    if "*" in typed or len(starts) * len(ends) > _MOST_GUESSES:
        return None
    return {folded[start:end] for start in starts for end in ends if start <= end}


def nearest(typed: str, keys: Iterable[Key]) -> list[str]:
    """Up to three keys that `typed` may have been meant for."""
    import difflib

    folded = typed.casefold()
    spelt = {spelling: str(key) for key in keys for spelling in key.spellings("/" in typed)}
    close = difflib.get_close_matches(folded, spelt, n=6)
    close += [spelling for spelling in spelt if folded in spelling]
    return list(dict.fromkeys(spelt[spelling] for spelling in close))[:3]
