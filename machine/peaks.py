"""What a device can do at best: GFLOPS by precision, and bandwidths in GB/s."""

from typing import Literal

import attrs

from machine.precisions import PRECISIONS as PRECISIONS


@attrs.frozen(kw_only=True)
class Peaks:
    """Unknown figures are `None`. The interconnect's bandwidth is one way."""

    source: Literal["catalog", "similar", "estimate", "measured"] | None = None
    remark: str | None = None
    """What a reader must know about these figures, as a note for a table that uses them."""
    fp64: float | None = None
    fp32: float | None = None
    tf32: float | None = None
    fp16: float | None = None
    bf16: float | None = None
    fp8: float | None = None
    fp4: float | None = None
    int8: float | None = None
    int4: float | None = None
    bandwidth: float | None = None
    interconnect_name: str | None = None
    interconnect_bandwidth: float | None = None

    @property
    def ideal_arithmetic_intensity(self) -> float | None:
        """The ridge of the FP32 roofline, in flops per byte."""
        return self.fp32 / self.bandwidth if self.fp32 and self.bandwidth else None

    def gflops(self, precision: str) -> float | None:
        return getattr(self, precision) if precision in PRECISIONS else None

    def scaled(self, compute: float | None, memory: float | None) -> "Peaks":
        """The peaks of a part or a multiple of the device. An unknown factor empties its peaks."""
        factors = dict.fromkeys(PRECISIONS, compute) | {"bandwidth": memory}
        peaks = {name: product(getattr(self, name), factor) for name, factor in factors.items()}
        return attrs.evolve(self, **peaks)  # type: ignore[arg-type]


def product(*factors: float | None) -> float | None:
    """The product of the factors, or `None` if any is unknown or zero."""
    result = 1.0
    for factor in factors:
        if not factor:
            return None
        result *= factor
    return round(result, 3)
