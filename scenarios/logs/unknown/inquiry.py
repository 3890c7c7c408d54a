"""What the reader asks of the user, with the options that answer it."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import polars as pl

from ....market.parts import InputError
from ..layout import Roles
from ..sheet import Sheet

Answer = tuple[str, str]
"""Options as they are typed, and when they are right."""


class Question(NamedTuple):
    text: str
    answers: Sequence[Answer]
    """The likeliest first."""


class Unclear(InputError):
    """A log could be read in more than one way."""

    def __init__(self, name: str, questions: Sequence[Question]) -> None:
        super().__init__(name, questions)
        self.name, self.questions = name, questions

    def __str__(self) -> str:
        lines = [f"{self.name} can be read in more than one way. Add one answer to each question."]
        for text, answers in self.questions:
            lines += [
                text,
                *(f"  {typed}   ({when})" if when else f"  {typed}" for typed, when in answers),
            ]
        return "\n".join(lines)


class Inquiry:
    """A sheet whose roles are in doubt, the roles that the user `named`, and the questions so far."""

    def __init__(self, sheet: Sheet, named: Roles) -> None:
        self.sheet, self.cells, self.roles, self.named = sheet, sheet.cells, sheet.roles, named
        self.questions: list[Question] = []
        self.is_wide = bool(named.keys() & {"bundle", "prices"})
        """Whether there is a column for each outcome."""
        self._asked: set[str] = set()

    def ask(self, text: str, about: Iterable[str], *answers: Answer) -> None:
        self.questions.append(Question(text, answers))
        self._asked.update(about)

    def was_asked(self, column: str) -> bool:
        return column in self._asked

    def spare(self, test: Callable[[str], object]) -> list[str]:
        """The columns that pass the test, of those with cells, no role and no question yet."""
        unused = (c for c in self.sheet.unused if c in self.cells.frame and c not in self._asked)
        return [column for column in unused if self.cells.frame[column].count() and test(column)]

    def presumed(self, role: str) -> str | None:
        """The column that has this role by its name alone."""
        return None if role in self.named else self.sheet.column(role)

    def agree(self, columns: Sequence[str]) -> bool:
        first, *others = (self.cells.text(c, False).str.to_lowercase() for c in columns)
        return all(first.equals(other) for other in others)

    def splits(self, column: str, keys: Sequence[str]) -> bool:
        """Whether it differs between rows that agree in these columns."""
        rows = pl.DataFrame({str(k): self.cells.frame[c] for k, c in enumerate([column, *keys])})
        pairs = rows.drop_nulls("0").unique()
        return len(pairs) > (pairs.drop("0").n_unique() if keys else 1)

    def moments(self, column: str) -> pl.Series | None:
        """The first times in a column, if they can be read."""
        try:
            return self.cells.head(1000).times(column)[0]
        except InputError:
            return None


def option(name: str, *values: str) -> str:
    return " ".join(f"--{name} {shlex.quote(value)}" for value in values)
