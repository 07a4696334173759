"""MLPerf LoadGen's summary."""

import re
from collections.abc import Iterator
from itertools import pairwise

from evaluation.errors import InputError
from evaluation.importers.source import Source
from evaluation.model.evaluation import Evaluation
from evaluation.model.metric import Metric, Reported

_TITLE = "MLPerf Results Summary"
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_LATENCY = re.compile(r"(min|max|mean|[\d.]+ percentile) (.+) \(ns\)").fullmatch
_HEADLINE = re.compile(r"[\d.]+th percentile latency \(ns\)").fullmatch
_STATISTICS = {"min": "min", "max": "max", "mean": "mean", "50.00 percentile": "median"} | {
    "90.00 percentile": "p90",
    "99.00 percentile": "p99",
}
# Whichever comes first in a summary is its headline.
_SAMPLE_RATES = (
    "samples per second",
    "completed samples per second",
    "scheduled samples per second",
)
_TOKEN_RATES = ("tokens per second", "completed tokens per second")
# For models such as GPT-J, LoadGen multiplies the samples by a fixed number of tokens.
_INFERRED_TOKEN_RATES = tuple(f"{label} (inferred)" for label in _TOKEN_RATES)


def recognizes(source: Source) -> bool:
    is_stub = re.match(r"\s*(No|\d+) warnings? encountered", source.head)
    return bool(_TITLE in source.head or is_stub or "accelerator_model_name" in source.first)


def read(source: Source) -> Iterator[Evaluation]:
    if source.is_json:
        raise InputError("it describes an MLPerf system and holds no result; pass its GPU as --gpu")
    if (summaries := source.text.count(_TITLE)) > 1:
        raise InputError(f"it holds {summaries} MLPerf summaries; import each from its own file")
    facts: dict[str, str] = {}
    latencies: dict[str, dict[str, float]] = {}
    per_sample = False
    for line in source.lines():
        label, _, value = (" ".join(part.split()) for part in _COLOUR.sub("", line).partition(":"))
        if (label := label.lower()) == "test parameters used":
            break
        per_sample |= label == "per-sample latency"  # Its labels repeat those of the queries.
        if (latency := _LATENCY(label)) and latency[1] in _STATISTICS:
            name = "sample_latency" if per_sample else _latency_name(latency[2])
            latencies.setdefault(name, {})[_STATISTICS[latency[1]]] = _number(label, value)
        elif _HEADLINE(label):
            latencies.setdefault("duration", {})["value"] = _number(label, value)
        else:
            facts.setdefault(label, value)
    source.place = ""
    if "result is" not in facts:
        raise InputError("it holds no result, as is usual for the summary of an accuracy run")
    scenario, valid = facts["scenario"].replace(" ", ""), facts["result is"] == "VALID"
    failed_conditions = [
        label for label, value in facts.items() if label.endswith("satisfied") and value == "NO"
    ]
    yield source.evaluation(
        _benchmark(source, scenario) or facts.get("sut name") or "unnamed",
        "mlperf",
        metrics=_metrics(scenario, facts, latencies),
        params={"scenario": scenario},
        tags={"sut": facts.get("sut name") or None},
        status="ok" if valid else "failed",
        message=None if valid else "; not ".join([facts["result is"], *failed_conditions]),
    )


def _number(label: str, value: str) -> float:
    try:
        return float(value)
    except ValueError:
        raise InputError(f"{value!r} after {label!r} is not a number") from None


def _latency_name(label: str) -> str:
    return "ttft" if "first token" in label else "tpot" if "output token" in label else "duration"


def _benchmark(source: Source, scenario: str) -> str | None:
    """The summary does not name it, but a submission's folders do: `resnet50/Offline/...`."""
    pairs = pairwise(source.path.parent.parts)
    return next((name for name, inner in pairs if inner.lower() == scenario.lower()), None)


def _metrics(
    scenario: str, facts: dict[str, str], latencies: dict[str, dict[str, float]]
) -> Iterator[Metric]:
    counts_tokens = any(label in facts for label in _TOKEN_RATES)
    for name, labels, unit in (
        ("throughput", _SAMPLE_RATES, "samples/s"),
        ("token_throughput", _TOKEN_RATES if counts_tokens else _INFERRED_TOKEN_RATES, "tokens/s"),
        ("samples_per_query", ["samples per query"], ""),
    ):
        if found := [fact for fact in facts.items() if fact[0] in labels]:
            yield Metric(name, _number(*found[0]), unit, "higher")
    for name, statistics in latencies.items():
        # Offline, every sample is queued at once, so its latency is the length of the test.
        queued = scenario == "Offline"
        name = "sample_latency" if queued and name == "duration" else name
        yield Metric(name, (), "ns", "unknown" if queued else None, reported=Reported(**statistics))
