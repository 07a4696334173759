"""Moving in from asv, github-action-benchmark and MLflow."""

import json
import shutil
import subprocess
from datetime import UTC, datetime

import pytest
from samples import FIXTURES

from evaluation import InputError, compare, load

FORMATS = FIXTURES / "formats"
DATA_JS = FORMATS / "github-action-benchmark.js"


@pytest.fixture(autouse=True)
def outside_any_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def figures(evaluation):
    return {each.name: (each.value, each.unit, each.better) for each in evaluation.metrics}


def action_data():
    return json.loads(DATA_JS.read_text().partition("=")[2])


def written(path, content):
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def one_action_run(tmp_path, tool, *benches):
    data = action_data()
    data["entries"] = {
        "Benchmark": [data["entries"]["Rust"][0] | {"tool": tool, "benches": benches}]
    }
    return load(written(tmp_path / "data.json", data))


def test_asv_gives_each_combination_of_parameters_its_result_failure_or_skip():
    new = [each for each in load(FORMATS / "asv") if each.commit.startswith("bbbb")]
    sampled, skipped, summarized, failed, memory, tracked = new
    assert sampled.key == "asv/sorting.Sort.time_sort::5d5d5d5d"
    assert sampled.params == {"n": "10", "kind": "quick", "python": "3.11", "numpy": "any"}
    assert sampled.metric("duration").samples == [0.002, 0.003, 0.005]
    assert (skipped.status, skipped.params["kind"], failed.status) == ("skipped", "heap", "failed")
    assert figures(summarized) == {"duration": (0.3, "s", "lower")}
    assert (summarized.params["n"], summarized.metric("duration").reported.count) == ("1000", 12)
    assert figures(memory) == {"peak_memory": (6e6, "B", "lower")}
    assert figures(tracked) == {"throughput": (42.5, "tokens/s", "higher")}
    assert (sampled.machine.hostname, sampled.machine.cpu_name) == ("rig", "AMD EPYC 7763")


def test_both_versions_of_asvs_format_are_one_series_in_the_order_of_their_commits():
    evaluations = load(FORMATS / "asv")
    old, new = evaluations[0], evaluations[6]
    assert (old.key, old.params, old.branch) == (new.key, new.params, "main")
    assert old.committed_at == datetime(2026, 1, 1, 10, tzinfo=UTC) < new.committed_at
    assert old.created_at > new.created_at
    assert (old.metric("duration").value, old.metric("duration").reported.stddev) == (0.001, 0.0001)
    assert [each.status for each in evaluations[4:6]] == ["ok", "failed"]
    assert len({each.run_id for each in evaluations}) == 2


def test_one_asv_file_imports_away_from_its_folder(tmp_path):
    shutil.copy(FORMATS / "asv/rig/bbbb2222-conda-py3.11-numpy.json", tmp_path / "one.json")
    first, *_, tracked = load(tmp_path / "one.json")
    assert (first.params["param1"], figures(first)["duration"]) == ("10", (0.003, "s", "lower"))
    assert figures(tracked) == {"value": (42.5, "", None)}


def test_the_actions_runs_have_their_commits_and_a_pull_request_is_off_the_main_line():
    first, second, request, python, rust = load(DATA_JS)
    assert (first.commit[:8], first.branch, first.suite) == ("1111111a", "main", None)
    assert first.committed_at == datetime(2026, 1, 1, 10, tzinfo=UTC) < second.committed_at
    assert (request.branch, request.committed_at) == ("pull/12", None)
    assert first.run_id != second.run_id
    assert (rust.key, rust.suite, rust.tags) == ("cargo/hash_block", "Rust", {"range": "± 12"})
    assert figures(rust) == {"duration": (830, "ns", "lower")}
    assert python.key == "pytest-benchmark/tests/test_io.py::test_load"
    assert figures(python) == {"duration": (0.004, "s", "lower")}
    assert python.metric("duration").reported.known() == {
        "mean": 0.004,
        "stddev": 2e-4,
        "count": 30,
    }


def test_the_actions_go_history_is_the_baseline_of_gos_own_output(tmp_path):
    text = "BenchmarkParse-4 500 1200 ns/op 64 B/op 2 allocs/op\n"
    [own], moved = load(written(tmp_path / "go.txt", text)), load(DATA_JS)[0]
    assert (moved.key, moved.params, moved.metrics) == (own.key, own.params, own.metrics)


def test_go_repeats_are_samples_but_one_name_in_two_packages_is_two_benchmarks(tmp_path):
    rows = [("A", 10), ("A", 12), ("B", 5), ("A", 900), ("C (app/io)", 7)]
    benches = [{"name": f"Benchmark{name}", "value": ns, "unit": "ns/op"} for name, ns in rows]
    found = {
        (each.key, str(each.params)): each.metric("duration").samples
        for each in one_action_run(tmp_path, "go", *benches)
    }
    assert found == {
        ("go/A", ""): [10, 12],
        ("go/B", ""): [5],
        ("go/C", "pkg=app/io"): [7],
        ("go/A", "occurrence=2"): [900],
    }


@pytest.mark.parametrize(
    "tool, unit, expected",
    [
        ("benchmarkjs", "ops/sec", {"throughput": (5, "ops/sec", "higher")}),
        ("jmh", "ops/ms", {"throughput": (5, "ops/ms", "higher")}),
        ("jmh", "us/op", {"duration": (5, "us", "lower")}),
        ("googlecpp", "us/iter", {"duration": (5, "us", "lower")}),
        ("catch2", "ms", {"duration": (5, "ms", "lower")}),
        ("customBiggerIsBetter", "points", {"value": (5, "points", "higher")}),
        ("customSmallerIsBetter", "points", {"value": (5, "points", "lower")}),
    ],
)
def test_each_of_the_actions_tools_has_its_unit_and_direction(tmp_path, tool, unit, expected):
    [found] = one_action_run(tmp_path, tool, {"name": "work", "value": 5, "unit": unit})
    assert figures(found) == expected


@pytest.mark.parametrize("labels", [{}, {"branch": "trunk"}])
def test_a_longer_export_keeps_the_ids_of_the_earlier_runs(tmp_path, labels):
    data = action_data()
    del data["entries"]["Benchmark"][1:]
    lines = (FORMATS / "mlflow.csv").read_text().splitlines(keepends=True)
    for shorter, longer in (
        (written(tmp_path / "data.json", data), DATA_JS),
        (written(tmp_path / "runs.csv", lines[0] + lines[-1]), FORMATS / "mlflow.csv"),
        (FORMATS / "asv/rig/bbbb2222-conda-py3.11-numpy.json", FORMATS / "asv"),
    ):
        before, after = load(shorter, **labels), load(longer, **labels)
        assert len({each.id for each in after}) == len(after) > len(before)
        assert all(each in after for each in before)


def test_a_history_is_on_master_in_a_checkout_that_has_no_main(tmp_path):
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-q", "-b", "master"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    assert load(DATA_JS)[0].branch == "master"


def test_a_cut_data_js_is_refused_with_its_line(tmp_path):
    with pytest.raises(InputError, match=r"data.js:\d+: its data is cut short"):
        load(written(tmp_path / "data.js", DATA_JS.read_text()[:900]))


def test_mlflows_finished_runs_are_one_series_whatever_each_was_called():
    failed, slow, fast = load(FORMATS / "mlflow.csv")
    assert (fast.key, fast.batch_size, fast.run_id) == ("mlflow/llama", 8, "r1")
    assert (fast.commit, fast.branch, fast.tags) == ("aaaa111", "main", {"pool": "spot"})
    assert fast.created_at == datetime(2026, 1, 1, 10, tzinfo=UTC)
    assert fast.params == slow.params == {"data": "~/prompts", "api_key": "***"}
    assert figures(fast) == {
        "latency": (12.5, "ms", "lower"),
        "tokens_per_sec": (640, "tokens/s", "higher"),
    }
    assert (failed.status, failed.metrics) == ("failed", ())
    assert set(compare([fast], [slow]).to_polars()["verdict"]) == {"regressed"}


def test_mlflows_download_has_params_then_metrics_then_tags():
    [run] = load(FORMATS / "mlflow.download.csv")
    assert (run.model.name, run.params, run.tags) == (
        "bert-base-128",
        {"seq_len": "128"},
        {"pool": "spot"},
    )
    assert {each.name: each.value for each in run.metrics} == {"latency": 12.5, "f1": 0.9}


@pytest.mark.parametrize("name", [DATA_JS.name, "mlflow.csv", "mlflow.download.csv"])
def test_authors_and_their_addresses_are_not_stored(name):
    assert "someauthor" in (FORMATS / name).read_text()
    stored = repr(load(FORMATS / name)).lower()
    assert "author" not in stored and "example.com" not in stored


@pytest.mark.parametrize(("value", "unit"), [(4, "iter/sec"), (0.25, "sec"), (250, "msec")])
def test_the_actions_pytest_figure_is_inverted_only_if_it_is_a_rate(tmp_path, value, unit):
    [found] = one_action_run(tmp_path, "pytest", {"name": "test_a", "value": value, "unit": unit})
    assert (found.metric("duration").value, found.metric("duration").unit) == (0.25, "s")


def mlflow_runs(tmp_path, headings, *rows):
    lines = [f"run_id,status,start_time,experiment_id,{headings}"]
    lines += [f"r{n},FINISHED,2026-01-01 10:00:00,{row}" for n, row in enumerate(rows)]
    (tmp_path / "runs.csv").write_text("\n".join(lines))
    return load(tmp_path / "runs.csv")


def test_one_benchmark_in_two_experiments_is_two_series(tmp_path):
    found = mlflow_runs(tmp_path, "params.model,metrics.time_ms", "1,a,10", "2,a,20", "2,b,30")
    assert [each.params.get("experiment_id") for each in found] == ["1", "2", None]


def test_mlflows_params_may_differ_only_in_case(tmp_path):
    [found] = mlflow_runs(tmp_path, "params.N,params.n,metrics.time_ms", "1,1024,4,10")
    assert dict(found.params) == {"N": "1024", "n": "4"}
