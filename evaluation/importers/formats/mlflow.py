"""MLflow's runs as CSV: from `search_runs().to_csv()`, or the download in its web pages."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from evaluation.errors import InputError
from evaluation.importers import histories
from evaluation.importers.dates import time_of
from evaluation.importers.fields import direction_of, name_and_unit, on_gpus
from evaluation.importers.layouts import Layout
from evaluation.importers.sheet import Cells, Sheet, heading_key, is_missing, looks_numeric
from evaluation.importers.source import Source
from evaluation.model.evaluation import Evaluation
from evaluation.model.metric import Metric
from writers.display import counted

_SEARCH = Layout("MLflow's search_runs()", ("experiment_id", "run_id", "status", "start_time"))
_DOWNLOAD = Layout("MLflow's download", ("status", "run_id", "source_type", "source_name"))
# The download's own columns, under the names that search_runs() gives them.
_OF_DOWNLOAD = {"name": "tags.mlflow.runName", "source_name": "tags.mlflow.source.name"}
_OF_DOWNLOAD |= {"user": "tags.mlflow.user", "source_type": "", "duration": ""}
_OF_DOWNLOAD |= {key: key for key in ("run_id", "status", "start_time")}
# The params or tags that fill each field. The first that a run has wins.
_FIELDS = {
    "model": "model_name model model_id model_name_or_path benchmark",
    "framework": "framework",
    "batch_size": "batch_size",
    "gpu": "gpu_name gpu_model gpu_type",
    "commit": "git_commit git_sha commit commit_sha mlflow.source.git.commit",
    "branch": "git_branch branch mlflow.source.git.branch mlflow.gitbranchname",
}
_ANIMALS = (
    "ant ape asp auk bass bat bear bee bird boar bug calf carp cat chimp cod colt conch cow crab "
    "crane croc crow cub deer doe dog dolphin donkey dove duck eel elk fawn finch fish flea fly foal "
    "fowl fox frog gnat gnu goat goose grouse grub gull hare hawk hen hog horse hound jay kit kite "
    "koi lamb lark loon lynx mare midge mink mole moose moth mouse mule newt owl ox panda penguin "
    "perch pig pug quail ram rat ray robin roo rook seal shad shark sheep shoat shrew shrike shrimp "
    "skink skunk sloth slug smelt snail snake snipe sow sponge squid squirrel stag steed stoat stork "
    "swan tern toad trout turtle vole wasp whale wolf worm wren yak zebra"
)
# What is new in each run's name, and would leave it without a history: a name that MLflow made
# up, a date, a commit, or a counter.
_OF_ONE_RUN = re.compile(
    rf"^[a-z]+-(?:{_ANIMALS.replace(' ', '|')})-\d{{1,4}}$"
    r"|(?<![^\W_])(?:20\d\d-?[01]\d-?[0-3]\d(?:[-_T ]\d\d(?:[-_:]?\d\d){1,2})?"
    r"|(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,40}|1\d{9}"
    r"|(?i:run|build|job|ci)[-_ #]*\d+(?!-\d\d)|(?i:nightly)(?:[-_ #]*\d{1,6}(?!-\d\d))?)(?![^\W_])"
)


def recognizes(source: Source) -> bool:
    if _SEARCH.recognizes(source):
        keys = _SEARCH.sheet(source).headings
        return any(key.startswith(("metrics.", "params.", "tags.mlflow.")) for key in keys)
    return _DOWNLOAD.recognizes(source)


def read(source: Source) -> Iterator[Evaluation]:
    """One benchmark in two experiments may differ in anything that was not logged, such as its GPU."""
    runs, experiments = list(_runs(source)), defaultdict[object, set[str | None]](set)
    for experiment, run in runs:
        experiments[run.key, run.batch_size, run.params].add(experiment)
    for experiment, run in runs:
        if len(experiments[run.key, run.batch_size, run.params]) > 1:
            run = run.replace(id=run.id, params={**run.params, "experiment_id": experiment})
        yield run
    if any(len(each) > 1 for each in experiments.values()):
        source.notes.append(
            "A benchmark that is in several experiments has the param experiment_id. "
            "--ignore experiment_id joins its histories."
        )


def _runs(source: Source) -> Iterator[tuple[str | None, Evaluation]]:
    """Each with the id of its experiment."""
    is_download = _DOWNLOAD.recognizes(source)
    sheet = (_DOWNLOAD if is_download else _SEARCH).sheet(source)
    # MLflow tells `N` from `n`, so only the very same heading is a repeat.
    written = Counter(sheet.written)
    sheet.repeats = {k: n for k, n in sheet.repeats.items() if written[sheet.headings[k]] > 1}
    headings = _of_download(sheet) if is_download else sheet.headings
    columns: dict[str, dict[str, str]] = {"metrics": {}, "params": {}, "tags": {}}
    for key, heading in headings.items():
        kind, _, name = heading.partition(".")
        columns.get(kind.lower(), {})[key] = name
    if not columns["metrics"]:
        raise InputError("it has no column of metrics; search_runs() heads each with 'metrics.'")
    names = {heading_key(name) for kind in ("params", "tags") for name in columns[kind].values()}
    branch = None if names & {*_FIELDS["branch"].split()} else histories.main_branch(source)
    figures, left_out = _figures(columns["metrics"]), Counter[str]()
    for row in sheet:
        status = row["status"].upper()
        if status in ("RUNNING", "SCHEDULED"):  # A later export will have its final figures.
            left_out["had not finished"] += 1
            continue
        if status not in ("FINISHED", "FAILED", "KILLED"):
            raise InputError(f"{row['status']!r} is not the status of an MLflow run")
        metrics = [
            Metric(name, number, unit, better)
            for key, (name, unit, better) in figures.items()
            if (number := sheet.number(row[key], key)) is not None
        ]
        if status == "FINISHED" and not metrics:
            left_out["logged no metric"] += 1
            continue
        yield (
            row.get("experiment_id"),
            source.evaluation(
                id=histories.id_of("mlflow", row["run_id"]),
                run_id=row["run_id"],
                created_at=time_of(row.get("start_time")),
                metrics=metrics,
                status="ok" if status == "FINISHED" else "failed",
                message=None if status == "FINISHED" else f"the run's status is {status}",
                **_labels(row, columns, branch),
            ),
        )
    for cause, count in left_out.items():
        source.notes.append(f"Left out {counted(count, 'run')} that {cause}.")


def _of_download(sheet: Sheet) -> dict[str, str]:
    """It has params, then metrics, then tags, and does not say where each kind ends."""
    rows, headings, kind = list(sheet), {}, "params"
    for key, heading in sheet.headings.items():
        if key in _OF_DOWNLOAD:
            headings[key] = _OF_DOWNLOAD[key]
            continue
        is_numeric = all(is_missing(row[key]) or looks_numeric(row[key]) for row in rows)
        if kind == "params" and is_numeric and direction_of(*name_and_unit(heading)):
            kind = "metrics"
            sheet.source.notes.append(
                f"The columns before {heading!r} were read as params, and numbers from there on as "
                "metrics. The CSV of search_runs() says which is which."
            )
        elif kind == "metrics" and not is_numeric:
            kind = "tags"
        headings[key] = f"{kind}.{heading}"
    return headings


def _figures(columns: dict[str, str]) -> dict[str, tuple[str, str, Any]]:
    """Each column's metric, unit and direction."""
    split = {key: name_and_unit(heading) for key, heading in columns.items()}
    uses = Counter(name for name, _ in split.values())
    return {
        # MLflow's own readings of the host say nothing about the code.
        key: (
            name if uses[name] == 1 else columns[key],
            unit,
            "unknown" if name.startswith("system/") else direction_of(name, unit),
        )
        for key, (name, unit) in split.items()
    }


def _labels(row: Cells, columns: dict[str, dict[str, str]], branch: str | None) -> dict[str, Any]:
    params, tags = (
        {name: row[key] for key, name in columns[kind].items() if row[key]}
        for kind in ("params", "tags")
    )
    places = {heading_key(name): (pairs, name) for pairs in (tags, params) for name in pairs}

    def take(names: str) -> str | None:
        found = next((places[name] for name in names.split() if name in places), None)
        return found[0].pop(found[1]) if found else None

    fields = {field: take(names) for field, names in _FIELDS.items()}
    user = re.escape(take("mlflow.user") or "")
    # "root" and "runner" are nobody's names, and are common words besides.
    is_person = user not in ("", "root", "runner", "ubuntu", "ci", "admin", "user", "unknown")

    def cleaned(name: str, value: str) -> str | None:
        kept = histories.setting(name, value)
        return (
            re.sub(rf"(?i)(?<![a-z]){user}(?![a-z])", "***", kept) if kept and is_person else kept
        )

    run_name = _OF_ONE_RUN.sub("", take("mlflow.runname") or "").strip("-_ .@/:#")
    script = re.split(r"[/\\]", take("mlflow.source.name") or "")[-1]
    model = fields["model"] or run_name or script or f"experiment {row.get('experiment_id', '')}"
    if run_name not in ("", model):
        params["run_name"] = run_name
    if batch_size := re.fullmatch(r"(\d+)(\.0)?", fields["batch_size"] or ""):
        fields["batch_size"] = None
    elif fields["batch_size"]:
        params["batch_size"] = fields["batch_size"]
    return on_gpus([fields["gpu"]] if fields["gpu"] else []) | {
        "model": cleaned("model", model.strip()),
        "framework": fields["framework"] or "mlflow",
        "batch_size": batch_size and int(batch_size[1]),
        "commit": fields["commit"],
        "branch": cleaned("branch", fields["branch"]) if fields["branch"] else branch,
        "params": {name: cleaned(name, value) for name, value in params.items()},
        # MLflow's own tags hold users, paths, addresses of repositories and free text.
        "tags": {
            name: cleaned(name, value)
            for name, value in tags.items()
            if not re.search(r"^mlflow\.|message|url|repo|note|description", name, re.IGNORECASE)
        },
    }
