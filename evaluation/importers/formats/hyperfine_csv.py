"""The CSV of hyperfine's `--export-csv`. It has the statistics of the JSON, but no samples."""

import math
import statistics

from evaluation.importers.formats import hyperfine
from evaluation.importers.layouts import Layout, remarks, required, tags_of
from evaluation.importers.respelling import read_as
from evaluation.importers.sheet import Sheet, looks_numeric, split_rows
from evaluation.importers.source import Record, Source
from evaluation.model.evaluation import Evaluation

_LAYOUT = Layout("hyperfine", ("stddev", "command", "mean", "user", "system", "min", "max"))
_PARAMETER = "parameter_"

recognizes = _LAYOUT.recognizes


def read(source: Source) -> list[Evaluation]:
    sheet, results = _LAYOUT.sheet(source), []
    figures = [key for key in (*_LAYOUT.columns, "median") if key in sheet.headings]
    figures.remove("command")
    _keep_commands_named_like_footers(sheet, figures)
    notes = {key: it for key, it in remarks(sheet).items() if not key.startswith(_PARAMETER)}
    # People add columns of their own, and rows that differ in those must not be pooled either.
    parameters = {
        key: heading[len(_PARAMETER) :] if key.startswith(_PARAMETER) else heading
        for key, heading in sheet.headings.items()
        if key not in (*figures, *notes, "command")
    }
    for row in sheet:
        result: Record = {key: required(sheet, row, key) for key in figures}
        if result["min"] == result["max"]:
            del result["stddev"]  # The CSV has 0 for the spread of a single run.
        result["command"] = row["command"]
        result["parameters"] = {name: row[key] for key, name in parameters.items() if row[key]}
        results.append(result)
    evaluations = read_as(hyperfine.read, source, {"results": results})
    pairs = zip(evaluations, sheet, strict=True)
    return [
        each.replace(id=each.id, tags=tags_of(row, notes)) if notes else each for each, row in pairs
    ]


def _keep_commands_named_like_footers(sheet: Sheet, figures: list[str]) -> None:
    """A last command called `total` has every figure, and its mean sums up no others."""
    if not (kept := sheet.lines):
        return
    means = [sheet.number(cells[sheet.keys.index("mean")], "mean") or 0 for cells in kept.values()]
    summaries = sum(means), statistics.mean(means), statistics.median(means), min(means), max(means)
    for line, cells in split_rows(sheet.source, sheet.delimiter, max(kept)):
        row = dict(zip(sheet.keys, cells, strict=False))
        if len(cells) == len(sheet.keys) and all(looks_numeric(row[key]) for key in figures):
            mean = required(sheet, row, "mean")
            if not any(math.isclose(mean, each, rel_tol=0.01) for each in summaries):
                kept[line] = tuple(cells)
                notes = sheet.source.notes
                notes[:] = [note for note in notes if not note.startswith(f"Line {line} ")]
