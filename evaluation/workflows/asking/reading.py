"""Reading result files instead of a database. Here a filter option may act as a label."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs

from evaluation.importers.loading import Import
from evaluation.importers.runs import SEPARATED
from evaluation.model.evaluation import IMPORTED_RUN, Evaluation
from evaluation.model.labelling.labels import Labels, PlainLabels
from evaluation.model.labelling.selection import Selection


def from_files(
    paths: Iterable[Path | str],
    selection: Selection,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> tuple[list[Evaluation], list[str]]:
    """Returns all the files' evaluations, and notes for the user.

    A filter on a label that no file has would match nothing, so it is applied as a label instead.
    """
    plain = {name: getattr(selection, name) for name in attrs.fields_dict(PlainLabels)}
    given = {name: it for name, it in plain.items() if it is not None and "*" not in str(it)}
    name = given.pop("model_name", None)
    loaded, notes = _load_with_model_name(list(map(Path, paths)), name, format, columns)
    labels: dict[str, Any] = {
        label: it for label, it in given.items() if not any(_has(each, label) for each in loaded)
    }
    if any(each.run_id == labels.get("run_id", "") for each in loaded):
        del labels["run_id"]  # It is one that was made up for a file, and picks that file.
    elif "run_id" in labels:
        notes = [line for line in notes if not line.startswith(SEPARATED)]
    for field in ("params", "tags"):
        known = {key for each in loaded for key in getattr(each, field)}
        labels[field] = {k: it for k, it in getattr(selection, field).items() if k not in known}
    if any(it not in (None, {}) for it in labels.values()):
        loaded = list(map(Labels(**labels).applied, loaded))
    return loaded, notes


def _load_with_model_name(
    paths: list[Path], name: str | None, format: str | None, columns: Mapping[str, str] | None
) -> tuple[list[Evaluation], list[str]]:
    """Loads the files. If they hold a single model and it does not match `name`, it is renamed."""
    # A pipe can be read only once, so its model cannot be looked for first.
    is_piped = not all(path.exists() and not path.is_fifo() for path in paths)
    job = Import(paths, Labels(), format, columns, is_named=bool(name) and is_piped)
    loaded = job.whole()
    if not name or Selection(model_name=name).pick(loaded):
        return loaded, job.notes
    if not is_piped and "csv" in job.formats:
        # Told that a label names the model, a table keeps its rows apart by their params.
        job = Import(paths, Labels(), format, columns, is_named=True)
        loaded = job.whole()
    if len({each.model.name for each in loaded}) > 1:
        return loaded, job.notes
    said = f"No model in the files is named {name}, so that names them all."
    return list(map(Labels(model_name=name).applied, loaded)), [*job.notes, said]


def _has(evaluation: Evaluation, label: str) -> bool:
    match label.split("_"):
        case ["gpu"]:
            return any(gpu.name for gpu in evaluation.machine.gpus)
        case ["hostname" | "arch"]:
            return bool(getattr(evaluation.machine, label.replace("arch", "architecture")))
        case ["model" | "framework" as part, attribute]:
            return bool(getattr(getattr(evaluation, part), attribute))
        case ["run", "id"]:
            return not (evaluation.run_id or IMPORTED_RUN).startswith(IMPORTED_RUN)
    return getattr(evaluation, label) is not None
