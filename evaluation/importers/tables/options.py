"""Columns that only a person can have set: a model's shape, a hyperparameter or a switch.

A `length` or a number of `steps` may have been measured, so where it stands matters. An option is a
setting wherever it stands. Its values must still suit it, since a measurement that is taken for a
setting keeps the next run from pairing with this one.
"""

import re

from evaluation.importers.tables import shapes
from evaluation.importers.tables.columns import Column
from evaluation.importers.tables.headings import is_measured, nouns_of

# Each is matched against the whole heading, as lower-case words.
_IS_WHOLE_NUMBER = re.compile(
    r"(.* )?(dims?|heads|channels|classes|experts|resolution|fewshot|shots?|gpus? layers|opset|accum"
    r"|accumulation steps|(img|image|input|crop|patch|hidden|intermediate|embed(ding)?|vocab) size"
    r"|(split|top|lora|block|tile|filter|kernel|pad|stride) ?[mnkrhw])"
    r"|d (model|ff|head)|ld[abcd]|inc[xy]|best of|zero stage|[wa] ?bits|mbs|gbs|ppn|nlist|n embd|imgsz"
    r"|n ?[xyz]"
).fullmatch
_IS_HYPERPARAMETER = re.compile(
    r"(.* )?(decay|momentum|smoothing|burstiness|(top|min) p|(guidance|cfg) scale|compute capability"
    r"|mem fraction static|(repetition|length|presence|frequency) penalty"
    r"|(learning|dropout|spawn|warmup|mask|mlp|aspect|range|prune|pruning) (rate|ratio|prob))"
).fullmatch
# As 71 or 0.83, these were measured on a GPU.
_IS_FRACTION = re.compile(r"temperature|gpu memory utilization").fullmatch
_IS_SWITCH = re.compile(r"(use|enable|disable|allow|force|with) .*|.* enabled").fullmatch
# A run is given its GPUs, whereas the cores or the memory that it used were measured.
_IS_DEVICE_COUNT = re.compile(r"((n|num) )?(gpus|tpus|devices|accelerators) used").fullmatch
# Only a vocabulary is larger, but a file's size in bytes usually is.
_LARGEST = 2**15


def is_option(column: Column) -> bool:
    name = " ".join(nouns_of(column.heading))
    if _IS_SWITCH(name):
        return bool(column.numbers) and set(column.numbers) <= {0, 1} and column.hint != "result"
    if _IS_DEVICE_COUNT(name):
        return column.is_whole
    if is_measured(column.heading):
        return False
    if _IS_WHOLE_NUMBER(name):
        return column.is_whole and ("vocab" in name or max(column.numbers) <= _LARGEST)
    if name in ("sample rate", "sampling rate"):  # That of audio, and no throughput.
        return column.is_whole and all(number % 25 == 0 for number in column.numbers)
    if _IS_HYPERPARAMETER(name):
        return bool(column.numbers) and all(map(_is_short, column.numbers))
    if _IS_FRACTION(name):
        numbers = column.numbers
        return bool(numbers) and max(numbers) <= 2 and all(map(shapes.is_plainly_round, numbers))
    return False


def _is_short(number: float) -> bool:
    """Whether it could have been typed, as 7.5 and 2e-5 could. A schedule's 4.9731e-5 was logged."""
    return float(f"{number:.2g}") == number or shapes.is_plainly_round(number)
