"""The cells that describe where an evaluation ran, worked out once for each machine."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from evaluation.model.evaluation import Evaluation
from machine import Gpu, Machine, Peaks, cpu_peaks, gpu_peaks
from machine.cpu.kept import BestRoofs
from machine.hardware import known_facts, models_of


@attrs.frozen
class Hardware:
    machine: Machine
    using_gpu: bool
    memory_kb: int | None
    gpu: Gpu
    """The first GPU used. For a CPU run, this and `peaks` are blank."""
    gpus: tuple[Gpu, ...]
    gpu_name: str | None
    gpu_device: int | None
    gpu_count: int
    peaks: Peaks
    ideal_arithmetic_intensity: float | None
    roof: Peaks
    """The combined peaks of all the GPUs used or, for a CPU run, of the threads used."""

    @classmethod
    def of(
        cls,
        machine: Machine,
        gpus: tuple[int, ...],
        threads: int | None = None,
        best: BestRoofs | None = None,
    ) -> "Hardware":
        """`best` may know a better measurement of this CPU than the machine itself carries."""
        gpu = machine.gpus[gpus[0]] if gpus else Gpu()
        used = tuple(machine.gpus[index] for index in gpus)
        peaks = gpu_peaks(gpu)
        alike = len({each.model for each in used}) == 1
        together = peaks.scaled(len(gpus), len(gpus)) if alike else Peaks()
        return cls(
            machine=machine,
            using_gpu=bool(gpus),
            memory_kb=machine.memory // 1024 if machine.memory else None,
            gpu=gpu,
            gpus=used,
            gpu_name=models_of(used),
            gpu_device=gpus[0] if gpus else None,
            gpu_count=len(gpus),
            peaks=peaks,
            ideal_arithmetic_intensity=peaks.ideal_arithmetic_intensity,
            roof=together if gpus else cpu_peaks((best or BestRoofs()).applied(machine), threads),
        )

    @property
    def roof_of_one(self) -> Peaks:
        """The peaks of a single device. Like `roof`, they are unknown if the GPUs differ in model."""
        return self.peaks if len({gpu.model for gpu in self.gpus}) == 1 else self.roof

    @property
    def device(self) -> str | None:
        """A short name for the CPU or the GPUs that did the work."""
        if not self.using_gpu:
            return self.machine.cpu_name
        names = Counter((gpu.model or "unnamed GPU").removeprefix("NVIDIA ") for gpu in self.gpus)
        return " + ".join(f"{n} x {name}" if n > 1 else name for name, n in names.items())

    @property
    def machine_information(self) -> dict[str, Any]:
        return self.machine.facts

    @property
    def gpu_information(self) -> dict[str, Any] | None:
        return known_facts(self.gpu) if self.using_gpu else None


def threads_in(params: Mapping[str, str]) -> int | None:
    """Libraries take 0, -1 or `auto` to mean all cores, which is `None` here."""
    given = params.get("threads", "").removesuffix(".0")
    return int(given) or None if given.isdecimal() and len(given) < 9 else None


class HardwareCache(dict[tuple[str, tuple[int, ...], int | None], Hardware]):
    """Caches `Hardware` for one summary only, so that the next sees any change to the catalog."""

    def __init__(self, measured: Iterable[Machine] = ()) -> None:
        self._best = BestRoofs(measured)

    def __call__(self, evaluation: Evaluation) -> Hardware:
        used = evaluation.gpus, None if evaluation.gpus else threads_in(evaluation.params)
        key = evaluation.machine.fingerprint, *used
        if (hardware := self.get(key)) is None:
            hardware = self[key] = Hardware.of(evaluation.machine, *used, self._best)
        return hardware
