"""Which columns fill the fields of an evaluation."""

import re
from collections.abc import Callable
from contextlib import suppress

from evaluation.errors import InputError
from evaluation.importers.dates import time_of
from evaluation.importers.tables.columns import Column, with_role
from evaluation.importers.tables.outputs import holds_digests, holds_identifiers

# Each field, and the headings that fill it. The first that a table has wins.
FIELDS = {
    "model_name": "model_name model name benchmark command kernel test key",
    "framework_name": "framework_name framework",
    "batch_size": "batch_size batchsize batch bs",
    "created_at": "created_at timestamp datetime date",
    "hostname": "hostname host_name host",
    "arch": "machine_architecture arch architecture",
    "cpu": "cpu_name cpu cpu_model",
    "gpu": "gpu_name gpu gpu_model gpu_type device_name",
    "gpu_count": "gpu_count num_gpus n_gpus",
    "run_id": "run_id run",
    "commit": "commit sha commit_sha commit_hash commit_id git_commit git_sha git_hash",
    "metric": "metric metric_name",
    "unit": "unit units metric_unit",
    "memory": "machine_memory_(kb)",
    **{name: name for name in ("model_version", "framework_version", "suite", "branch", "dataset")},
    **{name: name for name in ("message", "accuracy", "trace_level", "params", "tags")},
    **{name: name for name in ("using_gpu", "gpu_driver")},
}
# These name the benchmark only where nothing above does. Beside such a name they are settings.
_OTHER_NAMES = (
    "benchmark_name kernel_name test_name model_id op_name op operator operation function "
    "workload test_case testcase query task method algorithm application scenario label"
)
_TEXTS = ("accuracy", "cpu", "gpu", "params", "tags", "metric", "unit")
_OF_GIT = {"git", "commit", "rev", "revision"}
_IS_BATCH_SIZE = re.compile(r"(?!max_|min_).*_batch_size").fullmatch
_IS_ARCHITECTURE = re.compile(r"x86|x64|amd64|arm|aarch|ppc|riscv|i\d86|s390", re.I).match
_IS_GPU = re.compile(r"nvidia|geforce|tesla|quadro|radeon|instinct", re.I).search
_IS_SINCE_1970 = re.compile(r"[12]\d{9}(\d{3})?(\.\d+)?").fullmatch
_NAMES_A_MOMENT = re.compile(r"stamp|epoch|unix|(^|_)(ts|date|at)$|^(start|end)(_?time)?$").search
_HAS_DAY = re.compile(
    r"\d{4}[-/]\d\d?[-/]\d|\d[-/.]\d\d?[-/.]\d{4}|\d\d/\d\d/\d\d|\b[A-Z][a-z]{2,8}\b.*\b20\d\d\b"
).search


def assign_labels(columns: list[Column]) -> None:
    for field, headings in FIELDS.items():
        free = _free(columns, headings)
        if field == "batch_size":
            free += _having(columns, lambda each: bool(_IS_BATCH_SIZE(each.key)))
        elif field == "created_at":
            free += _having(columns, holds_dates)
        elif field == "commit":
            free += _having(
                columns, lambda each: bool(each.words & _OF_GIT) and holds_digests(each)
            )
        _fill(columns, field, [each for each in free if _suits(each, field, columns)])
    for column in with_role(columns, None):
        if column.key.endswith("_unit") and not column.is_numeric:
            column.assign("label", "by its heading")


def assign_other_name(columns: list[Column]) -> None:
    """For a table that has no column such as `model`, and that no label names."""
    texts = _having(columns[:1], lambda first: first.hint is None or first.key == "run")
    texts = [each for each in texts if not (holds_identifiers(each) or holds_digests(each))]
    free = [each for each in _free(columns, _OTHER_NAMES) + texts if not each.is_numeric]
    _fill(columns, "model_name", [each for each in free if all(each.cells)])


def labelled(columns: list[Column], field: str) -> Column | None:
    return next((each for each in with_role(columns, "label") if each.name == field), None)


def holds_dates(column: Column) -> bool:
    first = column.first
    if _IS_SINCE_1970(first):
        return bool(_NAMES_A_MOMENT(column.key))
    with suppress(InputError):
        return bool(_HAS_DAY(first) and not column.is_version and time_of(first, True))
    return False


def _free(columns: list[Column], keys: str) -> list[Column]:
    """The columns with these keys that have no role yet, in the order of the keys."""
    by_key = {column.key: column for column in with_role(columns, None)}
    return [by_key[key] for key in keys.split() if key in by_key]


def _having(columns: list[Column], test: Callable[[Column], bool]) -> list[Column]:
    return list(filter(test, with_role(columns, None)))


def _fill(columns: list[Column], field: str, candidates: list[Column]) -> None:
    if candidates and not labelled(columns, field):
        candidates[0].assign("label", "by its heading", field)


def _suits(column: Column, field: str, columns: list[Column]) -> bool:
    """Whether the cells are what the field holds, since many of these headings have other uses."""
    if not column.first:
        return True
    match field:
        case "batch_size":
            counts_batches = column.key == "batch" and 0 in column.numbers
            is_measured = column.hint == "result"
            return column.is_numeric and not (counts_batches or is_measured)
        case "created_at":  # Seconds since the start are no dates.
            return column.key != "timestamp" or not column.is_numeric or holds_dates(column)
        case "run_id" if column.key == "run":
            return not (_numbers_repeats(column) or _names_configurations(column))
        case "arch":
            return column.key == "machine_architecture" or all(map(_IS_ARCHITECTURE, column.values))
        case "gpu" if column.key == "device_name":
            return all(map(_IS_GPU, column.values))
        case "gpu_count":
            return labelled(columns, "gpu") is not None
        case "metric":
            return not column.is_numeric and any(is_value(each.key) for each in columns)
    return not (field in _TEXTS and column.is_numeric)


def _numbers_repeats(column: Column) -> bool:
    """Runs that are numbered from the start are repeats, even with a `warmup` among them."""
    if column.is_whole:
        return min(column.numbers) <= 1
    return column.is_numeric and not {"0", "1"}.isdisjoint(column.values)


def _names_configurations(column: Column) -> bool:
    """Runs such as `fp16` and `int8` differ in more than a number, and are no repeats of one thing."""
    holds_ids = holds_identifiers(column) or holds_digests(column)
    if column.is_numeric or holds_ids or holds_dates(column):
        return False
    return len({re.sub(r"\d+$", "", cell) for cell in column.values}) > 1


is_value = re.compile(r"(metric_|y_)?(value|score|result|mean|avg|median)(_p?\d+)?").fullmatch
"""Whether a column with this key holds the figure that a row's `metric` and `unit` describe."""
