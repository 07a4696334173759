import csv
import json
import os
import shlex
import shutil
import subprocess
from datetime import UTC, date, datetime, timedelta

import pytest
from samples import run

import evaluation
from evaluation.store.local import binaries
from evaluation.store.local.server import LocalServer
from evaluation.workflows.demo import workloads
from evaluation.workflows.demo.database import demo_command, demo_folder
from evaluation.workflows.demo.history import replace_history, simulated_history

HISTORY = list(simulated_history(date(2026, 3, 31)))


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EVALUATION_MONGOD", str(binaries.mongod()))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "a cache"))
    yield
    if LocalServer(demo_folder()).running():
        LocalServer(demo_folder()).stop()
    shutil.rmtree(demo_folder() / "local", ignore_errors=True)


def open_regressions(notes):
    """Runs the command that the demo printed, in a shell."""
    [command] = [line for line in notes.splitlines() if "summary regressions" in line]
    rows = json.loads(subprocess.check_output(f"{command} -f json", shell=True))
    return [(row["model_name"], row["commit"], row["state"]) for row in rows]


def test_the_demo_measures_real_work_and_leaves_the_users_data_alone(
    cli, store, home, tmp_path, own_cache, monkeypatch
):
    monkeypatch.setenv("PATH", os.defpath)  # As after scripts/demo, with no environment activated.
    ran = cli("demo", "-o", "demo.csv")
    table = (tmp_path / "demo.csv").read_text()
    rows = list(csv.DictReader(table.splitlines()))
    assert max(map(len, ran.out.splitlines())) <= 100
    assert {row["memory_bound"] for row in rows} == {"true", "false"}
    assert all(float(row["efficiency"]) > 0 for row in rows)
    assert len(rows) == len(workloads.CASES) and "simulated" not in table + ran.out
    assert open_regressions(ran.err) == [
        ("simulated-llama", "sim-028", "failing"),
        ("simulated-bert", "sim-023", "confirmed"),
    ]
    assert "pip install" not in ran.err
    assert (store.count(), home.exists()) == (0, False)


def test_on_the_users_server_the_demo_has_its_own_database(
    cli, server, store, uri, own_cache, monkeypatch
):
    monkeypatch.setattr(workloads, "CASES", workloads.CASES[:1])
    monkeypatch.setattr("evaluation.cli.demo.measure_roof", lambda *_, **__: ((), None))
    monkeypatch.setattr("evaluation.cli.demo.has_viz_extra", lambda: False)
    ran = cli("demo", "--uri", uri)
    assert ("simulated-bert", "sim-023", "confirmed") in open_regressions(ran.err)
    assert "-m pip install 'evaluation-db[viz]'" in ran.err.splitlines()[-2]
    assert store.count() == 0
    server[1].drop_database("evaluation_demo")


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("127.0.0.1", "127.0.0.1/evaluation_demo"),
        ("ann:s3cret@127.0.0.1", "ann:***@127.0.0.1/evaluation_demo?authSource=admin"),
        (
            "ann:s3cret@127.0.0.1/team?tlsCertificateKeyFilePassword=s3cret",
            "ann:***@127.0.0.1/evaluation_demo?tlsCertificateKeyFilePassword=***&authSource=team",
        ),
        (
            "ann:s3cret@127.0.0.1/team?authsource=users",
            "ann:***@127.0.0.1/evaluation_demo?authsource=users",
        ),
        (
            "ann@127.0.0.1/team?authMechanism=MONGODB-X509",
            "ann@127.0.0.1/evaluation_demo?authMechanism=MONGODB-X509",
        ),
    ],
)
def test_the_command_for_a_uri_keeps_its_login_and_shows_no_password(given, shown):
    command = shlex.split(demo_command("serve", f"mongodb://{given}"))
    assert command[1:] == ["serve", "--uri", f"mongodb://{shown}"]


def test_the_history_has_an_improvement_and_a_slower_pull_request():
    main = [each for each in HISTORY if each.branch == "main"]
    changes = {(row.name, row.commit, row.verdict) for row in evaluation.summarize("history", main)}
    assert changes == {
        ("simulated-bert", "sim-023", "regressed"),
        ("simulated-resnet", "sim-014", "improved"),
    }
    request = [each for each in HISTORY if each.branch != "main"]
    assert [row.name for row in evaluation.compare(main, request).check()] == ["simulated-vit"]


def test_the_history_says_in_every_name_that_it_is_simulated():
    for each in HISTORY:
        names = each.model.name, each.run_id, each.machine.hostname, each.used_gpus[0].name
        assert all(name.lower().startswith("simulated") for name in names)
        assert each.commit.startswith("sim-") and each.committed_at is None


def test_the_history_has_the_same_figures_on_any_day():
    later = simulated_history(date(2026, 7, 1))
    assert [each.metrics for each in later] == [each.metrics for each in HISTORY]


def test_another_demo_replaces_the_history_and_nothing_else(store):
    store.record_many([*HISTORY, real := run()])
    today = datetime.now(UTC).date()
    replace_history(store)
    simulated = list(store.find("simulated-*"))
    assert len(simulated) == len(HISTORY) and store.get(real.id) == real
    assert today - timedelta(days=1) <= simulated[0].created_at.date() <= today
    assert simulated[0].created_at < datetime.now(UTC)
    assert len({each.created_at.date() for each in simulated}) == 30
