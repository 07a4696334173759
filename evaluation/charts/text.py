"""The words in a chart: labels that fit their room, and tooltips."""

import re
from collections.abc import Iterable, Sequence
from math import isfinite
from typing import Any

from evaluation.summaries.columns import shown_commit
from writers.display import printable, scale_for, shortened

FONT_SIZE, LINE_HEIGHT = 12, 14

# Letters by the share of the font's size that they take at most; any other takes all of it. The
# figures are for DejaVu Sans, which is wide, and which a browser uses where it has no Helvetica.
_LETTERS = {
    0.34: " ',./:;IJ\\ijl|",
    0.42: "!()-[]frt",
    0.56: '"*?_`csz',
    0.64: "$0123456789EFLPSTYabdeghknopquvxy{}",
    0.79: "&ABCDGHKNOQRUVXZ",
    0.84: "#+<=>^w~",
}
_SHARES = {letter: share for share, letters in _LETTERS.items() for letter in letters}
_AFTER_A_SEPARATOR = re.compile(r"(?<=[ ,/_<(])|(?<=::)")
_BOILERPLATE = re.compile(r"void |at::native::|\(anonymous namespace\)::")


def pixels(text: str) -> float:
    return FONT_SIZE * sum(_SHARES.get(letter, 1) for letter in text)


def wrapped(text: str, width: float) -> list[str]:
    """In lines of at most `width` pixels, which end at a separator where there is one."""
    lines, used = [""], 0.0
    for word in _AFTER_A_SEPARATOR.split(printable(text)):
        for piece in [word] if pixels(word) <= width else word:
            if used + pixels(piece) > width:
                lines, used = [*lines, ""], 0
            lines[-1] += piece
            used += pixels(piece)
    return [line.strip() for line in lines]


def labels(names: Iterable[str], length: int) -> dict[str, str]:
    """In `length` characters, less the namespaces that every kernel has. No two are alike."""
    bare = {name: _BOILERPLATE.sub("", name) for name in names}
    if len(set(bare.values())) < len(bare):
        bare = {name: name for name in bare}
    if len(bare) > 1 and max(map(len, bare.values())) > length:  # Such as the folder of every test.
        first, last = min(bare.values()), max(bare.values())
        cuts = [
            end.end() for end in re.finditer("/|::", first) if last.startswith(first[: end.end()])
        ]
        bare = {name: text[max(cuts, default=0) :] for name, text in bare.items()}
    short = shortened(bare.values(), length)
    return {name: short[text] for name, text in bare.items()}


def fitted(names: Sequence[str], width: float, most_lines: int) -> dict[str, list[str]]:
    """Each name's lines, with as little cut from them as will do."""
    length = int(most_lines * width / pixels("s"))
    while True:
        lines = {name: wrapped(text, width) for name, text in labels(names, length).items()}
        if length < 12 or all(len(each) <= most_lines for each in lines.values()):
            return lines
        length = int(length * 0.9)


def scaled(values: Iterable[float], quantity: str, unit: str) -> tuple[float, str]:
    """A factor that makes these readable, and the axis title with the unit that it leads to."""
    largest = max((abs(value) for value in values if isfinite(value)), default=0)
    factor, unit = scale_for(largest, unit)
    return factor, printable(f"{quantity} ({unit})" if unit else quantity)


def tooltip(*lines: str | None, result: Any = None) -> dict[str, Any]:
    """The cells that a point or bar needs to be questioned.

    Where it stands for a `result`, it also gives that row's commit and date, and leads to its id.
    """
    if result is not None:
        commit = shown_commit(result)
        lines += (commit and f"commit {commit}", f"{result.created_at:%Y-%m-%d %H:%M} UTC")
    return {"tip": "\n".join(map(printable, filter(None, lines))), "id": result and result.id}


def sentences(*parts: str) -> str:
    """A subtitle of those that are not empty."""
    return " ".join(f"{part}." for part in parts if part)
