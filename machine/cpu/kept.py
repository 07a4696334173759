"""Keeping the best roof measured on a host, which applies to all its results, old and new."""

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from machine import folders
from machine.cpu.roofs import measurements, with_measurements
from machine.hardware import Machine, Measured


class BestRoofs:
    """The best measured roof of each host, from the given machines and from the home folder."""

    def __init__(self, machines: Iterable[Machine] = ()) -> None:
        self._by_host: dict[Machine, list[Measured]] = {}
        for machine in machines:
            if measured := measurements(machine):
                self._by_host.setdefault(_share_of_host(machine), []).extend(measured)

    def applied(self, machine: Machine) -> Machine:
        if not (machine.hostname and machine.usable_cores):
            return machine
        known = [*self._by_host.get(_share_of_host(machine), ()), *_kept(machine)]
        return with_measurements(machine, known) if known else machine


def keep_roof(machine: Machine) -> None:
    """Makes later probes of this machine carry its measured figures, where they are the best."""
    best = with_measurements(machine, _kept(machine))
    roof = {name: fact for name, fact in best.facts.items() if name.startswith("measured")}
    path = _roof_file(machine)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_bytes(msgspec.json.encode(roof))
    draft.replace(path)


def with_kept_roof(machine: Machine) -> Machine:
    return BestRoofs().applied(machine)


def _kept(machine: Machine) -> list[Measured]:
    try:
        facts = msgspec.json.decode(_roof_file(machine).read_bytes(), type=dict)
        return measurements(msgspec.convert(machine.facts | facts, Machine))
    except (OSError, ValueError):
        return []


def _share_of_host(machine: Machine) -> Machine:
    # Nodes share a home folder, and a job with fewer cores has a lower roof.
    cores = machine.usable_cores
    return Machine(hostname=machine.hostname, cpu_name=machine.cpu_name, cpu_limit=cores)


def _roof_file(machine: Machine) -> Path:
    return folders.home() / "roofs" / f"{_share_of_host(machine).fingerprint}.json"
