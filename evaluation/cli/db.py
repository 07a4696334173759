"""The database itself."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path

import click

from evaluation.cli.console import note, progress
from evaluation.cli.database import opened
from evaluation.cli.files import INPUT, OUTPUT
from evaluation.cli.filters import filters
from evaluation.cli.options import exact_uri_option, uri_option
from evaluation.cli.output import Output, output_options
from evaluation.errors import InputError, RefusedError
from evaluation.model.decisions import Decision
from evaluation.model.evaluation import Evaluation
from evaluation.model.labelling.selection import Selection
from evaluation.store import decisions, schema
from evaluation.store.driver import NotAllowedError
from evaluation.store.local.server import LocalServer
from evaluation.store.outbox import Outbox
from evaluation.store.store import Store
from evaluation.store.target import Target
from evaluation.workflows.asking.finding import explain_nothing
from evaluation.workflows.upkeep import backups
from evaluation.workflows.upkeep.status import Status, statuses
from writers import Table
from writers.display import counted
from writers.terminal import as_records

_FAULTS_SHOWN = 10


@click.group()
def db() -> None:
    """Look after the database.

    \b
    Examples:
      evaluation db status
      evaluation db init --uri mongodb://db.example.com/evaluation
      evaluation db dump backup.jsonl.gz
    """


@db.command()
@uri_option
def init(uri: str | None) -> None:
    """Create the indexes and record the format version. Safe to repeat.

    Example: evaluation db init --uri mongodb://db.example.com/evaluation
    """
    with opened(uri) as store:
        schema.create(store.connection().answering_driver())
        note(f"Set up {store.target}.")


@db.command()
@output_options()
@uri_option
def status(output: Output, uri: str | None) -> None:
    """Show the server, and what waits in the outbox. It changes nothing.

    Example: evaluation db status -f json
    """
    store = Store(Target.of(uri))
    rows = statuses(store)
    store.connection().close()
    table = Table.of(Status.columns, rows)
    if output.is_screen and not output.columns:
        click.echo(as_records(table), nl=False)
    else:
        output.write(table)
    if rows[0].failure:
        raise rows[0].failure
    if rows[0].waiting:
        note(f"{counted(rows[0].waiting)} still waiting; `evaluation db flush` delivers them.")
        raise SystemExit(3)


def _local_server(uri: str | None) -> LocalServer:
    target = Target.of(uri)
    if not target.is_local:
        raise InputError(f"Only the local server is started and stopped here, not {target}.")
    return LocalServer(target.home)


@db.command()
@uri_option
def start(uri: str | None) -> None:
    """Start the local server, and print its URI. Any command starts it when it is needed.

    Example: mongosh "$(evaluation db start)"
    """
    click.echo(f"{_local_server(uri).start().uri}/evaluation")


@db.command()
@uri_option
def stop(uri: str | None) -> None:
    """Stop the local server. It also stops by itself after ten idle minutes.

    Example: evaluation db stop
    """
    note("Stopped." if _local_server(uri).stop() else "It was not running.")


@db.command()
@uri_option
def flush(uri: str | None) -> None:
    """Deliver what waits in the outbox.

    Example: evaluation db flush --uri mongodb://db.example.com/evaluation
    """
    with opened(uri, catch_up=False) as store:
        note(f"Delivered {counted(store.flush())} to {store.target}.")


@db.command()
@uri_option
def shard(uri: str | None) -> None:
    """Spread the collections over the shards of a cluster. Safe to repeat.

    Example: evaluation db shard --uri mongodb://mongos.example.com/evaluation
    """
    with opened(uri) as store:
        schema.shard(store.connection().answering_driver())
        note(f"Sharded {store.target}.")


@db.command()
@click.argument("file", type=OUTPUT)
@filters()
@click.option("--outbox", is_flag=True, help="Dump what waits for the database, without asking it.")
@exact_uri_option
def dump(file: Path, selection: Selection, outbox: bool, uri: str | None) -> None:
    """Write evaluations to a file, whole, as JSON lines. Without filters, decisions too.

    \b
    Examples:
      evaluation db dump backup.jsonl.gz
      evaluation db dump resnet.jsonl resnet50 --since 30d
      evaluation db dump --outbox results.jsonl
    """
    damage: list[str] = []
    decided: list[Decision] = []
    if outbox:
        count = backups.dump(selection.pick(Outbox.of(Target.of(uri))), file)
    else:
        with opened(uri) as store:
            if not (found := store.select(selection)):
                note(explain_nothing(store, selection))
            try:
                decided = _unless_filtered(store.decisions()[::-1], selection)
            except NotAllowedError:
                note(
                    "This user may not read decisions, so any that there are stay out of the dump."
                )
            count = backups.dump(found, file, damage, partial(progress, doing="Dumping"), decided)
    for line in damage:
        note(line)
    also = f" and {counted(len(decided), 'decision')}" if decided else ""
    note(f"Wrote {counted(count)}{also} to {file}.")


def _unless_filtered(decided: list[Decision], selection: Selection) -> list[Decision]:
    """The decisions, or none if there is a filter, since they may concern benchmarks it excludes."""
    if decided and selection.given() not in ({}, {"key": "*"}):
        note(f"Left out {counted(len(decided), 'decision')}, since there is a key or a filter.")
        return []
    return decided


@db.command()
@click.argument("file", type=INPUT)
@filters(limit=False)
@uri_option
def load(file: Path, selection: Selection, uri: str | None) -> None:
    """Store the evaluations of a dump and, without filters, its decisions. Twice is harmless.

    Example: evaluation db load backup.jsonl.gz --uri mongodb://db.example.com/evaluation
    """
    faults: list[str] = []
    decided: list[Decision] = []
    forbidden: RefusedError | None = None
    evaluations: Iterator[Evaluation] = backups.read_dump(file, faults, decided)
    if selection.given():
        read = evaluations
        evaluations = chain.from_iterable(
            map(selection.pick, iter(lambda: list(islice(read, 100)), []))
        )
    with opened(uri) as store:
        receipt = store.restore(progress(evaluations, "Loading"))
        if decided := _unless_filtered(decided, selection):
            try:
                added = decisions.insert(store.connection().answering_driver(), decided)
                note(f"Decisions: {added:,} added, {len(decided) - added:,} already there.")
            except NotAllowedError as error:
                forbidden = RefusedError(f"The decisions were not loaded. {error}")
    refusals = [f"{each.id}: {each.reason}" for each in receipt.rejected]
    for fault in (faults + refusals)[:_FAULTS_SHOWN]:
        note(fault)
    failed = len(faults) + len(refusals)
    if selection.given() and not (receipt.added or receipt.already_stored or refusals):
        note(f"Nothing in {file} matches the filters.")
    note(f"{receipt.added:,} added, {receipt.already_stored:,} already there, {failed:,} failed.")
    if refusals:
        raise RefusedError(f"{store.target} refused {counted(len(refusals))}.")
    if forbidden:
        raise forbidden
    raise SystemExit(2 if faults else 0)
