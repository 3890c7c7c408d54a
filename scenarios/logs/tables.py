"""A table whose columns are found by name, however they are spelt."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from ...market.parts import InputError, suggest

ROW = "\0row"
"""The column that holds each row's number in its file, as a person would count."""
SECOND_TABLE = "{}: a second table starts at row {}; save the one to read as a file of its own"


def is_heading(row: Sequence[Any]) -> bool:
    """Whether a row has several cells, and all are words."""
    filled = [cell for cell in row if cell]
    return len(filled) > 1 and all(isinstance(c, str) and not re.search(r"\d", c) for c in filled)


def fold(name: str) -> str:
    """A name without its letter case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold() or name.strip()


def respell(name: str) -> str:
    """A name with ordinary spaces and one Unicode form, so that it equals its look-alikes."""
    return " ".join(unicodedata.normalize("NFKC", name).split())


class SourceTable:
    """A table whose header is known. `load` reads the columns that turn out to be needed."""

    def __init__(self, name: str, frame: pl.DataFrame, first_row: int = 1) -> None:
        self.name, self.columns = name, frame.columns
        self.separator: str | None = None
        self.notes: list[str] = []
        self.wrappers: list[dict[str, Any]] = []  # What JSON says beside its lists of rows.
        self.outcomes: dict[str, list[str]] = {}  # By market, in a tape whose markets differ.
        self._frame, self._first_row = frame, first_row

    def find(self, *names: str) -> str | None:
        """The column with the first of these names that there is, however it is spelt."""
        for name in names:
            if name in self.columns:
                return name
            matches = [column for column in self.columns if fold(column) == fold(name)]
            if len(matches) > 1:
                raise InputError(
                    f"{self.name}: columns {matches[0]!r} and {matches[1]!r} could both be {name}"
                )
            if matches:
                return matches[0]
        return None

    def need(self, name: str) -> str:
        if (column := self.find(name)) is None:
            raise InputError(f"{self.name} has no column {name!r}; {suggest(name, self.columns)}")
        return column

    def leave_out(self, names: Collection[str]) -> None:
        unwanted = set(map(self.need, names))
        self.columns = [column for column in self.columns if column not in unwanted]

    def load(self, columns: Collection[str], numbers: Collection[str] = ()) -> pl.DataFrame:
        """These columns and ROW, without empty rows. Text is trimmed, and blank text is null."""
        frame = self._read(list(dict.fromkeys(columns)), numbers)
        frame = frame.with_row_index(ROW, self._first_row)
        if all(frame[column].has_nulls() for column in columns):
            frame = frame.filter(pl.any_horizontal(False, pl.exclude(ROW).is_not_null()))
        return frame

    def looks_numeric(self, column: str) -> bool:
        """Whether it is worth trying to parse the column as numbers while reading."""
        return False

    def sample(self) -> list[list[str]]:
        """The first rows as they are written, if the file is text."""
        return []

    def _read(self, columns: list[str], numbers: Collection[str]) -> pl.DataFrame:
        text = pl.col(pl.Categorical, pl.Enum).cast(pl.String)
        return trimmed(self._frame[columns].lazy().with_columns(text))


def trimmed(frame: pl.LazyFrame) -> pl.DataFrame:
    text = pl.col(pl.String)
    blank_is_null = pl.when(text.str.len_bytes() > 0).then(text).name.keep()
    return frame.with_columns(text.str.strip_chars()).with_columns(blank_is_null).collect()


@contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text; save it as UTF-8 (Excel: CSV UTF-8)") from None
    except (
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
        csv.Error,
        RecursionError,
    ) as error:
        raise InputError(f"{name} cannot be read: {str(error).splitlines()[0]}") from None


def in_parallel(cells: pl.Series, expression: pl.Expr) -> pl.Series:
    return cells.to_frame().lazy().select(expression).collect(engine="streaming").to_series()
