"""A CPU's peaks for some number of threads."""

from collections.abc import Iterable
from typing import Any

import attrs

from machine.cpu.families import flops_per_cycle
from machine.hardware import Machine, Measured
from machine.peaks import Peaks, product


def cpu_peaks(machine: Machine, threads: int | None = None) -> Peaks:
    """The measured roof if there is one, else an estimate. By default it is for all usable cores.

    Threads beyond the physical cores add nothing, since they share those cores' vector units.
    """
    cores = min(filter(None, (threads, machine.usable_cores)), default=None)
    if measured := measurements(machine):
        figures: dict[str, Any] = {
            name: _on_cores(cores, [each for each in measured if each.figure == name])
            for name in {each.figure for each in measured} & attrs.fields_dict(Peaks).keys()
        }
        return Peaks(source="measured", **figures)
    return estimate(machine, cores)


def estimate(machine: Machine, cores: float | None) -> Peaks:
    fp32 = product(cores, machine.cpu_mhz, flops_per_cycle(machine), 1 / 1000)
    return Peaks(source="estimate", fp32=fp32, fp64=fp32 / 2) if fp32 else Peaks()


def measurements(machine: Machine) -> list[Measured]:
    """A machine's measurements, including its `measured_*` fields for all usable cores.

    Release 0.1.0 stored only those.
    """
    for_all_cores = {
        "fp32": machine.measured_fp32_gflops,
        "fp64": machine.measured_fp64_gflops,
        "bandwidth": machine.measured_bandwidth,
    }
    threads = machine.usable_threads
    given = (Measured(name, threads, rate) for name, rate in for_all_cores.items() if rate)
    return best_of([*machine.measured, *given])


def with_measurements(machine: Machine, more: Iterable[Measured]) -> Machine:
    """Adds measurements to a machine, keeping the higher of two: a disturbance only lowers a rate."""
    best = best_of([*measurements(machine), *more])
    for_all = {each.figure: each.rate for each in best if each.threads == machine.usable_threads}
    return attrs.evolve(
        machine,
        measured=best,
        measured_fp32_gflops=for_all.get("fp32"),
        measured_fp64_gflops=for_all.get("fp64"),
        measured_bandwidth=for_all.get("bandwidth"),
    )


def best_of(measured: Iterable[Measured]) -> list[Measured]:
    """The highest rate of each figure and thread count, in order of both."""
    ordered = sorted(measured, key=attrs.astuple)
    return list({(e.figure, e.threads): e for e in ordered if e.threads > 0 < e.rate}.values())


def _on_cores(cores: float | None, measured: list[Measured]) -> float | None:
    """The rate on `cores` cores, from rates that were measured on other numbers of threads.

    Between two of those, it scales up the lower one's rate, capped at the higher one's.
    """
    cores = cores or measured[-1].threads
    fewer = [each for each in measured if each.threads <= cores][-1:]
    more = [each for each in measured if each.threads >= cores][:1]
    if fewer:
        limits = [fewer[0].rate * cores / fewer[0].threads, *(each.rate for each in more)]
        return round(min(limits), 3)
    # Flops fall with the cores. Bandwidth need not, since a few cores can fill the memory bus.
    share = 1 if more[0].figure == "bandwidth" else cores / more[0].threads
    return product(more[0].rate, share)
