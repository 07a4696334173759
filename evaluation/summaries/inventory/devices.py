"""One row for each device of a machine, with its peaks."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from math import isclose
from operator import ior
from typing import Any

import attrs

from machine import Gpu, Machine, Peaks, cpu_peaks, gpu_peaks
from machine.catalog import names_like, plain_name
from machine.cpu.kept import BestRoofs
from writers import Column, Row, Table

# Error correction and the driver take up to an eighth of a card's memory, and tools differ on it.
_MEMORY_TOLERANCE = 0.13


@attrs.frozen
class Device(Row):
    host_name: str | None
    device: str
    name: str | None
    cores: float | None
    memory: int | None
    peaks: Peaks
    count: int = 1

    columns = (
        Column("device", str),
        Column("name", str),
        Column("theoretical_gflops", label="FP32", source="peaks.fp32", unit="GFLOPS"),
        Column("memory_bandwidth", label="bandwidth", source="peaks.bandwidth", unit="GB/s"),
        Column(
            "ideal_arithmetic_intensity",
            label="flops/byte",
            source="peaks.ideal_arithmetic_intensity",
            decimals=2,
        ),
        Column("interconnect_name", str, label="link", source="peaks.interconnect_name"),
        Column(
            "interconnect_bandwidth",
            label="link one way",
            source="peaks.interconnect_bandwidth",
            unit="GB/s",
        ),
        Column("peak_source", str, label="source", source="peaks.source"),
        *(
            Column(f"{name}_gflops", label=name.upper(), source=f"peaks.{name}", unit="GFLOPS")
            for name in ("fp64", "tf32", "fp16", "fp8", "int8")
        ),
        Column("cores"),
        Column("memory", int, unit="B"),
        Column("host_name", str, label="host"),
        Column("count", int),
        *(
            Column(f"{name}_gflops", label=name.upper(), source=f"peaks.{name}", unit="GFLOPS")
            for name in ("bf16", "fp4")
        ),
    )

    @classmethod
    def of_gpu(cls, gpu: Gpu, host_name: str | None = None) -> "Device":
        cores, memory = (None, gpu.mig_memory) if gpu.is_slice else (gpu.cores, gpu.memory)
        return cls(host_name, "gpu", gpu.model, cores, memory, gpu_peaks(gpu))

    def fits(self, other: "Device") -> bool:
        """Whether both may be the same kind of device. Drivers, clocks and links do not count."""
        is_unnamed_cpu = self.device == "cpu" and not (self.name and other.name)
        is_named_alike = plain_name(self.name or "") == plain_name(other.name or "")
        if self.device != other.device or not (is_named_alike or is_unnamed_cpu):
            return False
        if self.cores and other.cores and self.cores != other.cores:
            return False
        return not (self.memory and other.memory) or isclose(
            self.memory, other.memory, rel_tol=_MEMORY_TOLERANCE
        )

    def completeness(self) -> tuple[Any, ...]:
        """A sort key for choosing among records of one device: the most complete, then the fastest."""
        peaks = self.peaks
        figures = (peaks.fp32, peaks.bandwidth, peaks.interconnect_bandwidth, self.memory)
        known = (self.host_name, self.name, self.memory, self.cores, peaks.bandwidth, peaks.fp32)
        return (*map(bool, known), *(figure or 0 for figure in figures), self.name or "")


def devices(machines: Iterable[Machine], *, alike_as_one: bool = False) -> Table:
    """A table of the machines' devices.

    A device appears once even if its host was recorded twice, as after a driver upgrade.
    """
    best = BestRoofs(machines := list(machines))
    records = [
        Counter(row for row in _devices(machine) if row.name or row.host_name)
        for machine in map(best.applied, machines)
    ]
    rows = _folded(records) if alike_as_one else list(reduce(ior, records, Counter()).elements())
    precisions = ("fp64_gflops", "fp16_gflops")
    link = ("interconnect_name", "interconnect_bandwidth")
    roof = ("theoretical_gflops", "memory_bandwidth", "ideal_arithmetic_intensity")
    named = ("device", "host_name", *["count"] * alike_as_one, "name")
    return Table.of(
        Device.columns,
        rows,
        notes_on_peaks(rows),
        brief=(*named, *roof, *precisions, "memory", *link, "peak_source"),
        optional=("memory", "host_name", *link[::-1], *precisions),
    )


def notes_on_peaks(rows: Sequence[Device]) -> list[str]:
    unknown = {row.name for row in rows if row.device == "gpu" and not row.peaks.source}
    remarks = dict.fromkeys(row.peaks.remark for row in rows if row.peaks.remark)
    return [*remarks, *map(_no_peaks, sorted(filter(None, unknown)))]


def _folded(records: Sequence[Counter[Device]]) -> list[Device]:
    """Merges a host's identical devices into one row, with the highest count in any one record."""
    seen = dict.fromkeys(row for record in records for row in record)
    kinds: dict[str | None, list[Device]] = {}
    stand_ins: dict[Device, Device] = {}
    for row in sorted(seen, key=Device.completeness, reverse=True):
        if not row.host_name and any(each.host_name and each.fits(row) for each in stand_ins):
            continue  # It says no more than a record that names its host.
        of_host = kinds.setdefault(row.host_name, [])
        stand_ins[row] = next((each for each in of_host if each.fits(row)), row)
        if stand_ins[row] is row:
            of_host.append(row)
    counts: Counter[Device] = Counter()
    for record in records:
        counts |= Counter(stand_ins[row] for row in record.elements() if row in stand_ins)
    return [attrs.evolve(row, count=count) for row, count in counts.items()]


def _no_peaks(name: str) -> str:
    alike = f" The catalog has {', '.join(like[:5])}." if (like := names_like(name)) else ""
    return f"No peaks are known for {name}; gpus.csv in the home folder can add them.{alike}"


def _devices(machine: Machine) -> Iterator[Device]:
    host = machine.hostname
    if machine.facts.keys() - {"gpus"}:
        memory = machine.memory_limit or machine.memory
        yield Device(
            host, "cpu", machine.cpu_name, machine.usable_cores, memory, cpu_peaks(machine)
        )
    for gpu in machine.gpus:
        yield Device.of_gpu(gpu, host)
