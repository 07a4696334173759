"""What TensorRT's trtexec writes with --exportTimes and --exportProfile."""

import math
from collections.abc import Iterator
from contextlib import suppress

from evaluation.errors import InputError
from evaluation.importers.fields import on_gpus
from evaluation.importers.profiles.result import name_of_file, profiled
from evaluation.importers.source import Record, Source
from evaluation.model.evaluation import Evaluation
from evaluation.model.metric import Metric, Reported
from evaluation.model.profiles.profile import Span

# TensorRT 7 says "in" and "out" for the copies to and from the GPU.
_METRICS = {
    "latencyMs": "duration",
    "computeMs": "compute",
    "h2dMs": "h2d",
    "inMs": "h2d",
    "d2hMs": "d2h",
    "outMs": "d2h",
    "endToEndMs": "end_to_end",
}
_TIMES = {"startComputeMs", "computeMs", "latencyMs"}
_LAYER_KEYS = ('"timeMs"', '"averageMs"', '"percentage"')
_DEFAULT_WARM_UP_MS = 200


def recognizes(source: Source) -> bool:
    if source.first.keys() >= _TIMES:
        return True
    starts_a_profile = source.first.keys() == {"count"} or {"name", "timeMs"} <= source.first.keys()
    return starts_a_profile and all(key in source.head for key in _LAYER_KEYS)


def read(source: Source) -> Iterator[Evaluation]:
    if source.first.keys() >= _TIMES:
        yield _times(source)
    elif source.first.keys() & {"count", "averageMs"}:
        yield from _profiles(source)
    else:
        raise InputError("it is not what trtexec writes with --exportTimes or --exportProfile")


def _times(source: Source) -> Evaluation:
    keys = [key for key in _METRICS if key in source.first]
    start, end = ("startInMs", "endOutMs") if "inMs" in source.first else ("startH2dMs", "endD2hMs")
    queries = [
        {key: _number(record, key) for key in (*keys, start, end, "startComputeMs")}
        for record in source.records()
    ]
    source.place = ""
    queries = _after_warm_up(source, queries)
    metrics = [Metric(_METRICS[key], [query[key] for query in queries], "ms") for key in keys]
    # Queries overlap, so the rate does not follow from the latency.
    elapsed = max(query[end] for query in queries) - min(query[start] for query in queries)
    if elapsed > 0:
        metrics.append(Metric("query_rate", 1000 * len(queries) / elapsed, "queries/s"))
    return source.evaluation(name_of_file(source), "tensorrt", metrics=metrics, **on_gpus([None]))


def _number(record: Record, key: str) -> float:
    with suppress(TypeError, ValueError):
        if math.isfinite(number := float(record[key])):
            return number
    raise InputError(f"its {key} is {record[key]!r}, which is not a number")


def _after_warm_up(source: Source, queries: list[Record]) -> list[Record]:
    """Some releases export the warm-up too, although their own summary leaves it out."""
    warm = [query for query in queries if query["startComputeMs"] >= _DEFAULT_WARM_UP_MS]
    if 0 < len(warm) < len(queries):
        source.notes.append(
            f"Left out the first {_DEFAULT_WARM_UP_MS} ms, trtexec's default warm-up: "
            f"{len(queries) - len(warm):,} of {len(queries):,} queries."
        )
    return warm or queries


def _profiles(source: Source) -> Iterator[Evaluation]:
    """Times are those of one iteration: trtexec runs for a fixed time, so totals never change."""
    iterations, spans = None, list[Span]()
    for record in source.records():
        if record.keys() == {"count"}:
            if spans:  # Files that were joined.
                yield _profile(source, spans, iterations)
            iterations, spans = int(_number(record, "count")), []
        else:
            # The time is the GPU's, and a layer has such a time only through a kernel.
            name, microseconds = record["name"], 1000 * _number(record, "averageMs")
            spans += [Span("layer", name), Span("kernel", name, None, microseconds, len(spans))]
    yield _profile(source, spans, iterations)


def _profile(source: Source, spans: list[Span], iterations: int | None) -> Evaluation:
    whole = Reported(mean=sum(span.duration or 0 for span in spans), count=iterations)
    duration = Metric("duration", unit="us", reported=whole)
    return profiled(source, "tensorrt", spans, metrics=[duration], **on_gpus([None]))
