"""Where a command's table and charts go."""

from pathlib import Path

import attrs

import writers
from evaluation.cli.console import note
from evaluation.cli.files import OUTPUT, OUTPUT_AS_TYPED
from evaluation.cli.options import Decorator, bundle, option, split
from evaluation.errors import InputError
from writers.registry import writer_for


@attrs.frozen
class Plot:
    plot: str | None
    detailed: bool

    def draw(self, table: writers.Table) -> None:
        if self.plot:
            from evaluation.charts.rendering import plot

            plot(table, self.plot, detailed=self.detailed)


def plot_options() -> Decorator:
    """Adds the chart options, and passes them to the command as one argument, `plot`."""
    return bundle(
        "plot",
        Plot,
        option(
            "--plot",
            type=OUTPUT_AS_TYPED,
            help="A .png, .svg or .html file, or a folder/; for traces, .dot.",
        ),
        option("--detailed", is_flag=True, help="Show each trace's ops in a .dot graph."),
    )


@attrs.frozen
class Output:
    format: str | None
    path: Path | None
    columns: tuple[str, ...]
    sort: tuple[str, ...]
    no_header: bool
    append: bool
    pivot: str | None
    value: str | None
    relative_to: str | None

    def __attrs_post_init__(self) -> None:
        if (self.pivot or self.value or self.relative_to) and not (self.pivot and self.value):
            raise InputError("A pivot needs both --pivot COLUMN and --value COLUMN.")

    @property
    def is_screen(self) -> bool:
        return self.format in (None, "table") and self.path is None

    def check(self) -> None:
        """Raises now if `write` would fail, so that a long command does not run in vain."""
        writer_for(self.format or Path(self.path or "").suffix.removeprefix(".") or "table")
        if self.path and not self.path.parent.is_dir():
            raise InputError(f"Cannot write {self.path}: there is no folder {self.path.parent}")

    def write(self, table: writers.Table) -> int:
        """Writes the table and its notes, and returns the number of rows."""
        if self.pivot and self.value:
            table = table.pivot(self.pivot, self.value, self.relative_to)
        if self.sort:
            table = table.sort(split(self.sort))
        if self.columns:
            table = table.select(split(self.columns))
        writers.write(
            table, self.path, format=self.format, header=not self.no_header, append=self.append
        )
        for line in table.notes:
            note(line)
        return table.rows_read


def _formats_like(typed: str) -> list[str]:
    return [name for name in writers.formats() if name.startswith(typed)]


def output_options() -> Decorator:
    """Adds the output options, and passes them to the command as one argument, `output`."""
    return bundle(
        "output",
        Output,
        option(
            *("-f", "--format"),
            metavar="NAME",
            help="table, csv, json, jsonl, markdown, parquet, or one that a plug-in adds.",
            shell_complete=lambda _, __, typed: _formats_like(typed),
        ),
        option(
            "-o", "--output", "path", type=OUTPUT, help="A file, whose suffix gives the format."
        ),
        option(
            "--columns",
            multiple=True,
            metavar="KEY,...",
            help="Only these; params.NAME and tags.NAME too.",
        ),
        option("--sort", multiple=True, metavar="KEY,...", help="-KEY sorts downwards."),
        option("--pivot", metavar="KEY", help="A column for each value of this one."),
        option("--value", metavar="KEY", help="What the cells of a pivot hold."),
        option("--relative-to", metavar="VALUE", help="In a pivot, ratios to this column."),
        option("--no-header", is_flag=True),
        option("--append", is_flag=True, help="Add rows to a CSV or JSON-lines file."),
    )
