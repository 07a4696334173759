"""Which cells are numbers, with a decimal point or comma and with or without grouping."""

import re

_MISSING = {"", "-", "--", "—", "–", "na", "n/a", "n.a.", "#n/a", "null", "none"}
is_plain = re.compile(
    r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.I | re.A
).fullmatch
reads_either_way = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}").fullmatch
FITS_MARK = {
    mark: re.compile(
        rf"[-+]?(?!e)(\d*|[1-9]\d?\d?([{grouping}]\d{{3}})+)([{mark}]\d+)?(e[-+]?\d+)?", re.I | re.A
    ).fullmatch
    for mark, grouping in ((".", ", '\xa0\u202f"), (",", ". '\xa0\u202f"))
}


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_simple_number(cell: str) -> bool:
    """Digits with at most a point that cannot be grouping thousands. Most figures are like that."""
    return cell.replace(".", "", 1).isdigit() and cell[-4:-3] != "." and cell.isascii()


def looks_numeric(cell: str) -> bool:
    cell = cell.replace("−", "-")
    return bool(
        is_plain(cell) or (cell[-1:].isdigit() and any(fits(cell) for fits in FITS_MARK.values()))
    )
