"""The devices that evaluations ran on, and their peaks."""

from functools import partial
from typing import Any

from evaluation.summaries.inventory.devices import devices
from evaluation.summaries.inventory.used import gpu_models, machines_of
from evaluation.web.answers import Answers
from evaluation.web.query import Query
from evaluation.web.sections import Page, Section


def machines(answers: Answers, query: Query) -> Page:
    frame = answers.frame(query.selection())
    table = devices(machines_of(frame), alike_as_one=True)
    table = table.sort(["-theoretical_gflops", "name", "host_name"])
    table.brief = list(dict.fromkeys(["host_name", *table.brief]))
    sections = [
        Section(
            "gpus",
            "GPUs",
            gpu_models(frame),
            links={"name": lambda row: query.to("", gpu=row.name)},
        ),
        Section(
            "machines",
            "Devices of each host",
            table,
            links={
                "host_name": lambda row: query.to("", hostname=row.host_name),
                "name": partial(_to_results, query),
            },
            when_empty="These evaluations name no hardware.",
        ),
    ]
    return Page(query, "Machines", sections, frame)


def _to_results(query: Query, device: Any) -> Query | None:
    filters = {"hostname": device.host_name, "gpu": device.name if device.device == "gpu" else None}
    known = {name: value for name, value in filters.items() if value}
    return query.to("", **known) if known else None
