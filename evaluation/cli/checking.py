"""The closing line of a check, and its exit status."""

from typing import TYPE_CHECKING, Any

from evaluation.cli.console import note
from writers.display import counted

if TYPE_CHECKING:
    from evaluation.summaries.changes.comparison import Comparison


def conclude(comparison: "Comparison", *, strict: bool, allow_missing: bool) -> None:
    failing = comparison.check(allow_missing=allow_missing, strict=strict)
    _close(failing, "verdict", comparison.caveats)


def conclude_regressions(regressions: Any) -> None:
    new = sum(row.state == "new" for row in regressions)
    caveats = [f"{new:,} new, not yet confirmed"] * bool(new)
    caveats += ["some benchmarks are no longer run"] * bool(regressions.caveats)
    _close(regressions.check(), "state", caveats)


def _close(failing: list[Any], why: str, caveats: list[str]) -> None:
    remarks = f" ({'; '.join(caveats)})" if caveats else ""
    if not failing:
        note(f"The check passed{remarks}.")
        return
    first = f"{failing[0].name}: {getattr(failing[0], why)}"
    note(f"The check failed on {counted(len(failing), 'row')}, first {first}{remarks}.")
    raise SystemExit(1)
