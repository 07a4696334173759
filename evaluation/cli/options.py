"""Options that commands share. `bundle` passes a group of them to a command as one object."""

import functools
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, cast

import click

from evaluation.cli.files import INPUT
from evaluation.errors import InputError
from evaluation.model.labelling.selection import parse_pairs

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

URI_HELP = "MongoDB to use. Default: $EVALUATION_URI, else the private local one."


def _not_blank(context: click.Context, parameter: click.Parameter, uri: str | None) -> str | None:
    name, given = (
        ("EVALUATION_URI", os.environ.get("EVALUATION_URI")) if uri is None else ("--uri", uri)
    )
    if given is not None and not given.strip():
        raise InputError(f"{name} is empty. Give it a value, or leave it out.")
    return uri


uri_option = click.option("--uri", help=URI_HELP)
exact_uri_option = click.option("--uri", help=URI_HELP, callback=_not_blank)
"""A `--uri` that refuses an empty value.

It is for commands that would do harm if an unset shell variable sent them to the default database.
"""
ignore_option = click.option(
    "--ignore",
    multiple=True,
    metavar="FIELD,...",
    callback=lambda _, __, typed: split(typed),
    help="Treat as alike what differs in these: hostname, gpu, a param's name ...",
)


def split(typed: Iterable[str]) -> list[str]:
    """Names given with commas, by repeating the option, or both."""
    return [name.strip() for names in typed for name in names.split(",") if name.strip()]


def bundle(name: str, make: Callable[..., object], *parameters: click.Parameter) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def bundled(**given: Any) -> Any:
            mine = {str(each.name): given.pop(str(each.name)) for each in parameters}
            return command(**given, **{name: make(**mine)})

        for parameter in reversed(parameters):
            _attach(parameter, bundled)
        return bundled

    return decorate


def _attach(parameter: click.Parameter, command: Callable[..., Any]) -> None:
    """Attaches an existing parameter, by giving click's decorator a `cls` that returns it."""
    click.option(cls=cast(Any, lambda *_, **__: parameter))(command)


def option(*names: str, **settings: Any) -> click.Option:
    return click.Option(names, **settings)


def pairs_given(context: click.Context, parameter: click.Parameter, typed: Iterable[str]) -> object:
    return parse_pairs(parameter.opts[0], typed)


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8.") from None


def text_file_option(name: str, parse: Callable[[str], object], help: str) -> Decorator:
    return click.option(
        name, type=INPUT, help=help, callback=lambda _, __, p: p and parse(_read_text(p))
    )


def _thresholds(threshold: str | None, thresholds: Path | None) -> object:
    if threshold is None and thresholds is None:
        return None
    from evaluation.comparison.thresholds import Thresholds

    return Thresholds(threshold, _read_text(thresholds) if thresholds else "")


def threshold_options() -> Decorator:
    """Adds --threshold and --thresholds, and passes them to the command as `threshold`."""
    return bundle(
        "threshold",
        _thresholds,
        option(
            "--threshold",
            metavar="2%",
            help="The least that matters. Default: 5%; quality 1%.",
        ),
        option("--thresholds", type=INPUT, help="TOML rules, by name and metric."),
    )


def pairs_option(name: str, metavar: str, help: str) -> Decorator:
    return click.option(name, multiple=True, metavar=metavar, callback=pairs_given, help=help)
