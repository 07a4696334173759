"""Making a command that was typed for the user's checkout run the code of a worktree."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

import attrs

_IN_A_PATH = r"""[^\s"'`=:;,|&<>()]"""
_OPTION = re.compile(r"(-[A-Za-z](?=/))?(.*)", re.DOTALL)
_MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")


@attrs.frozen
class Redirection:
    """Rewrites paths into the `checkout`, anywhere in a text, to point into the `worktree`.

    Both sides share what lies outside the checkout, and any Python environment that is inside it.
    """

    checkout: Path
    worktree: Path
    scratch: Path
    """The folder of all worktrees and results, which TMPDIR may put inside the checkout."""

    def of_absolute(self, text: str) -> str:
        return self._paths.sub(lambda found: self._moved(found[0]), text)

    def of_any(self, text: str) -> str:
        """Like `of_absolute`, and also makes relative paths to shared files absolute.

        From the worktree they would lead nowhere.
        """

        def changed(found: re.Match[str]) -> str:
            if (anchored := self._anchored(found[0])) == found[0]:
                return self._moved(found[0])
            is_in_script = " " in text and not text.startswith(("'", '"'), found.end())
            return shlex.quote(anchored) if is_in_script else anchored

        return self._paths.sub(changed, text)

    def absent(self, text: str) -> Iterator[Path]:
        """The paths in the text that exist in the checkout but not in the worktree."""
        for typed in self._paths.findall(text):
            own = self._relative_to_checkout(typed)
            if own and os.path.lexists(typed) and not os.path.lexists(self.worktree / own):
                yield self.checkout / own

    @property
    def _paths(self) -> re.Pattern[str]:
        # The checkout's own name may hold a space.
        return re.compile(f"(?:{re.escape(str(self.checkout))}|{_IN_A_PATH})+")

    def _moved(self, word: str) -> str:
        option, typed = _OPTION.findall(word)[0]
        if typed.startswith("/") and (own := self._relative_to_checkout(typed)):
            return f"{option}{self.worktree / own}{'/' * typed.endswith('/')}"
        return word

    def _anchored(self, typed: str) -> str:
        if typed.find("/") < 1 or self._relative_to_checkout(typed) or not os.path.lexists(typed):
            return typed
        there = self.worktree / Path.cwd().relative_to(self.checkout) / typed
        is_its_own = ".." not in Path(typed).parts and os.path.lexists(there)
        return typed if is_its_own else str(Path(typed).absolute())

    def _relative_to_checkout(self, typed: str) -> Path | None:
        """The path relative to the checkout, or `None` if both sides share it."""
        real = Path(os.path.realpath(typed))
        if not real.is_relative_to(self.checkout) or real.is_relative_to(self.scratch):
            return None
        own = real.relative_to(self.checkout)
        folders = (self.checkout / folder for folder in (own, *own.parents) if folder.parts)
        marks = (folder / mark for folder in folders for mark in _MARKS_OF_AN_ENVIRONMENT)
        return None if any(map(os.path.lexists, marks)) else own
