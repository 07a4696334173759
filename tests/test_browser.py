"""Each page of a team's dashboard, and its report, in a real browser at a desk and on a phone."""

import re
from pathlib import Path

import pytest
from dashboard import HOSTILE, commit, nightly, short, team

from evaluation import Metric

pytestmark = pytest.mark.xdist_group("browser")

CHANGE = "name", "base median", "target median", "change"


@pytest.fixture
def url(site_of):
    return site_of(team).url


def points(visitor, within):
    """The lines of each point's tooltip."""
    tips = visitor.find(f"{within} .plot").locator("path > title").all_text_contents()
    return [tip.splitlines() for tip in tips]


def test_the_overview_says_what_is_worse_and_since_when(visitor, url):
    visitor.open(url)
    tone, said = visitor.verdict
    assert tone == "bad" and said.startswith("3 open regressions, in 7 benchmarks judged on main")
    assert visitor.rows("#regressions", *CHANGE, "state") == [
        ("bert", "20 ms", "30 ms", "+50.0%", "new"),
        ("t5", "", "", "", "failing"),
        ("resnet50 batch=8", "40 ms", "52 ms", "+30.0%", "confirmed"),
    ]
    assert visitor.texts("#regressions .group") == [
        f"Since commit {short(day)} on 2026-01-{day + 1:02}, after {short(day - 1)}"
        for day in (11, 10, 6)
    ]
    assert visitor.texts("#regressions .spark") == [
        "11 runs before, and 1 since",
        "10 runs before, and then it failed",
        "6 runs before, and 6 since",
    ]
    command = visitor.texts("#regressions td code")[0]
    assert command.startswith("evaluation accept bert ") and f"--commit {short(11)}" in command
    assert visitor.rows("#improvements", "name", "change") == [("gpt2", "-20.0%")]
    assert visitor.rows("#failures", "key", "message") == [
        ("pytorch::2.4/t5", "CUDA out of memory")
    ]
    assert [row["change"] for row in visitor.download("#regressions")] == ["0.5", "", "0.3"]


def test_a_regression_leads_to_its_series_and_to_the_comparison_across_it(visitor, url):
    visitor.open(url)
    visitor.follow("resnet50 batch=8", "#regressions")
    assert visitor.text("h1") == "resnet50"
    assert visitor.texts("#chart .legend li") == [
        *("run on the main line", "level", "noise", "change point")
    ]
    assert visitor.column("#series", "level") == ["52 ms"] * 6 + ["40 ms"] * 6
    assert visitor.rows("#history", "commit", "change") == [(short(6), "+30.0%")]
    visitor.follow("by layer", "#regressions")
    assert visitor.rows("#compare", *CHANGE)[0][1:] == ("30 ms", "42 ms", "+40.0%")
    assert "conv1" in visitor.column("#compare", "name")[0]
    visitor.follow("by kernel", ".tabs")
    assert "implicit_gemm" in visitor.column("#compare", "name")[0]
    visitor.follow("by input", ".tabs")
    assert [row["input"] for row in visitor.download("#compare")] == ["fox"]


def profiled_apart():
    """Each night's profile is an evaluation of its own, beside the one that is only timed."""
    profiled = [each for each in team() if each.batch_size == 8]
    return profiled + nightly("resnet50", [{"metrics": e.metrics} for e in profiled], batch_size=8)


def test_a_change_is_compared_by_kernel_although_the_profile_is_another_series(visitor, site_of):
    visitor.open(site_of(profiled_apart).url)
    visitor.click(visitor.find("#regressions td a").filter(has_not_text="FRAMEWORK_TRACE"))
    visitor.follow("by kernel", "#regressions")
    assert visitor.rows("#compare", *CHANGE)[0][1:] == ("30 ms", "42 ms", "+40.0%")


def test_a_point_tells_its_value_commit_and_date_and_leads_to_its_evaluation(visitor, url):
    visitor.open(url)
    visitor.follow("resnet50 batch=8", "#regressions")
    tips = points(visitor, "#chart")
    assert [tip[1] for tip in tips] == [
        f"duration: {ms} ms" for ms in (40, 40.2, 39.8) * 2 + (52, 52.2, 51.8) * 2
    ]
    assert tips[6][-2:] == [f"commit {short(6)}", "2026-01-07 00:00 UTC"]
    visitor.click(visitor.find("#chart .plot a").nth(6).locator("path"))
    assert visitor.facts("#facts")["run"] == "night-6"
    # 320 GFLOP in 52 ms, on a card whose FP32 peak is 15.7 TFLOPS.
    speed = visitor.facts("#model")
    assert [speed[each] for each in ("achieved", "bound", "of roof")] == [
        *("6.15 TFLOPS", "compute", "39.2%")
    ]
    assert visitor.rows("#kernel-names", "name", "duration") == [
        ("implicit_gemm", "42 ms"),
        ("elementwise", "10 ms"),
    ]
    assert visitor.column("#headroom", "duration") == ["42 ms", "10 ms"]


def test_a_series_draws_the_runs_of_a_branch_apart(visitor, url):
    visitor.open(url)
    visitor.follow("gpt2", "#improvements")
    assert "run on another branch" in visitor.texts("#chart .legend li")
    assert visitor.rows("#series", "branch", "median", "level")[:3] == [
        ("fuse", "104 ms", ""),
        ("fuse", "100 ms", ""),
        ("main", "80 ms", "80 ms"),
    ]
    marks = visitor.find("#chart .plot a path")
    of_the_branch = marks.filter(has_text="branch fuse")
    assert (marks.count(), of_the_branch.count()) == (14, 2)
    assert of_the_branch.first.get_attribute("fill") != marks.first.get_attribute("fill")


def test_a_series_shows_the_level_that_was_accepted(visitor, site, store, cli):
    store.record_many(made := nightly("bert", [20] * 6 + [30] * 2))
    cli("accept", "bert", "--commit", commit(6), "--reason", "Checks its inputs")
    visitor.open(f"{site.url}series?id={made[0].id}")
    assert "accepted level" in visitor.texts("#chart .legend li")
    assert visitor.column("#series", "accepted") == ["30 ms"] * 2 + [""] * 6
    assert visitor.column("#regressions", "state") == ["accepted"]


def test_a_pull_request_is_judged_against_main_and_not_its_own_last_push(visitor, url):
    visitor.open(url)
    visitor.follow("push-2", "#runs")
    assert (visitor.text("h1"), visitor.verdict[0]) == ("Run push-2", "bad")
    assert "Run push-2 is judged against branch=main." in visitor.text("main")
    assert visitor.rows("#compare", *CHANGE, "verdict")[0] == (
        *("gpt2", "80 ms", "104 ms", "+30.0%", "regressed"),
    )
    visitor.follow("Compare", "nav")
    assert visitor.find("[name=base]").input_value() == "branch=main"
    assert visitor.find("[name=target]").input_value() == "run_id=push-2"


def test_a_run_on_main_is_judged_against_the_runs_before_it(visitor, url):
    visitor.open(url)
    visitor.follow(short(6), "#regressions")
    rows = visitor.rows("#compare", "name", "metric", "change", "verdict")
    assert [row for row in rows if row[-1] == "regressed"] == [
        ("resnet50 batch=8", "duration", "+30.0%", "regressed"),
        ("resnet50 batch=8", "top1_agreement", "-25.0%", "regressed"),
    ]
    assert visitor.facts("#runs")["evaluations"] == "5"


def test_compare_takes_a_branch_or_a_copied_commit_and_suggests_runs_with_both(visitor, url):
    visitor.open(url)
    copied = dict(visitor.rows("#runs", "run", "commit"))["push-1"]
    visitor.follow("Compare", "nav")
    suggestion = visitor.page.locator("#sides [value='run_id=push-1']").get_attribute("label")
    assert suggestion == f"fuse · {short(12)} · 2026-01-13 00:00"
    visitor.find("[name=base]").fill("main")
    visitor.find("[name=target]").fill(copied)
    visitor.follow("Compare", "main form")
    assert visitor.rows("#compare", *CHANGE)[0] == ("gpt2", "80 ms", "100 ms", "+25.0%")


def test_sides_with_nothing_in_common_list_what_is_missing_and_new(visitor, url):
    visitor.open(f"{url}compare?base=suite%3Dtimm&target=push-2")
    assert visitor.verdict[0] == "doubt"
    rows = visitor.rows("#compare", "name", "verdict")
    assert sorted({(name.split()[0], verdict) for name, verdict in rows}) == [
        ("beit", "missing"),
        ("gpt2", "new"),
        ("vit", "missing"),
    ]


def test_a_benchmark_keeps_its_colour_in_every_chart_of_a_page(visitor, site_of):
    visitor.open(f"{site_of(sweeps_of_three_precisions).url}model?key=m")
    colours = visitor.find("#latest .plot a path").evaluate_all(
        "marks => marks.map(mark => [mark.textContent, mark.getAttribute('fill')])"
    )
    pairs = {(re.search(r"[bf]\w16|fp32", tip)[0], colour) for tip, colour in colours}
    assert visitor.find("#latest figure").count() == 3
    assert len(pairs) == len(dict(pairs)) == len({colour for _, colour in pairs}) == 3


def sweeps_of_three_precisions():
    """The first has no flops, and so is not in the roofline."""
    work = [Metric("flops", 1e9), Metric("bytes", 1e8)]
    for place, dtype in enumerate(("bf16", "fp16", "fp32")):
        for size in (1, 8):
            metrics = [Metric("duration", size + place, "ms"), *work * bool(place)]
            yield from nightly(
                "m", [{"metrics": metrics}], batch_size=size, params={"dtype": dtype}
            )


def hostile():
    labels = {"suite": HOSTILE, "params": {"backend": HOSTILE}, "accuracy": "pass"}
    return nightly(HOSTILE, [10] * 5 + [15], **labels)


def test_a_name_that_is_markup_stays_text_in_tables_and_tooltips(visitor, site_of):
    visitor.open(site_of(hostile).url)
    visitor.click(visitor.find("#regressions td a"))
    assert visitor.text("h1") == HOSTILE
    assert points(visitor, "#chart")[0][0].startswith(HOSTILE)


@pytest.fixture(scope="module")
def reports():
    """Each is written once, and then opened at both widths."""
    return {}


def test_a_filtered_report_names_its_filter_and_links_to_its_profiles_offline(
    visitor, site_of, cli, reports
):
    asked = "report", "resnet50", "--batch-size", "8", "--until", "2026-01-07"
    if not reports:
        assert cli(*asked, "--uri", site_of(team).uri, "-o", "report.html").status == 0
        reports[asked] = Path("report.html").absolute().as_uri()
    visitor.page.context.set_offline(True)
    visitor.open(reports[asked])
    assert "7 evaluations" in visitor.text("article")
    assert "Filtered by evaluation report resnet50 --batch-size 8 --until" in visitor.text(
        "article"
    )
    visitor.follow("pytorch::2.4/resnet50", "[data-name=profiles]")
    assert visitor.column("[data-name=kernel-names]", "duration") == ["42 ms", "10 ms"]
    visitor.follow("Overview", "nav")
    assert len(visitor.download("[data-name=evaluations]")) == 7
    visitor.follow("resnet50", "[data-name=regressions]")
    assert len(points(visitor, "[data-name=chart]")) == 7
    visitor.follow("Newest run", "nav")
    assert (visitor.text("h1"), visitor.verdict[0]) == ("Run night-6", "bad")
