"""Telling a person who is watching how far a benchmark has come."""

import sys

from writers.display import printable


def show(progress: str) -> None:
    """Prints a plain line. An animated bar would need a thread, which would disturb the timing."""
    if sys.stderr.isatty() or "ipykernel" in sys.modules:
        print(printable(progress), file=sys.stderr, flush=True)
