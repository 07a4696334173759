"""The CPU designs whose vector units are known."""

import re
from functools import lru_cache
from typing import NamedTuple

from machine.hardware import Machine


class Family(NamedTuple):
    name: str
    flops_per_cycle: int
    """FP32 flops per cycle on one core: fused multiply-add units x lanes x 2."""
    identifier: str
    """A pattern for `Machine.cpu_id`."""
    model_name: str
    """A pattern for `Machine.cpu_name`, which is all that files and older releases give."""


_AMD, _INTEL, _ARM, _NONE = "AuthenticAMD", "GenuineIntel", "0x41", "(?!)"
# The first that matches wins. Intel's cores since Haswell, unless they are listed, have two
# units of their widest vector, which is what is assumed of any CPU that is not here.
FAMILIES = (
    Family("Zen", 16, rf"{_AMD} 23 (1|8|17|24|32)", r"EPYC 7\d\d1|Ryzen.* [12]\d{3}"),
    Family("Zen 2", 32, rf"{_AMD} 23 \d+", r"EPYC[ -](7\w\w2|Rome)"),
    # Zen 3 has no AVX-512, and Zen 4 runs it on two 256-bit units.
    Family(
        "Zen 3 or 4",
        32,
        rf"{_AMD} 25 \d+",
        r"EPYC[ -](7\w\w3|[489]\w\w4|Milan|Genoa)|Ryzen.* [578]\d{3}",
    ),
    Family("Zen 5 mobile", 32, rf"{_AMD} 26 (3[2-9]|4[0-7]|9[6-9]|10\d|11[01])", r"Ryzen AI \d"),
    Family("Zen 5", 64, rf"{_AMD} 26 \d+", r"EPYC[ -]([49]\w\w5|Turin)|Ryzen.* 9\d{3}"),
    Family("Sandy or Ivy Bridge", 16, rf"{_INTEL} 6 (42|45|58|62)", r"E[357]-\d{4}\w? (0|v2)\b"),
    Family(
        "Xeon with one AVX-512 unit", 32, _NONE, r"Xeon.* (Bronze|Silver|Gold) [345][12](?!22)\d\d"
    ),
    Family("Core with one AVX-512 unit", 32, rf"{_INTEL} 6 (126|140|141|167)", r"11th Gen|G[147] "),
    Family("Xeon with E-cores", 32, rf"{_INTEL} 6 (175|221)", r"Xeon.* 6\d{3}E"),
    Family("Cortex-A72", 8, rf"{_ARM} 0xd08", "Cortex-A72"),
    Family("Cortex-A76", 16, rf"{_ARM} 0xd0b", "Cortex-A76"),
    Family("Cortex-A78AE", 16, rf"{_ARM} 0xd42", "Cortex-A78AE"),
    Family("Neoverse-N1", 16, rf"{_ARM} 0xd0c", "Neoverse-N1|Graviton ?2|Altra"),
    Family("Neoverse-N2", 16, rf"{_ARM} 0xd49", "Neoverse-N2"),
    Family("Neoverse-V1", 32, rf"{_ARM} 0xd40", "Neoverse-V1|Graviton ?3"),
    Family("Neoverse-V2", 32, rf"{_ARM} 0xd4f", "Neoverse-V2|Graviton ?4|Grace"),
    Family("Neoverse-V3", 32, rf"{_ARM} 0xd84", "Neoverse-V3"),
    Family("A64FX", 64, "0x46 0x001", "A64FX"),
    Family("Apple M", 32, r"0x61 \w+", r"Apple M\d"),
)


@lru_cache(maxsize=1024)
def family_of(cpu_id: str | None, cpu_name: str | None) -> Family | None:
    by_id = (each for each in FAMILIES if re.fullmatch(each.identifier, cpu_id or ""))
    by_name = (each for each in FAMILIES if re.search(each.model_name, cpu_name or ""))
    return next(by_id, None) or next(by_name, None)


def flops_per_cycle(machine: Machine) -> int | None:
    """The FP32 flops that one core can do in a cycle."""
    with_two_units = machine.vector_bits and 2 * (machine.vector_bits // 32) * 2
    if (family := family_of(machine.cpu_id, machine.cpu_name)) is None:
        return with_two_units
    # On x86, a hypervisor may hide the widest vectors. Arm cores may have more than two units.
    if with_two_units and with_two_units >= 32:
        return min(family.flops_per_cycle, with_two_units)
    return family.flops_per_cycle
