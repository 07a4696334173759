"""A file that was imported before, by a release or with options that read it differently."""

import hashlib
import shutil
from pathlib import Path

import pytest
from samples import FIXTURES, START

from evaluation import Evaluation, InputError, Metric, load
from machine import Machine

TABLE = "model,seq_len,latency_ms\nbert,128,1.5\nbert,256,2.5\nbert,512,4.5\n"
[COMPILER] = FIXTURES.glob("inductor_*.csv")


def hashed(text):
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.fixture
def as_first_release(store, raw):
    """Stores rows as 0.1.0 did, from the file `a.csv`."""

    def stored(names, run_id=None, content=TABLE):
        Path("a.csv").write_text(content)
        store.record_many(
            Evaluation(
                name,
                id=hashed(repr((hashed(content), position, ("", []), (name, "", None))))[:24],
                metrics=[Metric("latency", 1.5, "s")],
                machine=Machine(),
                created_at=START,
                run_id=(position + 1 if run_id == "own" else run_id)
                or f"import-{hashed(hashed(content))[:8]}",
            )
            for position, name in enumerate(names)
        )
        raw.evaluations.update_many({}, {"$unset": {"stored_at": ""}})

    return stored


@pytest.mark.parametrize("run_id", [None, "import-withmore"])
@pytest.mark.parametrize("names", [["bert"] * 3, ["a"], [f"m{n}" for n in range(50)]])
def test_it_is_neither_stored_twice_nor_skipped_in_silence(
    cli, store, as_first_release, names, run_id
):
    as_first_release(names, run_id)
    store.record(Evaluation("bert", id="unrelated", run_id="import-withmore"))
    refused = cli("import", "a.csv")
    assert (refused.status, "--replace" in refused.err) == (2, True)
    assert store.count() == len(names) + 1
    assert cli("import", "a.csv", "--replace").status == 0
    found = [each for each in store.find() if each.id != "unrelated"]
    assert sorted(each.params["seq_len"] for each in found) == ["128", "256", "512"]
    assert ({each.created_at for each in found}, store.count()) == ({START}, 4)
    assert "0 added, 3 already there" in cli("import", "a.csv").err


def test_rows_that_were_runs_of_their_own_are_all_replaced(cli, store, as_first_release):
    as_first_release(["a"] * 3, "own", "model,run,latency_ms\na,1,1.5\na,2,1.6\na,3,1.4\n")
    assert "3 of an earlier reading removed" in cli("import", "a.csv", "--replace").err
    assert [len(each.metrics[0].samples) for each in store.find()] == [3]


def test_the_same_ids_with_other_figures_are_replaced_too(cli, store, as_first_release):
    as_first_release(["bert"], content="model,latency_ms\nbert,1.5\n")
    assert (cli("import", "a.csv").status, store.waiting()) == (2, 0)
    assert cli("import", "a.csv", "--replace").status == 0
    assert [each.metrics[0].unit for each in store.find()] == ["ms"]


@pytest.mark.parametrize("maps", [([], ["--map", "seq_len=tag"]), (["--map", "seq_len=tag"], [])])
def test_another_column_map_is_another_reading(cli, store, maps):
    Path("a.csv").write_text(TABLE)
    assert [cli("import", "a.csv", *each).status for each in maps] == [0, 2]
    assert (cli("import", "a.csv", *maps[1], "--replace").status, store.count()) == (0, 3)


def test_an_interrupted_import_is_completed_and_other_labels_are_other_results(cli, store):
    Path("a.csv").write_text(TABLE)
    cli("import", "a.csv")
    store.delete(params={"seq_len": 128})
    assert "1 added, 2 already there" in cli("import", "a.csv").err
    assert "3 added" in cli("import", "a.csv", "--run-id", "2").err


def test_a_copy_whose_name_says_something_else_is_no_earlier_reading(cli, store):
    copy = shutil.copy(COMPILER, COMPILER.name.replace("inductor", "eager"))
    assert [cli("import", each, "--replace").status for each in (COMPILER, copy)] == [0, 0]
    assert store.count() == 2 * len(load(COMPILER))


def test_a_dry_run_shows_the_reading_and_needs_no_database(cli, home):
    Path("a.csv").write_text(TABLE)
    shown = cli("import", "a.csv", "--dry-run")
    assert shown.out.startswith("a.csv: 3 evaluations, read as csv")
    assert (shown.status, "seq_len=256" in shown.out, home.exists()) == (0, True, False)


def test_what_no_file_names_is_a_label_and_the_rest_are_filters(cli):
    Path("a.csv").write_text("dtype,latency_ms\nfp16,1\nfp32,2\n")
    options = "--model-name", "demo", "--batch-size", "8", "--param", "dtype=fp32"
    [row] = cli("summary", "metrics", "--from", "a.csv", *options, "-f", "json").json()
    assert (row["model_name"], row["batch_size"], row["median"]) == ("demo", 8, 2)
    other = cli("summary", "metrics", "--from", FIXTURES / "before.json", "--model-name", "demo")
    assert "Nothing in the files matches" in other.err


PLUGIN = """
class Plugin:
    def recognizes(source):
        return source.head.startswith("TICKS")

    def read(source):
        return [source.evaluation("c", "", %s)]
"""


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("faulty", "metrics=source.txet", "faulty importer has a fault .*txet"),
        ("idle", "", "no figure"),
    ],
)
def test_an_importer_is_blamed_for_its_own_fault(install_plugin, name, fields, message):
    install_plugin("evaluation.importers", name, PLUGIN % fields)
    Path("a.txt").write_text("TICKS")
    with pytest.raises(InputError, match=message):
        load("a.txt")


def test_two_files_that_name_no_model_pair_with_each_other(cli):
    for name, total in (("before", 1000), ("after", 2000)):
        Path(f"{name}.csv").write_text(
            f"Time (%),Total Time (ns),Instances,Name\n100,{total},4,sum\n"
        )
    [row] = cli("compare", "before.csv", "after.csv", "-f", "json").json()
    assert (row["metric"], row["verdict"]) == ("kernel_time", "regressed")


@pytest.mark.parametrize("ending", ["\n", ""])
@pytest.mark.parametrize(
    ("heading", "night"),
    [("date", "2026-11-1{}"), ("commit", "abc123{}"), ("run_id", "nightly-{}"), ("dtype", "fp16")],
)
def test_a_file_that_is_appended_to_adds_only_its_new_rows(cli, store, heading, night, ending):
    lines = [f"{heading},model,latency_ms"]
    for n in range(3):
        lines += [f"{night.format(n)},{model},{n}.{len(model)}7" for model in ("bert", "gpt")]
        Path("a.csv").write_text("\n".join(lines) + ending)
        assert f"2 added, {2 * n} already there, 0 failed" in cli("import", "a.csv").err
    assert "0 added, 6 already there, 0 failed" in cli("import", "a.csv").err
    found = list(store.find("bert"))
    assert [each.metric("latency").value for each in found] == [2.47, 1.47, 0.47]
    assert len({each.run_id for each in found}) == 3


def test_another_file_with_an_equal_row_is_not_taken_for_a_longer_one(cli):
    for name, rows in (("a.csv", "a,1.5\n{},b,2.5"), ("b.csv", "a,1.5\n{},b,3.5")):
        Path(name).write_text(f"date,model,latency_ms\n{{}},{rows}\n".replace("{}", "2026-11-15"))
        assert "2 added, 0 already there" in cli("import", name).err


def test_an_appended_repeat_of_an_old_row_is_reported(cli, store):
    Path("a.csv").write_text(old := "model,trial,latency_ms\na,1,1.5\n")
    cli("import", "a.csv")
    Path("a.csv").write_text(f"{old}a,2,2.5\n")
    assert [cli("import", "a.csv", *more).status for more in ([], ["--replace"], [])] == [2, 0, 0]
    assert [list(each.metrics[0].samples) for each in store.find()] == [[1.5, 2.5]]
