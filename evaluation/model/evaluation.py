"""One immutable measurement of one model.

Each field is declared once, in the class. The stored document, the portable form and the duplicate
check follow from that. A field of plain text needs only a line such as `suite: str | None = None`.
"""

import os
import socket
import time
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from types import EllipsisType
from typing import Any, Literal, Self

import attrs

from evaluation.errors import InputError
from evaluation.model import context, jobs, values
from evaluation.model.hashes import is_same_commit
from evaluation.model.keys import Framework, Key, Model
from evaluation.model.metric import Metric
from evaluation.model.predictions import TOPS, Predictions
from evaluation.model.profiles import profile_reader
from evaluation.model.profiles.profile import Profile
from evaluation.model.values import Pairs
from machine import Gpu, Machine, probe
from machine.usage import used_gpus

Status = Literal["ok", "failed", "skipped"]
STATUSES: tuple[Status, ...] = ("ok", "failed", "skipped")
TRACE_LEVELS = (
    "NO_TRACE",
    "APPLICATION_TRACE",
    "MODEL_TRACE",
    "FRAMEWORK_TRACE",
    "ML_LIBRARY_TRACE",
    "SYSTEM_LIBRARY_TRACE",
    "HARDWARE_TRACE",
    "FULL_TRACE",
)
ACCURATE = ("pass", "pass_due_to_skip", "eager_variation")
"""The verdicts of a model that gives the right answers."""
NO_SPEEDUP = "it has no speedup"
"""The message of a model that a compiler suite failed to time."""
IMPORTED_RUN = "import-"
"""Starts the run id of files that name no run."""
MATRIX_PARAMS = ("python", "os")
"""Params that are read from pytest-benchmark's files. Release 0.1.0 did not store them."""
_MAX_ID = 256
_MAX_GPUS = 4096
_FROM_CONTEXT: Any = ...
"""The default of a label that the CI system or the git checkout supplies."""


def _id(given: str | None) -> str:
    return values.label("id", given, _MAX_ID) or _new_id()


def _created_at(given: datetime | str | None) -> datetime:
    return values.moment("created_at", given or datetime.now(UTC))


def _model(given: Model | str) -> Model:
    model = given if isinstance(given, Model) else Model(given)
    return model if model.name else values.refuse("model name", "text", "")


def _framework(given: Framework | str) -> Framework:
    return given if isinstance(given, Framework) else Framework(given)


def _batch_size(given: int | None) -> int | None:
    return None if given is None else values.whole("batch_size", given)


def _params(given: Mapping[str, object] | None) -> Pairs:
    return Pairs.of("params", given)


def _tags(given: Mapping[str, object] | None) -> Pairs:
    return Pairs.of("tags", given)


def _machine(given: Machine | None) -> Machine:
    machine = given or probe()
    if not isinstance(machine, Machine):
        values.refuse("machine", "a machine.Machine", machine)
    try:
        _ = machine.fingerprint
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"machine cannot be stored: {error}") from None
    return machine


def _gpus(given: Iterable[int | str] | None) -> Any:
    """Checks only the type. `_hardware` turns the GPUs into indexes once the machine is known."""
    gpus = values.plain(given)
    if gpus is not None and (isinstance(gpus, str) or not hasattr(gpus, "__iter__")):
        values.refuse("gpus", "a list of indexes or UUIDs", gpus)
    return gpus


def _run_id(given: str | int | EllipsisType | None) -> Any:
    return given if given is _FROM_CONTEXT else values.label("run_id", given)


def _committed_at(given: datetime | str | EllipsisType | None) -> Any:
    is_given = given is not None and given is not _FROM_CONTEXT
    return values.moment("committed_at", given) if is_given else given


def _commit_depth(given: int | EllipsisType | None) -> Any:
    is_given = given is not None and given is not _FROM_CONTEXT
    return values.whole("commit_depth", given) if is_given else given


def _status(given: Status) -> Status:
    return values.one_of("status", given, STATUSES)


def _message(given: str | None) -> str | None:
    return None if given is None else values.label("message", given, values.MAX_TEXT)


def _accuracy(given: str | None) -> str | None:
    if given is None:
        return None
    if not isinstance(given, str):
        values.refuse("accuracy", 'a verdict such as "pass" (a figure is a Metric)', given)
    return values.label("accuracy", given)


def _metrics(given: Iterable[Metric | list[Metric]]) -> tuple[Metric, ...]:
    metrics: dict[str, Metric] = {}
    for each in given if hasattr(given, "__iter__") else (given,):
        for metric in each if isinstance(each, list) else (each,):  # `measure` gives a list.
            if not isinstance(metric, Metric):
                values.refuse("Each of metrics", "a Metric(name, samples, unit)", metric)
            if (name := metric.name) in metrics:
                raise InputError(f"metrics has two named {name!r}; give one Metric all the samples")
            metrics[name] = metric
    return tuple(metrics.values())


def _profile(given: Profile | str | os.PathLike[str] | Any) -> Profile | None:
    return given if given is None or isinstance(given, Profile) else profile_reader.read(given)


def _predictions(given: Predictions | None) -> Predictions | None:
    if given is not None and not isinstance(given, Predictions):
        values.refuse("predictions", "a Predictions(ids, outputs, labels)", given)
    return given


def _trace_level(given: str | None) -> Any:
    """Checks a given level. A missing one is filled in later, from whether there is a profile."""
    return given and values.one_of("trace_level", given, TRACE_LEVELS)


def _edited(given: Iterable[str]) -> tuple[str, ...]:
    if not isinstance(given, (list, tuple)):
        values.refuse("edited", "a list of the names of labels", given)
    if not given:
        return ()
    return tuple(sorted({values.text("Each of edited", name, values.MAX_TEXT) for name in given}))


def _plain_text(name: str, default: object) -> Callable[[object], object]:
    return lambda given: given if given is default else values.label(name, given)


def _transform_fields(
    cls: type, fields: "list[attrs.Attribute[Any]]"
) -> "list[attrs.Attribute[Any]]":
    """Only the model and framework are positional, and a field without a converter is text."""
    return [
        field.evolve(
            kw_only=field.name not in ("model", "framework"),
            converter=field.converter or _plain_text(field.name, field.default),
        )
        for field in fields
    ]


@attrs.frozen(slots=False, field_transformer=_transform_fields)
class Evaluation:
    """What was measured, where, and with what result.

    `params` are part of what was measured and split a series; `tags` are notes and never do.
    `machine` defaults to this one, and `gpus` (indexes or UUIDs) to those this process has used.
    On this machine `run_id`, `commit` and `branch` default from the CI system or git checkout.
    `committed_at` and `commit_depth` default from git wherever the commit is a full hash.
    """

    id: str = attrs.field(default=None, converter=_id, kw_only=True)
    created_at: datetime = attrs.field(default=None, converter=_created_at, kw_only=True)
    model: Model = attrs.field(converter=_model)
    framework: Framework = attrs.field(default=Framework(), converter=_framework)
    batch_size: int | None = attrs.field(default=None, converter=_batch_size)
    params: Pairs = attrs.field(default=Pairs(), converter=_params)
    tags: Pairs = attrs.field(default=Pairs(), converter=_tags)
    machine: Machine = attrs.field(default=None, converter=_machine)
    gpus: tuple[int, ...] = attrs.field(default=None, converter=_gpus)
    run_id: str | None = attrs.field(default=_FROM_CONTEXT, converter=_run_id)
    suite: str | None = None
    commit: str | None = _FROM_CONTEXT
    branch: str | None = _FROM_CONTEXT
    uncommitted: str | None = _FROM_CONTEXT
    """A digest of the changes that were made on top of the commit, if there were any."""
    committed_at: datetime | None = attrs.field(default=_FROM_CONTEXT, converter=_committed_at)
    """The commit's committer time in git."""
    commit_depth: int | None = attrs.field(default=_FROM_CONTEXT, converter=_commit_depth)
    """The number of commits in the commit's history, which is greater than for any ancestor."""
    dataset: str | None = None
    status: Status = attrs.field(default="ok", converter=_status)
    message: str | None = attrs.field(default=None, converter=_message)
    accuracy: str | None = attrs.field(default=None, converter=_accuracy)
    metrics: tuple[Metric, ...] = attrs.field(default=(), converter=_metrics)
    profile: Profile | None = attrs.field(default=None, converter=_profile)
    trace_level: str = attrs.field(default=None, converter=_trace_level)
    edited: tuple[str, ...] = attrs.field(default=(), converter=_edited)
    """The labels that were corrected after it was stored, such as `params.dtype`."""
    predictions: Predictions | None = attrs.field(default=None, converter=_predictions)
    """The model's outputs. With labels, they add the metrics `top1` and `top5` unless given."""

    def __attrs_post_init__(self) -> None:
        """Settles the fields that depend on other fields."""
        fields = vars(self)
        fields["machine"], fields["gpus"] = _hardware(self.machine, self.gpus)
        fields["trace_level"] = self.trace_level or _usual_trace_level(self.profile)
        if wanted := [name for name in _CONTEXTUAL if fields[name] is _FROM_CONTEXT]:
            fields.update(_from_context(self, wanted))
        if self.predictions:
            names = [metric.name for metric in self.metrics]
            fields["metrics"] += tuple(self.predictions.accuracy_metrics(except_for=names))

    @property
    def key(self) -> str:
        """Its name, as `framework::version/model::version`."""
        return str(Key(self.framework, self.model))

    @property
    def used_gpus(self) -> list[Gpu]:
        return [self.machine.gpus[index] for index in self.gpus]

    def metric(self, name: str) -> Metric:
        """The metric of this name. Raises `KeyError` if there is none."""
        if metric := self.find_metric(name):
            return metric
        raise KeyError(f"No metric {name!r}; there are {[metric.name for metric in self.metrics]}")

    def find_metric(self, name: str) -> Metric | None:
        """The metric of this name, or `None`."""
        for metric in self.metrics:
            if metric.name == name:
                return metric
        return None

    def replace(self, **changes: Any) -> Self:
        """Another evaluation like this one. It has an id of its own unless it is given one."""
        if changes.setdefault("id", None) != self.id:
            changes.setdefault("edited", ())
        if "profile" in changes and self.trace_level == _usual_trace_level(self.profile):
            changes.setdefault("trace_level", None)
        if "commit" in changes and not self.is_of_commit(changes["commit"]):
            changes = dict.fromkeys(context.ABOUT_COMMIT, _FROM_CONTEXT) | changes
        if self.predictions:
            return self._replace_with_predictions(self.predictions, changes)
        return attrs.evolve(self, **changes)

    def _replace_with_predictions(self, own: Predictions, changes: dict[str, Any]) -> Self:
        """`replace` for an evaluation with predictions, keeping `top1` and `top5` in step with them.

        The current predictions are fetched only if new ones replace them.
        """
        predictions = changes.pop("predictions", own)
        metrics = _metrics(changes.pop("metrics", self.metrics))
        if predictions is own:
            names = {metric.name for metric in metrics}
            metrics += tuple(m for m in self.metrics if m.name in TOPS and m.name not in names)
            replaced = attrs.evolve(self, **changes, metrics=metrics, predictions=None)
            vars(replaced)["predictions"] = own
            return replaced
        outdated = own.accuracy_metrics() if predictions else []
        metrics = tuple(metric for metric in metrics if metric not in outdated)
        return attrs.evolve(self, **changes, metrics=metrics, predictions=predictions)

    def is_of_commit(self, commit: object) -> bool:
        """A short hash names the same commit as the full one."""
        return isinstance(commit, str) and is_same_commit(self.commit, commit)


def _from_context(evaluation: Evaluation, wanted: list[str]) -> dict[str, Any]:
    """Values from the CI job or git for the `wanted` fields, which the caller left out.

    In a pull request it may also correct a branch that the caller gave.
    """
    found: dict[str, Any] = dict.fromkeys(wanted)
    if (
        wanted[0] not in context.ABOUT_COMMIT
        and evaluation.machine.hostname == socket.gethostname()
    ):
        if "run_id" in found:
            found["run_id"] = values.label("run_id", jobs.run_id())
        if "commit" in found:
            commit, uncommitted = context.commit()
            found["commit"] = values.label("commit", commit)
            if "uncommitted" in found:
                found["uncommitted"] = uncommitted
        if "branch" in found:
            found["branch"] = values.label("branch", context.branch())
        elif "commit" in found and evaluation.branch:
            found["branch"] = context.branch_in_place_of(evaluation.branch)
    if "committed_at" in found and "commit_depth" in found:
        found |= context.order_of(found.get("commit", evaluation.commit))
    return found


def _usual_trace_level(profile: object) -> str:
    return "NO_TRACE" if profile is None else "FRAMEWORK_TRACE"


def _new_id() -> str:
    """The time in microseconds plus random digits, so ids made in one millisecond sort in order."""
    return f"{time.time_ns() // 1000:013x}{os.urandom(6).hex()[1:]}"


def _hardware(
    machine: Machine, gpus: Iterable[int | str] | None
) -> tuple[Machine, tuple[int, ...]]:
    indexes: tuple[int, ...] = ()
    for gpu in used_gpus(machine.gpus) if gpus is None else gpus:
        if (index := _gpu_index(machine, gpu)) not in indexes:
            indexes += (index,)
    needed = max(indexes) + 1 if indexes else 0
    if needed > len(machine.gpus):
        if needed > _MAX_GPUS or any(gpu.name for gpu in machine.gpus):
            raise InputError(
                f"gpus has index {needed - 1}; the machine has {len(machine.gpus)} GPUs"
            )
        # A GPU that the probe cannot see is still a GPU.
        unnamed = [Gpu()] * (needed - len(machine.gpus))
        machine = attrs.evolve(machine, gpus=[*machine.gpus, *unnamed])
    return machine, indexes


def _gpu_index(machine: Machine, gpu: int | str) -> int:
    if not isinstance(gpu, str):
        return values.whole("Each of gpus", gpu)
    matches = [i for i, known in enumerate(machine.gpus) if (known.uuid or "").startswith(gpu)]
    if len(matches) != 1:
        values.refuse("Each of gpus", "an index, or the UUID of one of the machine's GPUs", gpu)
    return matches[0]


_FIELDS = attrs.fields(Evaluation)
_CONTEXTUAL = tuple(field.name for field in _FIELDS if field.default is _FROM_CONTEXT)

DEFAULTS: dict[str, Any] = (
    {field.name: field.default for field in _FIELDS}
    | dict.fromkeys(("model", "framework", *_CONTEXTUAL))
    | {"gpus": (), "trace_level": _usual_trace_level(None)}
)
"""What each field is when a stored form leaves it out."""
TEXT_FIELDS = tuple(
    field.name
    for field in _FIELDS
    if field.type in (str, str | None, Status) and field.name != "id"
)
"""The fields that are plain text, and need no code of their own to be stored or analysed."""
NOTHING_FROM_HERE: dict[str, Any] = {"machine": Machine(), "gpus": ()} | dict.fromkeys(_CONTEXTUAL)
"""The defaults for an evaluation that is read from a file, and was not measured by this process."""
