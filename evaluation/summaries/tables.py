"""Tables made of a frame. A summary works out figures, and labels are looked up beside them."""

from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime
from functools import cached_property
from operator import attrgetter
from typing import Any, TypeVar

import attrs
import polars as pl

from evaluation.frames.frame import Frame
from evaluation.summaries.columns import BASE_COLUMNS
from evaluation.summaries.hardware import Hardware, threads_in
from evaluation.summaries.notes import LeftOut
from machine.cpu.kept import BestRoofs
from writers import Column, Table
from writers.blocks import DTYPES, Block, Record, as_json, parsed
from writers.distinct import mapped

T = TypeVar("T", bound=Table)

_BASE = {column.key: column for column in BASE_COLUMNS}


class Labelled(Record):
    __slots__ = ()

    def framework_model(self) -> str:
        return str(self.key)


class Labels:
    """Gives rows of figures the base columns of the evaluation that each one names."""

    def __init__(self, frame: Frame) -> None:
        self.frame, self._now = frame, datetime.now(UTC)
        self._cells: dict[str, pl.Series] = {}

    def block(self, figures: pl.DataFrame) -> Block:
        return Block(figures, self.of, Labelled)

    def of(self, figures: pl.DataFrame, key: str) -> pl.Series:
        if key not in _BASE:
            raise AttributeError(f"There is no column {key!r}")
        owner, _, path = _BASE[key].source.partition(".")
        if owner == "hardware":
            return self.hardware(figures, path, _BASE[key].type).alias(key)
        if key == "updated_at":
            return pl.repeat(self._now, figures.height, dtype=DTYPES[datetime], eager=True)
        cells = self.frame.label(key, figures["evaluation"])
        return cells.set(cells == "", None) if key.endswith("_version") else cells

    def hardware(self, figures: pl.DataFrame, path: str, type: Any = float) -> pl.Series:
        """An attribute of `Hardware`, such as `roof.bandwidth`."""
        depends_on_threads = path.startswith("roof.") and type is float
        hardware, places = self._with_threads if depends_on_threads else self._hardware
        if path not in self._cells:
            cells = map(attrgetter(path), hardware)
            texts = (cell if type is not dict or cell is None else as_json(cell) for cell in cells)
            self._cells[path] = pl.Series([*texts, None], dtype=DTYPES[type])
        return self._cells[path].gather(places.gather(figures["evaluation"]))

    def roof_remarks(self, figures: pl.DataFrame) -> list[str]:
        """What a reader must know about the roofs of these rows."""
        return sorted(self.hardware(figures, "roof.remark", str).drop_nulls().unique())

    @cached_property
    def _best_roofs(self) -> BestRoofs:
        return BestRoofs([*self.frame.measured, *(each for each, _ in self.frame.hardware.values)])

    @cached_property
    def _hardware(self) -> tuple[list[Hardware], pl.Series]:
        """The distinct hardware, and each evaluation's index into that list."""
        used = self.frame.hardware
        hardware = [Hardware.of(on, gpus, None, self._best_roofs) for on, gpus in used.values]
        return hardware, used.places

    @cached_property
    def _with_threads(self) -> tuple[list[Hardware], pl.Series]:
        """Like `_hardware`, with a separate entry for each number of threads."""
        used = self.frame.hardware
        threads = mapped(self.frame.label("params"), _threads, pl.UInt32)
        if not threads.count():
            return self._hardware
        pairs = pl.DataFrame({"place": used.places, "threads": threads.fill_null(0)})
        distinct = pairs.unique().with_row_index()
        hardware = [
            Hardware.of(machine, gpus, count or None, self._best_roofs)
            for _, place, count in distinct.iter_rows()
            for machine, gpus in [used.values[place]]
        ]
        return hardware, pairs.join(distinct, pairs.columns, maintain_order="left")["index"]


def _threads(params: str) -> int | None:
    return threads_in(parsed(params)) if "threads" in params else None


def columnar(columns: Iterable[Column]) -> list[Column]:
    """The given columns, plus the other base columns hidden, for `--columns` and `--sort`."""
    own = {column.key: column for column in columns}
    others = (attrs.evolve(c, hidden=True) for c in BASE_COLUMNS if c.key not in own)
    return [attrs.evolve(column, source=column.key) for column in (*own.values(), *others)]


def streamed(
    frame: Frame,
    columns: Iterable[Column],
    figures: Callable[[Labels, list[str]], Iterable[pl.DataFrame]],
    table: type[Table] = Table,
    /,
    **look: Any,
) -> Table:
    """A lazy table. On each read, `figures` yields its rows in portions and adds notes to a list."""
    labels = Labels(frame)

    def read(keys: Collection[str], notes: list[str]) -> Iterable[Block]:
        return map(labels.block, figures(labels, notes))

    return table(columnar(columns), read, is_columnar=True, **look)


def finished(
    frame: Frame,
    columns: Iterable[Column],
    figures: pl.DataFrame,
    notes: Iterable[str] = (),
    table: type[T] = Table,  # type: ignore[assignment]
    **look: Any,
) -> T:
    blocks = [Labels(frame).block(figures)]
    return table.of(columnar(columns), blocks, notes, is_columnar=True, **look)


def successful(frame: Frame, left_out: LeftOut, *labels: str, advice: str = "") -> pl.DataFrame:
    return without_failures(frame.rows("status", *labels), left_out, advice)


def without_failures(rows: pl.DataFrame, left_out: LeftOut, advice: str = "") -> pl.DataFrame:
    for status in ("failed", "skipped"):
        rows = left_out.unless(rows["status"] != status, rows, f"{status} evaluation{{s}}{advice}")
    return rows
