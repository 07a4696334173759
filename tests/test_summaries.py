import csv
import io
import math

import numpy as np
import pytest
from samples import V100, run

import writers
from evaluation import InputError, Metric, Reported, summarize
from machine import Gpu, Machine

HEADINGS = (
    "id,created_at,model_name,framework_name,using_gpu,batch_size,trace_level,hostname,"
    "machine_architecture,machine_memory (KB),CPU_name,GPU_name,GPU_driver,GPU_interconnect_name,"
    "GPU_theoretical_flops (GFLOPS),GPU_memory_bandwidth (GB/s),GPU_interconnect_bandwidth (GB/s),"
    "GPU_ideal_arithmetic_intensity (flops/byte)"
)


def csv_lines(table):
    return writers.render(table, "csv").decode().splitlines()


def test_a_v100_run_has_its_peaks_under_the_18_headings(store):
    store.record(run(id="1", day=0, batch_size=32))
    assert csv_lines(summarize("base", store.find())) == [
        HEADINGS,
        "1,2026-01-01T00:00:00.000+00:00,resnet50,pytorch,true,32,NO_TRACE,n1,x86_64,67108864,Xeon,"
        "Tesla V100-SXM2-16GB,535.54,NVLink 2,15700,900,150,17.44",
    ]
    [row] = summarize("base", store.find())
    assert (",".join(row.header()), row.framework_model()) == (HEADINGS, "pytorch::2.4/resnet50")


def test_a_cpu_run_and_an_unknown_gpu_have_empty_cells():
    made = [run(gpus=[]), run(machine=Machine(gpus=[Gpu("Mystery")]))]
    _, cpu, unknown = csv.reader(io.StringIO("\n".join(csv_lines(summarize("base", made)))))
    assert (cpu[4], cpu[11:]) == ("false", [""] * 7)
    assert (unknown[4], unknown[11:]) == ("true", ["Mystery"] + [""] * 6)


def test_failures_appear_only_where_the_status_does():
    table = summarize("base", [run(), run(status="failed")])
    assert len(csv_lines(table)) == 2
    assert table.notes == ["Left out 1 failed evaluation (the column status shows them)."]
    assert csv_lines(table.select(["status"])) == ["status", "ok", "failed"]


def test_duration_is_the_trimmed_mean_of_all_repeats():
    repeats = [
        run(ms=[1, 10, 100, math.nan], batch_size=4),
        run(metrics=[Metric("duration", [0.011, 0.012], "s")], batch_size=4),
        run(ms=[5], batch_size=4, status="failed"),
    ]
    table = summarize("model", repeats)
    [row] = table
    assert (row.duration, row.latency, row.throughput) == pytest.approx((11_000, 2.75, 4 / 0.011))
    assert row.samples == 5
    assert table.notes == ["Left out 1 failed evaluation.", "Left out 1 non-finite sample."]
    assert csv_lines(table)[0].startswith(
        f"{HEADINGS},duration (us),latency (ms),throughput (input/s),"
    )


def test_what_splits_a_series_and_what_does_not():
    elsewhere = Machine(hostname="n2", architecture="amd64", cpu_name="Xeon", gpus=V100.gpus)
    same = [run(), run(tags={"note": "x"}), run(gpus=[1])]
    other = [run(params={"a": 1}), run(gpus=[0, 1]), run(commit="c"), run(trace_level="FULL_TRACE")]
    made = [*same, *other, run(machine=elsewhere)]
    assert len(summarize("model", made).rows) == 6
    assert len(summarize("model", made, ignore=["hostname", "a"]).rows) == 4
    assert "Cannot ignore 'hostnme'" in summarize("model", made, ignore=["hostnme"]).notes[0]


def test_best_keeps_the_highest_throughput_within_a_latency():
    sweep = [run(ms=[ms], batch_size=size) for size, ms in ((64, 32), (1, 2), (8, 5))]
    assert [row.batch_size for row in summarize("model", sweep)] == [1, 8, 64]
    assert [row.batch_size for row in summarize("model", sweep, best=True)] == [64]
    assert [
        row.batch_size for row in summarize("model", sweep, best=True, max_latency="0.01 s")
    ] == [8]


def test_a_harness_may_report_its_own_throughput():
    metrics = [Metric("duration", 900, "ms"), Metric("throughput", 600, "req/min")]
    assert summarize("model", [run(metrics=metrics)]).rows[0].throughput == pytest.approx(10)


def _work(flops, traffic, **fields):
    metrics = [Metric("duration", 1, "ms"), Metric("flops", flops), Metric("bytes", traffic)]
    return summarize("model", [run(metrics=metrics, **fields)])


@pytest.mark.parametrize(
    ("work", "fields", "expected"),
    [
        ((7.85e9, 1e7), {}, (15700, False, 0.5)),
        ((4.5e8, 4.5e8), {}, (15700, True, 0.5)),
        (
            (1e11, 1e7),
            {"params": {"dtype": "torch.float16"}, "gpus": [0, 1]},
            (250_000, False, 0.4),
        ),
        ((1e9, 1e7), {"params": {"dtype": "int4"}}, (None, None, None)),
        ((1e9, 1e7), {"gpus": []}, (None, None, None)),
    ],
)
def test_the_roof_is_that_of_the_dtype_and_the_devices_used(work, fields, expected):
    [row] = _work(*work, **fields)
    assert (row.peak_gflops, row.memory_bound, row.efficiency) == pytest.approx(expected)
    assert row.achieved_gflops == pytest.approx(work[0] / 1e6)


def test_an_efficiency_above_one_is_noted_and_not_clamped():
    table = _work(31.4e9, 1e6)
    assert (table.rows[0].efficiency, "above 100%" in table.notes[0]) == (pytest.approx(2), True)


def test_accuracy_is_the_newest_for_each_dataset():
    made = [
        run(metrics=[Metric("top1", 0.5)], dataset="imagenet", day=0),
        run(metrics=[Metric("top1", 76, "%"), Metric("top5", 0.93)], dataset="imagenet", day=1),
        run(metrics=[Metric("top1", 0.9)], dataset="cifar", day=0),
    ]
    rows = {
        row.dataset: (row.top1_accuracy, row.top5_accuracy) for row in summarize("accuracy", made)
    }
    assert rows == {"imagenet": (0.76, 0.93), "cifar": (0.9, None)}


def test_metric_statistics_agree_with_numpy():
    x = np.random.default_rng(0).lognormal(size=101)
    [row] = summarize("metrics", [run(ms=x[:50]), run(ms=x[50:])])
    assert (
        row.count,
        row.min,
        row.median,
        row.mean,
        row.stddev,
        row.p90,
        row.p99,
    ) == pytest.approx(
        (101, x.min(), np.median(x), x.mean(), x.std(ddof=1), *np.quantile(x, [0.9, 0.99]))
    )


def test_reported_statistics_are_shown_as_reported():
    metric = Metric("duration", unit="ms", reported=Reported(count=50, mean=3, stddev=0.5))
    [row] = summarize("metrics", [run(metrics=[metric])])
    assert (row.count, row.mean, row.stddev, row.median, row.min) == (50, 3, 0.5, None, None)


def test_unknown_kinds_and_options_are_refused():
    with pytest.raises(InputError, match=r"kind of summary must be one of .*, not 'modle'"):
        summarize("modle", [])
    with pytest.raises(InputError, match="no option 'best'"):
        summarize("base", [], best=True)
