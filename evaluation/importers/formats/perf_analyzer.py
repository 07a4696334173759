"""The CSV that Triton's `perf_analyzer -f` writes. All its times are in microseconds."""

import re
from collections.abc import Iterator

from evaluation.importers.fields import direction_of, figure, name_and_unit
from evaluation.importers.layouts import Layout, remarks, required, setting, tags_of
from evaluation.importers.sheet import Cells, Sheet
from evaluation.importers.source import Source
from evaluation.model.evaluation import Evaluation
from evaluation.model.metric import Metric, Reported

_RATE = "inferences/second"
_LAYOUT = Layout("perf_analyzer", (_RATE, "client_send", "client_recv"))
_LATENCY = re.compile(r"(p\d+|avg)_latency").fullmatch
_STAGE = re.compile(r"(client|server|network\+server)_.*|request/response|response_wait").fullmatch
# Each of these has a figure for each GPU, as in "GPU-1a2b:0.37;GPU-3c4d:0.41;".
_OF_GPUS = {
    "avg_gpu_utilization": "",
    "avg_gpu_power_usage": "W",
    "max_gpu_memory_usage": "B",
    "total_gpu_memory": "B",
}

recognizes = _LAYOUT.recognizes


def read(source: Source) -> Iterator[Evaluation]:
    sheet = _LAYOUT.sheet(source)
    notes = remarks(sheet)
    keys = [key for key in sheet.headings if key not in notes]
    # Concurrency or request rate comes first, after any columns that a sweep's script has added.
    after = keys[keys.index(_RATE) + 1 :]
    results = [key for key in keys if _is_own_result(key) or (key in after and _is_figure(key))]
    settings = [key for key in keys if key not in (*results, _RATE)]
    for row in sheet:
        params = {key: setting(sheet, row, key) for key in settings}
        model = params.pop("model", None) or params.pop("model_name", None)
        batch_size = params.pop("batch_size", None)
        throughput = required(sheet, row, _RATE)
        metrics = [Metric("throughput", throughput, "inferences/s"), *_metrics(sheet, row, results)]
        yield source.evaluation(
            model or source.path.stem,
            "perf-analyzer",
            batch_size=batch_size and sheet.number(batch_size, "batch_size"),
            params=params,
            tags=tags_of(row, notes),
            metrics=metrics if throughput else (),
            status="ok" if throughput else "failed",
            message=None if throughput else "no request completed",
        )
    if sheet.lines and not (source.is_named or {"model", "model_name"} & {*keys}):
        source.notes.append("The model is named after the file; --model-name gives another name.")


def _is_own_result(key: str) -> bool:
    return bool(key in (*_OF_GPUS, "response_throughput") or _LATENCY(key) or _STAGE(key))


def _is_figure(key: str) -> bool:
    return key == "request_count" or direction_of(*name_and_unit(key)) is not None


def _metrics(sheet: Sheet, row: Cells, columns: list[str]) -> Iterator[Metric]:
    latencies = {parts[1]: required(sheet, row, k) for k in columns if (parts := _LATENCY(k))}
    names = {"p50": "median", "avg": "mean", "p90": "p90", "p99": "p99"}
    if usual := {name: latencies[key] for key, name in names.items() if key in latencies}:
        yield Metric("duration", unit="us", reported=Reported(**usual))
    for key in columns:
        if parts := _LATENCY(key):
            if parts[1] not in ("p50", "avg"):  # A tail can get worse while the median holds.
                yield Metric(key, latencies[parts[1]], "us")
        elif _STAGE(key):
            # The stages explain a change in latency. Some take a few microseconds, and vary widely.
            yield Metric(re.sub(r"\W", "_", key), required(sheet, row, key), "us", "unknown")
        elif key in _OF_GPUS:
            if figures := [float(each) for each in re.findall(r":([-+.\de]+)", row[key])]:
                total = sum(figures) / (1 if _OF_GPUS[key] else len(figures))
                yield Metric(key, total, _OF_GPUS[key], "unknown")
        elif key == "response_throughput":
            yield Metric(key, required(sheet, row, key), "responses/s")
        elif (number := sheet.number(row[key], key)) is not None:
            name, unit = name_and_unit(sheet.headings[key])
            yield figure(name, number, unit or ("us" if key.endswith("_latency") else ""))
