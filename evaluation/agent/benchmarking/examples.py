"""Running a model on a set of inputs, to record its predictions."""

import os
import zlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from evaluation.agent.benchmarking.runner import Runner
from evaluation.errors import InputError
from evaluation.model import prediction_arrays, values
from evaluation.model.prediction_arrays import as_numpy
from evaluation.model.predictions import Predictions


class Examples:
    """Inputs to record predictions for, with the indexes of their right classes as `labels`.

    `inputs` is a list, an array or a tensor with one item for each input, or a tuple or dict of
    those. `prepare` makes a batch of a slice of them, as a tokenizer does. `output` is the name or
    position of the output to record, or a function of the model's outputs and the batch.
    """

    def __init__(
        self,
        inputs: Any,
        labels: Any = None,
        *,
        ids: Any = None,
        prepare: Callable[[Any], Any] | None = None,
        output: str | int | Callable[[Any, Any], Any] | None = None,
    ) -> None:
        if not (prepare is None or callable(prepare)):
            values.refuse("prepare", "a function that makes a batch", prepare)
        if not (isinstance(output, str | int | None) or callable(output)):
            values.refuse("output", "a name, a position or a function", output)
        self._inputs, self._prepare, self._output = inputs, prepare, output
        count = _count(inputs)
        self._ids = prediction_arrays.checked_ids(_default_ids(inputs) if ids is None else ids)
        if len(self._ids) != count:
            raise InputError(f"Examples have {count:,} inputs and {len(self._ids):,} ids")
        self._labels = (
            None if labels is None else prediction_arrays.checked_labels(labels, self._ids)
        )

    def predictions(self, runner: Runner, batch_size: int) -> Predictions:
        count = len(self._ids)
        rows: list[Any] = []
        size = min(batch_size, count)
        for done in range(0, count, size):
            # The last batch overlaps the one before, since a model may take only this size.
            start = min(done, count - size)
            batch = _sliced(self._inputs, slice(start, start + size))
            batch = self._prepare(batch) if self._prepare else batch
            outputs = _checked(self._chosen(runner, runner.step(batch)(), batch), size)
            prediction_arrays.check_size(outputs[0].nbytes * count)
            if rows and outputs.shape[1:] != rows[0].shape[1:]:
                raise InputError(
                    f"The outputs are ragged: those of {self._ids[start]!r} have the shape "
                    f"{list(outputs.shape[1:])}, and the first had {list(rows[0].shape[1:])}"
                )
            rows.append(outputs[done - start :].copy())  # The model may use its buffer again.
        return Predictions(self._ids, np.concatenate(rows), self._labels)

    def _chosen(self, runner: Runner, outputs: Any, batch: Any) -> Any:
        if callable(self._output):
            return self._output(outputs, batch)
        if isinstance(outputs, Mapping):
            names, listed = list(outputs), list(outputs.values())
        else:
            names = list(getattr(outputs, "_fields", None) or runner.output_names())
            listed = list(outputs) if isinstance(outputs, tuple | list) else [outputs]
        choice = self._output
        if choice is None:
            choice = 0 if len(listed) == 1 else "logits"
        if choice in names:
            return listed[names.index(choice)]
        if isinstance(choice, int) and -len(listed) <= choice < len(listed):
            return listed[choice]
        raise InputError(
            f"The model's outputs are {names or list(range(len(listed)))}. Give Examples one of "
            "them as output, or a function of the outputs and the batch."
        )


def _checked(chosen: Any, size: int) -> Any:
    if len(shape := list(getattr(chosen, "shape", ()))) > 2:
        raise InputError(
            f"The output has the shape {shape}. Pool it to one row for each input, with a "
            "function such as output=lambda outputs, batch: outputs[0][:, 0]."
        )
    outputs = prediction_arrays.checked_outputs(chosen)
    if len(outputs) != size:
        raise InputError(f"The model gave {len(outputs):,} outputs for a batch of {size:,} inputs")
    return outputs


def _columns(inputs: Any) -> list[Any]:
    if isinstance(inputs, Mapping):
        return [inputs[name] for name in sorted(inputs)]
    return list(inputs) if isinstance(inputs, tuple) else [inputs]


def _count(inputs: Any) -> int:
    columns = _columns(inputs)
    if not columns or not all(isinstance(c, list) or getattr(c, "ndim", 0) for c in columns):
        values.refuse("Examples", "a list, array or tensor, or a tuple or dict of those", inputs)
    if len(counts := sorted(set(map(len, columns)))) > 1:
        raise InputError(f"The parts of the examples differ in length: {counts}")
    return counts[0]


def _sliced(inputs: Any, part: slice) -> Any:
    if isinstance(inputs, Mapping):
        return {name: column[part] for name, column in inputs.items()}
    return tuple(column[part] for column in inputs) if isinstance(inputs, tuple) else inputs[part]


def _default_ids(inputs: Any) -> list[str]:
    """Default ids: the texts or paths themselves, or else each input's position and checksum.

    Positions alone would wrongly pair the inputs of two different sets.
    """
    columns = _columns(inputs)
    if isinstance(inputs, list) and all(isinstance(each, str | os.PathLike) for each in inputs):
        return list(map(str, inputs))
    ids = []
    for position, items in enumerate(zip(*columns, strict=True)):
        checksum = 0
        for array in map(as_numpy, items):
            if array.dtype.hasobject:
                raise InputError("Examples that are not text, paths or arrays need ids")
            checksum = zlib.crc32(array.tobytes(), checksum)
        ids.append(f"{position}-{checksum:08x}")
    return ids
