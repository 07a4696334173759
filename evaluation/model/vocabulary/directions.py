"""Which way is better for a figure, from its unit and its name."""

import re
from functools import lru_cache
from typing import Literal

from evaluation.model.vocabulary.measures import PERIODS, TIMES, is_quotient, is_rate, name_and_unit
from evaluation.model.vocabulary.quality import has_two_meanings, quality_direction
from evaluation.model.vocabulary.words import (
    COUNTS,
    FAILURES,
    HIGHER,
    LOWER,
    MERITS,
    OPPOSITES,
    SETTINGS,
    SHARES,
    folded,
    is_reversed,
    is_spread,
    word_set,
)
from writers import units
from writers.units import Better

_PHRASES: dict[str, Better] = {
    "instruction count": "lower",
    "alloc count": "lower",
    "allocation count": "lower",
    "bytes used": "lower",
    "absolute error": "lower",
    "abs error": "lower",
    "error count": "lower",
    "error rate": "lower",
    "error %": "lower",
    "fail count": "lower",
    "fail rate": "lower",
    "compression ratio": "higher",
    "success rate": "higher",
    "frame rate": "higher",
}
_MOMENTS = ("start time", "end time", "unix time", "creation time")
_IS_UPPER_PERCENTILE = re.compile(r"p([5-8][05]|9\d+)").fullmatch
# A percentile of one of these is no latency.
_AMOUNTS = word_set("score reward return confidence quality rate ops len length size tokens")
_GAINS = word_set("saved saving savings improvement gain headroom slack remaining uptime")
_ROOM = word_set("free available avail")
_NO_COST = re.compile(
    r"\b(time|latency|memory|mem|size|energy) reduction|\b(to|between) failures?"
    r"|\b(audio|video|speech|utterance) (duration|length|len)\b"
    # This is how much memory there is. The sum of what was used is `total_memory`.
    r"|^ ?((gpu|device|host|system|sys|cpu) )?(mem|memory|ram|vram) total( [kmgt]i?b| bytes)? ?$"
).search
# A `t` before a phase of a program is its time, which `t_stat` and `t_junction` are not.
_IS_TIME_OF_PHASE = re.compile(
    r"t (total|forward|fwd|backward|bwd|io|read|write|[hd]2[hd]|copy|transfer|load|init|setup|build"
    r"|compile|solve|compute|comm|sync|exec|run|train|eval|infer|inference|prefill|encode|decode"
    r"|search|sort|\w{3,}ing)( \w+)?"
).fullmatch
# More of these each second is no gain, unless they are what a benchmark exercises.
_SETBACKS = FAILURES | word_set(
    "retries dropped drops lost rejected misses faults evictions preemptions stalls switches gc "
    "cost price usd dollars"
)
_CONDITION = re.compile(r" (per|with|without|no|on|under) .*")


@lru_cache(maxsize=4096)
def direction_of(name: str, unit: str) -> Better | Literal["unknown"] | None:
    """The `better` of a figure in a file, where a spread has the unit of what it is the spread of."""
    if is_spread(words := folded(name)) and (
        words == ["error"] or not quality_direction(name, unit)
    ):
        return "unknown"
    if FAILURES.intersection(folded(unit)):
        return "lower"  # Any other rate is better higher.
    if _overrules_unit(words, unit):
        return "unknown"
    if has_two_meanings(name) and not unit:
        return None  # `Metric` decides, since it has the value.
    return usual_direction(name, unit)


@lru_cache(maxsize=4096)
def usual_direction(name: str, unit: str) -> Better | None:
    """That of the unit or, where the unit has none, that of the name."""
    if by_unit := units.direction(unit) or _direction_in(unit, ""):
        return by_unit
    return quality_direction(name, unit) or _direction_in(name, unit)


def _direction_in(name: str, unit: str) -> Better | None:
    words = folded(name)
    present, text = set(words), f" {' '.join(words)} "
    if is_spread(words) or present & SETTINGS or any(f" {m} " in text for m in _MOMENTS):
        return None
    if is_reversed(words) or is_quotient(name) or _NO_COST(text):
        return None
    if present & FAILURES:
        return "lower"
    if by_phrase := next((to for phrase, to in _PHRASES.items() if f" {phrase} " in text), None):
        return by_phrase
    if present & MERITS:
        return "higher"
    if present & (SHARES | OPPOSITES) or unit in SHARES:
        return None
    if not unit and (own_unit := name_and_unit(name)[1]):
        if _overrules_unit(words, own_unit):
            return None
        if by_unit := units.direction(own_unit):
            return by_unit
        if is_rate(own_unit):
            return "higher"
    if "per" in words:
        at = words.index("per")
        if {*words[at + 1 : at + 2]} & (PERIODS | {"cycle", "j", "joule", "w", "watt"}):
            is_cost = {*words[:at]} & (TIMES | _SETBACKS | {"time", "latency"})
            return None if is_cost else "higher"
        words = words[:at]
    if words and (words[-1] in COUNTS or words[-2:-1] in (["n"], ["num"])):
        return None
    last = next((word for word in reversed(words) if word in LOWER or word in HIGHER), None)
    if last is None and _IS_TIME_OF_PHASE(" ".join(words)):
        return "lower"
    if last is None:  # People give percentiles of what they want less of, and mostly of latencies.
        return "lower" if any(map(_IS_UPPER_PERCENTILE, words)) and not present & _AMOUNTS else None
    return "lower" if last in LOWER else "higher"


def _counts_setbacks(words: list[str], unit: str) -> bool:
    """`dropped_frames_per_sec` does, but neither `gc_samples_per_sec` nor `qps_with_retries`."""
    subject = _CONDITION.sub("", " ".join(words)).split()
    counted = subject[-1:] + folded(unit)[:1] + [word for word in subject if word.endswith("ed")]
    return bool(_SETBACKS.intersection(counted)) and HIGHER.isdisjoint(words)


def _overrules_unit(words: list[str], unit: str) -> bool:
    """Time saved and free memory have the unit of a cost, and retries a second that of a gain."""
    if units.direction(unit) == "higher":
        return _counts_setbacks(words, unit)
    if units.parse(unit).dimension == "size" and _ROOM.intersection(words):
        return True
    is_no_cost = _GAINS.intersection(words[-1:]) or _NO_COST(" ".join(words))
    return units.direction(unit) == "lower" and bool(is_no_cost)
