"""Profiling a PyTorch step: once for its memory, and then for its layers."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import accumulate
from typing import Any, NamedTuple

from evaluation.model.profiles import profile_reader
from evaluation.model.profiles.profile import Profile
from machine.frameworks import wait_for_devices


class Survey(NamedTuple):
    has_operators: bool
    is_compiled: bool
    host_growth: int
    """The peak host memory of the tensors that the step allocated, in bytes."""
    gpu_growth: int

    def peak(self, held: Iterable[Any]) -> int:
        """The peak memory in bytes: the step's own allocations plus the `held` tensors.

        If a GPU is used, only its memory counts.
        """
        tensors = list({id(each): each for each in held if not each.is_meta}.values())
        on_gpu = [each for each in tensors if not each.is_cpu]
        counted, growth = (
            (on_gpu, self.gpu_growth) if on_gpu or self.gpu_growth else (tensors, self.host_growth)
        )
        return growth + sum(each.numel() * each.element_size() for each in counted)


def survey(step: Callable[[], object]) -> Survey:
    """Runs the step without recording shapes, which would keep tensors alive and raise the peak."""
    from torch import profiler

    with profiler.profile(activities=[profiler.ProfilerActivity.CPU], profile_memory=True) as ran:
        wait_for_devices(step())
    events = sorted(ran.profiler.kineto_results.events(), key=lambda event: event.start_ns())
    names = {event.name() for event in events}

    def growth(on_host: bool) -> int:
        changes = (
            event.nbytes()
            for event in events
            if event.name() == "[memory]" and (event.device_type().name == "CPU") == on_host
        )
        return int(max(accumulate(changes, initial=0)))

    is_compiled = any(name.startswith(("Torch-Compiled", "TorchDynamo")) for name in names)
    has_operators = is_compiled or any("::" in name for name in names)
    return Survey(has_operators, is_compiled, growth(on_host=True), growth(on_host=False))


def profile(step: Callable[[], object], steps: int, paths: Mapping[int, str]) -> Profile:
    """Profiles `steps` steps after one warm-up. `paths` maps each module's id to its name."""
    from torch import profiler

    schedule = profiler.schedule(wait=0, warmup=1, active=steps, repeat=1)
    with (
        _annotated(paths),
        profiler.profile(schedule=schedule, record_shapes=True, profile_memory=True) as ran,
    ):
        for _ in range(1 + steps):
            wait_for_devices(step())
            ran.step()
    read: Profile = profile_reader.read(ran)
    return read


@contextmanager
def _annotated(paths: Mapping[int, str]) -> Iterator[None]:
    """Marks each module's call as `module::PATH`, from which the importer names its layers.

    The hooks are global, since a TransformerEncoderLayer with hooks of its own stops using its
    fused path.
    """
    from torch.nn.modules import module as hooks
    from torch.profiler import record_function

    marks: dict[tuple[int, int], list[Any]] = {}

    def enter(module: Any, inputs: Any) -> None:
        if path := paths.get(id(module)):
            mark = record_function(f"module::{path}")
            marks.setdefault((threading.get_ident(), id(module)), []).append(mark)
            mark.__enter__()

    def leave(module: Any, inputs: Any, outputs: Any) -> None:
        if entered := marks.get((threading.get_ident(), id(module))):
            entered.pop().__exit__(None, None, None)

    with ExitStack() as handles:
        if paths:
            handles.enter_context(hooks.register_module_forward_pre_hook(enter))
            handles.enter_context(hooks.register_module_forward_hook(leave, always_call=True))
        yield
