"""What each page shows. Pages choose tables and link them; the summaries work out the figures.

To add one, write a function from `Answers` and a `Query` to a `Page`, and name it in `PAGES`.
"""

from collections.abc import Callable

from evaluation.web.answers import Answers
from evaluation.web.pages import comparing, evaluation, machines, model, overview, series, suites
from evaluation.web.query import Query
from evaluation.web.sections import Page

PAGES: dict[str, Callable[[Answers, Query], Page]] = {
    "": overview.overview,
    "series": series.series,
    "run": comparing.run,
    "compare": comparing.compare,
    "model": model.model,
    "evaluation": evaluation.evaluation,
    "suites": suites.suites,
    "suite": suites.suite,
    "machines": machines.machines,
}
