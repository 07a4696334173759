"""From the parsed JSON of the portable form to records, with cattrs.

cattrs derives the members of each object from the record's fields. Values reach the record as they
were written, since the record checks them itself and can name what is wrong.
"""

import marshal
import math
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any, TypeVar

import attrs
import cattrs
import msgspec
from cattrs.gen import make_dict_structure_fn, override

from evaluation.errors import InputError
from evaluation.model import values
from evaluation.model.evaluation import NOTHING_FROM_HERE, Evaluation
from evaluation.model.forms.documents import PAIRED
from evaluation.model.keys import Framework, Model
from evaluation.model.metric import Metric, Reported
from evaluation.model.predictions import Predictions
from evaluation.model.profiles.profile import Profile
from evaluation.model.values import Pairs
from machine import Machine

T = TypeVar("T")
Hook = Callable[[Any, Any], Any]
"""cattrs calls one with a member's value and the type of its field."""

_NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_CONVERTER = cattrs.Converter(detailed_validation=False, prefer_attrib_converters=True)


def _record(
    cls: type[T],
    what: str,
    *,
    defaults: Mapping[str, object],
    other_members: tuple[str, ...] = (),
    **hooks: Hook,
) -> Callable[..., T]:
    """A hook for the objects that describe a `cls`. A member that is null counts as left out."""
    # A field that equality ignores is worked out from the others, and is no member.
    fields = [field for field in attrs.fields(cls) if field.eq]  # type: ignore[arg-type]
    names = dict.fromkeys([*other_members, *(field.alias for field in fields)]).keys()
    overrides: dict[str, Any] = {
        field.name: override(
            rename=field.alias,
            struct_hook=hooks.get(field.alias, None if field.converter else _unchanged),
        )
        for field in fields
    }
    structure = make_dict_structure_fn(cls, _CONVERTER, **overrides)

    def hook(given: Any, _: Any = None) -> T:
        if type(given) is not dict or not given.keys() <= names:
            _refuse_object(what, given, list(names))
        if None in given.values():
            given = {name: value for name, value in given.items() if value is not None}
        return structure({**defaults, **given}, cls)

    return hook


def _refuse_object(what: str, given: object, names: list[str]) -> None:
    """Raises if `given` is not an object, or has an unknown member, which would be lost."""
    if not isinstance(given, dict):
        values.refuse(what, "an object", given)
    if unknown := given.keys() - names:
        raise InputError(f"{what} has no field {min(unknown)!r}; it has {', '.join(names)}")


def _unchanged(given: object, _: Any) -> object:
    return given


def _shared(structure: Callable[[Any], T]) -> Callable[[Any, Any], T]:
    """A hook for a member that many lines repeat, which is then checked and kept only once."""
    known = lru_cache(maxsize=4096)(lambda marshalled: structure(marshal.loads(marshalled)))
    # Unlike a tuple of the values, these bytes tell 1 from 1.0 and from true.
    return lambda given, _: known(marshal.dumps(given, 2))


def _versioned(cls: type[Model | Framework]) -> Hook:
    structure = _record(cls, cls.__name__.lower(), defaults={"name": "", "version": ""})
    return _shared(lambda given: structure(given) if isinstance(given, dict) else cls(given))


def _machine(given: Any) -> Machine:
    if isinstance(given, dict):
        _refuse_object("machine", given, list(attrs.fields_dict(Machine)))
    try:
        # A machine does not check the types of its facts itself, and this decoder does.
        machine = msgspec.json.decode(msgspec.json.encode(given), type=Machine)
    except msgspec.DecodeError as error:
        raise InputError(f"machine: {error}") from None
    return attrs.evolve(machine)  # The decoder skips converters.


def _samples(given: Any, _: Any) -> Any:
    samples = given if type(given) is list else [given]
    if len(samples) == 1 and type(samples[0]) is float:
        return samples[0]
    if str in map(type, samples):
        return [_NOT_FINITE.get(x, x) if isinstance(x, str) else x for x in samples]
    return samples


_metric = _record(
    Metric,
    "A metric",
    defaults={"name": ""},
    samples=_samples,
    reported=_record(Reported, "reported", defaults={}),
)


def _metrics(given: object, _: Any) -> list[Metric]:
    if not isinstance(given, list):
        values.refuse("metrics", "a list", given)
    return list(map(_metric, given))


structure_evaluation = _record(
    Evaluation,
    "An evaluation",
    defaults={**NOTHING_FROM_HERE, "machine": {}},
    other_members=("format",),
    model=_versioned(Model),
    framework=_versioned(Framework),
    machine=_shared(_machine),
    metrics=_metrics,
    profile=lambda columns, _: Profile.from_columns(columns),
    predictions=lambda members, _: Predictions.from_members(members),
    **{name: _shared(partial(Pairs.of, name)) for name in PAIRED},
)
