"""A report's first page: what someone who only decides needs, in words and units."""

from collections.abc import Sequence
from functools import singledispatch
from typing import NamedTuple

from ..results.storage import Stored
from .story import Line, Story, TextTable

_TILES = (
    *("Sure loss", "Expected profit", "Maker's profit", "Worst-case loss", "Loss bound"),
    *("Error", "Brier score", "Trades"),
)


class Brief(NamedTuple):
    heading: str
    answer: Sequence[str]
    """The recommendation, or the finding."""
    tiles: Sequence[Line] = ()
    """At most four figures."""
    alternatives: TextTable | None = None
    assumptions: Sequence[str] = ()


@singledispatch
def brief_of(subject: Stored, story: Story) -> Brief:
    named = {line.label: line for line in story.lines if line.value != "–"}
    tiles = [named[label] for label in _TILES if label in named][:4]
    return Brief(story.heading, story.answer, tiles)
