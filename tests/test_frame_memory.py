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
