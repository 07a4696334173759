"""Converting what benchmark code passes into storable values. Errors name the field."""

import operator
import re
import reprlib
from collections.abc import Mapping, Set
from datetime import UTC, datetime
from enum import Enum
from typing import Any, NoReturn, Self, TypeVar

from evaluation.errors import InputError

T = TypeVar("T")

MAX_NAME = 16_384
MAX_TEXT = 500_000


def refuse(field: str, expected: str, value: object) -> NoReturn:
    raise InputError(f"{field} must be {expected}, not {reprlib.repr(value)}")


def plain(value: Any) -> Any:
    """The Python number or list inside a NumPy, PyTorch, JAX or CuPy value."""
    return value.tolist() if hasattr(value, "tolist") else value


def text(field: str, value: object, limit: int = MAX_NAME) -> str:
    """Text as it is; numbers, booleans, shapes and dtypes as they print."""
    if type(value) is not str:
        value = _printed(field, value)
    if len(value) > limit:
        raise InputError(f"{field} has {len(value):,} characters; the limit is {limit:,}")
    if not value.isascii() and re.search("[\ud800-\udfff]", value):
        refuse(field, "valid Unicode", value)
    return value


def _printed(field: str, value: Any) -> str:
    if isinstance(value, type):  # numpy.float16 is a class.
        return value.__name__
    value = plain(value.value if isinstance(value, Enum) else value)
    if isinstance(value, bool):
        return "true" if value else "false"
    # Such objects print an address or an arbitrary order, and would split a series.
    if value is None or isinstance(value, Mapping | Set | bytes) or " at 0x" in str(value):
        refuse(field, "text, a number or a boolean", value)
    return str(value)


def label(field: str, value: object, limit: int = MAX_NAME) -> str | None:
    if value is None:
        return None
    # Nearly every label is short ASCII text, and this runs a dozen times for each evaluation.
    if type(value) is str and value.isascii() and len(value) <= limit:
        return value or None
    return text(field, value, limit) or None


def one_of(field: str, value: object, allowed: tuple[T, ...]) -> T:
    if value not in allowed:
        refuse(field, f"one of {', '.join(map(str, allowed))}", value)
    return allowed[allowed.index(value)]


def whole(field: str, value: Any, least: int = 0) -> int:
    if type(value) is int and least <= value < 2**63:
        return value
    number = plain(value)
    if isinstance(number, float) and number.is_integer():
        number = int(number)
    if isinstance(number, bool) or not hasattr(number, "__index__") or not least <= number < 2**63:
        refuse(field, f"a whole number from {least} up", value)
    return operator.index(number)


def typed_whole(field: str, value: Any) -> int:
    """Like `whole`, but digits that were typed as text will do."""
    is_digits = isinstance(value, str) and value.isdecimal() and len(value) < 20
    return whole(field, int(value) if is_digits else value)


def moment(field: str, value: object) -> datetime:
    """A time as BSON keeps it: UTC, to the millisecond. One without a zone is UTC."""
    try:
        time = datetime.fromisoformat(value.strip()) if isinstance(value, str) else value
        if type(time) is datetime and time.tzinfo is UTC and not time.microsecond % 1000:
            return time
        if isinstance(time, datetime):
            time = time.astimezone(UTC) if time.tzinfo else time
            fields = time.year, time.month, time.day, time.hour, time.minute, time.second
            return datetime(*fields, time.microsecond // 1000 * 1000, tzinfo=UTC)
    except (ValueError, OverflowError):
        pass
    refuse(field, "a time such as 2026-03-01T12:00:00Z", value)


class Pairs(dict[str, str]):
    """Params or tags: a dict of text that cannot be changed, and so can be hashed."""

    __slots__ = ("_hash",)
    _hash: int

    @classmethod
    def of(cls, field: str, given: Mapping[Any, object] | None) -> Self:
        """Sorted by name. A value of `None` is a pair that was not set."""
        if type(given) is cls:
            return given
        if not isinstance(given, Mapping | None):
            refuse(field, "a mapping", given)
        pairs = cls(
            sorted(
                (text(field, name), text(f"{field}[{name!r}]", value, MAX_TEXT))
                for name, value in (given or {}).items()
                if value is not None
            )
        )
        if sum(map(len, pairs)) + sum(map(len, pairs.values())) + 8 * len(pairs) > MAX_TEXT:
            raise InputError(f"{field} hold more than the limit of {MAX_TEXT:,} characters")
        return pairs

    def __hash__(self) -> int:  # type: ignore[override]
        if not hasattr(self, "_hash"):
            self._hash = hash(frozenset(self.items()))
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)

    def __str__(self) -> str:
        return " ".join(f"{name}={value}" for name, value in self.items())

    def _frozen(self, *arguments: Any, **options: Any) -> Any:
        raise TypeError("An evaluation cannot be changed; use its replace() to make another")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _frozen


def unchecked(cls: type[T], fields: dict[str, Any]) -> T:
    """Builds an instance from fields that were validated earlier, without running `__init__`.

    A field that is left out cannot be read.
    """
    instance = object.__new__(cls)
    object.__setattr__(instance, "__dict__", fields)
    return instance
