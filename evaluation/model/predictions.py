"""What a model answered for each input.

Predictions are one immutable run of bytes: the length of a header, the header (ids, labels, dtype
and shape), and the outputs in row order. Storing and dumping them therefore needs no NumPy.
"""

import math
import struct
import zlib
from collections.abc import Callable, Collection
from typing import Any, Literal, Self

import msgspec

from evaluation.errors import DamagedError, InputError
from evaluation.model import values
from evaluation.model.metric import Metric, Reported

TOPS = {"top1": 1, "top5": 5}
"""The accuracy metrics that are computed from labels, each with its k in top-k."""

_LENGTH = struct.Struct("<Q")
_ALIGNMENT = 64
_SAMPLED_BYTES = 2**16
_SCORES_AT_ONCE = 2**20


class _Header(msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    ids: list[str]
    labels: list[int] | None = None
    dtype: Literal["int64", "float16", "float32", "float64"]
    shape: list[int]


class Predictions:
    """An output for each id: a class index, or a row of class scores or an embedding.

    `labels` are the indexes of the right classes. Everything is copied. Predictions from a store
    are fetched when they are first read.
    """

    __slots__ = ("_content",)
    _content: bytes | Callable[[], bytes]
    """The bytes, or a function that fetches them in their packed form."""

    def __init__(self, ids: Any, outputs: Any, labels: Any = None) -> None:
        from evaluation.model import prediction_arrays

        ids, outputs, labels = prediction_arrays.checked(ids, outputs, labels)
        header = msgspec.msgpack.encode(
            _Header(ids=ids, labels=labels, dtype=outputs.dtype.name, shape=list(outputs.shape))
        )
        prediction_arrays.check_size(len(header) + outputs.nbytes)
        start = _LENGTH.pack(len(header)) + header
        self._content = b"".join([start, bytes(-len(start) % _ALIGNMENT), outputs.data])

    @classmethod
    def from_packed(cls, packed: bytes | Callable[[], bytes]) -> Self:
        predictions = object.__new__(cls)
        predictions._content = packed if callable(packed) else zlib.decompress(packed)
        return predictions

    @classmethod
    def from_members(cls, members: Any) -> Self:
        """From the portable form, in which `outputs` is base64 or plain lists."""
        names = {*_Header.__struct_fields__, "outputs"}
        if not isinstance(members, dict) or not {"ids", "outputs"} <= members.keys() <= names:
            values.refuse("predictions", "an object with ids, outputs and perhaps labels", members)
        outputs = members["outputs"]
        if isinstance(outputs, str) or members.keys() & {"dtype", "shape"}:
            try:
                described = {name: it for name, it in members.items() if name != "outputs"}
                header = msgspec.convert(described, _Header)
                outputs = _array(header, msgspec.convert(outputs, bytes))
            except ValueError as error:
                raise InputError(
                    f"predictions need outputs in base64 that fit their dtype and shape: {error}"
                ) from None
        return cls(members["ids"], outputs, members.get("labels"))

    @property
    def ids(self) -> list[str]:
        return self._header().ids

    @property
    def outputs(self) -> Any:
        """A read-only NumPy array: 1-D integers, or 2-D floats with a row for each id."""
        return _array(self._header(), self._output_bytes())

    @property
    def labels(self) -> Any:
        """A NumPy array of integers, or `None`."""
        import numpy as np

        labels = self._header().labels
        return None if labels is None else np.array(labels, np.int64)

    def label_ranks(self) -> Any:
        """For each input, how many classes come before the right one, or `None` without labels.

        Of equal scores the first class wins, as with `argmax`. The rank is infinite for a wrong
        class index, and for a row that holds a NaN.
        """
        import numpy as np

        outputs, labels = self.outputs, self.labels
        if labels is None:
            return None
        if outputs.ndim == 1:
            return np.where(outputs == labels, 0.0, math.inf)
        ranks, classes = np.empty(len(labels)), np.arange(outputs.shape[1])
        step = max(1, _SCORES_AT_ONCE // len(classes))
        for start in range(0, len(labels), step):
            scores, right = outputs[start : start + step], labels[start : start + step, None]
            own = np.take_along_axis(scores, right, 1)
            ahead = ((scores > own) | ((scores == own) & (classes < right))).sum(1)
            ranks[start : start + step] = np.where(np.isnan(scores).any(1), math.inf, ahead)
        return ranks

    def accuracy_metrics(self, except_for: Collection[str] = ()) -> list[Metric]:
        """With labels, `top1`, and `top5` for scores of more than five classes, as fractions."""
        header = self._header()
        count, classes = header.shape[0], math.prod(header.shape[1:])
        tops = {name: top for name, top in TOPS.items() if top == 1 or top < classes}
        wanted = {name: top for name, top in tops.items() if name not in except_for}
        if header.labels is None or not wanted:
            return []
        ranks = self.label_ranks()
        return [
            Metric(name, reported=Reported(value=int((ranks < top).sum()) / count, count=count))
            for name, top in wanted.items()
        ]

    def fetch(self) -> bytes:
        """Reads them from their store now, if that has not happened yet, and returns their bytes."""
        if callable(content := self._content):
            try:
                self._content = content = zlib.decompress(content())
            except zlib.error as error:
                raise DamagedError(
                    f"An evaluation's predictions are damaged ({error}). Loading it from a backup "
                    "repairs it."
                ) from None
        return content

    @property
    def packed(self) -> bytes:
        """The bytes as a zlib stream.

        They are compressed only if a sample shrinks well, since most floats hardly do and
        compressing takes seconds.
        """
        content = self.fetch()
        sample = content[-_SAMPLED_BYTES:]
        shrinks = len(zlib.compress(sample, 1)) < 0.75 * len(sample)
        return zlib.compress(content, 1 if shrinks else 0)

    def members(self) -> dict[str, Any]:
        """The members of the portable form. The JSON encoder writes `outputs` as base64."""
        return {**msgspec.to_builtins(self._header()), "outputs": self._output_bytes()}

    def _header_end(self) -> int:
        return _LENGTH.size + int(_LENGTH.unpack_from(self.fetch())[0])

    def _header(self) -> _Header:
        encoded = memoryview(self.fetch())[_LENGTH.size : self._header_end()]
        return msgspec.msgpack.decode(encoded, type=_Header)

    def _output_bytes(self) -> memoryview:
        end = self._header_end()
        return memoryview(self.fetch())[end + -end % _ALIGNMENT :]

    def __len__(self) -> int:
        return self._header().shape[0]

    def __bool__(self) -> bool:
        """Always true, so that a truth test does not fetch the predictions through `__len__`."""
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Predictions) and self.fetch() == other.fetch()

    def __hash__(self) -> int:
        return hash(Predictions)

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictions.from_packed, (self.packed,)

    def __repr__(self) -> str:
        return "<Predictions>"


def _array(header: _Header, data: bytes | memoryview) -> Any:
    import numpy as np

    return np.frombuffer(data, np.dtype(header.dtype).newbyteorder("<")).reshape(header.shape)
