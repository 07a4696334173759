"""Saying what a summary left out."""

from collections import Counter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl


class LeftOut(Counter[str]):
    """Counts of what was left out, by description. `{s}` in a description marks a plural ending."""

    def unless(
        self, holds: "pl.Expr | pl.Series", rows: "pl.DataFrame", what: str
    ) -> "pl.DataFrame":
        """Returns the rows for which `holds` is true, and counts the others under `what`."""
        kept = rows.filter(holds)
        self[what] += len(rows) - len(kept)
        return kept

    def notes(self) -> list[str]:
        return [
            f"Left out {count:,} {what.replace('{s}', '' if count == 1 else 's')}."
            for what, count in self.items()
            if count
        ]
