"""The results folder of airspeed velocity, in either version of its format.

It has a file for each machine, commit and environment. Units and the names of parameters are in
`benchmarks.json`, one folder up.
"""

import itertools
import json
import math
import re
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from evaluation.errors import InputError
from evaluation.importers import histories
from evaluation.importers.dates import time_of
from evaluation.importers.fields import direction_of, on_gpus
from evaluation.importers.origins import hashed
from evaluation.importers.source import Record, Source
from evaluation.model.evaluation import Evaluation
from evaluation.model.keys import Model
from evaluation.model.metric import Metric, Reported

# asv tells the kind of a benchmark from the start of its name: time_sort, or TimeSort.
_KIND = re.compile(r"(?i:(time(?:raw)?|peakmem|mem))(?:_|(?=[A-Z]))").match
_METRICS = {"peakmem": ("peak_memory", "B"), "mem": ("memory", "B")}
_METRICS |= dict.fromkeys(("time", "timeraw"), ("duration", "s"))
_STATISTICS = {"repeat": "count", "min": "min", "max": "max", "mean": "mean", "std": "stddev"}


def recognizes(source: Source) -> bool:
    return {"commit_hash", "results", "params"} <= source.first.keys() or _is_side_file(source)


def _is_side_file(source: Source) -> bool:
    entries = dict(source.first)
    if not isinstance(entries.pop("version", None), int):
        return False
    if source.path.name == "machine.json" or {"machine", "arch", "cpu", "ram"} <= entries.keys():
        return "machine" in entries
    described = [isinstance(each, dict) and "param_names" in each for each in entries.values()]
    return all(described) and (bool(described) or source.path.name == "benchmarks.json")


def read(source: Source) -> Iterator[Evaluation]:
    if _is_side_file(source):
        source.notes.append("It only describes asv's results; import the whole folder.")
        return
    described = _descriptions(source)
    for report in source.records():
        if not report["results"]:
            source.notes.append("asv ran no benchmark for this commit.")
        run, environment = _run(source, report), _environment(report)
        for name, result in source.each(_results(report), "benchmark"):
            description, version = described.get(name, {}), str(result.get("version") or "")
            # asv never compares across versions, which by default are digests of the code.
            model = Model(name, version[:8] if len(version) == 64 else version)
            started_at = result.get("started_at")
            for at, params in enumerate(_grid(result, description, environment)):
                own = {key: each[at] for key, each in result["columns"].items() if each}
                yield source.evaluation(
                    model,
                    "asv",
                    id=histories.id_of(run["run_id"], name, started_at, at, own.get("result")),
                    created_at=_time(started_at) or run["committed_at"],
                    params=environment | params,
                    **run,
                    **_outcome(name, description, own),
                )


def _descriptions(source: Source) -> Record:
    for folder in Path(source.path).resolve().parents[:2]:
        if (path := folder / "benchmarks.json").is_file():
            return _parsed(path, path.stat().st_mtime_ns)
    source.notes.append(
        "There is no benchmarks.json one folder up, so parameters are numbered and tracked "
        "values have no unit."
    )
    return {}


@lru_cache(maxsize=4)
def _parsed(path: Path, changed_at: int) -> Record:
    """Once for a whole folder, and again if the file has changed."""
    try:
        entries = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    entries = entries if isinstance(entries, dict) else {}
    return {name: each for name, each in entries.items() if isinstance(each, dict)}


def _time(milliseconds: float | None) -> datetime | None:
    return time_of(milliseconds and milliseconds / 1000)


def _run(source: Source, report: Record) -> dict[str, Any]:
    host, commit = report["params"], report["commit_hash"]
    setup = host.get("machine"), report.get("python"), sorted(_environment(report).items())
    cores = str(host.get("num_cpu"))
    return on_gpus(
        [host["gpu"]] if host.get("gpu") else [],
        hostname=host.get("machine"),
        architecture=host.get("arch"),
        os=host.get("os"),
        cpu_name=host.get("cpu"),
        logical_cores=cores.isdecimal() and int(cores),
    ) | {
        "run_id": f"asv-{commit[:8]}-{hashed(repr(setup))[:6]}",
        "commit": commit,
        "committed_at": _time(report["date"]),
        "branch": histories.main_branch(source),
    }


def _environment(report: Record) -> dict[str, str | None]:
    """A requirement is null if it is left out, and empty if any version will do."""
    settings = {"python": report.get("python")} | (report.get("requirements") or {})
    settings = {name: "any" if value == "" else value for name, value in settings.items()}
    settings |= report.get("env_vars") or {}
    return {
        name.removeprefix("pip+"): histories.setting(name, str(value))
        for name, value in settings.items()
        if value is not None
    }


def _results(report: Record) -> Iterator[tuple[str, Record]]:
    """Each benchmark's `columns` have an entry for each combination of its parameters."""
    for name, given in report["results"].items():
        if "result_columns" in report:
            result = dict(zip(report["result_columns"], given, strict=False))
            columns = {key: result.get(key) for key in ("result", "samples")}
            columns["repeat"] = result.get("stats_repeat")
        else:
            result = dict(given) if isinstance(given, dict) else {"result": given}
            result["started_at"] = report.get("started_at", {}).get(name)
            result["version"] = report.get("benchmark_version", {}).get(name)
            columns = _first_version_columns(result)
        size = math.prod(map(len, result.get("params") or ()))
        if any(column and len(column) != size for column in columns.values()):
            raise InputError(f"{name} does not have a result for each of its {size} combinations")
        yield name, result | {"columns": columns}


def _first_version_columns(result: Record) -> dict[str, Any]:
    columns = {key: result.get(key) for key in ("result", "samples", "stats")}
    if not result.get("params") and not isinstance(columns["result"], list):
        columns = {key: [value] for key, value in columns.items()}
    stats = columns.pop("stats") or ()
    return columns | {key: [(each or {}).get(key) for each in stats] for key in _STATISTICS}


def _grid(result: Record, description: Record, taken: Record) -> Iterator[dict[str, str]]:
    axes, names = result.get("params") or (), description.get("param_names") or ()
    if len(set(names)) != len(axes):  # The benchmark has changed since, or is gone.
        names = [f"param{number}" for number in range(1, len(axes) + 1)]
    names = [f"param.{name}" if name in taken else name for name in names]
    for values in itertools.product(*map(_plain, axes)):
        yield dict(zip(names, values, strict=True))


def _plain(axis: list[str]) -> list[str]:
    """The values are Python's reprs. They lose their quotes and addresses if they stay distinct."""
    plain = [re.sub(r"^u?'(.*)'$| at 0x[0-9a-fA-F]+", r"\1", str(value)) for value in axis]
    return list(map(histories.impersonal, plain)) if len(set(plain)) == len(axis) else axis


def _outcome(benchmark: str, description: Record, own: Record) -> dict[str, Any]:
    if (value := own.get("result")) is None:
        return {"status": "failed", "message": "the benchmark or its build failed"}
    if value != value:
        return {"status": "skipped"}
    function = benchmark.rpartition(".")[2]
    kind = _KIND(function)
    if kind and description.get("unit") in (None, "seconds", "bytes"):
        name, unit = _METRICS[kind[1].lower()]
    else:
        unit = "" if description.get("unit") == "unit" else description.get("unit") or ""
        name = histories.name_for(unit)
    better = direction_of(name if kind else function, unit)
    if not isinstance(value, int | float):  # A tracking benchmark can return anything.
        return {"status": "failed", "message": "its result is not a number"}
    if own.get("samples") or not own.get("repeat"):
        return {"metrics": [Metric(name, own.get("samples") or float(value), unit, better)]}
    statistics = Reported(median=value, **{to: own.get(key) for key, to in _STATISTICS.items()})
    return {"metrics": [Metric(name, (), unit, better, reported=statistics)]}
