"""Units and directions, as the names of figures give them."""

import pytest

from evaluation import Metric
from evaluation.model.forms import portable
from evaluation.model.vocabulary import direction_of, name_and_unit
from writers import units

LOWER, HIGHER = "lower", "higher"


@pytest.mark.parametrize(
    ("heading", "name", "unit", "better"),
    [
        ("latency (ms)", "latency", "ms", LOWER),
        ("latency_MS", "latency", "ms", LOWER),
        ("p99LatencyUs", "p99Latency", "us", LOWER),
        ("report.decode.latency.ms", "report.decode.latency", "ms", LOWER),
        ("ttft/ms", "ttft", "ms", LOWER),
        ("Latency (p99, ms)", "Latency (p99)", "ms", LOWER),
        ("Latency [ms] (fp16)", "Latency (fp16)", "ms", LOWER),
        ("latency_ms_p99", ..., "ms", LOWER),
        ("wall_s", "wall", "s", LOWER),
        ("step_s", "step", "s", LOWER),
        ("time_per_token_s", "time_per_token", "s", LOWER),
        ("first_token_s", "first_token", "s", LOWER),
        ("ms_per_token", ..., "ms/token", LOWER),
        ("s/it", ..., "s/it", LOWER),
        ("peak_mem_mb", "peak_mem", "MB", LOWER),
        ("peakMemoryMiB", "peakMemory", "MiB", LOWER),
        ("Peak Memory Mb", "Peak Memory", "MB", LOWER),
        ("RSS (Kb)", "RSS", "kB", LOWER),
        ("MsBetweenPresents", ..., "ms", LOWER),
        ("Failures/s", ..., "failures/s", LOWER),
        ("memory_GiB", "memory", "GiB", LOWER),
        ("Time (minutes)", "Time", "minutes", LOWER),
        ("tok_s", ..., "tokens/s", HIGHER),
        ("throughput_tok_s", ..., "tokens/s", HIGHER),
        ("Tokens/sec", ..., "tokens/s", HIGHER),
        ("tokensPerSecond", ..., "tokens/s", HIGHER),
        ("tokens/s/gpu", ..., "tokens/s/gpu", HIGHER),
        ("infer_samples_per_sec", ..., "samples/s", HIGHER),
        ("requests_per_min", ..., "requests/min", HIGHER),
        ("it/s", ..., "it/s", HIGHER),
        ("GB/s", ..., "GB/s", HIGHER),
        ("mem_bw_gb_s", ..., "GB/s", HIGHER),
        ("bandwidth (Gb/s)", "bandwidth", "Gb/s", HIGHER),
        ("link_Gbps", ..., "Gb/s", HIGHER),
        ("gbps", ..., "gbps", HIGHER),
        ("TFLOPS", ..., "TFLOPS", HIGHER),
        ("fwd_tflops", ..., "TFLOPS", HIGHER),
        ("TFLOP/s", ..., "TFLOP/s", HIGHER),
        ("gflop_s", ..., "GFLOP/s", HIGHER),
        ("tflops_per_gpu", ..., "TFLOPS/gpu", HIGHER),
        ("tokens_per_gpu_per_sec", ..., "tokens/s/gpu", HIGHER),
        ("tok_s_per_user", ..., "tokens/s/user", HIGHER),
        ("tok_s_fp16", ..., "tokens/s", HIGHER),
        ("latency_ms_fp16", ..., "ms", LOWER),
        ("seconds", ..., "seconds", LOWER),
        ("copy_16_mb_time", ..., "", LOWER),
        ("us_east", ..., "", None),
        ("mb_per_token", ..., "MB/token", LOWER),
        ("gflops_per_token", ..., "", None),
        ("FPS", ..., "FPS", HIGHER),
        ("qps", ..., "qps", HIGHER),
        ("Throughput", ..., "", HIGHER),
        ("memory_bandwidth", ..., "", HIGHER),
        ("instructions_per_cycle", ..., "", HIGHER),
        ("Top-1 (%)", "Top-1", "%", HIGHER),
        ("allocs_per_iter", ..., "", LOWER),
        ("max_bytes_used", ..., "", LOWER),
        ("failed", ..., "", LOWER),
        ("error_count", ..., "", LOWER),
        ("Error rate (%)", "Error rate", "%", LOWER),
        ("latency (min)", ..., "", LOWER),
        ("latency (max)", ..., "", LOWER),
        ("score (fp16)", ..., "", None),
        ("score (fwd/bwd)", ..., "", None),
        ("Time (%)", "Time", "%", None),
        ("gpu_time_pct", ..., "%", None),
        ("Percent of peak", ..., "%", None),
        ("load (percent)", "load", "%", None),
        ("accuracy_pct", ..., "%", "higher"),
        ("latency_99_pct", ..., "", None),
        ("latency_count", ..., "", None),
        ("num_prompts", ..., "", None),
        ("start_time", ..., "", None),
        ("free_memory", ..., "", None),
        ("flops", ..., "", None),
        ("bytes", ..., "", None),
        ("GFLOPs", ..., "GFLOPs", None),
        ("StdDev (ns)", "StdDev", "ns", "unknown"),
        ("tok_s_std", ..., "tokens/s", "unknown"),
        ("Error", ..., "", "unknown"),
        ("latency_ci95_ms", "latency_ci95", "ms", "unknown"),
        ("time_saved_ms", "time_saved", "ms", "unknown"),
        ("free_memory_mb", "free_memory", "MB", "unknown"),
        ("cuda_free_ms", "cuda_free", "ms", LOWER),
        ("gpu_mem_total_mb", "gpu_mem_total", "MB", "unknown"),
        ("memory.total [MiB]", "memory.total", "MiB", "unknown"),
        ("MemTotal", ..., "", None),
        ("peak_mem_total_mb", "peak_mem_total", "MB", LOWER),
        ("bandwidth_gbs", ..., "GB/s", HIGHER),
        ("throughput_MiBs", ..., "MiB/s", HIGHER),
        ("Bandwidth Gbs", ..., "GB/s", HIGHER),
        ("gbs", ..., "", None),
        ("t_total", ..., "", LOWER),
        ("t_h2d", ..., "", LOWER),
        ("t_meshing", ..., "", LOWER),
        ("t_stat", ..., "", None),
        ("t_junction", ..., "", None),
        ("lookup_p50", ..., "", LOWER),
        ("lookup_p80", ..., "", LOWER),
        ("throughput_p50", ..., "", HIGHER),
        ("reward_p50", ..., "", None),
        ("throughput_n_runs", ..., "", None),
        ("ns_op", ..., "ns/op", LOWER),
        ("Mops", ..., "mops/s", HIGHER),
    ],
)
def test_a_heading_gives_its_name_unit_and_direction(heading, name, unit, better):
    name = heading if name is ... else name
    assert name_and_unit(heading) == (name, unit)
    assert direction_of(name, unit) == better


def test_a_metric_takes_its_direction_from_its_name_unless_its_unit_or_better_gives_one():
    assert Metric("tokens_per_sec", 5).better == HIGHER
    assert (Metric("p99_latency_us", 5).better, Metric("p99_latency_us", 5).unit) == (LOWER, "")
    assert Metric("throughput", 5, "ms").better == LOWER
    assert Metric("time", 5, "%").better is None
    assert Metric("latency", 5, better="higher").better == HIGHER
    assert Metric("latency", 5, better="unknown").better is None
    assert Metric("latency_std_ms", 5).better is None


@pytest.mark.parametrize(
    ("unit", "to", "factor"),
    [
        ("Gb/s", "GB/s", 1 / 8),
        ("Gbps", "GB/s", 1 / 8),
        ("Gbit/s", "GBps", 1 / 8),
        ("gb", "MB", 1000),
        ("tok/s", "Tokens/sec", 1),
        ("gbps", "GB/s", None),
    ],
)
def test_bits_are_an_eighth_of_bytes(unit, to, factor):
    assert units.factor(unit, to) == pytest.approx(factor)


def test_a_line_of_the_first_release_keeps_the_directions_that_it_was_stored_with():
    metrics = (
        b'[{"name":"tokens_per_sec","samples":[5.0]},{"name":"link","unit":"Gbps","samples":[5.0]}]'
    )
    dumped = portable.from_line(b'{"format":1,"model":"m","metrics":%b}' % metrics)
    assert [metric.better for metric in dumped.metrics] == [None, None]
    assert metrics in portable.to_line(dumped)
    typed = portable.from_line(b'{"model":"m","metrics":%b}' % metrics)
    assert [metric.better for metric in typed.metrics] == [HIGHER, HIGHER]
    assert portable.from_line(portable.to_line(typed)) == typed
