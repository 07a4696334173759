"""The text of a post, in what Slack's and Mattermost's markup have in common: lines and code spans."""

import re
from collections.abc import Sequence
from typing import Any

from evaluation.model.hashes import is_full_hash
from writers.display import measured, printable, quantity, shortened

# Slack splits a message of more than 4,000 characters.
_MOST_CHARACTERS = 3800
_NAME_WIDTH, _LABEL_WIDTH = 120, 60
# Both products act on <!here> and <url|text> even inside a code span, where only Slack would undo
# an escape. So these characters give way to ones that look like them.
_LOOK_ALIKES = str.maketrans(
    "<>`",
    "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}'",
)
_START_OF_MENTION_OR_LINK = re.compile(r"@|:(?=//)|\bwww(?=\.)|\](?=\()", re.IGNORECASE)


def message(rows: Sequence[Any]) -> str:
    """Lists rows of the regressions summary by commit, ending with a count of any that do not fit."""
    branch = f" on {_literal(rows[0].branch)}" if rows[0].branch else ""
    text = f"{len(rows):,} new benchmark regression{'s' * (len(rows) > 1)}{branch}"
    names = shortened((row.name for row in rows), _NAME_WIDTH)
    by_start: dict[str, list[Any]] = {}
    for row in sorted(rows, key=lambda row: (row.state != "failing", -abs(row.change or 0))):
        by_start.setdefault(_start(row), []).append(row)
    shown = 0
    for start, alike in by_start.items():
        for row in alike:
            heading = f"\n\n{start}" if row is alike[0] else ""
            line = f"{heading}\n• {_literal(names[row.name], _NAME_WIDTH)} {_change(row)}"
            if len(text) + len(line) > _MOST_CHARACTERS:
                rest = f"And {len(rows) - shown:,} more: `evaluation summary regressions` has all."
                return f"{text}\n\n{rest}"
            text, shown = text + line, shown + 1
    return text


def _start(row: Any) -> str:
    if not row.commit:
        return f"Since {row.created_at:%Y-%m-%d %H:%M} UTC:"
    before = f", after {_commit(row.previous_commit)}" if row.previous_commit else ""
    return f"Since commit {_commit(row.commit)}{before}:"


def _commit(commit: str) -> str:
    return _literal(commit[:12] if is_full_hash(commit) else commit)


def _change(row: Any) -> str:
    if row.state == "failing":
        return f"is failing: {_literal(row.note, _NAME_WIDTH)}" if row.note else "is failing"
    figures = " → ".join(measured(figure, row.unit or "") for figure in (row.base, row.target))
    change = "" if row.change is None else f" {quantity(row.change, '+%')}"
    return f"{_literal(row.metric)}{change} ({_literal(figures)})"


def _literal(text: str, width: int = _LABEL_WIDTH) -> str:
    """A user's text as a code span that cannot mention anyone, make a link or break the line."""
    text = printable(text).translate(_LOOK_ALIKES)
    text = _START_OF_MENTION_OR_LINK.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)
    return f"`{text if len(text) <= width else text[: width - 1] + '…'}`"
