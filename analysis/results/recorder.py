"""Where the pages of a tape go as they are written."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...market.makers.curve import Curve
from ...market.makers.hedged import Mixture
from ..figures.per_market import Page, Requote, Tally, Terms, markets_table, with_figures
from .folders import CODEC, writing

_SPOOL_BYTES = 2**25


class Recorder:
    """Takes markets one after another, and each market's tape page by page.

    `keep` is whether to hold the tape in memory, or else a folder to spool it to. A tape that
    stays in memory is only tallied on request, as its figures can wait until they are wanted.
    """

    def __init__(self, keep: bool | Path, tally: bool = False) -> None:
        self.keep, self._tallying = keep, tally or keep is not True
        # A page that is soon dropped should fit the processor's cache, and be recycled.
        self.page_bytes = 2**26 if keep is True else 2**21
        self.terms: list[Terms] = []
        self.tallies: list[Tally] = []
        self._rows: list[int] = []
        self._requotes: list[dict[str, Any]] = []
        self._pages: list[pl.DataFrame] = []
        self._held = 0
        self._files: list[Path] = []

    def open(self, terms: Terms) -> None:
        self.terms.append(terms)
        self._rows.append(0)
        if self._tallying:
            self.tallies.append(Tally(terms))

    def add(self, page: Page) -> None:
        self._rows[-1] += len(page["cost"])
        if self._tallying:
            self.tallies[-1].add(page)
        if self.keep:
            self._pages.append(tape_table(page, len(self._rows) - 1))
            self._held += sum(column.nbytes for column in page.values())
        if isinstance(self.keep, Path) and self._held > _SPOOL_BYTES:
            self._spool(self.keep)

    def requote(self, time: float, curve: Curve, loss_bound: float | None) -> None:
        """The maker has changed its curve. Its opening bound was proven for the old one only."""
        requote = Requote(self._rows[-1], time, curve.liquidity, curve.prices.copy(), loss_bound)
        self._requotes.append({"market": len(self._rows) - 1} | requote._asdict())
        self.terms[-1] = self.terms[-1]._replace(loss_bound=None)
        if self._tallying:
            self.tallies[-1].terms = self.terms[-1]
            self.tallies[-1].requote(requote)

    def _spool(self, folder: Path) -> None:
        self._files.append(folder / f"{len(self._files)}.parquet")
        with writing(folder):
            pl.concat(self._pages).write_parquet(self._files[-1], compression=CODEC)
        self._pages, self._held = [self._pages[0].clear()], 0

    def tape(self) -> pl.DataFrame | pl.LazyFrame:
        if not (isinstance(self.keep, Path) and self._files):
            return pl.concat(self._pages, rechunk=False)
        # To slice a union of files and a frame, polars would read it from the start each time.
        self._spool(self.keep)
        return pl.scan_parquet(self._files, glob=False)

    def tables(self, facts: Mapping[str, list[Any]]) -> dict[str, Any]:
        """The tables `markets`, with these further columns, and `trades` if it was kept."""
        markets = markets_table(self.terms, {**facts, "trades": self._rows})
        endings = [terms.resolution for terms in self.terms]
        if any(ending.payout is not None for ending in endings):
            markets = markets.with_columns(payout=np.array([ending.payout for ending in endings]))
        if any(ending.void for ending in endings):
            markets = markets.with_columns(void=pl.Series([ending.void for ending in endings]))
        markets = with_figures(markets, self.tallies) if self._tallying else markets
        tables: dict[str, Any] = {"markets": markets}
        if self.keep:
            tables["trades"] = self.tape()
        if self._requotes:
            columns: dict[str, Any] = {
                key: [row[key] for row in self._requotes] for key in self._requotes[0]
            }
            kinds = {"market": pl.Int32, "loss_bound": pl.Float64}
            columns["prices"] = np.array(columns["prices"])
            tables["requotes"] = pl.DataFrame(columns, schema_overrides=kinds)
        return tables


def tape_table(page: Page, market: int | np.ndarray) -> pl.DataFrame:
    """A page of the tape as a table, without copying it."""
    shape = {key: pl.Array(pl.Float64, page[key].shape[1]) for key in page if page[key].ndim == 2}
    table = pl.DataFrame(dict(page), schema_overrides=shape)
    return table.with_columns(market=pl.lit(market, pl.Int32))


def weights_table(curves: Sequence[Curve]) -> dict[str, pl.DataFrame]:
    """The table `weights`, if these markets' maker recorded its members' weights."""
    tables = []
    for market, curve in enumerate(curves):
        if isinstance(curve, Mixture) and len(curve.record):
            record = curve.recorded()
            columns = {
                "market": np.full(record[:, 1:].size, market, np.int32),
                "trade": record[:, 0].astype(int).repeat(len(curve.labels)),
                "member": curve.labels * len(record),
                "weight": record[:, 1:].ravel(),
            }
            tables.append(pl.DataFrame(columns))
    return {"weights": pl.concat(tables)} if tables else {}
