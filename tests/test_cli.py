import os
import subprocess

import click
import pytest
from samples import run

from evaluation import Metric
from evaluation.cli import main


def test_list_show_and_keys(cli, store):
    first = run(batch_size=8, day=0)
    store.record_many([first, run("bert", status="failed", message="out of memory", day=1)])
    assert [row["status"] for row in cli("list", "-f", "csv").csv()] == ["failed", "ok"]
    assert cli("list", "--batch_size", 8, "--columns", "id", "--no-header").out == f"{first.id}\n"
    assert cli("list", "--until", "2026-01-01", "-f", "json").json()[0]["duration"] == 10_000
    assert cli("show", first.id, "-f", "json").json()["metrics"][0]["samples"] == [10]
    assert "15.7 TFLOPS" in cli("show", first.id).out
    assert cli("keys", "b*", "-f", "json").json() == [{"key": "pytorch::2.4/bert", "count": 1}]


@pytest.mark.parametrize(
    "command", ["list", "keys", "summary base", "summary model", "summary metrics"]
)
@pytest.mark.parametrize("width", [80, 120])
def test_tables_fit_the_screen(cli, store, monkeypatch, command, width):
    monkeypatch.setenv("COLUMNS", str(width))
    metrics = [Metric("duration", [1.2, 1.3], "ms"), Metric("flops", 1e9), Metric("bytes", 1e8)]
    store.record_many(
        run(
            f"meta-llama/Llama-3.{n}-8B-Instruct",
            metrics=metrics,
            batch_size=n,
            params={"seq_len": n},
        )
        for n in (1, 2)
    )
    lines = cli(*command.split()).out.splitlines()
    assert 0 < max(map(len, lines)) <= width


def test_delete_shows_the_count_and_asks(cli, store):
    store.record_many([run(), run(), run("bert")])
    declined = cli("delete", "resnet50", input="n\n")
    assert ("Delete 2 evaluations" in declined.err, store.count()) == (True, 3)
    assert (cli("delete", "--yes").status, store.count()) == (2, 3)
    assert (cli("delete", "resnet50", input="y\n").status, store.count()) == (0, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("list resnet5", "Did you mean pytorch::2.4/resnet50?"),
        ("summary model renset50", "Did you mean pytorch::2.4/resnet50?"),
        ("list --since lately", "since must be a time"),
        ("list --param dtype", "NAME=VALUE"),
        ("list --columns nope", "no column 'nope'"),
        ("list -o out.xlsx", "no format 'xlsx'"),
        ("list -o nowhere/out.csv", "no folder"),
        ("list --uri localhost", "URI is not valid"),
        ("show nope", "No evaluation has the id"),
        ("summary base --best", "no option 'best'"),
    ],
)
def test_a_mistake_is_one_line_and_exit_2(cli, store, arguments, message):
    store.record(run())
    ran = cli(*arguments.split())
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err


def test_every_command_has_an_example(cli):
    context = click.Context(main)
    commands = [[name] for name in main.list_commands(context)]
    commands += [["db", name] for name in main.get_command(context, "db").commands]
    assert [c for c in commands if "Example" not in cli(*c, "--help").out] == []


def test_the_shell_completes_commands():
    request = {"_EVALUATION_COMPLETE": "bash_complete", "COMP_WORDS": "evaluation summary mo"}
    offered = subprocess.check_output(
        ["evaluation"], env=os.environ | request | {"COMP_CWORD": "2"}
    )
    assert offered == b"plain,model\n"
