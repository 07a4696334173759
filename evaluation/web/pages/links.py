"""Where the rows of tables lead, under the filters of the page that shows them."""

from typing import Any

from evaluation.web.query import Query
from evaluation.web.sections import evaluation_page


def over_time(query: Query, page: str, **changes: object) -> Query:
    """Without the filters that keep to one run."""
    one_run: dict[str, object] = dict.fromkeys(("run_id", "commit"))
    if query.page == "run":
        one_run["branch"] = None
    return query.to(page, **one_run | changes)


def to_evaluation(row: Any) -> Query:
    return evaluation_page(row.id)


def to_model(query: Query, row: Any) -> Query:
    """By the model's name, so that its frameworks stand side by side. A key could mean another."""
    return over_time(query, "model", key=None, model_name=row.model_name)


def to_series(query: Query, row: Any, metric: str | None = None) -> Query:
    """A failure has no figures to follow, so it leads to its own page."""
    if row.status != "ok":
        return to_evaluation(row)
    return over_time(query, "series", id=row.id, metric=metric)


def to_run(query: Query, row: Any) -> Query | None:
    """A run is judged against its history, which a filter on time would cut short."""
    one: dict[str, object] = {"run_id": row.run_id} if row.run_id else {"commit": row.commit}
    unbounded = dict.fromkeys(("branch", "since", "until"))
    return over_time(query, "run", **unbounded | one) if row.run_id or row.commit else None
