"""Evaluations on disk, waiting for one database.

Each write is a file of its own, in the portable form, that appears whole. So processes on any
node share the folder without locks: whoever has stored a file's evaluations removes it, and if two
do at once the ids keep them from being stored twice.
"""

import fcntl
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import attrs

from evaluation.errors import InputError
from evaluation.model.evaluation import Evaluation
from evaluation.model.forms import portable
from evaluation.store.target import Target

WAITING, SET_ASIDE = ".jsonl", ".refused"
_HELD = ".held"
_LABEL = "database.txt"


@attrs.frozen
class Outbox:
    folder: Path
    database: str

    @classmethod
    def of(cls, target: Target) -> "Outbox":
        return cls(target.home / "outbox" / target.identity, str(target))

    @classmethod
    def every(cls, home: Path) -> list["Outbox"]:
        labels = sorted(home.glob(f"outbox/*/{_LABEL}"))
        return [cls(label.parent, label.read_text(encoding="utf-8")) for label in labels]

    def put(self, evaluations: Iterable[Evaluation], suffix: str = WAITING) -> None:
        self.put_lines(list(map(portable.to_line, evaluations)), suffix)

    def put_lines(self, lines: list[bytes], suffix: str) -> None:
        """Writes the lines to a new file, and returns once it would survive a power cut."""
        _write_durably(self.new_file(f"-{len(lines)}{suffix}"), b"".join(lines))

    def files(self, suffix: str = WAITING) -> list[Path]:
        """The files with this suffix, oldest first, after adopting any that killed processes held."""
        for path in self.folder.glob(f"*{_HELD}"):
            _adopt(path)
        return sorted(self.folder.glob(f"*{suffix}"))

    def count(self, suffix: str = WAITING) -> int:
        counts = (path.stem.rpartition("-")[2] for path in self.files(suffix))
        return sum(int(count) if count.isdecimal() else 1 for count in counts)

    def read(self, path: Path) -> tuple[list[Evaluation], list[bytes]]:
        """A file's evaluations, and the lines that are damaged."""
        evaluations, damaged = [], []
        with suppress(FileNotFoundError):  # Another process has delivered it.
            for line in path.read_bytes().splitlines():
                try:
                    evaluations.append(portable.from_line(line))
                except InputError:
                    damaged.append(line + b"\n")
        return evaluations, damaged

    def __iter__(self) -> Iterator[Evaluation]:
        for path in self.files() + self.files(SET_ASIDE):
            yield from self.read(path)[0]

    def new_file(self, ending: str) -> Path:
        if not (self.folder / _LABEL).exists():
            self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.mkdir(exist_ok=True)
            _write_durably(self.folder / _LABEL, self.database.encode())
            _sync(self.folder.parent)
        return self.folder / f"{time.time_ns():x}-{os.urandom(6).hex()}{ending}"


class HeldCopy:
    """A copy on disk of the batch that a process is still filling.

    The process keeps the file locked. If it is killed, the lock goes, and the file joins the outbox.
    """

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._held: tuple[Path, BinaryIO] | None = None

    def add(self, evaluation: Evaluation) -> bool:
        """Appends an evaluation to the copy, and returns whether the write succeeded."""
        try:
            if self._held is None:
                path = self._outbox.new_file(_HELD)
                draft = path.with_suffix(".part")
                self._held = path, draft.open("xb", buffering=0)
                fcntl.flock(self._held[1], fcntl.LOCK_EX)
                draft.replace(path)
            line = portable.to_line(evaluation)
            return self._held[1].write(line) == len(line)
        except OSError:
            return False

    def discard(self) -> None:
        if self._held:
            (path, file), self._held = self._held, None
            path.unlink(missing_ok=True)
            file.close()

    def release(self) -> None:
        """Unlocks the file without deleting it, so that its evaluations join the outbox."""
        if self._held:
            self._held[1].close()
            self._held = None


def _adopt(held: Path) -> None:
    with suppress(OSError), held.open("r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        held.replace(held.with_name(f"{held.stem}-{sum(1 for _ in file)}{WAITING}"))


def _write_durably(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    _sync(path.parent)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
