"""One process's connection to a database, opened on first use and reopened when needed."""

import threading
import time
from collections.abc import Callable

from evaluation.errors import UnreachableError
from evaluation.store import schema
from evaluation.store.driver import WAIT, Driver
from evaluation.store.local.server import LocalServer, Owner
from evaluation.store.target import Target
from machine import Machine

OpenDriver = Callable[[str, Target], Driver]

_TRUSTED_SECONDS = 1.0


class Connection:
    def __init__(self, target: Target, open_driver: OpenDriver) -> None:
        self.target = target
        self.was_reachable = False
        self.machines: dict[str, Machine] = {}
        """The machines that are known to be in the database, by fingerprint."""
        self._open_driver = open_driver
        self._lock = threading.Lock()
        self._driver: Driver | None = None
        self._owner: Owner | None = None
        self._checked = False
        self._answered_at = 0.0

    def driver(self, seconds: float = WAIT) -> Driver:
        """A driver for a database whose version has been checked."""
        with self._lock:
            if self._driver is None or (self._owner and not self._owner.is_alive()):
                self._driver = self._open()
            driver = self._driver
        if not self._checked:
            driver.detect_topology(seconds)
            schema.check(driver, seconds)
            self._checked = self.was_reachable = True
            self._answered_at = time.monotonic()
        return driver

    def answering_driver(self, seconds: float = WAIT) -> Driver:
        """A driver whose server has answered within the last second, or answers a ping now.

        Use it before work that may take minutes, so that an outage is noticed quickly.
        """
        try:
            driver = self.driver(seconds)
            if time.monotonic() - self._answered_at > _TRUSTED_SECONDS:
                driver.admin({"ping": 1}, seconds)
                self._answered_at = time.monotonic()
        except UnreachableError:
            self.invalidate()
            raise
        return driver

    def ready_for(self, machine: Machine) -> Driver | None:
        """The driver, if the database has been checked and already has this machine, else `None`."""
        return self._driver if self._checked and machine.fingerprint in self.machines else None

    def invalidate(self) -> None:
        """Forgets what is known about the server, since after a failure another one may answer."""
        self._checked = False
        self.machines = {}
        if self._owner and not self._owner.is_listening():
            self.close()

    def close(self) -> None:
        driver, self._driver = self._driver, None
        if driver:
            driver.close()

    def _open(self) -> Driver:
        self.close()
        self._checked = False
        self.machines = {}
        if not self.target.is_local:
            return self._open_driver(self.target.uri or "", self.target)
        self._owner = LocalServer(self.target.home).start()
        return self._open_driver(self._owner.uri, self.target)
