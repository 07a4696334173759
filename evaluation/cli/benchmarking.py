"""The options of the commands that run benchmarks on several commits."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import attrs
import click

from evaluation.cli.console import note
from evaluation.cli.options import Decorator, bundle, option
from evaluation.cli.reading import reading_parameters
from evaluation.model.labelling.labels import Labels
from evaluation.workflows.gating.budget import Budget
from evaluation.workflows.gating.running import Benchmarks, Runner


@attrs.frozen
class Benchmarking:
    command: tuple[str, ...]
    build: str | None
    budget: str
    import_format: str | None
    column_map: dict[str, str]

    @contextmanager
    def runner(self, labels: Labels = Labels()) -> Iterator[Runner]:
        asked = Benchmarks(self.command, self.build, labels, self.import_format, self.column_map)
        with Runner.started(asked, Budget(self.budget), _tell) as runner:
            yield runner


def benchmarking_options(budget: str) -> Decorator:
    """Adds the options, and passes them to the command as one argument, `benchmarking`."""
    return bundle(
        "benchmarking",
        Benchmarking,
        option("--build", metavar="COMMAND", help="A shell command to run first in each checkout."),
        option(
            "--budget",
            metavar="TIME",
            default=budget,
            help=f"The most time to take, builds included. Default: {budget}.",
        ),
        *reading_parameters(),
        click.Argument(["command"], nargs=-1, required=True, metavar="-- COMMAND..."),
    )


def _tell(text: str) -> None:
    with suppress(OSError):  # After a hang-up the terminal is gone, but cleaning up must go on.
        note(text)
