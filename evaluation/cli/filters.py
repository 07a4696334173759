"""Labels and filters, which have the same names."""

from typing import Any

import attrs
import click

from evaluation.cli.options import Decorator, bundle, option, pairs_given
from evaluation.model.evaluation import STATUSES
from evaluation.model.labelling.labels import PlainLabels
from evaluation.model.labelling.selection import Selection

_SETTINGS: dict[str, dict[str, Any]] = {
    "batch_size": {"type": click.IntRange(0), "metavar": "N"},
    "gpu": {"metavar": "NAME", "help": "Such as 'Tesla T4'."},
}
_TIMES = "2026-03-01, 2026-03-01T12:00Z, or an age: 12h, 7d."


def label_options() -> list[click.Option]:
    pairs: dict[str, Any] = {"multiple": True, "metavar": "NAME=VALUE", "callback": pairs_given}
    return [
        *(
            option(f"--{name.replace('_', '-')}", **_SETTINGS.get(name, {}))
            for name in attrs.fields_dict(PlainLabels)
        ),
        option("--param", "params", help="Part of what was measured, such as dtype=fp16.", **pairs),
        option("--tag", "tags", help="A note, which never splits a series.", **pairs),
    ]


def filters(*, limit: bool = True) -> Decorator:
    """Adds KEY and the filters, and passes them to the command as one argument, `selection`."""
    newest = option("--limit", type=click.IntRange(0), metavar="N", help="Only the newest N.")
    return bundle(
        "selection",
        Selection.of,
        click.Argument(["key"], required=False),
        *label_options(),
        option("--id"),
        option("--status", type=click.Choice(STATUSES)),
        option("--since", metavar="TIME", help=_TIMES),
        option("--until", metavar="TIME"),
        *([newest] if limit else []),
    )
