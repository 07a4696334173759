"""Which evaluations measure the same thing, and which belong to one run."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import polars as pl

from evaluation.frames.columns import newest_alike
from evaluation.frames.frame import Frame
from evaluation.model.evaluation import IMPORTED_RUN
from evaluation.model.hashes import expansions
from evaluation.model.keys import key_name
from evaluation.model.values import Pairs
from writers.blocks import entry_of, parsed, without_entry
from writers.distinct import Distinct, mapped

SERIES = (
    *("model_name", "model_version", "framework_name", "batch_size", "params"),
    *("suite", "dataset", "trace_level", "cpu", "gpu"),
)
"""Evaluations that agree in these are one series. Hosts never count: runners are renamed often."""
SETUP = ("framework_version", "hostname", "arch")
"""Summaries of current results also split a series by these. Histories continue across them."""

Ignored = str | Iterable[str]

_OTHER_NAMES = {
    "framework": ("framework_name", "framework_version"),
    "hardware": ("hostname", "arch", "cpu", "working_cpu", "gpu"),
    "host_name": ("hostname",),
    **dict.fromkeys(("cpu", "cpu_name"), ("cpu", "working_cpu")),
    "gpu_name": ("gpu",),
}


class Grouping:
    """Groups a frame's evaluations into series. `ignore` names labels or params to disregard."""

    def __init__(self, frame: Frame, ignore: Ignored = ()) -> None:
        self.frame = frame
        self.ignored: set[str] = set()
        self._ignored_params: set[str] = set()
        for name in [ignore] if isinstance(ignore, str) else ignore:
            label = name.replace("-", "_")
            if label in (*SERIES, *SETUP, *_OTHER_NAMES, "commit", "run_id", "branch"):
                self.ignored.update(_OTHER_NAMES.get(label, [label]))
            else:
                self._ignored_params.add(name.removeprefix("params.").removeprefix("param."))

    def labels(self, numbers: pl.Series, names: Iterable[str] = SERIES) -> pl.DataFrame:
        """The named labels of these evaluations, without the ignored ones."""
        ignored = self.ignored | {f"params.{name}" for name in self._ignored_params}
        kept = {name: self._label(name, numbers) for name in names if name not in ignored}
        if "params" in kept and self._ignored_params:
            kept["params"] = without_entry(kept["params"], *self._ignored_params)
        return pl.DataFrame({"evaluation": numbers} | kept)

    def _label(self, name: str, numbers: pl.Series) -> pl.Series:
        if not name.startswith("params."):
            return self.frame.label(name, numbers)
        return entry_of(self.frame.label("params", numbers), name.removeprefix("params."))

    def groups(
        self, numbers: pl.Series, *also: str | pl.Series, without: Collection[str] = ()
    ) -> pl.Series:
        """Identifies each evaluation's series by the number of its newest evaluation among these.

        `also` adds labels to split by, and `without` removes some.
        """
        names = [name for name in (*SERIES, *also) if isinstance(name, str) and name not in without]
        labels = self.labels(numbers, names).hstack([c for c in also if isinstance(c, pl.Series)])
        left_out = [name.removeprefix("params.") for name in without if name.startswith("params.")]
        if left_out and "params" in labels:
            labels = labels.with_columns(params=without_entry(labels["params"], *left_out))
        # Most labels are the same throughout, and grouping by them would only take time and memory.
        varying = (each.name for each in labels.drop("evaluation") if _varies(each))
        return labels.select(newest_alike(*varying)).to_series()

    def versions(self, numbers: pl.Series) -> pl.Series:
        """Each evaluation's commit, or its run if it has none. Uncommitted changes count separately."""
        if "commit" in self.ignored:
            return pl.repeat(None, len(numbers), dtype=pl.Categorical, eager=True).alias("version")
        labels = self.labels(numbers, ("commit", "run_id", "uncommitted"))
        labels = labels.with_columns(full_hashes(labels["commit"]))
        version = pl.coalesce(labels.columns[1:-1])
        if labels["uncommitted"].count():
            edited = pl.concat_str(version, "uncommitted", separator="+").cast(pl.Categorical)
            version = pl.coalesce(edited, version)
        return labels.select(version=version).to_series()

    def repeats(self, numbers: pl.Series) -> tuple[pl.DataFrame, pl.Series]:
        """Each `evaluation` with its `group`, and each group's newest evaluation.

        A group is one series, setup and version. Groups are numbered in order of key, batch size
        and params, and then newest first.
        """
        newest = self.groups(numbers, *SETUP, self.versions(numbers))
        rows = pl.DataFrame({"evaluation": numbers, "newest": newest}).sort(
            key_order(self.frame, newest),
            self.frame.label("batch_size", newest).fill_null(0),
            params_order(self.frame.label("params", newest)),
            "newest",
        )
        groups = rows.select("evaluation", group=pl.col("newest").rle_id())
        return groups, rows["newest"].unique(maintain_order=True)

    def complaints(self) -> list[str]:
        """A note for each ignored param that no evaluation has, which is probably a typing error."""
        unknown = set(self._ignored_params)
        for params in self.frame.label("params", self.frame.numbers).unique() if unknown else ():
            unknown.difference_update(parsed(params))
        known = f"it is no param, nor one of {', '.join((*SERIES, *SETUP))}"
        return [f"Cannot ignore {name!r}: {known}." for name in sorted(unknown)]

    def names(self, series: pl.Series) -> pl.Series:
        """A name for each series: its model, plus the labels that differ among that model's series."""
        labels = self.labels(series.unique(maintain_order=True))
        model = "model" if "model_version" in labels else "model_name"
        labels = self.frame.labelled(labels, model, "gpu_shown")
        names = dict(labels["evaluation", model].iter_rows())
        described: dict[str, dict[int, dict[str, object]]] = {}
        for row in labels.filter(pl.col(model).is_duplicated()).iter_rows(named=True):
            described.setdefault(row[model], {})[row["evaluation"]] = _facts(row)
        for alike in described.values():
            holders = Counter(fact for facts in alike.values() for fact in facts.items())
            keys = dict.fromkeys(key for (key, _), count in holders.items() if count < len(alike))
            for number, facts in alike.items():
                names[number] += "".join(f" {key}={facts[key]}" for key in keys if key in facts)
        return pl.Series("name", list(map(names.get, series)), pl.String)


def _varies(column: pl.Series) -> bool:
    return column.ne_missing(column[:1]).any()


def _facts(labels: dict[str, Any]) -> dict[str, object]:
    facts = {
        "framework": labels.get("framework_name"),
        "suite": labels.get("suite"),
        "dataset": labels.get("dataset"),
        "batch": labels.get("batch_size"),
        **parsed(labels.get("params", "{}")),
        "trace": None if labels.get("trace_level") == "NO_TRACE" else labels.get("trace_level"),
        "gpu": labels["gpu_shown"] if "gpu" in labels else None,
        "cpu": labels.get("cpu"),
    }
    return {key: fact for key, fact in facts.items() if fact not in (None, "")}


def runs(frame: Frame, numbers: pl.Series) -> pl.Series:
    """Identifies each evaluation's run, so that one process's samples don't count as independent."""
    names = "run_id", "commit", "uncommitted"
    labels = frame.labelled(numbers.to_frame("evaluation"), *names, "created_at")
    # Files imported together get one run id, yet each came from a process of its own.
    is_imported = mapped(labels["run_id"], lambda run: run.startswith(IMPORTED_RUN), pl.Boolean)
    alone = pl.when(pl.col("run_id").is_null()).then(pl.col("evaluation").cast(pl.Int64))
    process = pl.when(is_imported).then(pl.col("created_at").dt.epoch("ms")).otherwise(alone)
    return labels.with_columns(process=process).select(run=newest_alike(*names, "process"))["run"]


def full_hashes(commits: pl.Series) -> pl.Series:
    """These commits, with each short hash written out if the hash that it starts is among them."""
    longer = expansions(commits.unique().drop_nulls().to_list())
    return mapped(commits, lambda commit: longer.get(commit, commit)) if longer else commits


def key_order(frame: Frame, numbers: pl.Series) -> pl.Series:
    keys = [(key_name(*parts), parts) for parts in frame.keys.values]
    return _ranks(keys).gather(frame.keys.places.gather(numbers)).alias("key_order")


def params_order(params: pl.Series) -> pl.Series:
    distinct = Distinct(params)
    ranks = _ranks([str(Pairs(parsed(text))) for text in distinct.values])
    return ranks.gather(distinct.places).alias("params_order")


def _ranks(values: Sequence[Any]) -> pl.Series:
    return pl.Series(sorted(range(len(values)), key=values.__getitem__), dtype=pl.UInt32).arg_sort()
