"""Which files of one command share a run."""

import hashlib
from pathlib import Path

import pytest
from samples import FIXTURES

from evaluation import load
from evaluation.frames.series import SERIES
from evaluation.importers import loading

SUITE = "inductor_torchbench_amp_inference_cuda_{}.csv"
PERFORMANCE = "dev,name,batch_size,speedup,abs_latency,compilation_latency\ncuda,bert,4,{},2,30\n"
ACCURACY = "dev,name,batch_size,accuracy,compilation_latency\ncuda,bert,4,{},31\n"


def written(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    return list(files)


def timed(model, micros):
    return f"model,latency_us\n{model},{micros}\n"


def runs(files, **labels):
    """The files of each run, the oldest run first. Each file has one evaluation."""
    found = {}
    pairs = zip(load(written(files), **labels), files, strict=True)
    for each, name in sorted(pairs, key=lambda pair: pair[0].created_at):
        found.setdefault(each.run_id, []).append(name)
    return list(found.values())


@pytest.fixture
def pair():
    return written({"old.csv": timed("parse", 130), "new.csv": timed("parse", 182)})


def test_a_before_and_an_after_are_two_runs_named_after_their_files(cli, store, pair):
    assert "separate runs: import-old.csv-" in cli("import", *pair).err
    new, old = (each.run_id for each in store.find())
    assert (old.startswith("import-old.csv-"), new.startswith("import-new.csv-")) == (True, True)
    [row] = cli("compare", f"run_id={old}", f"run_id={new}", "-f", "json").json()
    assert (row["base"], row["target"]) == (130, 182)
    for again in (pair, pair[::-1], pair[1:]):
        assert f"0 added, {len(again)} already there, 0 failed" in cli("import", *again).err


def test_from_keeps_them_apart_unless_a_run_id_is_given(cli, pair):
    def medians(*options):
        asked = "summary", "metrics", "--from", pair[0], "--from", pair[1], "-f", "json"
        return [row["median"] for row in cli(*asked, *options).json()]

    assert (medians(), medians("--run-id", "7")) == ([182, 130], [156])
    assert medians("--run-id", load(pair)[0].run_id) == [130]
    assert {each.run_id for each in load(pair, run_id="7")} == {"7"}


def test_suites_imported_together_keep_the_pass_rate_of_each_file(cli, store):
    for night, verdict, speedup in (("monday", "pass", 1.5), ("tuesday", "fail_accuracy", 1.2)):
        written({f"{night}/{SUITE.format('performance')}": PERFORMANCE.format(speedup)})
        written({f"{night}/{SUITE.format('accuracy')}": ACCURACY.format(verdict)})
    cli("import", "monday", "tuesday")
    rows = cli("summary", "suite", "-f", "json").json()
    assert [(row["run_id"].split("/")[0], row["pass_rate"]) for row in rows] == [
        ("import-tuesday", 0),
        ("import-monday", 1),
    ]


@pytest.mark.parametrize(
    "texts",
    [
        (timed("a", 1), timed("b", 2)),
        (PERFORMANCE.format(1.5), ACCURACY.format("pass")),
        (PERFORMANCE.format(0), ACCURACY.format("fail_to_run")),
        ("model,latency_ms,n_errors\na,1,0\n", "model,top1\na,0.7\n"),
    ],
)
def test_files_that_complement_each_other_are_one_run(texts):
    assert runs(dict(zip(("a.csv", "b.csv"), texts, strict=True))) == [["a.csv", "b.csv"]]


def test_a_profile_shares_the_run_of_its_timings(pair):
    assert (
        len({each.run_id for each in load([FIXTURES / "cnn.json.gz", pair[0]], model_name="a")})
        == 1
    )


@pytest.mark.parametrize("label", sorted({*SERIES} - {"cpu", "trace_level"}))
def test_files_that_differ_in_a_label_of_the_series_are_one_run(label):
    heading = {"params": "backend", "model_name": "model"}.get(label, label)
    text = f"{heading},latency_ms\n{{}},1.5\n"
    files = {"a/x.csv": text.format(1), "b/x.csv": text.format(2)}
    assert len(runs(files, columns={heading: "param" if label == "params" else heading})) == 1


def test_a_failure_and_a_result_of_one_benchmark_are_two_runs():
    files = {"a.csv": PERFORMANCE.format(0), "b.csv": PERFORMANCE.format(1.5)}
    assert runs(files) == [["a.csv"], ["b.csv"]]


@pytest.mark.parametrize("name", ["n{}/{}.csv", "night_{}_shard_{}.csv"])
def test_shards_join_their_own_night_although_some_are_missing(name):
    nights = {1: [2], 2: [1, 2, 3], 3: [2], 4: [1, 2]}
    files = {name.format(n, s): timed(f"m{s}", n) for n, shards in nights.items() for s in shards}
    assert runs(files) == [[name.format(n, s) for s in shards] for n, shards in nights.items()]


def test_runs_follow_their_own_times_and_then_the_order_given():
    days = {"c.csv": 16, "b.csv": 15, "d.csv": 15, "a.csv": 15}
    files = {name: f"model,date,time_ms\na,2026-11-{day},1\n" for name, day in days.items()}
    assert runs(files) == [["b.csv"], ["d.csv"], ["a.csv"], ["c.csv"]]


def test_a_folder_is_read_with_its_numbers_in_order():
    written({f"runs/run{n}.csv": timed("a", n) for n in (10, 2, 1)})
    assert [each.metrics[0].value for each in load("runs")] == [1, 2, 10]


def test_files_too_large_to_wait_for_each_other_are_named_too(monkeypatch, pair):
    monkeypatch.setattr(loading, "_MOST_WAITING_BYTES", 1)
    assert [each.run_id[:14] for each in load(pair)] == ["import-old.csv", "import-new.csv"]


def test_files_that_the_first_release_pooled_are_reported_and_can_be_split(cli, store, pair):
    digests = sorted(hashlib.sha256(Path(name).read_bytes()).hexdigest() for name in pair)
    pooled = f"import-{hashlib.sha256(''.join(digests).encode()).hexdigest()[:8]}"
    store.record_many(each.replace(id=each.id, run_id=pooled) for each in load(pair))
    times = [each.created_at for each in store.find()]
    refused = cli("import", *pair)
    assert (refused.status, refused.err.count(f"into {pooled}"), store.count()) == (2, 2, 2)
    assert cli("import", *pair, "--replace").status == 0
    assert [each.run_id[:14] for each in store.find()] == ["import-new.csv", "import-old.csv"]
    assert [each.created_at for each in store.find()] == times
    assert "0 added, 2 already there, 0 failed" in cli("import", *pair).err
