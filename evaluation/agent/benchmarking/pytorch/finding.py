"""Finding the modules that a callable uses, and the tensors among its inputs."""

import dis
import inspect
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType
from typing import Any

# Far enough for a function that calls a method of an object that keeps its models in a list.
_DEEPEST = 4
_LONGEST_COLLECTION = 100


def reachable(model: Any, kind: type) -> dict[str, Any]:
    """The objects of this kind that `model` is or refers to, by the names of their variables."""
    import torch

    found: dict[str, Any] = {}
    seen, waiting = {}, deque([("", model, 0)])
    while waiting:
        name, each, depth = waiting.popleft()
        if id(each) in seen:
            continue
        seen[id(each)] = each  # Kept alive, so that no other object gets its id.
        if isinstance(each, kind):
            found[f"{name}_{len(found)}" if name in found else name] = each
        elif depth < _DEEPEST and not isinstance(each, torch.nn.Module | torch.Tensor):
            waiting.extend((key, inner, depth + 1) for key, inner in _referred_to(name, each))
    return found


def called_by(step: Callable[[], object], roots: Mapping[str, Any]) -> dict[str, Any]:
    """Runs the step once, and returns the models in `roots` of which any module was called."""
    from torch.nn.modules.module import register_module_forward_pre_hook

    called: set[int] = set()
    with register_module_forward_pre_hook(lambda module, inputs: called.add(id(module))):
        step()
    return {name: root for name, root in roots.items() if called & set(map(id, root.modules()))}


def module_paths(roots: Mapping[str, Any]) -> dict[int, str]:
    """The dotted path of each module, by its id.

    With several models, each path starts with the name of its model's variable.
    """
    inner = {id(each) for root in roots.values() for each in root.modules() if each is not root}
    outermost = {name: root for name, root in roots.items() if id(root) not in inner}
    return {
        id(module): path
        for name, root in outermost.items()
        for path, module in root.named_modules(prefix=name if len(outermost) > 1 else "")
        if path
    }


def weights_of(root: Any) -> list[Any]:
    """Parameters, buffers, and the weights that quantized layers keep packed behind a method."""
    packed = (
        getattr(each, "weight", None) for each in root.modules() if hasattr(each, "_packed_params")
    )
    return [
        *root.parameters(),
        *root.buffers(),
        *(each() for each in packed if inspect.ismethod(each)),
    ]


def tensors_in(value: Any) -> Iterator[Any]:
    import torch

    if isinstance(value, torch.Tensor):
        if not torch.nn.parameter.is_lazy(value):
            yield value
    elif isinstance(value, Mapping | tuple | list):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from tensors_in(each)


def _referred_to(name: str, each: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(each, FunctionType):
        yield from _variables(each)
    elif inspect.ismethod(each):
        yield from [(name, each.__self__), (name, each.__func__)]
    elif isinstance(each, partial):
        yield from ((name, inner) for inner in (each.func, *each.args))
        yield from each.keywords.items()
    elif isinstance(each, dict | list | tuple):
        if len(each) <= _LONGEST_COLLECTION:
            items = each.items() if isinstance(each, dict) else enumerate(each)
            yield from ((f"{name}.{key}", inner) for key, inner in items)
    elif not inspect.ismodule(each) and not isinstance(each, type):
        yield from getattr(each, "__dict__", {}).items()


def _variables(function: FunctionType) -> Iterator[tuple[str, Any]]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            yield name, cell.cell_contents
    yield from (("default", each) for each in function.__defaults__ or ())
    names = dict.fromkeys(_global_names(function.__code__))
    yield from (
        (name, function.__globals__[name]) for name in names if name in function.__globals__
    )


def _global_names(code: CodeType) -> Iterator[str]:
    """The global names that a function uses, including in nested functions and comprehensions."""
    yield from (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _global_names(inner)
