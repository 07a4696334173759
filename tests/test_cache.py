"""The cache changes only the time that a summary takes."""

import random
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from clusters import Cluster
from golden import written
from samples import V100, run

import evaluation
from evaluation import Metric, Reported, UnreachableError, summarize
from evaluation.store import cache, changes, framing
from evaluation.store.outbox import Outbox
from evaluation.store.store import Store
from evaluation.store.target import Target
from machine import Gpu, Machine

KINDS = ("base", "model", "metrics", "accuracy", "suite", "runs", "regressions", "history")
T4 = Machine(hostname="n2", gpus=[Gpu("Tesla T4")])
FILTERS = [
    *[{}] * 4,
    *({"key": "m1*"}, {"gpu": "T4"}, {"params": {"dtype": "fp16"}}, {"commit": "c0de"}),
    *({"since": "2026-01-03", "until": "2026-01-08"}, {"limit": 25}, {"status": "ok"}),
]


@pytest.fixture(autouse=True)
def small_segments(monkeypatch):
    monkeypatch.setattr(cache, "SEGMENT", 12)
    monkeypatch.setattr(framing, "_FEWEST_WORTH_CACHING", 1)
    monkeypatch.setattr(changes, "_RECORDS_KEPT", 8)


@pytest.fixture
def documents_read(monkeypatch):
    counts, stream = [], framing.newest_first

    def counting(*given):
        for batch in stream(*given):
            counts.append(len(batch))
            yield batch

    monkeypatch.setattr(framing, "newest_first", counting)
    return counts


def made_by(chance, **fields):
    day, ms = chance.randrange(10), chance.choice([10, 10, 13])
    duration = chance.choice(
        [
            Metric("duration", [ms, ms + chance.random()], "ms"),
            Metric("duration", ms / 1000, "s"),
            Metric("duration", unit="ms", reported=Reported(mean=ms, count=9)),
        ]
    )
    usual = {
        "metrics": [duration, Metric("top1", chance.random()), Metric("speedup", ms / 9)],
        "machine": chance.choice([V100, T4]),
        "params": {"dtype": chance.choice(["fp16", "fp32"])},
        "status": chance.choice(["ok"] * 9 + ["failed"]),
        "run_id": day,
        "commit": f"c0d{'ef'[day % 2]}{day}",
    }
    return run(f"m{chance.randrange(2)}", day=day, **usual | fields)


def assert_fresh(store, kinds=("metrics",), **filters):
    found = store.find(**filters)
    for kind in kinds:
        assert written(summarize(kind, found)) == written(summarize(kind, list(found))), kind


def damage(chance, home):
    files = sorted(path for path in home.glob("cache/*/*") if path.stat().st_size)
    for path in chance.sample(files, min(2, len(files))):
        content = bytearray(path.read_bytes())
        content[chance.randrange(len(content))] ^= 1
        path.write_bytes(chance.choice([content, content[:-9], b"", files[0].read_bytes()]))
        if chance.random() < 0.2:
            path.unlink()


def interleave(uri, tmp_path, seed, steps):
    chance = random.Random(seed)
    homes = [tmp_path / name for name in "ab"]
    with Store(Target.of(uri, homes[0])) as first, Store(Target.of(uri, homes[1])) as second:
        first.record_many([made_by(chance) for _ in range(50)])
        for _ in range(steps):
            store = chance.choice([first, second])
            some = chance.choice(list(store.find()))
            match chance.choice(["record", "late", "delete", "again", "swap", "edit", "damage"]):
                case "record":
                    store.record_many([made_by(chance) for _ in range(chance.choice([1, 15]))])
                case "late":
                    Outbox.of(store.target).put([made_by(chance)])
                    store.flush()
                case "delete":
                    store.delete(**chance.choice([{"id": some.id}, {"key": "m0", "run_id": 3}]))
                case "again":
                    store.delete(id=some.id)
                    store.record(made_by(chance, id=some.id, created_at=some.created_at))
                case "swap":
                    store.delete(id=some.id)
                    store.record(made_by(chance, created_at=some.created_at))
                case "edit":
                    store.edit(id=some.id, set={"params.dtype": f"int{chance.randrange(99)}"})
                case "damage":
                    damage(chance, chance.choice(homes))
            kinds = "metrics", chance.choice(KINDS)
            assert_fresh(chance.choice([first, second]), kinds, **chance.choice(FILTERS))
        for store in (first, second):
            assert_fresh(store, KINDS)
    assert all(list(home.glob("cache/*/*.zip")) for home in homes)


def test_every_summary_equals_that_of_the_plain_list_whatever_happens(uri, tmp_path):
    interleave(uri, tmp_path, seed=0, steps=40)


@pytest.mark.xdist_group("clusters")
def test_the_same_holds_on_a_sharded_cluster(cli, tmp_path):
    with Cluster() as cluster:
        uri = cluster.sharded()
        assert cli("db", "shard", "--uri", uri).status == 0
        interleave(uri, tmp_path, seed=2, steps=15)


def test_only_what_has_changed_is_read_again(store, documents_read):
    store.record_many([run(day=day) for day in range(120)])
    reads = []
    for new in ([], [], [run(day=500)], [run(day=50)]):
        store.record_many(new)
        summarize("model", store.find())
        reads.append(sum(documents_read))
        documents_read.clear()
    assert reads == [120, 0, 1, 13]


def test_a_narrow_query_on_a_cold_cache_reads_only_what_it_needs(store, home, documents_read):
    store.record_many([run(f"m{n % 10}", day=n) for n in range(120)])
    assert len(summarize("metrics", store.find("m3"))) == 1
    assert (sum(documents_read), list(home.glob("cache/*/*.zip"))) == (12, [])


def test_what_the_first_release_deletes_and_stores_again_is_seen(store, raw):
    store.record_many([run(batch_size=size, day=size) for size in range(40)])
    raw.evaluations.update_many({}, {"$unset": {"stored_at": 1}})
    assert_fresh(store)
    old = raw.evaluations.find_one_and_delete({"batch_size": 3})
    raw.evaluations.insert_one(old | {"batch_size": 99})
    assert_fresh(store)


@pytest.mark.parametrize("count", [3, 30])
def test_a_restarted_server_that_reuses_record_numbers_fools_nobody(count):
    made = [run(ms=[day], day=day, run_id=day >= 40 - count) for day in range(40)]
    with Cluster() as cluster:
        node = cluster.node().wait()
        with evaluation.connect(f"mongodb://{node.address}") as store:
            store.record_many(made)
            assert_fresh(store)
            store.delete(run_id=True)
            node.process.terminate()
            node.process.wait()
            node.start()
            node.wait()
            first, *rest = made[-count:]
            store.record_many([first.replace(id=first.id, batch_size=7), *rest])
            assert_fresh(store)


def test_a_database_that_was_dropped_and_filled_again_is_another(store, raw):
    for size in (1, 2):
        raw.evaluations.drop()
        store.record_many(
            [run(id=f"e{n}", day=n, batch_size=size if n < 5 else 0) for n in range(40)]
        )
        assert_fresh(store)


def test_it_never_answers_for_a_database_that_cannot_be_reached(monkeypatch):
    monkeypatch.setattr("evaluation.store.driver.RESUME_WAIT", 0)
    with Cluster() as cluster:
        node = cluster.node().wait()
        store = evaluation.connect(f"mongodb://{node.address}")
        store.record_many([run(day=day) for day in range(30)])
        assert_fresh(store)
        node.kill()
        with pytest.raises(UnreachableError):
            summarize("model", store.find())


def test_a_home_that_cannot_be_written_and_a_deleted_cache_change_nothing(store, home):
    store.record_many([run(day=day, run_id=day) for day in range(30)])
    table = summarize("metrics", store.find())
    assert stat.S_IMODE((home / "cache").stat().st_mode) == 0o700
    shutil.rmtree(home / "cache")
    (home / "cache").touch()  # Even root cannot make a folder here.
    assert len(table) == 30
    assert_fresh(store)


def test_it_keeps_within_its_size(new_uri, home, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 150_000)
    for _ in range(3):
        with evaluation.connect(new_uri()) as store:
            store.record_many([run(day=day) for day in range(120)])
            assert_fresh(store)
        assert 0 < sum(path.stat().st_size for path in home.glob("cache/*/*.zip")) <= 150_000


def test_many_readers_and_a_writer_at_once(store):
    def work(number):
        store.record_many([run(day=day, run_id=f"{number}") for day in range(10)])
        runs = {row.run_id: row.samples for row in summarize("model", store.find())}
        return runs[f"{number}"]

    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(work, range(18))) == [10] * 18
    assert_fresh(store)
