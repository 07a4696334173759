"""The columns that many tables share."""

from datetime import datetime
from typing import Any

import attrs

from writers import Column
from writers.columns import by_whole_numbers

_HARDWARE = ("gpu_name", "gpu_count", "using_gpu", "cpu_name", "host_name", "machine_architecture")
_SERIES = {
    **dict.fromkeys(("model_name", "model_version", "framework_name"), ("key",)),
    **dict.fromkeys(("batch_size", "params", "suite", "dataset", "trace_level"), ()),
    "device": _HARDWARE,
}
_DETAILS = "commit uncommitted run_id host_name framework_version cpu_name key"

# Keyword arguments for `Table`. These say what identifies a row, which a pivot must know.
Look = dict[str, Any]
BY_SERIES: Look = {"identity": _SERIES, "details": _DETAILS}
BY_EVALUATION: Look = BY_SERIES | {"details": f"{_DETAILS} id"}
BY_METRIC: Look = BY_SERIES | {"identity": _SERIES | {"metric": ()}}

SERIES_SHOWN = "key batch_size params suite dataset trace_level device host_name commit run_id"


def _from(source: str, key: str, type: Any, *heading: str, **options: Any) -> Column:
    """A base column. Only the 18 columns of MLModelScope's CSV have a heading; the rest are extra."""
    return Column(key, type, *heading, source=source, extra=not heading, **options)


def _field(key: str, type: Any, *heading: str, **options: Any) -> Column:
    return _from(f"evaluation.{key}", key, type, *heading, **options)


def _hardware(source: str, key: str, type: Any, *heading: str, **options: Any) -> Column:
    return _from(f"hardware.{source}", key, type, *heading, **options)


def _traced(row: Any) -> str:
    return "" if row.trace_level == "NO_TRACE" else row.trace_level.removesuffix("_TRACE").lower()


def short_commit(commit: str | None, uncommitted: str | None = None) -> str:
    """A commit shortened for display, with any uncommitted changes, as in `4f2a91c0+dirty.7be1`."""
    short = commit[:8] if commit and len(commit) >= 40 else commit or ""
    return f"{short}+dirty.{uncommitted[:4]}" if uncommitted else short


def shown_commit(row: Any) -> str:
    return short_commit(row.commit, getattr(row, "uncommitted", None))


# fmt: off
BASE_COLUMNS = (
    _field("id", str, "id"),
    _field("created_at", datetime, "created_at", label="time (UTC)"),
    _from("evaluation.model.name", "model_name", str, "model_name", label="model"),
    _from("evaluation.framework.name", "framework_name", str, "framework_name", label="framework"),
    _hardware("using_gpu", "using_gpu", bool, "using_gpu"),
    _field("batch_size", int, "batch_size", label="batch"),
    _field("trace_level", str, "trace_level", label="trace", display=_traced),
    _hardware("machine.hostname", "host_name", str, "hostname", label="host"),
    _hardware("machine.architecture", "machine_architecture", str, "machine_architecture"),
    _hardware("memory_kb", "machine_memory", int, "machine_memory (KB)", unit="KiB"),
    _hardware("machine.cpu_name", "cpu_name", str, "CPU_name", label="CPU"),
    _hardware("gpu_name", "gpu_name", str, "GPU_name", label="GPU"),
    _hardware("gpu.driver_version", "gpu_driver", str, "GPU_driver", label="driver",
              order=by_whole_numbers("gpu_driver")),
    _hardware("peaks.interconnect_name", "interconnect_name", str,
              "GPU_interconnect_name", label="link"),
    _hardware("peaks.fp32", "theoretical_gflops", float,
              "GPU_theoretical_flops (GFLOPS)", label="FP32 peak", unit="GFLOPS"),
    _hardware("peaks.bandwidth", "memory_bandwidth", float,
              "GPU_memory_bandwidth (GB/s)", label="bandwidth", unit="GB/s"),
    _hardware("peaks.interconnect_bandwidth", "interconnect_bandwidth", float,
              "GPU_interconnect_bandwidth (GB/s)", unit="GB/s"),
    _hardware("ideal_arithmetic_intensity", "ideal_arithmetic_intensity", float,
              "GPU_ideal_arithmetic_intensity (flops/byte)", label="ridge flops/byte", decimals=2),
    _field("key", str),
    _from("model_version", "model_version", str, order=by_whole_numbers("model_version")),
    _from("framework_version", "framework_version", str,
          order=by_whole_numbers("framework_version")),
    _hardware("machine.ip", "host_ip", str),
    _hardware("device", "device", str),
    _hardware("gpu_device", "gpu_device", int),
    _hardware("gpu_count", "gpu_count", int),
    _hardware("roof.source", "peak_source", str),
    _field("run_id", str, label="run"),
    _field("suite", str),
    _field("commit", str, display=shown_commit),
    _field("branch", str),
    _field("uncommitted", str),
    _field("dataset", str),
    _field("status", str),
    _field("message", str),
    _field("params", dict),
    _field("tags", dict),
    _from("updated_at", "updated_at", datetime),
    _hardware("machine_information", "machine_information", dict),
    _hardware("gpu_information", "gpu_information", dict),
)
# fmt: on


def base_columns(*keys: str) -> list[Column]:
    """The base columns with these keys, for a table whose CSV has them instead of the usual 18."""
    by_key = {column.key: column for column in BASE_COLUMNS}
    return [attrs.evolve(by_key[key], extra=False) for key in keys]


def extended(*columns: Column) -> tuple[Column, ...]:
    """The 18 base columns, then these, then the other base columns as extras."""
    keys = {column.key for column in columns}
    extras = [column for column in BASE_COLUMNS if column.extra and column.key not in keys]
    return (*(column for column in BASE_COLUMNS if not column.extra), *columns, *extras)


def in_own_unit(key: str, **options: Any) -> Column:
    """A column of figures whose unit is in each row's `unit` column."""
    return Column(key, unit_from="unit", **options)


METRIC_FIGURES = ("metric", "count", "min", "median", "mean", "stddev", "p90", "p99", "max")
METRIC_COLUMNS = (
    *base_columns("key", "model_name"),
    *(Column("metric", str), Column("unit", str), Column("count", int)),
    *map(in_own_unit, METRIC_FIGURES[2:]),
    *base_columns("batch_size", "params", "device", "host_name", "commit", "run_id"),
    *base_columns("framework_name", "gpu_name", "created_at", "suite", "dataset", "trace_level"),
    Column("better", str, extra=True),
)
