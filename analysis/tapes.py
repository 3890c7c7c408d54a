"""Where the pages of a tape go as they are written."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import polars as pl

from ..market.book import Book
from ..market.hedged import Mixture
from .tally import Tally, Terms

Page = Mapping[str, np.ndarray]


class Sink(Protocol):
    """Takes markets one after another, and each market's tape page by page."""

    def open(self, terms: Terms) -> None: ...

    def add(self, page: Page) -> None: ...


class Recorder:
    """Keeps the tape, or else tallies it and lets it go."""

    def __init__(self, keep: bool) -> None:
        self._tally = None if keep else Tally()
        self._pages: list[pl.DataFrame] = []
        self._rows: list[int] = []

    def open(self, terms: Terms) -> None:
        self._rows.append(0)
        if self._tally:
            self._tally.open(terms)

    def add(self, page: Page) -> None:
        self._rows[-1] += len(page["cost"])
        if self._tally:
            self._tally.add(page)
        else:
            self._pages.append(tape_table(page, len(self._rows) - 1))

    def tables(self, markets: pl.DataFrame) -> dict[str, Any]:
        """The tables `markets` and, if it was kept, `trades`."""
        if self._tally:
            return {"markets": self._tally.beside(markets)}
        return {
            "markets": markets.with_columns(pl.Series("trades", self._rows)),
            "trades": pl.concat(self._pages, rechunk=False),
        }


def tape_table(page: Page, market: int) -> pl.DataFrame:
    """A page of the tape as a table, without copying it."""
    shape = {key: pl.Array(pl.Float64, page["bundle"].shape[1]) for key in ("bundle", "prices")}
    table = pl.DataFrame(dict(page), schema_overrides=shape)
    return table.with_columns(market=pl.lit(market, pl.Int32))


def weights_table(books: Sequence[Book]) -> dict[str, pl.DataFrame]:
    """The table `weights`, if these markets' maker recorded its members' weights."""
    tables = []
    for market, book in enumerate(books):
        if isinstance(book, Mixture) and len(book.record):
            record = book.recorded()
            columns = {
                "market": np.full(record[:, 1:].size, market, np.int32),
                "trade": record[:, 0].astype(int).repeat(len(book.labels)),
                "member": book.labels * len(record),
                "weight": record[:, 1:].ravel(),
            }
            tables.append(pl.DataFrame(columns))
    return {"weights": pl.concat(tables)} if tables else {}
