"""A `Selection` applied to a frame, for answers from the cache."""

import polars as pl

from evaluation.frames.frame import Frame
from evaluation.model.keys import Framework, Key, Model
from evaluation.model.labelling.selection import EXACT, Selection
from writers.blocks import parsed
from writers.distinct import mapped


def selected(frame: Frame, selection: Selection) -> pl.Series:
    """The numbers of the frame's evaluations that the selection matches."""
    passes = [
        frame.label(name) == wanted
        for name in EXACT
        if (wanted := getattr(selection, name)) is not None
    ]
    if selection.names_keys:
        passes.append(frame.keys.places.is_in(_key_places(frame, selection)))
    if selection.names_hardware:
        matches = (selection.matches_hardware(*each) for each in frame.hardware.values)
        passes.append(frame.hardware.spread(matches, pl.Boolean))
    if selection.commit is not None:
        passes.append(mapped(frame.label("commit"), selection.matches_commit, pl.Boolean))
    if selection.params:
        passes.append(_contain_pairs(frame.label("params"), selection.params))
    if selection.tags:
        passes.append(_contain_pairs(frame.label("tags"), selection.tags))
    if selection.since:
        passes.append(frame.label("created_at") >= selection.since)
    if selection.until:
        passes.append(frame.label("created_at") <= selection.until)
    return frame.rows().filter(True, *passes)["evaluation"][: selection.limit]


def _key_places(frame: Frame, selection: Selection) -> list[int]:
    """The positions in `frame.keys` of the matching keys. Only possible matches are built."""
    names = selection.possible_model_names()
    possible = {
        place: Key(Framework(*parts[:2]), Model(*parts[2:]))
        for place, parts in enumerate(frame.keys.values)
        if names is None or parts[2].casefold() in names
    }
    found = set(selection.keys_among(possible.values()))
    return [place for place, key in possible.items() if key in found]


def _contain_pairs(pairs: pl.Series, wanted: dict[str, str]) -> pl.Series:
    return mapped(pairs, lambda text: wanted.items() <= parsed(text).items(), pl.Boolean)
