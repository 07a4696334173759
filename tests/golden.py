"""A team's untidy results, and the tables that release 0.1.0 made of them.

`python tests/golden.py FILE` writes the tables of whichever release it imports.
"""

import gzip
import json
import math
import random
import sys
from datetime import timedelta
from pathlib import Path

from samples import FIXTURES, START, V100

import evaluation
import writers
from evaluation import Evaluation, Framework, Metric, Model, Reported, TraceRecorder
from machine import Gpu, Machine

GOLDEN = FIXTURES / "tables-0.1.0.json.gz"
T4 = Machine(hostname="n2", architecture="arm64", cpu_name="Xeon", gpus=[Gpu("Tesla T4")] * 2)

SUMMARIES = [
    *((kind, {}) for kind in ("base", "model", "accuracy", "metrics", "suite", "runs")),
    *((kind, {}) for kind in ("regressions", "history", "layers", "layer-types", "kernels")),
    *((kind, {}) for kind in ("kernel-names", "gpu", "traces", "tuning", "headroom")),
    ("series", {}),
    ("model", {"ignore": ["commit", "run_id", "hardware"]}),
    ("metrics", {"ignore": ["commit", "run_id", "dtype"]}),
    ("accuracy", {"ignore": ["framework"]}),
    ("suite", {"by": "week", "all_backends": True}),
    ("suite", {"part": "latest"}),
    ("suite", {"part": "models", "backend": "cudagraphs"}),
    ("history", {"threshold": "2%", "ignore": ["gpu"]}),
    ("regressions", {"threshold": "1%"}),
    ("traces", {"part": "frequent"}),
    ("tuning", {"knob": "dtype", "auto": "fp16"}),
]
COMPARISONS = [
    ((0, 1), (1, 2), {}),
    ((4, 5), (11, 12), {"threshold": "1 ms"}),
    ((0, 1), (11, 12), {"by": "kernel"}),
    ((0, 1), (11, 12), {"by": "layer"}),
]


def population(seed=0):
    chance, made = random.Random(seed), []

    def add(night, model, framework, **fields):
        labels = {"machine": V100, "gpus": [0], "run_id": f"night-{night}", "branch": "main"}
        labels["commit"] = None if night == 3 else f"{night // 2 * 2654435761 % 2**32:08x}" * 5
        time = START + timedelta(days=night, seconds=len(made) // 2)
        made.append(
            Evaluation(model, framework, id=f"e{len(made):04}", created_at=time, **labels | fields)
        )

    def timings(ms, work):
        samples = [ms * chance.uniform(0.97, 1.03) for _ in range(chance.choice([1, 2, 6, 30]))]
        spread = Reported(count=50, mean=ms, stddev=ms / 9)
        duration = chance.choice(
            [
                *[Metric("duration", samples, "ms")] * 5,
                Metric("duration", [round(each / 1000, 4) for each in samples], "s"),
                Metric("duration", [*samples, math.nan, math.inf], "ms"),
                Metric("duration", unit="ms", reported=spread),
            ]
        )
        others = [
            *(Metric("flops", work, "GFLOP"), Metric("bytes", 3e7)),
            Metric("peak_memory", chance.choice([1, 1, 1.2]), "GB"),
            chance.choice([Metric("=odd", 3, "cycles", "unknown"), Metric("=odd", math.nan, "ms")]),
            Metric("throughput", 6000 / ms, "req/min"),
        ]
        return [duration, *(each for each in others if chance.random() < 0.8)]

    for night in range(12):
        for model, batch, dtype in (
            (model, batch, dtype)
            for model in (Model("resnet50", "1.5"), Model('=a,"b"/é'))
            for batch in (1, 8)
            for dtype in ("fp16", "fp32")
        ):
            ms = batch * (2 if dtype == "fp32" else 1) * (1.3 if night > 6 and batch > 1 else 1)
            framework = Framework("pytorch", "2.4" if night < 8 else "2.5")
            for machine, gpus in ((V100, [0]), (T4, [0, 1]), (T4, []))[: chance.randint(1, 3)]:
                where = {"machine": machine, "gpus": gpus, "params": {"dtype": dtype}}
                for _ in range(chance.choice([1, 1, 2])):
                    measured = {"metrics": timings(ms, 4 * batch), "tags": {"n": night}}
                    add(night, model, framework, batch_size=batch, **where, **measured)
        for batch in (2, 4):
            if chance.random() < 0.3:
                add(
                    night, "flaky", "pytorch", batch_size=chance.choice([batch, 0]), status="failed"
                )
            elif chance.random() < 0.8:
                add(night, "flaky", "pytorch", batch_size=batch, metrics=timings(batch, 1))
        for size, dataset in enumerate(("imagenet", "cifar")):
            top = [Metric("top1", chance.choice([76, 74, 140]), "%"), Metric("top5", 0.93)]
            add(
                night,
                "vit",
                "jax",
                batch_size=size,
                dataset=dataset,
                metrics=top[: chance.randint(1, 2)],
            )
        for backend in ("inductor", "eager", "aot_eager"):
            for model in ("bert", "gpt2", "t5"):
                labels = {"suite": "huggingface", "params": {"backend": backend}}
                verdict = chance.choice(["pass"] * 4 + ["fail_accuracy", "pass_due_to_skip"])
                if night != 5:
                    compiling = [Metric("compilation_latency", 99, "s")]
                    add(night, model, "pytorch", accuracy=verdict, metrics=compiling, **labels)
                figures = [
                    Metric("speedup", chance.uniform(1, 2)),
                    Metric("abs_latency", chance.uniform(5, 6), "ms"),
                    Metric("compilation_latency", chance.uniform(20, 50), "s"),
                    Metric("compression_ratio", 0.8, better="unknown"),
                ]
                if chance.random() < 0.1:
                    add(night, model, "pytorch", status="skipped", message="too large", **labels)
                elif night != 6:
                    add(night, model, "pytorch", batch_size=4, metrics=figures, **labels)
    for night, file in ((0, "cnn.json.gz"), (11, "transformer.json.gz")):
        add(night, "profiled", "pytorch", profile=FIXTURES / file)
        kernels = [
            evaluation.Span("kernel", name, 0, 10 + night * n) for n, name in enumerate("abc")
        ]
        add(night, "kernels", "cuda", profile=evaluation.Profile(kernels))
    recorder = TraceRecorder()
    recorder.executed("%0 = add", "sync", 1e-5, 2e-3)
    add(2, "traced", "lazy", profile=recorder.profile())
    ranks = [Metric("duration", 2, "ms"), Metric("rank", 3), Metric("candidates", 12)]
    best = {"best_config": "A<1>", "best_value": "4", "auto_value": "8"}
    add(2, "split-k", "ck", metrics=ranks, tags=best, params={"problem": "7"})
    return made


def nights(made, span):
    return [each for each in made if span[0] <= (each.created_at - START).days < span[1]]


def written(table):
    rows = json.loads(writers.render(table, "json"))
    rows = [{key: cell for key, cell in row.items() if key != "updated_at"} for row in rows]
    return {"rows": rows, "notes": table.notes, "csv": writers.render(table, "csv").decode()}


def tables(made):
    """That release learned no noise from a history, so tables that do are not compared with it.

    Nor had it a headroom or a series summary.
    """
    for kind, options in SUMMARIES:
        if kind not in ("regressions", "history", "headroom", "series"):
            yield f"{kind} {options}", evaluation.summarize(kind, made, **options)
    for base, target, options in COMPARISONS:
        sides = nights(made, base), nights(made, target)
        yield f"compare {base} {target} {options}", evaluation.compare(*sides, **options)


if __name__ == "__main__":
    made = population(*map(int, sys.argv[2:]))
    everything = {name: written(table) for name, table in tables(made)}
    Path(sys.argv[1]).write_bytes(gzip.compress(json.dumps(everything).encode(), mtime=0))
