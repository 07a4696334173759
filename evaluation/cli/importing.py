from itertools import chain
from pathlib import Path

import attrs
import click

import writers
from evaluation.cli.console import note, progress
from evaluation.cli.database import opened
from evaluation.cli.files import INPUT
from evaluation.cli.filters import label_options
from evaluation.cli.options import bundle, uri_option
from evaluation.cli.reading import Reading, reading_options
from evaluation.importers.loading import Import
from evaluation.model.labelling.labels import Labels
from evaluation.summaries.inventory.listing import listing
from evaluation.workflows.upkeep.importing import Storing
from machine import Machine, probe
from machine.nvidia_smi import read_nvidia_smi
from writers.display import counted, printable


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=INPUT, metavar="FILE...")
@bundle("labels", Labels, *label_options())
@click.option("--nvidia-smi", type=INPUT, help="The GPUs it ran on, from `nvidia-smi -q -x`.")
@click.option("--this-machine", is_flag=True, help="It ran on this machine.")
@click.option("--replace", is_flag=True, help="Replace what an earlier reading of a file stored.")
@click.option("--dry-run", is_flag=True, help="Show how the files are read, and store nothing.")
@reading_options()
@uri_option
def import_(
    files: tuple[Path, ...],
    labels: Labels,
    nvidia_smi: Path | None,
    this_machine: bool,
    replace: bool,
    dry_run: bool,
    reading: Reading,
    uri: str | None,
) -> None:
    """Store result files and profiles. Importing a file again adds nothing.

    The format is recognized from the content. Folders, .gz files and - work. Labels win over the
    file, and this machine is credited only if you say so.

    \b
    Examples:
      evaluation import results.json --commit "$(git rev-parse HEAD)" --branch main
      evaluation import nightly/ --gpu "NVIDIA H100 80GB HBM3" --run-id 812
      evaluation import sweep.csv --dry-run
    """
    machine = probe() if this_machine else None
    if nvidia_smi:
        machine = attrs.evolve(machine or Machine(), gpus=read_nvidia_smi(nvidia_smi))
    labels = attrs.evolve(labels, machine=machine)
    job = Import(files, labels, reading.format, reading.columns, is_storing=True)
    if dry_run:
        _show(job)
    else:
        _store(job, uri, replace)
    raise SystemExit(2 if job.failures else 0)


def _show(job: Import) -> None:
    for file in chain.from_iterable(job):
        heading = f"{file.path}: {counted(len(file.evaluations))}, read as {file.format}"
        lines = file.source.details or file.source.notes
        click.echo("\n".join(map(printable, [heading, *(f"  {line}" for line in lines)])))
        writers.write(listing(file.evaluations), None)
    for line in (*job.run_notes, *job.failures):
        note(line)
    note("Nothing was stored.")


def _store(job: Import, uri: str | None, replace: bool) -> None:
    with opened(uri) as store:
        storing = Storing(store, job, replace=replace)
        try:
            receipt = store.record_many(progress(storing, "Importing"), safe_elsewhere=True)
        finally:
            for line in (*job.notes, *job.failures):
                note(line)
        already_stored, failed = receipt.already_stored + storing.already_stored, len(job.failures)
        counts = [f"{receipt.added:,} added", f"{already_stored:,} already there"]
        counts += [f"{storing.replaced:,} of an earlier reading removed"] * bool(storing.replaced)
        counts += [f"{receipt.waiting:,} sent to the outbox"] * bool(receipt.waiting)
        files = " file" + "s" * (failed > 1) if failed else ""
        note(f"{', '.join(counts)}, {failed:,} failed{files}.")
