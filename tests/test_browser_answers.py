"""Answers that go wrong if a page reads only a part of the data, or reads a name too loosely."""

from itertools import product
from pathlib import Path

import pytest
from dashboard import night, nightly, short
from samples import run

from evaluation import Metric
from machine import Gpu, Machine

pytestmark = pytest.mark.xdist_group("browser answers")

H100, A100 = "NVIDIA H100 80GB HBM3", "NVIDIA A100-SXM4-80GB"
CHANGE = "name", "base median", "target median", "change"
RESULT = "result (median)"
BACKENDS = ["default", "cudagraphs", *(f"backend{number}" for number in range(7))]


def on(gpu, host="n1", **facts):
    return Machine(hostname=host, gpus=[Gpu(gpu, **facts)])


def many_benchmarks():
    for number in range(1600):
        yield from nightly(f"op{number:04}", [10, 10, 15 if number == 7 else 10])


def test_one_slower_benchmark_among_1600_is_found_on_the_overview_and_in_its_run(visitor, site_of):
    visitor.open(site_of(many_benchmarks).url)
    slower = ("op0007", "10 ms", "15 ms", "+50.0%")
    assert visitor.verdict == ("bad", "1 open regression, in 1,600 benchmarks judged on main")
    assert visitor.rows("#regressions", *CHANGE) == [slower]
    visitor.follow("night-2", "#runs")
    assert (visitor.verdict[0], visitor.text("#compare h2")) == (
        "bad",
        "1 regressed, 1,599 similar",
    )
    assert visitor.rows("#compare", *CHANGE)[0] == slower


def whole_suites():
    """3,366 evaluations: a verdict and a timing for each of 187 models on each of 9 backends."""
    for suite, size in (("torchbench", 80), ("huggingface", 46), ("timm", 61)):
        for backend, number in product(BACKENDS, range(size)):
            labels = night(0) | {"suite": suite, "params": {"backend": backend}}
            yield run(f"{suite}{number}", metrics=[], accuracy="pass", **labels)
            yield run(f"{suite}{number}", metrics=[Metric("speedup", 1.5)], **labels)


def test_a_run_of_three_suites_and_nine_backends_that_all_pass_shows_100_percent(visitor, site_of):
    visitor.open(f"{site_of(whole_suites).url}suites")
    assert visitor.text(".controls p").startswith("3,366 evaluations")
    rows = visitor.rows("#latest", "suite", "pass rate")
    assert visitor.find("#latest .bad").count() == 0
    visitor.follow("Next", "#latest")
    rows += visitor.rows("#latest", "suite", "pass rate")
    assert rows == [
        (suite, f"100%, {size}/{size}")
        for suite, size in (("huggingface", 46), ("timm", 61), ("torchbench", 80))
        for _ in BACKENDS
    ]


def suite_variants():
    """vit crashes in fp16 training alone, and the backend `bare` has no verdicts."""
    for (dtype, mode), model in product(
        product(("fp16", "fp32"), ("infer", "train")), ("vit", "t5")
    ):
        params = {"backend": "triton", "dtype": dtype, "mode": mode}
        labels = night(0) | {"suite": "timm", "params": params}
        yield run(model, metrics=[], accuracy="pass", **labels)
        if (model, dtype, mode) == ("vit", "fp16", "train"):
            yield run(model, metrics=[], status="failed", message="CUDA out of memory", **labels)
        else:
            yield run(model, metrics=[Metric("speedup", 2)], **labels)
    labels = night(0) | {"suite": "timm", "params": {"backend": "bare"}}
    yield run("vit", metrics=[Metric("speedup", 1.25)], **labels)
    labels["params"] = {"backend": "untimed"}
    yield run("vit", metrics=[], accuracy="pass", **labels)
    yield run("t5", metrics=[], accuracy="pass", **labels)
    yield run("t5", metrics=[Metric("speedup", 3)], **labels)


def test_a_suites_row_leads_to_its_own_models_and_a_failed_one_says_why(visitor, site_of):
    url = f"{site_of(suite_variants).url}suites"
    visitor.open(url)
    row = visitor.find("#latest tbody tr").filter(has_text="dtype=fp16 mode=train")
    visitor.click(row.get_by_role("link", name="50%, 1/2"))
    assert visitor.rows("#models", "model", "result", "reason") == [
        ("vit", "failed", "CUDA out of memory"),
        ("t5", "passed", ""),
    ]
    visitor.follow("vit", "#models")
    assert visitor.verdict == ("bad", "It failed CUDA out of memory")

    visitor.open(url)
    visitor.follow("untimed", "#latest")
    visitor.follow("vit", "#models")
    assert visitor.verdict == ("bad", "This model failed in its suite no speedup was measured")

    visitor.open(url)
    assert ("bare", "") in visitor.rows("#latest", "backend", "pass rate")
    visitor.follow("bare", "#latest")
    assert visitor.rows("#models", "model", "speedup") == [("vit", "1.25x")]


def older_machines():
    """Two newer nights, of 3,200 evaluations in all, name no hardware."""
    for day, driver in enumerate(("535", "570")):
        yield run("on-h100", day=day, machine=on(H100, driver_version=driver))
    yield run("on-h100", day=2, machine=on("H100 80GB HBM3", "n2"))
    yield run("on-ours", day=3, machine=on("Our Accelerator", "n3"))
    for day, number in product((8, 9), range(1600)):
        yield run(f"op{number}", machine=Machine(), gpus=[], **night(day))


def test_every_device_is_listed_once_and_leads_to_its_own_results(visitor, site_of, home):
    url = f"{site_of(older_machines).url}machines"
    visitor.open(url)
    assert visitor.rows("#gpus", "hosts", "evaluations", "FP32") == [
        ("1", "1", ""),
        ("2", "3", "66.9 TFLOPS"),
    ]
    devices = visitor.rows("#machines", "device", "host")
    assert sorted(host for device, host in devices if device == "gpu") == ["n1", "n2", "n3"]
    visitor.click(visitor.find("#gpus td a").last)
    assert visitor.rows("#keys", "key", "evaluations") == [("pytorch::2.4/on-h100", "3")]

    home.mkdir(exist_ok=True)
    (home / "gpus.csv").write_text("name,fp32_gflops\nOur Accelerator,50000\n")
    visitor.open(url)
    assert visitor.column("#gpus", "FP32") == ["50 TFLOPS", "66.9 TFLOPS"]
    visitor.follow(H100, "#machines")
    assert visitor.rows("#keys", "key", "evaluations") == [("pytorch::2.4/on-h100", "2")]


def times_around_100_ms():
    """The quickest and the slowest are the oldest of 400, and so the last that a page lists."""
    times = [9.5, 2000, 100, 99.9, *range(200, 596)]
    return [run("m", [ms], day=day, run_id="only") for day, ms in enumerate(times)]


def test_results_sort_by_their_size(visitor, site_of):
    visitor.open(site_of(times_around_100_ms).url)
    visitor.follow(RESULT, "#evaluations")
    assert visitor.column("#evaluations", RESULT)[:4] == ["9.5 ms", "99.9 ms", "100 ms", "200 ms"]
    visitor.follow(RESULT, "#evaluations")
    assert visitor.column("#evaluations", RESULT)[:2] == ["2 s", "595 ms"]


def test_the_report_sorts_pages_and_downloads_all_of_its_rows(visitor, site_of, cli, no_charts):
    assert cli("report", "--uri", site_of(times_around_100_ms).uri, "-o", "r.html").status == 0
    visitor.open(Path("r.html").absolute().as_uri())
    listed = "[data-name=evaluations]"
    visitor.control(RESULT, listed).click()
    assert visitor.column(listed, RESULT)[:4] == ["9.5 ms", "99.9 ms", "100 ms", "200 ms"]
    visitor.control(RESULT, listed).click()
    assert visitor.column(listed, RESULT)[:2] == ["2 s", "595 ms"]
    visitor.control("Next", listed).click()
    assert visitor.column(listed, RESULT)[0] == "581 ms" and "page 2 of 27" in visitor.text(listed)
    assert len(visitor.download(listed)) == 400


def nightly_sweeps():
    """Batch 64 was the best by far until the last night, on which 16 is."""
    for day, size, gpu in product(range(60), (1, 2, 4, 8, 16, 32, 64, 128), (H100, A100)):
        best, rate = (64, 4000) if day < 59 else (16, 2000)
        rate = (rate if size == best else 1000) / (1 if gpu == H100 else 2)
        yield run("llama", [1000 * size / rate], batch_size=size, machine=on(gpu), **night(day))


def test_a_model_shows_its_newest_sweep_whose_best_size_is_the_charts_peak(visitor, site_of):
    visitor.open(site_of(nightly_sweeps).url)
    visitor.follow("pytorch::2.4/llama", "#keys")
    assert [row["commit"][:8] for row in visitor.download("#latest")] == [short(59)] * 16
    assert "16 rows" in visitor.text("#latest footer")
    assert sorted(visitor.column("#best", "inputs/s")) == ["1,000", "2,000"]
    assert [row["batch_size"] for row in visitor.download("#best")] == ["16", "16"]
    chart = visitor.find("#latest figure").filter(has_text="Throughput by batch size")
    marks = chart.locator("a:visible path").all()
    peak = min(marks, key=lambda mark: mark.bounding_box()["y"]).text_content()
    assert len(marks) == 16 and "batch 16\nthroughput: 2,000 inputs/s" in peak


def test_files_imported_together_are_runs_that_can_be_compared(visitor, site, cli):
    for name, micros in (("before", 130), ("after", 182)):
        Path(f"{name}.csv").write_text(f"model,duration_us\nparse,{micros}\n")
    assert cli("import", "before.csv", "after.csv").status == 0
    visitor.open(site.url)
    assert visitor.column("#evaluations", RESULT) == ["182 us", "130 us"]
    assert visitor.column("#runs", "evaluations") == ["1", "1"]
    visitor.follow("Compare", "nav")
    visitor.follow("Compare", "main form")
    assert visitor.rows("#compare", *CHANGE) == [("parse", "130 us", "182 us", "+40.0%")]


def test_suites_imported_together_keep_the_pass_rate_of_each_file(visitor, site, cli, no_charts):
    for day, verdict in (("monday", "pass"), ("tuesday", "fail_accuracy")):
        Path(day).mkdir()
        Path(day, "inductor_timm_models_amp_training_cuda_accuracy.csv").write_text(
            f"dev,name,batch_size,accuracy\ncuda,vit,4,pass\ncuda,beit,4,{verdict}\n"
        )
    assert cli("import", "monday", "tuesday").status == 0
    visitor.open(f"{site.url}suites")
    assert visitor.column("#suite", "pass rate") == ["! 50%, 1/2", "100%, 2/2"]


LONG = (
    "meta-llama/Llama-3.1-405B-Instruct-FP8-dynamic-with-speculative-decoding-and-paged-attention"
)


def assorted():
    params = {"dtype": "fp16", "mode": "train"}
    yield run("resnet50", [1], machine=on(H100), params=params)
    yield run("resnet50", [3], machine=on(H100), params=params | {"mode": "infer"})
    yield run("resnet50", [2], machine=on(H100), params=params | {"dtype": "fp32"})
    yield run("whisper", [4], framework="jax")
    yield run("creep", [5])
    yield run("pytorch/creep", [6])


def test_a_search_takes_part_of_a_name_a_framework_or_a_filter(visitor, site_of):
    resnet = ["pytorch::2.4/resnet50"]
    found = {"snet": resnet, "jax": ["jax/whisper"], "gpu=H100": resnet}
    for typed, keys in found.items():
        visitor.open(site_of(assorted).url)
        visitor.search(typed)
        assert visitor.column("#keys", "key") == keys, typed


def test_the_hint_blames_the_filter_that_matches_nothing(visitor, site_of):
    visitor.open(f"{site_of(assorted).url}?key=resnet50&branch=mian")
    assert visitor.text(".card") == "No evaluation has the branch mian."
    visitor.open(f"{site_of(assorted).url}?key=whisper&param=dtype%3Dfp16")
    assert "no evaluation matches all of them" in visitor.text(".card")


def test_removing_one_param_keeps_the_other_and_apply_keeps_the_sort(visitor, site_of):
    visitor.open(f"{site_of(assorted).url}?param=dtype%3Dfp16&param=mode%3Dtrain")
    visitor.follow(RESULT, "#evaluations")
    visitor.follow("param: dtype=fp16 ×")
    assert visitor.texts(".chip") == ["param: mode=train ×"]
    assert visitor.column("#evaluations", RESULT) == ["1 ms", "2 ms"]
    visitor.find("summary").click()
    visitor.find("[name=hostname]").fill("n1")
    visitor.follow("Apply")
    assert visitor.texts(".chip") == ["hostname: n1 ×", "param: mode=train ×"]
    assert visitor.column("#evaluations", RESULT) == ["1 ms", "2 ms"]


def test_a_model_named_like_a_key_opens_its_own_page(visitor, site_of):
    visitor.open(site_of(assorted).url)
    visitor.click(visitor.find("#keys td a").filter(has_text="pytorch/creep"))
    assert visitor.text("h1") == "pytorch/creep"
    assert visitor.column("#evaluations", RESULT) == ["6 ms"]


def long_names():
    for gpu, size in product((H100, A100), (1, 8)):
        params = {"attention": "flash_attention_2", "dtype": f"float{8 * size}"}
        yield from nightly(LONG, [10, 10, 15], machine=on(gpu), batch_size=size, params=params)


def test_long_names_keep_their_gpu_in_tables_and_charts(visitor, site_of):
    visitor.open(site_of(long_names).url)
    names = " ".join(visitor.column("#regressions", "name"))
    assert (names.count("H100"), names.count("A100")) == (2, 2)
    visitor.follow("night-2", "#runs")
    labels = "".join(visitor.texts("#chart .plot text"))
    assert (labels.count("H100"), labels.count("A100")) == (2, 2)


def work(flops, ms=10):
    return [Metric("duration", ms, "ms"), Metric("flops", flops), Metric("bytes", 1e8)]


def odd_work():
    yield run("negative", metrics=work(-1e9), id="negative")
    yield run("half", metrics=work(5e11), id="half", params={"dtype": "fp16"}, gpus=[0, 1])


def test_negative_flops_give_a_page_and_a_report_with_no_rate(visitor, site_of, cli):
    site = site_of(odd_work)
    visitor.open(f"{site.url}evaluation?id=negative")
    assert visitor.facts("#facts")[RESULT] == "10 ms"
    assert visitor.facts("#model").keys().isdisjoint({"achieved", "of roof"})
    assert cli("report", "negative", "--uri", site.uri, "-o", "r.html").status == 0
    visitor.open(Path("r.html").absolute().as_uri())
    visitor.follow("negative", "[data-name=evaluations]")
    assert visitor.facts("[data-name=facts]")[RESULT] == "10 ms"


def test_the_share_of_the_roof_is_for_the_runs_own_precision_and_number_of_gpus(visitor, site_of):
    visitor.open(f"{site_of(odd_work).url}evaluation?id=half")
    speed = visitor.facts("#model")
    # Each V100 has an FP16 peak of 125 TFLOPS.
    assert [speed[each] for each in ("achieved", "peak", "bound", "of roof")] == [
        *("50 TFLOPS", "250 TFLOPS", "compute", "20.0%")
    ]
