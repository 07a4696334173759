import math
from pathlib import Path
from xml.etree import ElementTree

import pytest
from browsing import FAULTS_OF_LABELS
from samples import FIXTURES, ROOT, run
from traces import step, write_trace

from evaluation import Metric, TraceRecorder, compare, load, plot, summarize
from evaluation.charts import KINDS, charts_of
from evaluation.charts.histogram import distribution
from evaluation.charts.marks import MOST_POINTS
from evaluation.charts.series import series
from evaluation.web.figures import figure
from machine import Gpu, Machine

HOSTILE = "</script><b>'\"&\x07"
KERNEL = f"void at::native::gemm_kernel<{'c10::BFloat16, ' * 40}true>(float*)"


def texts(path):
    return [node.text for node in ElementTree.parse(path).iter() if node.text]


@pytest.fixture
def everything():
    recorder = TraceRecorder()
    recorder.executed("%0 = f", "sync", 1e-5)
    Path("k.csv").write_text("A<1>;0.5;12;B<3>;6;3;10\n")
    sweep = [
        run(
            name,
            metrics=[Metric("duration", [size + day // 4, math.nan], "ms"), Metric("speedup", 2)],
            batch_size=size,
            day=day,
            run_id=day,
        )
        for name in ("a", HOSTILE)
        for size in (1, 8)
        for day in range(8)
    ]
    return [
        *sweep,
        run(profile=recorder.profile()),
        *load(["k.csv", write_trace("t.json", step(0))]),
    ]


AXES = {
    "model": "throughput (inputs/s)",
    "suite": "geomean speedup (x)",
    "history": "duration (ms)",
    "series": "duration (ms)",
    "gpu": "time per step (ms)",
    "headroom": "time per step (us)",
    "traces": "Executions by run time (us)",
    "tuning": "1 in all, 1 distinct, from 12 to 12.",
}


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "compare"])
def test_every_chart_is_drawn_with_its_units(everything, kind):
    plot(summarize(kind, everything), "chart.svg")
    assert AXES.get(kind, "TF32 156 TFLOPS, 1.55 TB/s") in texts("chart.svg")


def test_names_stay_text_and_html_needs_no_network(everything):
    plot(summarize("model", everything), "chart.html")
    page = Path("chart.html").read_text()
    assert (page.count("</script>"), "<script src" in page, "<b>'" in page) == (2, False, False)


def test_a_comparison_is_drawn_and_a_folder_gets_a_file_for_each_chart(cli):
    cli("compare", FIXTURES / "before.json", FIXTURES / "after.json", "--plot", "changes.svg")
    assert {"parse", "change (%)"} <= set(texts("changes.svg"))
    cli("summary", "layers", "--from", FIXTURES / "cnn.json.gz", "--plot", "charts/")
    assert {path.name: path.read_bytes()[1:4] for path in Path("charts").iterdir()} == {
        "top.png": b"PNG",
        "roofline.png": b"PNG",
    }


@pytest.mark.parametrize(
    ("kind", "file", "message"),
    [("base", "a.png", "has no chart"), ("model", "a.gif", ".png"), ("gpu", "a.png", "nothing")],
)
def test_what_cannot_be_drawn_says_why(cli, kind, file, message):
    ran = cli("summary", kind, "--from", FIXTURES / "before.json", "--plot", file)
    assert (ran.status, message in ran.err) == (2, True)


def named(table):
    return {chart.name: chart for chart in charts_of(table)}


def drawn(chart):
    return chart.spec["data"]["values"]


def on(gpu, host="n1"):
    return Machine(hostname=host, gpus=[Gpu(gpu)])


def work(ms, flops=8e9, traffic=1e9):
    return [
        Metric("duration", ms, "ms"),
        Metric("flops", flops, "FLOP"),
        Metric("bytes", traffic, "B"),
        Metric("top1", 0.75),
    ]


def nights(figures, **fields):
    return [
        run(ms=[ms], day=day, commit=f"{day:08}" * 5, run_id=day, branch="main", **fields)
        for day, ms in enumerate(figures)
    ]


def suite_runs(backends, days, **fields):
    return [
        run(suite="timm", params={"backend": backend}, day=day, run_id=day, **fields)
        for backend in backends
        for day in days
    ]


STEP = [10 + day % 3 / 10 + 2 * (day >= 20) for day in range(30)]


def test_a_point_tells_its_series_value_commit_and_date_and_leads_to_its_evaluation():
    runs = [
        run(name, ms=[size], batch_size=size, day=1, commit="4f2a91c0" * 5)
        for name in ("a", HOSTILE)
        for size in (2, 8)
    ]
    chart = named(summarize("model", runs))["duration"]
    page = ElementTree.fromstring(figure(chart, lambda id: f"./evaluation?id={id}&x"))
    tips = {link.get("href"): link.find(".//{*}title").text for link in page.findall(".//{*}a")}
    assert len(tips) == 4
    assert tips[f"./evaluation?id={runs[3].id}&x"].splitlines() == [
        "pytorch::2.4/" + HOSTILE.replace("\x07", "\\x07"),
        "batch 8",
        "duration of a batch: 8 ms",
        "commit 4f2a91c0",
        "2026-01-02 00:00 UTC",
    ]
    unlinked = figure(chart, lambda id: None)
    assert ("<a " in unlinked, "<b>" in unlinked, "batch 8" in unlinked) == (False, False, True)


def test_a_kernels_bar_tells_its_whole_name():
    table = summarize("kernel-names", load([write_trace("t.json", step(0, KERNEL))]))
    page = ElementTree.fromstring(figure(named(table)["top"], str))
    assert page.find(".//{*}title").text.splitlines() == [KERNEL, "time per step: 100 us"]


def test_an_axis_of_counts_has_only_whole_numbers():
    Path("k.csv").write_text("A<1>;0.5;12;B<3>;6;3;10\n")
    page = ElementTree.fromstring(
        figure(named(summarize("tuning", load(["k.csv"])))["winners"], str)
    )
    ticks = page.find(".//{*}g[@class='mark-text role-axis-label']")
    assert [tick.text for tick in ticks] == ["0", "1"]


def test_a_series_keeps_its_colour_where_a_chart_lacks_other_series():
    runs = [
        run(name, batch_size=size, metrics=work(size)[: 1 if name == "a" else None])
        for name in "abc"
        for size in (1, 2)
    ]
    charts = named(summarize("model", runs))
    a, b, c = charts["duration"].legend
    assert charts["roofline"].legend[:2] == charts["tradeoff"].legend[:2] == [b, c]
    assert {row["colour"] for row in drawn(charts["roofline"])} == {b.colour, c.colour}
    assert len({a.colour, b.colour, c.colour}) == 3
    runs = suite_runs("a", [1], metrics=[Metric("speedup", 2)])
    runs += suite_runs("b", [1], metrics=[Metric("speedup", 2), Metric("compile_time", 9, "s")])
    charts = named(summarize("suite", runs))
    assert charts["compilation_latency"].legend == charts["geomean_speedup"].legend[1:]


def test_the_most_recently_measured_series_and_runs_stay_and_the_subtitle_says_so():
    speedup = [Metric("speedup", 2)]
    runs = suite_runs("ab", range(3), metrics=speedup)
    runs += suite_runs("cdefghijklmnop", range(40), metrics=speedup)
    chart = named(summarize("suite", runs))["geomean_speedup"]
    assert "".join(symbol.label for symbol in chart.legend) == "cdefghijklmnop"
    assert {row["id"] for row in drawn(chart)} == {e.id for e in runs if int(e.run_id) >= 10}
    assert chart.subtitle == (
        "The 14 most recently measured of 16 series. The newest 30 runs of each series."
    )


def test_the_highest_point_of_a_sweep_is_the_best_batch_size():
    def result(size, ms, day, commit, host="n1"):
        return run(ms=[ms], batch_size=size, day=day, commit=commit, machine=on("H100", host))

    runs = [
        result(64, 1, 0, "old"),
        result(1, 1, 1, "new"),
        result(8, 2, 1, "new"),
        result(8, 16, 2, "new", host="slow"),
        result(1, 0.001, 3, "old"),
    ]
    [best] = summarize("model", runs, best=True)
    chart = named(summarize("model", runs))["throughput"]
    assert sorted((row["x"], row["y"]) for row in drawn(chart)) == [(1, 1000), (8, 4000)]
    assert max(drawn(chart), key=lambda row: row["y"])["id"] == best.id
    assert chart.subtitle == "Older commits and runs are left out."


@pytest.mark.parametrize("bad", [-5.0, 0.0, math.nan, math.inf, 1e308, 5e-324])
def test_figures_that_make_no_sense_are_left_out_of_the_roofline(bad):
    good = run("good", metrics=work(2), batch_size=1)
    odd = [work(bad), work(2, flops=bad), work(2, traffic=bad)]
    runs = [run("odd", metrics=each, batch_size=size) for size, each in enumerate(odd, start=1)]
    charts = named(summarize("model", [good, *runs]))
    assert [row["id"] for row in drawn(charts["roofline"])] == [good.id]
    assert all("<title>" in figure(chart, str) for chart in charts.values())


def test_each_result_is_under_the_roof_of_its_own_precision():
    runs = [run(metrics=work(2), params={"dtype": dtype}) for dtype in ("fp16", "fp32")]
    chart = named(summarize("model", runs))["roofline"]
    tips = sorted(row["tip"] for row in drawn(chart))
    assert ("FP16 125 TFLOPS" in tips[0], "FP32 15.7 TFLOPS" in tips[1]) == (True, True)


def test_a_series_shows_its_noise_change_points_and_branch_runs_apart():
    main = nights(STEP)
    branch = run(ms=[15], day=9.5, commit="f" * 40, run_id="pr", branch="faster")
    [chart] = series(summarize("series", [*main, branch]), marked=[main[5].id])
    rows = {row["id"]: row for row in drawn(chart)}
    assert [each for each in main if "change point" in rows[each.id]["tip"]] == [main[5], main[20]]
    apart, usual = rows[branch.id], rows[main[9].id]
    assert (apart["x"], apart["y"], "branch faster" in apart["tip"]) == (9.5, 15, True)
    assert (apart["colour"] != usual["colour"], apart["shape"] != usual["shape"]) == (True, True)
    assert {"noise", "level", "change point"} <= {symbol.label for symbol in chart.legend}
    assert ">00000020<" in figure(chart, str)


def test_a_long_history_keeps_its_newest_runs_and_counts_the_changes_before_them():
    runs = nights(STEP + STEP[-3:] * 150)
    [chart] = charts_of(summarize("history", runs))
    assert [row["id"] for row in drawn(chart)] == [each.id for each in runs[-MOST_POINTS:]]
    assert chart.subtitle == "The newest 420 of 480 runs. Change points before these: 1."


def test_labels_are_legible_whole_and_apart_from_a_phone_to_a_desk(browser):
    gpus = "NVIDIA H100 80GB HBM3", "NVIDIA A100-SXM4-80GB"
    runs = [
        run(
            name * 12, metrics=work(size), batch_size=size, machine=on(gpu), params={"dtype": dtype}
        )
        for name, dtype in (("llama-", "float16"), ("mistral-", "float32"))
        for gpu in gpus
        for size in (1, 2, 4, 64, 1024)
    ]
    profile = load([write_trace("t.json", step(0, KERNEL))])
    tables = [
        summarize("model", runs),
        summarize("model", runs[::5]),
        summarize("suite", suite_runs("ab", range(9), metrics=[Metric("speedup", 2)])),
        summarize("series", nights(STEP)),
        compare(load([FIXTURES / "before.json"]), load([FIXTURES / "after.json"])),
        *(summarize(kind, profile) for kind in ("headroom", "kernel-names", "gpu")),
    ]
    charts = [chart for table in tables for chart in charts_of(table)]
    charts.append(distribution(Metric("duration", STEP, "ms")))
    style = (ROOT / "evaluation/web/templates/figures.css").read_text()
    figures = "".join(figure(chart, str) for chart in charts)
    page = browser.new_page()
    page.set_content(
        f'<style>body {{ margin: 29px }} {style}</style><div class="figures">{figures}</div>'
    )
    for width in (1280, 800, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(FAULTS_OF_LABELS) == []
    bars = page.locator("figure", has=page.get_by_text("Duration", exact=True))
    names = "".join(bars.locator("text:visible").all_text_contents())
    assert (names.count("H100"), names.count("A100")) == (2, 2)


def test_a_chart_in_an_html_file_has_the_same_tooltips(browser):
    plot(summarize("series", nights(STEP, model=HOSTILE)), "series.html")
    page = browser.new_page()
    page.goto(Path("series.html").absolute().as_uri())
    page.locator("path[aria-label*='commit 00000003']").hover(force=True)
    tip = page.locator("#vg-tooltip-element").inner_text().splitlines()
    assert tip[0].startswith("</script><b>")
    assert tip[1:] == ["duration: 10 ms", "branch main", "commit 00000003", "2026-01-04 00:00 UTC"]
