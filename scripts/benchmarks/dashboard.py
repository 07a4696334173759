"""Every page over HTTP, on the largest database and on 1,000 evaluations."""

import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from urllib.request import urlopen

import evaluation
from benchmarks.harness import Bench, against, report, seconds

SMALL, ROUNDS = 1000, 3
_STILL_FILLING = 202
_PEAKS: list[int] = []


def _pages(store: evaluation.Store) -> dict[str, str]:
    [newest] = store.find("model-50", limit=1)
    run, before = newest.run_id, max(0, int(newest.run_id or 0) - 1)
    return {
        "overview": "",
        "search": "?key=model-7*",
        "series": f"series?id={newest.id}",
        "run": f"run?run_id={run}",
        "compare": f"compare?base={before}&target={run}",
        "model": "model?key=model-50",
        "evaluation": f"evaluation?id={newest.id}",
        "suites": "suites",
        "suite": f"suite?run_id={run}&suite=torchbench",
        "machines": "machines",
        "sorted list": "?sort.evaluations=-result",
        "download": "?table=regressions&format=csv",
    }


@contextmanager
def _serving(uri: str) -> Iterator[str]:
    """The URL of a new server, once its cache is full and it has drawn a chart."""
    command = ["evaluation", "serve", "--port", "0", "--no-token", "--uri", uri]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            url = server.stdout.readline().decode().strip()
            while urlopen(url).status == _STILL_FILLING:
                time.sleep(0.5)
            _fetch(f"{url}model?key=model-0")
            yield url
            status = Path(f"/proc/{server.pid}/status").read_text()
            _PEAKS.append(1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1]))
        finally:
            server.terminate()


def _fetch(url: str) -> None:
    with urlopen(url) as response:
        response.read()
        assert response.status == 200


def times(uri: str) -> dict[tuple[str, str], float]:
    """Of each page: its first visit, a reload, and a reload straight after a new result."""
    found = {}
    with evaluation.connect(uri) as store, _serving(uri) as url:
        pages = _pages(store)
        for name, path in pages.items():
            for visit in ("first visit", "reload"):
                found[name, visit] = seconds(partial(_fetch, url + path))
        [newest] = store.find(limit=1)
        for name, path in pages.items():
            store.record(newest.replace(tags={"late": "yes"}, created_at=datetime.now(UTC)))
            found[name, "after a new result"] = seconds(partial(_fetch, url + path))
        store.delete(tags={"late": "yes"})
    return found


def run(bench: Bench) -> None:
    uris = bench.filled(bench.large), bench.filled(SMALL)
    rounds = [list(map(times, uris)) for _ in range(ROUNDS)]
    for case in sorted(rounds[0][0], key=lambda case: case[1]):
        medians = (
            statistics.median(each[case] for each in size) for size in zip(*rounds, strict=True)
        )
        against(", ".join(case), *medians, "at most 10")
    report("peak memory of the server", f"{max(_PEAKS) / 1e6:,.0f} MB")
