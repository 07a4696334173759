import numpy as np
import pytest
import scipy.stats
from samples import FIXTURES, run

import writers
from evaluation import Framework, InputError, Metric, Thresholds, compare
from evaluation.comparison.ranks import p_value
from machine import Gpu, Machine

FAST, SLOW = [10, 10.1, 9.9, 10.2, 9.8], [12, 12.1, 11.9, 12.2, 11.8]
T4 = Machine(hostname="other", cpu_name="Xeon", gpus=[Gpu("Tesla T4")])


def one(base, target, **options):
    sides = ([run(metrics=[side])] if isinstance(side, Metric) else side for side in (base, target))
    compared = compare(*sides, **options)
    [row] = compared
    return row.verdict, bool(compared.check())


def ms(samples, name="duration"):
    return Metric(name, samples, "ms")


@pytest.mark.parametrize(
    ("base", "target", "expected"),
    [
        (ms(FAST), ms(SLOW), ("regressed", True)),
        (ms(SLOW), ms(FAST), ("improved", False)),
        (ms(100), ms(105), ("similar", False)),
        (ms([1, 1.1, 0.9]), ms([10, 11, 9]), ("regressed", True)),
        (ms([5, 10, 10, 20]), ms([6, 10.7, 10.7, 19]), ("unsure", False)),
        (ms([5, 10, 10, 20]), ms([6, 13, 13, 19]), ("unsure", False)),
        (Metric("t", 990, "ns"), Metric("t", 1.1, "us"), ("regressed", True)),
        (Metric("t", 1, "s"), Metric("t", 1, "MB"), ("error", True)),
        (Metric("rate", SLOW, "MB/s"), Metric("rate", FAST, "MB/s"), ("regressed", True)),
        (ms(0), ms(1), ("regressed", True)),
        (ms(-1), ms(1), ("regressed", True)),
        (ms(1), ms(float("nan")), ("missing", True)),
        (ms(10, "compile_time"), ms(14, "compile_time"), ("similar", False)),
        ([run(batch_size=8)], [run(batch_size=0, status="failed")], ("regressed", True)),
        ([run(status="failed")], [run(batch_size=8)], ("improved", False)),
        ([run()], [run(status="failed"), run()], ("similar", False)),
        (
            [run(metrics=[], accuracy="pass")],
            [run(metrics=[], accuracy="fail_accuracy")],
            ("regressed", True),
        ),
    ],
)
def test_verdicts(base, target, expected):
    assert one(base, target) == expected


@pytest.mark.parametrize(
    ("base", "target", "verdict"),
    [
        (run(metrics=[Metric("count", FAST)]), run(metrics=[Metric("count", SLOW)]), "changed"),
        (run(status="failed"), run(status="failed"), "similar"),
    ],
)
def test_a_check_that_judged_nothing_is_an_error(base, target, verdict):
    compared = compare([base], [target])
    assert [row.verdict for row in compared] == [verdict]
    with pytest.raises(InputError, match="judged nothing"):
        compared.check()


def test_with_four_runs_a_side_each_run_is_one_sample():
    def side(medians):
        return [run(ms=[median] * 50, run_id=number) for number, median in enumerate(medians)]

    [row] = compare(side([9, 10, 10, 12]), side([9.5, 10.8, 10.8, 11]))
    assert (row.verdict, row.base_count) == ("similar", 4)


def test_the_first_matching_rule_sets_the_threshold():
    rules = '[[rule]]\nname = "res*"\nthreshold = "3000 us"\n[[rule]]\nmetric = "dur*"\nthreshold = "1%"'
    base, target = ([run(name, samples) for name in ("resnet", "bert")] for samples in (FAST, SLOW))
    compared = compare(base, target, threshold=Thresholds("50%", rules))
    assert {row.name: row.verdict for row in compared} == {"resnet": "similar", "bert": "regressed"}


@pytest.mark.parametrize(
    ("default", "rules"), [("5", ""), ("-1%", ""), (None, "[[rule]]\nlimit = '1%'")]
)
def test_unclear_thresholds_are_refused(default, rules):
    with pytest.raises(InputError):
        Thresholds(default, rules)


def test_other_hardware_pairs_with_a_note_but_is_not_judged():
    compared = compare([run()], [run(machine=T4)])
    assert compared.rows[0].note == "the hardware differs"
    with pytest.raises(InputError, match="different GPUs"):
        compared.check()
    assert compare([run()], [run(machine=T4)], ignore=["gpu"]).check() == []


def test_like_hardware_pairs_first_and_suites_stay_apart():
    base = [run(ms=[1]), run(ms=[2], machine=T4), run(ms=[3], suite="other")]
    assert {(row.base, row.target) for row in compare(base, base[::-1])} == {(1, 1), (2, 2), (3, 3)}


def test_when_nothing_pairs_the_error_says_what_differed():
    with pytest.raises(InputError, match=r"dtype=fp32 in the base .* --ignore dtype"):
        compare([run(params={"dtype": "fp32"})], [run(params={"dtype": "fp16"})])


@pytest.mark.parametrize("sizes", [(4, 4), (3, 12), (10, 10), (25, 25), (40, 300)])
def test_p_values_agree_with_scipy(sizes):
    random = np.random.default_rng(0)
    a, b = (
        sorted(random.normal(shift, 1, size)) for shift, size in zip((0, 0.6), sizes, strict=True)
    )
    method = "exact" if sum(sizes) <= 50 else "asymptotic"
    assert p_value(a, b) == pytest.approx(scipy.stats.mannwhitneyu(a, b, method=method).pvalue)


def test_p_values_are_exact_with_ties():
    a, b = [1, 1, 2, 2, 3], [2, 3, 3, 4, 4, 4]
    exhaustive = scipy.stats.mannwhitneyu(a, b, method=scipy.stats.PermutationMethod())
    assert (p_value(a, b), p_value([1] * 40, [1] * 40)) == (pytest.approx(exhaustive.pvalue), 1)


def flagged(slowdown, seed=0):
    random = np.random.default_rng(seed)
    sides = (
        [run(f"b{n}", random.normal(1, 0.03, 10) * scale) for n in range(2000)]
        for scale in (1, slowdown)
    )
    return sum(row.verdict in ("regressed", "improved") for row in compare(*sides)) / 2000


def test_noise_is_seldom_flagged_and_a_slowdown_nearly_always():
    assert (flagged(1) <= 0.005, flagged(1.1) >= 0.99) == (True, True)


def test_the_markdown_fits_a_comment_and_keeps_the_regressions():
    base = [run(f"benchmark_{n}_{'x' * 50}") for n in range(1500)]
    text = writers.render(
        compare(base, [run(base[7].model, [20]), *base[:7], *base[8:]]), "markdown"
    ).decode()
    assert text.startswith("**1 regressed, 1,499 similar**\n")
    assert text.index("benchmark_7_") < text.index("<details>") < text.index("</details>")
    assert (
        len(text) <= 65_536,
        f"{1500 - text.count('benchmark_')} more rows were cut" in text,
    ) == (True, True)


def test_files_are_compared_without_a_database(cli, home):
    before, after = FIXTURES / "before.json", FIXTURES / "after.json"
    assert [
        cli("compare", before, after, *more, "--check").status for more in ([], ["render"])
    ] == [1, 0]
    assert not home.exists()


def test_stored_sides(cli, store):
    store.record_many(
        [
            run(ms=SLOW, branch="main", run_id=1, day=0),
            run("gone", branch="main", run_id=1, day=0),
            run(ms=FAST, branch="main", run_id=2, day=1, commit="4f2a91"),
            run(ms=SLOW, run_id=3, framework=Framework("pytorch", "2.5"), machine=T4, day=2),
        ]
    )

    def verdicts(*arguments):
        return [
            (row["verdict"], row["base"]) for row in cli("compare", *arguments, "-f", "json").json()
        ]

    assert verdicts("branch=main", "commit=4f2a") == [("missing", 10), ("improved", 12)]
    assert verdicts("run_id=2", "framework_version=2.5,gpu=Tesla T4") == [("regressed", 10)]
    assert cli("compare", "branch=main", "run_id=2", "--check").status == 1
    assert cli("compare", "branch=main", "run_id=2", "--check", "--allow-missing").status == 0
    assert cli("compare", "run_id=2", "run_id=3", "--check").status == 2
    assert "run_id=9 finds no evaluation" in cli("compare", "run_id=2", "run_id=9").err


@pytest.mark.parametrize(
    ("first_push", "verdict"),
    [
        ({}, "missing"),
        ({"suite": "slow"}, "regressed"),
        ({"machine": T4}, "regressed"),
        ({"params": {"python": "3.12"}}, "regressed"),
    ],
)
def test_a_branch_as_the_target_is_the_newest_commit_of_each_job(cli, store, first_push, verdict):
    def push(branch, day):
        return {"branch": branch, "commit": f"c{day}", "run_id": day, "day": day}

    store.record_many(
        [
            *(run("kept", FAST, **push(*each)) for each in (("main", 0), ("pr", 1), ("pr", 2))),
            run("other", FAST, **push("main", 0), **first_push),
            run("other", SLOW, **push("pr", 1), **first_push),
        ]
    )
    rows = cli("compare", "branch=main", "branch=pr", "-f", "json").json()
    assert {row["name"]: row["verdict"] for row in rows} == {"kept": "similar", "other": verdict}


@pytest.mark.parametrize(
    "pushes",
    [
        [("a", {}), ("b", {})],
        [
            ("b", {"commit": "c1"}),
            ("a", {"commit": "c1"}),
            ("a", {"commit": "c1", "uncommitted": "e1"}),
        ],
        [
            ("c", {"commit": "c1", "status": "failed", "gpus": []}),
            ("a", {"commit": "c2"}),
            ("b", {"commit": "c2"}),
        ],
    ],
    ids=["no commits", "a local edit", "an earlier failure without a GPU"],
)
def test_only_a_newer_commit_supersedes_the_results_of_a_job(pushes):
    target = [run(name, day=day, **fields) for day, (name, fields) in enumerate(pushes)]
    compared = compare([run("a"), run("b")], target, newest_run_only=(False, True))
    assert [(row.name, row.verdict) for row in compared] == [("a", "similar"), ("b", "similar")]


def test_a_failure_at_one_batch_size_is_not_blamed_on_another_that_is_no_longer_run():
    def night(day, sizes, failing=None):
        labels = {"run_id": day, "commit": f"c{day}", "day": day}
        ran = [run(batch_size=size, **labels) for size in sizes]
        return ran + [run(batch_size=failing, status="failed", **labels)] * bool(failing)

    base = [*night(0, [1, 8, 64]), *night(1, [1, 8]), *night(2, [1], failing=8)]
    comparison = compare(base, night(3, [1], failing=8))
    assert [row.verdict for row in comparison] == ["similar", "similar"]
    assert comparison.check() == []
