"""What the name of a figure says: its unit, which way is better, and whether it is a quality.

Every format and `Metric` ask here. A name is split into words, whatever its style
(`p99_latency_us`, `p99LatencyUs`, `P99 latency`), and the words are looked up in lists.
A name that is not understood has no unit and no direction, so it never fails a check.

A quality metric says how good a model's answers are. Its samples are averaged, where others give
their median, and a smaller change of it matters.

`words` splits names and lists the words, `measures` finds the unit, `fitting` checks it against the
name, `quality` knows the quality metrics, and `directions` says which way is better.
"""

from evaluation.model.vocabulary.directions import direction_of, usual_direction
from evaluation.model.vocabulary.measures import name_and_unit, throughput_unit
from evaluation.model.vocabulary.quality import (
    accuracy_rank,
    has_two_meanings,
    is_quality,
    is_share,
    quality_direction,
)
from evaluation.model.vocabulary.words import FAILURES, folded, is_spread, word_set

__all__ = [
    "FAILURES",
    "accuracy_rank",
    "direction_of",
    "folded",
    "has_two_meanings",
    "is_quality",
    "is_share",
    "is_spread",
    "name_and_unit",
    "quality_direction",
    "throughput_unit",
    "usual_direction",
    "word_set",
]
