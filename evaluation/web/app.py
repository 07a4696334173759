"""The server. It answers only GET, only to known host names, and only with the token."""

import re
import secrets
from collections.abc import Collection, Iterator
from tempfile import TemporaryFile
from typing import BinaryIO

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response, StreamingResponse
from starlette.routing import Route

import writers
from evaluation.errors import DatabaseError, InputError
from evaluation.store.mirror import FillingError
from evaluation.web.dashboard import Dashboard
from evaluation.web.pages import PAGES
from evaluation.web.query import Query
from evaluation.web.rendering import html
from evaluation.web.sections import NotFoundError, Page
from machine import HardwareFileError

LOOPBACK = ("localhost", "127.0.0.1", "::1")

_HOST_AND_PORT = re.compile(r"\[?(?P<host>.*?)\]?(:(?P<port>[0-9]+))?")
_MEDIA_TYPES = {"csv": "text/csv; charset=utf-8", "json": "application/json"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def application(
    dashboard: Dashboard, token: str | None, hosts: Collection[str] = LOOPBACK
) -> Starlette:
    def respond(request: Request) -> Response:
        # Another site's page can point its own name at this machine, but cannot change the header.
        named = _HOST_AND_PORT.fullmatch(request.headers.get("host", "").lower())
        if not named or named["host"] not in hosts:
            return _refusal("This host name is not allowed; see --allow-host.", 400)
        cookie = f"evaluation-{named['port']}"  # Cookies do not tell ports apart.
        if token and not _offers(request, cookie, token):
            return _refusal("Open the URL, with its token, that `evaluation serve` printed.", 403)
        # A proxy may or may not strip the path under which it serves the dashboard.
        page = request.path_params["path"].rpartition("/")[2]
        response = _answer(dashboard, page, request.query_params.multi_items())
        response.headers.update(_HEADERS)
        if token and "token" in request.query_params:
            # With no path, the browser keeps the cookie to the folder in which it sees the pages.
            is_secure = request.url.scheme == "https"
            response.set_cookie(cookie, token, path=None, secure=is_secure, httponly=True)
        return response

    return Starlette(routes=[Route("/{path:path}", respond, methods=["GET"])])


def _offers(request: Request, cookie: str, token: str) -> bool:
    """Any one will do: a proxy's login takes the header, and a bookmark may hold an old token."""
    bearer = request.headers.get("authorization", "").partition(" ")[2]
    offered = (*request.query_params.getlist("token"), bearer, request.cookies.get(cookie, ""))
    return any(secrets.compare_digest(each.encode(), token.encode()) for each in offered)


def _refusal(reason: str, status: int) -> Response:
    return Response(f"{reason}\n", status, _HEADERS, "text/plain")


def _answer(dashboard: Dashboard, name: str, parameters: list[tuple[str, str]]) -> Response:
    query = Query(name if name in PAGES else "")
    try:
        if name not in PAGES:
            raise NotFoundError("There is no such page.")
        query = Query.of(name, parameters)
        if query.get("format") or query.get("table"):
            return _download(dashboard, query)
        return HTMLResponse(dashboard.view(query))
    except FillingError as filling:
        page = Page(query, "Reading the database")
        waiting = html("live.html", page=page, lacking=filling.lacking)
        return HTMLResponse(waiting, 202, {"Refresh": "2"})
    except DatabaseError as error:
        return _problem(query, "The database is not answering", error, 503)
    except NotFoundError as error:
        return _problem(query, "Not found", error, 404)
    except (InputError, writers.WriteError, HardwareFileError) as error:
        title = "Compare" if name == "compare" else "That cannot be shown"
        return _problem(query, title, error, 400)


def _problem(query: Query, title: str, error: Exception, status: int) -> Response:
    return HTMLResponse(html("live.html", page=Page(query, title), error=str(error)), status)


def _download(dashboard: Dashboard, query: Query) -> Response:
    """It is written whole before any is sent, so that an error never passes for a short table."""
    file, format = TemporaryFile(), query.get("format") or ""  # noqa: SIM115 (`_blocks` closes it)
    name = dashboard.download(query, file)
    headers = {
        "Content-Disposition": f'attachment; filename="{name}.{format}"',
        "Content-Length": str(file.tell()),
    }
    return StreamingResponse(_blocks(file), headers=headers, media_type=_MEDIA_TYPES[format])


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while block := file.read(2**20):
            yield block
