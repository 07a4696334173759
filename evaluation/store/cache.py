"""A local copy of a database's frame. It makes analysis faster and never changes an answer.

It is a sequence of segments, each a file that holds one span of time. Before each use the server is
asked which spans have changed (see `changes`), and those are read again. So the cache never answers
by itself, and a file that is missing or damaged is merely one more span to read.
"""

import fcntl
import io
import os
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

import msgspec
import polars as pl

from evaluation.frames.parts import DETAILS, LABELS, PackedPart, packed, part_of
from evaluation.model.forms.documents import Document
from evaluation.store.changes import Changes, Place, Record, Span
from evaluation.store.driver import Driver

SEGMENT = 20_000
"""The most evaluations in one segment.

Smaller segments would slow every query. Larger ones would make more to read again whenever an old
result is delivered late.
"""
MAX_BYTES = 4 * 2**30
"""The size limit for all the caches in one home folder together."""

# Files of another layout, or from another Polars, are not read.
_LAYOUT = repr((1, LABELS, DETAILS, pl.__version__))

Read = Callable[[Document], Iterable[list[Document]]]
"""Gives the documents that a filter finds, newest first, with all their metrics."""


class _Segment(msgspec.Struct, frozen=True):
    last: Place
    """Where the segment's span ends. It starts after the end of the previous segment."""
    count: int
    fingerprint: list[int] | None
    """The span's fingerprint just before it was read, or `None` if it must be read again."""
    checksum: int = 0


class _Index(msgspec.Struct):
    identity: str = ""
    newest_records: list[Record] = []
    segments: list[_Segment] = []


class Cache:
    def __init__(self, driver: Driver) -> None:
        self._root = driver.target.home / "cache"
        self._folder = self._root / driver.target.identity
        self._changes = Changes(driver)
        self._identity = _LAYOUT + self._changes.identity
        self._index = self._read_index()
        self._room = 0
        """How many more bytes may be written."""

    @property
    def size(self) -> int:
        """How many evaluations the cache held when it was last used."""
        return sum(segment.count for segment in self._index.segments if segment.fingerprint)

    def parts(self, read: Read) -> list[PackedPart]:
        """Brings the cache up to date and returns all the database's evaluations, newest first."""
        with ExitStack() as stack:
            if self._lock(stack):
                self._index = self._read_index()
                self._room = self._make_room()
            newest_records, stored_since = self._changes.stored_since(self._index.newest_records)
            plan = list(self._plan(stored_since))
            segments, files = [segment for _, segment, _ in plan], []
            # The index is written even on Ctrl-C, so that a long first read need not be repeated.
            stack.callback(self._write_index, _Index(self._identity, newest_records, segments))
            for at, (span, _, file) in enumerate(plan):
                if file is None:
                    segments[at], file = self._fetch(span, read)
                files.append(file)
        return [PackedPart(file) for file in reversed(files)]

    def _plan(
        self, stored_since: list[Place] | None
    ) -> Iterator[tuple[Span, _Segment, IO[bytes] | None]]:
        """Spans that cover the database, oldest first, each with its cached file if still valid."""
        known = [] if stored_since is None else list(self._index.segments)
        # A small last segment joins what follows it, so that nightly runs do not each leave one.
        following = self._changes.count(Span(known[-1].last, None)) if known else 0
        while known and known[-1].count <= following and known[-1].count < SEGMENT // 2:
            following += known.pop().count
        after = None
        for segment in known:
            span, after = Span(after, segment.last), segment.last
            is_current = (
                not span.holds_any(stored_since or [])
                and self._changes.fingerprint(span) == segment.fingerprint
            )
            if is_current and (file := self._open(segment)):
                yield span, segment, file
            else:
                yield from self._unread(span)
        yield from self._unread(Span(after, None))

    def _unread(self, span: Span) -> Iterator[tuple[Span, _Segment, None]]:
        for piece in self._changes.divided(span, SEGMENT):
            yield piece, _Segment(piece.last, 0, None), None  # type: ignore[arg-type]

    def _fetch(self, span: Span, read: Read) -> tuple[_Segment, IO[bytes]]:
        fingerprint = self._changes.fingerprint(span)
        part = part_of(read(span.filter))
        count, content = len(part["labels/key"]), packed(part)
        assert span.last is not None
        segment = _Segment(span.last, count, fingerprint, zlib.crc32(content))
        # If the counts differ, the span changed while it was read, and the fingerprint is stale.
        if count == fingerprint[0] and self._write(self._path(segment), content):
            return segment, self._open(segment) or io.BytesIO(content)
        return _Segment(span.last, count, None), io.BytesIO(content)

    def _open(self, segment: _Segment) -> IO[bytes] | None:
        """Opens a segment's file, or returns `None` if it is missing or damaged.

        An open file stays readable even if another process then replaces or removes it.
        """
        with suppress(OSError):
            file = self._path(segment).open("rb")
            if zlib.crc32(file.read()) == segment.checksum:
                return file
            file.close()
        return None

    def _path(self, segment: _Segment) -> Path:
        return (
            self._folder
            / f"{segment.checksum:08x}-{zlib.crc32(repr(segment.last).encode()):08x}.zip"
        )

    def _lock(self, stack: ExitStack) -> bool:
        """Tries to take the write lock, and returns whether it did.

        A process that does not get the lock does not wait. It goes on without saving what it reads.
        """
        try:
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            lock = stack.enter_context((self._folder / "lock").open("a"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.utime(self._folder)
        except OSError:
            return False
        return True

    def _make_room(self) -> int:
        """Frees disk space, and returns how many bytes this cache may still write.

        The caches of other databases are removed, least recently used first, until the total is
        down to half the limit.
        """
        try:
            folders = sorted(self._root.iterdir(), key=lambda folder: folder.stat().st_mtime)
            sizes = {each: sum(file.stat().st_size for file in each.glob("*")) for each in folders}
        except OSError:
            return 0
        own = sizes.pop(self._folder, 0)
        for folder in list(sizes):
            if sum(sizes.values()) > max(0, MAX_BYTES // 2 - own):
                shutil.rmtree(folder, ignore_errors=True)
                del sizes[folder]
        return max(1, MAX_BYTES - own - sum(sizes.values()))

    def _write(self, path: Path, content: bytes) -> bool:
        if len(content) >= self._room:
            return False
        self._room -= len(content)
        return _replace(path, content)

    def _read_index(self) -> _Index:
        with suppress(OSError, zlib.error, msgspec.DecodeError):
            content = zlib.decompress((self._folder / "index").read_bytes())
            if (index := msgspec.json.decode(content, type=_Index)).identity == self._identity:
                return index
        return _Index()

    def _write_index(self, index: _Index) -> None:
        if self._room and index != self._index:
            _replace(self._folder / "index", zlib.compress(msgspec.json.encode(index), 1))
            with suppress(OSError):
                for unused in set(self._folder.glob("*.zip")) - set(
                    map(self._path, index.segments)
                ):
                    unused.unlink()


def _replace(path: Path, content: bytes) -> bool:
    try:
        (draft := path.with_name("draft")).write_bytes(content)
        draft.replace(path)
    except OSError:
        return False
    return True
