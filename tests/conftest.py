"""Every test has a home folder of its own, and those that need one a database on a real mongod."""

import csv
import gc
import io
import json
import os
import shutil
import socket
import uuid
from contextlib import ExitStack
from functools import cache

import attrs
import pymongo
import pytest
from blocking import Blocking
from browsing import WIDTHS, visiting
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import evaluation
from evaluation.cli import main
from evaluation.store.local.server import LocalServer
from evaluation.store.store import Store
from evaluation.store.target import Target

gc.set_threshold(50_000)  # As the command does, so that the search for cycles runs less often.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_AMBIENT = ("EVALUATION_URI", "EVALUATION_RUN_ID", "GITHUB_", "CI_", "SLURM_", "CUDA_")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(_AMBIENT)]:
        monkeypatch.delenv(name)
    home = tmp_path / "home"
    monkeypatch.setenv("EVALUATION_HOME", str(home))
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.chdir(tmp_path)
    yield home
    if LocalServer(home).running():
        LocalServer(home).stop()
    shutil.rmtree(home / "local", ignore_errors=True)  # Each holds 200 MB of journal.


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    local = LocalServer(tmp_path_factory.mktemp("server"))
    uri = local.start().uri
    with pymongo.MongoClient(uri) as client:
        client.admin.command("ping")
        yield uri, client
    local.stop()
    shutil.rmtree(local.folder)


@pytest.fixture
def new_uri(server):
    """Makes URIs of empty databases."""
    uri, client = server
    names = []

    def make():
        names.append(f"test_{uuid.uuid4().hex}")
        return f"{uri}/{names[-1]}"

    yield make
    for name in names:
        client.drop_database(name)


@pytest.fixture
def uri(new_uri, monkeypatch):
    monkeypatch.setenv("EVALUATION_URI", made := new_uri())
    return made


@pytest.fixture
def raw(server, uri):
    """The same database through the bare driver."""
    return server[1][uri.rpartition("/")[2]]


@pytest.fixture
def store(uri):
    with evaluation.connect(uri) as opened:
        yield opened


@pytest.fixture(params=["pymongo", "motor", "pymongo-async"])
def connect(request):
    if request.param == "pymongo":
        return evaluation.connect
    return lambda uri: Blocking(uri, own_client=request.param == "pymongo-async")


@pytest.fixture
def install_plugin(tmp_path, monkeypatch):
    """Installs a package whose `Plugin` is an entry point."""

    def install(group, name, source):
        (info := tmp_path / "site" / f"{name}-1.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[{group}]\n{name} = plugin_{name}:Plugin\n")
        (info.parent / f"plugin_{name}.py").write_text(source)
        monkeypatch.syspath_prepend(info.parent)

    return install


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


@pytest.fixture(scope="module")
def browser():
    """It ends with its module, since no other event loop can run in a thread beside Playwright's."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(params=WIDTHS)
def visitor(browser, request):
    with visiting(browser, request.param) as arrived:
        yield arrived


@pytest.fixture(scope="module")
def site_of(server, tmp_path_factory):
    """Gives a dashboard of what a function makes. A module's tests share it, and only read it."""
    from dashboard import hosting  # It is slow to import, and few tests need it.

    with ExitStack() as stack:

        @cache
        def site(evaluations):
            name = f"test_{uuid.uuid4().hex}"
            stack.callback(server[1].drop_database, name)
            target = Target.of(f"{server[0]}/{name}", tmp_path_factory.mktemp("site"))
            store = stack.enter_context(Store(target))
            store.record_many(evaluations())
            return stack.enter_context(hosting(store))

        yield site


@pytest.fixture
def site(store):
    """A dashboard of the test's own database."""
    from dashboard import hosting

    with hosting(store) as hosted:
        yield hosted


@pytest.fixture
def no_charts(monkeypatch):
    """Drawing takes most of a page's time, so tests of its tables leave that out."""
    monkeypatch.setattr("evaluation.web.rendering.figure", lambda chart, href: "")


@attrs.frozen
class Ran:
    status: int
    out: str
    err: str

    def json(self):
        assert self.status in (0, 1), self.err
        return json.loads(self.out)

    def csv(self):
        assert self.status == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture
def cli():
    def run(*arguments, input=None):
        words = [str(argument) for argument in arguments]
        result = CliRunner().invoke(main, words, input, catch_exceptions=False)
        return Ran(result.exit_code, result.stdout, result.stderr)

    return run
