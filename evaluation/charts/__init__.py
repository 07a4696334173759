"""Tables as charts. Each is one Vega-Lite definition, which gives PNG, SVG and offline HTML.

To add one, write a function from a table to charts and name it in `_CHARTS`.
"""

from collections.abc import Callable, Iterable

from evaluation.charts import comparison, model, profiles, series, suite, tallies
from evaluation.charts.marks import Chart
from writers import Table

_CHARTS: dict[str, Callable[[Table], Iterable[Chart | None]]] = {
    "model": model.model,
    "suite": suite.suite,
    "history": series.history,
    "series": series.series,
    "compare": comparison.comparison,
    "headroom": profiles.headroom,
    "layers": profiles.parts,
    "layer-types": profiles.parts,
    "kernels": profiles.parts,
    "kernel-names": profiles.parts,
    "gpu": profiles.gpu,
    "traces": tallies.traces,
    "tuning": tallies.tuning,
}
KINDS = tuple(_CHARTS)


def charts_of(table: Table) -> list[Chart]:
    """Those that the table has the figures for."""
    return list(filter(None, _CHARTS[table.kind](table))) if table.kind in _CHARTS else []
