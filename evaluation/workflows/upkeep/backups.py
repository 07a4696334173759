"""Dumps: streamed files of evaluations in the portable form, followed by decisions."""

import gzip
import io
import shutil
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from evaluation.errors import InputError
from evaluation.importers import limits
from evaluation.model.decisions import Decision
from evaluation.model.evaluation import Evaluation
from evaluation.model.forms import decision_lines, portable
from evaluation.store.dumping import portable_lines
from evaluation.store.results import Results
from writers.output import opened_for_writing

_BUFFER_BYTES = 2**18


def dump(
    evaluations: Iterable[Evaluation],
    path: Path,
    damage: list[str] | None = None,
    progress: Callable[[Iterator[bytes]], Iterator[bytes]] = iter,
    decisions: Iterable[Decision] = (),
) -> int:
    """Writes a dump and returns how many evaluations it has. Equal input gives equal bytes.

    An empty dump is refused, since it would take the place of the last good one. Given a list for
    `damage`, it saves what it can of a store's damaged evaluations and names them there. The last
    dump is then kept too, since it may hold what is lost.
    """
    if isinstance(evaluations, Results):
        lines = portable_lines(evaluations, damage)
    else:
        lines = map(portable.to_line, evaluations)
    count = 0
    with ExitStack() as stack:
        out: IO[bytes] | gzip.GzipFile
        out = stack.enter_context(opened_for_writing(path))
        if path.suffix == ".gz":
            out = stack.enter_context(gzip.GzipFile("", "wb", 3, out, mtime=0))
        pending = bytearray()
        for line in progress(lines):
            count += 1
            if len(pending) + len(line) < _BUFFER_BYTES:
                pending += line
                continue
            # A line with predictions may take hundreds of megabytes, so it is not copied.
            out.write(pending)
            pending.clear()
            for start in range(0, len(line), _BUFFER_BYTES):
                out.write(line[start : start + _BUFFER_BYTES])
            del line
        out.write(pending)
        if not count:
            raise InputError(f"There is nothing to dump, so {path} is left as it was.")
        for decision in decisions:
            out.write(decision_lines.to_line(decision))
        kept = path.with_name(f"before-damage-{path.name}")
        if damage and path.is_file() and not kept.exists():
            shutil.copy2(path, kept)
            damage.append(f"The dump before this one is kept as {kept}.")
    return count


def read_dump(
    path: Path, faults: list[str], decisions: list[Decision] | None = None
) -> Iterator[Evaluation]:
    """Yields a dump's evaluations. A line that cannot be read is reported in `faults` and skipped.

    If `decisions` is given, the dump's decisions are appended to it.
    """
    number = 0
    with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
        try:
            for number, line in enumerate(map(_trimmed, _read_lines(file)), start=1):
                if line:
                    try:
                        if not decision_lines.is_decision(line):
                            yield portable.from_line(line, number)
                        elif decisions is not None:
                            decisions.append(decision_lines.from_line(line))
                    except InputError as error:
                        faults.append(f"{path}:{number}: {error}")
        except (InputError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            faults.append(f"{path}:{number + 1}: {error}. Nothing after it was read.")


def _trimmed(line: bytes) -> bytes:
    return line.removeprefix(b"\xef\xbb\xbf").strip()


def _read_lines(file: Any) -> Iterator[bytes]:
    """Yields a dump's lines. Gzip is recognized by its first bytes, since a pipe has no suffix."""
    text: Any = io.BufferedReader(file, _BUFFER_BYTES)
    if text.peek().startswith(limits.GZIP_MAGIC):
        text = gzip.GzipFile(fileobj=text)
    # A GzipFile says that it can be read again even when it reads from a pipe.
    stream = text if file.seekable() else file

    def pieces(piece: bytes) -> Iterator[bytes]:
        yield piece
        while piece and not piece.endswith(b"\n"):
            yield (piece := text.readline(limits.PIECE))

    while start := text.readline(limits.PIECE):
        yield start if len(start) < limits.PIECE else limits.joined(pieces(start), stream)
