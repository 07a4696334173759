"""Which names are those of quality metrics, such as an accuracy or a loss."""

import re
from functools import lru_cache

from evaluation.model.vocabulary.measures import is_rate, name_and_unit
from evaluation.model.vocabulary.words import (
    COUNTS,
    FAILURES,
    HIGHER,
    LOSSES,
    LOWER,
    MERITS,
    OPPOSITES,
    QUALITY_SHARES,
    SETTINGS,
    SHARES,
    SIMILARITIES,
    SPREADS,
    folded,
    is_reversed,
    word_set,
)
from writers import units
from writers.units import Better

_SHARE_PHRASE = re.compile(
    r" (exact match|top ?\d+|(acc|bleu|recall|precision)\d+|rouge(\d|l|lsum)"
    r"|(bbox|box|segm|mask|coco|val|eval|test) m?ap|ap ?(50|75|[sml])) |^ ap $"
).search
_AT_K = re.compile(r"(?<![a-z])(pass|hits?|r|p)@\d", re.IGNORECASE).search
_SIMILARITY_PHRASE = re.compile(r" (cos sim|(clip|bert|inception) score|si (sdr|snr)) ").search
_LOSS_PHRASE = re.compile(r" (kl div(ergence)?|bits per (byte|char|character|dim)) ").search
_ERROR = re.compile(
    r"^ error( %| pct| percent)? $| error rate | (top ?\d+|val|validation|test|train|eval|abs|absolute"
    r"|rel|relative|squared|classification|reconstruction|quantization|rmse|mse|mae) err(or)? "
).search
# These turn a quality round, as in `accuracy_drop` and `cosine_distance`.
_SHORTFALLS = word_set("drop degradation distance dist penalty")
# These make a setting or an amount of it, as in `loss_scale` and `mixed_precision`.
_NOT_QUALITY = word_set(
    "scale scaling weight coef coefficient bits dtype mixed half single double size steps "
    "delta diff change"
)
_DTYPE_BITS = (4, 8, 16, 32, 64)

_ACCURACY = re.compile(
    r"(?:val|eval|test|imagenet)?(?:(?:acc|accuracy)?top([15])(?:acc|accuracy)?|(?:acc|accuracy)([15]))"
).fullmatch

_MEAN_PRECISION = re.compile(r"(?<![a-z])(mAP|(?i:map)[@_]?0?\.?50?(?!\d))").search


@lru_cache(maxsize=4096)
def quality_direction(name: str, unit: str) -> Better | None:
    """Which way is better, if this is the name and unit of a quality metric."""
    words = folded(name)
    present, text = set(words), f" {' '.join(words)} "
    is_error = bool(_ERROR(text))
    others = LOWER | HIGHER | MERITS | COUNTS | SETTINGS | OPPOSITES | _NOT_QUALITY
    if _AT_K(name) or _LOSS_PHRASE(text):
        others -= {"hit", "hits", "bits"}  # Those of `hits@10` and `bits_per_byte`.
    unit = unit or name_and_unit(name)[1]
    if (
        units.direction(unit)
        or is_rate(unit)
        or (has_two_meanings(name) and unit not in ("", *SHARES))
        or present & others
        or is_reversed(words)
        or present & (SPREADS - ({"err", "error"} if is_error else set()))
    ):
        return None
    if is_error or present & LOSSES or _LOSS_PHRASE(text):
        return "lower"
    if present & SIMILARITIES or _SIMILARITY_PHRASE(text) or _names_a_share(name):
        return "lower" if present & (_SHORTFALLS | FAILURES) else "higher"
    return None


def is_quality(name: str, unit: str, value: float | None) -> bool:
    """The value tells a `precision` of 16 bits, or a `map` of 5,000 entries, from a score."""
    if not quality_direction(name, unit):
        return False
    if unit or value is None or not has_two_meanings(name):
        return True
    return value <= 1 if name.lower() == "map" else value not in _DTYPE_BITS


def has_two_meanings(name: str) -> bool:
    return name.lower() in ("precision", "map") and name != "mAP"


@lru_cache(maxsize=4096)
def is_share(name: str) -> bool:
    """Whether this is a quality that cannot be above 1 as a fraction."""
    is_score = quality_direction(name, "") == "higher" and _names_a_share(name)
    return is_score and name != "map"


@lru_cache(maxsize=4096)
def accuracy_rank(name: str) -> str | None:
    """`top1` or `top5`, if this is one of the usual names of that accuracy."""
    said = "".join(word for word in folded(name) if word not in ("%", "pct", "percent"))
    named = _ACCURACY(said)
    return f"top{named[1] or named[2]}" if named else None


def _names_a_share(name: str) -> bool:
    words = folded(name)
    return bool(
        QUALITY_SHARES.intersection(words)
        or _SHARE_PHRASE(f" {' '.join(words)} ")
        or words == ["map"]
        or accuracy_rank(name)
        or _MEAN_PRECISION(name)
        or _AT_K(name)
    )
