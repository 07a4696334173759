"""The rows of a compiler suite, and the models behind each."""

from collections import Counter
from itertools import product

import pytest
from samples import run

import writers
from evaluation import Metric, summarize
from evaluation.model.evaluation import NO_SPEEDUP
from machine import Gpu, Machine


def checked(model, verdict="pass", **fields):
    return run(model, **{"suite": "timm", "metrics": [], "accuracy": verdict, "day": 0} | fields)


def timed(model, speedup=2, **fields):
    metrics = [Metric("speedup", speedup, "x")]
    return run(model, **{"suite": "timm", "metrics": metrics, "day": 1} | fields)


def crashed(model, **fields):
    return timed(model, **{"metrics": [], "status": "failed"} | fields)


@pytest.mark.parametrize(
    ("made", "reason"),
    [
        ([checked("m", "fail_accuracy", id="x"), timed("m")], "fail_accuracy"),
        ([checked("m", "OOM", id="x", status="failed", message="OOM"), timed("m")], "OOM"),
        ([checked("m", "wrong", id="x", message="off by 3"), timed("m")], "wrong: off by 3"),
        ([timed("m", id="x")], "no accuracy verdict"),
        ([crashed("m", id="x", day=0, message="hung"), timed("m")], "no accuracy verdict: hung"),
        ([checked("m", id="x")], "no speedup was measured"),
        ([checked("m", day=2), timed("m", 0, id="x")], "no speedup was measured"),
        ([checked("m"), crashed("m", id="x", message=NO_SPEEDUP)], "no speedup was measured"),
        ([checked("m", day=2), crashed("m", id="x", message="hung")], "hung"),
        ([checked("m", day=2), crashed("m", id="x")], "its run failed, with no message"),
        ([checked("m"), crashed("m", id="x", status="skipped")], "its run was skipped"),
    ],
)
def test_a_failed_model_says_why_and_names_the_evaluation_that_failed(made, reason):
    table = summarize("suite", [*made, checked("good"), timed("good")], part="models")
    failed, passed = table
    assert (failed.model, failed.result, failed.reason, failed.id) == ("m", "failed", reason, "x")
    assert (passed.result, passed.reason) == ("passed", None)
    assert "reason" in [column.key for column in table.view("brief")]
    assert b"reason" not in writers.render(table, "csv")


def test_without_verdicts_a_model_fails_by_its_status_and_not_by_having_a_message():
    table = summarize("suite", [crashed("a"), timed("b", message="warm")], part="models")
    assert [(row.model, row.result) for row in table] == [("a", "failed"), ("b", None)]


def test_a_model_that_was_timed_several_times_has_the_median():
    made = [*(timed("a", speedup) for speedup in (1, 9, 2)), timed("b", 3)]
    assert [row.speedup for row in summarize("suite", made, part="models")] == [2, 3]


def _nights():
    cases = product((0, 1), ("timm", "hf"), ("x", "y"), ("amp", "fp32"), ("A100", "H100"), "ab")
    return [
        make(model, suite=suite, params={"backend": backend, "dtype": dtype}, **fields)
        for day, suite, backend, dtype, gpu, model in cases
        for fields in [{"day": day, "run_id": f"r{day}", "machine": Machine(gpus=[Gpu(gpu)])}]
        for make in (timed, checked)
    ]


def test_a_row_and_its_models_share_an_id_that_narrowing_leaves_alone(store):
    store.record_many(_nights())
    rows = summarize("suite", store.find()).rows
    models = summarize("suite", store.find(), part="models")
    assert len(rows) == 32
    assert Counter(model.row_id for model in models) == {row.row_id: 2 for row in rows}
    for row in rows[::5]:
        found = store.find(run_id=row.run_id, suite=row.suite, params=row.params, gpu=row.gpu_name)
        narrowed = summarize("suite", found, part="models", backend=row.backend)
        assert [model.row_id for model in narrowed] == [row.row_id] * 2


def test_the_trends_come_with_the_latest_rows():
    made = _nights()
    trends, latest = summarize("suite", made), summarize("suite", made, part="latest")
    assert writers.render(trends.latest, "json") == writers.render(latest, "json")
    assert (len(trends), [row.run_id for row in trends.latest]) == (32, ["r1"] * 16)
