"""Whether what looks like a unit can be that of the quantity that a name says.

Brackets and suffixes hold other things too: `speedup (d/s)` compares dense with sparse, `Params (B)`
counts billions, and `mAP (B)` is that of boxes. A name that says no quantity takes any unit.
"""

import re

from evaluation.model.vocabulary.words import (
    LOSSES,
    LOWER,
    MEMORY,
    QUALITY_SHARES,
    SIMILARITIES,
    folded,
    word_set,
)
from writers import units

_QUANTITIES = {
    word: quantity
    for quantity, words in {
        "cost": LOWER,
        "size": MEMORY | word_set("size bytes alloc allocs allocated allocations maxrss overhead"),
        "rate": word_set("throughput thrpt tput goodput bandwidth bw busbw algbw"),
        "ratio": word_set("speedup slowdown ratio"),
        "score": QUALITY_SHARES | SIMILARITIES | LOSSES | word_set("ap map map50"),
        "amount": word_set("params param parameters tokens flops macs"),
    }.items()
    for word in words
}
# What follows one of these words says which figure it is, and not what kind.
_ASIDE = re.compile(r" (vs|over|mean|avg|median|min|max|p\d+)\b.*")
_IS_SIZE_OF_MODEL = re.compile(r"(model|params?|parameters?) size").search


def fits(name: str, unit: str) -> bool:
    words = folded(name.replace("mAP", "map"))
    head = next((word for word in reversed(words) if word in _QUANTITIES), "")
    # In `bandwidth_used_mb` and `ratio_kernel_ms`, a later word says what was measured.
    is_last = _ASIDE.sub("", " ".join(words)).endswith(head)
    match _QUANTITIES.get(head):
        case "ratio" if is_last:
            return unit.lower() in ("%", "percent", "x", "×")
        case "score":  # `loss (ms)` and `loss_s` are the time that it took.
            return len(unit) > 1 or unit == "%" or (unit == "s" and head != "ap")
        case "rate" if is_last:  # `bandwidth_gb` names no period. `bw_ms` is a backward pass.
            return units.parse(unit).dimension != "size"
        case "size":
            return unit.upper() != "B" or not _IS_SIZE_OF_MODEL(" ".join(words))
        case "cost" | "amount":
            return unit.upper() != "B"
    return True
