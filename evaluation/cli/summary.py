from typing import Any

import click

from evaluation.cli.checking import conclude_regressions
from evaluation.cli.filters import filters
from evaluation.cli.options import ignore_option, pairs_option, text_file_option, threshold_options
from evaluation.cli.output import Output, Plot, output_options, plot_options
from evaluation.cli.sources import Sources, source_options
from evaluation.errors import InputError
from evaluation.model.labelling.selection import Selection
from evaluation.summaries import SUMMARIES, summarize
from evaluation.summaries.suites.backends import Backends


@click.command()
@click.argument("kind", type=click.Choice(list(SUMMARIES)), metavar="KIND")
@filters()
@source_options()
@ignore_option
@click.option(
    "--latest", is_flag=True, help="model, metrics: only the newest commit or run of each."
)
@click.option("--best", is_flag=True, help="model: the best batch size, at the newest commit.")
@click.option("--max-latency", metavar="TIME", help="model: a bound on the 99th percentile: 20ms.")
@click.option(
    "--by", metavar="WHAT", help="headroom: layer, type or module. suite: hour, day or week."
)
@text_file_option("--backends", Backends.from_toml, "suite: TOML that renames and hides backends.")
@click.option("--backend", metavar="NAME", help="suite: only this one, as it is shown.")
@click.option("--all-backends", is_flag=True, help="suite: show hidden backends too.")
@click.option("--all", is_flag=True, help="regressions: those that are closed too.")
@click.option("--check", is_flag=True, help="regressions: exit 1 if any is confirmed or failing.")
@click.option("--metric", metavar="NAME", help="series: only this one.")
@threshold_options()
@pairs_option(
    "--flops", "PATTERN=N", "Profiles: the flops of one launch, where they are not known."
)
@click.option("--part", metavar="NAME", help="suite, traces, tuning: one of their tables.")
@click.option("--knob", metavar="PARAM", help="tuning: the param that a sweep varied.")
@click.option("--auto", metavar="VALUE", help="tuning: its automatic setting.")
@plot_options()
@output_options()
def summary(
    kind: str, selection: Selection, sources: Sources, output: Output, plot: Plot, **given: Any
) -> None:
    """Summarize stored evaluations, or files with --from.

    \b
    KIND is one of:
      base          each evaluation, with its hardware and peaks
      model         duration, throughput and roofline, by series and commit
      accuracy      top-1 and top-5
      metrics       the statistics of every metric
      suite         pass rate, speedup, compile time and memory, by run and backend
      runs          each run, with its commit and counts
      regressions   what is worse on the main line than it used to be
      history       change points
      series        each run of each benchmark in commit order, with its level and noise
      headroom      what to fix first: the time that each part would save at its roof
      layers, layer-types, kernels, kernel-names, gpu
                    where a profile's time goes, against the roof
      traces        what a tracing compiler executed
      tuning        how good an automatic choice is

    \b
    Examples:
      evaluation summary model pytorch/resnet50
      evaluation summary model --best --max-latency 20ms --ignore hostname
      evaluation summary model --latest --pivot params.dtype --value duration --relative-to fp32
      evaluation summary headroom --from trace.json.gz --by type
      evaluation summary kernel-names --from trace.json.gz --plot kernels.png
      evaluation summary base --since 7d -o week.csv
    """
    options = {name: value for name, value in given.items() if value}
    if (check := options.pop("check", False)) and kind != "regressions":
        raise InputError(f"--check is for `summary regressions`, and not for {kind}.")
    with sources.opened(selection) as select:
        output.write(table := summarize(kind, select(selection), **options))
        plot.draw(table)
    if check:
        conclude_regressions(table)
