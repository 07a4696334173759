"""`summary series`: each run beside the level and the noise that it is judged by."""

import random

import pytest
from dashboard import commit, nightly
from pytest import approx
from samples import run

from evaluation import InputError, Metric, summarize


def series(evaluations, **options):
    return list(summarize("series", evaluations, **options))


def test_each_run_has_the_level_of_its_stretch_and_a_change_starts_one():
    rows = series(nightly("m", [10, 10.1, 9.9] * 3 + [13, 13.1, 12.9] * 3))
    assert [row.commit for row in rows] == [commit(day) for day in range(18)]
    assert [row.median for row in rows[8:11]] == [9.9, 13, 13.1]
    assert [row.level for row in rows] == approx([10] * 9 + [13] * 9)
    assert [row.position for row in rows if row.starts_level] == [9]


def test_a_regression_has_a_level_from_its_first_run():
    rows = series(nightly("m", [10] * 8 + [15]))
    assert [(row.level, row.starts_level) for row in rows[-2:]] == [(10, False), (15, True)]


def test_the_band_holds_95_in_100_runs_of_normal_noise_at_every_level():
    chance = random.Random(1)
    levels = [10] * 150 + [20] * 150
    made = [nightly(f"m{n}", [ms * chance.gauss(1, 0.01) for ms in levels]) for n in range(10)]
    rows = series([each for runs in made for each in runs])
    for stretch in (rows[at : at + 150] for at in (0, 150)):
        reach = stretch[75].noise_high / stretch[75].level - 1
        assert reach == approx(1.96 * 0.01, rel=0.15)
    for is_late in (False, True):
        own = [row for row in rows if (row.position >= 150) == is_late]
        inside = sum(row.noise_low <= row.figure <= row.noise_high for row in own)
        assert inside / len(own) == approx(0.95, abs=0.015)


@pytest.mark.parametrize(("runs", "is_known"), [(1, False), (4, False), (5, True)])
def test_noise_is_unknown_until_there_are_five_runs(runs, is_known):
    rows = series(nightly("m", [10, 10.1, 9.9, 10.05, 9.95][:runs]))
    assert [row.noise_low is not None for row in rows] == [is_known] * runs


def test_an_accepted_level_holds_from_its_commit_until_it_is_undone(cli, store):
    store.record_many([*nightly("m", [10] * 6 + [13] * 3), *nightly("other", [10] * 9)])
    decision = cli("accept", "m", "--commit", commit(6), "--reason", "safer").out.strip()
    assert [row.accepted for row in series(store.find())] == [None] * 6 + [13] * 3 + [None] * 9
    cli("decisions", "--undo", decision)
    assert {row.accepted for row in series(store.find())} == {None}


def test_the_runs_of_a_branch_lie_between_those_of_main_and_move_no_level():
    pushes = [
        run("m", [50], day=day, branch="fuse", run_id=day, commit=commit(day))
        for day in (2.1, 2.2, 2.3, 9)
    ]
    rows = series([*nightly("m", [10] * 6), *pushes])
    apart = [(row.position, row.median, row.level) for row in rows if not row.on_main_line]
    assert apart == [(position, 50, None) for position in (2.25, 2.5, 2.75, 5.5)]
    assert [row.level for row in rows if row.on_main_line] == [10] * 6
    followed = series([*nightly("m", [10] * 6), *pushes], branch="fuse")
    assert [(row.branch, row.level) for row in followed if row.on_main_line] == [("fuse", 50)] * 4


def test_an_old_commit_that_ran_again_stays_in_its_place():
    again = run("m", [11], day=9, branch="main", run_id="again", commit=commit(1))
    rows = series([*nightly("m", [10] * 3), again])
    assert [row.run_id for row in rows] == ["night-0", "night-1", "again", "night-2"]


def in_unit(value, unit):
    return {"metrics": [Metric("cost", value, unit, "lower")]}


def test_another_unit_of_the_same_kind_is_converted_and_is_no_change():
    rows = series(nightly("m", [in_unit(2000, "us")] * 6 + [in_unit(2, "ms")] * 6))
    assert {row.unit for row in rows} == {"ms"}
    assert [(row.median, row.level, row.starts_level) for row in rows] == [(2, 2, False)] * 12


def test_a_unit_of_another_kind_shares_no_level_with_the_old_one():
    rows = series(nightly("m", [in_unit(900, "cycles")] * 6 + [in_unit(2, "ms")] * 6))
    assert [(row.median, row.unit) for row in rows] == [(900, "cycles")] * 6 + [(2, "ms")] * 6
    assert all(row.level in (None, row.median) and not row.starts_level for row in rows)


def test_runs_without_a_figure_are_left_out_and_counted():
    table = summarize("series", nightly("m", [10, {"status": "failed"}, float("nan"), 10]))
    assert [row.run_id for row in table] == ["night-0", "night-3"]
    assert "1 failed" in " ".join(table.notes) and "no finite value" in " ".join(table.notes)


def test_one_metric_can_be_chosen_and_an_unknown_one_is_refused():
    made = nightly("m", [{"metrics": [Metric("bytes", 3), Metric("duration", 1, "ms")]}])
    assert [row.metric for row in series(made)] == ["duration", "bytes"]
    assert [row.median for row in series(made, metric="bytes")] == [3]
    with pytest.raises(InputError, match=r"no metric 'byte'\. They have: bytes, duration"):
        series(made, metric="byte")
