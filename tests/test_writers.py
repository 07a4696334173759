import csv
import io
import json
import math
import subprocess
import sys
from datetime import UTC, datetime

import attrs
import polars as pl
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

import writers
from writers import Column, Row, Table, WriteError
from writers.blocks import Block
from writers.display import quantity, shortened


@attrs.frozen
class Line(Row):
    name: str | None
    time: float | None = None
    ok: bool | None = None
    when: datetime | None = None

    columns = (
        Column("name", str),
        Column("time", float, "time (us)", unit="us"),
        Column("ok", bool),
        Column("when", datetime, extra=True),
    )


def table(*rows):
    return Table.of(Line.columns, rows)


def text(table, format):
    return writers.render(table, format).decode()


def test_header_and_row_come_from_the_columns():
    assert (Line.header(), Line("a", 1.5).row()) == (["name", "time (us)", "ok"], ["a", 1.5, None])


def test_csv_is_exact_and_disarms_formulas():
    rows = Line("=1+1", -0.1234567890123, True), Line('a,"b"', 15700.0, False), Line(None)
    assert text(table(*rows), "csv") == (
        'name,time (us),ok\r\n\'=1+1,-0.1234567890123,true\r\n"a,""b""",15700,false\r\n,,\r\n'
    )


@given(st.lists(st.text().map("a".__add__) | st.just("")))
def test_the_csv_module_reads_any_text_back(names):
    written = text(table(*map(Line, names)).select(["name"]), "csv")
    assert list(csv.reader(io.StringIO(written, newline="")))[1:] == [[name] for name in names]


def test_json_is_strict():
    when = datetime(2026, 1, 2, tzinfo=UTC)
    rows = table(Line("a", math.nan, True, when), Line("b", -math.inf))
    expected = [
        {"name": "a", "time": "NaN", "ok": True, "when": "2026-01-02T00:00:00Z"},
        {"name": "b", "time": "-Infinity", "ok": None, "when": None},
    ]
    assert json.loads(text(rows, "json")) == expected
    assert list(map(json.loads, text(rows, "jsonl").splitlines())) == expected
    assert json.loads(text(table(), "json")) == []


def test_parquet_columns_are_typed(tmp_path):
    writers.write(table(Line("a", 2), Line(None)), tmp_path / "t.parquet")
    read = pyarrow.parquet.read_table(tmp_path / "t.parquet")
    assert list(map(str, read.schema.types)) == [
        "string",
        "double",
        "bool",
        "timestamp[ms, tz=UTC]",
    ]
    assert read["time"].to_pylist() == [2.0, None]


def test_names_stay_text_on_screen_and_in_markdown():
    rows = table(Line("\x1b[31m[b]<i>|*a*\n@me", 1420))
    assert r"\x1b[31m[b]<i>|*a*\n@me  1.42 ms" in text(rows, "table")
    assert r"| \\x1b\[31m\[b\]\<i\>\|\*a\*\\n@<!---->me | 1.42 ms |" in text(rows, "markdown")


@pytest.mark.parametrize("width", [40, 80, 120])
@pytest.mark.parametrize("letter", "x模")
def test_the_table_fits_the_screen(monkeypatch, width, letter):
    monkeypatch.setenv("COLUMNS", str(width))
    lines = text(table(Line(letter * 200, 1, True), Line("b", 2, False)), "table").splitlines()
    assert max(map(cell_len, lines)) <= width


def test_units_are_scaled():
    shown = [
        quantity(15700, "GFLOPS"),
        quantity(999.7, "us"),
        quantity(0, "B"),
        quantity(-0.05, "+%"),
    ]
    assert shown == ["15.7 TFLOPS", "1 ms", "0 B", "-5.0%"]


def test_shortened_names_can_still_be_told_apart():
    names = [f"{'a' * 50}{tile}{'z' * 50}{n}{'z' * 50}" for tile in (64, 128) for n in (1, 2)]
    short = shortened(names, 30)
    assert len(set(short.values())) == 4
    assert max(map(len, short.values())) <= 30
    assert "128" in short[names[2]]


def test_sorting_puts_empty_cells_last():
    rows = table(Line("a"), Line("b", 1), Line("c", math.nan), Line("d", 2))
    assert [row.name for row in rows.sort(["-time"])] == ["d", "b", "a", "c"]


def test_a_filter_and_a_slice_keep_the_order_and_the_notes():
    rows = Table.of(Line.columns, map(Line, "abcd", (4, 3, 2, 1)), ["a note"]).sort("time")
    for picked, names in (
        (rows.filter(lambda row: row.time > 2), "ba"),
        (rows.filter(lambda row: False), ""),
        (rows.slice(), "dcba"),
        (rows.slice(1, 3), "cb"),
        (rows.slice(3, 99), "a"),
        (rows.slice(0, 0), ""),
        (rows.slice(1).filter(lambda row: row.name != "b").sort("name"), "ac"),
    ):
        assert [row["name"] for row in json.loads(text(picked, "json"))] == list(names)
        assert (len(picked), picked.notes) == (len(names), ["a note"])


def test_a_filter_and_a_slice_reach_across_the_blocks_of_a_columnar_table():
    frame = pl.DataFrame({"name": list("abcd"), "time": [4.0, 3.0, None, 1.0]})
    blocks = Table.of(Line.columns[:2], [Block(frame[:2]), Block(frame[2:])], is_columnar=True)
    assert text(blocks.slice(1, 3), "csv").splitlines() == ["name,time (us)", "b,3", "c,"]
    assert [row.name for row in blocks.filter(lambda row: row.time)] == list("abd")
    assert text(blocks.filter(lambda row: False), "csv").splitlines() == ["name,time (us)"]


def test_a_filter_and_a_slice_read_their_source_once():
    source = [Line("a"), Line("b")]
    live = Table(Line.columns, lambda keys, notes: source)
    held = live.slice(), live.filter(bool)
    source.clear()
    assert [[row.name for row in each] for each in (live, *held)] == [[], ["a", "b"], ["a", "b"]]


def _failing(keys, notes):
    yield from [Line("a")] * 1500
    raise OSError


@pytest.mark.parametrize("append", [False, True])
def test_a_failed_write_leaves_the_file_as_it_was(tmp_path, append):
    writers.write(table(Line("old")), path := tmp_path / "t.csv")
    before = path.read_bytes()
    with pytest.raises(OSError):
        writers.write(Table(Line.columns, _failing), path, append=append)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


@pytest.mark.parametrize(("name", "lines"), [("t.csv", 3), ("t.jsonl", 2)])
def test_appending_needs_the_same_columns(tmp_path, name, lines):
    for _ in range(2):
        writers.write(table(Line("a")), tmp_path / name, append=True)
    with pytest.raises(WriteError, match="other columns"):
        writers.write(table(Line("a")).select(["name"]), tmp_path / name, append=True)
    assert len((tmp_path / name).read_text().splitlines()) == lines


def test_a_closed_pipe_ends_quietly():
    script = (
        "from writers import *; write(Table.of([Column('real', int)], range(10**6)), format='csv')"
    )
    ran = subprocess.run(
        f'"{sys.executable}" -c "{script}" | head -1', shell=True, capture_output=True
    )
    assert (ran.stdout, ran.stderr) == (b"real\r\n", b"")


def test_another_package_adds_a_format(tmp_path, install_plugin):
    install_plugin(
        "evaluation.writers",
        "tally",
        "class Plugin:\n def write(self, table, out, *, header): out.write(b'|' * len(table.rows))",
    )
    writers.write(table(Line("a"), Line("b")), tmp_path / "t.tally")
    assert (tmp_path / "t.tally").read_text() == "||"
