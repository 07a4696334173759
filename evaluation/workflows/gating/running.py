"""Checking out, building and measuring, within one budget and until a signal says to stop."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Self

import attrs

from evaluation.agent.command import Unattended, run_command
from evaluation.agent.stopping import StopSignals
from evaluation.errors import InputError
from evaluation.importers.loading import load
from evaluation.model.context import ABOUT_COMMIT
from evaluation.model.evaluation import Evaluation
from evaluation.model.labelling.labels import Labels
from evaluation.model.masking import masked_command
from evaluation.model.values import MAX_NAME
from evaluation.workflows.gating.budget import Budget
from evaluation.workflows.gating.checkouts import RESULTS, Checkout, Scratch
from evaluation.workflows.gating.repository import Repository, plain_environment

_LINES_SHOWN, _BYTES_SHOWN = 20, 4000


class BuildError(InputError):
    """A commit could not be checked out or built."""


@attrs.frozen
class Benchmarks:
    """What the user asked to run."""

    command: Sequence[str]
    build: str | None = None
    labels: Labels = attrs.Factory(Labels)
    format: str | None = None
    columns: Mapping[str, str] = attrs.Factory(dict)

    @property
    def is_timed(self) -> bool:
        return not any(RESULTS in word for word in self.command)


@attrs.frozen
class Run:
    results: list[Evaluation]
    seconds: float
    labels: Mapping[str, object]
    """Labels that override the result file's, so that each run counts once and pairs by time."""
    failure: str | None = None
    """How the command failed. It may have left results all the same."""
    is_cut_off: bool = False


class Runner:
    def __init__(
        self, benchmarks: Benchmarks, budget: Budget, tell: Callable[[str], None], root: Path
    ) -> None:
        self.benchmarks, self.budget, self.tell = benchmarks, budget, tell
        self.repository = Repository.here()
        self._scratch, self._stop, self._numbers = Scratch(root), StopSignals(), count(1)
        self._log = root / "output"

    @classmethod
    @contextmanager
    def started(
        cls, benchmarks: Benchmarks, budget: Budget, tell: Callable[[str], None]
    ) -> Iterator[Self]:
        benchmarks.labels.applied(Evaluation("check"))  # A bad label is found before any build.
        with tempfile.TemporaryDirectory(prefix="evaluation-", ignore_cleanup_errors=True) as root:
            runner = cls(benchmarks, budget, tell, Path(root).resolve())
            with runner._stop:
                yield runner
            runner._heed_signal()

    def working_copy(self, *, is_paired: bool) -> Checkout:
        """The user's own checkout, with its uncommitted changes, built."""
        head, root = self.repository.commit("HEAD"), self.repository.root
        checkout = Checkout("this checkout", head, root, self.repository, self._scratch, is_paired)
        self._build(checkout)
        return checkout

    @contextmanager
    def checked_out(self, commit: str, name: str) -> Iterator[Checkout]:
        """Yields a built worktree of the commit.

        Its folder has the same name as the user's checkout, since some build tools use that name.
        """

        def run_git(command: Sequence[str], folder: Path) -> None:
            self._prepare(f"checkout of {name}", command, folder, plain_environment())

        # The path is put into shell commands, which may not quote it.
        plain_name = re.sub(r"[^\w.-]", "_", self.repository.root.name) or "_"
        root = self._scratch.worktrees / str(next(self._numbers)) / plain_name
        with self.repository.worktree(commit, root, run_git):
            checkout = Checkout(name, commit, root, self.repository, self._scratch)
            checkout.folder.mkdir(parents=True, exist_ok=True)
            self._build(checkout)
            yield checkout

    def measure(self, checkout: Checkout) -> Run:
        written, typed = self._scratch.results.parent, self.benchmarks.command
        shutil.rmtree(written, ignore_errors=True)
        written.mkdir()
        command, environment = checkout.command(typed), checkout.environment()
        start = time.monotonic()
        timed = self._execute(command, checkout.folder, environment)
        seconds, failure = time.monotonic() - start, timed.message
        run = {"run_id": f"gate-{next(self._numbers)}", "created_at": datetime.now(UTC)}
        run |= {"commit": checkout.commit, **dict.fromkeys(ABOUT_COMMIT)}
        if failure and not self.budget.left:
            return Run([], seconds, run, f"it had not ended after {seconds:.0f} s", is_cut_off=True)
        checkout.refuse_copies()
        if self.benchmarks.is_timed:
            line = masked_command(typed)[:MAX_NAME]  # As `evaluation run` names it.
            results = [] if failure else [timed.replace(model=line, tags={"command": line})]
        else:
            try:
                results = self._read(checkout, written)
            except InputError:
                if not failure:
                    self.show_output()
                    raise
                results = []
        if failure and not results:
            checkout.refuse_ignored(typed)
        labelled = [self.benchmarks.labels.applied(each).replace(**run) for each in results]
        return Run(labelled, seconds, run, failure)

    def progress(self, text: str) -> None:
        minutes, seconds = divmod(int(self.budget.left), 60)
        self.tell(f"{text} ({minutes}:{seconds:02} left)")

    def show_output(self) -> None:
        """The end of what the last command printed."""
        with self._log.open("rb") as log:
            log.seek(max(log.seek(0, os.SEEK_END) - _BYTES_SHOWN, 0))
            for line in log.read().decode(errors="replace").splitlines()[-_LINES_SHOWN:]:
                self.tell(f"  | {line}")

    def _read(self, checkout: Checkout, folder: Path) -> list[Evaluation]:
        """Loads the whole folder, since the command may add a suffix or make `{results}` a folder."""
        if not (files := [path for path in folder.rglob("*") if path.is_file()]):
            raise InputError(f"In {checkout.name}, the command wrote nothing to {RESULTS}.")
        for file in files:
            file.write_bytes(checkout.as_in_checkout(file.read_bytes()))
        how = self.benchmarks
        try:
            return load(sorted(folder.iterdir()), format=how.format, columns=how.columns)
        except InputError as error:
            cause = str(error).replace(str(self._scratch.results), RESULTS)
            raise InputError(f"The results of {checkout.name} cannot be read: {cause}") from None

    def _build(self, checkout: Checkout) -> None:
        if build := self.benchmarks.build:
            self.tell(f"Building {checkout.name}.")
            # The build needs no help with its imports, and pip's own builds set PYTHONPATH.
            environment = attrs.evolve(checkout, is_paired=False).environment()
            command = checkout.build_command(build)
            self._prepare(f"build of {checkout.name}", command, checkout.folder, environment)

    def _prepare(
        self, what: str, command: Sequence[str], folder: Path, environment: Mapping[str, str]
    ) -> None:
        if failure := self._execute(command, folder, environment).message:
            self.show_output()
            if not self.budget.left:
                raise self.budget.ended(f"during the {what}")
            raise BuildError(f"The {what} failed: {failure}.")

    def _execute(
        self, command: Sequence[str], folder: Path, environment: Mapping[str, str]
    ) -> Evaluation:
        self._heed_signal()
        with self._log.open("wb") as output:
            unattended = Unattended(folder, environment, output, self.budget.deadline)
            timed, _ = run_command(command, stop=self._stop, unattended=unattended)
        self._heed_signal()
        return timed

    def _heed_signal(self) -> None:
        if self._stop.received:
            raise SystemExit(128 + self._stop.received)
