"""Headings of the kinds that benchmark tables have, each before and after a timing."""

import csv
from pathlib import Path

import pytest

from evaluation import load

MEASURED = "1.31 2.93 2.27"


def read(*rows):
    with Path("table.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return load("table.csv")


def readings(heading, cells):
    """The column's role or, for a result, its unit and direction. Two if its place matters."""
    rows = [("model", heading, "own_ms"), *zip("abc", cells.split(), MEASURED.split(), strict=True)]
    found = set()
    for table in (rows, [(model, time, cell) for model, cell, time in rows]):
        first = read(*table)[0]
        found |= {"setting"} if first.params else set()
        found |= {(each.unit, each.better) for each in first.metrics if each.name != "own"}
    return found


def misread(headings, cells, expected):
    return {it: got for it in headings.split(",") if (got := readings(it, cells)) != {expected}}


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("train_img_size,imgsz,in_channels,nheads,headdim,d_model,lda,num_classes", "224 106 299"),
        ("nx,ny,Nz,nshots", "1361 281 12"),
        ("gpus_used,num_devices_used,host_processors_per_node,host_processor_core_count", "1 2 8"),
        ("vocab_size", "32000 50257 151936"),
        ("num_gpu,#GPUs,nnodes,numjobs,iodepth,gpu_num,best_of,thread_count", "1 2 8"),
        ("splitK,top_k,num_fewshot,n-shot,zero_stage,n_gpu_layers", "0 5 99"),
        ("learning_rate,weight_decay,warmup_ratio", "2e-5 0.03 0.0"),
        ("temperature,top_p,gpu_memory_utilization", "0.9 0.95 1.0"),
        ("guidance_scale,repetition_penalty", "7.5 1.1 1.0"),
        ("sample_rate", "16000 44100 22050"),
        ("use_mmap,enable_chunked_prefill,cuda_graph_enabled", "0 1 1"),
    ],
)
def test_what_only_a_person_sets_is_a_setting_wherever_it_stands(headings, cells):
    assert misread(headings, cells, "setting") == {}


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("kernel_count,page_count,num_kernel_launches,pruned_heads,resize", "183 511 277"),
        ("index_size,filesize,sample_rate,with_cache", "18311 51217 27713"),
        ("rows_scanned,best_block_size,avg_channels,num_tokens_generated", "64 128 64"),
        ("num_preemptions,num_recompiles,graph_breaks,cores_used", "0 2 0"),
        ("temperature,gpu_memory_utilization", "71 63 80"),
        ("learning_rate", "4.9731e-5 4.8127e-5 4.7013e-5"),
    ],
)
def test_a_measurement_is_no_setting_for_having_a_settings_noun(headings, cells):
    assert misread(headings, cells, ("", None)) == {}


@pytest.mark.parametrize(
    ("headings", "unit", "better"),
    [
        ("speedup (d/s),Speedup vs FP16 (ms/ms),Bandwidth (GB),read_bw_kb", "", "higher"),
        ("mAP50-95(B),metrics/precision(B),metrics/mAP50(M),AP_s,ndcg_ms_marco", "", "higher"),
        ("Params (B),Model size (B),FLOPs (B),ratio (A/B),eager_ms/compiled_ms", "", None),
        ("latency (B)", "", "lower"),
        ("batch_ms(avg)/batch_size,total_ms/num_tokens,bw_ms,loss (ms)", "ms", "lower"),
        ("Overhead (B),Peak memory (B)", "B", "lower"),
        ("bandwidth_used_mb", "MB", "lower"),
        ("energy_j", "J", "lower"),
        ("J/token,joules_per_token", "J/token", "lower"),
        ("Prefill (t/s)", "t/s", "higher"),
    ],
)
def test_a_unit_must_fit_the_quantity_that_the_name_says(headings, unit, better):
    assert misread(headings, MEASURED, (unit, better)) == {}


@pytest.mark.parametrize(
    ("headings", "unit", "better"),
    [
        ("attack_success_rate,forget_accuracy,neg_mse,1-recall,inverse_throughput", "", None),
        ("throughput_drop,speedup_drop,accuracy_gap,loss_decrease,no_failure_rate", "", None),
        ("memory_efficiency,latency_score,time_to_failure,price ($/h)", "", None),
        ("latency_reduction_ms,audio_duration_ms,slack_ms", "ms", None),
        ("retries/s", "retries/s", None),
        ("page_faults_per_sec", "faults/s", None),
        ("dropped_frames_per_sec", "frames/s", None),
        ("cost_per_hour", "cost/hour", None),
        ("attack_time_ms,inverse_time_ms,neg_ms,reduction_ms", "ms", "lower"),
        ("regression_loss,accuracy_drop,time_linear_regression", "", "lower"),
        ("success_rate,speed_score", "", "higher"),
        ("qps_with_retries,gc_qps,price_query_qps", "qps", "higher"),
    ],
)
def test_a_qualifier_that_may_reverse_a_name_takes_its_direction_away(headings, unit, better):
    assert misread(headings, MEASURED, (unit, better)) == {}


@pytest.mark.parametrize(
    ("headings", "better"),
    [
        ("RTFx,PESQ,MOTA,HOTA,IDF1,AP50,box AP,dice,clip_score,chrF,pass@1,hits@10,mcc", "higher"),
        ("avg jaccard score,jaccard_index,specificity,fscore,AUPR,rocauc", "higher"),
        ("jaccard_distance,brier_score,logloss", "lower"),
        ("RTF,EER,IDSW,IDSW/GT,FID,LPIPS,kl_div,bits_per_byte", "lower"),
    ],
)
def test_the_usual_metrics_of_machine_learning_have_a_direction(headings, better):
    assert misread(headings, MEASURED, ("", better)) == {}


def test_small_numbers_between_settings_are_a_setting_unless_the_order_is_alphabetical():
    rows = ("a", 64, 0, 8, 1.37), ("b", 64, 3, 8, 2.41)
    assert "waves" in read(("model", "seq_len", "waves", "threads", "time"), *rows)[0].params
    assert "stalls" not in read(("model", "seq_len", "stalls", "threads", "time"), *rows)[0].params


@pytest.mark.parametrize(
    ("heading", "cells", "values"),
    [
        ("latency", ("-1", "2.5"), [None, 2.5]),
        ("widgets", ("-1.0", "2.5"), [None, 2.5]),
        ("widgets", ("-1", "-1"), [None, None]),
        ("widgets", ("-1", "-2.5"), [-1, -2.5]),
        ("reward", ("-1", "2.5"), [-1, 2.5]),
    ],
)
def test_minus_one_was_not_measured_unless_the_column_is_signed(heading, cells, values):
    made = read(("model", "time", heading), ("a", 1.37, cells[0]), ("b", 2.41, cells[1]))
    assert [{it.name: it.value for it in each.metrics}.get(heading) for each in made] == values


def test_minus_one_is_no_statistic():
    [made] = read(("model", "mean_ms", "std_ms", "max_ms"), ("a", 2.5, -1, 3.5))
    reported = made.metrics[0].reported
    assert (reported.mean, reported.stddev, reported.max) == (2.5, None, 3.5)
