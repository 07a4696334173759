"""The formats: those built in, and those that other packages add."""

from pkgutil import resolve_name
from typing import BinaryIO, Protocol, runtime_checkable

from writers.errors import WriteError
from writers.tabular import Tabular

ENTRY_POINT = "evaluation.writers"

_BUILT_IN = {
    "table": "writers.terminal:TerminalWriter",
    "csv": "writers.csv:CsvWriter",
    "json": "writers.json:JsonWriter",
    "jsonl": "writers.json:JsonLinesWriter",
    "markdown": "writers.markdown:MarkdownWriter",
    "parquet": "writers.parquet:ParquetWriter",
}
_SUFFIXES = {"txt": "table", "md": "markdown", "ndjson": "jsonl"}


class Writer(Protocol):
    """A format. Its name is also the file suffix that chooses it."""

    def write(self, table: Tabular, out: BinaryIO, *, header: bool) -> None: ...


@runtime_checkable
class AppendingWriter(Writer, Protocol):
    """A format whose files can grow by adding rows, without a header, at the end."""

    def has_columns(self, table: Tabular, existing: BinaryIO) -> bool: ...


def formats() -> list[str]:
    """The names of the formats, including those that other packages add."""
    return list(_plugins() | _BUILT_IN)


def writer_for(name: str) -> Writer:
    name = _SUFFIXES.get(name.lower(), name.lower())
    target = _BUILT_IN.get(name) or _plugins().get(name)
    if target is None:
        raise WriteError(f"There is no format {name!r}. Choose one of: {', '.join(formats())}")
    writer: Writer = resolve_name(target)()
    return writer


def _plugins() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group=ENTRY_POINT)}
