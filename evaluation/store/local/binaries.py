"""Finding `mongod`, or installing conda-forge's build once into the user's cache."""

import fcntl
import os
import shutil
import sys
from pathlib import Path

from evaluation.store.local import unavailable
from machine import folders

_VERSION = "8.0"
# Runs in a child, since it needs an event loop and leaves threads behind.
_INSTALL = """
import asyncio, os, sys, tempfile, rattler
async def install(channel, spec, prefix):
    system = rattler.VirtualPackage.detect()
    packages = await rattler.solve([channel], [spec], virtual_packages=system)
    # Whatever deleted mongod may have damaged a shared cache of packages too.
    with tempfile.TemporaryDirectory(dir=prefix) as downloads:
        await rattler.install(packages, prefix, cache_dir=downloads, show_progress=False)
try:
    asyncio.run(install(*sys.argv[1:]))
except Exception as error:
    print(type(error).__name__, error, flush=True)
    os._exit(1)
os._exit(0)
"""


def mongod() -> Path:
    if chosen := os.environ.get("EVALUATION_MONGOD"):
        if found := shutil.which(chosen):
            return Path(found).absolute()
        raise unavailable(f"EVALUATION_MONGOD is {chosen}, which is not a program")
    prefix = folders.cache() / f"mongodb-{_VERSION}-{os.uname().machine}"
    if not _is_installed(prefix):
        prefix.mkdir(parents=True, exist_ok=True)
        with (prefix / "lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not _is_installed(prefix):
                (prefix / "installed").unlink(missing_ok=True)
                # The installer would skip every package that this folder lists as present.
                shutil.rmtree(prefix / "conda-meta", ignore_errors=True)
                _install(prefix)
                (prefix / "installed").touch()
    return prefix / "bin" / "mongod"


def _is_installed(prefix: Path) -> bool:
    """Checks for the program as well as the marker, since a cache cleaner may have removed it."""
    return (prefix / "installed").exists() and os.access(prefix / "bin" / "mongod", os.X_OK)


def _install(prefix: Path) -> None:
    import subprocess

    print(f"Installing MongoDB {_VERSION} into {prefix} (once) ...", file=sys.stderr)
    channel = os.environ.get("EVALUATION_CONDA_CHANNEL") or "conda-forge"
    command = [sys.executable, "-P", "-c", _INSTALL, channel, f"mongodb {_VERSION}.*", str(prefix)]
    try:
        child = subprocess.run(command, capture_output=True, text=True, timeout=900)
    except subprocess.TimeoutExpired:
        raise unavailable("the download of MongoDB did not finish in 15 minutes") from None
    if child.returncode == 0:
        return
    said = " ".join((child.stdout or child.stderr).split())[:200]
    if said.startswith("SolverError"):
        system = os.uname()
        cause = (
            f"there is no build of MongoDB {_VERSION} for this {system.sysname} {system.machine}"
        )
    else:
        cause = f"MongoDB could not be downloaded, perhaps because this machine is offline ({said})"
    raise unavailable(f"{cause}; EVALUATION_MONGOD can name a mongod of your own")
