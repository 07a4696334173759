"""What pages read: the evaluations of one moment, with the last few things worked out from them."""

from functools import cache, lru_cache

from evaluation.frames.frame import Frame
from evaluation.model.labelling.selection import Selection
from evaluation.model.sources import Select
from evaluation.summaries import summarize
from evaluation.workflows.asking.standing import Standing
from writers import Table


class Answers:
    def __init__(self, select: Select) -> None:
        self.select = select

        # None of these refers to `self`, so that all they hold is freed as soon as it is dropped.
        @lru_cache(maxsize=4)
        def frame(selection: Selection) -> Frame:
            return Frame.of(select(selection))

        def judged(selection: Selection) -> Standing:
            return Standing.of(select(selection))

        # That of everything takes the longest, and most pages lead from it, so no other displaces it.
        of_everything, of_some = cache(judged), lru_cache(maxsize=2)(judged)

        def standing(selection: Selection) -> Standing:
            return (of_some if selection.given() else of_everything)(selection)

        @lru_cache(maxsize=4)
        def runs(selection: Selection) -> Table:
            return summarize("runs", frame(selection))

        self.frame, self.standing, self.runs = frame, standing, runs

    def finds(self, selection: Selection) -> bool:
        return not self.frame(selection).numbers.is_empty()
