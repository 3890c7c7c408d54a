"""What a result has to say, in a form that the terminal and the report both lay out."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple


class Line(NamedTuple):
    label: str
    value: str
    meaning: str


class TextTable(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


class Picture(NamedTuple):
    """A plot, by its name in `plots`."""

    plot: str
    caption: str
    options: dict[str, Any] | None = None
    is_detail: bool = False

    @property
    def name(self) -> str:
        """For its file."""
        details = [
            str(value)
            for key, value in (self.options or {}).items()
            if key not in ("market", "until")
        ]
        return re.sub(r"[^a-z0-9_]+", "-", "-".join([self.plot, *details]).lower()).strip("-")[:80]


class Story(NamedTuple):
    title: str
    heading: str
    """The question that it answers."""
    answer: Sequence[str]
    """The sentences to read first."""
    warnings: Sequence[str] = ()
    lines: Sequence[Line] = ()
    tables: Sequence[TextTable] = ()
    reasons: Sequence[str] = ()
    """Why it came out that way."""
    method: Sequence[str] = ()
    """How the input was read and used."""
    details: Sequence[Line] = ()
    """The papers' measures, where they do not explain the result. They are shown on request."""
    detailed_reasons: Sequence[str] = ()


class Brief(NamedTuple):
    """A report's first page: what someone who only decides needs."""

    heading: str
    answer: Sequence[str]
    """The recommendation, or the finding."""
    tiles: Sequence[Line] = ()
    """At most four figures."""
    alternatives: TextTable | None = None
    assumptions: Sequence[str] = ()
    covers: Sequence[str] = ()
    """Sentences of the story that it says in other words, so that the page leaves them out."""
