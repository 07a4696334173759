"""Where a table goes: a stream, or a file that appears whole or not at all."""

import io
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO

from writers.errors import WriteError
from writers.registry import AppendingWriter, Writer, writer_for
from writers.tabular import Tabular


def write(
    table: Tabular,
    path: str | os.PathLike[str] | None = None,
    *,
    format: str | None = None,
    header: bool = True,
    append: bool = False,
) -> None:
    """Writes to `path` in the format of its suffix, or to standard output as a screen table."""
    if not isinstance(table, Tabular):
        raise WriteError(f"Pass a Table, such as a summary, not a {type(table).__name__}")
    writer = writer_for(format or Path(path or "").suffix.removeprefix(".") or "table")
    if append and path:
        _append(table, writer, Path(path), header)
    else:
        with opened_for_writing(path) as out:
            writer.write(table, out, header=header)


def render(table: Tabular, format: str = "table") -> bytes:
    """The bytes that `write` would put in a file of this format."""
    out = io.BytesIO()
    writer_for(format).write(table, out, header=True)
    return out.getvalue()


def opened_for_writing(path: str | os.PathLike[str] | None) -> AbstractContextManager[BinaryIO]:
    """Standard output for `None` or `-`, else a file that appears whole or not at all."""
    return _standard_output() if path is None or str(path) == "-" else _whole_file(Path(path))


@contextmanager
def _whole_file(path: Path) -> Iterator[BinaryIO]:
    if path.exists() and not path.is_file():  # A device or a pipe cannot be replaced.
        with path.open("wb") as out:
            yield out
        return
    if not path.parent.is_dir():
        raise WriteError(f"Cannot write {path}: there is no folder {path.parent}")
    path = path.resolve()
    draft = path.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with draft.open("xb") as out:
            if path.exists():
                shutil.copymode(path, draft)
            yield out
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _standard_output() -> Iterator[BinaryIO]:
    sys.stdout.flush()
    if not hasattr(sys.stdout, "buffer"):  # Notebooks take only text.
        yield (out := io.BytesIO())
        sys.stdout.write(out.getvalue().decode())
        return
    try:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _append(table: Tabular, writer: Writer, path: Path, header: bool) -> None:
    import fcntl

    if not isinstance(writer, AppendingWriter):
        raise WriteError(
            f"Cannot append to {path}: its format does not allow it. Use csv or jsonl."
        )
    with path.open("a+b") as out:
        fcntl.flock(out, fcntl.LOCK_EX)  # Parallel jobs append to one file.
        size = out.seek(0, os.SEEK_END)
        if size:
            out.seek(0)
            if header and not writer.has_columns(table, out):
                raise WriteError(f"Cannot append to {path}: it has other columns.")
            out.seek(-1, os.SEEK_END)
        try:
            if size and out.read(1) != b"\n":
                out.write(b"\n")
            writer.write(table, out, header=header and not size)
        except BaseException:
            out.truncate(size)
            raise
