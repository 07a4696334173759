"""Some thousands of evaluations as named columns, made from their documents.

A part holds three tables, so that nothing is repeated:

- `labels/` has a row for each evaluation.
- `metrics/` has a row for each evaluation and metric, in the same order.
- `details/` has the samples and statistics of each metric that is more than one plain number.
"""

import io
import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, compress, groupby
from typing import IO, Any, Protocol

import msgspec
import polars as pl

from evaluation.frames.columns import owners
from evaluation.frames.statistics import FIGURES, STATISTICS, described
from evaluation.model.evaluation import DEFAULTS, TEXT_FIELDS
from evaluation.model.forms.documents import Document
from evaluation.model.metric import Reported
from writers.distinct import counting

_TIMES = ("created_at", "committed_at")
_WHOLE_NUMBERS = ("batch_size", "commit_depth")

LABELS = (
    "id",
    *_TIMES,
    "key",
    "hardware",
    *_WHOLE_NUMBERS,
    "params",
    "tags",
    "step_work",
    "has_predictions",
    *TEXT_FIELDS,
)
DETAILS = (*FIGURES, "is_reported", "samples")
NOT_ADDED_UP = ""
"""The `step_work` of a profile that release 0.1.0 stored."""

_METRICS = ("metric", "unit", "better", "value", "has_details")
_DTYPES: dict[str, Any] = dict.fromkeys((*LABELS, "metric", "unit", "better"), pl.Categorical) | {
    "id": pl.String,
    **dict.fromkeys(_TIMES, pl.Datetime("ms")),
    **dict.fromkeys(_WHOLE_NUMBERS, pl.Int64),
    "metric_count": pl.UInt32,
    "value": pl.Float64,
    "has_predictions": pl.Boolean,
    "has_details": pl.Boolean,
    "packed": pl.Binary,
    "reported": pl.String,
}
_AS_JSON = {"key", *TEXT_FIELDS, "metric", "unit", "better"}
_ENCODER = msgspec.json.Encoder()


class Part(Protocol):
    def __getitem__(self, name: str, /) -> pl.Series: ...


class PackedPart:
    """A part as a zip file of compressed columns, of which only those that are read take memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self._zip = zipfile.ZipFile(file)

    def __getitem__(self, name: str) -> pl.Series:
        return pl.read_ipc(self.compressed(name)).to_series()

    def compressed(self, name: str) -> bytes:
        return self._zip.read(name)


def whole_column(parts: Sequence[Part], name: str) -> pl.Series:
    """One column of all the parts, concatenated. Polars reads many files much faster in one call."""
    pieces: list[pl.Series] = []
    for _, neighbours in groupby(parts, type):
        alike = list(neighbours)
        if files := [part.compressed(name) for part in alike if isinstance(part, PackedPart)]:
            pieces.append(pl.scan_ipc(files).collect().to_series())
        else:
            pieces += [part[name] for part in alike]
    column = pl.concat(pieces)
    # Many labels are never set, and a cleared column takes no memory.
    return column.rechunk() if column.count() else column.clear(len(column))


def packed(part: Mapping[str, pl.Series]) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, column in part.items():
            column.rechunk().to_frame().write_ipc(one := io.BytesIO(), compression="lz4")
            archive.writestr(name, one.getvalue())
    return content.getvalue()


def part_of(batches: Iterable[Sequence[Document]]) -> dict[str, pl.Series]:
    """Builds a part from documents. They are large, so each batch is freed before the next."""
    cells: dict[str, list[Any]] = {name: [] for name in _DTYPES}
    for documents in batches:
        for name, values in _cells(documents):
            # As JSON, a batch's text is one object where it would be hundreds.
            cells[name] += [_ENCODER.encode(values)] if name in _AS_JSON else values
    read = {name: _column(cells.pop(name), name) for name in _DTYPES}
    read |= {name: read[name].dt.replace_time_zone("UTC") for name in _TIMES}
    return {
        **{f"labels/{name}": read[name] for name in (*LABELS, "metric_count")},
        **{f"metrics/{name}": read[name] for name in _METRICS},
        **{f"details/{each.name}": each for each in _details(read["packed"], read["reported"])},
    }


def _column(cells: list[Any], name: str) -> pl.Series:
    if name not in _AS_JSON:
        return pl.Series(cells, dtype=_DTYPES[name])
    lists = pl.Series(cells, dtype=pl.Binary).cast(pl.String).str.json_decode(pl.List(pl.String))
    return lists.explode(empty_as_null=False).cast(_DTYPES[name])


def _cells(documents: Sequence[Document]) -> Iterator[tuple[str, list[Any]]]:
    present = set().union(*documents)

    def field(name: str, default: object = None) -> list[Any]:
        if name not in present:
            return [default] * len(documents)
        return [document.get(name, default) for document in documents]

    yield "id", field("_id")
    for name in (*_TIMES, "key", *_WHOLE_NUMBERS, *TEXT_FIELDS):
        yield name, field(name, DEFAULTS.get(name))
    for name in ("params", "tags"):
        yield (
            name,
            _json_texts(map(dict, field(name, ()))) if name in present else field(name, "{}"),
        )
    yield (
        "step_work",
        list(map(_step_work, documents)) if "profile" in present else field("profile"),
    )
    yield "has_predictions", [ids is not None for ids in field("predictions")]
    yield "hardware", _json_texts(zip(field("machine"), field("gpus", ()), strict=True))
    yield "metric_count", list(map(len, listed := field("metrics", ())))
    metrics = list(chain.from_iterable(listed))
    yield "metric", [metric["name"] for metric in metrics]
    yield "unit", [metric["unit"] for metric in metrics]
    yield "value", [metric["value"] for metric in metrics]
    yield "better", [metric.get("better") for metric in metrics]
    yield "has_details", (has_details := ["samples" in metric for metric in metrics])
    detailed = list(compress(metrics, has_details))
    yield "packed", [metric["samples"] for metric in detailed]
    yield "reported", [_reported(metric) if "reported" in metric else None for metric in detailed]


def _step_work(document: Document) -> str | None:
    """A document's `step_work` as JSON text, which is `null` for a profile that is in memory."""
    if "step_work" in document:
        return _ENCODER.encode(document["step_work"]).decode()
    return NOT_ADDED_UP if "profile" in document else None


def _json_texts(values: Iterable[object]) -> list[str]:
    """Encodes each value as JSON text."""
    return _ENCODER.encode_lines(values).decode().split("\n")[:-1]


def _reported(metric: Document) -> str | None:
    """The harness's statistics as JSON, if they are used in place of the samples, else `None`."""
    reported = metric["reported"]
    if not Reported(**reported).outweighs(len(metric["samples"]) // 8):
        return None
    return json.dumps(reported | {"value": metric["value"]})


def _details(packed: pl.Series, reported_json: pl.Series) -> pl.DataFrame:
    figures = {"count": pl.Int64} | dict.fromkeys(("value", *STATISTICS[1:]), pl.Float64)
    reported = reported_json.str.json_decode(pl.Struct(figures)).struct.unnest()
    is_reported = reported_json.is_not_null()
    # The extremes stand in for the outer quantiles, unless the harness puts another figure first.
    is_about_the_median = pl.when(pl.col("value") == pl.col("median"))
    reported = reported.with_columns(
        p5=is_about_the_median.then("min"),
        p95=is_about_the_median.then("max"),
        trimmed_mean="value",
        not_finite=pl.lit(0, pl.Int64),
    )
    measured = described(pl.DataFrame({"samples": _unpacked(packed)}))
    return measured.with_columns(
        *(reported[name].zip_with(is_reported, measured[name]) for name in FIGURES),
        is_reported=is_reported,
    )


def _unpacked(packed: pl.Series) -> pl.Series:
    """Decodes each cell of little-endian doubles into a list."""
    counts = packed.bin.size() // 8
    everything = pl.Series([b"".join(packed.to_list())])
    flat = pl.Series(dtype=pl.Float64)
    if total := int(counts.sum()):
        flat = everything.bin.reinterpret(dtype=pl.Array(pl.Float64, total)).explode()
    samples = pl.DataFrame({"owner": owners(counts), "samples": flat})
    lists = samples.group_by("owner").agg("samples")
    everyone = pl.DataFrame({"owner": counting(len(packed))})
    return everyone.join(lists, "owner", "left", maintain_order="left")["samples"].fill_null([])
