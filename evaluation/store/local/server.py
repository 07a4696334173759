"""Starting and stopping the local server.

A file lock says whether a server exists: it is taken before one starts, and the supervisor and
`mongod` inherit it for life. A failed ping never starts one, since a second `mongod` replaces the
first one's socket before it finds the data in use.
"""

import fcntl
import os
import re
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import attrs
import msgspec

from evaluation.store.local import binaries, unavailable

_TIMEOUT_SECONDS = 120.0
_HEARTBEAT_VALID = 30.0


@attrs.frozen
class Owner:
    """The `mongod` process that serves the data, as the supervisor recorded it."""

    host: str
    pid: int
    socket: str

    @property
    def uri(self) -> str:
        return f"mongodb://{quote(self.socket, safe='')}"

    def is_alive(self) -> bool:
        try:
            os.kill(self.pid, 0)
        except OSError:
            return False
        return True

    def is_listening(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.settimeout(1)
            return self.host == socket.gethostname() and probe.connect_ex(self.socket) == 0


class LocalServer:
    def __init__(self, home: Path) -> None:
        self.folder = home / "local"
        self.log = self.folder / "mongod.log"
        self._owner_file = self.folder / "owner.json"

    def running(self) -> Owner | None:
        owner = self._owner()
        return owner if owner and owner.is_listening() else None

    def start(self) -> Owner:
        """The running server, which this or another process may have to start first."""
        try:
            return self.running() or self._start()
        except OSError as error:
            raise unavailable(str(error)) from None

    def stop(self) -> bool:
        """Returns whether there was a server to stop."""
        self._refuse_another_host()
        if not (owner := self.running()):
            return False
        os.kill(owner.pid, signal.SIGTERM)
        for _ in self._poll("stop"):
            with self._lock() as lock:
                if lock is not None or self._owner() not in (None, owner):
                    break
        return True

    def _start(self) -> Owner:
        self._refuse_another_host()
        mongod = binaries.mongod()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        launched = False
        for _ in self._poll("start"):
            if owner := self.running():
                return owner
            self._refuse_another_host()
            with self._lock() as lock:
                if lock is not None:
                    if launched:
                        raise unavailable(self._why_it_ended())
                    self._launch(mongod, lock)
                    launched = True
        raise AssertionError("unreachable")

    def _launch(self, mongod: Path, lock: int) -> None:
        import subprocess

        supervisor = Path(__file__).with_name("supervisor.py")
        with self.log.open("wb") as log:
            subprocess.run(
                [sys.executable, "-P", supervisor, mongod, self.folder, str(lock)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock],
                start_new_session=True,
            )

    def _poll(self, verb: str) -> Iterator[None]:
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            yield
            time.sleep(0.02)
        raise unavailable(f"mongod did not {verb} in {_TIMEOUT_SECONDS:.0f} s (see {self.log})")

    @contextmanager
    def _lock(self) -> Iterator[int | None]:
        """Takes the lock and yields its descriptor, or `None` if a server holds the lock."""
        with (self.folder / "lock").open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                yield None
            else:
                yield file.fileno()

    def _owner(self) -> Owner | None:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self._owner_file.read_bytes(), type=Owner)
        return None

    def _refuse_another_host(self) -> None:
        """Raises if another host is serving this folder.

        It checks the owner file's heartbeat, since locks on some shared file systems do not reach
        other nodes.
        """
        owner = self._owner()
        if owner and owner.host != socket.gethostname():
            with suppress(FileNotFoundError):
                if time.time() - self._owner_file.stat().st_mtime < _HEARTBEAT_VALID:
                    raise unavailable(f"the host {owner.host} is using the data in {self.folder}")

    def _why_it_ended(self) -> str:
        log = self.log.read_text(errors="replace")
        if f"status {-signal.SIGILL}" in log or f"status {128 + signal.SIGILL}" in log:
            return "this CPU lacks instructions that MongoDB needs (AVX, or ARMv8.2-A)"
        faults = re.findall(r'"s":"[EF]".*?"(?:error|errmsg|msg)":"((?:[^"\\]|\\.)*)"(.*)', log)
        plain = [line for line in log.splitlines() if not line.startswith("{")]
        said = "".join(faults[0]) if faults else "; ".join(plain[-2:])
        return f"mongod ended as it started: {said[:200]} (see {self.log})"
