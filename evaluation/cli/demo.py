import shlex
import sys
from pathlib import Path

import click

import writers
from evaluation.cli.console import note
from evaluation.cli.extras import has_viz_extra
from evaluation.cli.files import OUTPUT
from evaluation.summaries import summarize
from machine import probe
from machine.cpu.measuring import measure_roof
from machine.cpu.roofs import with_measurements
from writers.display import quantity


@click.command()
@click.option("--uri", help="Use the database evaluation_demo on this MongoDB.")
@click.option("-o", "--output", type=OUTPUT, help="Where the CSV goes. Default: the demo's folder.")
def demo(uri: str | None, output: Path | None) -> None:
    """Measure real workloads here, in a database of their own.

    It also leaves a simulated history there, with a regression to look at.

    \b
    Examples:
      evaluation demo
      evaluation demo -o demo.csv
    """
    from evaluation.store.local.server import LocalServer
    from evaluation.store.store import Store
    from evaluation.workflows.demo.database import demo_folder, demo_target
    from evaluation.workflows.demo.history import replace_history
    from evaluation.workflows.demo.workloads import measurements, new_run_id

    target, run_id = demo_target(uri), new_run_id()
    demo_folder().mkdir(parents=True, exist_ok=True)
    note(f"Opening {target}")
    try:
        with Store(target) as store:
            store.connection().answering_driver()
            note("Measuring this machine's roof")
            figures, disturbance = measure_roof(probe(), quick=True)
            if disturbance:
                note(f"The roof may be too low: {disturbance}.")
            machine = with_measurements(probe(), figures)
            for evaluation in measurements(machine, run_id):
                store.record(evaluation)
                note(f"Recorded {evaluation.key}, batch {evaluation.batch_size}")
            replace_history(store)
            table = summarize("model", store.find("numpy/*", run_id=run_id))
            gflops = quantity(machine.measured_fp32_gflops, "GFLOPS")
            bandwidth = quantity(machine.measured_bandwidth, "GB/s")
            table.title = f"Measured roof: {gflops} (FP32) and {bandwidth}"
            note("")
            writers.write(table)
            writers.write(table, output := output or demo_folder() / "demo.csv")
    finally:
        if target.is_local:
            LocalServer(target.home).stop()
    for line in ("", *table.notes, f"Wrote {output}"):
        note(line)
    _show_next_steps(uri)


def _show_next_steps(uri: str | None) -> None:
    from evaluation.workflows.demo.database import demo_command

    commands = [demo_command("summary regressions", uri), demo_command("serve", uri)]
    if not has_viz_extra():
        commands.insert(1, f"{shlex.quote(sys.executable)} -m pip install 'evaluation-db[viz]'")
    note("")
    note("The demo's database also has a month of simulated runs. To see what got worse in them:")
    for command in commands:
        note(f"  {command}")
    if "***" in commands[0]:
        note("Put your password in place of ***.")
