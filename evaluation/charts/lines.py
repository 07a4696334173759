"""A line for each series, with a point for each result."""

from collections.abc import Sequence

from evaluation.charts.marks import Chart, Spec, given, guide, plot_of, points
from evaluation.charts.palette import Palette


def line_chart(
    name: str, title: str, rows: Sequence[Spec], palette: Palette, x: Spec, y: Spec, subtitle: str
) -> Chart | None:
    """Each row has its `series`, `x`, `y` and tooltip."""
    if not rows:
        return None
    dots = [row | palette[row["series"]].cells for row in rows]
    corners = ({key: dot[key] for key in ("series", "x", "y", "colour")} for dot in dots)
    colour, apart = given("colour"), {"field": "series"}
    line = guide("line", corners, {"strokeWidth": 1.5}, x=x, y=y, color=colour, detail=apart)
    plot = plot_of(dots, line, points(x, y, size=64 if len(dots) < 100 else 30))
    legend = palette.legend(row["series"] for row in rows)
    return Chart(name, title, lambda width: plot, subtitle, legend)
