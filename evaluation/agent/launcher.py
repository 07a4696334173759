"""Runs a command once and reports what it took: `launcher.py PACKAGES REPORT NAME COMMAND...`.

PACKAGES is the folder that holds psutil, and REPORT is the descriptor to write to.
NAME is what an error message calls the program, whose real name may hold a secret.
A child's peak memory starts at its parent's, so the parent must be a process as small as this.

The command stays in its caller's process group, where it can read the terminal and where Ctrl-C and
Ctrl-Z reach it. That group may hold other programs, so a signal is passed on process by process.
"""

import os
import signal
import sys
import time

# The parent starts this process with these blocked.
_STOP_SIGNALS = {signal.SIGTERM, signal.SIGHUP, signal.SIGINT}
_PR_SET_CHILD_SUBREAPER = 36


def launch(report: int, name: str, command: list[str]) -> None:
    os.set_inheritable(report, False)
    _adopt_orphans()
    heeded = {number for number in _STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN}
    for number in heeded:
        signal.signal(number, signal.SIG_DFL)
    if heeded & signal.sigpending():  # Unblocking it ends this process before the command starts.
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
    start = time.perf_counter()
    if (child := os.fork()) == 0:
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
        try:
            os.execvp(command[0], command)
        except OSError as error:
            advice = "; a shell command needs sh -c before it" if " " in command[0] else ""
            print(f"{name}: {error.strerror}{advice}", file=sys.stderr, flush=True)
            os._exit(127 if isinstance(error, FileNotFoundError) else 126)
    received = []
    signalled: dict[int, set[int]] = {}
    is_passing_on = False

    def pass_on(number: int, _frame: object) -> None:
        nonlocal is_passing_on
        received.append(number)
        # The terminal sends Ctrl-C to the child itself, and a second one often means "quit now".
        has_reached_child = number == signal.SIGINT and _is_in_foreground()
        # A signal to the whole group comes twice, and the second can interrupt this handler.
        if not (has_reached_child or is_passing_on):
            is_passing_on = True
            signalled[number] = _signal_descendants(number, except_for=set())
            is_passing_on = False

    for number in heeded:
        signal.signal(number, pass_on)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
    ended = None
    while ended != child:  # Adopted processes end here too, and are not measured.
        ended, status, usage = os.wait4(-1, 0)
    wall = time.perf_counter() - start
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    # A process that started while the signal was being passed on has missed it.
    for passed_on, reached in signalled.items():
        _signal_descendants(passed_on, except_for=reached)
    # A command that was stopped has not done its work, even if it exits with 0.
    code = os.waitstatus_to_exitcode(status) or (-received[0] if received else 0)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    cpu = usage.ru_utime + usage.ru_stime
    os.write(report, f"{code} {wall} {cpu} {peak}".encode())


def _adopt_orphans() -> None:
    """On Linux, keeps a process among the descendants after its own parent has ended."""
    if sys.platform == "linux":
        try:
            import ctypes
        except ImportError:  # Python can be built without it.
            return
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))


def _signal_descendants(number: int, *, except_for: set[int]) -> set[int]:
    """Signals this process's descendants, and returns their pids.

    Parents are signalled first, so that no script moves on to its next step.
    """
    # Imported any earlier, these would add to the command's peak memory.
    from contextlib import suppress

    import psutil

    descendants = psutil.Process().children(recursive=True)
    for process in descendants:
        if process.pid not in except_for:
            with suppress(psutil.Error):
                process.send_signal(number)
    return {process.pid for process in descendants}


def _is_in_foreground() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:  # noqa: PTH123 (pathlib takes memory)
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


if __name__ == "__main__":
    sys.path.append(sys.argv[1])
    launch(int(sys.argv[2]), sys.argv[3], sys.argv[4:])
