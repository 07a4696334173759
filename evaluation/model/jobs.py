"""What a CI system or a scheduler says, in the environment, about the job that is running."""

import json
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from evaluation.model.hashes import is_same_commit

# For each system: the variable with the run's id, the variable that counts attempts, and that
# counter's value on the first attempt.
_RUNS = (
    ("EVALUATION_RUN_ID", "", 0),
    ("GITHUB_RUN_ID", "GITHUB_RUN_ATTEMPT", 1),
    ("CI_PIPELINE_ID", "CI_JOB_RETRY_COUNT", 0),
    ("SLURM_ARRAY_JOB_ID", "SLURM_RESTART_COUNT", 0),
    ("SLURM_JOB_ID", "SLURM_RESTART_COUNT", 0),
)
_COMMITS = ("GITHUB_SHA", "CI_COMMIT_SHA")
# Buildkite, CircleCI, Jenkins and Azure Pipelines.
_COMMITS_ELSEWHERE = ("BUILDKITE_COMMIT", "CIRCLE_SHA1", "GIT_COMMIT", "BUILD_SOURCEVERSION")
_MAIN_LINES = ("main", "master")


class PullRequest(NamedTuple):
    source: str
    target: str | None
    number: str | None
    is_from_fork: bool
    head: str | None
    """The last commit of the source branch. The job's own commit may be a trial merge."""

    @property
    def branch(self) -> str:
        """The branch that its results are recorded under.

        This is `pull/NUMBER` if the source's name could mean another branch here, as a fork's can.
        """
        is_ambiguous = self.is_from_fork or self.source in (self.target, *_MAIN_LINES)
        return f"pull/{self.number or self.source}" if is_ambiguous else self.source

    def could_be_mistaken_for(self, branch: str | None) -> bool:
        """Whether results recorded under `branch` could be confused with another branch's.

        That includes `None`, since results without a branch may serve as the main line.
        """
        return branch != self.branch and branch in (None, self.source, self.target)


def run_id() -> str | None:
    """The job's run id. A retry counts as another run: `812`, then `812.2`."""
    for variable, counter, first in _RUNS:
        if run := os.environ.get(variable):
            count = os.environ.get(counter, "")
            attempt = int(count) - first + 1 if count.isdecimal() else 1
            return f"{run}.{attempt}" if attempt > 1 else run
    return None


def commit() -> str | None:
    return next(_set_among(*_COMMITS), None)


def names_the_base() -> bool:
    """Whether `commit` is the tip of a pull request's target, whatever the job has checked out."""
    return os.environ.get("GITHUB_EVENT_NAME") == "pull_request_target"


def is_building(wanted: str | None) -> bool:
    """Whether a CI system says that it is building this commit.

    If so, changes to tracked files are taken for the build's own, such as version stamps, and not
    for edits.
    """
    named = [*_set_among(*_COMMITS, *_COMMITS_ELSEWHERE)]
    if request := pull_request():
        named += [request.head] if request.head else []
    return any(is_same_commit(wanted, each) for each in named)


def branch() -> str | None:
    if named := os.environ.get("EVALUATION_BRANCH"):
        return named
    if request := pull_request():
        return request.branch
    return next(_set_among("GITHUB_REF_NAME", "CI_COMMIT_REF_NAME"), None)


def pull_request() -> PullRequest | None:
    get = os.environ.get
    if source := get("GITHUB_HEAD_REF"):
        number, is_from_fork, head = _github_event(get("GITHUB_EVENT_PATH", ""))
        merged, _, kind = get("GITHUB_REF_NAME", "").partition("/")  # Such as "12/merge".
        number = number or (merged if kind == "merge" else None)
        return PullRequest(source, get("GITHUB_BASE_REF"), number, is_from_fork, head)
    if number := get("CI_MERGE_REQUEST_IID") or get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"):
        projects = {
            *_set_among("CI_MERGE_REQUEST_PROJECT_ID", "CI_MERGE_REQUEST_SOURCE_PROJECT_ID")
        }
        sources = _set_among("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_COMMIT_REF_NAME")
        return PullRequest(
            next(sources, f"pull/{number}"),
            get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"),
            get("CI_MERGE_REQUEST_IID"),
            len(projects) > 1,
            get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or None,
        )
    return None


@cache
def _github_event(path: str) -> tuple[str | None, bool, str | None]:
    """The pull request's number, whether it is from a fork, and its last commit."""
    try:
        request: Any = json.loads(Path(path).read_bytes())["pull_request"]
        ours, theirs = (
            (request[end].get("repo") or {}).get("full_name") for end in ("base", "head")
        )
        return str(request["number"]), ours != theirs, request["head"].get("sha")
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None, False, None  # A container is often given the variables without the file.


def _set_among(*variables: str) -> Iterator[str]:
    return filter(None, map(os.environ.get, variables))
