"""Saying why a file could not be read, without blaming it for a fault in its importer."""

import csv
import re
import traceback
import zlib
from pathlib import Path

from evaluation.errors import InputError

_OF_THE_FILE = (InputError, OSError, EOFError, zlib.error, csv.Error)
_OF_EITHER = (ValueError, TypeError, AttributeError, LookupError, ArithmeticError)
_FORMATS = Path(__file__).parent
_NOT_A_NUMBER = re.compile(r"(?:string to float|for int\(\) with base 10): (.{1,60})").search
# What Python's error says, the JSON value that would explain it, and the words for the user.
_WRONG_TYPES = (
    ("None", rb"null", "null where it needs a value"),
    ("'str'", rb'"(?:-?\d[\d.]*(?:e[-+]?\d+)?|n/?a|nan)"', "text where it needs a number"),
)


def cause(error: Exception, format: str | None = None, content: bytes = b"") -> str:
    """Importers read a file as if it were well formed, so most errors could be either's fault."""
    match error:
        case RecursionError():
            return "it is nested more deeply than the limit of about 1,000 levels"
        case OSError(strerror=str(reason)):
            return reason
    if isinstance(error, _OF_THE_FILE):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    foreign = [frame for frame in frames if frame.name in ("read", "recognizes")]
    is_ours = not foreign or Path(foreign[0].filename).is_relative_to(_FORMATS)
    where = [f for f in frames if not is_ours or Path(f.filename).is_relative_to(_FORMATS)][-1]
    importer = f"the {format} importer" if format else "an importer"
    detail = f"{type(error).__name__}: {error}, at {Path(where.filename).name}:{where.lineno}"
    if is_ours and isinstance(error, KeyError):
        return f"it has no {error}, which {importer} expects"
    if is_ours and (wrong := _wrong_value(error, content)):
        return f"{importer} found {wrong}"
    if is_ours and isinstance(error, _OF_EITHER):
        return (
            f"{importer} stumbled here ({detail}). If the file is as its producer wrote it, "
            "that is a fault in the importer; please report it"
        )
    return f"{importer} has a fault ({detail}); please report it"


def _wrong_value(error: Exception, content: bytes) -> str | None:
    """The commonest damage. It is named only if the file does hold such a value."""
    if isinstance(error, ValueError) and (text := _NOT_A_NUMBER(str(error))):
        is_in_file = text[1].strip("'").encode() in content
        return f"{text[1]} where it needs a number" if is_in_file else None
    if isinstance(error, TypeError | AttributeError):
        for symptom, value, what in _WRONG_TYPES:
            if symptom in str(error) and (keys := _keys_with(value, content)):
                return f"{what}; look at {keys}"
    return None


def _keys_with(value: bytes, content: bytes) -> str:
    found = re.finditer(rb'"([^"\n]{1,60})"\s*:[\s\[]*' + value, content, re.IGNORECASE)
    keys = list(dict.fromkeys(repr(each[1].decode(errors="replace")) for each in found))
    return ", ".join(keys[:5]) + (f" and {len(keys) - 5} more keys" if len(keys) > 5 else "")
