import csv
import gzip
import io
import re
import shlex
from pathlib import Path

import pytest
from samples import DATA, FIXTURES

from evaluation import InputError, load, summarize
from evaluation.importers.dates import time_of

WILD = DATA / "wild"


def read(*lines, name="table.csv", **options):
    Path(name).write_text("\n".join(lines) + "\n")
    return load(name, **options)


def figures(evaluation):
    return {metric.name: (metric.value, metric.unit) for metric in evaluation.metrics}


def settings(evaluations):
    return [str(each.params) for each in evaluations]


def test_a_sweep_is_kept_apart_and_its_trials_are_samples():
    short, long, failed = load(FIXTURES / "formats/csv.csv")
    assert settings([short, long, failed]) == ["seq_len=128", "seq_len=512", "seq_len=2048"]
    assert (short.metric("latency").samples, long.tags) == ([2.5, 2.75], {"notes": "warm"})
    assert (failed.status, failed.message, failed.metrics) == ("failed", "out of memory", ())


def test_a_long_table_names_its_metric_and_unit_in_each_row():
    speed, _, memory = load(FIXTURES / "formats/csv.long.csv")
    assert (speed.key, str(speed.params)) == ("swish", "provider=ours x_value=1024")
    assert figures(speed) == {"speed": (0.42, "ms"), "speed_p80": (0.45, "ms")}
    assert [metric.better for metric in speed.metrics] == ["lower", "lower"]
    assert figures(memory)["memory"] == (96.5, "MB")


def test_a_cell_of_units_may_name_the_quantity_too():
    rows = "a,21.5,Samples/s", "b,1.7,Latency (ms)", "c,76.1,Accuracy (%)"
    made = [each.metrics[0] for each in read("model,Result,Units", *rows)]
    assert [(it.name, it.unit, it.better) for it in made] == [
        ("result", "Samples/s", "higher"),
        ("latency", "ms", "lower"),
        ("accuracy", "%", "higher"),
    ]


@pytest.mark.parametrize(
    ("headings", "unit", "other"),
    [
        ("value,errors", "ops/s", ("", "lower")),
        ("value,error_rate", "ops/s", ("", "lower")),
        ("value,error", "ops/s", ("ops/s", None)),
        ("time,errors", "ms", ("", "lower")),
        ("time,loss", "ms", ("", "lower")),
        ("time,throughput", "ms", ("", "higher")),
        ("time,load_time", "ms", ("ms", "lower")),
    ],
)
def test_a_column_of_units_is_only_about_the_results_that_it_can_describe(headings, unit, other):
    first, second = read(f"model,{headings},unit", f"a,21.5,3.7,{unit}")[0].metrics
    assert (first.unit, (second.unit, second.better)) == (unit, other)


@pytest.mark.parametrize(("subject", "better"), [("latency_ms", "lower"), ("tok_s", "higher")])
def test_every_percentile_has_the_direction_of_its_quantity(subject, better):
    headings = ",".join(f"{subject}_p{percent}" for percent in (20, 50, 80))
    [made] = read(f"model,{headings}", "a,2.1,2.3,2.7")
    assert [metric.better for metric in made.metrics] == [better] * 3


@pytest.mark.parametrize("heading", ["", "Unnamed: 0"])
def test_the_index_of_a_filtered_data_frame_is_left_out(heading):
    made = read(f"{heading},model,time_ms", "17,a,1.5", "23,b,2.5", "19,c,3.5")
    assert [(each.params, list(figures(each))) for each in made] == [({}, ["time"])] * 3


def test_a_round_number_that_was_printed_in_single_precision_is_still_round():
    assert list(read("model,dt,time_ms", "a,0.00100000005,1.5")[0].params) == ["dt"]
    assert not read("model,dt,time_ms", "a,0.00100013,1.5")[0].params


def test_a_wide_table_is_named_by_a_label_or_else_by_its_file():
    lines = "N,Ours,Reference", "512.000000,210.5,190.2", "1024.000000,330.1,301.7"
    first, _ = named = read(*lines, model_name="demo")
    assert (first.key, settings(named)) == ("demo", ["n=512", "n=1024"])
    assert figures(first) == {"ours": (210.5, ""), "reference": (190.2, "")}
    assert read(*lines, name="softmax.csv")[0].key == "softmax"


def test_a_round_result_in_one_row_of_a_wide_table_stays_a_result():
    [made] = read("width2,Ours,Reference", "512,100,90")
    assert (made.params, list(figures(made))) == ({"width2": "512"}, ["ours", "reference"])


def test_hours_and_minutes_are_a_duration_unless_they_are_the_time_of_day():
    [made] = read("name,time,elapsed", "a,14:02:11,1:01:23.5")
    assert (made.tags, figures(made)) == ({"time": "14:02:11"}, {"elapsed": (3683.5, "s")})


def test_a_label_for_the_model_pools_no_rows():
    assert settings(read("name,time", "a,1", "b,2", model_name="m")) == ["name=a", "name=b"]


@pytest.mark.parametrize(
    "heading",
    [
        "seq_len",
        "M",
        "size_bytes",
        "concurrency",
        "timeout_ms",
        "widgets",
        "precision",
        "output_tokens",
    ],
)
def test_one_row_of_a_sweep_is_read_as_the_whole_sweep_is(heading):
    header, rows = f"model,{heading},time_ms", ("a,16,1.5", "a,32,2.5", "a,64,4.5")
    whole = settings(read(header, *rows))
    assert whole == [f"{heading.lower()}={value}" for value in (16, 32, 64)]
    assert settings(read(header, rows[1])) == settings(read(header, rows[1], "b,32,3"))[:1]
    assert settings(read(header, rows[1])) == whole[1:2]
    assert settings(read(header, rows[0], "b,32,3")) == whole[:2]


@pytest.mark.parametrize(
    "lines",
    [
        ("name,ours,theirs", "a,120,80.3", "b,240,160.7"),
        ("name,widgets,time_ms", "a,3,1.5", "b,5,2.5"),
        ("name,widgets,time_ms", "a,0.83,1.5", "b,0.79,2.5"),
        ("name,time_ms,kernel", "a,1.5,0.83"),
        ("name,time_ms,kernel", "a,1.5,1.27 ± 0.1"),
        ("name,time_ms,slo_attainment", "a,1.5,0.937"),
        ("name,time_ms,conversion_time_ms", "a,1.5,2"),
        ("name,iterations,time_ms", "a,1000,1.5"),
        ("name,iterations,time_ms", "a,1013,1.5", "a,987,1.6"),
        ("name,output_tokens,time_ms", "a,127,1.5"),
        ("name,model_size_mb,time_ms", "a,48,1.5"),
        ("name,widgets,time_ms", "a,1.37,1.5", "a,1.41,2.5"),
        ("name,time_ms,widgets", "a,1.5,1237", "a,1.6,1241", "a,1.4,1199"),
        ("name,time_ms,path_length", "a,1.5,1237", "b,1.6,1241"),
        ("name,time_ms,memory_mb", "a,10,1", "a,12,2", "a,11,4"),
        ("name,python,8 threads", "a,1.37,12"),
        ("name,time_ms,size_reduction", "a,1.5,1.99x"),
    ],
)
def test_a_result_is_no_setting_merely_because_its_values_differ(lines):
    made = read(*lines)
    assert [(each.params, len(each.metrics)) for each in made] == [({}, 2)] * (len(lines) - 1)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (("name,time,foo", "a,1.1,8", "a,2.1,16", "b,1.2,8", "b,2.2,16"), "foo=8"),
        (("name,count,time", "a,10,1.1", "a,100,2.1", "a,1000,3.1"), "count=10"),
        (("name,iter,time", "a,10,1.1", "a,100,2.1", "a,1000,3.1"), "iter=10"),
        (("name,foo,trial,time", "a,1,1,1.1", "a,2,1,2.1", "a,3,1,3.1"), "foo=1"),
        (("odds,sparsity,time", "0.1,0.899933,1.1", "0.2,0.799859,2.1"), "odds=0.1"),
        (("name,time,note", "a,1.1,cold", "a,0.2,cached"), "note=cold"),
        (("name,arch,time", "a,vit,1.1", "a,mlp,0.2"), "arch=vit"),
        (("name,gpu_count,time", "a,1,1.1", "a,2,0.6"), "gpu_count=1"),
        (("name,buf,time", "a,1KB,1.5", "a,4KB,2.5", "a,1MB,9"), "buf=1KB"),
        (("name,shape,time", 'a,"3,224",1.5', 'a,"3,299",2.5'), "shape=3,224"),
        (("name,size,time", "a,1.10,1.5", "a,1.1,2.5"), "size=1.10"),
        (("name,time,text_encoder", "a,1.1,t5"), "text_encoder=t5"),
        (("name,run,time", "a,cold,1.1", "a,cached,0.2"), "run=cold"),
        (("name,samples,run,time", "a,1024,1,1.1"), "samples=1024"),
        ((",time", "128,1.1", "512,4.2"), "column_1=128"),
    ],
)
def test_a_column_that_tells_equal_rows_apart_is_a_setting(lines, expected):
    made = read(*lines)
    assert settings(made)[0] == expected
    assert len({(each.key, each.params) for each in made}) == len(lines) - 1


@pytest.mark.parametrize(
    "lines",
    [
        ("name,foo bar,time", "a,1,1.1", "a,2,1.2", "a,3,1.3"),
        ("name,foo bar,time", "a,1237,1.1", "a,1199,1.2", "a,1241,1.3"),
        ("name,qps,ttft_ms", "a,1,1.1", "a,2,1.2", "a,8,1.3"),
        (
            "date,qps,ttft_ms",
            "2026-11-10 9:01,1,1.1",
            "2026-11-10 9:02,2,1.2",
            "2026-11-10 9:03,8,1.3",
        ),
        ("name,time,digest", "a,1.1,9e0ff15", "a,1.2,61162cd", "a,1.3,ed4e1fb"),
        ("name,row count,time", "a,9107,9.1", "a,6211,6.2", "a,3989,4.1", "a,1013,1.1"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_maps_that_settle_it(lines):
    with pytest.raises(InputError, match="tells otherwise equal rows apart") as refusal:
        read(*lines)
    options = re.findall(r"--map (.*?) if", str(refusal.value))
    readings = [read(*lines, columns=dict([shlex.split(it)[0].split("=")])) for it in options]
    assert [len(set(settings(reading))) for reading in readings] == [len(lines) - 1, 1]


def test_rows_that_are_equal_without_a_counter_are_repeats():
    made = read(",name,time", "0,a,1.5", "1,a,1.75")
    assert [(e.params, figures(e)) for e in made] == [({}, {"time": (t, "")}) for t in (1.5, 1.75)]


def test_a_count_that_starts_again_or_on_another_day_is_another_evaluation():
    rows = "a,1,2026-01-01,1", "a,2,2026-01-01,2", "a,1,2026-01-01,3", "a,2,2026-01-02,4"
    made = read("name,run,date,time", *rows)
    assert [each.metric("time").samples for each in made] == [[1, 2], [3], [4]]


@pytest.mark.parametrize("counter", ["run", "trial"])
def test_a_word_in_a_counter_keeps_its_row_out_of_the_samples(counter):
    rows = "warmup,a,9.1", "1,a,1.1", "2,a,1.3", "Mean,a,1.2", "1,b,2.1"
    made = read(f"{counter},name,time", *rows)
    assert settings(made) == [f"{counter}=warmup", "", ""]
    assert made[1].metric("time").samples == [1.1, 1.3]


def test_numbered_prompts_are_samples_unless_each_has_trials():
    [made] = read("name,prompt_id,time", "a,0,1.1", "a,1,1.3")
    assert (list(figures(made)), made.metric("time").samples) == (["time"], [1.1, 1.3])
    made = read("name,prompt_id,trial,time", "a,0,1,1.1", "a,0,2,1.2", "a,1,1,7.1", "a,1,2,7.2")
    assert settings(made) == ["prompt_id=0", "prompt_id=1"]


def test_an_id_is_never_a_result():
    made = read("name,time,result_id,fairness_index", "a,1.1,4711,0.93", "b,1.3,4712,0.97")
    assert (made[0].tags, list(figures(made[0]))) == (
        {"result_id": "4711"},
        ["time", "fairness_index"],
    )
    made = read("name,time,gpu_id", "a,1.1,0", "a,1.2,1", "b,2.1,0", "b,2.2,1")
    assert settings(made) == ["gpu_id=0", "gpu_id=1"] * 2
    with pytest.raises(InputError, match="--map part_id=sample"):
        read("name,time,part_id", "a,1.1,17", "a,1.2,23")


def test_a_swept_percentage_is_a_setting():
    made = read("name,read_pct,time", "a,50,1.1", "a,100,1.3")
    assert settings(made) == ["read_pct=50", "read_pct=100"]


def test_a_tests_duration_has_a_direction_only_without_a_rate():
    [load_test] = read("name,test_duration_sec,rps", "a,60,812.5")
    [unit_test] = read("name,test_duration_sec", "a,61.5")
    assert [each.metric("test_duration").better for each in (load_test, unit_test)] == [
        None,
        "lower",
    ]


@pytest.mark.parametrize(
    "first, second, heading",
    [("2026-11-10", "2026-11-11", "qps"), ("2026-11-10", "2026-11-10", "latency_ms")],
)
def test_round_results_of_a_history_or_a_timing_are_no_sweep(first, second, heading):
    rows = f"{first},a,0.5,64", f"{first},b,0.5,64", f"{second},a,1.5,64", f"{second},b,1.5,64"
    assert settings(read(f"date,model,{heading},memory_mb", *rows)) == [""] * 4


@pytest.mark.parametrize("units", [",-,,-", ",-,,ms"])
def test_a_row_of_units_in_a_long_table_is_no_evaluation(units):
    [made] = read("metric,size,unit,value", units, "latency,8,ms,1.5")
    assert figures(made) == {"latency": (1.5, "ms")}


def test_a_logs_clock_counts_its_samples():
    rows = (f"game,0x24F60141020,{16.5 * n},{16.5 * n - 9},{16 + n % 2}" for n in range(1, 31))
    [made] = read("Application,Address,TimeInMs,CPUStartTimeInMs,frame_ms", *rows)
    assert (made.params, figures(made)) == ({}, {"frame": (16.5, "ms")})


@pytest.mark.parametrize(
    "lines",
    [
        ("frame,time_ms", "1,6.1", "2,5.2", "3,5.1", "", "avg,5.47", "std,0.5"),
        ("Run,dtype,time_ms", "1,f,6.1", "2,f,5.2", "Mean,f,5.65", "3,f,5.1"),
    ],
)
def test_rows_of_averages_are_no_samples(lines):
    [made] = read(*lines)
    assert made.metric("time").samples == [6.1, 5.2, 5.1]


@pytest.mark.parametrize(
    "lines",
    [
        ("name,time,errors", "a,1.5,0.0%", "b,2.7,1.0%", "TOTAL,2.2,0.5%"),
        ("type,name,time", "GET,a,1.5", "GET,b,2.7", ",Aggregated,2.2"),
        ("suite,name,time", "x,a,1.5", "x,geomean,1.5", "y,b,2.7", "y,geomean,2.7"),
        ("name,time,unit", "a,1.2,ms", "b,1.4,ms", "Average,1.3,ms"),
        ("name,time", "a,1.25", "b,3.51", "mean,2.38"),
    ],
)
def test_rows_that_sum_up_others_are_no_benchmarks(lines):
    assert [each.key for each in read(*lines)] == ["a", "b"]


def test_a_benchmark_or_a_setting_may_be_called_like_a_footer():
    assert [each.key for each in read("op,time", "add,1", "max,2", "sum,3")] == [
        "add",
        "max",
        "sum",
    ]
    assert len(read("size,pooling,time", "8,l2,1", "8,max,2", "8,avg,3")) == 3
    assert len(read("op,time", "add,1.01", "mul,1.03", "mean,1.02")) == 3
    assert len(read("op,dtype,time", "add,f,1.01", "mul,f,2.03", "sum,f,1.72")) == 3
    assert len(read("model,phase,time", "a,load,1", "a,run,2", "a,total,3")) == 3
    assert len(read("name,users,time", "Aggregated,8,1.5", "Aggregated,16,2.5")) == 2


def test_a_row_of_units_belongs_to_the_headings():
    [made] = read("model,latency,throughput", ",ms,images/s", "net,12.5,640")
    assert figures(made) == {"latency": (12.5, "ms"), "throughput": (640, "images/s")}


@pytest.mark.parametrize("rows", [("net", "net,32,4"), ("net,16", "net,32,4"), ("ne",)])
def test_a_cut_row_is_an_error_that_names_its_line(rows):
    with pytest.raises(InputError, match=r"table.csv:3: this row is cut short"):
        read("model,batch,latency_ms", "net,8,12.5", *rows)


def test_repeated_headings_are_told_apart():
    [made] = read("name,size,time (us),busbw,time (us),busbw", "sum,1024,21.5,0.09,20.9,0.08")
    assert figures(made) == {
        "time": (21.5, "us"),
        "busbw": (0.09, ""),
        "time_2": (20.9, "us"),
        "busbw_2": (0.08, ""),
    }


def test_min_beside_max_is_no_unit_of_time():
    [made] = read("name,latency (min),latency (max)", "lookup,4.1,9.7")
    assert figures(made) == {"latency_min": (4.1, ""), "latency_max": (9.7, "")}


def test_statistics_belong_to_their_metric_and_its_tail_can_still_fail_a_check():
    [made] = read("name,avg_ttft_ms,ttft_p50_ms,ttft_std,p99_ttft_ms", "a,12,11,2,30")
    known = made.metric("ttft_p50").reported.known()
    assert known == {"mean": 12, "median": 11, "stddev": 2, "p99": 30}
    assert figures(made) == {"ttft_p50": (11, "ms"), "avg_ttft": (12, "ms"), "p99_ttft": (30, "ms")}
    assert set(directions(made).values()) == {"lower"}


@pytest.mark.parametrize(
    ("heading", "added"),
    [
        ("avg_latency", "p50_latency"),
        ("avg_latency", "std_latency"),
        ("mean_ms", "p99_ms"),
        ("p99_ms", "median_ms"),
        ("latency (p99)", "latency (mean)"),
    ],
)
def test_a_metric_keeps_its_name_and_value_when_a_statistic_is_added(heading, added):
    [before] = read(f"name,{heading}", "a,12.5")
    [after] = read(f"name,{heading},{added}", "a,12.5,11.5")
    assert figures(before).items() <= figures(after).items()


def test_the_model_summary_takes_a_median_for_the_duration():
    [row] = summarize("model", read("model,mean_ms,p50_ms", "a,12.5,11.5")).rows
    assert row.duration == 11500


def test_cells_may_carry_their_units_and_spreads():
    [made] = read("Method,Mean,StdDev,load,Ratio", "Parse,1.5 us,20 ns,3 ± 0.5 s,1.25x")
    assert figures(made) == {"mean": (1.5, "us"), "load": (3, "s"), "ratio": (1.25, "")}
    assert [metric.reported.stddev for metric in made.metrics[:2]] == [0.02, 0.5]


def test_jmh_gives_its_unit_and_params_in_columns():
    header = "Benchmark,Mode,Samples,Score,Score Error (99.9%),Unit,Param: items"
    [made] = read(header, "copy,thrpt,90,254.5,1.25,ops/s,1237")
    assert str(made.params) == "items=1237 mode=thrpt"
    assert [(metric.unit, metric.better) for metric in made.metrics] == [
        ("", None),
        ("ops/s", "higher"),
        ("ops/s", None),
    ]


@pytest.mark.parametrize(
    ("heading", "good", "bad", "message"),
    [
        ("status", "PASS", "Timeout", "Timeout"),
        ("status", "200", "503", "503"),
        ("error", "", "CUDA is unhappy", "CUDA is unhappy"),
        ("success", "True", "False", "success: False"),
        ("exit_code", "0", "137", "exit_code: 137"),
        ("memory_mb", "12", "OOM", "OOM"),
    ],
)
def test_a_failure_is_stored_as_one_and_pairs_with_the_success(heading, good, bad, message):
    made = read(f"name,time,{heading}", f"a,1.5,{good}", f"a,,{bad}")
    assert [(e.status, e.message, e.params) for e in made] == [
        ("ok", None, {}),
        ("failed", message, {}),
    ]
    assert read(f"name,time,{heading}", f"a,,{bad}")[0].params == {}


def test_a_status_that_is_not_understood_is_refused():
    with pytest.raises(InputError, match=r"csv:3: 'spill' .* --map status=tag"):
        read("name,time,status", "a,1,ok", "b,2,spill")


@pytest.mark.parametrize(
    ("dates", "first"),
    [
        (("03/11/2026", "15/11/2026"), "2026-11-03"),
        (("03/11/2026", "03/15/2026"), "2026-03-11"),
        (("03.11.2026",), "2026-11-03"),
        (("3 Nov 2026",), "2026-11-03"),
        (("1793517445",), "2026-11-01"),
    ],
)
def test_the_whole_column_settles_day_and_month(dates, first):
    made = read("name,run_date,time", *(f"a,{date},1" for date in dates))
    assert (f"{made[0].created_at:%F}", made[0].params) == (first, {})


def test_dates_that_contradict_one_another_are_refused():
    with pytest.raises(InputError, match="'15/11/2026' has its day first, and '11/15/2026' its"):
        read("name,date,time", "a,15/11/2026,1", "a,11/15/2026,1")


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("46095.5", "2026-03-14 12:00"),
        ("25/06/19 14:02:11", "2019-06-25 14:02"),
        ("2026-03-01 12:00:00 +0100 CET", "2026-03-01 11:00"),
        ("Tue Nov  3 12:00:00 PST 2026", "2026-11-03 20:00"),
        ("Tue Nov 3 2026 12:00:00 GMT+0200 (Eastern European Time)", "2026-11-03 10:00"),
        ("2026-01-02_03-04-05", "2026-01-02 03:04"),
    ],
)
def test_local_spellings_of_a_time_become_utc(text, time):
    assert f"{time_of(text):%F %R}" == time


@pytest.mark.parametrize("text", ["12:30", "Nov 3", "2026-13-01", "3 Nov 2026 12:00 CST"])
def test_what_a_date_lacks_is_never_made_up(text):
    with pytest.raises(InputError):
        time_of(text)


def test_the_user_is_told_how_each_column_was_read(cli):
    read("model,seq_len,trial,time_ms", "a,128,1,2.5")
    notes = cli("summary", "metrics", "--from", "table.csv").err
    assert "Labels: model as model_name. Settings: seq_len." in notes
    assert "Rows are samples, counted by trial." in notes
    details = cli("import", "table.csv", "--dry-run").out
    assert "time_ms: result time (ms), lower is better" in details


@pytest.mark.skipif(not WILD.exists(), reason="needs real tables")
@pytest.mark.parametrize(
    ("name", "heading", "metric"),
    [
        ("timm-infer.csv", "infer_samples_per_sec", "infer_samples_per_sec"),
        ("timm-imagenet.csv", "top1", "top1"),
        ("optimum-short.csv", "Decode Latency (s)", "decode_latency"),
        ("vllm-lab-summary.csv", "throughput_tok_s", "throughput_tok_s"),
        ("liger.csv.gz", "y_value_50", None),
    ],
)
def test_each_row_of_a_real_table_is_a_series_with_the_rows_figure(name, heading, metric):
    with (gzip.open if name.endswith(".gz") else open)(WILD / name, "rt") as file:
        rows = list(csv.DictReader(file))
    made = load(WILD / name)
    metrics = [
        each.metric(metric or row["metric_name"]) for each, row in zip(made, rows, strict=True)
    ]
    assert [each.value for each in metrics] == [float(row[heading]) for row in rows]
    series = {
        (e.key, e.batch_size, e.params, e.machine, m.name)
        for e, m in zip(made, metrics, strict=True)
    }
    assert len(series) == len(rows)


def directions(evaluation):
    return {metric.name: metric.better for metric in evaluation.metrics}


def test_every_dimension_of_a_square_product_is_a_setting():
    assert (
        settings(read("M,N,K,ms", "256,256,256,0.13", "512,512,512,0.71"))[0] == "k=256 m=256 n=256"
    )


def test_a_load_tests_bare_percentiles_are_its_latency_and_its_length_is_no_speed():
    [jmeter] = read("Label,Average,Median,90% Line,Error %", "Login,250,230,350,0.00%")
    assert directions(jmeter) == dict.fromkeys(("average", "median", "p90", "error_%"), "lower")
    [locust] = read("Name,Median Response Time,95%", "/a,140,260")
    assert directions(locust)["p95"] == "lower"
    [wrk] = read("name,Duration(s),QPS,Latency(ms)", "s,5.02,2250.6,44.1")
    assert directions(wrk) == {"test_duration": None, "qps": "higher", "latency": "lower"}


def test_measures_of_quality_have_a_direction():
    [row] = read("model,test_acc,mAP@0.5,rmse_error,max_absolute_error", "g,0.97,0.71,0.013,0.017")
    assert list(directions(row).values()) == ["higher", "higher", "lower", "lower"]


def test_what_a_benchmark_put_out_never_splits_its_series():
    rows = read("model,time_ms,results_match,response", "g,1.5,True,Paris", "h,2.5,False,Lyon")
    assert [(str(each.params), each.status) for each in rows] == [("", "ok"), ("", "failed")]


def test_a_list_in_a_cell_is_samples_and_a_device_may_be_the_gpu():
    [row] = read("model,timings_ms,device_name", 'g,"[1.5, 2.5]",NVIDIA GeForce RTX 3090')
    assert (row.metrics[0].samples, row.used_gpus[0].name) == (
        [1.5, 2.5],
        "NVIDIA GeForce RTX 3090",
    )


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("sha256", "89e3e7e362568df6"),
        ("load", '"{""w1"": 26, ""w2"": 24}"'),
        ("gain", "1.53x faster"),
        ("solved", "45/50"),
        ("bottleneck", "memory"),
        ("best_config", "BLOCK=64"),
        ("meets_slo", "True"),
        ("folder", "out/20260101_1230"),
    ],
)
def test_text_that_differs_from_run_to_run_is_a_tag(heading, cell):
    [made] = read(f"name,time_ms,backend,{heading}", f"a,1.5,cuda,{cell}")
    assert (made.params, list(made.tags)) == ({"backend": "cuda"}, [heading])


@pytest.mark.parametrize(
    ("lines", "is_setting"),
    [
        (("cpu,ram,time", "M2,16.0 GB,1.5", "M3,36.0 GB,1.2"), True),
        (("cpu,ram,time", "Xeon,15.6,1.5"), True),
        (("gpu,vram,model,time", "A10,23.7,a,1.5"), True),
        (("gpu,model,vram,time", "A10,a,13.7,1.5"), False),
        (("model,cpu,ram,time", "a,M2,2,1.5", "b,M2,4,1.2"), False),
        (("model,time,ram", "a,1.5,512"), False),
    ],
)
def test_memory_that_describes_the_machine_is_no_result(lines, is_setting):
    made = read(*lines)[0]
    assert (len(made.params), len(made.metrics)) == ((1, 1) if is_setting else (0, 2))


def test_figures_are_read_as_people_abbreviate_them():
    header = "name,build,throughput,rate,old,skipped_ms,delta_ms"
    [made] = read(header, "a,1m23.5s,1.2M,12.5/sec,7.1 ms (1.7x),-1,-1")
    assert figures(made) == {
        "build": (83.5, "s"),
        "throughput": (1.2e6, ""),
        "rate": (12.5, "1/sec"),
        "old": (7.1, "ms"),
        "delta": (-1, "ms"),
    }


def test_a_heading_in_camel_case_has_a_direction():
    assert directions(read("name,execTime", "a,1.5")[0]) == {"exectime": "lower"}


MARKDOWN = (
    "| Command | size | Mean [ms] |",
    "|:--|--:|--:|",
    "| `a \\| b` | 8 | **1,200** ± 3 |",
    "| [c](c.md) | 8 | 2.5 |",
)


@pytest.mark.parametrize(
    "lines",
    [
        MARKDOWN,
        ("# Results", "Measured on 3, 4 and 5 March.", "", *MARKDOWN, "", "build: 1275"),
        tuple(line.strip("|") for line in MARKDOWN),
        ("+--+--+--+", MARKDOWN[0], "+==+==+==+", MARKDOWN[2], "+--+--+--+", MARKDOWN[3]),
    ],
)
def test_a_markdown_table_reads_as_its_csv_does(lines):
    made = read(*lines, name="README.md")
    assert [(each.key, each.params, figures(each)) for each in made] == [
        ("a | b", {"size": "8"}, {"mean": (1200, "ms")}),
        ("c", {"size": "8"}, {"mean": (2.5, "ms")}),
    ]


def test_two_markdown_tables_are_never_pooled():
    with pytest.raises(InputError, match=r"md:7: a second table starts here"):
        read(*MARKDOWN, "", "## On another GPU", *MARKDOWN, name="README.md")


def test_a_table_in_a_folders_readme_is_skipped():
    Path("results").mkdir()
    read(*MARKDOWN, name="results/README.md")
    read("name,time", "a,1.5", name="results/table.csv")
    assert [each.key for each in load("results")] == ["a"]


def test_a_table_on_standard_input_needs_only_a_name(monkeypatch):
    def piped(**labels):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"N,time_ms\n8,1.5\n")))
        return load("-", **labels)

    assert settings(piped(model_name="demo")) == ["n=8"]
    with pytest.raises(InputError, match="no column names the model; pass --model-name"):
        piped()


def test_a_hash_that_starts_with_e_is_no_number():
    [made] = read("name,time,digest", "a,1.5,e529165")
    assert made.tags == {"digest": "e529165"}
