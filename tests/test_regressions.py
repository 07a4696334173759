"""The life of a regression on the main line."""

from datetime import timedelta

import numpy as np
import pytest
from benchmarks.teams import simulate
from samples import START, run

from evaluation import Metric, summarize
from machine import Machine


def nights(values, model="a", first=0, branch="main", **fields):
    """With a little noise. `None` is a crash."""
    noise = np.random.default_rng([*model.encode()]).normal(1, 0.01, len(values))
    return [
        run(
            model,
            run_id=f"{branch}{day}",
            commit=f"{branch}{day}",
            day=day,
            branch=branch,
            **fields,
        )
        .replace(metrics=[Metric("duration", value * each, "ms")] if value else [])
        .replace(status="ok" if value else "failed")
        for day, (value, each) in enumerate(zip(values, noise, strict=True), first)
    ]


def listed(evaluations, **options):
    return [(r.state, r.commit, r.runs) for r in summarize("regressions", evaluations, **options)]


@pytest.mark.parametrize(
    ("since", "expected"),
    [
        ([10], []),
        ([12], [("new", "main20", 1)]),
        ([12, 12], [("confirmed", "main20", 2)]),
        ([12] * 200, [("confirmed", "main20", 200)]),
        ([12, 10], []),
        ([12] * 9 + [10], []),
        ([12] * 9 + [10] * 9, []),
        ([12] * 9 + [15], [("new", "main29", 1), ("confirmed", "main20", 10)]),
        ([15] * 9 + [12] * 9, [("confirmed", "main20", 18)]),
        ([8] * 9 + [10] * 9, [("confirmed", "main29", 9)]),
        ([8], []),
        ([None], [("failing", "main20", 1)]),
        ([None] * 9, [("failing", "main20", 9)]),
        ([None, 10], []),
    ],
)
def test_a_regression_is_listed_until_the_series_returns(since, expected):
    assert listed(nights([10] * 20 + since)) == expected


def test_a_row_has_the_levels_and_the_commits_on_either_side():
    [row] = summarize("regressions", nights([10] * 20 + [15] * 9 + [12] * 9))
    assert (row.model_name, row.previous_commit) == ("a", "main19")
    assert (row.created_at, row.verdict) == (START + timedelta(20), "regressed")
    assert (row.base, row.target, row.change) == pytest.approx((10, 12, 0.2), rel=0.07)


def test_a_rate_is_worse_when_it_falls():
    def rates(values):
        return [
            e.replace(metrics=[Metric("rate", e.metrics[0].value, "GB/s")]) for e in nights(values)
        ]

    assert listed(rates([10] * 9 + [8] * 9)) == [("confirmed", "main9", 9)]
    assert listed(rates([10] * 9 + [12] * 9)) == []


def test_all_adds_what_was_fixed_or_is_no_longer_run():
    made = nights([10] * 9 + [12] * 9 + [10] * 9) + nights([10] * 8 + [12] * 8, "removed")
    assert listed(made) == []
    assert listed(made, all=True) == [("fixed", "main9", 18), ("gone", "main8", 8)]


def test_a_benchmark_that_stops_is_named():
    made = nights([10] * 20) + nights([10] * 8 + [12] * 8, "removed")
    assert summarize("regressions", made).notes[-1] == (
        "No longer run: 1 benchmark (removed), 1 with a regression that was open."
    )


@pytest.mark.parametrize("before", [1, 2])
@pytest.mark.parametrize("since", [8, 9, 40])
def test_a_step_after_the_first_runs_stays_listed(before, since):
    assert listed(nights([10] * before + [20] * since)) == [("confirmed", f"main{before}", since)]


def test_a_first_run_that_is_no_luckier_than_others_have_been_is_no_level():
    assert listed(nights([8] + [10] * 19) + nights([10] * 9 + [8] + [10] * 10, "b")) == []


def test_no_finite_value_is_failing_and_another_kind_of_unit_hides_nothing():
    assert listed(nights([10] * 9 + [float("nan")] * 2)) == [("failing", "main9", 2)]
    *made, last = nights([10] * 9 + [20] * 9)
    assert listed([*made, last.replace(metrics=[Metric("duration", 50, "1/s")])]) == [
        ("confirmed", "main9", 8)
    ]


def test_a_crash_is_mended_on_another_cpu_unless_that_never_had_it():
    def on(cpu, values, first=0, hour=0):
        return [
            each.replace(
                run_id=f"{cpu}{each.run_id}", created_at=each.created_at + timedelta(hours=hour)
            )
            for each in nights(values, first=first, machine=Machine(cpu_name=cpu), gpus=[])
        ]

    for hour in (-1, 1):
        [row] = summarize("regressions", on("x", [10, 10, None, None]) + on("y", [10] * 5, 0, hour))
        assert (row.state, row.cpu_name, row.runs) == ("failing", "x", 2)
    assert listed(on("x", [10, 10, None]) + on("y", [10], 3)) == []
    assert listed(on("x", [10, 10]) + on("y", [None], 2)) == [("failing", "main2", 1)]


def test_a_benchmark_that_runs_weekly_is_not_gone_in_between():
    weekly = nights([10] * 42 + [12] * 21, "weekly")[::7]
    assert listed(nights([10] * 63) + weekly) == [("confirmed", "main42", 3)]


def test_only_the_main_line_counts():
    made = nights([10] * 9 + [12] * 3) + nights([10] * 5, first=12, branch="fix")
    made += [run("a", [10], commit="main11", uncommitted="e", branch="main", day=30)]
    made += [run("a", [10], commit="main3", run_id="again", branch="main", day=31)]
    table = summarize("regressions", made)
    assert [(row.state, row.commit) for row in table] == [("confirmed", "main9")]
    assert table.notes[0].startswith("Following the branch main, and not fix")
    assert listed(made, branch="fix") == []
    assert [row.commit for row in summarize("history", made)] == ["main9"]


def test_a_store_without_the_main_line_follows_no_other_branch_unasked(store):
    store.record_many(nights([10] * 9 + [12] * 3, branch="fix"))
    assert (len(listed(store.find())), len(listed(store.find(branch="fix")))) == (0, 1)


def test_what_began_at_one_commit_stands_together():
    sizes = {"a": (9, 12), "b": (12, 15), "c": (9, 20), "d": (12, 13)}
    made = [
        e for name, (at, ms) in sizes.items() for e in nights([10] * at + [ms] * (20 - at), name)
    ]
    assert [row.name for row in summarize("regressions", made)] == ["b", "d", "c", "a"]


def test_a_slow_night_of_everything_is_a_note_until_it_repeats():
    def team(since):
        return [each for n in range(20) for each in nights([10] * 12 + since, f"b{n}")]

    once = summarize("regressions", team([11.5]))
    assert (len(once), any("moved together" in note for note in once.notes)) == (0, True)
    assert listed(team([11.5, 11.5])) == [("confirmed", "main12", 2)] * 20


def test_a_second_run_that_is_twice_as_slow_in_everything_is_new():
    made = [each for n in range(20) for each in nights([10, 20], f"b{n}")]
    assert listed(made) == [("new", "main1", 1)] * 20


def test_each_batch_size_is_a_series_and_a_failure_without_one_counts_for_all():
    sweep = [(1, 10), (8, 50), (1, 20), (8, 50), (64, 900)]
    made = [run(ms=[ms], batch_size=batch, day=day) for day, (batch, ms) in enumerate(sweep)]
    assert [(r.name, r.change) for r in summarize("regressions", made)] == [("resnet50 batch=1", 1)]
    made = [run(batch_size=8, day=0), run(status="failed", metrics=[], message="OOM", day=1)]
    assert [(r.state, r.note) for r in summarize("regressions", made)] == [
        ("failing", "failed now: OOM")
    ]
    assert listed([*made, run(batch_size=8, day=2)]) == []


def test_a_model_that_was_accurate_is_failing_until_it_is_again():
    made = [
        run(metrics=[], accuracy=verdict, day=day, commit=f"c{day}")
        for day, verdict in enumerate(["pass", "fail_accuracy", "fail_accuracy", "pass"])
    ]
    assert (listed(made[:3]), listed(made)) == ([("failing", "c1", 2)], [])


def test_nothing_and_runs_with_nothing_in_common_have_no_regressions():
    assert listed([]) == listed([run(day=0), run(metrics=[Metric("top1", 0.5)], day=1)]) == []


def test_the_check_fails_on_what_is_confirmed_and_on_nothing_to_judge(cli, store):
    made, statuses = nights([10] * 9 + [12, 12]), []
    for some in (made[:1], made[1:10], made[10:]):
        store.record_many(some)
        statuses.append(cli("summary", "regressions", "--check").status)
    assert statuses == [2, 0, 1]


def test_an_accepted_level_holds_after_a_squash_merge_and_no_further(cli, store):
    store.record_many(nights([10] * 12) + nights([12], first=12, branch="change"))
    check = "compare", "branch=main", "branch=change", "--check"
    assert cli(*check).status == 1
    assert cli("accept", "a", "--commit", "change12", "--reason", "more exact").status == 0
    assert (cli(*check).status, "accepted: more exact" in cli(*check).out) == (0, True)
    store.record_many(nights([12] * 6, first=13))
    assert (listed(store.find()), listed(store.find(), all=True)[0][0]) == ([], "accepted")
    store.record_many(nights([14] * 6, first=19))
    assert listed(store.find()) == [("confirmed", "main19", 6)]
    store.record_many(nights([10] * 6 + [12] * 6, first=25))
    assert listed(store.find()) == [("confirmed", "main31", 6)]
    store.record_many(nights([10] * 40, first=37) + nights([12], first=80, branch="change"))
    assert cli(*check).status == 1


def test_an_accepted_failure_does_not_excuse_the_next(cli, store):
    store.record_many(nights([10, 10, None]))
    assert cli("accept", "a", "--commit", "main2", "--reason", "driver").status == 0
    assert listed(store.find()) == []
    store.record_many(nights([10, None], first=3))
    assert listed(store.find()) == [("failing", "main4", 1)]


def test_a_muted_benchmark_fails_no_check(cli, store):
    store.record_many(nights([10] * 9 + [12] * 3) + nights([20], first=12, branch="change"))
    assert cli("mute", "a", "--reason", "flaky").status == 0
    assert cli("summary", "regressions", "--check").status == 0
    assert cli("compare", "branch=main", "branch=change", "--check").status == 0


def test_a_simulated_team_hears_of_slowdowns_and_little_else():
    tally = simulate(0, size=60, nights=40)
    assert [tally[f"{case} listed"] for case in ("later", "crash")] == [
        tally["later"],
        tally["crash"],
    ]
    assert (tally["false new"] <= 2, tally["false confirmed"]) == (True, 0)
