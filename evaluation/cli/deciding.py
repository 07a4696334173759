"""What people decide about regressions: accept, mute, and the list of decisions."""

from typing import Any

import click

from evaluation.cli.console import note
from evaluation.cli.database import opened
from evaluation.cli.filters import filters
from evaluation.cli.options import exact_uri_option
from evaluation.cli.output import Output, output_options
from evaluation.errors import InputError
from evaluation.model.labelling.selection import Selection
from evaluation.summaries.inventory.decisions import decision_list
from evaluation.workflows.following import deciding
from writers.display import counted

_reason_option = click.option("--reason", required=True, help="Why, for whoever reads it later.")
_metric_option = click.option("--metric", metavar="NAME", help="Only this one. Default: all.")


@click.command()
@filters()
@_reason_option
@_metric_option
@exact_uri_option
def accept(selection: Selection, reason: str, metric: str | None, uri: str | None) -> None:
    """Record that what KEY measured at --commit is intended. Anything worse is still reported.

    It holds for that level on every branch, so also after a squash merge. Prints the decision's id.

    \b
    Examples:
      evaluation accept resnet50 --commit 3f2a91c --reason 'Checks its inputs now'
      evaluation accept '*' --suite timm --commit 3f2a91c --metric peak_memory --reason 'New allocator'
    """
    if selection.commit is None:
        raise InputError("Say with --commit which commit's results are intended.")
    with opened(uri) as store:
        given: dict[str, Any] = {"key": None} | selection.given()
        decision = deciding.accept(store, reason=reason, metric=metric, **given)
    levels = decision.levels.tolist()
    benchmarks = counted(len({tuple(level.series.items()) for level in levels}), "benchmark")
    figures = sum(level.value is not None for level in levels)
    failures = f" and {counted(len(levels) - figures, 'failure')}" * (figures < len(levels))
    note(f"Accepted {counted(figures, 'level')}{failures} of {benchmarks} at {decision.commit}.")
    click.echo(decision.id)


@click.command()
@filters()
@_reason_option
@click.option("--expires", metavar="DATE", help="Its last day (UTC), a time, or a span: 12h, 7d.")
@_metric_option
@exact_uri_option
def mute(
    selection: Selection, reason: str, expires: str | None, metric: str | None, uri: str | None
) -> None:
    """Leave benchmarks out of checks. They are still recorded and shown. Prints the decision's id.

    \b
    Examples:
      evaluation mute 'dataloader*' --reason 'Depends on the network' --expires 14d
      evaluation mute bert --gpu 'Tesla T4' --metric compile_time --reason 'Too noisy there'
    """
    with opened(uri) as store:
        given: dict[str, Any] = {"key": None} | selection.given()
        decision = deciding.mute(store, reason=reason, expires=expires, metric=metric, **given)
        keys = counted(len(store.select(selection).keys()), "key")
    end = f"{decision.expires:%Y-%m-%d %H:%M} UTC" if decision.expires else "this is undone"
    is_active = decision.state == "active"
    note(f"Muted {keys} until {end}." if is_active else f"It expired at {end}, and mutes nothing.")
    click.echo(decision.id)


@click.command()
@click.option("--undo", metavar="ID", help="Undo this one, and show it. It stays on record.")
@output_options()
@exact_uri_option
def decisions(undo: str | None, output: Output, uri: str | None) -> None:
    """List what was accepted and muted, newest first.

    \b
    Examples:
      evaluation decisions
      evaluation decisions --undo 6478f0c2a91b
    """
    with opened(uri) as store:
        listed = store.decisions() if undo is None else [deciding.undo(store, undo)]
        if not output.write(decision_list(listed)):
            note(f"There are no decisions in {store.target}.")
