"""Telling the user how a table was read."""

from collections.abc import Iterator

from evaluation.importers.source import Source
from evaluation.importers.tables.columns import Column, Role, counters_with_words, with_role
from evaluation.importers.tables.figures import Figure
from evaluation.importers.tables.sweeps import identities

_MOST_LISTED = 8
_NO_DIRECTION = ", with no direction"
_OTHER_ROLES: dict[Role, str] = {
    "counter": "Rows are samples, counted by",
    "outcome": "Status from",
    "note": "Tags:",
    "ignored": "Left out:",
}


def explain(source: Source, columns: list[Column], figures: list[Figure]) -> None:
    labels = [_label(column) for column in with_role(columns, "label") if column.first]
    settings = [column.title for column in with_role(columns, "setting")]
    settings += [f"{column.title} where it is a word" for column in counters_with_words(columns)]
    others = [
        _sentence(words, [column.title for column in with_role(columns, role) if column.first])
        for role, words in _OTHER_ROLES.items()
    ]
    lines = (
        f"{_sentence('Labels:', labels)} {_sentence('Settings:', settings or ['none'])}".strip(),
        _results(figures),
        " ".join(filter(None, [_repeats(columns), *others])),
    )
    source.notes[:0] = filter(None, lines)
    for column in columns:
        what = " and ".join(_uses(column, figures))
        source.details.append(f"{column.title}: {what} ({column.reason})")


def _results(figures: list[Figure]) -> str:
    listed = _sentence("Results:", [_name_and_unit(figure) for figure in figures])
    if not figures or any(_direction(figure) != _NO_DIRECTION for figure in figures):
        return listed
    advice = "--map 'COLUMN=NAME (UNIT)' gives one"
    return f"{listed} None has a direction, so none can fail a check; {advice}."


def _repeats(columns: list[Column]) -> str:
    if with_role(columns, "counter"):
        return ""
    rows = len(columns[0].cells)
    count = rows - len(set(identities(columns)))
    return f"{count:,} of {rows:,} rows repeat the labels and settings of another." if count else ""


def _sentence(start: str, items: list[str]) -> str:
    more = f" and {len(items) - _MOST_LISTED} more" if len(items) > _MOST_LISTED else ""
    return f"{start} {', '.join(items[:_MOST_LISTED])}{more}." if items else ""


def _label(column: Column) -> str:
    return column.title if column.key == column.name else f"{column.title} as {column.name}"


def _name_and_unit(figure: Figure) -> str:
    name = f"<{figure.named_by.title}>{figure.name}" if figure.named_by else figure.name
    unit = figure.unit or (f"<{figure.unit_from.title}>" if figure.unit_from else "")
    return f"{name} ({unit})" if unit else name


def _uses(column: Column, figures: list[Figure]) -> Iterator[str]:
    if column.role in ("label", "setting", "note"):
        yield f"{column.role} {column.name}"
    elif column.role != "result":
        yield str(column.role)
    for figure in [each for each in figures if each.column is column] or figures:
        statistic = next((name for name, of in figure.statistics.items() if of is column), None)
        if figure.column is column:
            yield f"result {_name_and_unit(figure)}{_direction(figure)}"
        elif statistic:
            yield f"the {statistic} of {_name_and_unit(figure)}"


def _direction(figure: Figure) -> str:
    if figure.named_by or figure.unit_from:
        return ""
    better = figure.direction(figure.name, figure.unit)
    return f", {better} is better" if better in ("lower", "higher") else _NO_DIRECTION
