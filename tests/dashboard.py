"""The dashboard on loopback, and a team's history for it to show."""

import json
import socket
import subprocess
import threading
from contextlib import closing, contextmanager
from hashlib import sha1
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import uvicorn
from samples import run

from evaluation import Metric, Predictions, Profile, Span
from evaluation.store.mirror import Mirror
from evaluation.store.store import Store
from evaluation.web.app import application
from evaluation.web.dashboard import Dashboard

HOSTILE = '<img src=x onerror="console.error(1)"></script>{{7*7}}'


def commit(day):
    return sha1(str(day).encode()).hexdigest()


def short(day):
    return commit(day)[:8]


def night(day):
    return {"day": day, "run_id": f"night-{day}", "commit": commit(day), "branch": "main"}


def nightly(model, figures, **fields):
    """One run a night on main. A figure is a time in ms, or else the fields of that night."""
    return [
        run(model, **night(day) | fields | (each if isinstance(each, dict) else {"ms": [each]}))
        for day, each in enumerate(figures)
    ]


def team():
    """Twelve nights on main, and two pushes to a branch that slows gpt2.

    From night 4 gpt2 is faster, from night 6 resnet50 is slower at batch 8, from night 10 t5
    crashes, and on night 11 bert is slower. Only resnet50 has profiles and outputs.
    """
    for day in range(12):
        noise = (0, 0.004, -0.004)[day % 3]
        for batch, ms in ((1, 16), (8, 40 if day < 6 else 52)):
            metrics = [_timed(ms * (1 + noise)), Metric("flops", batch * 4e10)]
            metrics.append(Metric("bytes", 1e9))
            yield run("resnet50", batch_size=batch, metrics=metrics, **night(day) | _inside(ms))
        yield run("bert", metrics=[_timed(20 if day < 11 else 30)], **night(day))
        yield run("gpt2", metrics=[_timed(100 if day < 4 else 80)], **night(day))
        crash = {"status": "failed", "message": "CUDA out of memory", "metrics": []}
        yield run("t5", [5], **night(day) | (crash if day >= 10 else {}))
        in_suite = night(day) | {"suite": "timm", "params": {"backend": "triton"}}
        for model, speedup in (("vit", 2), ("beit", 1.125)) if day >= 9 else ():
            yield run(model, metrics=[Metric("speedup", speedup)], accuracy="pass", **in_suite)
    for push, ms in ((1, 100), (2, 104)):
        labels = {"day": 11 + push, "run_id": f"push-{push}", "commit": commit(11 + push)}
        yield run("gpt2", metrics=[_timed(ms)], branch="fuse", **labels)


def _timed(ms):
    return Metric("duration", [ms] * 6, "ms")


def _inside(ms):
    """The convolution takes all of the time but 10 ms."""
    us = (ms - 10) * 1000
    work = {"flops": 3e11, "flops_source": "shapes"}
    spans = [
        Span("layer", "conv1", 0, us, type="aten::conv2d", **work),
        Span("kernel", "implicit_gemm", 0, us, layer=0),
        Span("layer", "relu1", us, 10_000, type="aten::relu"),
        Span("kernel", "elementwise", us, 10_000, layer=2),
    ]
    classes = [0, 1, 2, 3 if ms == 40 else 0]
    outputs = Predictions(["cat", "dog", "eel", "fox"], classes)
    return {"profile": Profile(spans), "predictions": outputs}


class Answer(NamedTuple):
    status: int
    text: str
    headers: dict


class Site(NamedTuple):
    url: str
    uri: str
    """Of its database."""

    @property
    def token(self):
        return urlsplit(self.url).query.removeprefix("token=")

    def get(self, path="/", /, *, method="GET", headers=None, **parameters):
        """With the token, unless it is given headers. The path may be a link of one of its pages."""
        headers = {"Authorization": f"Bearer {self.token}"} if headers is None else headers
        path = path.removeprefix(".").partition("#")[0]
        if parameters:
            path += ("&" if "?" in path else "?") + urlencode(parameters)
        with closing(HTTPConnection(urlsplit(self.url).netloc)) as connection:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return Answer(response.status, response.read().decode(), dict(response.headers))

    def rows(self, table, path="/", /, **parameters):
        answer = self.get(path, table=table, format="json", **parameters)
        assert answer.status == 200, answer.text.partition('role="alert"')[2]
        return json.loads(answer.text)


@contextmanager
def serving(uri, *options):
    """A real `evaluation serve`."""
    command = ["evaluation", "serve", "--port", "0", "--uri", uri, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield Site(server.stdout.readline().strip(), uri)
        finally:
            server.terminate()


@contextmanager
def hosting(store):
    """The same server in this process, where it starts at once, and with no token."""
    with Store(store.target) as own, socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        app = application(Dashboard(Mirror(own)), None)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off"))
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            yield Site(f"http://127.0.0.1:{listener.getsockname()[1]}/", store.target.uri)
        finally:
            server.should_exit = True
            thread.join()
