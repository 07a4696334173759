"""The dashboard: live, or as one file."""

import os
import secrets
import socket
import threading
from pathlib import Path
from urllib.parse import urlencode

import click

from evaluation.cli.console import note
from evaluation.cli.extras import has_viz_extra
from evaluation.cli.files import OUTPUT
from evaluation.cli.filters import filters
from evaluation.cli.options import uri_option
from evaluation.cli.sources import Sources, source_options
from evaluation.errors import InputError
from evaluation.model.labelling.selection import Selection
from writers.output import opened_for_writing


def _need_extra() -> None:
    if not has_viz_extra():
        raise InputError('The dashboard needs the viz extra: pip install "evaluation-db[viz]"')


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8642,
    show_default=True,
    help="0 takes any free one.",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--allow-host", multiple=True, metavar="NAME", help="Another name that browsers may use."
)
@click.option(
    "--token", envvar="EVALUATION_TOKEN", help="Default: $EVALUATION_TOKEN, else a random one."
)
@click.option("--no-token", is_flag=True, help="Let in anyone who can reach the port.")
@uri_option
def serve(
    port: int,
    host: str,
    allow_host: tuple[str, ...],
    token: str | None,
    no_token: bool,
    uri: str | None,
) -> None:
    """Serve the read-only dashboard, and print its URL.

    \b
    Examples:
      evaluation serve
      evaluation serve --host 0.0.0.0 --allow-host bench.example.com
    """
    _need_extra()
    # Polars' allocator would otherwise hold on to what one large answer freed while the next is made.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:200,muzzy_decay_ms:0")
    import uvicorn

    from evaluation.store.mirror import Mirror
    from evaluation.store.store import Store
    from evaluation.store.target import Target
    from evaluation.web.app import LOOPBACK, application
    from evaluation.web.dashboard import Dashboard

    store = Store(Target.of(uri))
    token = None if no_token else token or secrets.token_urlsafe(24)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise InputError(f"Cannot listen on {host} port {port}: {error}. Try --port 0.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    name = allow_host[0] if allow_host else f"[{host}]" if ":" in host else host
    note(f"Serving {store.target}. Ctrl-C stops.")
    login = f"?{urlencode({'token': token})}" if token else ""
    click.echo(f"http://{name}:{listener.getsockname()[1]}/{login}")
    dashboard = Dashboard(Mirror(store))
    threading.Thread(target=dashboard.keep_ready, daemon=True).start()
    app = application(dashboard, token, {name.lower() for name in (*LOOPBACK, host, *allow_host)})
    # No access log, which would hold the token.
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])


@click.command()
@filters()
@source_options()
@click.option("-o", "--output", type=OUTPUT, required=True, help="The HTML file.")
def report(selection: Selection, sources: Sources, output: Path) -> None:
    """Write the dashboard's views as one HTML file that opens offline.

    \b
    Examples:
      evaluation report --since 7d -o report.html
      evaluation report --from results/ -o report.html
    """
    _need_extra()
    from evaluation.web.report import report

    with sources.opened(selection) as select:
        page = report(select, selection)
    with opened_for_writing(output) as out:
        out.write(page.encode())
    note(f"Wrote {output}")
