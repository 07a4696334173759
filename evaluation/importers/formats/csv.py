"""Any CSV or Markdown table with a header. The `tables` package does the reading."""

from collections.abc import Iterator

from evaluation.errors import InputError
from evaluation.importers.sheet import Sheet
from evaluation.importers.source import UNNAMED, Source
from evaluation.importers.tables.columns import Column, columns_of, with_role
from evaluation.importers.tables.explaining import explain
from evaluation.importers.tables.figures import figures_of
from evaluation.importers.tables.header import header_of
from evaluation.importers.tables.labels import labelled
from evaluation.importers.tables.repeats import as_samples
from evaluation.importers.tables.roles import assign_roles
from evaluation.importers.tables.rows import RowReader
from evaluation.model.evaluation import Evaluation

_SUFFIXES = (".csv", ".tsv")


def recognizes(source: Source) -> bool:
    return header_of(source, is_table=_file_name(source).lower().endswith(_SUFFIXES)) is not None


def read(source: Source) -> Iterator[Evaluation]:
    if (header := header_of(source, is_table=True)) is None:
        raise InputError("it has no header line")
    sheet = Sheet(source, header)
    sheet.refuse_cut_rows()
    lines, columns = columns_of(sheet)
    if not lines:
        return
    source.place = ""
    assign_roles(source, columns)
    figures = figures_of(columns)
    if not (figures or labelled(columns, "accuracy") or with_role(columns, "outcome")):
        raise InputError("it has no column of results; name one with --map COLUMN=result")
    name = _name_for_all_rows(source, columns)
    explain(source, columns, figures)
    rows = RowReader(sheet, columns, figures, name).evaluations(lines)
    counters = with_role(columns, "counter")
    yield from as_samples(rows, counters) if counters else rows


def _name_for_all_rows(source: Source, columns: list[Column]) -> str | None:
    """A file's name keeps tables apart that have the same headings, as Triton's reports do."""
    if source.is_named:
        return UNNAMED
    if labelled(columns, "model_name"):
        return None
    if (name := _file_name(source)) == "-":
        raise InputError("no column names the model; pass --model-name, or --map COLUMN=model")
    name = name.rpartition(".")[0] if name.lower().endswith((*_SUFFIXES, ".md")) else name
    source.notes.append(
        f"No column names the model, so it is {name!r}, after the file. "
        "To pair files of different names, pass --model-name."
    )
    return name


def _file_name(source: Source) -> str:
    return source.path.name.removesuffix(".gz")
