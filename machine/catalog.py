"""Data-sheet figures for known cards: the package's own file, then the user's."""

import csv
import io
import re
from collections.abc import Hashable
from functools import lru_cache
from pathlib import Path

import attrs
import msgspec

from machine import folders
from machine.errors import HardwareFileError


@attrs.frozen
class DataSheet:
    """One row of a catalog. Tensor rates are dense, and the interconnect's is one way."""

    name: str
    compute_capability: str | None = None
    sms: int | None = None
    memory_gb: float | None = None
    fp64_gflops: float | None = None
    fp32_gflops: float | None = None
    tf32_gflops: float | None = None
    fp16_gflops: float | None = None
    fp8_gflops: float | None = None
    fp4_gflops: float | None = None
    int8_gops: float | None = None
    bandwidth_gbs: float | None = None
    interconnect: str | None = None
    interconnect_gbs: float | None = None
    source: str | None = None


@lru_cache(maxsize=1024)
def plain_name(name: str) -> str:
    """A card's name without case, punctuation or brand. Names match whole: A10 is not A100."""
    return re.sub(r"^(nvidia|tesla|geforce)+", "", re.sub(r"[\W_]", "", name.casefold()))


def data_sheet(name: str) -> DataSheet | None:
    return _sheets().get(plain_name(name))


def sheets_fitting(compute_capability: str, sms: int, memory: int) -> list[DataSheet]:
    """The entries for the same chip with about the same memory. `memory` is in bytes."""
    # Drivers report up to a tenth less than the nominal size, which error correction takes.
    return [
        sheet
        for sheet in _sheets().values()
        if (sheet.compute_capability, sheet.sms) == (compute_capability, sms)
        and sheet.memory_gb
        and 0.88 < memory / 2**30 / sheet.memory_gb < 1.03
    ]


def names_like(name: str) -> list[str]:
    """The cards that a part of a name, such as H100, may have been meant for."""
    return [sheet.name for plain, sheet in _sheets().items() if plain_name(name) in plain]


def version() -> Hashable:
    """A value that changes with the user's catalog file, for invalidating cached results."""
    return _users_file()


def _users_file() -> tuple[Path, bytes]:
    # The file is small, and its time and size would miss a quick edit of one digit.
    path = folders.home() / "gpus.csv"
    return path, path.read_bytes() if path.exists() else b""


def _sheets() -> dict[str, DataSheet]:
    return _catalog(*_users_file())


@lru_cache(maxsize=1)
def _catalog(users_path: Path, users_content: bytes) -> dict[str, DataSheet]:
    sheets: dict[str, DataSheet] = {}
    own = Path(__file__).with_name("gpus.csv")
    for path, content in ((own, own.read_bytes()), (users_path, users_content)):
        file = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", newline="")
        rows = csv.DictReader(file, skipinitialspace=True, restkey="an extra cell")
        try:
            for row in rows:
                if cells := {name.strip().lower(): cell for name, cell in row.items() if cell}:
                    sheet = _sheet(cells, sheets)
                    sheets[plain_name(sheet.name)] = sheet
        except ValueError as error:
            raise HardwareFileError(f"{path}:{rows.line_num}: {error}") from None
    return sheets


def _sheet(cells: dict[str, str], earlier: dict[str, DataSheet]) -> DataSheet:
    """Parses a row, merged over any earlier one for its card, so a user can correct one figure."""
    columns = attrs.fields_dict(DataSheet)
    if unknown := sorted(cells.keys() - columns.keys()):
        raise ValueError(f"unknown column {unknown[0]!r}; the columns are {','.join(columns)}")
    known = earlier.get(plain_name(cells.get("name", "")))
    stripped = {name: cell.strip() for name, cell in cells.items()}
    return msgspec.convert(
        (attrs.asdict(known) if known else {}) | stripped, DataSheet, strict=False
    )
