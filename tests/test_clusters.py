import subprocess
import sys

import pymongo
import pytest
from clusters import Cluster, wait_for
from dashboard import hosting, nightly
from samples import PROFILE, as_dicts, run

import evaluation
from evaluation import Metric, UnreachableError, summarize
from evaluation.store import framing, mirror

pytestmark = [
    pytest.mark.filterwarnings("ignore::evaluation.OutboxWarning"),
    pytest.mark.xdist_group("clusters"),
]

AGENT = """
import sys, evaluation
with evaluation.connect(sys.argv[1]) as store:
    for n in range(2500):
        store.record(evaluation.Evaluation(sys.argv[2], batch_size=n))
"""


@pytest.fixture
def cluster():
    with Cluster() as started:
        yield started


def test_eight_agents_lose_nothing_while_the_primary_is_killed_twice(cluster):
    uri = cluster.replica_set()
    command = [sys.executable, "-W", "ignore", "-c", AGENT, uri]
    agents = [subprocess.Popen([*command, f"agent{number}"]) for number in range(8)]
    with pymongo.MongoClient(uri) as client:
        stored = client.evaluation.evaluations
        for _ in range(2):
            before = wait_for(stored.estimated_document_count)
            wait_for(lambda before=before: stored.estimated_document_count() > before + 1000)
            assert any(agent.poll() is None for agent in agents)
            (primary := cluster.primary()).kill()
            cluster.primary()
            primary.start()
        assert [agent.wait() for agent in agents] == [0] * 8
        results = [(each["key"], each["batch_size"]) for each in stored.find()]
    assert len(results) == len(set(results)) == 20_000


def test_a_retried_write_that_no_majority_had_survives_the_next_failover(cluster):
    with evaluation.connect(cluster.replica_set()) as store:
        store.record(run())
        primary = cluster.primary()
        secondaries = [node for node in cluster.nodes if node is not primary]
        for node in secondaries:
            node.kill()
        store.record(late := run("late"))
        with pymongo.MongoClient(primary.address, directConnection=True) as client:
            assert client.evaluation.evaluations.count_documents({"_id": late.id}) == 1
        with pytest.raises(UnreachableError):
            store.flush()  # It meets a duplicate, which only this doomed primary has.
        primary.kill()
        for node in secondaries:
            node.start()
        cluster.primary()
    assert (store.waiting(), store.get(late.id)) == (0, late)
    store.close()


def test_the_dashboard_answers_through_a_failover_and_shows_what_came_after_it(
    cluster, monkeypatch
):
    # As with a large database, it has a cache and keeps a frame, both of the old primary.
    monkeypatch.setattr(mirror, "FEW", 3)
    monkeypatch.setattr(framing, "_FEWEST_WORTH_CACHING", 1)
    with evaluation.connect(cluster.replica_set()) as store, hosting(store) as site:

        def changes():
            return [(row["name"], row["change"], row["runs"]) for row in site.rows("regressions")]

        store.record_many(nightly("bert", [10] * 6 + [15]))
        assert changes() == [("bert", 0.5, 1)]
        cluster.primary().kill()
        meanwhile = site.get()
        assert meanwhile.status in (202, 503) or "1 open regression" in meanwhile.text
        cluster.primary()
        wait_for(lambda: site.get().status == 200)
        assert changes() == [("bert", 0.5, 1)]
        assert store.delete(run_id="night-6") == 1
        store.record_many(nightly("bert", [10] * 6 + [20])[6:])
        assert changes() == [("bert", 1, 1)]
        assert "+100.0%" in site.get().text


def test_a_sharded_cluster_spreads_the_data_and_gives_the_same_summaries(cluster, cli, store):
    store.record_many(
        run(
            f"m{n % 40}",
            batch_size=n % 3,
            metrics=[Metric("duration", [n, n + 1], "ms"), Metric("top1", n / 4000)],
            profile=PROFILE if n % 100 == 0 else None,
            run_id=n % 7,
            day=n % 7,
        )
        for n in range(4000)
    )
    uri = cluster.sharded()
    cli("db", "dump", "all.jsonl")
    for command in (["shard"], ["shard"], ["load", "all.jsonl"], ["load", "all.jsonl"]):
        assert cli("db", *command, "--uri", uri).status == 0
    with pymongo.MongoClient(uri) as client:
        shards = client.evaluation.evaluations.aggregate([{"$collStats": {"count": {}}}])
        assert sorted(shard["count"] for shard in shards) == pytest.approx([2000, 2000], rel=0.05)
    with evaluation.connect(uri) as sharded:
        for kind in evaluation.summaries.SUMMARIES:
            one, many = (as_dicts(summarize(kind, each.find("m*"))) for each in (store, sharded))
            assert [row | {"updated_at": 0} for row in one] == [
                row | {"updated_at": 0} for row in many
            ]


def test_only_a_cluster_can_be_sharded(cli, uri):
    ran = cli("db", "shard")
    assert (ran.status, "mongos" in ran.err) == (2, True)
