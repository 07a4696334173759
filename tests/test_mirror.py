"""The dashboard keeps its answers, and the frame of a large database, only while they are true."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from dashboard import commit, nightly, team
from golden import population, written
from markup import cells, tree, words
from samples import run

from evaluation import summarize
from evaluation.model.labelling.selection import Selection
from evaluation.store import framing, mirror
from evaluation.store.cache import Cache
from evaluation.store.mirror import FillingError, Mirror
from machine import Gpu, Machine


@pytest.fixture
def large(monkeypatch):
    """Makes any database count as large, so that it is cached and its frame is kept."""
    monkeypatch.setattr(mirror, "FEW", 2)
    monkeypatch.setattr(framing, "_FEWEST_WORTH_CACHING", 1)


@pytest.fixture(params=["small", "large"])
def either_size(request):
    if request.param == "large":
        request.getfixturevalue("large")


def shown(site, path, name, *labels):
    """The next reload, which may first say that the cache is filling."""
    if (answer := site.get(path)).status == 202:
        site.get(path, format="csv")
        answer = site.get(path)
    assert answer.status == 200
    sections = tree(answer.text).findall(f".//section[@id='{name}']")
    return [tuple(words(row[at]) for at in labels) for each in sections for row in cells(each)]


def test_the_next_reload_shows_every_change(site, store, cli, either_size):

    def regressions():
        return shown(site, "/", "regressions", "name", "change")

    *before, last = nightly("bert", [10] * 6 + [15])
    store.record_many(before)
    assert regressions() == []
    store.record(last)
    assert regressions() == [("bert", "+50.0%")]
    store.delete(id=last.id)
    assert regressions() == []
    store.record(last)
    assert regressions() == [("bert", "+50.0%")]
    store.delete(id=last.id)
    store.record(nightly("bert", [10] * 6 + [20], id=last.id)[-1])
    assert regressions() == [("bert", "+100.0%")]
    for old, new in (("bert", "roberta"), ("roberta", "albert")):
        store.edit(old, set={"model_name": new})
        assert regressions() == [(new, "+100.0%")]
    decision = cli("accept", "albert", "--commit", commit(6), "--reason", "safer").out.strip()
    assert regressions() == []
    cli("decisions", "--undo", decision)
    assert regressions() == [("albert", "+100.0%")]


def test_the_next_reload_shows_a_changed_catalog(site, store, home, either_size):
    store.record_many(nightly("m", [10] * 3, machine=Machine(gpus=[Gpu("Tesla T4")])))
    assert shown(site, "/machines", "gpus", "FP32") == [("8.1 TFLOPS",)]
    home.mkdir(exist_ok=True)
    for teraflops in (5, 6):
        (home / "gpus.csv").write_text(f"name,fp32_gflops\nT4,{teraflops}000\n")
        assert shown(site, "/machines", "gpus", "FP32") == [(f"{teraflops} TFLOPS",)]


def test_a_mute_that_expires_opens_its_row_again_with_no_change_to_the_database(
    site, store, raw, cli
):
    store.record_many(nightly("bert", [10] * 6 + [15]))
    assert cli("mute", "bert", "--reason", "noisy", "--expires", "7d").status == 0
    assert shown(site, "/", "regressions", "name") == []
    raw.decisions.update_one({}, {"$set": {"expires": run(day=0).created_at}})
    assert shown(site, "/", "regressions", "name") == [("bert",)]


def test_the_frame_in_memory_gives_the_answers_that_the_server_does(store, large):
    store.record_many(population())
    snapshot = Mirror(store).now()
    with pytest.raises(FillingError) as filling:
        snapshot.select(Selection()).frame()
    filling.value.thread.join()
    for filters in (
        {},
        {"key": "pytorch/RES*", "batch_size": 8},
        {"gpu": "T4", "params": {"dtype": "fp16"}},
        {"hostname": "n1", "since": "2026-01-05", "until": "2026-01-09"},
        {"suite": "huggingface", "run_id": "night-4"},
        {"commit": "9e3779b1", "branch": "main"},
        {"tags": {"n": 3}},
        {"status": "failed"},
        {"limit": 40},
    ):
        direct, mirrored = store.find(**filters), snapshot.select(Selection.of(**filters))
        assert direct.count() > mirror.FEW, filters
        read = list(direct)
        for kind in ("runs", "metrics" if filters else "regressions"):
            expected = written(summarize(kind, read))
            assert written(summarize(kind, mirrored)) == expected, (kind, filters)


def test_while_a_cold_cache_fills_a_page_says_so_and_a_download_waits(
    site, store, large, monkeypatch
):
    store.record_many(made := list(team()))
    has_begun, may_go_on, parts = threading.Event(), threading.Event(), Cache.parts

    def held_up(cache, read):
        has_begun.set()
        may_go_on.wait(60)
        return parts(cache, read)

    monkeypatch.setattr(Cache, "parts", held_up)
    with ThreadPoolExecutor() as threads:
        download = threads.submit(site.rows, "evaluations")
        assert has_begun.wait(60)
        waiting, narrow, was_done = site.get(), site.get(id=made[0].id), download.done()
        may_go_on.set()
        assert len(download.result()) == len(made) and not was_done
    assert (waiting.status, waiting.headers["refresh"], narrow.status) == (202, "2", 200)
    said = words(tree(waiting.text).find(".//*[@role='status']"))
    assert f"being filled with about {len(made)} evaluations" in said
    assert "3 open regressions" in site.get().text


def test_a_home_that_cannot_be_written_still_gives_answers(site, store, home, large):
    home.mkdir(exist_ok=True)
    (home / "cache").touch()  # Even root cannot make a folder here.
    *before, last = nightly("bert", [10] * 6 + [15, 15])
    store.record_many(before)
    assert shown(site, "/", "regressions", "name", "state") == [("bert", "new")]
    store.record(last)
    assert shown(site, "/", "regressions", "name", "state") == [("bert", "confirmed")]
