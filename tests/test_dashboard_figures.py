"""Each figure on a page, in its downloads and in the report is that of the command it names."""

import csv
import io
import json
import re
import shlex
from base64 import b64decode
from functools import cached_property
from pathlib import Path

import pytest
from dashboard import commit, team
from golden import population
from markup import cells, command_in, every_page, tree, words
from samples import run

from evaluation import Metric, Model, connect
from evaluation.summaries.inventory.listing import listing

pytestmark = [pytest.mark.xdist_group("dashboard figures"), pytest.mark.usefixtures("no_charts")]

ADDED_BY_THE_PAGE = ("trend", "compare across it", "")
SOME_ROWS = {("/", "improvements"), ("/series", "regressions"), ("/series", "history")}
SOME_ROWS |= {("/run", "latest"), ("/suite", "models")}
"""The sections that show only some of their command's rows."""
ACROSS = f"/compare?model_name=resnet50&base=commit%3D{commit(5)}&target=commit%3D{commit(6)}"


def csv_rows(text):
    return [row | {"updated_at": None} for row in csv.DictReader(io.StringIO(text))]


def json_rows(text):
    return [row | {"updated_at": None} for row in json.loads(text)]


class Command:
    """What a section's command prints."""

    def __init__(self, cli, site, section):
        [line] = [command_in(p) for p in section.findall("p") if words(p).startswith("From")]
        program, *self.words = shlex.split(line)
        assert program == "evaluation"
        self._cli, self._uri = cli, site.uri

    def __repr__(self):
        return shlex.join(self.words)

    @cached_property
    def as_json(self):
        return self.output("-f", "json")

    def output(self, *options):
        ran = self._cli(self.words[0], "--uri", self._uri, *options, *self.words[1:])
        assert ran.status == 0, (self, ran.err)
        return ran.out

    def for_people(self):
        """For each row, every pair of a heading and a cell that the command can show."""
        keys = [*json.loads(self.as_json)[0]]
        keys += ["branch"] * (
            "suite" in self.words[1:2]
        )  # It is printed only when it is asked for.
        text = self.output("-f", "markdown", "--columns", ",".join(keys))
        lines = [line for line in text.splitlines() if line.startswith("|")]
        headings, _, *rows = (
            [re.sub(r"\\(.)", r"\1", cell.strip()) for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
            for line in lines
        )
        return [set(zip(headings, row, strict=True)) for row in rows]


def shown_rows(section):
    """With the facts that stand once above the table, because all of its rows share them."""
    facts = [words(p).split(" · ") for p in section.findall("p[@class='quiet']")]
    shared = {tuple(fact.split(": ", 1)) for each in facts for fact in each}
    return [
        shared | {(at, words(cell)) for at, cell in row.items() if at not in ADDED_BY_THE_PAGE}
        for row in cells(section)
    ]


def assert_shows(rows, command, *, is_whole):
    unmatched = command.for_people()
    for row in rows:
        nearest = max(unmatched, key=lambda each: len(row & each))
        assert row - nearest == set(), command
        unmatched.remove(nearest)
    assert rows and not (is_whole and unmatched), command


def assert_holds(rows, expected, *, is_whole):
    assert rows == (expected if is_whole else [row for row in expected if row in rows]) != []


def sections_with_commands(page):
    """Those with a table. `show` is left out, since it prints an evaluation whole and not as a table."""
    for section in page.iter("section"):
        code = [command_in(p) for p in section.findall("p") if words(p).startswith("From")]
        if (
            code
            and section.find("footer") is not None
            and not code[0].startswith("evaluation show")
        ):
            yield section


def path_of(site, path):
    """With the id of resnet50's profile from the night on which it slowed."""
    with connect(site.uri) as store:
        [slowed] = store.find("resnet50", run_id="night-6", batch_size=8)
    return path.format(id=slowed.id)


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("/", "regressions improvements runs keys evaluations"),
        ("/?key=res*&batch_size=8&gpu=V100*&since=2026-01-02", "regressions runs keys evaluations"),
        ("/?run_id=night-11", "compare runs keys evaluations"),
        ("/series?id={id}", "regressions history series"),
        ("/series?id={id}&metric=flops&branch=main", "series"),
        ("/run?run_id=night-11", "runs compare latest evaluations"),
        ("/run?branch=fuse", "runs compare evaluations"),
        ("/compare?base=night-0&target=night-11&threshold=40%25&ignore=gpu", "compare"),
        *((f"{ACROSS}&by={by}", "compare") for by in ("layer", "kernel", "input")),
        ("/model?key=resnet50", "regressions best latest history evaluations model"),
        ("/model?model_name=gpt2", "latest history evaluations model"),
        ("/evaluation?id={id}", "model gpu headroom layer-types layers kernel-names"),
        ("/suites", "latest suite"),
        ("/suite?suite=timm&backend=triton&run_id=night-11", "models"),
    ],
)
def test_a_page_and_its_downloads_have_the_figures_of_its_commands(site_of, cli, path, names):
    path = path_of(site := site_of(team), path)
    sections = list(sections_with_commands(tree(site.get(path).text)))
    assert sorted(section.get("id") for section in sections) == sorted(names.split())
    for section in sections:
        name, command = section.get("id"), Command(cli, site, section)
        is_whole = (path.partition("?")[0], name) not in SOME_ROWS
        printed = {"csv": command.output("-f", "csv"), "json": command.as_json}
        for format, read in (("csv", csv_rows), ("json", json_rows)):
            [link] = [a for a in section.findall("footer//a") if a.text == format.upper()]
            download = site.get(link.get("href"))
            assert download.headers["content-disposition"].endswith(f'"{name}.{format}"')
            assert_holds(read(download.text), read(printed[format]), is_whole=is_whole)
        if section.get("class") != "download":
            rows = [row for each in every_page(site, path, name) for row in shown_rows(each)]
            assert_shows(rows, command, is_whole=is_whole)


def test_an_evaluations_facts_and_metrics_are_those_that_show_prints(site_of, cli):
    path = path_of(site := site_of(team), "/evaluation?id={id}")
    show = "show", path.partition("=")[2], "--uri", site.uri
    [facts] = shown_rows(next(every_page(site, path, "facts")))
    printed = [" ".join(line.split()) for line in cli(*show).out.splitlines()]
    assert len(facts) > 10 and {" ".join(fact) for fact in facts} <= set(printed)
    download = site.get(path, table="metrics", format="csv").text
    assert csv_rows(download) == csv_rows(cli(*show, "-f", "csv").out) != []


def live_addresses(site, views, start):
    """Follows each link of the report beside the same link of the dashboard."""
    found = {"view-0": f"/{start}", "view-1": f"/suites{start}", "view-2": f"/machines{start}"}
    for anchor in ("view-0", "view-1"):
        for section in views[anchor].iter("section"):
            pages = every_page(site, found[anchor], section.get("data-name"))
            live = [row for page in pages for row in cells(page)]
            for offline, online in zip(cells(section), live, strict=True):
                for label in offline.keys() & online.keys():
                    for link in offline[label].findall("a"):
                        found[link.get("href")[1:]] = online[label].find("a").get("href")
    return found


def test_the_report_and_its_downloads_have_the_figures_of_the_commands(site_of, cli):
    site = site_of(team)
    assert cli("report", "--since", "2026-01-02", "--uri", site.uri, "-o", "r.html").status == 0
    views = {each.get("id"): each for each in tree(Path("r.html").read_text()).iter("article")}
    addresses = live_addresses(site, views, "?since=2026-01-02")
    assert addresses.keys() == views.keys(), "Some view has no link to it."
    one_of_each_page = {
        path.removeprefix(".").partition("?")[0]: anchor for anchor, path in addresses.items()
    }
    assert len(one_of_each_page) == 8
    for page, anchor in one_of_each_page.items():
        for live in sections_with_commands(tree(site.get(addresses[anchor]).text)):
            if live.get("class") == "download" or (live.get("id") == "evaluations" and page != "/"):
                continue  # The report leaves these long lists out.
            name, command = live.get("id"), Command(cli, site, live)
            section = views[anchor].find(f"section[@data-name='{name}']")
            is_whole = (page, name) not in SOME_ROWS
            assert_shows(shown_rows(section), command, is_whole=is_whole)
            as_csv, as_json = (
                b64decode(link.get("href").partition(",")[2]).decode()
                for link in section.findall(".//a[@download]")
            )
            assert_holds(csv_rows(as_csv), csv_rows(command.output("-f", "csv")), is_whole=is_whole)
            rows = json_rows(as_json)
            whole = json_rows(command.as_json)
            expected = [{key: row[key] for key in rows[0]} for row in whole]
            assert_holds(rows, expected, is_whole=is_whole)


def untidy():
    odd = [
        run("m", [99.9], params={"n": 10}),
        run("m", [100], params={"n": 9}, framework="jax::0.10"),
        run(Model("m", "10"), [float("nan")], framework="jax::0.9"),
        run(Model("m", "9"), [float("inf")], accuracy="fail_accuracy"),
        *(
            run("M", metrics=[Metric(*metric)])
            for metric in (("size", 2, "GB"), ("size", 900, "MB"), ("size", 3, "ms"), ("top1", 0.5))
        ),
        run("m", metrics=[Metric("duration", 7, "cycles")]),
        run("m", metrics=[]),
    ]
    return [*population()[::17], *odd]


def test_the_evaluations_sort_as_the_list_command_does_by_every_column(site_of, cli):
    site, differing = site_of(untidy), []
    for key in (column.key for column in listing([]).view("full")):
        if key == "updated_at":  # It is the time of asking.
            continue
        for order in (key, f"-{key}"):
            listed = cli("list", f"--sort={order}", "--uri", site.uri, "-f", "json").json()
            rows = site.rows("evaluations", **{"sort.evaluations": order})
            differing += [order] * ([row["id"] for row in rows] != [row["id"] for row in listed])
    assert not differing, differing
