"""Charts of where the time goes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from evaluation.charts.bars import Bar, bar_chart
from evaluation.charts.marks import Chart
from evaluation.charts.palette import Palette
from evaluation.charts.roofline import roofline
from evaluation.charts.symbols import BLUE, GREEN, GREY, VERMILION, Symbol
from evaluation.charts.text import sentences
from evaluation.summaries.profiles.parts import grouped
from writers import Table

_TOP = 15
_MOST_PROFILES = 6
_MOST_COLOURED, _LONGEST_IN_A_LEGEND = 6, 100
_PARTS = (
    Symbol("headroom", VERMILION),
    Symbol("time at the roof", BLUE),
    Symbol("roof not known", GREY),
)
_USES = (
    Symbol("compute", BLUE),
    Symbol("copy", VERMILION),
    Symbol("communication", GREEN),
    Symbol("idle", GREY),
)
_NOUNS = {
    "layers": "layers",
    "layer-types": "layer types",
    "kernels": "launches",
    "kernel-names": "kernels",
}


def parts(table: Table) -> Iterator[Chart | None]:
    rows = sorted(table, key=lambda row: (row.duration or 0, row.flops or 0), reverse=True)
    several = len({row.id for row in rows}) > 1

    def name(row: Any) -> str:
        own = row.type if table.kind == "layer-types" else row.name
        return f"{own} ({row.label})" if several else str(own)

    numbered = table.kind in ("layers", "kernels")
    timed, noun = any(row.duration for row in rows), _NOUNS[table.kind]
    ranked = [row for row in rows if (row.duration if timed else row.flops)]
    bars = [
        Bar.plain(
            f"{getattr(row, 'index', rank)}: {name(row)}" if numbered else name(row),
            row.duration if timed else row.flops,
            result=row.origin.evaluation if several else None,
        )
        for rank, row in enumerate(ranked[:_TOP], start=1)
    ]
    subtitle = sentences(_first_of(ranked))
    if timed:
        time = "time" if table.kind == "kernels" else "time per step"
        yield bar_chart("top", f"The {noun} that take longest", bars, time, "us", subtitle)
    else:
        yield bar_chart("top", f"The {noun} with the most work", bars, "work", "FLOP", subtitle)
    named = [(name(row), row) for row in rows if row.achieved_gflops]
    longest = list(dict.fromkeys(name for name, _ in named))[:_MOST_COLOURED]
    yield roofline(named, Palette(longest, _LONGEST_IN_A_LEGEND), result_of=None)


def _first_of(rows: list[Any]) -> str:
    return f"The first {_TOP} of {len(rows):,}" * (len(rows) > _TOP)


def headroom(table: Table) -> Iterator[Chart | None]:
    """A chart for each of the newest few profiles, since their rows do not compete."""
    profiles = list(grouped(table, lambda row: row.id))
    profiles.sort(key=lambda rows: rows[0].origin.evaluation.created_at, reverse=True)
    newest = f"One of the newest {_MOST_PROFILES} of {len(profiles):,} profiles"
    for place, rows in enumerate(profiles[:_MOST_PROFILES], start=1):
        timed = [row for row in rows if row.duration]
        top = timed[:_TOP]
        names = _told_apart([row.full_name for row in top])
        bars = [
            Bar(name, _present(_PARTS, _headroom_parts(row)))
            for name, row in zip(names, top, strict=True)
        ]
        about = ", ".join(filter(None, (rows[0].label, rows[0].device)))
        yield bar_chart(
            "headroom" if len(profiles) == 1 else f"headroom-{place}",
            "What to fix first",
            bars,
            "time per step",
            "us",
            sentences(about, _first_of(timed), newest * (len(profiles) > _MOST_PROFILES)),
            _PARTS,
        )


def _headroom_parts(row: Any) -> tuple[float | None, ...]:
    return row.headroom, row.roof_duration, row.duration if row.headroom is None else None


def _present(
    symbols: Iterable[Symbol], times: Iterable[float | None]
) -> list[tuple[Symbol, float]]:
    return [(symbol, time) for symbol, time in zip(symbols, times, strict=True) if time]


def _told_apart(names: list[str]) -> list[str]:
    alike = Counter(names)
    return [f"{name} #{rank}" if alike[name] > 1 else name for rank, name in enumerate(names, 1)]


def gpu(table: Table) -> Iterator[Chart | None]:
    rows = [row for row in table if row.gpu_duration]
    rows.sort(key=lambda row: row.origin.evaluation.created_at, reverse=True)
    shown = rows[:_TOP]
    repeated = len({row.label for row in shown}) < len(shown)
    names = _told_apart([f"{row.label}, {row.device}" if repeated else row.label for row in shown])
    named = list(zip(names, shown, strict=True))
    bars = [
        Bar(
            name,
            _present(_USES, (getattr(row, f"{use.label}_duration") for use in _USES)),
            result=row.origin.evaluation,
        )
        for name, row in named
    ]
    newest = f"The {len(shown)} most recently measured of {len(rows):,}"
    subtitle = sentences(newest * (len(shown) < len(rows)))
    yield bar_chart("time", "What the GPU did", bars, "time per step", "us", subtitle, _USES)
    yield roofline(named, result_of=lambda row: row.origin.evaluation)
