"""The summaries over time: suite and history."""

from datetime import timedelta

import pytest
from benchmarks.detection import ours, scores
from samples import START, run

import writers
from evaluation import Metric, summarize
from evaluation.summaries.suites.backends import Backends


def verdict(model, accuracy, backend="inductor", **fields):
    return run(
        model, metrics=[], accuracy=accuracy, params={"backend": backend}, **{"run_id": 1} | fields
    )


def timed(model, speedup, backend="inductor", **fields):
    metrics = [Metric("speedup", speedup), Metric("duration", 0.01 * speedup, "s")]
    return run(model, metrics=metrics, params={"backend": backend}, **{"run_id": 1} | fields)


def test_a_model_passes_if_it_is_accurate_and_has_a_speedup():
    verdicts = {
        "a": "pass",
        "b": "eager_variation",
        "c": "fail_accuracy",
        "d": "pass",
        "e": "pass_due_to_skip",
    }
    made = [verdict(*each, day=0) for each in verdicts.items()]
    table = summarize("suite", [*made, timed("a", 1, day=1), timed("b", 4), timed("c", 100)])
    [row] = table
    assert (row.backend, row.created_at, row.pass_count, row.total_count) == (
        "cudagraphs",
        START,
        3,
        5,
    )
    assert (row.geomean_speedup, row.abs_latency) == pytest.approx((2, 25))
    assert "! 60%, 3/5" in writers.render(table).decode()


def test_a_group_with_only_one_half_says_so():
    table = summarize("suite", [timed("a", 2)])
    assert (table.rows[0].pass_rate, table.rows[0].geomean_speedup, len(table.notes)) == (
        None,
        2,
        1,
    )
    table = summarize("suite", [verdict("a", "pass"), verdict("b", "OOM")])
    assert (table.rows[0].pass_rate, len(table.notes)) == (0.5, 1)


def test_backends_can_be_renamed_hidden_and_asked_for():
    made = [timed("a", 1), timed("a", 1, "aot_eager")]

    def shown(made, **options):
        return [row.backend for row in summarize("suite", made, **options)]

    assert (shown(made), shown(made[1:])) == (["cudagraphs"], ["aot_eager"])
    mine = Backends.from_toml('hidden = []\nnames = {inductor = "fast"}')
    assert shown(made, backends=mine) == ["aot_eager", "fast"]


def test_runs_can_be_pooled_by_week():
    made = [timed("a", speedup, run_id=day, day=day) for day, speedup in ((0, 1), (1, 4), (7, 9))]
    assert [row.geomean_speedup for row in summarize("suite", made, by="week")] == pytest.approx(
        [9, 2]
    )


def series(values):
    return [
        run(ms=[value], commit=f"c{day}", run_id=day, day=day) for day, value in enumerate(values)
    ]


def test_a_change_point_names_the_commits_on_either_side():
    [row] = summarize("history", series([10] * 8 + [12] * 4))
    assert (row.previous_commit, row.commit, row.created_at) == ("c7", "c8", START + timedelta(8))
    assert (row.before, row.after, row.change, row.verdict) == (10, 12, 0.2, "regressed")


@pytest.mark.parametrize(
    "values",
    [[10] * 5 + [30] + [10] * 5, [10] * 9 + [30], [30] + [10] * 9, [10] * 6 + [10.3] * 6, [1, 9]],
)
def test_a_lone_spike_or_a_small_step_is_no_change(values):
    assert summarize("history", series(values)).rows == []


def test_history_takes_the_threshold():
    assert len(summarize("history", series([10] * 6 + [10.3] * 6), threshold="2%").rows) == 1


def test_flat_series_are_left_alone_and_steps_are_placed():
    false_alarms, placed = scores(ours, 100)
    assert (false_alarms <= 0.01, placed >= 0.95) == (True, True)


def test_runs_are_counted_newest_first():
    made = [run(run_id="a", day=0), run(run_id="a", day=1, status="failed"), run(run_id="b", day=2)]
    rows = [(r.run_id, r.created_at.day, r.evaluations, r.failed) for r in summarize("runs", made)]
    assert rows == [("b", 3, 1, 0), ("a", 1, 2, 1)]
