"""Running a PyTorch module, or a callable that uses PyTorch."""

import inspect
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any, Self

from evaluation.agent.benchmarking.pytorch import profiling
from evaluation.agent.benchmarking.pytorch.finding import (
    called_by,
    module_paths,
    reachable,
    tensors_in,
    weights_of,
)
from evaluation.agent.benchmarking.pytorch.restoring import restored
from evaluation.agent.benchmarking.runner import NoProfileError, Profiled, Runner, Setup
from evaluation.errors import InputError
from evaluation.model.keys import Framework
from machine.precisions import precision_named
from machine.probing import first_indexes

_OUT_OF_MEMORY = re.compile(
    r"out of memory|DefaultCPUAllocator: (can't allocate|not enough) memory|std::bad_alloc"
    r"|_STATUS_ALLOC_FAILED|Invalid buffer size: |size calculation overflowed"
)


class PyTorchRunner(Runner):
    """A module runs for inference. A callable runs as it is written, and so may be a training step."""

    def __init__(self, model: Any) -> None:
        import torch

        self.framework = Framework("pytorch", str(torch.__version__))
        self._model = model
        self._is_module = isinstance(model, torch.nn.Module)
        self._roots = reachable(model, torch.nn.Module)
        self._in_use = self._roots
        """The models that actually run. A callable may refer to others, perhaps on another device."""
        self._optimizers = list(reachable(model, torch.optim.Optimizer).values())
        self._schedulers = list(reachable(model, torch.optim.lr_scheduler.LRScheduler).values())

    @classmethod
    def of(cls, model: Any) -> Self | None:
        defers_its_work = inspect.iscoroutinefunction(model) or inspect.isgeneratorfunction(model)
        runs = callable(model) and not defers_its_work and not isinstance(model, type)
        return cls(model) if runs and "torch" in sys.modules else None

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        import torch

        if torch.autograd._profiler_enabled():
            raise InputError("A profiler is running, and would slow the timing. Stop it first.")
        # Tensors that a model caches under inference_mode could not be used in training afterwards.
        gradients = torch.no_grad() if self._is_module else nullcontext()
        with restored(self._roots.values(), self._optimizers, self._schedulers), gradients:
            if self._is_module and hasattr(self._model, "training"):  # A frozen one has no mode.
                with suppress(NotImplementedError):  # torch.export fixes the mode of its modules.
                    self._model.eval()
            yield

    def step(self, inputs: Any) -> Callable[[], Any]:
        if isinstance(inputs, Mapping) and not self._takes_as_one_argument(inputs):
            return partial(self._model, **inputs)
        return partial(self._model, *inputs if isinstance(inputs, tuple) else [inputs])

    def setup(self, inputs: Any) -> Setup:
        import torch

        tensors = self._tensors(inputs)
        gpus = [each.device for each in tensors if each.device.type not in ("cpu", "meta")]
        sizes: Counter[Any] = Counter()
        for tensor in self._tensors(()) or tensors:
            sizes[tensor.dtype] += tensor.numel()
        precisions = (precision_named(str(dtype)) for dtype, _ in sizes.most_common())
        return Setup(
            dtype=next(filter(None, precisions), None),
            threads=torch.get_num_threads(),
            gpus=sorted(set(map(_gpu_index, gpus))),
        )

    def profile(self, inputs: Any, steps: int) -> Profiled:
        step = self.step(inputs)
        survey = profiling.survey(step)
        if not survey.has_operators:
            if not self._roots and not self._tensors(inputs):
                raise InputError("model ran no PyTorch operator. Time it with `measure`.")
            raise NoProfileError("it ran no PyTorch operator")
        # Hooks would make compiled code compile again, into something other than what was timed.
        if not survey.is_compiled and len(self._roots) > 1:
            self._in_use = called_by(step, self._roots) or self._roots
        paths = {} if survey.is_compiled else module_paths(self._in_use)
        return Profiled(profiling.profile(step, steps, paths), survey.peak(self._tensors(inputs)))

    def says_out_of_memory(self, error: BaseException) -> bool:
        return isinstance(error, RuntimeError) and (
            type(error).__name__ == "OutOfMemoryError" or bool(_OUT_OF_MEMORY.search(str(error)))
        )

    def release_memory(self) -> None:
        import torch

        torch.cuda.empty_cache()  # It does nothing unless CUDA has been started.

    def _tensors(self, inputs: Any) -> list[Any]:
        """The weights, buffers and inputs."""
        held = [weights_of(root) for root in self._in_use.values()]
        return list(tensors_in([held, inputs]))

    def _takes_as_one_argument(self, inputs: Mapping[str, Any]) -> bool:
        """Whether the model has one required parameter that no key names, as in `forward(features)`."""
        try:
            signature = inspect.signature(self._model.forward if self._is_module else self._model)
            signature.bind(inputs)
        except (TypeError, ValueError):
            return False
        try:
            signature.bind(**inputs)
        except TypeError:
            return not signature.parameters.keys() & inputs.keys()
        return False


def _gpu_index(device: Any) -> int:
    """The device's index among all the machine's GPUs, which may be from several vendors."""
    import torch

    platforms = {"cuda": "rocm" if torch.version.hip else "cuda", "mps": "metal"}
    return int(
        first_indexes().get(platforms.get(device.type, device.type), 0) + (device.index or 0)
    )
