"""Runs one `mongod`, and stops it when nobody has been connected for a while.

A script, so that it starts quickly and stays small: `supervisor.py MONGOD FOLDER LOCK_DESCRIPTOR`.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

_SOCKET = "mongod.sock"
_LONGEST_SOCKET_PATH = 100
_HEARTBEAT = 5.0


def supervise(mongod: str, folder: Path, lock: int) -> None:
    fits = len(bytes(folder / _SOCKET)) <= _LONGEST_SOCKET_PATH
    # Either folder has mode 0700, which is all that keeps other users out.
    sockets = folder if fits else Path(tempfile.mkdtemp(prefix="evaluation-", dir="/tmp"))
    (folder / "data").mkdir(exist_ok=True)
    cache_gb = min(2.0, max(0.25, psutil.virtual_memory().total / 2**30 / 16))
    server = subprocess.Popen(
        [
            *(mongod, "--dbpath", folder / "data", "--bind_ip", f"./{_SOCKET}", "--nounixsocket"),
            *("--wiredTigerCacheSizeGB", f"{cache_gb:.2f}", "--quiet"),
            # Its diagnostics would wake every second, beside the code being timed.
            *("--setParameter", "diagnosticDataCollectionEnabled=false"),
        ],
        cwd=sockets,
        # MongoDB 8 is reported to crash on Linux 6.19 to 7.0.13 without this.
        env=os.environ | {"GLIBC_TUNABLES": "glibc.pthread.rseq=1"},
        pass_fds=[lock],
    )
    signal.signal(signal.SIGTERM, lambda *_: server.terminate())
    owner_file = folder / "owner.json"
    try:
        owner = {"host": socket.gethostname(), "pid": server.pid, "socket": str(sockets / _SOCKET)}
        owner_file.write_text(json.dumps(owner))
        _watch(server, owner_file)
    finally:
        server.terminate()
        print(f"mongod ended with status {server.wait()}", flush=True)
        owner_file.unlink(missing_ok=True)
        if not fits:
            shutil.rmtree(sockets)


def _watch(server: "subprocess.Popen[bytes]", owner_file: Path) -> None:
    idle_limit = float(os.environ.get("EVALUATION_IDLE_SECONDS") or 600)
    last_used = time.monotonic()
    while time.monotonic() - last_used < idle_limit:
        with suppress(subprocess.TimeoutExpired):
            server.wait(min(_HEARTBEAT, idle_limit))
            return
        os.utime(owner_file)  # Raises, and so stops the server, once the folder is deleted.
        if len(psutil.Process(server.pid).net_connections("unix")) != 1:
            last_used = time.monotonic()


if __name__ == "__main__" and os.fork() == 0:  # Detaches, to outlive the starting process.
    os.chdir("/")
    supervise(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
