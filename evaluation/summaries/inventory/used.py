"""The machines and the models of GPU that evaluations ran on."""

from datetime import datetime

import attrs
import polars as pl

from evaluation.frames.frame import Frame
from evaluation.summaries.inventory.devices import Device, notes_on_peaks
from evaluation.summaries.notes import LeftOut
from machine import Gpu, Machine
from machine.catalog import plain_name
from writers import Column, Row, Table

_OF_ONE_HOST = ("device", "host_name", "count", "interconnect_name", "interconnect_bandwidth")


@attrs.frozen
class GpuModel(Row):
    best_known: Device
    hosts: int | None
    evaluations: int
    last_used: datetime

    columns = (
        Column("name", str, source="best_known.name"),
        Column("hosts", int),
        Column("evaluations", int),
        Column("last_used", datetime, label="last used (UTC)"),
        *(c.within("best_known") for c in Device.columns if c.key not in ("name", *_OF_ONE_HOST)),
    )


@attrs.frozen
class _Use:
    """The evaluations that ran on the same GPUs of one record of a machine."""

    machine: Machine
    gpus: list[Gpu]
    evaluations: int
    last_used: datetime


def machines_of(frame: Frame) -> list[Machine]:
    """The distinct machines of the frame's evaluations, the most recently used first."""
    return list({use.machine.fingerprint: use.machine for use in _uses(frame)}.values())


def gpu_models(frame: Frame) -> Table:
    """One row for each model, with the peaks of one such GPU, the most recently used first."""
    by_model: dict[str, list[_Use]] = {}
    left_out = LeftOut()
    for use in _uses(frame):
        for model in dict.fromkeys(map(_model, use.gpus)):
            if model is None:
                left_out["evaluation{s} on an unnamed GPU"] += use.evaluations
            else:
                by_model.setdefault(model, []).append(use)
    rows = [_row(model, uses) for model, uses in by_model.items()]
    return Table.of(
        GpuModel.columns,
        rows,
        left_out.notes() + notes_on_peaks([row.best_known for row in rows]),
        brief="name hosts evaluations last_used theoretical_gflops fp16_gflops memory_bandwidth "
        "ideal_arithmetic_intensity peak_source",
        optional="ideal_arithmetic_intensity peak_source fp16_gflops hosts",
    )


def _model(gpu: Gpu) -> str | None:
    return plain_name(gpu.model) if gpu.model else None


def _row(model: str, uses: list[_Use]) -> GpuModel:
    # Cards that differ only in their serial number have the same peaks.
    gpus = {
        attrs.evolve(gpu, uuid="MIG-" if gpu.is_slice else None)
        for use in uses
        for gpu in use.gpus
        if _model(gpu) == model
    }
    return GpuModel(
        max(map(Device.of_gpu, gpus), key=Device.completeness),
        len({use.machine.hostname for use in uses} - {None}) or None,
        sum(use.evaluations for use in uses),
        max(use.last_used for use in uses),
    )


def _uses(frame: Frame) -> list[_Use]:
    """Each combination of machine and GPUs in the frame, the most recently used first."""
    rows = pl.DataFrame(
        {
            "place": frame.hardware.places.gather(frame.numbers),
            "created_at": frame.label("created_at", frame.numbers),
        }
    )
    counted = rows.group_by("place", maintain_order=True).agg(pl.len(), pl.max("created_at"))
    counted = counted.sort("created_at", descending=True, maintain_order=True)
    return [
        _Use(machine, [machine.gpus[at] for at in gpus], count, last_used)
        for place, count, last_used in counted.iter_rows()
        for machine, gpus in [frame.hardware.values[place]]
    ]
