"""Cells that hold more than a number: `12.5 ms`, `3 ± 0.5`, `1m23s` or `41.2 (1.3x)`."""

import re

from writers import units

is_clock_time = re.compile(r"(?:(\d{1,4}):)?(\d\d?):(\d\d(?:\.\d+)?)", re.ASCII).fullmatch
_IS_MINUTES_AND_SECONDS = re.compile(
    r"(?:(\d{1,4}) ?h ?)?(\d{1,4}) ?m(?:in)? ?(\d\d?(?:\.\d+)?) ?s(?:ec)?", re.ASCII
).fullmatch
_WITH_UNIT = re.compile(r"(.*\d)\s*([^\d\s.,][^\d\s]*)").fullmatch
_SPREAD = re.compile(r"\s*(?:±|\+/?-)\s*")
_ASIDES = re.compile(r"^[~≈$] ?(?=\d)| ?\([-+±×x]? ?[\d.]+ ?(?:[%x×]|[nuµm]?s)?\)$")
_MAGNITUDE = re.compile(r"([\d.,]+) ?([kKMG])").fullmatch


def figure_and_spread(cell: str) -> list[str]:
    """`12.5 ± 0.3` as its two parts. A comparison in brackets after a figure is left out."""
    return _SPREAD.split(_ASIDES.sub("", cell), maxsplit=1)


def number_and_unit(cell: str) -> tuple[str, str]:
    """Only times, sizes, rates and ratios count: `7B` and `4k` are a model's size, not a result."""
    if clock := is_clock_time(cell) or _IS_MINUTES_AND_SECONDS(cell):
        return f"{3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3]):f}", "s"
    if cell[-1:].isdigit() or not (glued := _WITH_UNIT(cell)):
        return cell, ""
    if glued[2] in ("x", "×"):
        return glued[1], ""
    unit = f"1{glued[2]}" if glued[2].startswith("/") else glued[2]
    is_unit = unit == "%" or (units.direction(unit) and unit != "B")
    return (glued[1], unit) if is_unit or cell.endswith(" B") else (cell, "")


def digits_and_magnitude(number: str) -> tuple[str, float]:
    """`1.2M` as 1.2 and a million, for a cell that is known to be a result."""
    short = _MAGNITUDE(number)
    return (short[1], 1000.0 ** ("KMG".index(short[2].upper()) + 1)) if short else (number, 1.0)
