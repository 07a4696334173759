"""The command under an open regression closes that row, and no other."""

import shlex

import attrs
import pytest
from dashboard import nightly
from markup import cells, command_in, every_page, words
from samples import V100

from evaluation import Metric, Model
from machine import Gpu, Machine

SLOWER = [10] * 5 + [15] * 2
CRASH = {"status": "failed", "message": "out of memory", "metrics": []}
CRASHING = [10] * 5 + [CRASH] * 2
INACCURATE = [{"accuracy": "pass"}] * 5 + [{"accuracy": "fail_accuracy"}] * 2
NOT_FINITE = [10] * 5 + [float("nan")] * 2
TWO_METRICS = [
    {"metrics": [Metric("duration", each, "ms"), Metric("-peak memory", each, "GB")]}
    for each in SLOWER
]
NAMES = ["a b", """it's "x" $HOME""", "pytorch/creep", "creep", "std::sort", "std", "-O3"]
COMMITS = {"accept": {}, "mute": {"commit": None}}


def offered(site):
    """The command of each row, by the row's name and metric."""
    rows = [row for section in every_page(site, "/", "regressions") for row in cells(section)]
    commands = {
        (words(row["name"]), words(row["metric"])): shlex.split(command_in(row["name"]))
        for row in rows
    }
    assert len(commands) == len(rows)
    return commands


@pytest.fixture
def closing(site, store, cli):
    """Stores the histories, and runs each row's command in turn. Gives the commands' verbs."""

    def close(*histories):
        store.record_many(each for history in histories for each in history)
        commands = offered(site)
        wrong = []
        offers = {row: command for row, command in commands.items() if command}
        for row, (program, *arguments) in offers.items():
            ran = cli(*arguments)
            assert (program, ran.status) == ("evaluation", 0), (arguments, ran.err)
            if (closed := commands.keys() - offered(site).keys()) != {row}:
                wrong.append(f"{shlex.join(arguments)} closed {sorted(closed)}")
            cli("decisions", "--undo", ran.out.strip())
        assert not wrong, "\n".join(wrong)
        return sorted(command[1] for command in offers.values())

    return close


@pytest.mark.parametrize("verb", COMMITS)
def test_a_slowdown_a_crash_and_a_failed_accuracy_check_are_closed_one_by_one(closing, verb):
    kinds = {"slow": TWO_METRICS, "crash": CRASHING, "wrong": INACCURATE}
    assert closing(*(nightly(*kind, **COMMITS[verb]) for kind in kinds.items())) == [verb] * 4


def test_a_figure_that_is_no_longer_finite_is_muted(closing):
    assert closing(nightly("nan", NOT_FINITE), nightly("slow", SLOWER)) == ["accept", "mute"]


@pytest.mark.parametrize("verb", COMMITS)
def test_a_name_may_hold_spaces_quotes_slashes_colons_and_a_leading_dash(closing, verb):
    labels = {"params": {"flags": "-O2 --x='1,2'"}, "suite": "-s 1"} | COMMITS[verb]
    assert closing(*(nightly(name, SLOWER, **labels) for name in NAMES)) == [verb] * len(NAMES)


SIBLINGS = {
    "one more param": {"params": {"dtype": "fp16"}},
    "two GPUs": {"gpus": [0, 1]},
    "a batch size": {"batch_size": 8},
    "another GPU": {"machine": attrs.evolve(V100, gpus=[Gpu("Tesla V100-SXM2-32GB")])},
    "no GPU": {"machine": Machine(cpu_name="Xeon"), "gpus": []},
}


@pytest.mark.parametrize(("verb", "offers"), [("accept", 10), ("mute", 5)])
def test_a_series_that_differs_in_one_label_stays_open(closing, verb, offers):
    """A mute is offered only where filters can tell the row's series from all others."""
    pairs = [(name, labels) for name, its in SIBLINGS.items() for labels in ({}, its)]
    made = (nightly(name, SLOWER, **labels | COMMITS[verb]) for name, labels in pairs)
    assert closing(*made) == [verb] * offers


@pytest.mark.parametrize(("verb", "offers"), [("accept", 6), ("mute", 3)])
def test_a_name_that_would_match_another_as_a_filter_leaves_it_open(closing, verb, offers):
    models = ["char*", "char*const", "Sort", "sort", Model("vit"), Model("vit", "2")]
    assert len(closing(*(nightly(model, SLOWER, **COMMITS[verb]) for model in models))) == offers


@pytest.mark.parametrize("history", [CRASHING, INACCURATE], ids=["crash", "accuracy"])
def test_the_failure_of_a_series_that_differs_in_one_label_stays_open(closing, history):
    labels = [{}, SIBLINGS["one more param"], SIBLINGS["two GPUs"]]
    assert closing(*(nightly("m", history, **each) for each in labels)) == ["accept"] * 3


def test_a_slowdown_between_two_runs_of_one_commit_is_accepted(closing):
    assert closing(*(nightly(name, SLOWER, commit="4f2a91c0") for name in "ab")) == ["accept"] * 2
