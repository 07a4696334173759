"""Text that a run put out. As a setting it would differ in the next run, and nothing would pair."""

import re

from evaluation.importers.tables import shapes
from evaluation.importers.tables.columns import Column
from evaluation.model.vocabulary import folded, word_set

# After the results, text is a finding about them if its heading ends in one of these,
_FINDINGS = word_set(
    "result output prediction completion text preview reason verdict faster slower win bottleneck "
    "bound regression regressed improved significant pareto met pass passed ok valid converged "
    "solved found optimal stable timeout rating grade"
)
# or has one of these anywhere, as an autotuner's `best_config` does.
_PICKS = word_set("best fastest winning selected chosen meets predicted generated")
_INPUTS = word_set("input data dataset matrix model checkpoint")
_IS_HANDLE = re.compile(r"0x[\da-f]{8,}|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}", re.I).fullmatch
_HAS_MOMENT = re.compile(r"(?<!\d)20\d\d-?[01]\d-?[0-3]\d[-_T ]?[0-2]\d[-_:]?[0-5]\d").search
_IS_DIGEST = re.compile(r"(?=.*[a-f])(?=.*\d)[\da-f]{7,}").fullmatch
_FIRST_DECIMAL = re.compile(r"\W*(\d+\.\d+)(?![\d.-]|[BbMK]\b)").match
_HAS_DECIMAL = re.compile(r" \d+\.\d+[ %x]").search
_IS_TALLY = re.compile(r"(\d{1,9}) ?/ ?(\d{1,9})( \(.*\))?").fullmatch
_IS_JSON_OF_NUMBERS = re.compile(r"\{[^:]*: ?\d").match


def holds_identifiers(column: Column) -> bool:
    """Addresses in memory, UUIDs, and names or paths with the time of the run in them."""
    return bool(
        _IS_HANDLE(column.first) or (_HAS_MOMENT(column.first) and not column.words & _INPUTS)
    )


def holds_digests(column: Column) -> bool:
    return (
        not column.is_numeric
        and any(map(_IS_DIGEST, column.values[:3]))
        and all(re.fullmatch(r"[\da-f]{7,}([-+]dirty)?", cell) for cell in column.values)
    )


def starts_with_measurement(cell: str) -> bool:
    """As `1.53x faster` and `[4.71, 4.93]` do, but not `0.5 scale` or `2.6.0`."""
    found = _FIRST_DECIMAL(cell)
    return bool(found and not shapes.is_round(float(found[1])))


def is_output(column: Column, follows_results: bool) -> bool:
    if column.is_numeric or column.is_version:
        return False
    if holds_digests(column):
        return True
    if not follows_results:
        return False
    if column.words & _PICKS or _FINDINGS.intersection(folded(column.heading)[-1:]):
        return True
    return column.hint != "setting" and _tells_figures(column.first)


def _tells_figures(cell: str) -> bool:
    if tally := _IS_TALLY(cell):
        return int(tally[1]) <= int(tally[2])  # 45/50 were solved, but 80/20 is a split.
    is_sentence_with_figure = cell.count(" ") > 4 and _HAS_DECIMAL(cell)
    return starts_with_measurement(cell) or bool(
        _IS_JSON_OF_NUMBERS(cell) or is_sentence_with_figure
    )
