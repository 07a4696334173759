"""The CSV of hyperfine's `--export-csv`. It has the statistics of the JSON, but no samples."""

from evaluation.importers.formats import hyperfine
from evaluation.importers.layouts import Layout, remarks, required, tags_of
from evaluation.importers.respelling import read_as
from evaluation.importers.source import Record, Source
from evaluation.model.evaluation import Evaluation

_LAYOUT = Layout("hyperfine", ("stddev", "command", "mean", "user", "system", "min", "max"))
_PARAMETER = "parameter_"

recognizes = _LAYOUT.recognizes


def read(source: Source) -> list[Evaluation]:
    sheet, results = _LAYOUT.sheet(source), []
    figures = [key for key in (*_LAYOUT.columns, "median") if key in sheet.headings]
    figures.remove("command")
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
