"""The history that github-action-benchmark keeps: `data.js`, or the same as plain JSON.

The action rewrites what each harness reported. This undoes that, so that a result has the name,
metric and unit that it gets when the harness's own file is imported.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from evaluation.errors import InputError
from evaluation.importers import histories
from evaluation.importers.dates import time_of
from evaluation.importers.formats import go, google_benchmark_csv
from evaluation.importers.respelling import read_as
from evaluation.importers.source import Record, Source
from evaluation.model.evaluation import Evaluation
from evaluation.model.metric import Metric, Reported
from evaluation.model.values import Pairs, unchecked
from writers import units
from writers.units import Better

_SCRIPT = re.compile(r"\s*window\.BENCHMARK_DATA\s*=\s*").match
_DEFAULT_SUITE = "Benchmark"
_RUN_FIELDS = ("run_id", "created_at", "suite", "commit", "committed_at", "branch")
_PULL_REQUEST = re.compile(r"/(pull/\d+)/commits/").search
_DIRECTIONS: dict[str, Better] = {
    "customBiggerIsBetter": "higher",
    "customSmallerIsBetter": "lower",
    "benchmarkjs": "higher",
}
_FRAMEWORKS = {"pytest": "pytest-benchmark"}
_FRAMEWORKS |= dict.fromkeys(("customBiggerIsBetter", "customSmallerIsBetter"), "custom")
_GO_NAME = re.compile(r"(\S+)(?: \((\S+)\))?( - \S+)?").fullmatch
_NUMBER = r"([-+]?\d[\d.]*(?:e[-+]?\d+)?)"


def recognizes(source: Source) -> bool:
    return bool(_SCRIPT(source.head)) or {"lastUpdate", "entries"} <= source.first.keys()


def read(source: Source) -> Iterator[Evaluation]:
    suites, main_branch = _data(source)["entries"], histories.main_branch(source)
    for suite, runs in suites.items():
        for run in source.each(runs, f"suite {suite!r}, run"):
            shared, seen = _run_fields(source, suite, run, main_branch), Counter[object]()
            for evaluation in _evaluations(source, run["tool"], run["benches"]):
                fields, metrics = vars(evaluation) | shared, evaluation.metrics
                identity = evaluation.key, str(evaluation.params), metrics and metrics[0].name
                seen[identity] += 1
                if seen[identity] > 1:  # Two files or packages may use one name for two things.
                    occurrence = {**evaluation.params, "occurrence": seen[identity]}
                    fields["params"] = Pairs.of("params", occurrence)
                fields["id"] = histories.id_of(suite, shared["run_id"], identity, seen[identity])
                yield unchecked(Evaluation, fields)


def _data(source: Source) -> Any:
    if not (script := _SCRIPT(source.text)):
        return source.first
    try:
        return json.JSONDecoder().raw_decode(source.text, script.end())[0]
    except json.JSONDecodeError as error:
        source.at_line(error.lineno)
        raise InputError(f"its data is cut short or is not valid JSON: {error.msg}") from None


def _run_fields(source: Source, suite: str, run: Record, main_branch: str) -> dict[str, Any]:
    commit = run["commit"]
    request = _PULL_REQUEST(commit.get("url") or "")
    checked = source.evaluation(
        "run",
        "",
        run_id=f"action-{commit['id'][:8]}-{run['date']}",
        created_at=time_of(run["date"]),
        suite=None if suite == _DEFAULT_SUITE else suite,
        commit=commit["id"],
        # For a pull request, the action writes when its repository was last changed.
        committed_at=None if request else time_of(commit.get("timestamp")),
        branch=request[1] if request else main_branch,
    )
    return {name: getattr(checked, name) for name in _RUN_FIELDS}


def _evaluations(source: Source, tool: str, benches: list[Record]) -> Iterator[Evaluation]:
    framework = _FRAMEWORKS.get(tool, tool)
    # JSON has no NaN, so the action writes null for a figure that it could not read.
    measured = [bench for bench in benches if bench["value"] is not None]
    if tool == "go":
        yield from _of_go(source, measured)
    elif tool == "googlecpp":
        framework = "google-benchmark"
        yield from google_benchmark_csv.read_rows(source, list(map(_google_row, measured)), {})
    else:
        for bench in measured:
            metrics, tags = _metrics(tool, bench), {}
            if bench.get("range") and not (metrics[0].reported and metrics[0].reported.stddev):
                tags["range"] = bench["range"]
            yield source.evaluation(bench["name"], framework, metrics=metrics, tags=tags or None)
    for bench in benches:
        if bench["value"] is None:
            yield source.evaluation(bench["name"], framework, status="failed", message="no value")


def _metrics(tool: str, bench: Record) -> list[Metric]:
    unit, extra, spread = bench["unit"] or "", bench.get("extra"), bench.get("range")
    try:
        value = float(bench["value"])
    except ValueError:
        raise InputError(f"{bench['name']!r} has {bench['value']!r} for its value") from None
    if tool == "pytest" and value > 0:
        # The action keeps the inverse of the mean time, and some forks of it the time itself.
        seconds = units.factor(unit, "s")
        stddev, count = _number("stddev: {}", spread), _number("rounds: {}", extra)
        statistics = Reported(
            mean=value * seconds if seconds else 1 / value, stddev=stddev, count=count
        )
        return [Metric("duration", unit="s", reported=statistics)]
    if tool in ("catch2", "benchmarkdotnet"):
        # Catch2 may print the deviation in another unit than the mean, and the action drops that.
        stddev = _number("± {}", spread) if tool == "benchmarkdotnet" else None
        statistics = Reported(mean=value, stddev=stddev, count=_number("{} samples", extra))
        return [Metric("duration", unit=unit, reported=statistics)]
    name = histories.name_for(unit)
    if name == "duration":
        unit = re.sub(r"/(iter|op)$", "", unit)
    metrics = [Metric(name, value, unit, _DIRECTIONS.get(tool) or units.direction(unit) or "lower")]
    for name, unit in (("memory", "B"), ("allocs", "")) if tool == "julia" else ():
        if (figure := _number(name + "={}", extra)) is not None:
            metrics.append(Metric(name, figure, unit, "lower"))
    return metrics


def _number(form: str, text: object) -> float | None:
    found = re.search(form.format(_NUMBER), str(text))
    return float(found[1]) if found else None


def _google_row(bench: Record) -> Record:
    unit, extra = bench["unit"].removesuffix("/iter"), bench.get("extra")
    row = {"name": bench["name"], "real_time": bench["value"], "time_unit": unit}
    figures = {"cpu_time": _number("cpu: {}", extra), "iterations": _number("ions: {}", extra)}
    return row | {key: figure for key, figure in figures.items() if figure is not None}


def _of_go(source: Source, benches: list[Record]) -> Iterator[Evaluation]:
    """Rebuilds what `go test` printed.

    A line with several figures is there whole, with all but the first in its unit. Newer releases
    of the action also repeat each figure, as `BenchmarkParse - B/op`.
    """
    lines: list[tuple[str, str | None, str]] = []
    whole = set()
    for bench in benches:
        if not (parts := _GO_NAME(bench["name"])):
            raise InputError(f"{bench['name']!r} is not the name of a Go benchmark")
        procs = _number("{} procs", bench.get("extra"))
        name = parts[1] + (f"-{procs:.0f}" if procs else "")
        if not parts[3] and len(bench["unit"].split()) > 1:
            whole.add((name, parts[2]))
        if not (parts[3] and (name, parts[2]) in whole):
            lines.append((name, parts[2], f"{name} 1 {bench['value']} {bench['unit']}"))
    # The repeats of `-count` follow one another. A name that comes back later is another package's.
    texts: list[list[str]] = []
    seen, previous = Counter[object](), None
    for name, package, line in lines:
        seen[name, package] += (name, package) != previous
        previous = name, package
        if len(texts) < seen[previous]:
            texts.append([])
        texts[seen[previous] - 1] += [f"pkg: {package}" if package else "pkg:", line]
    for text in texts:
        yield from read_as(go.read, source, "\n".join(text))
