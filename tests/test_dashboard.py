"""The server: who may see it, its addresses, and what it makes of odd data."""

import math
import re

import attrs
import pytest
from dashboard import HOSTILE, nightly, serving
from markup import tree, words
from samples import CORPUS, V100, needs_data, run

from evaluation import Metric
from machine import Gpu, Machine

PAGES = ["/", "/model?key=resnet50", "/suites", "/suite", "/compare", "/machines"]


def test_only_the_token_opens_it_and_only_under_a_known_host_name(uri, store):
    store.record(run("secret-model"))
    with serving(uri) as served:
        assert served.url.startswith("http://127.0.0.1:") and len(served.token) >= 32
        others = "/nowhere", "/?table=evaluations&format=csv", "/?token=wrong", "/?token=%C3%A9"
        for path in (*PAGES, *others):
            refused = served.get(path, headers={})
            assert (refused.status, "secret-model" in refused.text) == (403, False)
        for host in ("evil.example", "localhost.evil.example:80", ""):
            assert served.get(token=served.token, headers={"Host": host}).status == 400
        for host in ("localhost", "LOCALHOST:9", "[::1]:9", "[::1]"):
            assert served.get(token=served.token, headers={"Host": host}).status == 200
        assert served.get(method="POST").status == 405

        first = served.get(token=served.token, headers={})
        cookie, *attributes = first.headers["set-cookie"].split("; ")
        assert "HttpOnly" in attributes and served.token not in first.text
        assert served.get("/machines", headers={"Cookie": cookie}).status == 200
        assert served.get("/machines", headers={"Cookie": f"{cookie}x"}).status == 403


def test_the_token_can_be_turned_off_and_a_host_name_allowed(uri):
    with serving(uri, "--no-token") as served:
        assert (served.token, served.get(headers={}).status) == ("", 200)
    with serving(
        uri, "--token", "t", "--allow-host", "localhost", "--allow-host", "Bench"
    ) as served:
        assert served.get(token="t", headers={"Host": "bench:80"}).status == 200


def test_a_port_in_use_is_an_input_error(cli, uri, closed_port):
    ran = cli("serve", "--port", closed_port)
    assert (ran.status, "--port 0" in ran.err) == (2, True)


def test_tables_sort_and_page_and_downloads_have_every_row(site, store):
    store.record_many(run(f"m{n:02}", [n + 1]) for n in range(40))
    by_time = {"sort.evaluations": "duration"}
    assert [row["key"][-3:] for row in site.rows("evaluations", **by_time)] == [
        f"m{n:02}" for n in range(40)
    ]
    second = site.get("/", **by_time, **{"page.evaluations": 2}).text.partition('id="evaluations"')[
        2
    ]
    assert re.findall(r">pytorch::2.4/m(\d+)<", second) == [str(n) for n in range(15, 30)]


def test_machines_lists_each_device_once(site, store):
    upgraded = attrs.evolve(V100, gpus=[Gpu(V100.gpus[0].name, driver_version="570")] * 2)
    store.record_many(run(machine=machine) for machine in (V100, upgraded, Machine()))
    found = site.rows("machines", "/machines")
    assert sorted((row["device"], row["count"], row["memory_bandwidth"]) for row in found) == [
        ("cpu", 1, None),
        ("gpu", 2, 900),
    ]


def test_users_text_stays_text(site, store, no_charts):
    labels = dict.fromkeys(("run_id", "suite", "commit", "branch", "accuracy", "message"), HOSTILE)
    metrics = [Metric("duration", [1, 2], "ms"), Metric(HOSTILE, [1, 2], HOSTILE)]
    machine = Machine(hostname=HOSTILE, gpus=[Gpu(HOSTILE)])
    made = [
        run(name, metrics=metrics, machine=machine, params={HOSTILE: HOSTILE}, **labels)
        for name in (HOSTILE, "=cmd|calc")
    ]
    store.record_many(made)
    for answer in (
        *map(site.get, ("/", "/suites", "/suite", "/machines", "/compare")),
        site.get("/model", key="*"),
        site.get("/evaluation", id=made[0].id),
        site.get("/evaluation", id=HOSTILE),
        site.get("/series", id=made[0].id, metric=HOSTILE),
        site.get("/run", run_id=HOSTILE),
        site.get("/compare", base=f"run={HOSTILE}", target=f"run={HOSTILE}"),
        site.get("/", key=HOSTILE + "x"),
    ):
        assert "&lt;img" in answer.text and "<img" not in answer.text
    assert ",'=cmd|calc," in site.get("/model", key="*", table="model", format="csv").text


def test_parameters_never_become_operators(site, store):
    store.record(run(run_id="r"))
    assert len(site.rows("evaluations", run_id="r")) == 1
    for name in ("key", "run_id", "commit", "hostname", "branch"):
        assert site.rows("evaluations", **{name: '{"$ne": null}'}) == []
    for bad in (
        "run_id[$ne]=x",
        "$where=1",
        "page.runs=0",
        "since=then",
        "sort.runs=$x",
        "format=xml",
    ):
        answer = site.get(f"/?{bad}")
        assert (answer.status, 'role="alert"' in answer.text) == (400, True)


def test_figures_that_are_not_finite_still_give_pages(site, store):
    odd = [[math.nan], [math.inf, 1], [0, 0], [-1e308, 1e308], [math.nan, 2, 3]]
    made = [
        run(
            metrics=[
                Metric(name, samples, unit)
                for name, unit in (
                    ("duration", "ms"),
                    ("flops", ""),
                    ("bytes", ""),
                    ("speedup", ""),
                )
            ],
            run_id=n,
            day=n,
            batch_size=n,
        )
        for n, samples in enumerate(odd)
    ]
    store.record_many(made)
    pages = [*PAGES, "/compare?base=0&target=0", "/run?run_id=4"]
    pages += [f"/{page}?id={each.id}" for page in ("evaluation", "series") for each in made]
    assert {page: site.get(page).status for page in pages} == dict.fromkeys(pages, 200)


def test_an_empty_database_says_how_to_fill_it(site):
    assert {site.get(page).status for page in PAGES} == {200}
    assert "evaluation import results.json" in site.get().text
    assert (site.get("/evaluation?id=1").status, site.get("/nowhere").status) == (404, 404)


def test_an_unreachable_database_is_named_without_its_password(closed_port):
    with serving(f"mongodb://me:hunter2@127.0.0.1:{closed_port}") as served:
        answer = served.get()
    assert answer.status == 503
    assert f"127.0.0.1:{closed_port}" in answer.text and "hunter2" not in answer.text


def test_a_report_of_files_needs_no_database(cli, home, tmp_path, no_charts):
    (tmp_path / "r.csv").write_text(
        "model,run_id,date,duration (ms)\nm,a,2026-01-01,1\nm,b,2026-01-02,2\n"
    )
    assert cli("report", "--from", "r.csv", "-o", "r.html").status == 0
    page = (tmp_path / "r.html").read_text()
    assert "1 regressed" in page and not home.exists()
    links = set(re.findall(r'href="#([^"]*)"', page))
    assert len(links) > 4 and links <= set(re.findall(r'<article id="([^"]*)"', page))


@needs_data
def test_real_files_give_every_page(site, cli, no_charts):
    cli("import", CORPUS)
    found = site.rows("evaluations")
    one_of_each = {(row["framework_name"], row["status"], row["trace_level"]): row for row in found}
    assert len(one_of_each) > 10
    for row in one_of_each.values():
        assert site.get("/evaluation", id=row["id"]).status == 200
        assert site.get("/model", model_name=row["model_name"]).status == 200
    for row in list(one_of_each.values())[::4]:
        assert site.get("/series", id=row["id"]).status == 200
        assert site.get("/run", run_id=row["run_id"]).status == 200
    assert {site.get(page).status for page in PAGES} == {200}


def test_a_column_with_nothing_to_show_is_left_out(site, store):
    store.record_many(run("plain", run_id=number, day=number) for number in range(2))
    assert "trace:" not in site.get("/model", key="plain").text


@pytest.mark.parametrize(
    ("made", "tone", "said"),
    [
        (nightly("a", [10] * 3), "good", "No open regression in the 1 benchmark judged on main"),
        (nightly("a", [10]), "doubt", "No benchmark could be judged on main"),
        (
            [*nightly("a", [10] * 3), nightly("b", [10] * 3)[2]],
            "doubt",
            "1 benchmark judged on main Not judged: 1 benchmark,",
        ),
        (
            [*nightly("a", [10] * 3), *nightly("b", [{"status": "failed"}] * 3)],
            "doubt",
            "Failing or inaccurate when last run: 1 benchmark.",
        ),
    ],
    ids=["all judged", "one run", "one is new", "one never ran"],
)
def test_the_overview_gives_no_all_clear_for_what_it_has_not_judged(site, store, made, tone, said):
    store.record_many(made)
    verdict = tree(site.get().text).find(".//*[@role='status']")
    assert verdict.get("class").endswith(tone) and said in words(verdict)


def test_an_address_with_a_window_still_opens_and_has_everything(site, store):
    store.record_many(run("nightly", run_id=number, day=number) for number in range(205))
    assert len(site.rows("runs", window=12)) == 205
