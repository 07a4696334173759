"""A GPU's peaks: its entry in the catalog, else the entries for its chip, else an estimate."""

from collections.abc import Sequence
from statistics import median_high

import attrs

from machine.catalog import DataSheet, data_sheet, sheets_fitting
from machine.hardware import Gpu
from machine.links import interconnect
from machine.peaks import Peaks, product

_MIG_MEMORY_PARTS = 8
_FIGURES = [name for name in attrs.fields_dict(DataSheet) if name.endswith(("_gflops", "_gops"))]
_FIGURES.append("bandwidth_gbs")
# Boards with one chip differ this much through their clocks. A wider gap is a disabled unit.
_WIDEST_SPREAD = 1.3


def gpu_peaks(gpu: Gpu) -> Peaks:
    """What this GPU can do at best. Figures that are not known are `None`."""
    if sheet := data_sheet(gpu.name) if gpu.name else None:
        peaks = _from_sheet(sheet)
    elif fitting := _fitting(gpu):
        sheet = _consensus(fitting)
        peaks = attrs.evolve(_from_sheet(sheet), source="similar", remark=_remark(gpu, fitting))
    else:
        sheet, peaks = DataSheet(""), _estimate(gpu)
    name, bandwidth = interconnect(gpu, sheet)
    peaks = attrs.evolve(peaks, interconnect_name=name, interconnect_bandwidth=bandwidth)
    if gpu.is_slice:
        return _slice_peaks(gpu, peaks, sheet)
    if gpu.sms and sheet.sms and gpu.sms <= sheet.sms / 2:
        # A partition of an AMD card has the name of the whole, and an unknown part of its memory.
        return peaks.scaled(gpu.sms / sheet.sms, None)
    return peaks


def _from_sheet(sheet: DataSheet) -> Peaks:
    # Before compute capability 8.0, tensor cores multiply FP16 but not BF16.
    lacks_bf16 = (sheet.compute_capability or "").startswith(("5.", "6.", "7."))
    return Peaks(
        source="catalog",
        fp64=sheet.fp64_gflops,
        fp32=sheet.fp32_gflops,
        tf32=sheet.tf32_gflops,
        fp16=sheet.fp16_gflops,
        bf16=None if lacks_bf16 else sheet.fp16_gflops,
        fp8=sheet.fp8_gflops,
        fp4=sheet.fp4_gflops,
        int8=sheet.int8_gops,
        bandwidth=sheet.bandwidth_gbs,
    )


def _fitting(gpu: Gpu) -> list[DataSheet]:
    if not (gpu.compute_capability and (sms := _sms(gpu)) and gpu.memory):
        return []
    sheets = sheets_fitting(gpu.compute_capability, sms, gpu.memory)
    if probed := _estimate(gpu).bandwidth:
        return [each for each in sheets if abs((each.bandwidth_gbs or probed) / probed - 1) < 0.05]
    return sheets


def _consensus(sheets: Sequence[DataSheet]) -> DataSheet:
    """A data sheet with the median of each figure on which the entries roughly agree."""
    figures = {
        name: median_high(given) if given and max(given) / min(given) <= _WIDEST_SPREAD else None
        for name in _FIGURES
        for given in [_given(sheets, name)]
    }
    # The link belongs to the board, which is the part that is not known.
    return attrs.evolve(sheets[0], interconnect=None, interconnect_gbs=None, **figures)  # type: ignore[arg-type]


def _given(sheets: Sequence[DataSheet], figure: str) -> list[float]:
    return [given for sheet in sheets if (given := getattr(sheet, figure))]


def _remark(gpu: Gpu, sheets: Sequence[DataSheet]) -> str:
    remark = (
        f"{gpu.name or 'The GPU'} is not in the catalog, so it takes the peaks of "
        f"{' / '.join(sheet.name for sheet in sheets)}, with the same compute capability, "
        "SM count and memory."
    )
    given = {name.partition("_")[0]: _given(sheets, name) for name in _FIGURES}
    spreads = {name: max(each) / min(each) for name, each in given.items() if each}
    if slight := [spread for spread in spreads.values() if 1.01 < spread <= _WIDEST_SPREAD]:
        remark += f" They differ by up to {max(slight) - 1:.0%}, and the middle figure is used."
    if wide := [name for name, spread in spreads.items() if spread > _WIDEST_SPREAD]:
        remark += f" They disagree on {', '.join(wide)}, for which there is no roof."
    return remark


def _estimate(gpu: Gpu) -> Peaks:
    fp32 = product(2 / 1000, gpu.cores or product(gpu.sms, _cores_per_sm(gpu)), gpu.max_sm_mhz)
    bandwidth = product(2 / 8000, gpu.max_memory_mhz, gpu.bus_bits)
    return Peaks(source="estimate" if fp32 or bandwidth else None, fp32=fp32, bandwidth=bandwidth)


def _cores_per_sm(gpu: Gpu) -> int | None:
    match (gpu.compute_capability or "").split("."):
        case ["3", _]:
            return 192
        case ["6", "0"] | ["7", _] | ["8", "0"]:
            return 64
        case [major, _] if major.isdecimal() and int(major) >= 5:
            return 128
    return None


def _sms(gpu: Gpu) -> int | None:
    per_sm = _cores_per_sm(gpu)
    return gpu.sms or (gpu.cores // per_sm if gpu.cores and per_sm else None)


def _slice_peaks(gpu: Gpu, card: Peaks, sheet: DataSheet) -> Peaks:
    sms = sheet.sms or _sms(gpu)
    compute = gpu.mig_sms / sms if gpu.mig_sms and sms else None
    if not (gpu.mig_memory and gpu.memory):
        return card.scaled(compute, None)
    # Memory is dealt out in equal parts, each a little short of its nominal size.
    parts = round(_MIG_MEMORY_PARTS * gpu.mig_memory / gpu.memory)
    return card.scaled(compute, parts / _MIG_MEMORY_PARTS)
