"""Google Benchmark's CSV, with or without the lines about the machine that come before it."""

import re

from evaluation.errors import InputError
from evaluation.importers.formats import google_benchmark
from evaluation.importers.layouts import Layout, remarks, required, tags_of
from evaluation.importers.respelling import read_as
from evaluation.importers.sheet import Cells, Sheet, is_missing, looks_numeric
from evaluation.importers.source import Record, Source
from evaluation.model.evaluation import Evaluation

_TIMES = ("real_time", "cpu_time")
_RATES = ("bytes_per_second", "items_per_second")
_LAYOUT = Layout("Google Benchmark", (*_TIMES, "name", "iterations", "bytes_per_second", "label"))
_NO_COUNTERS = (*_TIMES, "name", "iterations", "time_unit", "label", "error_occurred")
_AGGREGATE = re.compile(r"(.+)_(mean|median|stddev|cv|BigO|RMS)").fullmatch
_CPUS = re.compile(r"^\W*Run on \((\d+) X ([\d.]+) MHz", re.MULTILINE).search
_DATE = re.compile(r"^\W*(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[-+]\d\d:\d\d)?)", re.M).search

recognizes = _LAYOUT.recognizes


def read(source: Source) -> list[Evaluation]:
    sheet = _LAYOUT.sheet(source)
    preamble = re.split("real_time", source.head, maxsplit=1, flags=re.IGNORECASE)[0]
    context: Record = {"date": (date := _DATE(preamble)) and date[1]}
    if cpus := _CPUS(preamble):
        context |= {"num_cpus": int(cpus[1]), "mhz_per_cpu": round(float(cpus[2]))}
    counters = [key for key in sheet.headings if key not in (*_NO_COUNTERS, "error_message")]
    # Columns of text are someone's additions. Rows that differ in them are different benchmarks.
    rows = list(sheet)
    settings = [
        key
        for key in counters
        if any(not (is_missing(row[key]) or looks_numeric(row[key].lstrip("-"))) for row in rows)
    ]
    counters = [key for key in counters if key not in settings]
    notes = {key: heading for key, heading in remarks(sheet).items() if key in settings}
    settings = [key for key in settings if key not in notes]
    tags = {row["name"]: tags_of(row, notes) for row in rows}
    reports: dict[tuple[str, ...], list[Record]] = {}
    for row in sheet:
        of_setting = reports.setdefault(tuple(row[key] for key in settings), [])
        of_setting.append(_as_in_json(sheet, row, counters))
    evaluations = []
    for values, report in reports.items():
        params = {key: value for key, value in zip(settings, values, strict=True) if value}
        for each in read_rows(source, report, context):
            if params or notes:
                own = {**each.tags, **tags.get(each.model.name, {})}
                each = each.replace(id=each.id, params=params, tags=own)
            evaluations.append(each)
    return evaluations


def read_rows(source: Source, rows: list[Record], context: Record) -> list[Evaluation]:
    """Rows like those of the JSON, except that only its name says that a row is an aggregate."""
    names = {row["name"] for row in rows}
    repeated = None
    for row in rows:
        name, parts = row["name"], _AGGREGATE(row["name"])
        if parts and (f"{parts[1]}_stddev" in names or parts[2] in ("BigO", "RMS")):
            repeated = parts[1]
        elif not (f"{repeated}_stddev" in names and name.startswith(f"{repeated}_")) or (
            f"{name}_stddev" in names
        ):
            repeated = None  # Otherwise it is a user's statistic, which follows the usual ones.
        if repeated is None:
            row["run_type"] = "iteration"
            continue
        statistic = name.removeprefix(f"{repeated}_")
        row |= {"run_type": "aggregate", "run_name": repeated, "aggregate_name": statistic}
        # An aggregate's iterations are its repetitions, but not in the old releases that lack a cv.
        if f"{repeated}_cv" in names:
            row["repetitions"] = row.get("iterations")
    return read_as(google_benchmark.read, source, {"context": context, "benchmarks": rows})


def _as_in_json(sheet: Sheet, row: Cells, counters: list[str]) -> Record:
    record: Record = {"name": row["name"], "label": row["label"]}
    flag, message = row.get("error_occurred", "").lower(), row.get("error_message")
    if flag in ("true", "1"):
        return record | {"error_occurred": True, "error_message": message}
    if flag and not row["real_time"]:
        return record | {"skipped": True, "skip_message": message}
    record |= {key: required(sheet, row, key) for key in _TIMES}
    # The oldest releases have no such column, and always write nanoseconds.
    record["time_unit"] = row.get("time_unit", "ns")
    if not record["time_unit"] and not row["name"].endswith(("_cv", "_RMS")):
        raise InputError("this row has no 'time_unit'; it may be cut short")
    record["iterations"] = sheet.number(row["iterations"], "iterations")
    for key in counters:
        if (number := sheet.number(row[key], key)) is not None:
            record[key if key in _RATES else sheet.headings[key]] = number
    return record
