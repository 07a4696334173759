"""The bytes of the files that a user named: folders, pipes and gzip included."""

import gzip
import hashlib
import io
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from evaluation.importers import limits

StrPath = str | os.PathLike[str]

_DATA_SUFFIXES = (".json", ".jsonl", ".csv", ".tsv", ".gz")


class Files:
    def __init__(self, paths: StrPath | Iterable[StrPath]) -> None:
        self.named = list(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))
        inside = {path: _files_in(path) for path in self.named}
        self.paths = [file for files in inside.values() for file in files]
        self.empty_folders = [path for path, files in inside.items() if not files]
        self._unrepeatable: dict[Path, bytes] = {}

    def is_stray(self, path: Path) -> bool:
        """Whether it merely lies in a folder, and does not look like data."""
        return path not in self.named and path.suffix.lower() not in _DATA_SUFFIXES

    def digest(self, path: Path) -> str:
        with self._open(path) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def content(self, path: Path, digest: str) -> tuple[bytes, str]:
        """Decompressed, with the digest of that."""
        with self._open(path) as file:
            content = file.read()
        if not content.startswith(limits.GZIP_MAGIC):
            return content, digest
        content = _within_limit(gzip.GzipFile(fileobj=io.BytesIO(content)))
        return content, hashlib.sha256(content).hexdigest()

    def _open(self, path: Path) -> io.BufferedIOBase:
        if path.is_file():
            limits.check_size(path.stat().st_size)
            return path.open("rb")
        if path not in self._unrepeatable:  # Standard input and pipes can be read only once.
            with sys.stdin.buffer if str(path) == "-" else path.open("rb") as stream:
                self._unrepeatable[path] = _within_limit(stream)
        return io.BytesIO(self._unrepeatable[path])


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    inside = (file for file in sorted(path.rglob("*"), key=_natural_order) if file.is_file())
    return [f for f in inside if not any(p.startswith(".") for p in f.relative_to(path).parts)]


def _natural_order(path: Path) -> list[str]:
    """`run2` is before `run10`, since files without a time are runs in this order."""
    return [re.sub(r"\d+", lambda number: number[0].zfill(20), part) for part in path.parts]


def _within_limit(stream: Any) -> bytes:
    return limits.joined(iter(lambda: stream.read(limits.PIECE), b""), stream)
