"""A run is held against the roof of its own precision and number of GPUs."""

from itertools import product

import pytest
from samples import V100, run

import writers
from evaluation import Metric, Profile, Span, plot, summarize
from evaluation.summaries import SUMMARIES
from machine import Gpu, Machine

H100S = Machine(gpus=[Gpu("NVIDIA H100 80GB HBM3")] * 4)
OF_PROFILES = ("headroom", "layers", "layer-types", "kernels", "kernel-names", "gpu")


def kernel(us=1000, flops=33.45e9, traffic=1e6):
    return Span("kernel", "gemm", 0, us, precision="fp32", flops=flops, total_bytes=traffic)


def timed(ms=1, *, flops=None, traffic=None, **fields):
    work = {"flops": flops, "bytes": traffic}
    metrics = [Metric(name, amount) for name, amount in work.items() if amount is not None]
    return run(metrics=[Metric("duration", ms, "ms"), *metrics], **{"machine": H100S} | fields)


@pytest.mark.parametrize(
    ("params", "precision", "peak"),
    [
        *(({"dtype": name}, "fp16", 989_400) for name in ("amp", "float16", "torch.float16")),
        *(({"dtype": name}, "bf16", 989_400) for name in ("bf16", "bf16_amp")),
        ({"dtype": "fp8"}, "fp8", 1_978_900),
        ({"precision": "bf16-mixed"}, "bf16", 989_400),
        ({"precision": 16}, "fp16", 989_400),
        ({"precision": "32-true"}, "fp32", 66_900),
        ({"dtype": "float32", "precision": "tf32"}, "tf32", 494_700),
        ({"dtype": "fp16", "precision": "highest"}, "fp16", 989_400),
        ({"precision": "mixed"}, "mixed", None),
    ],
)
def test_the_roof_follows_the_dtype_or_the_precision(params, precision, peak):
    [row] = summarize("model", [timed(flops=1e11, traffic=1e6, params=params, gpus=[0, 1])])
    assert (row.peak_precision, row.peak_gflops) == (precision, peak and 2 * peak)
    profiled = timed(params=params, gpus=[0, 1], profile=Profile([Span("kernel", "gemm", 0, 9)]))
    [row] = summarize("kernels", [profiled], flops={"gemm": 1e6})
    assert (row.peak_precision, row.peak_gflops) == (precision, peak)


def test_a_card_without_bf16_tensor_cores_has_no_bf16_roof():
    made = timed(flops=1e11, traffic=1e6, params={"dtype": "bf16"}, machine=V100)
    [row] = summarize("model", [made])
    assert (row.achieved_gflops, row.efficiency) == (100_000, None)


@pytest.mark.parametrize(
    ("given", "gpus_in_roof", "efficiency"),
    [
        ({}, 1, 0.5),
        ({"flops": 33.45e9}, 1, 0.5),
        ({"flops": 4 * 33.45e9, "traffic": 4e6}, 4, 0.5),
        ({"flops": 4 * 33.45e9}, 4, None),
        ({"traffic": 4e6}, 4, None),
    ],
)
def test_a_profiles_work_is_of_one_gpu_and_is_not_mixed_with_that_of_all(
    given, gpus_in_roof, efficiency
):
    made = [timed(gpus=range(4), profile=Profile([kernel()]), **given)]
    [row] = summarize("model", made)
    assert (row.peak_gflops, row.peak_bandwidth) == (66_900 * gpus_in_roof, 3350 * gpus_in_roof)
    assert row.efficiency == pytest.approx(efficiency)
    for kind in OF_PROFILES:
        assert [row.efficiency for row in summarize(kind, made)] == pytest.approx([0.5])


def test_a_profile_on_unlike_gpus_has_no_roof():
    unlike = Machine(gpus=[Gpu("Tesla T4"), *H100S.gpus])
    made = [timed(machine=unlike, gpus=[0, 1], profile=Profile([kernel()]))]
    for kind in ("model", *OF_PROFILES):
        assert [row.efficiency for row in summarize(kind, made)] == [None]


@pytest.mark.parametrize("signs", list(product((1, -1), repeat=3))[1:])
def test_negative_flops_bytes_or_times_give_no_rate_bound_or_share(signs):
    time, flops, traffic = signs
    given = timed(time, flops=flops * 1e9, traffic=traffic * 1e6)
    profiled = timed(time, profile=Profile([kernel(time * 1000, flops * 1e9, traffic * 1e6)]))
    for kind, made in [("model", given), *product(("model", *OF_PROFILES), [profiled])]:
        for row in summarize(kind, [made]):
            assert (row.memory_bound, row.efficiency) == (None, None)
            if kind != "headroom":
                assert (row.achieved_gflops is None) == (min(time, flops) < 0)
                assert row.achieved_bandwidth is None or min(time, traffic) > 0
    [row] = summarize("model", [given])
    assert (row.throughput, row.latency) == ((None, None) if time < 0 else (1000, 1))
    for kind in SUMMARIES.keys() - {"series"}:
        assert writers.render(summarize(kind, [given, profiled]), "json").startswith(b"[")


def test_one_run_with_negative_flops_leaves_the_others_their_charts():
    made = [timed(flops=flops, traffic=1e6, batch_size=n) for n, flops in ((1, -1e9), (2, 1e9))]
    assert plot(summarize("model", made)) is not None
