"""Comparing against a history, in pairs, and on disturbed samples."""

import gzip
import json
from itertools import permutations

import numpy as np
import pytest
from samples import DATA, V100, run

import writers
from evaluation import InputError, Metric, Thresholds, compare
from machine import Machine

QUIET = [10, 10.1, 9.9, 10.05, 9.95, 10, 10.1, 9.9, 10, 10.05]
NOISY = [10, 11.5, 9, 10.4, 12, 9.3, 11.8, 10, 9.1, 11.2]


def history(values, model="a", first=0, **fields):
    return [
        run(model, [value], run_id=day, commit=f"c{day}", day=day, **fields)
        for day, value in enumerate(values, first)
    ]


def judged(base, target, **options):
    [row] = compare(history(base), history(target, first=100), **options)
    return row


@pytest.mark.parametrize(
    ("base", "target", "verdict"),
    [
        (QUIET, [11], "regressed"),
        (QUIET, [9], "improved"),
        (QUIET, [10.3], "similar"),
        (NOISY, [11.5], "similar"),
        (NOISY, [13.5], "unsure"),
        (NOISY, [13.5, 13.6], "regressed"),
        (NOISY, [20], "regressed"),
        (QUIET, [12, 10], "unsure"),
        (QUIET, [12, 10, 10.1], "similar"),
        ([*QUIET, 12.5], [12], "regressed"),
        ([20] * 12 + QUIET, [12], "regressed"),
        ([5] * 12 + QUIET, [10], "similar"),
        ([10, 10.1, 10, 7], [9.8], "regressed"),
        ([10, 10.1, 10, 9.9, 12.5], [10], "similar"),
        ([0] * 5, [1], "regressed"),
        ([-10, -10.1, -9.9], [-8], "regressed"),
    ],
)
def test_a_change_must_be_beyond_the_noise_of_recent_runs(base, target, verdict):
    assert judged(base, target).verdict == verdict


def levels(*spells):
    """Runs with 0.7% noise, from pairs of a level and its number of runs."""
    exact = [level for level, runs in spells for _ in range(runs)]
    return exact * np.random.default_rng(0).normal(1, 0.007, len(exact))


@pytest.mark.parametrize(
    ("spells", "target"),
    [
        ([(10, 20), (12, 15), (10, 5)], 12.1),
        ([(10, 20), (12, 15), (10, 2)], 12.1),
        ([(10, 20), (11.5, 2)], 15.5),
        ([(100, 20), (80, 2)], 100),
        ([(100, 3), (80, 2)], 100),
        ([(100, 20), (80, 4), (60, 3)], 80),
    ],
)
def test_the_base_is_the_newest_clear_level_whatever_steps_came_before(spells, target):
    row, (level, runs) = judged(levels(*spells), [target]), spells[-1]
    assert (row.verdict, row.base_runs) == ("regressed", runs)
    assert row.base == pytest.approx(level, rel=0.02)


@pytest.mark.parametrize(
    "spells",
    [
        [(12, 10), (10, 4), (12, 10), (10, 3)],
        [(12, 10), (10, 3), (12, 10), (10, 2)],
        [(12, 10), (10, 1), (12, 10), (10, 2)],
        [(12, 5), (10, 4), (12, 3), (10, 5), (12, 4), (10, 4)],
        [(12, 20), (11, 2)],
    ],
)
def test_a_runner_that_is_fast_for_a_few_runs_does_not_set_the_base(spells):
    assert judged(levels(*spells), [12]).verdict == "similar"


def test_a_base_of_two_runs_does_not_lower_the_noise_that_others_borrow():
    def noises(other):
        base = [each for n in range(8) for each in history(QUIET, f"quiet{n}")]
        base += [each for n in range(8) for each in history(NOISY, f"noisy{n}")]
        base += history(other, "other", 20)
        target = [run(name, run_id=100, day=100) for name in {e.model.name for e in base}]
        return {row.name: row.noise for row in compare(base, target)}

    assert noises([10, 10.01])["quiet0"] == pytest.approx(noises([10, 15])["quiet0"])


def test_a_row_says_how_much_could_be_caught_and_from_how_many_runs():
    quiet, noisy = judged([20] * 12 + QUIET, [11, 11]), judged(NOISY, [11])
    assert (quiet.base, quiet.base_runs, quiet.target_runs) == (10, 10, 2)
    assert 0.05 < quiet.noise < 0.06 < 0.2 < noisy.noise
    assert 0 < quiet.change_low < quiet.change < quiet.change_high
    assert noisy.change_low < 0 < noisy.change_high


def test_a_metric_that_never_varies_is_judged_by_the_threshold_and_says_so():
    row = judged([10] * 5, [10.6])
    assert (row.verdict, row.noise) == ("regressed", pytest.approx(0.05))
    assert "threshold alone" in row.note


def test_unsure_fails_only_a_strict_check_and_only_if_it_is_slower():
    slower, faster = (compare(history(QUIET), history([10, x], first=100)) for x in (12, 8))
    assert [row.verdict for row in (*slower, *faster)] == ["unsure", "unsure"]
    assert (slower.check(), len(slower.check(strict=True))) == ([], 1)
    assert faster.check(strict=True) == []


def test_the_report_names_the_runs_and_commits_of_the_base():
    text = writers.render(compare(history(QUIET), history([11], first=100)), "markdown").decode()
    assert "10 runs of each benchmark: runs 0 to 9, commits c0 to c9" in text


def suite(factors, first, seed=0):
    random = np.random.default_rng(seed + first)
    return [
        each
        for n in range(20)
        for each in history(10 * random.normal(factors, 0.01), f"b{n}", first)
    ]


@pytest.mark.parametrize(
    ("factors", "verdict"), [([1.15], "unsure"), ([1.15, 1.15], "regressed"), ([2], "regressed")]
)
def test_a_whole_run_that_moved_is_said_once_and_must_be_large_or_repeat(factors, verdict):
    compared = compare(suite([1] * 10, 0), suite(factors, 100))
    assert {row.verdict for row in compared} == {verdict}
    assert sum("moved together" in note for note in compared.notes) == 1


def test_a_slowdown_stands_out_from_a_slow_machine():
    target = [run("b0", [16], run_id=100, commit="c100", day=100), *suite([1.1], 100)[1:]]
    assert [row.name for row in compare(suite([1] * 10, 0), target).check()] == ["b0"]


def test_rare_bad_runs_among_many_benchmarks_are_only_unsure():
    random = np.random.default_rng(0)
    times = random.normal(10, 0.1, (400, 21)) * np.where(random.random((400, 21)) < 0.01, 1.2, 1)
    times[0, -1] = 14
    base = [each for n, row in enumerate(times) for each in history(row[:-1], f"b{n}")]
    target = [each for n, row in enumerate(times) for each in history(row[-1:], f"b{n}", 100)]
    compared = compare(base, target)
    assert [row.name for row in compared.check()] == ["b0"]
    assert len(compared.check(strict=True)) > 1


def on(cpu):
    return {"machine": Machine(cpu_name=cpu), "gpus": []}


def test_cpu_results_are_judged_only_against_their_own_model():
    base = history(QUIET, **on("fast")) + history([2 * x for x in QUIET], first=20, **on("slow"))

    def verdicts(value, cpu):
        return [row.verdict for row in compare(base, history([value], first=100, **on(cpu)))]

    assert [verdicts(20, "slow"), verdicts(12, "fast")] == [["similar"], ["regressed"]]
    assert [verdicts(40, "third"), verdicts(20, "third"), verdicts(40, None)] == [["unsure"]] * 3


def test_gpu_results_carry_on_across_a_change_of_host_cpu():
    moved = Machine(cpu_name="EPYC", gpus=V100.gpus)
    [row] = compare(history(QUIET), history([12], first=100, machine=moved))
    assert (row.verdict, row.base_runs, row.note) == ("regressed", 10, "the host's CPU differs")


def test_missing_is_what_the_newest_run_had_in_the_jobs_that_ran():
    base = [
        *history(QUIET),
        *history(QUIET, "dropped"),
        *history(QUIET[:5], "retired"),
        *history(QUIET, "other", suite="slow"),
        *history(QUIET, params={"python": "3.12"}),
        run("retired", run_id="again", commit="c2", day=50),
    ]
    compared = compare(base, history([10], first=100))
    assert [row.model_name for row in compared if row.verdict == "missing"] == ["dropped"]


def test_a_history_without_the_python_version_pairs_with_results_that_have_it():
    [row] = compare(history(QUIET), history([12], first=100, params={"python": "3.12"}))
    assert (row.verdict, row.note) == ("regressed", "only one side names a python")
    with pytest.raises(InputError, match="--ignore python"):
        compare(*(history([10], params={"python": version}) for version in ("3.11", "3.12")))


def test_a_rerun_of_an_old_commit_does_not_become_the_base():
    reruns = [run("a", [20], run_id=f"again{n}", commit="c3", day=50 + n) for n in range(4)]
    [row] = compare(history([20] * 8 + QUIET) + reruns, history([12], first=100))
    assert (row.verdict, row.base) == ("regressed", 10)


@pytest.mark.parametrize(("newer", "verdict"), [(7, "regressed"), (13, "improved")])
def test_of_two_commits_the_newer_is_the_base_although_the_older_ran_last(newer, verdict):
    rerun = run("a", [10], run_id="again", commit="c0", day=5)
    compared = compare([*history([10, newer]), rerun], history([9.8], first=100))
    assert [(row.base, row.verdict) for row in compared] == [(newer, verdict)]
    assert compared.notes == ["The base has one run of each benchmark: run 1, commit c1."]


def test_uncommitted_changes_stay_out_of_a_base():
    edits = [run("a", [12], run_id=n, commit="c9", uncommitted="e1", day=20) for n in "wxyz"]
    [row] = compare(history(QUIET) + edits, edits)
    assert (row.verdict, row.base_runs, row.target_runs) == ("regressed", 10, 4)


def test_what_already_fails_on_the_base_is_not_the_targets_fault():
    def failed(day):
        return run("a", status="failed", metrics=[], run_id=day, commit=f"c{day}", day=day)

    base = [*history(QUIET), failed(10), *history([1] * 11, "b")]
    assert compare(base, [failed(100), *history([1], "b", 100)]).check() == []
    assert len(compare(base, history([12], first=100) + history([1], "b", 100)).check()) == 1


def outcomes(ran, first=100, **fields):
    return [
        run("a", status="ok" if is_ok else "failed", run_id=day, commit="c100", day=day, **fields)
        for day, is_ok in enumerate(ran, first)
    ]


@pytest.mark.parametrize(
    ("ran", "verdict"),
    [
        ([True] * 8 + [False] * 2, "regressed"),
        ([True, False], "regressed"),
        ([False, True], "similar"),
        ([True, False, True], "similar"),
    ],
)
def test_a_series_that_fails_at_the_end_of_the_target_has_regressed(ran, verdict):
    assert [row.verdict for row in compare(history(QUIET), outcomes(ran))] == [verdict]


def test_what_fails_at_the_end_of_both_sides_has_not_regressed():
    base = history(QUIET) + outcomes([False], 20)
    assert [row.verdict for row in compare(base, outcomes([True, False]))] == ["similar"]


@pytest.mark.parametrize(("failed_in", "failing"), [(None, 0), ("later", 1)])
def test_a_failure_without_a_batch_size_ends_only_the_results_of_earlier_runs(failed_in, failing):
    target = [run(batch_size=8, day=1), run(status="failed", run_id=failed_in, day=2)]
    assert len(compare([run(batch_size=8, day=0)], target).check()) == failing


def test_pairs_see_through_a_machine_that_drifts():
    drift = np.linspace(10, 20, 12)
    assert judged(drift, drift * 1.2, paired=True).verdict == "regressed"
    assert judged(drift, drift * 1.01, paired=True).verdict == "similar"
    assert judged(drift[:2], drift[:2] * 1.2, paired=True).verdict == "unsure"


CALM = [10 + n / 100 for n in range(20)]
BUSY = CALM[:7] + [3 * sample for sample in CALM[7:]]


@pytest.mark.parametrize("unit", ["ms", "1/s"])
@pytest.mark.parametrize(
    ("base", "target", "verdict", "note"),
    [
        (CALM, BUSY, "unsure", "only the median moved"),
        (BUSY, [1.2 * sample for sample in CALM], "regressed", "quiet samples"),
    ],
)
def test_disturbed_samples_are_judged_by_the_quiet_ones(base, target, verdict, note, unit):
    sides = (np.array(side) ** (1 if unit == "ms" else -1) for side in (base, target))
    [row] = compare(*([run(metrics=[Metric("speed", side, unit)])] for side in sides))
    assert (row.verdict, note in row.note) == (verdict, True)


def test_rules_that_match_nothing_and_metrics_without_direction_are_named():
    base, target = ([run(metrics=[Metric("t", 1, "s"), Metric("hits", n)])] for n in (1, 2))
    rules = Thresholds("3 msecs", '[[rule]]\nname = "bret*"\nthreshold = "1%"')
    compared = compare(base, target, threshold=rules)
    assert ["'bret*'" in compared.notes[0], "'msecs'" in compared.notes[1]] == [True, True]
    assert compared.caveats == ["hits moved, but was not checked for want of a direction"]


@pytest.mark.skipif(not (DATA / "noise").exists(), reason="the folder of real files is absent")
def test_real_runs_on_a_busy_machine_pass_unless_they_are_slower():
    with gzip.open(DATA / "noise" / "busy-pytest.jsonl.gz") as lines:
        rows = list(map(json.loads, lines))
    cases = [(row["runs"], *both) for row in rows for both in permutations(range(11), 2)]
    base = [run(f"b{n}", runs[old]) for n, (runs, old, _) in enumerate(cases)]

    def failing(factor):
        target = [run(f"b{n}", np.array(r[new]) * factor) for n, (r, _, new) in enumerate(cases)]
        return len(compare(base, target).check()) / len(cases)

    assert (failing(1) <= 0.01, failing(1.2) >= 0.95) == (True, True)
