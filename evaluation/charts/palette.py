"""Which of a table's series its charts show, and how each is named and drawn in all of them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from evaluation.charts.symbols import CIRCLE, COLOURS, GREY, TRIANGLE, Symbol
from evaluation.charts.text import labels
from writers.columns import natural_order

# The colours come round a second time, with another shape.
_LOOKS = [(colour, shape) for shape, colour in product((CIRCLE, TRIANGLE), COLOURS)]
_OTHERS = Symbol("others", GREY, CIRCLE)
_LONGEST_LABEL = 200


class Palette:
    """The first few of these names get a symbol of their own. They are drawn in the order given."""

    def __init__(self, names: Iterable[str], length: int = _LONGEST_LABEL) -> None:
        short = labels(names, length)
        self._symbols = {
            name: Symbol(label, *look)
            for (name, label), look in zip(short.items(), _LOOKS, strict=False)
        }

    @classmethod
    def of_newest(cls, newest_first: Iterable[str]) -> "Palette":
        """They get their colours in the order of their names, which a new run does not change."""
        return cls(sorted(list(dict.fromkeys(newest_first))[: len(_LOOKS)], key=natural_order))

    def __contains__(self, name: str) -> bool:
        return name in self._symbols

    def __getitem__(self, name: str) -> Symbol:
        return self._symbols.get(name, _OTHERS)

    def legend(self, drawn: Iterable[str]) -> list[Symbol]:
        names = set(drawn)
        own = [symbol for name, symbol in self._symbols.items() if name in names and name]
        return own + [_OTHERS] * bool(names - self._symbols.keys())

    def left_out(self, measured: Iterable[str]) -> str:
        """For the subtitle of a chart that draws only the series that have a symbol."""
        names = set(measured)
        shown = len(names & self._symbols.keys())
        if shown == len(names):
            return ""
        return f"The {shown} most recently measured of {len(names):,} series"


def series_names(described: Sequence[Mapping[str, object]]) -> list[str]:
    """Each row's facts, without those that all rows share. Its `params` count one by one."""
    facts = [dict(_flattened(each)) for each in described]
    keys = dict.fromkeys(key for each in facts for key in each)
    telling = [key for key in keys if len({each.get(key) for each in facts}) > 1]
    names = (", ".join(each[key] for key in telling if key in each) for each in facts)
    return [name or "(unlabelled)" * bool(telling) for name in names]


def _flattened(described: Mapping[str, object]) -> Iterable[tuple[str, str]]:
    for key, fact in described.items():
        if isinstance(fact, Mapping):
            yield from ((f"{key}.{name}", f"{name}={value}") for name, value in fact.items())
        elif fact:
            yield key, str(fact)
