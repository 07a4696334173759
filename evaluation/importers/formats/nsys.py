"""The summaries of kernels and memory operations that Nsight Systems' `nsys stats` prints."""

import re
from collections.abc import Iterator

from evaluation.errors import InputError
from evaluation.importers.fields import on_gpus
from evaluation.importers.profiles import kernels, nsys_reports
from evaluation.importers.profiles.result import profiled
from evaluation.importers.sheet import Cells, Sheet
from evaluation.importers.source import Source
from evaluation.model.evaluation import Evaluation
from evaluation.model.metric import Metric
from evaluation.model.profiles.profile import Kind, Span
from writers import units

_TOTAL_TIME = re.compile(r"total_time(?:_?\((.+)\))?|time_\((ns)\)").fullmatch
_COUNTS = ("instances", "count", "operations")
_KINDS: dict[str, Kind] = {"CUDA_KERNEL": "kernel", "MEMORY_OPER": "copy"}
# The window of Nsight Systems exports a unit with each time.
_NUMBER_AND_UNIT = re.compile(r"(.*?)\s*([nuμµm]?s)?", re.DOTALL).fullmatch


def recognizes(source: Source) -> bool:
    if source.is_json:
        return nsys_reports.has_headings_of_report(source.first)
    return nsys_reports.has_header(source.head) or ".sqlite] with [" in source.head


def read(source: Source) -> Iterator[Evaluation]:
    runs: list[dict[tuple[str, ...], list[Span]]] = [{}]
    others = 0
    for sheet in nsys_reports.reports(source):
        if not (spans := list(_spans(sheet))):
            others += 1
            continue
        if (report := tuple(sheet.headings)) in runs[-1]:
            runs.append({})  # The same report again is of another run.
        runs[-1][report] = spans
        source.notes += _missing_rows(sheet)
    source.place = ""
    profiles = [_each_once(list(run.values())) for run in runs]
    if not any(span.kind == "kernel" for spans in profiles for span in spans):
        raise InputError(
            "it holds no summary of kernels; write one with nsys stats --report cuda_gpu_sum "
            "--format csv (cuda_gpu_kern_sum is read too; older releases call it gpukernsum)"
        )
    if others:
        source.notes.append("Left out the reports that sum up neither kernels nor copies.")
    if len(profiles) > 1:
        source.notes.append(f"A report repeats, so the file is read as {len(profiles)} profiles.")
    if any(span.name.endswith(("…", "...")) for spans in profiles for span in spans):
        source.notes.append(
            "nsys shortened long names, so kernels may be merged; --format csv keeps them whole."
        )
    for spans in profiles:
        kernel_time = sum(span.duration or 0 for span in spans if span.kind == "kernel")
        metrics = [Metric("kernel_time", kernel_time, "us")]
        yield profiled(source, "cuda", spans, metrics=metrics, **on_gpus([None]))


def _missing_rows(sheet: Sheet) -> Iterator[str]:
    """The shares of a whole report add up to 100%, each rounded to a tenth."""
    for column in sheet.headings.keys() & {"time_(%)", "time(%)"}:
        shares = [sheet.number(row[column].removesuffix("%"), column) or 0 for row in sheet]
        if sum(shares) < 100 - 0.1 * len(shares) - 0.1:
            yield f"Rows are missing from a report: those in it took {sum(shares):.1f}% of the time."


def _each_once(reports: list[list[Span]]) -> list[Span]:
    """Several reports of a run list the same kernels or copies, so each kind comes from one."""
    spans: list[Span] = []
    for report in reports:
        known = {span.kind for span in spans}
        spans += [span for span in report if span.kind not in known]
    return spans


def _spans(sheet: Sheet) -> Iterator[Span]:
    """Nothing for a report of something else, such as API calls or NVTX ranges."""
    keys = sheet.headings.keys()
    total = next(filter(None, map(_TOTAL_TIME, keys)), None)
    count = next((key for key in _COUNTS if key in keys), None)
    is_of_kernels = {"instances", "name"} <= keys and "source" not in keys  # MPI's has a source.
    if not (total and count and (is_of_kernels or keys & {"operation", "operations"})):
        return
    for row in sheet:
        name = row["operation" if "operation" in keys and not is_of_kernels else "name"]
        launches = sheet.number(row[count], count)
        duration = _microseconds(sheet, row, total[0], total[1] or "ns")
        if not name or duration is None or not launches or launches % 1:
            cells = ",".join(row.values())[:40]
            raise InputError(f"the row {cells!r} lacks its name, its total time or a whole count")
        kind: Kind | None = "kernel" if is_of_kernels else "copy"
        if "category" in keys:
            kind = _KINDS.get(row["category"])  # The others are API calls, on the CPU.
        if kind:
            precision = kernels.precision_in(name) if kind == "kernel" else None
            yield Span(kind, name, duration=duration, launches=int(launches), precision=precision)


def _microseconds(sheet: Sheet, row: Cells, column: str, column_unit: str) -> float | None:
    text, unit = _NUMBER_AND_UNIT(row[column]).groups(column_unit)  # type: ignore[union-attr]
    if (scale := units.factor(unit, "us")) is None:
        raise InputError(f"the unit of the total time is {unit!r}, which is not a time")
    number = sheet.number(text, column)
    return None if number is None else number * scale
