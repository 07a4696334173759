"""What a user says about evaluations, which wins over what a file or the probe says."""

from collections.abc import Mapping
from functools import lru_cache

import attrs

from evaluation.errors import InputError
from evaluation.model.context import ABOUT_COMMIT
from evaluation.model.evaluation import DEFAULTS, Evaluation
from evaluation.model.keys import Framework, Model
from evaluation.model.values import Pairs
from machine import Gpu, Machine
from machine.catalog import plain_name


@attrs.frozen(kw_only=True)
class PlainLabels:
    """The labels that have one value. Each is also a filter, an option, and open to an edit.

    One that is named after a field of `Evaluation` needs no more than its line here.
    """

    model_name: str | None = None
    model_version: str | None = None
    framework_name: str | None = None
    framework_version: str | None = None
    batch_size: int | None = None
    hostname: str | None = None
    arch: str | None = None
    gpu: str | None = None
    run_id: str | None = None
    suite: str | None = None
    commit: str | None = None
    branch: str | None = None
    dataset: str | None = None


LABEL_FIELDS = tuple(name for name in attrs.fields_dict(PlainLabels) if name in DEFAULTS)
"""The labels that are fields of an evaluation. The others are parts of its key or its machine."""


@attrs.frozen(kw_only=True)
class Labels(PlainLabels):
    params: Mapping[str, object] = attrs.Factory(dict)
    tags: Mapping[str, object] = attrs.Factory(dict)
    machine: Machine | None = None
    """A machine whose known facts override those of each evaluation's machine."""

    def fingerprint(self) -> str:
        """Text that is the same for the same labels, and empty for none."""
        given = attrs.asdict(self, recurse=False, filter=lambda _, label: label not in (None, {}))
        for name in given.keys() & {"params", "tags"}:
            given[name] = Pairs.of(name, given[name])
        if self.machine:
            given["machine"] = self.machine.fingerprint
        return repr({name: str(label) for name, label in given.items()}) if given else ""

    def applied(self, evaluation: Evaluation) -> Evaluation:
        changes = {name: it for name in LABEL_FIELDS if (it := getattr(self, name)) is not None}
        if self.commit is not None and not evaluation.is_of_commit(self.commit):
            changes |= dict.fromkeys(ABOUT_COMMIT)
        if self.model_name or self.model_version:
            name, version = attrs.astuple(evaluation.model)
            changes["model"] = Model(self.model_name or name, self.model_version or version)
        if self.framework_name or self.framework_version:
            name, version = attrs.astuple(evaluation.framework)
            changes["framework"] = Framework(
                self.framework_name or name, self.framework_version or version
            )
        if self.params:
            changes["params"] = {**evaluation.params, **self.params}
        if self.tags:
            changes["tags"] = {**evaluation.tags, **self.tags}
        if self.machine or self.hostname or self.arch or self.gpu:
            changes["machine"], changes["gpus"] = _hardware(
                evaluation.machine,
                evaluation.gpus,
                self.machine,
                self.hostname,
                self.arch,
                self.gpu,
            )
        return attrs.evolve(evaluation, **changes) if changes else evaluation


@lru_cache(maxsize=256)  # Every row of a file then shares one machine, which is slow to check.
def _hardware(
    machine: Machine,
    gpus: tuple[int, ...],
    given: Machine | None,
    hostname: str | None,
    arch: str | None,
    gpu: str | None,
) -> tuple[Machine, tuple[int, ...]]:
    if given:
        used = machine.gpus[gpus[0]].name if gpus else None
        machine = attrs.evolve(machine, **{name: getattr(given, name) for name in given.facts})
        if given.gpus and gpus:
            gpus = _gpus_used(machine, gpu or used, len(gpus))
        elif given.facts.keys() == {"gpus"}:  # Nothing but GPUs: they were used.
            gpus = _gpus_used(machine, gpu, 1)
    if gpu and not (gpus and set(gpus) <= set(_gpus_named(machine, gpu))):
        count = len(gpus) or 1
        if len(_gpus_named(machine, gpu)) < count:
            machine = attrs.evolve(machine, gpus=[Gpu(gpu)] * count)
        gpus = _gpus_named(machine, gpu)[:count]
    return attrs.evolve(
        machine, hostname=hostname or machine.hostname, architecture=arch or machine.architecture
    ), gpus


def _gpus_named(machine: Machine, name: str) -> tuple[int, ...]:
    names = [plain_name(gpu.name or "") for gpu in machine.gpus]
    return tuple(index for index, known in enumerate(names) if known == plain_name(name))


def _gpus_used(machine: Machine, name: str | None, count: int) -> tuple[int, ...]:
    """The indexes of the `count` GPUs that a run used, when at most their name is known."""
    if name and (named := _gpus_named(machine, name)):
        return named[:count]
    models = sorted({gpu.model or "" for gpu in machine.gpus})
    if len({gpu.name for gpu in machine.gpus}) > 1:
        raise InputError(f"The machine has unlike GPUs ({', '.join(models)}); name one with --gpu")
    return tuple(range(min(count, len(machine.gpus))))
