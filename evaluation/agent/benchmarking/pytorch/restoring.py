"""Putting modules and optimizers back as they were."""

import copy
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from evaluation.agent.benchmarking.pytorch.finding import tensors_in
from machine import probe


@contextmanager
def restored(
    roots: Iterable[Any], optimizers: Sequence[Any], schedulers: Sequence[Any]
) -> Iterator[None]:
    """On exit, restores each module's mode, weights, buffers and gradients.

    It also restores the state of the optimizers and schedulers.
    """
    modules = list({id(each): each for root in roots for each in root.modules()}.values())
    tables = [table for each in modules for table in (each._parameters, each._buffers)]
    entries = [(table, name, tensor) for table in tables for name, tensor in table.items()]
    held = [[tensor for *_, tensor in entries], [each.param_groups for each in optimizers]]
    tensors = list({id(each): each for each in tensors_in(held) if not each.is_meta}.values())
    leaves = [each for each in tensors if each.is_leaf]
    gradients = [each.grad for each in leaves if each.grad is not None]
    # These run in reverse. The modes come first, since `train` may itself change weights.
    with ExitStack() as undo:
        for each in (*optimizers, *schedulers):
            undo.callback(each.load_state_dict, copy.deepcopy(each.state_dict()))
        for leaf in leaves:
            undo.callback(_set_gradient, leaf, leaf.grad, leaf.requires_grad)
        undo.enter_context(_values_restored([*tensors, *gradients]))
        undo.callback(_put_back, entries)
        # A frozen TorchScript module has no mode.
        undo.callback(_set_modes, [(m, m.training) for m in modules if hasattr(m, "training")])
        yield


def _set_modes(modes: list[tuple[Any, bool]]) -> None:
    """Restores each module's training mode.

    `train` also sets a module's children, so a second pass corrects any that a later parent
    overwrote.
    """
    for module, was_training in modes:
        if module.training != was_training:
            module.train(was_training)
    for module, was_training in modes:
        module.training = was_training


def _put_back(entries: list[tuple[Any, str, Any]]) -> None:
    """Puts back tensors that a module replaced, as in `self.count = self.count + 1`."""
    for table, name, tensor in entries:
        if name not in table or table[name] is not tensor:
            table[name] = tensor


def _set_gradient(tensor: Any, gradient: Any, is_required: bool) -> None:
    if tensor.requires_grad != is_required:
        tensor.requires_grad = is_required
    tensor.grad = gradient


@contextmanager
def _values_restored(tensors: list[Any]) -> Iterator[None]:
    """Restores the tensors' values on exit.

    The copies are kept off the GPU, and go to a file if they would crowd the host's memory.
    """
    import torch

    originals = [each.detach() for each in tensors]
    free = min(psutil.virtual_memory().available, probe().memory_limit or float("inf"))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, ExitStack() as undo:
        if sum(each.numel() * each.element_size() for each in originals) < free / 4:
            copies = [each.to("cpu", copy=True) for each in originals]
        else:
            torch.save(originals, path := Path(folder, "weights.pt"))
            copies = torch.load(path, map_location="cpu", mmap=True, weights_only=False)
        for restoring in zip(tensors, originals, copies, strict=True):
            undo.callback(_set_value, *restoring)
        yield


def _set_value(tensor: Any, original: Any, saved: Any) -> None:
    """Restores a tensor's value only if it changed, since weights may be mapped from a file."""
    import torch

    with suppress(NotImplementedError):  # Sparse tensors cannot be compared.
        now = tensor.detach().cpu()
        if (now.dtype, now.shape) == (saved.dtype, saved.shape) and (
            now.equal(saved) or ((now == saved) | (now.isnan() & saved.isnan())).all()
        ):
            return
    with torch.inference_mode(tensor.is_inference()):
        tensor.data = original
        tensor.data.copy_(saved)
