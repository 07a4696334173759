"""From paths to labelled evaluations, with ids that make importing twice harmless."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import attrs

from evaluation.errors import InputError
from evaluation.importers import registry
from evaluation.importers.blaming import cause
from evaluation.importers.commits import Commits
from evaluation.importers.opening import Files, StrPath
from evaluation.importers.origins import Identity, Origin, hashed, run_of
from evaluation.importers.runs import Runs
from evaluation.importers.source import LASTING_ID, NO_ID, Source
from evaluation.model.evaluation import Evaluation
from evaluation.model.labelling.labels import Labels
from evaluation.model.values import unchecked

_MOST_WAITING_BYTES = 2**22
_MOST_FILES_DESCRIBED = 3


@attrs.define
class File:
    """One file, as it was read."""

    path: Path
    source: Source
    """Without its content, which may be large."""
    format: str
    evaluations: list[Evaluation]
    derived: list[int]
    """The positions of those whose ids were made here. The others are a dump's, and stay as they are."""
    origins: list[Origin]
    """This reading's, and that of one without a column map. None if ids do not follow from the file."""
    run_alone: str
    """The run id that it gets when it is the only file of an import."""


def load(
    paths: StrPath | Iterable[StrPath],
    *,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    **labels: Any,
) -> list[Evaluation]:
    """The evaluations in result files, profiles or folders of them. No database is needed.

    `columns` remaps those of a plain CSV. `labels` are the fields of `Labels`, and win over the file.
    """
    if unknown := labels.keys() - attrs.fields_dict(Labels).keys():
        raise InputError(f"There is no label {min(unknown)!r}.")
    return Import(paths, Labels(**labels), format, columns).whole()


class Import:
    """Yields files in lists, once all of each is checked. A bad file stops no other."""

    def __init__(
        self,
        paths: StrPath | Iterable[StrPath],
        labels: Labels,
        format: str | None = None,
        column_map: Mapping[str, str] | None = None,
        *,
        is_storing: bool = False,
        is_named: bool = False,
    ) -> None:
        self._files, self._labels = Files(paths), labels
        self._format, self._column_map = format, column_map or {}
        self._is_named = is_named or bool(labels.model_name)
        self._commits = Commits(labels, self._files.paths, is_storing)
        self._described: dict[tuple[str, ...], list[Path]] = {}
        self._skipped: list[Path] = []
        self._runs: Runs | None = None
        self.formats: set[str] = set()
        """Those of the files that were read so far."""
        self.failures = [f"{path}: the folder has no files" for path in self._files.empty_folders]
        if format is not None:
            registry.named(format)

    def whole(self) -> list[Evaluation]:
        """Those of all the files, none of which may be bad."""
        evaluations = [each for files in self for file in files for each in file.evaluations]
        if self.failures:
            raise InputError(self.failures[0])
        return evaluations

    @property
    def notes(self) -> list[str]:
        """How the files were read, in a few lines. Files that were read alike share theirs."""
        notes = []
        for lines, (first, *others) in list(self._described.items())[:_MOST_FILES_DESCRIBED]:
            named = f"{first} and {len(others):,} more" if others else first
            notes += [f"{named}: {lines[0]}", *(f"  {line}" for line in lines[1:])]
        if len(self._described) > _MOST_FILES_DESCRIBED:
            notes.append("`evaluation import --dry-run` says how the other files are read.")
        notes += [f"{path}: skipped, as it is in no known format" for path in self._skipped]
        return [*notes, *self.run_notes, *self._commits.notes]

    @property
    def run_notes(self) -> list[str]:
        return self._runs.notes if self._runs else []

    def __iter__(self) -> Iterator[list[File]]:
        """Small files wait for one another, so that git and the database are asked about many."""
        if not (digests := self._digests()):
            return
        run_id, last = run_of(list(digests.values()), self._labels.fingerprint()), list(digests)[-1]
        runs = self._runs = Runs(list(digests), run_id)
        waiting: list[File] = []
        size = 0
        for file, its_size in self._read_all(digests, run_id):
            waiting.append(file)
            if (size := size + its_size) > _MOST_WAITING_BYTES:
                yield self._completed(waiting, runs, file.path == last)
                waiting, size = [], 0
        if waiting:
            yield self._completed(waiting, runs, True)

    def depends_on_its_name(self, file: File) -> bool:
        """Whether a copy under another name would be other results, as for a compiler's CSV."""
        renamed = Path("elsewhere", f"renamed{file.path.suffix}")
        content, _ = self._files.content(file.path, "")
        source = Source(renamed, content, file.source.imported_at, self._column_map, self._is_named)
        try:
            first = next(iter(registry.named(file.format).read(source)))
        except (InputError, OSError):
            return True
        return identity_of(self._labels.applied(first)) != identity_of(file.evaluations[0])

    def shorter_origins(self, file: File) -> list[Origin]:
        """Those that the file had before each of its lines was appended, the shortest first."""
        return file.origins[0].of_beginnings(self._files.content(file.path, "")[0])

    def _completed(self, files: list[File], runs: Runs, is_last: bool) -> list[File]:
        derived = {file.path: [file.evaluations[at] for at in file.derived] for file in files}
        runs.place(derived, is_last)
        self._commits.look_up([each for evaluations in derived.values() for each in evaluations])
        for file in files:
            is_history = not file.origins
            for at in file.derived:
                file.evaluations[at] = self._commits.completed(file.evaluations[at], is_history)
        return files

    def _digests(self) -> dict[Path, str]:
        digests = {}
        for path in self._files.paths:
            try:
                digests[path] = self._files.digest(path)
            except (OSError, InputError) as error:
                self.failures.append(f"{path}: {cause(error)}")
        return digests

    def _read_all(self, digests: dict[Path, str], run_id: str) -> Iterator[tuple[File, int]]:
        labels, now, has_results = self._labels.fingerprint(), datetime.now(UTC), False
        for position, (path, digest) in enumerate(digests.items(), start=-len(digests)):
            # A millisecond apart, so that files without a time keep their order.
            time = now + timedelta(milliseconds=position)
            is_stray = self._files.is_stray(path)
            source = Source(path, b"", time, self._column_map, self._is_named, is_stray)
            file = File(path, source, "", [], [], [], run_of([digest], labels))
            try:
                self._read(file, digest, run_id)
            except MemoryError:
                raise
            except Exception as error:
                if isinstance(error, registry.UnrecognizedError) and is_stray:
                    self._skipped.append(path)
                else:
                    self.failures.append(
                        f"{path}{source.place}: {cause(error, file.format, source.content)}"
                    )
                continue
            size, file.source = len(source.content), attrs.evolve(source, content=b"")
            del source
            if file.evaluations:
                has_results = True
                self.formats.add(file.format)
                if file.source.notes:
                    self._described.setdefault(tuple(file.source.notes), []).append(path)
                yield file, size
        if not (has_results or self.failures):
            self.failures.append(
                f"{self._files.named[0]}: no file in it holds results in a known format"
            )

    def _read(self, file: File, digest: str, run_id: str) -> None:
        source, labels = file.source, self._labels.fingerprint()
        source.content, digest = self._files.content(file.path, digest)
        file.format = self._format or registry.format_of(source)
        origin = Origin.of(digest, labels, self._column_map)
        uncommitted = self._commits.uncommitted_in(file.path)
        for position, evaluation in enumerate(registry.named(file.format).read(source)):
            names_its_commit = evaluation.is_of_commit(self._labels.commit)
            is_lasting, branch = evaluation.id.startswith(LASTING_ID), evaluation.branch or ""
            if labels:
                evaluation = self._labels.applied(evaluation)
            if is_lasting and branch.startswith("pull/"):
                # --branch names the main line of a history, which its pull requests stay out of.
                evaluation = attrs.evolve(evaluation, branch=branch)
            if evaluation.id == NO_ID or is_lasting or labels:
                fields = vars(evaluation).copy()
                fields["run_id"] = evaluation.run_id or run_id
                if is_lasting:
                    fields["id"] = hashed(evaluation.id + labels)
                else:
                    fields["id"] = origin.id_at(position, identity_of(evaluation))
                    file.origins = file.origins or [*{origin: 0, Origin.of(digest, labels, {}): 0}]
                if uncommitted and not names_its_commit:
                    fields["uncommitted"] = uncommitted
                evaluation = unchecked(Evaluation, fields)
                file.derived.append(position)
            file.evaluations.append(evaluation)
        source.place = ""
        # An importer that yields nothing, and says why, has met a file that only describes others.
        if not file.evaluations and (not source.notes or file.path in self._files.named):
            raise InputError(". ".join(["it holds no results", *source.notes[:1]]))
        is_dump = file.format == "evaluation"
        if file.evaluations and not (is_dump or any(map(_says_something, file.evaluations))):
            raise InputError(f"read as {file.format}, it gives no figure")


def identity_of(evaluation: Evaluation) -> Identity:
    return evaluation.key, str(evaluation.params), evaluation.suite


def _says_something(evaluation: Evaluation) -> bool:
    has_figure = any(each.value is not None or each.reported for each in evaluation.metrics)
    return (
        has_figure or bool(evaluation.profile or evaluation.accuracy) or evaluation.status != "ok"
    )
