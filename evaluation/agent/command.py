"""Timing a command."""

import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import psutil

from evaluation.agent.stopping import StopSignals
from evaluation.agent.timing import LOOK_INTERVAL, gpu_metrics
from evaluation.model.evaluation import Evaluation
from evaluation.model.masking import masked_command, masked_text
from evaluation.model.metric import Metric
from evaluation.model.values import MAX_NAME
from machine import probe
from machine.usage import GpuWatch

_SECONDS_TO_STOP = 2.0


class Unattended(NamedTuple):
    """How to run a command away from the terminal. Nothing that it starts outlives it."""

    folder: Path
    environment: Mapping[str, str]
    output: BinaryIO
    deadline: float
    """The `time.monotonic` time at which the command is killed."""

    def process_options(self) -> dict[str, Any]:
        streams = {"stdin": subprocess.DEVNULL, "stdout": self.output, "stderr": self.output}
        return {"cwd": self.folder, "env": self.environment, "start_new_session": True, **streams}


class _Run(NamedTuple):
    status: int
    """The exit status, or minus the number of the signal that ended the command."""
    wall: float
    cpu: float
    peak_memory: float


def run_command(
    command: Sequence[str],
    *,
    repeat: int = 1,
    warmup: int = 0,
    stop: StopSignals | None = None,
    unattended: Unattended | None = None,
) -> tuple[Evaluation, int]:
    """Times a command, and returns its evaluation and the exit status to pass on.

    It stops at the first failed run. A signal that `stop` receives also counts as a failure.
    """
    gpus, stop = probe().gpus, stop or StopSignals()
    watch, runs = GpuWatch(gpus), []
    for index in range(warmup + repeat):
        if index == warmup:
            watch = GpuWatch(gpus)
        runs.append(_run_once(command, watch if gpus else None, stop, unattended))
        if status := runs[-1].status or -(stop.received or 0):
            break
    line = masked_command(command)[:MAX_NAME]
    evaluation = Evaluation(
        line,
        gpus=sorted(watch.used),
        tags={"command": line},
        status="failed" if status else "ok",
        message=_failure(status),
        metrics=[] if status else _metrics(runs[warmup:], watch),
    )
    return evaluation, status if status >= 0 else 128 - status


def _metrics(runs: list[_Run], watch: GpuWatch) -> list[Metric]:
    return [
        Metric("duration", [run.wall for run in runs], "s"),
        Metric("cpu_time", [run.cpu for run in runs], "s"),
        Metric("peak_memory", [run.peak_memory for run in runs], "B"),
        *gpu_metrics(watch.cost(), len(runs)),
    ]


def _failure(status: int) -> str | None:
    if status < 0:
        return f"ended by signal {-status} ({signal.strsignal(-status)})"
    return f"exit status {status}" if status else None


def _run_once(
    command: Sequence[str], watch: GpuWatch | None, stop: StopSignals, unattended: Unattended | None
) -> _Run:
    reading, writing = os.pipe()
    script, packages = Path(__file__).with_name("launcher.py"), Path(psutil.__file__).parents[1]
    launch = [sys.executable, "-IS", str(script), str(packages), str(writing)]
    how = unattended.process_options() if unattended else {}
    with os.fdopen(reading, "rb") as report:
        launcher = stop.start([*launch, masked_text(command[0]), *command], writing, **how)
        os.close(writing)
        ending = select.poll()
        ending.register(report, select.POLLIN)
        deadline = unattended.deadline if unattended else None
        while not ending.poll(LOOK_INTERVAL * 1000 if watch or unattended else None):
            if watch:
                watch.look({process.pid for process in _descendants(launcher.pid)})
            if deadline is not None and stop.received:
                deadline = min(deadline, time.monotonic() + _SECONDS_TO_STOP)
            if deadline is not None and time.monotonic() > deadline:
                for process in _descendants(launcher.pid):
                    with suppress(psutil.Error):
                        process.kill()
        reported = report.read().split()
        if unattended:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(launcher.pid, signal.SIGKILL)
        ended = launcher.wait()
    status, *figures = reported or (ended, 0, 0, 0)
    return _Run(int(status), *map(float, figures))


def _descendants(pid: int) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return []
