"""Where a command's evaluations come from: files, or else the database."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import attrs

from evaluation.cli.console import note
from evaluation.cli.files import INPUT
from evaluation.cli.options import URI_HELP, Decorator, bundle, option
from evaluation.cli.reading import reading_parameters
from evaluation.model.evaluation import Evaluation
from evaluation.model.keys import Key
from evaluation.model.labelling.selection import Selection
from evaluation.model.sources import Select
from evaluation.workflows.asking.finding import check_key, explain_nothing


@attrs.frozen
class Sources:
    files: tuple[Path, ...]
    uri: str | None
    import_format: str | None
    column_map: dict[str, str]

    @contextmanager
    def opened(self, selection: Selection) -> Iterator[Select]:
        """Yields a function that selects evaluations. If `selection` finds none, it first says why."""
        if self.files:
            loaded = self._from_files(selection)
            yield lambda wanted: wanted.pick(loaded)
            return
        from evaluation.cli.database import opened

        with opened(self.uri) as store:
            if not store.select(selection):
                note(explain_nothing(store, selection))
            yield store.select

    def _from_files(self, selection: Selection) -> list[Evaluation]:
        from evaluation.workflows.asking.reading import from_files

        loaded, notes = from_files(self.files, selection, self.import_format, self.column_map)
        for line in notes:
            note(line)
        if not selection.pick(loaded):
            check_key(selection, {Key(each.framework, each.model) for each in loaded})
            note("Nothing in the files matches the filters.")
        return loaded


def source_options() -> Decorator:
    """Gives `sources`."""
    return bundle(
        "sources",
        Sources,
        option(
            "--from", "files", multiple=True, type=INPUT, help="A file or folder, not the database."
        ),
        *reading_parameters(),
        option("--uri", help=URI_HELP),
    )
