"""Which run a page judges, and against what."""

import re
from html import unescape

import pytest
from dashboard import commit, night, nightly
from samples import run

from evaluation import Metric

pytestmark = pytest.mark.usefixtures("no_charts")


def headline(answer):
    return unescape(re.search(r'role="status">\s*<strong>(.*?)</strong>', answer.text)[1])


def pushes(ms, branch="feature"):
    labels = ({"day": 20 + n, "run_id": f"push-{n}", "commit": commit(20 + n)} for n in range(2))
    return [run("m", [ms] * 6, branch=branch, **each) for each in labels]


def steady(nights, ms=10, **fields):
    return nightly("m", [{"ms": [ms] * 6}] * nights, **fields)


def test_the_overview_of_a_branch_that_was_always_slow_is_no_all_clear(site, store):
    store.record_many([*steady(8), *pushes(14)])
    assert headline(site.get(key="feature")) == "The check fails on 1 row"
    assert headline(site.get(branch="main")).startswith("No open regression in the 1 benchmark")


def test_the_overview_of_a_before_and_an_after_says_what_their_comparison_says(site, store):
    spread = [1, 1.001, 1.002, 1.003, 1.004, 1.005]
    figures = {f"m{n}": (10, 10 + (n == 0) * 0.9 + n % 3 * 0.2 - 0.2) for n in range(12)}
    store.record_many(
        run(name, [ms * each for each in spread], run_id=side, day=day)
        for name, both in figures.items()
        for day, (side, ms) in enumerate(zip(("before", "after"), both, strict=True))
    )
    assert site.rows("regressions") == []
    assert headline(site.get()) == "The check fails on 1 row"


def test_a_rerun_of_an_old_commit_is_judged_against_the_commits_before_that_one(site, store):
    faster_later = nightly("m", [{"ms": [ms] * 6} for ms in [13] * 6 + [10] * 12])
    store.record_many([*faster_later, run("m", [13] * 6, **night(4) | {"day": 30, "run_id": "re"})])
    [row] = site.rows("compare", "/run", run_id="re")
    assert (row["base"], row["verdict"]) == (13, "similar")


@pytest.mark.parametrize("asked", [{}, {"branch": "main"}])
def test_the_page_of_no_run_in_particular_shows_the_newest(site, store, asked):
    store.record_many(nightly("m", [{"ms": [ms] * 6} for ms in [10] * 7 + [15]]))
    answer = site.get("/run", **asked)
    assert "<h1>Run night-7</h1>" in answer.text
    assert headline(answer) == "The check fails on 1 row"


def test_without_main_the_branch_with_the_most_runs_is_the_base(site, store):
    store.record_many([*steady(8, branch="develop"), *pushes(14)])
    assert headline(site.get("/run", branch="feature")) == "The check fails on 1 row"
    assert headline(site.get("/run", run_id="night-5", branch="develop")) == "The check passes"
    assert [row["commit"] for row in site.rows("latest", "/model", key="m")] == [commit(7)]


def test_a_suites_newest_run_is_of_its_newest_commit(site, store):
    def checked(verdict, **labels):
        params = {"backend": "inductor_no_cudagraphs"}
        return run(metrics=[Metric("speedup", 2)], accuracy=verdict, params=params, **labels)

    rerun = night(0) | {"day": 5, "run_id": "re"}
    store.record_many(
        [
            checked("pass", **night(0)),
            checked("fail_accuracy", **night(1)),
            checked("pass", **rerun),
        ]
    )
    [latest] = site.rows("latest", "/suites")
    assert (latest["run_id"], latest["pass_rate"]) == ("night-1", 0)
    assert len(site.rows("models", "/suite", backend="inductor_no_cudagraphs")) == 3


def test_a_series_that_fails_says_so_above_its_chart(site, store):
    crash = {"status": "failed", "message": "out of memory", "metrics": []}
    store.record_many(made := nightly("m", [10] * 5 + [crash] * 2))
    assert headline(site.get("/series", id=made[0].id)).startswith("Failing since")
    assert len(site.rows("failures", "/series", id=made[0].id)) == 2


@pytest.mark.parametrize("typed", ["bert batch=8", "ber V100 batch=8"])
def test_a_search_may_mix_a_name_a_gpu_and_a_batch_size(site, store, typed):
    store.record_many(run(name, batch_size=size) for name in ("bert", "vit") for size in (1, 8))
    assert "1 evaluation," in site.get(key=typed).text
