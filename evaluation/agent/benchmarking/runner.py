"""What the sweep needs from a framework."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Self

from evaluation.model.keys import Framework
from evaluation.model.profiles.profile import Profile


class Setup(NamedTuple):
    dtype: str | None
    """The precision of the weights or inputs. A profile may show that the work has another."""
    threads: int | None
    gpus: Sequence[int]


class Profiled(NamedTuple):
    profile: Profile
    peak_memory: int | None


class NoProfileError(Exception):
    """The model can be timed, but not profiled. The message says why."""


class Runner(ABC):
    """Runs one model. A runner imports its framework only if the process has already done so."""

    framework: Framework

    @classmethod
    @abstractmethod
    def of(cls, model: Any) -> Self | None:
        """A runner for the model, or `None` if it is not of this framework."""

    @abstractmethod
    def borrowed(self) -> AbstractContextManager[None]:
        """Prepares the model to be run, and afterwards leaves it as it was, whatever is raised."""

    @abstractmethod
    def step(self, inputs: Any) -> Callable[[], Any]:
        """A function that runs this batch and returns its outputs. It is timed, so it does no more."""

    def output_names(self) -> list[str]:
        """The names of a step's outputs in order, for outputs that do not carry their own names."""
        return []

    @abstractmethod
    def setup(self, inputs: Any) -> Setup:
        """The precision, threads and GPUs of this batch. The answer may improve after profiling.

        The inputs are `()` if there was no memory to make them.
        """

    @abstractmethod
    def profile(self, inputs: Any, steps: int) -> Profiled:
        """Profiles `steps` runs of this batch, excluding warm-up runs."""

    @abstractmethod
    def says_out_of_memory(self, error: BaseException) -> bool:
        """Whether this is one of the framework's ways to report a failed allocation."""

    @abstractmethod
    def release_memory(self) -> None:
        """Gives back what the framework has cached for earlier batches, where it can."""
