"""Turning the ids, outputs and labels that benchmark code passes into arrays, or refusing them."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Set, Sized
from itertools import islice
from typing import Any

import numpy as np

from evaluation.errors import InputError
from evaluation.model import values

MAX_INPUTS = 1_000_000
MAX_BYTES = 2**29
"""The size limit for one evaluation's outputs, ids and labels together."""

_OUTPUTS = (
    "a class index for each id (1-D integers), or a row of scores or an embedding (2-D floats)"
)


def checked(ids: Any, outputs: Any, labels: Any) -> tuple[list[str], Any, list[int] | None]:
    """Validates and converts ids, outputs and labels.

    The returned outputs are contiguous and little-endian, and may share memory with what was given.
    """
    ids, outputs = checked_ids(ids), checked_outputs(outputs)
    if len(outputs) != len(ids):
        raise InputError(f"Predictions have {len(ids):,} ids and {len(outputs):,} outputs")
    if labels is None:
        return ids, outputs, None
    labels = checked_labels(labels, ids)
    if outputs.ndim == 2 and labels.max() >= (classes := outputs.shape[1]):
        at = int(labels.argmax())
        raise InputError(
            f"The label of {ids[at]!r} is {labels[at]}, but the outputs score only the classes "
            f"0 to {classes - 1}"
        )
    return ids, outputs, labels.tolist()


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"Predictions take {math.ceil(size / 2**20):,} MiB or more; the limit is "
            f"{MAX_BYTES // 2**20} MiB. Record fewer inputs, float16 outputs or class indexes."
        )


def checked_ids(given: Any) -> list[str]:
    is_ordered = isinstance(given, Iterable) and not isinstance(
        given, str | bytes | set | frozenset
    )
    if not is_ordered or getattr(given, "ndim", 1) != 1:
        values.refuse("ids", "a list with a name or number for each input", given)
    _check_count(len(given) if isinstance(given, Sized) else 0)
    listed = list(islice(values.plain(given), MAX_INPUTS + 1))
    _check_count(len(listed))
    if not (ids := [values.text("Each of ids", each) for each in listed]):
        raise InputError("Predictions need at least one input, and ids is empty")
    if len(set(ids)) < len(ids):
        id, times = Counter(ids).most_common(1)[0]
        raise InputError(f"ids has {id!r} {times} times; each input needs an id of its own")
    return ids


def checked_outputs(given: Any) -> Any:
    outputs = _array("outputs", given)
    kind, shape = outputs.dtype.kind, outputs.shape
    if len(shape) == 1 and kind in "iub":
        return np.ascontiguousarray(outputs, "<i8")
    if len(shape) == 2 and kind == "f" and shape[1]:
        return np.ascontiguousarray(outputs, f"<f{min(outputs.itemsize, 8)}")
    # Rows of integers are refused because they may be the best few classes just as well as scores.
    raise InputError(f"outputs must be {_OUTPUTS}, not {outputs.dtype} of shape {list(shape)}")


def checked_labels(given: Any, ids: list[str]) -> Any:
    labels = _array("labels", given)
    if labels.ndim != 1 or labels.dtype.kind not in "iub":
        raise InputError(
            "labels must be a class index for each id (1-D integers), "
            f"not {labels.dtype} of shape {list(labels.shape)}"
        )
    if len(labels) != len(ids):
        raise InputError(f"Predictions have {len(ids):,} ids and {len(labels):,} labels")
    if (labels := labels.astype(np.int64)).min() < 0:
        at = int(labels.argmin())
        raise InputError(
            f"The label of {ids[at]!r} is {labels[at]}, but classes start at 0. Leave out the "
            "inputs that have no label."
        )
    return labels


def as_numpy(given: Any) -> Any:
    """Converts a NumPy, PyTorch, JAX or CuPy value. Floats that NumPy lacks become float32."""
    if hasattr(given, "detach"):
        given = given.detach().cpu()
        is_in_numpy = str(given.dtype) in ("torch.float16", "torch.float32", "torch.float64")
        widened = given.float() if given.is_floating_point() and not is_in_numpy else given
        return widened.numpy(force=True)
    array = np.asarray(
        given.get()
        if hasattr(given, "__cuda_array_interface__") and hasattr(given, "get")
        else given
    )
    return array.astype(np.float32) if array.dtype.name.startswith(("bfloat", "float8")) else array


def _array(field: str, given: Any) -> Any:
    if isinstance(given, Mapping | Set | str | bytes):
        values.refuse(field, "an array, a tensor or a list", given)
    # The size is checked first, since converting what is too large could exhaust the memory.
    check_size(_least_bytes(given))
    if is_list := isinstance(given, list | tuple):
        _check_count(len(given))
        lengths = list(map(_length, given))
        if (at := next((i for i, n in enumerate(lengths) if n != lengths[0]), None)) is not None:
            first, other = (
                "one number" if n is None else f"a row of {n:,}" for n in (lengths[0], lengths[at])
            )
            raise InputError(f"{field} are ragged: item 0 is {first}, and item {at} is {other}")
    try:
        return as_numpy(
            [as_numpy(x) if hasattr(x, "shape") else x for x in given] if is_list else given
        )
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{field} cannot be read as an array: {error}") from None


def _least_bytes(given: Any) -> int:
    if hasattr(given, "shape"):
        return int(math.prod(given.shape) * getattr(getattr(given, "dtype", None), "itemsize", 1))
    if isinstance(given, list | tuple | range):
        return len(given) * _least_bytes(given[0]) if given else 0
    return 8


def _length(item: Any) -> int | None:
    dimensions: int = getattr(item, "ndim", 0)
    return len(item) if dimensions or isinstance(item, list | tuple) else None


def _check_count(count: int) -> None:
    if count > MAX_INPUTS:
        raise InputError(f"Predictions have more than the limit of {MAX_INPUTS:,} inputs")
