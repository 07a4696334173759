"""Two sets of predictions, lined up on the ids that they share."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluation.model.predictions import Predictions

Array = NDArray[Any]
_CELLS_AT_ONCE = 250_000


class Answers:
    """One side's outputs for the shared inputs, in the order that both sides have in common."""

    def __init__(self, predictions: Predictions, rows: Array) -> None:
        self.predictions, self.rows = predictions, rows
        self._outputs: Array = predictions.outputs
        self.width: int | None = self._outputs.shape[1] if self._outputs.ndim == 2 else None
        """The number of values in each output, or `None` for class indexes."""
        labels = predictions.labels
        self.labels: Array | None = None if labels is None else labels[rows]

    @cached_property
    def classes(self) -> Array:
        """The class that each output names. Where it `has_nan` that means nothing."""
        chosen: Array = self._outputs.argmax(axis=1) if self.width else self._outputs
        return chosen[self.rows]

    @cached_property
    def has_nan(self) -> Array:
        if not self.width:
            return np.zeros(len(self.rows), bool)
        # NumPy takes a NaN for the largest value, so only that one needs to be looked at. An
        # overflow counts too, but not a class that is masked with minus infinity.
        return ~np.isfinite(self._outputs[self.rows, self.classes])

    @cached_property
    def label_ranks(self) -> Array:
        """The label ranks of all this side's inputs, in its own order, and not only the shared ones."""
        ranks: Array = self.predictions.label_ranks()
        return ranks

    def slices(self) -> Iterator[Array]:
        """Yields the outputs as float64 copies, in slices small enough to stay in the CPU's cache."""
        size = max(1, _CELLS_AT_ONCE // (self.width or 1))
        for start in range(0, len(self.rows), size):
            yield self._outputs[self.rows[start : start + size]].astype(np.float64, copy=False)


class Joined:
    """The predictions of two sides, lined up by id.

    If there is an `obstacle`, only that and `remarks` may be read.
    """

    def __init__(self, base: Predictions, target: Predictions) -> None:
        places = {id: place for place, id in enumerate(target.ids)}
        found = np.array([places.get(id, -1) for id in base.ids], np.int64)
        shared = np.flatnonzero(found >= 0)
        self.base, self.target = Answers(base, shared), Answers(target, found[shared])
        self.count = len(shared)
        self.labels = self.target.labels if self.base.labels is None else self.base.labels
        self.are_both_labelled = self.base.labels is not None and self.target.labels is not None
        self.is_relabelled: Array = np.zeros(self.count, bool)
        if self.are_both_labelled:
            self.is_relabelled = np.asarray(self.base.labels != self.target.labels)
        self.has_vectors = bool(self.base.width and self.target.width)
        self.are_embeddings = self.has_vectors and self.labels is None
        """Scores without labels cannot be told from embeddings, and are treated as those."""

    @cached_property
    def obstacle(self) -> str | None:
        """Why the outputs cannot be compared."""
        old, new = self.base, self.target
        if not self.count:
            return "the sides saw different inputs: no id is in both"
        if 1 in (old.width, new.width):
            return "one value for each input has no class and no direction; record [1 - p, p]"
        if old.has_nan.all():
            return "every output of the base is NaN or infinite"
        if self.has_vectors and old.width != new.width:
            return f"outputs of {old.width:,} values cannot be compared with {new.width:,}"
        for scores, indexes in ((old, new), (new, old)):
            if scores.width and not indexes.width and indexes.classes.max() >= scores.width:
                return f"class {indexes.classes.max()} is not among {scores.width:,} scores"
        if 2 * (relabelled := int(self.is_relabelled.sum())) > self.count:
            return (
                f"the labels differ for {relabelled:,} of {self.count:,} inputs, "
                "so the ids do not name the same inputs"
            )
        return None

    @property
    def remarks(self) -> list[str]:
        """How the inputs and labels of the two sides differ."""
        sides = {"base": self.base, "target": self.target}
        alone = [
            f"{count:,} only in the {name}"
            for name, side in sides.items()
            if (count := len(side.predictions) - self.count)
        ]
        told = [f"the sides saw different inputs: {' and '.join(alone)}"] if alone else []
        if relabelled := int(self.is_relabelled.sum()):
            told.append(f"the labels differ for {relabelled:,}, which top-1 and top-5 leave out")
        if self.labels is not None and not self.are_both_labelled:
            told.append("only one side has labels")
        return told

    @cached_property
    def has_nan(self) -> Array:
        either: Array = self.base.has_nan | self.target.has_nan
        return either

    @cached_property
    def is_same_answer(self) -> Array:
        same: Array = (self.base.classes == self.target.classes) & ~self.has_nan
        return same

    @cached_property
    def distances(self) -> tuple[Array, Array]:
        """Each input's cosine and largest difference. They are NaN where they have no value."""
        if not self.has_vectors:
            return np.full(self.count, np.nan), np.full(self.count, np.nan)
        with np.errstate(all="ignore"):
            found = list(map(_distances, self.base.slices(), self.target.slices()))
        cosines, differences = map(np.concatenate, zip(*found, strict=True))
        return cosines, differences

    @property
    def agreement(self) -> Array:
        """For each input, the cosine of embeddings or whether the answers are equal. A NaN gives 0."""
        return np.nan_to_num(self.distances[0]) if self.are_embeddings else self.is_same_answer


def _distances(old: Array, new: Array) -> tuple[Array, Array]:
    if (is_infinite := np.isinf(old)).any():
        # A class that both sides mask with an infinite score is no difference between them.
        is_masked = is_infinite & (old == new)
        old[is_masked] = new[is_masked] = 0
    lengths = np.sqrt(np.einsum("ij,ij->i", old, old)) * np.sqrt(np.einsum("ij,ij->i", new, new))
    cosine = np.where(lengths == 0, 0, np.einsum("ij,ij->i", old, new) / lengths).clip(-1, 1)
    difference = np.abs(old - new).max(axis=1)
    return np.where(difference == 0, 1, cosine), difference
