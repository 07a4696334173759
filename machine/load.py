"""What other processes take of the CPUs that this one may run on."""

import os
import sys
import time
from typing import Any

import psutil


def seconds_used_by_others() -> float:
    """The cumulative CPU seconds that other processes used, including hypervisor steal time."""
    cpus = allowed_cpu_times()
    used = sum(cpu.user + cpu.nice + cpu.system + getattr(cpu, "steal", 0) for cpu in cpus)
    return float(used - time.process_time())


def allowed_cpu_times() -> list[Any]:
    cpus = psutil.cpu_times(percpu=True)
    allowed = os.sched_getaffinity(0) if sys.platform == "linux" else range(len(cpus))
    # Some containers list only their own CPUs, and number them otherwise than the affinity mask does.
    return [cpus[each] for each in allowed] if max(allowed) < len(cpus) else cpus
