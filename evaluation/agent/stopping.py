"""Being told to stop, by a scheduler's time limit, a lost terminal or Ctrl-C."""

import signal
import subprocess
from collections.abc import Sequence
from typing import Any, Self

_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


class StopSignals:
    """A context in which a stop signal is recorded and forwarded instead of ending this process."""

    def __init__(self) -> None:
        self.received: int | None = None
        """The first stop signal that was received."""
        self._launcher: subprocess.Popen[bytes] | None = None
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> Self:
        for number in _SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # What nohup ignores stays ignored.
                self._previous[number] = signal.signal(number, self._receive)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def start(self, launch: Sequence[str], descriptor: int, **how: Any) -> subprocess.Popen[bytes]:
        """Starts the launcher with the signals blocked, so that it misses none as it starts up."""
        self._launcher = None
        before = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        try:
            self._launcher = subprocess.Popen(launch, pass_fds=[descriptor], **how)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
        if self.received:
            self._launcher.send_signal(self.received)
        return self._launcher

    def _receive(self, number: int, _frame: object) -> None:
        self.received = self.received or number
        if self._launcher:
            self._launcher.send_signal(number)
