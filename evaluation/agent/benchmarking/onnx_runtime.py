"""Running an ONNX Runtime session.

Profiling is chosen when a session is made and cannot be started later. So each profile comes from a
twin: a new session of the same model, with the same options and providers.
"""

import gc
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

import msgspec
import psutil

from evaluation.agent.benchmarking.runner import NoProfileError, Profiled, Runner, Setup
from evaluation.errors import InputError
from evaluation.model.keys import Framework
from evaluation.model.profiles import profile_reader
from evaluation.model.profiles.providers import is_gpu_provider
from machine import probe
from machine.precisions import precision_named

_OUT_OF_MEMORY = re.compile(
    r"\[ONNXRuntimeError\].*(failed to allocate memory|bad[_ ]alloc|out of memory|_ALLOC_FAILED"
    r"|is smaller than requested bytes|E_OUTOFMEMORY)",
    re.IGNORECASE | re.DOTALL,
)
# The first run grows the arena, and the second lays out the memory pattern that later ones use.
_WARMUP_RUNS = 2


class OnnxRuntimeRunner(Runner):
    def __init__(self, session: Any) -> None:
        self.framework = Framework("onnxruntime", sys.modules["onnxruntime"].__version__)
        self._session = self._timed = session

    @classmethod
    def of(cls, model: Any) -> Self | None:
        onnxruntime = sys.modules.get("onnxruntime")
        is_session = onnxruntime and isinstance(model, onnxruntime.InferenceSession)
        return cls(model) if is_session else None

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        if self._session.get_session_options().enable_profiling:
            try:
                self._timed = self._twin(enable_profiling=False)
            except NoProfileError as error:
                raise InputError(
                    f"The session cannot be timed without its profiler: {error}"
                ) from None
        try:
            yield
        finally:
            self._timed = self._session

    def step(self, inputs: Any) -> Callable[[], Any]:
        return partial(self._timed.run, None, self._feed(inputs))

    def output_names(self) -> list[str]:
        return [each.name for each in self._session.get_outputs()]

    def setup(self, inputs: Any) -> Setup:
        session = self._session
        types = (each.type for each in [*session.get_inputs(), *session.get_outputs()])
        floats = (
            name.removeprefix("tensor(").rstrip(")")
            for name in types
            if "float" in name or "double" in name
        )
        providers = filter(is_gpu_provider, session.get_providers())
        options = session.get_provider_options()
        return Setup(
            dtype=next(filter(None, map(precision_named, floats)), None),
            # Zero asks for a thread on each physical core.
            threads=session.get_session_options().intra_op_num_threads or probe().physical_cores,
            gpus=sorted({int(options.get(each, {}).get("device_id", 0)) for each in providers}),
        )

    def profile(self, inputs: Any, steps: int) -> Profiled:
        feed = self._feed(inputs)
        with tempfile.TemporaryDirectory() as folder:
            before = _heap_in_use()
            twin = self._twin(enable_profiling=True, profile_file_prefix=str(Path(folder, "twin")))
            try:
                twin.run(None, feed)
                held = _heap_in_use() - before
                for _ in range(_WARMUP_RUNS - 1 + steps):
                    twin.run(None, feed)
            finally:
                path = Path(twin.end_profiling())
            _drop_warmup(path)
            # An arena never shrinks, so what the twin holds after a run is the most that it held.
            is_in_arena = twin.get_session_options().enable_cpu_mem_arena
            is_peak = held > 0 and is_in_arena and not self.setup(inputs).gpus
            return Profiled(profile_reader.read(path), held if is_peak else None)

    def says_out_of_memory(self, error: BaseException) -> bool:
        return bool(_OUT_OF_MEMORY.search(str(error)))

    def release_memory(self) -> None:
        """Does nothing, since a session keeps its arena for as long as it lives, and reuses it."""

    def _feed(self, inputs: Any) -> dict[str, Any]:
        names = [each.name for each in self._session.get_inputs()]
        if isinstance(inputs, Mapping):
            # A tokenizer also gives inputs, such as token_type_ids, that an export may not take.
            names += [each.name for each in self._session.get_overridable_initializers()]
            return {name: _array(inputs[name]) for name in names if name in inputs}
        listed = inputs if isinstance(inputs, tuple | list) else [inputs]
        if len(listed) != len(names):
            raise InputError(f"The session takes the inputs {names}, but was given {len(listed)}.")
        return dict(zip(names, map(_array, listed), strict=True))

    def _twin(self, **changes: Any) -> Any:
        session = self._session
        source = session._model_path or session._model_bytes
        if not source or (session._model_path and not Path(source).exists()):
            raise NoProfileError(f"the session's model is no longer at {source or 'hand'}")
        # Only the object that the session was made with has its custom operators. Its owner may have
        # changed it since, for another session, so the settings come from this session's own copy.
        in_use = session.get_session_options()
        options = session._sess_options_initial or in_use
        settings = _settings(in_use) | {"optimized_model_filepath": ""} | changes
        providers, provider_options = session.get_providers(), session.get_provider_options()
        with _changed(options, settings):
            return sys.modules["onnxruntime"].InferenceSession(
                source, options, [(each, provider_options.get(each, {})) for each in providers]
            )


def _array(given: Any) -> Any:
    """Converts a PyTorch tensor to NumPy in advance, so that the conversion is not timed."""
    return given.numpy(force=True) if hasattr(given, "detach") else given


def _settings(options: Any) -> dict[str, Any]:
    names = (name for name, each in vars(type(options)).items() if getattr(each, "fset", None))
    return {name: getattr(options, name) for name in names}


@contextmanager
def _changed(options: Any, settings: dict[str, Any]) -> Iterator[None]:
    """Session options cannot be copied, so they are changed and then put back."""
    before = _settings(options)
    try:
        for name, value in settings.items():
            setattr(options, name, value)
        yield
    finally:
        for name, value in before.items():
            setattr(options, name, value)


def _heap_in_use() -> int:
    """The bytes that `malloc` has given out, or 0 where the C library does not say, as on musl."""
    if not hasattr(psutil, "heap_info"):
        return 0
    gc.collect()
    heap = psutil.heap_info()
    return int(heap.heap_used + heap.mmap_used)


def _drop_warmup(path: Path) -> None:
    events = msgspec.json.decode(path.read_bytes())
    starts = sorted(event["ts"] for event in events if event["name"] == "model_run")
    if len(starts) <= _WARMUP_RUNS:
        raise NoProfileError("the model has more nodes than ONNX Runtime's profiler keeps")
    path.write_bytes(msgspec.json.encode([e for e in events if e["ts"] >= starts[_WARMUP_RUNS]]))
