"""The user's git repository: its commits, and temporary worktrees of them."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

import attrs

from evaluation.errors import InputError

# Git sets these for its hooks. They would point a worktree at the user's own index and files.
_OF_ONE_CHECKOUT = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")
_TARGET_BRANCH = (
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
    "CHANGE_TARGET",
)
_GIT = ("git", "-c", "core.hooksPath=/dev/null")
_SUBMODULE_MODE = "160000"

RunGit = Callable[[Sequence[str], Path], None]
"""Runs a git command that may take long, in a folder, and raises if it fails."""


def plain_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _OF_ONE_CHECKOUT}


@attrs.frozen
class Repository:
    root: Path

    @classmethod
    def here(cls) -> Self:
        found = cls(Path.cwd())._run("rev-parse", "--show-toplevel")
        if found.returncode:
            cause = found.stderr.strip().removeprefix("fatal: ")
            raise InputError(f"Run this in a git checkout. Git says: {cause}")
        return cls(Path(found.stdout.removesuffix("\n")).resolve())

    def default_base(self) -> str:
        """The branch that CI says a pull request is for, else main, else master."""
        for name in filter(None, map(os.environ.get, _TARGET_BRANCH)):
            return name
        return "master" if self._tips("master") and not self._tips("main") else "main"

    def branch_named(self, ref: str) -> str | None:
        """The branch that results of this ref are stored under, or `None` if it is no branch."""
        full = self._ask("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", ref)
        if full is None:  # A shallow clone lacks the branch, whose results may still be stored.
            return ref.removeprefix("origin/")
        if full.startswith("refs/heads/") and ref != "HEAD":
            return full.removeprefix("refs/heads/")
        return full.split("/", 3)[3] if full.startswith("refs/remotes/") else None

    def commit(self, ref: str) -> str:
        return self._known_tips(ref)[0]

    def merge_base(self, ref: str, other: str = "HEAD") -> str:
        """The merge base of two refs. If a local branch and its remote differ, the later base wins."""
        if not (found := self._ask("merge-base", self.commit(other), *self._known_tips(ref))):
            raise InputError(f"{ref} and {other} have no commit in common.{self._shallow_advice()}")
        return found

    def between(self, good: str, bad: str) -> dict[str, list[str]]:
        """The commits that lead from one to the other, oldest first, each with its parents."""
        listed = self._ask(
            "rev-list", "--ancestry-path", "--topo-order", "--reverse", "--parents", bad, f"^{good}"
        )
        if not listed:
            raise InputError(
                f"{good[:7]} is not an ancestor of {bad[:7]}. Name the older commit first."
                + self._shallow_advice()
            )
        return {commit: parents for commit, *parents in map(str.split, listed.splitlines())}

    def describe(self, commit: str, *placeholders: str) -> list[str]:
        """What git's placeholders, such as `%s`, stand for in a commit."""
        form = "%x00".join(placeholders)
        shown = self._ask("log", "-1", "--no-show-signature", f"--format={form}", commit)
        return (shown or "").split("\0")

    def ignores(self, path: Path) -> bool:
        return self._ask("check-ignore", "--", str(path)) is not None

    def has_changed(self, path: Path, since: str) -> bool:
        return bool(self._ask("-c", "diff.autoRefreshIndex=false", "diff", since, "--", str(path)))

    @contextmanager
    def worktree(self, commit: str, folder: Path, run: RunGit) -> Iterator[None]:
        """Checks out a commit and its submodules in a temporary worktree.

        The user's checkout, index and settings stay as they are.
        """
        with ExitStack() as stack:
            stack.callback(self._remove_worktree, folder)
            run([*_GIT, "worktree", "add", "--quiet", "--detach", str(folder), commit], self.root)
            for path, pinned in self._submodules(commit):
                own = Repository(self.root / path)
                is_initialized = (own.root / ".git").exists()
                if is_initialized and own._tips(pinned):
                    stack.enter_context(own.worktree(pinned, folder / path, run))
                elif is_initialized or not own.root.exists():
                    # Unlike `--init`, this setting writes nothing to the repository's configuration.
                    update = "-c", "submodule.active=.", "submodule", "update", "--recursive"
                    run([*_GIT, *update, "--", path], folder)
            yield

    def _remove_worktree(self, folder: Path) -> None:
        # Git refuses to remove a worktree that a build has damaged, but not one that is gone.
        shutil.rmtree(folder, ignore_errors=True)
        self._run("worktree", "remove", "--force", "--force", str(folder))

    def _submodules(self, commit: str) -> Iterator[tuple[str, str]]:
        for entry in (self._ask("ls-tree", "-r", "-d", "-z", commit) or "").split("\0"):
            if entry.startswith(_SUBMODULE_MODE):
                facts, _, path = entry.partition("\t")
                yield path, facts.split()[2]

    def _tips(self, ref: str) -> list[str]:
        """The commits that a name may mean. CI has a branch only as `origin/NAME`."""
        own, remote = map(self._commit_or_none, (ref, f"refs/remotes/origin/{ref}"))
        if own and not self._commit_or_none(f"refs/heads/{ref}"):
            return [own]
        return [tip for tip in (own, remote) if tip]

    def _commit_or_none(self, name: str) -> str | None:
        return self._ask("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")

    def _known_tips(self, ref: str) -> list[str]:
        if not (tips := self._tips(ref)):
            raise InputError(
                f"This repository has no commit or branch {ref}.{self._shallow_advice()}"
            )
        return tips

    def _shallow_advice(self) -> str:
        if self._ask("rev-parse", "--is-shallow-repository") != "true":
            return ""
        return (
            " The clone is shallow: give actions/checkout `fetch-depth: 0`, or fetch the branch with"
            " `git fetch --unshallow`."
        )

    def _ask(self, *arguments: str) -> str | None:
        ran = self._run(*arguments)
        return None if ran.returncode else ran.stdout.strip()

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Runs git in a new session, so that a second Ctrl-C cannot interrupt cleaning up."""
        return subprocess.run(
            [*_GIT, *arguments],
            cwd=self.root,
            env=plain_environment() | {"GIT_OPTIONAL_LOCKS": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            start_new_session=True,
        )
