"""Storing imported files, without duplicating or skipping one that was read differently before."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from evaluation.errors import UnreachableError
from evaluation.importers.loading import File, Import, identity_of
from evaluation.importers.origins import ids_while_growing
from evaluation.importers.runs import is_shared
from evaluation.model.evaluation import IMPORTED_RUN, Evaluation
from evaluation.model.forms.documents import Document, created_at, key_text
from evaluation.model.values import unchecked
from evaluation.store import deleting, readings
from evaluation.store.driver import Driver, NotAllowedError
from evaluation.store.store import Store

_MOST_GUESSES = 1_000_000


class _Earlier(NamedTuple):
    documents: list[Document]
    """All that earlier imports stored from the file."""
    unchanged: set[str]
    """The ids of the stored results that this import reproduces exactly."""

    @property
    def run(self) -> str:
        return str(self.documents[0].get("run_id"))


class Storing:
    """Yields the evaluations of an import that need storing.

    A file that conflicts with an earlier import of itself is reported as a failure, unless
    `replace` is set.
    """

    def __init__(self, store: Store, job: Import, *, replace: bool) -> None:
        self._store, self._job, self._replace = store, job, replace
        self._can_ask = True
        self._ours: set[str] = set()
        self._split_into: dict[str, set[str | None]] = defaultdict(set)
        """For each stored run that pooled several files, the runs that those files are in now."""
        self._appended: set[str] = set()
        """The ids of the new rows of files that have grown."""
        self.already_stored = self.replaced = 0

    def __iter__(self) -> Iterator[Evaluation]:
        for files in self._job:
            found = self._earlier_readings(files)
            for at, earlier in found.items():
                if is_shared(run := earlier.run):
                    self._split_into[run].add(files[at].evaluations[0].run_id)
            for at, file in enumerate(files):
                yield from self._settled(file, found[at]) if at in found else file.evaluations

    def _settled(self, file: File, earlier: _Earlier) -> Iterator[Evaluation]:
        why = ", and is now read differently"
        if was_pooled := len(self._split_into.get(earlier.run, ())) > 1:
            earlier = earlier._replace(unchanged=set())
            why = f" into {earlier.run}, a run that pools files of the same benchmarks"
        outdated = [each for each in earlier.documents if each["_id"] not in earlier.unchanged]
        if outdated and not self._replace:
            self._job.failures.append(
                f"{file.path}: it was imported before{why}, so nothing was "
                f"stored. --replace puts its {len(file.evaluations):,} evaluations in the place of "
                f"the {len(earlier.documents):,} from then."
            )
            return
        if outdated:
            self.replaced += deleting.delete(self._driver(), outdated)
        for evaluation in file.evaluations:
            # Sending a profile or predictions again repairs them if their chunks are damaged.
            if evaluation.id in earlier.unchanged and not (
                evaluation.profile or evaluation.predictions
            ):
                self.already_stored += 1
            elif evaluation.id in self._appended:
                yield evaluation
            else:
                yield _in_place_of(earlier.documents[0], evaluation, file, was_pooled)

    def _earlier_readings(self, files: list[File]) -> dict[int, _Earlier]:
        """What earlier imports stored from each file, by the file's position.

        If the database cannot be read, this finds nothing, and duplicates are caught only by their
        ids.
        """
        if self._replace:
            return self._search(files)
        if self._can_ask and not self._store.courier().is_behind:
            with suppress(NotAllowedError, UnreachableError):
                return self._search(files)
            self._can_ask = False
        return {}

    def _driver(self) -> Driver:
        return self._store.connection().answering_driver()

    def _search(self, files: list[File]) -> dict[int, _Earlier]:
        """Finds earlier imports of the files by the id of their first evaluation.

        That id is derived from the file, however the file was read.
        """
        files_at = {at: file for at, file in enumerate(files) if file.derived}
        if not files_at:
            return {}
        self._recognize_grown(driver := self._driver(), list(files_at.values()))
        firsts = [file.evaluations[0] for file in files_at.values()]
        runs = {str(each.run_id) for each in firsts} | {file.run_alone for file in files}
        ids = [o.id_at(0, identity_of(f.evaluations[0])) for f in files for o in f.origins]
        keys = {key_text(each.framework, each.model) for each in firsts}
        candidates = {
            each["_id"]: each
            for each in (
                *readings.with_ids(driver, ids + [each.id for each in firsts]),
                *readings.in_runs(driver, runs),
                *readings.of_first_release(driver, keys),
            )
        }
        identities = list(dict.fromkeys(map(readings.identity_in, candidates.values())))
        identities = identities[: _MOST_GUESSES // len(files)]
        self._ours.update(each.id for file in files for each in file.evaluations)
        alone = {each["run_id"] for each in candidates.values() if "run_id" in each}
        found: dict[int, _Earlier] = {}
        for at, file in files_at.items():
            guesses = [identity_of(file.evaluations[0]), *identities]
            ids = [origin.id_at(0, each) for origin in file.origins for each in guesses]
            starts = [candidates[id] for id in {*ids, file.evaluations[0].id} if id in candidates]
            if starts or file.run_alone in alone:
                earlier = self._stored_from(driver, file, starts)
                found |= {at: earlier} if earlier.documents else {}
        return found

    def _recognize_grown(self, driver: Driver, files: list[File]) -> None:
        """Gives the old rows of a CSV file that has grown the ids under which they are stored."""
        if not (files := [file for file in files if file.origins and file.format == "csv"]):
            return
        alike = readings.first_like(driver, [file.evaluations[0] for file in files])
        ids, known = {each["_id"] for each in alike}, set(map(readings.identity_in, alike))
        for file in files:
            first = file.evaluations[0]
            if first.id in ids or identity_of(first) not in known:
                continue
            origins = self._job.shorter_origins(file)
            if not ids_while_growing(origins, [identity_of(first)], ids):
                continue
            keys = {key_text(each.framework, each.model) for each in file.evaluations}
            stored = {each["_id"] for each in readings.with_keys(driver, keys)}
            old = ids_while_growing(origins, list(map(identity_of, file.evaluations)), stored)
            for at, each in enumerate(file.evaluations):
                if at in old:
                    file.evaluations[at] = unchecked(Evaluation, vars(each) | {"id": old[at]})
                else:
                    self._appended.add(each.id)

    def _stored_from(self, driver: Driver, file: File, starts: list[Document]) -> _Earlier:
        same = readings.compared(driver, file.evaluations)
        documents = readings.with_ids(driver, list(same))
        is_this_reading = all(each["_id"] in same for each in starts)
        if file.origins and not (is_this_reading and sum(same.values()) == len(file.evaluations)):
            runs = {each["run_id"] for each in starts if "run_id" in each} | {file.run_alone}
            runs |= {str(each.run_id) for each in file.evaluations}
            others = readings.in_runs(driver, runs)
            if any(not each.get("run_id", "").startswith(IMPORTED_RUN) for each in starts):
                # That reading took its runs from the file, and may have found more than this one.
                keys = {key_text(each.framework, each.model) for each in file.evaluations}
                by_key = readings.with_keys(driver, keys | {each["key"] for each in starts})
                others = list({each["_id"]: each for each in (*by_key, *others)}.values())
            identities = {each["_id"]: readings.identity_in(each) for each in others}
            ids = set().union(*(origin.among(identities) for origin in file.origins))
            others = [
                each
                for each in others
                if (each["_id"] in ids or each["run_id"] == file.run_alone)
                and each["_id"] not in self._ours
            ]
            # A copy of the file under another name may have given those, and rightly.
            if others and (same or not self._job.depends_on_its_name(file)):
                documents += others
        return _Earlier(documents, {id for id, is_same in same.items() if is_same})


def _in_place_of(
    earlier: Document, evaluation: Evaluation, file: File, was_pooled: bool
) -> Evaluation:
    """The evaluation, as a replacement for an earlier import.

    If the file names no time or run, it keeps those of its first import, and so its place in
    history.
    """
    fields = vars(evaluation).copy()
    if abs(evaluation.created_at - file.source.imported_at).total_seconds() < 0.001:
        fields["created_at"] = created_at(earlier)
    runs = evaluation.run_id, earlier.get("run_id")
    if not was_pooled and all(str(run).startswith(IMPORTED_RUN) for run in runs):
        fields["run_id"] = earlier["run_id"]
    return unchecked(Evaluation, fields)
