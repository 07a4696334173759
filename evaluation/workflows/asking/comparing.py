"""Comparing two sides as users name them: files, or selections such as `run_id=812`."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import attrs

from evaluation.errors import InputError
from evaluation.frames.frame import Evaluations, Frame
from evaluation.frames.series import SERIES, SETUP, Grouping
from evaluation.model.evaluation import Evaluation
from evaluation.model.labelling.selection import Selection, parse_pairs
from evaluation.model.sources import Select
from evaluation.summaries.changes.comparison import Comparison, compare
from evaluation.summaries.performance.choosing import only_latest
from evaluation.workflows.asking.baseline import baseline
from evaluation.workflows.asking.reading import from_files

ALIASES = {
    "run": "run_id",
    "model": "model_name",
    "framework": "framework_name",
    "host": "hostname",
}


@attrs.frozen
class NamedSide:
    evaluations: Evaluations
    named: frozenset[str] = frozenset()
    """The facets that the side fixes, which therefore cannot be paired on."""
    branch: tuple[Select, Selection] | None = None
    """Where to find the side, if it is a whole branch: a base then is its recent history."""
    notes: Sequence[str] = ()
    """How its files were read."""
    is_named_after_its_file: bool = False


def is_file(side: str) -> bool:
    return "=" not in side or (len(side) < 4096 and Path(side).exists())


def file_side(path: str, selection: Selection, **reading: Any) -> NamedSide:
    if path != "-" and not Path(path).exists():
        raise InputError(f"{path} is neither a file nor a selection such as run_id=812.")
    loaded, notes = from_files([path], selection, **reading)
    picked = selection.pick(loaded)
    return NamedSide(
        picked, notes=notes, is_named_after_its_file=_is_named_after(Path(path), picked)
    )


def _is_named_after(file: Path, evaluations: list[Evaluation]) -> bool:
    """Whether they are of one model, whose name is the file's for want of one inside it."""
    names = {each.model.name for each in evaluations}
    if len(names) != 1 or not file.name.startswith(f"{min(names)}.") or not file.is_file():
        return False
    return bool(evaluations[0].profile) or min(names).encode() not in file.read_bytes()


def selected_side(select: Select, typed: str, selection: Selection) -> NamedSide:
    filters, named = selection.given(), set()
    for name, value in parse_pairs("A side", re.split(r",\s*(?=[\w.-]+=)", typed)).items():
        field = ALIASES.get(name, name.replace("-", "_"))
        kind, dot, inner = name.partition(".")
        if field in attrs.fields_dict(Selection):
            filters[field] = value
            named.add(field)
        elif dot and kind in ("tag", "tags"):
            filters["tags"] = {**filters.get("tags", {}), inner: value}
        else:
            param = inner if dot and kind in ("param", "params") else name
            filters["params"] = {**filters.get("params", {}), param: value}
            named.add(f"params.{param}")
    if not (found := select(wanted := Selection.of(**filters))):
        narrowed = " under these filters" if selection.given() else ""
        raise InputError(f"{typed} finds no evaluation{narrowed}.")
    is_branch = "branch" in named and not named & {"run_id", "commit"}
    if "key" in named:
        named |= {"model_name", "model_version", "framework_name"}
    facets = {name for name in named if name in (*SERIES, *SETUP) or "." in name}
    return NamedSide(found, frozenset(facets), (select, wanted) if is_branch else None)


def _newest_profiles(branch: NamedSide) -> list[Evaluation]:
    """Profiles are read whole, and a branch may have years of them."""
    frame = Frame.of(branch.evaluations)
    profiled = frame.rows("step_work", "status").drop_nulls("step_work").filter(status="ok")
    newest = only_latest(Grouping(frame), profiled["evaluation"])
    return list(frame.with_ids(frame.label("id", newest).to_list()))


def compare_sides(
    base: str,
    target: str,
    side: Callable[[str], NamedSide],
    ignore: Iterable[str] = (),
    **options: Any,
) -> Comparison:
    old, new = side(base), side(target)
    if old.is_named_after_its_file and new.is_named_after_its_file:
        ignore = [*ignore, "model_name"]
    sides, notes = [old.evaluations, new.evaluations], list[str]()
    if options.get("by") in ("kernel", "layer"):
        sides = [_newest_profiles(each) if each.branch else each.evaluations for each in (old, new)]
    # Profiles and inputs are not judged against a history, so there a branch is its newest commit.
    is_history = old.branch is not None and not options.get("by")
    if old.branch and is_history:
        measured = Frame.of(new.evaluations)
        history, notes = baseline(*old.branch, measured)
        if history.numbers.is_empty():
            raise InputError(" ".join([f"{base} has no results from before the target.", *notes]))
        sides = [history, measured]
    return compare(
        *sides,
        ignore=[*ignore, *old.named, *new.named],
        newest_run_only=(old.branch is not None and not is_history, new.branch is not None),
        notes=notes,
        **options,
    )
