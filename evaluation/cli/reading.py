"""How a command is told to read files."""

import attrs
import click

from evaluation.cli.options import Decorator, bundle, option, pairs_given


@attrs.frozen
class Reading:
    format: str | None = attrs.field(alias="import_format")
    columns: dict[str, str] = attrs.field(alias="column_map")


def reading_parameters() -> list[click.Option]:
    return [
        option("--as", "import_format", metavar="FORMAT", help="Read files as this format."),
        option(
            *("--map", "column_map"),
            multiple=True,
            metavar="COLUMN=ROLE",
            callback=pairs_given,
            help="For a plain CSV: a field, a metric's name, param, tag or ignore.",
        ),
    ]


def reading_options() -> Decorator:
    """Adds --as and --map, and passes them to the command as one argument, `reading`."""
    return bundle("reading", Reading, *reading_parameters())
