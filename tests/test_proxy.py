"""The dashboard in a browser, behind a proxy that has TLS, a login of its own and a path prefix."""

import ssl
import threading
from base64 import b64encode
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
import trustme
from browsing import WIDTHS, visiting
from dashboard import serving, team

pytestmark = pytest.mark.xdist_group("proxy")

PREFIX = "/tools/bench"
LOGIN = {"username": "team", "password": "open sesame"}


@contextmanager
def proxying(url, *, strips_prefix):
    """As nginx would: it checks the login, and passes on every header, that one too."""
    authorization = "Basic " + b64encode(":".join(LOGIN.values()).encode()).decode()

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] != authorization:
                return self.reply(401, [("WWW-Authenticate", 'Basic realm="bench"')])
            if not self.path.startswith(f"{PREFIX}/"):
                return self.reply(404, [])
            path = self.path.removeprefix(PREFIX) if strips_prefix else self.path
            with closing(HTTPConnection(urlsplit(url).netloc)) as upstream:
                upstream.request("GET", path, None, {**self.headers, "X-Forwarded-Proto": "https"})
                answer = upstream.getresponse()
                return self.reply(answer.status, answer.getheaders(), answer.read())

        def reply(self, status, headers, body=b""):
            self.send_response_only(status)
            for header in headers or [("Content-Length", "0")]:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.socket = tls.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}{PREFIX}/"
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def served(site_of):
    with serving(site_of(team).uri) as running:
        yield running


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("strips_prefix", [True, False], ids=["stripped", "kept"])
def test_the_token_links_forms_and_downloads_work_under_the_prefix(
    browser, served, strips_prefix, width
):
    with (
        proxying(served.url, strips_prefix=strips_prefix) as url,
        visiting(browser, width, http_credentials=LOGIN, ignore_https_errors=True) as visitor,
    ):
        context = visitor.page.context
        assert context.request.get(url).status == 403
        visitor.open(f"{url}?token={served.token}")
        [cookie] = context.cookies()
        assert (cookie["path"], cookie["secure"], cookie["httpOnly"]) == (PREFIX, True, True)

        visitor.open(f"{url}?token=of-an-old-bookmark")
        visitor.search("bert")
        assert visitor.column("#regressions", "change") == ["+50.0%"]
        visitor.find("summary").click()
        visitor.find("[name=since]").fill("2026-01-10")
        visitor.follow("Apply")
        assert len(visitor.download("#evaluations")) == 3
        visitor.follow("Compare", "nav")
        visitor.follow("Compare", "main form")
        assert visitor.rows("#compare", "name", "verdict") == [("bert", "regressed")]
        visitor.follow("bert", "#compare")
        visitor.click(visitor.find("#chart .plot a path").last)
        assert visitor.facts("#facts")["run"] == "night-11"
        visitor.follow("evaluation", "header")
        assert visitor.page.url == url and visitor.verdict[1].startswith("3 open regressions")
