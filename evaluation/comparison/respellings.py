"""Results of one benchmark whose labels differ by an accident of the run.

Go ends a name with the number of processors, and vLLM's lengths are measured and so wobble.
"""

import polars as pl

from evaluation.frames.frame import Frame
from evaluation.model.keys import GO_PROCS
from writers.blocks import entry_of

PROCS = "GOMAXPROCS"
"""As a lenient label, this stands for the end of a Go benchmark's name."""
LENGTHS = ("params.workload", "params.input_len", "params.output_len")
"""Where vLLM's results have their lengths. Release 0.1.0 stored the last two."""

_LENGTH_TOLERANCE = 0.05


def without_procs(frame: Frame, series: pl.Series) -> pl.Series:
    """Each series' model name, without the `-8` suffix of a Go benchmark."""
    names = frame.label("model_name", series).cast(pl.String)
    stems = pl.when(is_of(frame, series, "go")).then(names.str.replace(GO_PROCS, ""))
    return pl.select(stem=stems.otherwise(names)).to_series()


def at_one_procs(frame: Frame, left_over: pl.DataFrame, whole: pl.DataFrame) -> pl.DataFrame:
    """The Go results among `left_over` that their `whole` side ran with one number of processors."""
    series = whole["series"].filter(is_of(frame, whole["series"], "go"))
    named = pl.DataFrame(
        {"series": series, "name": frame.label("model_name", series)}
    ).with_columns(without_procs(frame, series))
    single = named.filter(pl.col("name").n_unique().over("stem") == 1)
    return left_over.join(single, "series", "semi", maintain_order="left")


def procs_note(frame: Frame, base: pl.Series, target: pl.Series) -> pl.Expr:
    """A note for each pair that is one Go benchmark run with different numbers of processors."""
    is_go = is_of(frame, base, "go")
    if not is_go.any():
        return pl.lit(None, pl.String)
    old, new = (
        frame.label("model_name", side).cast(pl.String).str.extract(GO_PROCS, 0).str.slice(1)
        for side in (base, target)
    )
    differ = old.ne_missing(new) & (without_procs(frame, base) == without_procs(frame, target))
    note = pl.format(f"{PROCS} was {{}} and is {{}}", old.fill_null("1"), new.fill_null("1"))
    return pl.when(is_go & differ).then(note)


def have_close_lengths(frame: Frame, ours: pl.Series, theirs: pl.Series) -> pl.Series:
    """Whether the mean lengths of requests and of answers agree, for each pair of vLLM series."""

    def length(series: pl.Series, side: str) -> pl.Series:
        distinct, name = series.unique().sort(), f"{side}_tokens"
        measured = frame.figures(distinct, [name])[name]["value"].gather(
            distinct.search_sorted(series)
        )
        stored = entry_of(frame.label("params", series), f"{side}_len").cast(pl.String)
        return measured.fill_null(stored.cast(pl.Float64, strict=False))

    inputs, outputs = (
        (length(ours, side) / length(theirs, side) - 1).abs() <= _LENGTH_TOLERANCE
        for side in ("input", "output")
    )
    return inputs & outputs


def is_of(frame: Frame, series: pl.Series, framework: str) -> pl.Series:
    return frame.label("framework_name", series) == framework
