"""The values of labels and settings, as an evaluation takes them."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from evaluation.errors import InputError
from evaluation.importers.fields import gpus_of_device, on_gpus
from evaluation.importers.numerals import is_missing, looks_numeric
from evaluation.importers.tables.columns import Column
from evaluation.model.keys import Framework, Model
from evaluation.model.values import Pairs, whole
from machine import Machine

HARDWARE = ("using_gpu", "gpu", "gpu_count", "gpu_driver", "hostname", "arch", "cpu", "memory")
KEY_PARTS = ("model_version", "framework_name", "framework_version", "key")

_COUNTED_GPUS = re.compile(r"(\d+) ?[x×] ?(\D.*)").fullmatch


def setting_cells(column: Column) -> Sequence[str]:
    """One spelling for each number, so that `512.000000` pairs with `512` and `0,5` with `0.5`."""
    if column.role == "counter":  # Only its words are settings.
        return [cell if cell in column.words_among_numbers else "" for cell in column.cells]
    if column.is_version or re.search("shape|dims|grid|tile", column.key):  # Such as `3,224`.
        return column.cells
    spelt = {cell: _spelt(column, cell) for cell in set(column.cells) if not cell.isdecimal()}
    if len(set(spelt.values()) - {""}) < sum(map(bool, spelt.values())):
        return column.cells  # `1.1` beside `1.10` is no number.
    return [spelt.get(cell, cell) for cell in column.cells]


def _spelt(column: Column, cell: str) -> str:
    if is_missing(cell) and cell.lower() != "none":  # `none` is a choice, as of a compression.
        return ""
    try:
        number = column.sheet.number(cell, column.key) if looks_numeric(cell) else None
    except InputError:
        return cell
    return cell if number is None else f"{number:.15g}"


@lru_cache(maxsize=1024)
def hardware(device: str | None, **fields: Any) -> tuple[Machine, tuple[int, ...]]:
    gpu = None if fields.get("gpu", "").lower() in ("", "none", "cpu", "false") else fields["gpu"]
    count = fields.get("gpu_count")
    if counted := _COUNTED_GPUS(gpu or ""):
        count, gpu = count or int(counted[1]), counted[2]
    uses_gpu = fields.get("using_gpu", "").lower() in ("true", "yes", "1") or (
        "using_gpu" not in fields and (gpu or gpus_of_device(device))
    )
    made = on_gpus(
        [gpu] * min(whole("gpu_count", count or 1), 4096) if uses_gpu else [],
        fields.get("gpu_driver"),
        hostname=fields.get("hostname"),
        architecture=fields.get("arch"),
        cpu_name=fields.get("cpu"),
        memory=int(1024 * (fields.get("memory") or 0)),
    )
    return made["machine"], tuple(made["gpus"])


@lru_cache(maxsize=4096)
def model_and_framework(
    model: str,
    model_version: str | None,
    framework: str | None,
    framework_version: str | None,
    key: str | None,
) -> tuple[Model, Framework]:
    framework = framework or ""
    of_framework, of_model = _versions_in(key, framework, model) if key else ("", "")
    return (
        Model(model, model_version or of_model),
        Framework(framework, framework_version or of_framework),
    )


def _versions_in(key: str, framework: str, model: str) -> tuple[str, ...]:
    """The framework's and the model's version, which `summary model` has only in its key."""
    prefix = f"{re.escape(framework)}(?:::(.*?))?/" if framework else "()"
    spelt = re.fullmatch(f"{prefix}{re.escape(model)}(?:::(.*))?", key)
    return spelt.groups("") if spelt else ("", "")


@lru_cache(maxsize=1024)
def pairs(field: str, listed: str | None, *names_then_cells: str) -> Pairs:
    """A row's params or tags: those listed in one cell, and those that have a column each.

    The columns' names and then their cells are separate arguments, so that equal rows are cached.
    """
    count = len(names_then_cells) // 2
    columns = zip(names_then_cells[:count], names_then_cells[count:], strict=True)
    return Pairs.of(field, _listed_pairs(listed) | {name: cell for name, cell in columns if cell})


def _listed_pairs(cell: str | None) -> dict[str, Any]:
    """A JSON object, as our CSV has it, or `a=1 b=2`."""
    if not cell:
        return {}
    if cell.startswith("{"):
        try:
            return dict(json.loads(cell))
        except ValueError:
            raise InputError(f"{cell[:40]!r} starts as JSON does, but is not valid JSON") from None
    return dict(re.findall(r"([^\s,;=]+)=([^\s,;]*)", cell)) or {"params": cell}
