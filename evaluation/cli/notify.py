"""Telling a chat channel about regressions."""

from typing import Any

import click

from evaluation.cli.console import note
from evaluation.cli.database import opened
from evaluation.cli.filters import filters
from evaluation.cli.options import exact_uri_option, threshold_options
from evaluation.errors import InputError
from evaluation.model.labelling.selection import Selection
from evaluation.workflows.asking.finding import explain_nothing
from evaluation.workflows.following import notifying
from evaluation.workflows.following.webhook import Webhook
from writers.display import counted


# Click would quote an extra argument in its error, and that may be the URL.
@click.command(context_settings={"allow_extra_args": True})
@filters()
@click.option(
    "--webhook",
    metavar="URL",
    envvar="EVALUATION_WEBHOOK",
    help="An incoming webhook of Slack or Mattermost. Default: $EVALUATION_WEBHOOK.",
)
@threshold_options()
@exact_uri_option
def notify(selection: Selection, webhook: str | None, threshold: Any, uri: str | None) -> None:
    """Post each regression that is newly confirmed or failing, once.

    A post that fails exits 2, and the next call tries it again.

    \b
    Examples:
      EVALUATION_WEBHOOK=https://chat.example.com/hooks/... evaluation notify
      evaluation notify 'pytorch/*' --branch release --threshold 10%
    """
    if click.get_current_context().args or (selection.key or "").lower().startswith(
        ("http://", "https://")
    ):
        raise InputError("notify takes one key. Give the URL with --webhook or EVALUATION_WEBHOOK.")
    if webhook is None:
        raise InputError("Give the URL to post to with --webhook or EVALUATION_WEBHOOK.")
    receiver = Webhook(webhook)
    with opened(uri) as store:
        if not store.select(selection):
            note(f"{explain_nothing(store, selection)} Nothing was posted.")
        elif count := notifying.notify(store, selection, receiver, threshold):
            note(f"Posted {counted(count, 'regression')}.")
        else:
            note("There is nothing new to post.")
