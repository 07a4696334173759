"""The edit and delete commands. Each shows how many evaluations it would change, and asks."""

import sys
from collections.abc import Mapping

import click

from evaluation.cli.console import note
from evaluation.cli.database import opened
from evaluation.cli.filters import filters
from evaluation.cli.options import exact_uri_option, pairs_given
from evaluation.errors import InputError
from evaluation.model.forms.documents import Document
from evaluation.model.labelling.edits import Edit
from evaluation.model.labelling.selection import Selection
from evaluation.store.deleting import require_filter
from evaluation.workflows.asking.finding import explain_nothing
from writers.display import counted

_yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask.")


@click.command()
@filters()
@click.option(
    *("--set", "new_labels"),
    multiple=True,
    metavar="FIELD=VALUE",
    callback=pairs_given,
    help="A label's new value, such as branch=main or params.dtype=fp16.",
)
@click.option("--unset", multiple=True, metavar="FIELD", help="A label to remove.")
@_yes_option
@exact_uri_option
def edit(
    selection: Selection,
    new_labels: Mapping[str, str],
    unset: tuple[str, ...],
    yes: bool,
    uri: str | None,
) -> None:
    """Correct the labels of evaluations, after showing how many. Ids and measurements stay.

    FIELD is a label that `import` takes, such as model_name or run_id, or params.NAME or tags.NAME.

    \b
    Examples:
      evaluation edit resnet50 --run-id 812 --set params.dtype=fp16
      evaluation edit --hostname node3 --set 'gpu=Tesla T4' --unset tags.draft --yes
    """
    require_filter(selection, "edit")
    correction = Edit.of(new_labels, unset)
    with opened(uri) as store:

        def confirm(listed: list[Document]) -> None:
            if not listed:
                note(explain_nothing(store, selection))
                return
            question = (
                f"Edit {', '.join(correction.names)} of {_how_many(listed)} in {store.target}?"
            )
            if not (yes or _agrees(question)):
                raise InputError("Nothing was edited. --yes edits without asking.")

        note(f"Edited {counted(store.select(selection).edit(correction, confirm))}.")


@click.command()
@filters()
@_yes_option
@exact_uri_option
def delete(selection: Selection, yes: bool, uri: str | None) -> None:
    """Delete evaluations, after showing how many.

    \b
    Examples:
      evaluation delete --run-id 812
      evaluation delete 'scratch*' --until 30d --yes
    """
    require_filter(selection, "delete")
    with opened(uri) as store:
        found = store.select(selection)
        if not (listed := found.listed()):
            note(explain_nothing(store, selection))
            return
        if not (yes or _agrees(f"Delete {_how_many(listed)} from {store.target}?")):
            raise InputError("Nothing was deleted. --yes deletes without asking.")
        note(f"Deleted {counted(found.delete(listed))}.")


def _how_many(listed: list[Document]) -> str:
    return f"{counted(len(listed))} under {counted(len({each['key'] for each in listed}), 'key')}"


def _agrees(question: str) -> bool:
    click.echo(f"{question} [y/N] ", err=True, nl=False)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
