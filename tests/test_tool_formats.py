"""The CSV forms of harnesses, and the output of NCCL's, CUTLASS's and Triton's tools."""

import json
from datetime import UTC, datetime

import pytest
from samples import FIXTURES

from evaluation import InputError, load, summarize

FORMATS = FIXTURES / "formats"
NCCL = (FORMATS / "nccl-tests.txt").read_text()
LAST_ROW = NCCL.index("    10737")


@pytest.fixture
def loaded(tmp_path):
    def load_text(text, name="results.txt"):
        (tmp_path / name).write_text(text)
        return load(tmp_path / name)

    return load_text


def figures(evaluation):
    return {each.name: (each.value, each.unit, each.better) for each in evaluation.metrics}


def test_hyperfines_csv_reads_like_its_json(loaded):
    result = {"command": "pack -j 1 --token abc123xyz", "parameters": {"threads": "1"}}
    result |= {"mean": 0.42, "stddev": 0.01, "median": 0.41, "min": 0.4, "max": 0.45}
    result |= {"user": 0.35, "system": 0.02}
    [of_json] = loaded(json.dumps({"results": [result]}))
    one, four = load(FORMATS / "hyperfine-csv.csv")
    assert (one.key, one.params, one.metrics) == (of_json.key, of_json.params, of_json.metrics)
    assert (four.key, four.params) == ("hyperfine/pack -j 4 --token ***", {"threads": "4"})
    assert figures(four)["duration"] == (0.12, "s", "lower")


def test_google_benchmarks_csv_has_repetitions_as_samples_and_its_failures():
    copy, running, failed, skipped = load(FORMATS / "google-benchmark-csv.csv")
    assert (copy.key, copy.tags) == ("google-benchmark/BM_copy<int, 4>/64", {"label": "aligned"})
    assert copy.metric("duration").samples == [10.5, 11.5]
    assert figures(copy)["bytes_per_second"] == (5.8e9, "B/s", "higher")
    assert copy.metric("Misses").samples == [3, 5]
    assert (copy.created_at, copy.machine.logical_cores) == (datetime(2026, 1, 2, 9, tzinfo=UTC), 8)
    assert (running.model.name, figures(running)["duration"][:2]) == (
        "BM_running_mean",
        (2.5, "ms"),
    )
    assert (failed.status, failed.message, skipped.status) == ("failed", "no device", "skipped")


def test_nccl_has_a_result_for_each_size_and_placement_and_wrong_answers_fail():
    small, _, medium, in_place, large, wrong = load(FORMATS / "nccl-tests.txt")
    assert medium.key == "nccl-tests::2.21.5/all_reduce"
    assert str(medium.params) == "in_place=false nodes=2 op=sum ranks=4 size=1048576 type=float"
    assert figures(medium) == {
        "duration": (52.43, "us", "lower"),
        "algorithm_bandwidth": (20, "GB/s", "higher"),
        "bus_bandwidth": (30, "GB/s", "higher"),
    }
    assert (in_place.params["in_place"], in_place.metric("duration").value) == ("true", 50)
    assert [gpu.name for gpu in medium.used_gpus] == ["NVIDIA H100 80GB HBM3"] * 2
    assert (large.status, wrong.status, wrong.message) == ("ok", "failed", "16 elements are wrong")
    # Logging interrupts this row, and its bandwidth has too few digits to judge.
    assert (small.metric("duration").value, small.metric("bus_bandwidth").better) == (20.48, None)


@pytest.mark.parametrize("prefix", ["[1,0]<stdout>:", " 0: "])
def test_a_launchers_prefix_on_each_line_changes_nothing(loaded, prefix):
    tagged = loaded("".join(prefix + line for line in NCCL.splitlines(keepends=True)))
    assert [(e.params, e.metrics) for e in tagged] == [(e.params, e.metrics) for e in loaded(NCCL)]


def test_an_nccl_crash_fails_the_size_that_was_running(loaded):
    crash = "node0: Test NCCL failure common.cu:401 'unhandled system error'\n"
    *_, last = loaded(NCCL[:LAST_ROW] + crash)
    assert (last.status, last.params["size"]) == ("failed", "1073741824")
    assert "unhandled system error" in last.message
    with pytest.raises(InputError, match="the row for 1073741824 bytes lacks some figures"):
        loaded(NCCL[:LAST_ROW])


@pytest.mark.parametrize(
    "columns, row, name",
    [
        ("redop", "8000 2000 float sum 4.0 2.00 3.50 2e-07 4.0 2.00 3.50 2e-07", "all_reduce"),
        ("redop", "8000 250 float sum 4.0 2.00 1.75 2e-07 4.0 2.00 1.75 2e-07", "reduce_scatter"),
        ("redop", "8000 2000 float sum 4.0 2.00 2.00 0e+00 4.0 2.00 2.00 N/A", "sendrecv"),
        ("redop root", "8000 2000 float sum 0 4.0 2.00 2.00 N/A 4.0 2.00 2.00 N/A", "reduce"),
        ("", "8000 250 float 4.0 2.00 1.75 N/A 4.0 2.00 1.75 N/A", "results"),
    ],
)
def test_an_older_nccl_table_is_named_after_what_its_rows_show(loaded, columns, row, name):
    header = f"# size count type {columns} time algbw busbw error time algbw busbw error"
    found = loaded(f"{header}\n{row}\n# Out of bounds values : 0 OK\n")
    assert [(e.model.name, e.metric("duration").value) for e in found] == [(name, 4.0)] * 2


def test_two_nccl_tests_in_one_log_stay_apart(loaded):
    found = loaded(NCCL + NCCL.replace("all_reduce", "alltoall"))
    assert [each.model.name for each in found] == ["all_reduce"] * 6 + ["alltoall"] * 6


def test_rccls_csv_is_read_although_its_header_lacks_a_column():
    right, wrong = load(FORMATS / "nccl-tests.rccl.csv")
    assert right.model.name == "all_gather"
    assert str(right.params) == "in_place=false ranks=8 size=1048576 type=half"
    assert right.metric("duration").samples == [52.4, 53.6]
    assert (wrong.status, wrong.params["in_place"]) == ("failed", "true")


def test_cutlass_has_its_problem_as_params_and_a_place_under_the_right_roof():
    passed, incorrect, unsupported = load(FORMATS / "cutlass.csv", gpu="NVIDIA A100-SXM4-40GB")
    assert [passed.params[name] for name in ("m", "n", "k", "dtype")] == ["1000"] * 3 + ["tf32"]
    assert figures(passed)["duration"] == (0.04, "ms", "lower")
    assert figures(passed)["bandwidth"] == (279.4, "GiB/s", "higher")
    assert (incorrect.status, unsupported.status) == ("failed", "skipped")
    [row] = summarize("model", [passed]).to_polars().to_dicts()
    assert row["achieved_gflops"] == pytest.approx(50_000)
    assert row["peak_gflops"] == pytest.approx(156_000, rel=0.01)


def test_perf_analyzer_has_a_result_for_each_load(loaded):
    one, four = load(FORMATS / "perf-analyzer.csv", model_name="resnet50")
    assert (four.key, four.params) == ("perf-analyzer/resnet50", {"concurrency": "4"})
    assert figures(one)["throughput"] == (200.5, "inferences/s", "higher")
    assert figures(one)["duration"] == (4950, "us", "lower")
    assert figures(one)["p99_latency"] == (6100, "us", "lower")
    assert figures(one)["server_queue"] == (20, "us", None)
    assert figures(one)["avg_gpu_power_usage"] == (170.5, "W", None)
    text = (FORMATS / "perf-analyzer.csv").read_text().replace("Concurrency", "Request Rate")
    assert loaded(text, "bert.csv")[1].params == {"request_rate": "4"}


@pytest.mark.parametrize("name", ["hyperfine-csv.csv", "cutlass.csv", "perf-analyzer.csv"])
def test_a_row_that_is_cut_short_is_refused_with_its_line(loaded, name):
    header, first, second, *_ = (FORMATS / name).read_text().splitlines()
    with pytest.raises(InputError, match=":3: "):
        loaded("\n".join([header, first, ",".join(second.split(",")[:4])]))


def test_settings_that_a_spreadsheet_gave_decimals_are_the_same_settings(loaded):
    text = (FORMATS / "perf-analyzer.csv").read_text().replace("\n4,", "\n4.0,")
    assert loaded(text)[1].params == {"concurrency": "4"}
    text = (FORMATS / "nccl-tests.rccl.csv").read_text().replace('"none",1,', '"none",1.0,')
    found = loaded(text.replace(",", ";"))
    assert [each.params["in_place"] for each in found] == ["false", "true"]


@pytest.mark.parametrize(
    "name", ["cutlass.csv", "perf-analyzer.csv", "hyperfine-csv.csv", "google-benchmark-csv.csv"]
)
def test_a_column_of_notes_splits_no_series_of_a_tool(loaded, name):
    lines = [line for line in (FORMATS / name).read_text().splitlines() if line.count(",") > 5]
    noted = loaded("\n".join([f"Notes,{lines[0]}", *(f"rerun,{line}" for line in lines[1:])]), name)
    assert [each.params for each in noted] == [each.params for each in load(FORMATS / name)]
    assert noted[0].tags["Notes"] == "rerun"


def test_a_users_statistic_in_google_benchmarks_csv_is_no_benchmark(loaded):
    names = ["sort"] * 2 + [f"sort_{each}" for each in ("mean", "stddev", "p_90", "fast")]
    names += ["sort_fast", "sort_fast_mean", "sort_fast_stddev"]
    header = "name,iterations,real_time,cpu_time,time_unit,bytes_per_second,label\n"
    found = loaded(header + "".join(f"{name},2,1.5,1.5,ns,,\n" for name in names))
    assert [each.model.name for each in found] == ["sort", "sort_fast"]


def test_ranks_that_share_a_device_are_one_gpu_and_the_packed_version_is_read(loaded):
    ranks = [f"#  Rank {n} Group 0 Pid 1{n} on rig device 0 [0000:02:00] Tesla T4" for n in (0, 1)]
    lines = [
        "# nccl-tests version 2.17.1 nccl-headers=22705 nccl-library=22803",
        "# nThread 1 nGpus 1",
    ]
    lines += [*ranks, "# size count type redop root time algbw busbw #wrong"]
    [found] = loaded("\n".join([*lines, "8 2 float sum -1 9.5 0.00 0.00 0"]))
    assert (len(found.gpus), found.params["ranks"], found.framework.version) == (1, "2", "2.28.3")


def test_perf_analyzers_token_latencies_are_in_microseconds(loaded):
    header = "Concurrency,Inferences/Second,Client Send,Client Recv,Avg First Token Latency"
    [found] = loaded(f"{header}\n1,20,2,3,4500\n")
    assert (4500, "us", "lower") in figures(found).values()


def test_the_copies_of_the_oldest_nsys_are_read(loaded):
    kernels = "Time(%),Total Time,Instances,Name\n100.0,4000,2,scale\n"
    copies = "Time(%),Total Time,Operations,Name\n100.0,9000,1,[CUDA memcpy HtoD]\n"
    [found] = loaded(kernels + copies)
    assert [(each.kind, each.duration) for each in found.profile.spans()] == [
        ("kernel", 4),
        ("copy", 9),
    ]


def test_a_warm_up_is_left_out_of_trtexecs_times_whatever_the_release(loaded):
    queries = json.loads((FORMATS / "trtexec.json").read_text())
    first = {key: 50 if key == "latencyMs" else 5 for key in queries[0]}
    [found] = loaded(json.dumps([first, *queries]), "TIMES.JSON")
    assert (found.model.name, found.metrics) == ("TIMES", load(FORMATS / "trtexec.json")[0].metrics)


@pytest.mark.parametrize(("mean", "count"), [(4.5, 3), (3.5, 2)])
def test_a_command_called_total_is_a_footer_only_if_it_is_the_total(loaded, mean, count):
    rows = [f"{name},{s},0.1,1,1,{s},{s}" for name, s in (("a", 1.5), ("b", 2.0), ("total", mean))]
    assert len(loaded("\n".join(["command,mean,stddev,user,system,min,max", *rows]))) == count
