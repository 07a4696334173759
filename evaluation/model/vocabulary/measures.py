"""The unit that a name holds, as `latency_ms` and `Tokens/sec` do."""

import re
from functools import lru_cache

from evaluation.model.vocabulary.fitting import fits
from evaluation.model.vocabulary.words import (
    COUNTS,
    FAILURES,
    HIGHER,
    LOSSES,
    LOWER,
    MEMORY,
    MERITS,
    QUALITY_SHARES,
    SHARES,
    SIMILARITIES,
    folded,
    is_spread,
    word_set,
    words_of,
)
from writers import units

_QUALITY_WORDS = QUALITY_SHARES | SIMILARITIES | LOSSES
_KINDS = LOWER | HIGHER | FAILURES | MERITS | _QUALITY_WORDS | COUNTS | SHARES | {"per"}

# Words for units. "min" is missing from the times, since in a name it nearly always means the least.
_SECONDS = word_set("s sec secs second seconds")
TIMES = _SECONDS | word_set(
    "ns nsec nanoseconds us µs μs usec microseconds ms msec millis milliseconds mins minutes hours"
)
PERIODS = TIMES | word_set("min minute h hour")
_SIZES = word_set("bytes kb mb gb tb kib mib gib tib")
_ENERGIES = {"j": "J", "kj": "kJ", "joules": "J", "wh": "Wh", "kwh": "kWh"}
_AFTER_LEADING_MS = word_set("between until in elapsed")  # As in PresentMon's `MsBetweenPresents`.
_INPUTS = word_set(
    "tok toks token tokens sample samples img imgs image images req reqs requests queries items "
    "frames seqs sequences examples input inputs infer inferences"
)
_COUNTED = _INPUTS | word_set(
    "it iter iters iterations step steps op ops rows batches words msgs messages elements"
)
_EVENTS = word_set("allocs allocations mallocs cycles instructions misses faults")
_SHARERS = word_set("gpu device chip node core user stream w watt")
_RATES = {"fps": "fps", "qps": "qps", "rps": "req/s", "tps": "tps", "ips": "ips", "iops": "iops"}
_RATES |= {f"{prefix}flops": f"{prefix.upper()}FLOPS" for prefix in "mgtp"}
_RATES |= {f"{prefix}bps": f"{prefix}bps" for prefix in "kmgt"} | {"tops": "TOPS"}
_RATES |= {"kops": "kops/s", "mops": "mops/s", "pps": "packets/s", "mpps": "mpackets/s"}
_OTHER_UNITS = word_set("w mw kw watt watts khz mhz ghz °c x × k m g cycles percent gmacs")
_AMOUNT = re.compile(r"[kmgtp](flop|bit|op|tok|pix|elem|byte)s?").fullmatch
_SIZE_AND_S = re.compile(r"[kmgt]i?bs").fullmatch
_STATISTIC = re.compile(r"mean|avg|average|median|med|min|max|std|stdev|stddev|p\d+").fullmatch

_PERCENT = re.compile(r"\b(pct|percent|percentage)\b")
_PERCENTILE = re.compile(r"\b\d\d+(th)? (pct|percent)\b|\b(pct|percent) \d\d")
_DIVIDED_BY_A_NUMBER = re.compile(r"/ ?(\w+[_ ](size|count|len|length)|(num|n)_\w+)$", re.I)
_BRACKETS = re.compile(r"[\s_]*[(\[]([^()\[\]]+)[)\]]")


@lru_cache(maxsize=4096)
def name_and_unit(heading: str) -> tuple[str, str]:
    """`latency (ms)` and `latency_ms` as a name and a unit.

    A rate keeps its whole heading as its name, and so does a figure whose brackets hold no unit.
    """
    if is_quotient(heading):
        return heading, ""
    for brackets in reversed(list(_BRACKETS.finditer(heading))):
        parts = [part.strip() for part in brackets[1].split(",")]
        if unit := next(filter(_is_unit, parts), None):
            others = ", ".join(part for part in parts if part != unit)
            before, after = heading[: brackets.start()], heading[brackets.end() :]
            name = before + (f" ({others})" if others else "") + after
            if not fits(name, unit):
                continue
            is_memory = unit.lower() in _SIZES and MEMORY.intersection(folded(name))
            unit = "%" if unit.lower() == "percent" else unit
            return name.strip() or heading, units.spelt(unit.lower() if is_memory else unit)
    words = words_of(_DIVIDED_BY_A_NUMBER.sub("", _BRACKETS.sub("", heading)))
    for end in range(len(words), 0, -1):
        if unit := _compound_unit(words[:end]):
            return heading, unit
        last = words[end - 1]
        if last.lower() in _ENERGIES and "energy" in folded(heading):
            return heading, _ENERGIES[last.lower()]
        if _is_plain_unit(words, end - 1) and fits(" ".join(words[: end - 1]), last):
            is_suffix = end == len(words) > 1 and heading.endswith(last)
            name = heading.removesuffix(last).rstrip("_ .-/") if is_suffix else heading
            # Nobody counts memory in bits, however they capitalize it.
            is_memory = last.lower() in _SIZES and MEMORY.intersection(folded(heading))
            return name or heading, units.spelt(last.lower() if is_memory else last)
        # What follows a unit may say which figure this is (`ms_p99`, `tok_s_fp16`), but not what kind.
        if last.lower() in _KINDS:
            break
    return heading, "%" if "%" in words or _says_percent(heading) else ""


@lru_cache(maxsize=4096)
def throughput_unit(name: str, unit: str) -> str | None:
    """If this figure counts the inputs or tokens of some time, the unit in which it does."""
    if name.lower() == "throughput":
        return unit or "1/s"
    unit = unit or name_and_unit(name)[1]
    counted, _, period = units.parse(unit).dimension.lower().partition("/")
    counts_inputs = unit.lower() in ("fps", "qps") or (counted in _INPUTS and period == "time")
    return unit if counts_inputs and not is_spread(folded(name)) else None


def is_rate(unit: str) -> bool:
    above, *below = unit.split("/")
    return above in _RATES.values() or (above not in TIMES and bool(PERIODS.intersection(below)))


def is_quotient(heading: str) -> bool:
    """Whether it divides two figures of one kind, as `eager_ms/compiled_ms` does."""
    if "/" not in heading:
        return False
    above, _, below = map(folded, _BRACKETS.sub("", heading).partition("/"))
    kinds = TIMES | _SIZES | LOWER | HIGHER | _RATES.keys()
    return min(len(above), len(below)) > 1 and above[-1] == below[-1] and above[-1] in kinds


def _says_percent(heading: str) -> bool:
    """`cpu_pct` is a percentage, but `latency_99_pct` and `pct_99` are percentiles."""
    text = " ".join(folded(heading))
    return bool(_PERCENT.search(text)) and not _PERCENTILE.search(text)


def _is_unit(text: str) -> bool:
    """Whether this is a unit, given that it stands in brackets."""
    if len(parts := re.split(r"\s*/\s*| per ", text)) > 1:
        if max(map(len, parts)) == 1:  # `t/s` is a unit, but `A/B` and `h/w` are not.
            return parts[-1].lower() == "s"
        return any(part.lower() in PERIODS or units.is_known(part) for part in parts if part)
    word = text.lower()
    is_listed = word in _COUNTED or word in _RATES or word in _OTHER_UNITS
    return word not in ("", "min") and (is_listed or units.is_known(text))


def _is_plain_unit(words: list[str], at: int) -> bool:
    """Whether the word there is a time or a size, and no part of a name such as `us_east` or `bytes`."""
    word, after = words[at].lower(), [word.lower() for word in words[at + 1 :]]
    if word == "ms" and at == 0 and _AFTER_LEADING_MS.intersection(after[:1]):
        return True
    if word == "ms" and after[:1] in (["marco"], ["coco"]):
        return False
    if word in ("s", "bytes"):
        return at > 0 and all(map(_STATISTIC, after))
    return word in TIMES | _SIZES and (at > 0 or all(map(_STATISTIC, after)))


def _compound_unit(words: list[str]) -> str | None:
    """The unit that these words end in, if it is a rate or a cost for each of something."""
    match [word.lower() for word in words]:
        case [*_, last] if last in _RATES:
            # "GFLOPs" is an amount of work, and the letter case of "GBps" and "Gbps" tells them apart.
            return units.spelt(words[-1]) if units.is_known(words[-1]) else _RATES[last]
        case [*before, last] if _SIZE_AND_S(last) and HIGHER.intersection(before):
            return _rate(last[:-1], "s")  # On its own, `gbs` may be a global batch size.
        case [*_, _, "per", each, "per", period] if each in _SHARERS and period in _SECONDS:
            return f"{_rate(words[-5], period)}/{each}"
        case [*_, counted, "per", period] if period in PERIODS:
            # In `ttft/ms` the slash only sets the unit off.
            if counted in LOWER - _EVENTS or _STATISTIC(counted):
                return None
            return _rate(words[-3], period)
        case [*_, "per", each] if each in _SHARERS and (rate := _compound_unit(words[:-2])):
            return f"{rate}/{each}"
        case [*_, cost, "per", each] if cost in TIMES or (cost in _SIZES and each in _COUNTED):
            return f"{units.spelt(words[-3])}/{each}"
        case [*_, cost, "per", each] if cost in _ENERGIES and each in _COUNTED:
            return f"{_ENERGIES[cost]}/{each}"
        case [*_, cost, "op" | "iter" as each] if cost in TIMES - _SECONDS:
            return f"{units.spelt(words[-2])}/{each}"
        case [*before, counted, "s" | "sec"] if counted in _COUNTED | _SIZES or _AMOUNT(counted):
            # `time_per_token_s`, `first_token_s` and `step_s` are times.
            is_time = (LOWER - {"memory", "mem"} | {"per", "first", "next"}).intersection(before)
            is_one = counted in ("step", "iter", "sample", "image", "infer", "token", "op", "input")
            if HIGHER.intersection(before) or not (is_time or is_one):
                return _rate(words[-2], "s")
    return None


def _rate(counted: str, period: str) -> str:
    if work := re.fullmatch("([kmgtp])flops?", counted.lower()):
        counted = f"{work[1].upper()}FLOP"
    counted = units.spelt(counted) if units.is_known(counted) else counted.lower()
    counted = "tokens" if counted in ("tok", "toks", "token", "t") else counted
    return f"{counted}/{'s' if period in _SECONDS else period}"
