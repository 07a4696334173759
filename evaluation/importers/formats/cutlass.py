"""The CSV of `cutlass_profiler`, from `--output` or the end of what it prints."""

import re
from collections.abc import Iterator
from typing import Any

from evaluation.importers.fields import on_gpus
from evaluation.importers.layouts import Layout, remarks, required, setting, tags_of
from evaluation.importers.sheet import Cells, Sheet
from evaluation.importers.source import Source
from evaluation.model.evaluation import Evaluation
from evaluation.model.metric import Metric

_LAYOUT = Layout("cutlass_profiler", ("disposition", "provider", "operation", "runtime"))
# The column headed GB/s is in fact in GiB/s.
_RATES = {"gb/s": ("bandwidth", "GiB/s"), "gflops": ("flop_rate", "GFLOPS")}
_WORK = {"flops": "FLOP", "bytes": "B"}
_NO_ARGUMENTS = {*_LAYOUT.columns, *_RATES, *_WORK, "problem", "status", "flops/byte"}
_NO_ARGUMENTS |= {"operationkind", "operation_kind"}
# A kernel's name already fixes these. As params they would only crowd out the problem's size.
_OF_THE_KERNEL = re.compile(r"op_class|accum|stages|(cta|warps|inst)_[mnk]|(min|max)_cc").fullmatch
_NOT_TRIED = ("not_run", "not_supported", "invalid_problem")
_ROUNDED_INPUTS = re.compile(r"_s\d+(tf32|bf16|f16)").search

recognizes = _LAYOUT.recognizes


def read(source: Source) -> Iterator[Evaluation]:
    sheet = _LAYOUT.sheet(source)
    notes = remarks(sheet)
    arguments = {k: it for k, it in sheet.headings.items() if k not in {*_NO_ARGUMENTS, *notes}}
    for row in sheet:
        is_own = row["provider"].lower() == "cutlass"
        params: dict[str, str | None] = {"dtype": _dtype(row)}
        tags = tags_of(row, notes)
        for key, name in arguments.items():
            if is_own and _OF_THE_KERNEL(key):
                tags[name] = row[key] or None
            else:
                params[name] = setting(sheet, row, key)
        yield source.evaluation(
            row["operation"],
            "cutlass",
            params=params | {"provider": None if is_own else row["provider"]},
            tags=tags | {"disposition": row["disposition"] or None},
            **on_gpus([None]),
            **_outcome(sheet, row),
        )


def _outcome(sheet: Sheet, row: Cells) -> dict[str, Any]:
    disposition, status = row["disposition"].lower(), row.get("status", "success").lower()
    runtime = required(sheet, row, "runtime")
    if disposition in ("incorrect", "failed"):
        return {"status": "failed", "message": f"verification: {disposition}, status: {status}"}
    if disposition in _NOT_TRIED and not runtime > 0:
        return {"status": "skipped", "message": disposition}
    if status != "success":
        return {"status": "failed", "message": status}
    if not runtime > 0:
        return {"status": "skipped", "message": "it was not timed"}
    metrics = [Metric("duration", runtime, "ms")]
    for key, unit in _WORK.items():
        if key in row:
            metrics.append(Metric(key, required(sheet, row, key), unit, "unknown"))
    for key, (name, unit) in _RATES.items():
        if key in row:
            metrics.append(Metric(name, required(sheet, row, key), unit))
    return {"metrics": metrics}


def _dtype(row: Cells) -> str:
    """The type that the multiplications are done in, which chooses the roof."""
    operand = (row.get("a") or row.get("activation") or "").partition(":")[0]
    if operand == "f32" and row.get("op_class") == "tensorop":
        # Tensor cores have no FP32. They round it to what the kernel's name says, or else to TF32.
        return rounded[1] if (rounded := _ROUNDED_INPUTS(row["operation"])) else "tf32"
    return {"s8": "int8", "u8": "int8", "fe4m3": "e4m3", "fe5m2": "e5m2"}.get(
        operand, operand or "unknown"
    )
