"""The facts about a host and its GPUs. Sizes are in bytes."""

import hashlib
import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import attrs
import msgspec

_ARCHITECTURES = {"amd64": "x86_64", "x64": "x86_64", "arm64": "aarch64"}


def canonical_architecture(name: str | None) -> str | None:
    """One name for each architecture, whichever system or language reported it."""
    return _ARCHITECTURES.get(name.lower(), name.lower()) if name else None


@attrs.frozen
class Gpu:
    """One device: a whole card, or a MIG slice of the card that the other fields describe."""

    name: str | None = None
    uuid: str | None = None
    driver_version: str | None = None
    cuda_version: str | None = None
    compute_capability: str | None = None
    cores: int | None = None
    sms: int | None = None
    max_sm_mhz: float | None = None
    max_memory_mhz: float | None = None
    memory: int | None = None
    bus_bits: int | None = None
    pcie_generation: int | None = None
    pcie_width: int | None = None
    nvlinks: int | None = None
    """Active links; `None` where links cannot be seen."""
    nvlink_version: str | None = None
    power_limit_watts: float | None = None
    mig_sms: int | None = None
    mig_memory: int | None = None

    @property
    def is_slice(self) -> bool:
        return bool(self.mig_sms or self.mig_memory or (self.uuid or "").startswith("MIG-"))

    @property
    def model(self) -> str | None:
        """The card's name, followed for a MIG slice by the slice's size."""
        if not (self.name and self.is_slice):
            return self.name
        sms = f" {self.mig_sms} SMs" if self.mig_sms else ""
        memory = f" {self.mig_memory / 2**30:.0f} GiB" if self.mig_memory else ""
        return f"{self.name} MIG{sms}{memory}"


@attrs.frozen
class Measured:
    """The best rate that some threads of a CPU reached together."""

    figure: str
    """A precision, whose rate is in GFLOPS, or `bandwidth`, in GB/s."""
    threads: int
    rate: float


def _measured(measured: Iterable[Measured]) -> tuple[Measured, ...]:
    return tuple(measured)


def _gpus(gpus: Iterable[Gpu]) -> tuple[Gpu, ...]:
    return tuple(gpus)


@attrs.frozen(kw_only=True)
class Machine:
    """A host, and the GPUs that a process on it can see, in its frameworks' order."""

    hostname: str | None = None
    ip: str | None = None
    architecture: str | None = attrs.field(default=None, converter=canonical_architecture)
    os: str | None = None
    kernel: str | None = None
    cpu_name: str | None = None
    cpu_id: str | None = None
    """The vendor, family and model on x86, and the implementer and part on Arm."""
    sockets: int | None = None
    physical_cores: int | None = None
    logical_cores: int | None = None
    cpu_mhz: float | None = None
    vector_bits: int | None = None
    memory: int | None = None
    cpu_limit: float | None = None
    """The cgroup's quota, in CPUs."""
    memory_limit: int | None = None
    affinity_cores: int | None = None
    """The hardware threads in the affinity mask."""
    affinity_physical_cores: int | None = None
    measured_fp32_gflops: float | None = None
    measured_fp64_gflops: float | None = None
    measured_bandwidth: float | None = None
    measured: tuple[Measured, ...] = attrs.field(default=(), converter=_measured)
    gpus: tuple[Gpu, ...] = attrs.field(default=(), converter=_gpus)

    @classmethod
    def unknown(cls, gpus: Iterable[int]) -> "Machine":
        """A machine of which nothing is known except that it has GPUs with these indexes."""
        return cls(gpus=[Gpu()] * (max(gpus, default=-1) + 1))

    @cached_property
    def facts(self) -> dict[str, Any]:
        """The known fields as plain data. Raises `ValueError` for one of the wrong type."""
        plain = msgspec.to_builtins(self, enc_hook=lambda number: number.item())
        # Checking the types also makes 2600 and 2600.0 one fact, with one fingerprint.
        checked = msgspec.convert(plain, Machine, strict=False)
        parts = *map(known_facts, checked.gpus), *map(known_facts, checked.measured)
        for facts in (known_facts(checked), *parts):
            for name, fact in facts.items():
                if isinstance(fact, int | float) and not 0 <= fact < 2**63:
                    raise ValueError(f"{name} is {fact}")
        return known_facts(checked)

    @cached_property
    def as_json(self) -> msgspec.Raw:
        """The `facts`, encoded once for all the lines of a dump that name this machine."""
        return msgspec.Raw(msgspec.json.encode(self.facts))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the known fields, which a field added in a later release leaves alone."""
        return hashlib.sha256(msgspec.json.encode(self.facts, order="sorted")).hexdigest()[:24]

    @property
    def usable_cores(self) -> float | None:
        """Physical cores, less what a container or an affinity mask takes away."""
        if not self.physical_cores:
            return None
        in_mask = self.affinity_physical_cores
        if not in_mask and self.affinity_cores:
            # Schedulers hand out whole cores, each with all its hardware threads.
            threads_per_core = (self.logical_cores or self.physical_cores) / self.physical_cores
            in_mask = math.ceil(self.affinity_cores / threads_per_core)
        return min(filter(None, (self.physical_cores, self.cpu_limit, in_mask)))

    @property
    def usable_threads(self) -> int:
        """How many threads it takes to keep the usable cores busy."""
        return math.ceil(self.usable_cores or 1)


def known_facts(hardware: Machine | Gpu | Measured) -> dict[str, Any]:
    """The fields of a machine or GPU that are not `None`."""
    facts = attrs.asdict(hardware, recurse=False, filter=lambda _, fact: fact not in (None, ()))
    for name in facts.keys() & {"gpus", "measured"}:
        facts[name] = list(map(known_facts, facts[name]))
    return facts


def models_of(gpus: Iterable[Gpu]) -> str | None:
    """The distinct model names of these GPUs, joined by ` + `."""
    return " + ".join(dict.fromkeys(gpu.model for gpu in gpus if gpu.model)) or None
