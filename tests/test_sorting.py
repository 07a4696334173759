"""Text that shows a figure sorts by that figure."""

import math

from samples import run

from evaluation import Framework, Metric, summarize
from evaluation.summaries.inventory.listing import facts, listing
from writers.terminal import as_records


def test_results_sort_as_durations_then_other_figures_then_words():
    figures = [("size", 2, "GB"), ("size", 900, "MB"), ("hits", 76, "%")]
    table = listing(
        [
            run(metrics=[]),
            run(status="failed"),
            *(run(metrics=[Metric(*figure)]) for figure in figures),
            *(run(ms=[ms]) for ms in (100, 2000, 99.9, 0.5)),
        ]
    )
    durations = ["500 us", "99.9 ms", "100 ms", "2 s"]
    ordered = [*durations, "hits 76%", "size 900 MB", "size 2 GB", "failed"]
    assert [row.result for row in table.sort("result")] == [*ordered, None]
    assert [row.result for row in table.sort("-result")] == [*ordered[::-1], None]


def test_an_empty_cell_has_no_sort_key():
    table = listing([run(metrics=[], day=1), run(ms=[math.nan], day=0)])
    assert table.column("duration").sort_keys(table.rows) == [None, None]
    assert table.column("params").sort_keys(table.rows) == [None, None]
    assert table.column("result").sort_keys(table.rows)[0] is None


def test_versions_and_params_sort_by_their_numbers():
    pairs = [("2.10", 128), ("2.9", 32), ("2.9.1", 64)]
    made = [run(framework=Framework("pytorch", version), params={"n": n}) for version, n in pairs]
    for table in (listing(made), summarize("base", made), summarize("model", made)):
        for key in ("framework_version", "params"):
            assert [row.framework_version for row in table.sort(key)] == ["2.9", "2.9.1", "2.10"]


def test_tuning_values_sort_as_numbers():
    made = [
        run(f"gemm{best}", [ms], params={"k": k})
        for best in (16, 4)
        for k, ms in ((best, 1), ("auto", 2))
    ]
    table = summarize("tuning", made, knob="k", auto="auto", part="problems")
    for key in ("best_value", "best_config", "problem"):
        assert [row.best_value for row in table.sort(key)] == ["4", "16"]


def test_a_failed_accuracy_check_reads_as_neither_ok_nor_a_duration():
    wrong, right = run(accuracy="fail_accuracy"), run(accuracy="pass")
    assert [row.result for row in listing([wrong])] == ["failed: fail_accuracy"]
    assert "ok" not in as_records(facts(wrong)).split()
    assert {"ok", "pass", "10"} <= set(as_records(facts(right)).split())
