"""docs/api.md names everything that is public, with the signature that it really has."""

import inspect
import re
from pkgutil import resolve_name

import attrs
import pytest
from samples import ROOT

import evaluation
import machine
import writers
from evaluation.model.decisions import Decision
from evaluation.store.results import Results
from evaluation.summaries import SUMMARIES
from evaluation.summaries.changes.comparison import Comparison

PAGE = (ROOT / "docs/api.md").read_text()
PACKAGES = {"evaluation": evaluation, "machine": machine, "writers": writers}
PUBLIC = {
    f"{package}.{name}": getattr(module, name)
    for package, module in PACKAGES.items()
    for name in module.__all__
}
CLASSES = {
    each.__name__: each
    for each in (*PUBLIC.values(), Results, Comparison, Decision)
    if inspect.isclass(each) and not issubclass(each, Exception)
}
OWNERS = PACKAGES | CLASSES
# Each entry is its owner, its name, and its parameters in their brackets if the page gives them.
ENTRIES = re.findall(rf"`({'|'.join(OWNERS)})\.(\w+)(\([^`]*\))?`", PAGE)

# Users are handed these or derive from them, and never call their constructors.
NOT_CONSTRUCTED = {"Store", "AsyncStore", "Table", "Row", "Writer"}
# Other modules of the project use these. A new member goes either here or on the page.
INTERNAL = {
    "Column": "entry sort_keys within",
    "Decision": "selection",
    "Examples": "predictions",
    "Framework": "spellings",
    "Machine": "unknown",
    "Model": "spellings",
    "Peaks": "scaled",
    "Predictions": "accuracy_metrics from_members from_packed label_ranks members packed",
    "Profile": "columns from_columns from_packed packed",
    "Reported": "headline known outweighs",
    "Results": "delete edit frame listed measured_machines whole with_profiles",
    "Span": "count index repeated",
    "Store": "connection courier open select",
    "Table": "filter frame frames slice",
    "Thresholds": "complaints given of",
}


def members(cls):
    """Its methods and properties, without its fields and what a documented base gives it."""
    fields = attrs.fields_dict(cls) if attrs.has(cls) else getattr(cls, "_fields", ())
    inherited = dir(writers.Table) if cls is Comparison else ()
    return {
        name
        for name in dir(cls)
        if not name.startswith("_")
        and name not in (*fields, *inherited, *getattr(cls, "__slots__", ()))
    }


def test_every_public_name_has_an_entry():
    assert {f"{owner}.{name}" for owner, name, _ in ENTRIES if owner in PACKAGES} == set(PUBLIC)


@pytest.mark.parametrize("class_name", CLASSES)
def test_every_member_has_an_entry_or_is_known_to_be_internal(class_name):
    listed = {name for owner, name, _ in ENTRIES if owner == class_name}
    assert members(CLASSES[class_name]) - listed <= set(INTERNAL.get(class_name, "").split())


def test_every_entry_exists_and_has_its_real_signature():
    assert ENTRIES
    for owner, name, written in ENTRIES:
        real = getattr(OWNERS[owner], name)
        is_error = inspect.isclass(real) and issubclass(real, Exception)
        if not callable(real) or is_error or name in NOT_CONSTRUCTED:
            assert not written, f"{owner}.{name}"
            continue
        assert written, f"{owner}.{name} needs its parameters"
        shown = inspect.signature(eval(f"lambda {written[1:-1]}: None")).parameters
        actual = [p for p in inspect.signature(real).parameters.values() if p.name != "self"]
        assert [(p.name, p.kind) for p in shown.values()] == [(p.name, p.kind) for p in actual], (
            name
        )
        for parameter in actual:
            default = shown[parameter.name].default
            is_worked_out = default is ... and parameter.default is not parameter.empty
            assert is_worked_out or default == parameter.default, f"{name}: {parameter.name}"


def test_every_summary_is_listed_with_its_options():
    listed = {
        kind: re.findall(r"`(\w+)`", options)
        for kinds, options in re.findall(r"^  \| (`.*?) \|(.*)\|$", PAGE, re.M)[1:]
        for kind in re.findall(r"`([\w-]+)`", kinds)
    }
    assert listed == {
        kind: list(inspect.signature(resolve_name(f"evaluation.summaries.{place}")).parameters)[1:]
        for kind, place in SUMMARIES.items()
    }
