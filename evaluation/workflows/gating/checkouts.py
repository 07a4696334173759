"""One version of the code, and the command and environment that run it."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlparse

import attrs

from evaluation.errors import InputError
from evaluation.workflows.gating import python_hook
from evaluation.workflows.gating.paths import Redirection
from evaluation.workflows.gating.repository import Repository, plain_environment

RESULTS = "{results}"
"""The placeholder in a command for the results file that it writes."""
GATE_BRANCH = "evaluation-gate"
"""The branch of whatever a benchmark command records by itself, which keeps it out of histories."""


@attrs.frozen
class Scratch:
    """The temporary folder of one gate or bisection."""

    root: Path

    @property
    def worktrees(self) -> Path:
        return self.root / "worktrees"

    @property
    def results(self) -> Path:
        """The path that `{results}` stands for, alone in its folder.

        It is the same for both sides, since some formats name results after their file.
        """
        return self.root / "written" / "results"

    @property
    def copies(self) -> Path:
        return self.root / "copies"

    def python_hook(self) -> Path:
        if not (folder := self.root / "python").exists():
            folder.mkdir()
            shutil.copy(python_hook.__file__, folder / "sitecustomize.py")
        return folder


@attrs.frozen
class Checkout:
    name: str
    """What messages call it."""
    commit: str
    root: Path
    repository: Repository
    scratch: Scratch
    is_paired: bool = True

    @property
    def folder(self) -> Path:
        """The folder in this checkout that corresponds to the user's working directory."""
        return self.root / Path.cwd().relative_to(self.repository.root)

    def command(self, typed: Sequence[str]) -> list[str]:
        words = list(typed)
        if self._is_worktree:
            # A program on PATH may be a link into the checkout.
            program = shutil.which(words[0]) if os.sep not in words[0] else None
            if program and self._paths.of_absolute(program) != program:
                words[0] = program
            words = list(map(self._paths.of_any, words))
        return [word.replace(RESULTS, str(self.scratch.results)) for word in words]

    def build_command(self, typed: str) -> list[str]:
        """The build command, with its paths redirected to this checkout.

        Relative paths in its arguments are left alone, since the build may be about to create them.
        """
        program, space, rest = f"{typed.strip()} ".partition(" ")
        if self._is_worktree:
            typed = self._paths.of_absolute(self._paths.of_any(program + space) + rest)
        return ["sh", "-c", typed]

    def environment(self) -> dict[str, str]:
        variables = plain_environment()
        if self._is_worktree:
            variables = {name: self._paths.of_absolute(value) for name, value in variables.items()}
        variables |= {"PWD": str(self.folder), "EVALUATION_BRANCH": GATE_BRANCH}
        if self.is_paired:
            search = filter(None, [str(self.scratch.python_hook()), variables.get("PYTHONPATH")])
            places = self.root, self.repository.root, self.scratch.worktrees, self.scratch.copies
            variables["PYTHONPATH"] = os.pathsep.join(search)
            variables["EVALUATION_CHECKOUTS"] = "\n".join(map(str, places))
        return variables

    def as_in_checkout(self, content: bytes) -> bytes:
        """Replaces this checkout's path with the user's, so that results named after a path pair up."""
        return content.replace(bytes(self.root), bytes(self.repository.root))

    def refuse_copies(self) -> None:
        """After a run: raises if it imported an installed copy of other code than this side's."""
        if not self.scratch.copies.exists():
            return
        reported = set(self.scratch.copies.read_text().splitlines())
        self.scratch.copies.unlink()
        for module, url in map(str.split, sorted(reported) if self._is_worktree else ()):
            if self._is_other_code(Path(unquote(urlparse(url).path)).resolve()):
                raise InputError(
                    f"The package {module} is installed as a copy of the repository, so both sides "
                    "would run the same code. Install it with `pip install -e`."
                )

    def refuse_ignored(self, typed: Sequence[str]) -> None:
        """After a failure: raises if the command needs a file that no commit has."""
        for path in (path for word in typed for path in self._paths.absent(word)):
            if self.repository.ignores(path):
                raise InputError(
                    f"Git ignores {path.relative_to(self.repository.root)}, so {self.name} lacks it. "
                    "Make it with --build, or keep it outside the repository."
                )

    def _is_other_code(self, source: Path) -> bool:
        if source.is_relative_to(self.scratch.worktrees):
            return not source.is_relative_to(self.root)
        return source.is_relative_to(self.repository.root) and (
            self.repository.ignores(source) or self.repository.has_changed(source, self.commit)
        )

    @property
    def _is_worktree(self) -> bool:
        return self.root != self.repository.root

    @property
    def _paths(self) -> Redirection:
        return Redirection(self.repository.root, self.root, self.scratch.root)
