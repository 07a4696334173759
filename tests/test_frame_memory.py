"""A frame reads its packed parts as seldom as it can, and holds what it read only once."""

import io

import polars as pl
import pytest

from evaluation import Evaluation, Metric
from evaluation.frames.frame import Frame
from evaluation.frames.parts import PackedPart, packed, part_of
from evaluation.model.forms.documents import to_document

COLUMNS = ("metric", "unit", "better", "value")
STORED = [
    ("duration", "ms", "lower", 1.0),
    ("speed", "inputs/s", "higher", 2.0),
    ("thing", "", None, 3.0),
    ("duration", "us", "lower", 4.0),
]


@pytest.fixture
def frame():
    """Each part has texts of its own, and the third is not packed."""
    evaluations = (
        Evaluation(f"model-{at}", metrics=[Metric(name, value, unit, better=better)])
        for at, (name, unit, better, value) in enumerate(STORED)
    )
    parts = [part_of([[to_document(each)]]) for each in evaluations]
    mixed = [p if at == 2 else PackedPart(io.BytesIO(packed(p))) for at, p in enumerate(parts)]
    return Frame(mixed, lambda _: {})


def test_parts_that_are_read_together_keep_their_own_texts(frame):
    assert frame.metrics(frame.numbers, COLUMNS).drop("row").rows() == STORED
    assert frame.label("model_name").to_list() == [f"model-{at}" for at in range(4)]


def test_narrower_frames_share_the_metrics_until_they_are_released(frame, monkeypatch):
    first, second = (frame.only(pl.Series(each, dtype=pl.UInt32)) for each in ([0, 3], [1, 3]))
    first.metrics(first.numbers, COLUMNS)
    read, compressed = [], PackedPart.compressed
    monkeypatch.setattr(
        PackedPart, "compressed", lambda part, name: read.append(name) or compressed(part, name)
    )
    assert second.metrics(second.numbers, COLUMNS).drop("row").rows() == STORED[1::2]
    assert read == []
    frame.stored_metrics.release()
    assert second.metrics(second.numbers, COLUMNS).drop("row").rows() == STORED[1::2]
    assert "metrics/value" in read


def test_two_frames_in_one_answer_in_the_order_asked_without_reading_again(frame, monkeypatch):
    frame.metrics(frame.numbers, COLUMNS), frame.label("model_name")
    both = frame.followed_by(frame.only(frame.numbers[:2]))
    monkeypatch.delattr(PackedPart, "compressed")
    numbers = pl.Series([5, 0, 7, 2], dtype=pl.UInt32)
    found = both.stored_metrics.of(numbers, COLUMNS, None)
    assert found.rows() == [(row, *STORED[at]) for row, at in enumerate([1, 0, 3, 2])]
    names = both.label("model_name", pl.Series([5, None, 0], dtype=pl.UInt32))
    assert names.to_list() == ["model-1", None, "model-0"]
