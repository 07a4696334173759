"""A series' shape in a table's cell, with the runs since a change in colour."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

_WIDTH, _HEIGHT, _MARGIN = 104, 26, 3
_RUNS_BEFORE = _MOST_POINTS_AFTER = 24


def sparkline(medians: Sequence[float], before: int, tone: str) -> Markup:
    """`before` is how many runs came before the change. If that is all of them, it was a failure."""
    old, new = list(medians[:before][-_RUNS_BEFORE:]), medians[before:]
    if not old:
        return Markup()
    stretches = np.array_split(new, min(len(new), _MOST_POINTS_AFTER)) if new else []
    values = np.array([*old, *map(np.median, stretches)])
    # Dividing first keeps the range of the largest figures from overflowing.
    values /= np.abs(values).max() or 1
    heights = (values - values.min()) / np.ptp(values) if np.ptp(values) else values * 0 + 0.5
    xs = np.linspace(_MARGIN, _WIDTH - _MARGIN, len(values) + (not new))
    ys = _HEIGHT - _MARGIN - heights * (_HEIGHT - 2 * _MARGIN)
    points = [f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=False)]
    cross = f"M{xs[-1] - 5:.1f},{_HEIGHT / 2 - 3}l6,6m0,-6l-6,6"
    return Markup(
        '<svg class="spark" width="{}" height="{}" role="img"><title>{}</title>'
        '<polyline points="{}"/><path class="{}" d="{}"/></svg>'
    ).format(
        _WIDTH,
        _HEIGHT,
        f"{len(old)} runs before, and " + (f"{len(new):,} since" if new else "then it failed"),
        " ".join(points[: len(old)]),
        tone,
        f"M{' '.join(points[len(old) - 1 :])}" if new else cross,
    )
