"""Columns such as `ram`, which may say what the machine has and not what a benchmark used."""

from evaluation.importers.tables import shapes
from evaluation.importers.tables.columns import Column
from evaluation.model.vocabulary import word_set

_MEMORY = word_set("ram vram memory mem")
_INSTALLED = word_set("installed physical capacity")
_OWNERS = word_set("total system sys host machine gpu device size")
_OF_THE_HOST = word_set("cpu processor cores os platform host hostname machine chip")
_OF_THE_MACHINE = _OF_THE_HOST | word_set("gpu device hardware instance driver cuda")


def is_capacity(column: Column, columns: list[Column], follows_results: bool) -> bool:
    """Each machine must have one value, which is round or stands among the machine's other facts."""
    words = column.words
    if not (words & _MEMORY and words <= _MEMORY | _INSTALLED | _OWNERS):
        return False
    if words & _INSTALLED:
        return True
    machine = [each for each in columns if each is not column and _describes_machine(each)]
    values = set(zip(column.cells, *(each.cells for each in machine), strict=True))
    if len({each[1:] for each in values}) < len(values):
        return False
    place = columns.index(column)
    beside = [each for each in columns[max(place - 1, 0) : place + 2] if each in machine]
    is_among_facts = any(not each.is_numeric for each in columns[place + 1 : place + 2])
    is_hosts = "ram" in words and any(each.words & _OF_THE_HOST for each in beside)
    if beside and not follows_results and (is_among_facts or is_hosts):
        return True  # Its value need not be round, since a system reports 16 GB as 15.6.
    is_named = bool(words & {"ram", "vram", "total", "system"})
    return is_named and shapes.is_all_round(column) and bool(beside or not follows_results)


def _describes_machine(column: Column) -> bool:
    return bool(column.words & _OF_THE_MACHINE) and column.hint != "result"
