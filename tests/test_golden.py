"""Every table is what release 0.1.0 gave, and the same from a store as from a list."""

import csv
import gzip
import io
import json
from contextlib import suppress

import pytest
from golden import GOLDEN, SUMMARIES, population, tables, written

import evaluation
from evaluation.summaries import SUMMARIES as KINDS
from evaluation.summaries.profiles.work import WORK_COLUMNS


def _cells(text):
    def cell(text):
        with suppress(ValueError):
            return float(text)
        return text

    return [list(map(cell, row)) for row in csv.reader(io.StringIO(text))]


def differences(old, new):
    """Columns may have been added at the end, and sums may round otherwise."""

    def close(before, after):
        is_figure = isinstance(before, float) and isinstance(after, int | float)
        return before == after or (is_figure and after == pytest.approx(before, 1e-9, 1e-12))

    if len(old["rows"]) != len(new["rows"]):
        return [("rows", len(old["rows"]), len(new["rows"]))]
    rows, lines = zip(old["rows"], new["rows"], strict=True), map(_cells, (old["csv"], new["csv"]))
    notes = [
        note.replace("0 to 100%", '0 to 1 (a percentage needs the unit "%")')
        for note in new["notes"]
        if not note.startswith("The base has")
    ]
    return [
        *(("notes", old["notes"], notes),) * (sorted(old["notes"]) != sorted(notes)),
        *(
            (number, key, cell, after[key])
            for number, (before, after) in enumerate(rows)
            for key, cell in before.items()
            if not close(cell, after[key])
        ),
        *(
            ("csv", before, after)
            for before, after in zip(*lines, strict=True)
            if len(after) < len(before) or not all(map(close, before, after))
        ),
    ]


def without_work(table):
    """That release knew the work of only products, convolutions and attention, and said so."""
    work = {column.key for column in WORK_COLUMNS}
    rows = [{key: cell for key, cell in row.items() if key not in work} for row in table["rows"]]
    notes = [note for note in table["notes"] if note.startswith("Left out")]
    return {"rows": rows, "notes": notes, "csv": table["csv"].partition("\n")[0]}


def without_ids_of_failed_models(table):
    """That release gave a failed model's newest evaluation, even if another was the one to fail."""
    rows = [row | {"id": None} if row.get("result") == "failed" else row for row in table["rows"]]
    return table | {"rows": rows}


def test_every_table_is_that_of_the_first_release():
    golden = json.loads(gzip.decompress(GOLDEN.read_bytes()))
    assert {kind for kind, _ in SUMMARIES} == KINDS.keys()
    assert all(table["rows"] for table in golden.values())
    found = {}
    for name, table in tables(population()):
        pair = map(without_ids_of_failed_models, (golden[name], written(table)))
        has_new_work = table.kind in ("layers", "layer-types", "gpu")
        found[name] = differences(*(map(without_work, pair) if has_new_work else pair))
    assert {name: each[:3] for name, each in found.items() if each} == {}


@pytest.mark.parametrize("filters", [{}, {"limit": 300}, {"branch": "main", "gpu": "V100*"}])
def test_a_store_and_a_list_give_the_same_summary(store, filters):
    store.record_many(population())
    found = store.find(**filters)
    for kind, options in SUMMARIES:
        stored, plain = (
            evaluation.summarize(kind, each, **options) for each in (found, list(found))
        )
        assert written(stored) == written(plain), kind
