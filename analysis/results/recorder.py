"""Where the pages of a tape go as they are written."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...market.makers.curve import Curve
from ...market.makers.guard import uncapped
from ...market.makers.mixture import Mixture
from ..figures.per_market import Page, Requote, Tally, Terms, markets_table, with_figures
from ..figures.vectors import as_lists, column_of
from .folders import CODEC, writing

_SPOOL_BYTES = 2**25
_LEAST_BYTES = 2**17  # For a page or a file of each market that is open.


class Recorder:
    """Takes one round's markets after another's, and each market's tape page by page.

    `keep` is whether to hold the tape in memory, or else a folder to spool it to. A tape that
    stays in memory is only tallied on request, as its figures can wait until they are wanted.
    """

    def __init__(self, keep: bool | Path, tally: bool = False) -> None:
        self.keep, self._tallying = keep, tally or keep is not True
        self.terms: list[Terms] = []
        self.tallies: list[Tally] = []
        self._rows: list[int] = []
        self._requotes: list[dict[str, Any]] = []
        self._pages: dict[int, list[pl.DataFrame]] = defaultdict(list)
        self._files: dict[int, list[Path]] = defaultdict(list)  # By the first market in each.
        self._held = self._first_open = self._first_unspooled = 0
        self._widths: set[int] = set()

    def open(self, markets: Sequence[Terms]) -> int:
        """Take a round's markets, and return the number of the first."""
        self._first_open = len(self.terms)
        self.terms += markets
        self._rows += [0] * len(markets)
        self._widths.update(len(terms.prior) for terms in markets)
        if self._tallying:
            self.tallies += map(Tally, markets)
        return self._first_open

    @property
    def page_bytes(self) -> int:
        """A page that is soon dropped should fit the processor's cache, and be recycled."""
        return 2**26 if self.keep is True else max(2**21 // self._open_markets, _LEAST_BYTES)

    @property
    def _open_markets(self) -> int:
        return len(self.terms) - self._first_open

    def add(self, market: int, page: Page) -> None:
        self._rows[market] += len(page["cost"])
        if self._tallying:
            self.tallies[market].add(page)
        if self.keep:
            table = tape_table(page, market)
            self._pages[market].append(as_lists(table) if len(self._widths) > 1 else table)
            self._held += sum(column.nbytes for column in page.values())
        room = max(_SPOOL_BYTES, self._open_markets * _LEAST_BYTES)
        if isinstance(self.keep, Path) and self._held > room:
            self._spool(self.keep)

    def requote(self, market: int, time: float, curve: Curve, loss_bound: float | None) -> None:
        """The maker has changed its curve. Its opening bound was proven for the old one only."""
        requote = Requote(
            self._rows[market], time, curve.liquidity, curve.prices.copy(), loss_bound
        )
        self._requotes.append({"market": market} | requote._asdict())
        self.terms[market] = self.terms[market]._replace(loss_bound=None, bound_share=None)
        if self._tallying:
            self.tallies[market].terms = self.terms[market]
            self.tallies[market].requote(requote)

    def _spool(self, folder: Path) -> None:
        """The tape goes market by market, so only markets that are held whole can share a file."""
        whole = range(self._first_unspooled, self._first_open)
        for _, together in groupby(sorted(self._pages), lambda k: -1 if k in whole else k):
            markets = list(together)
            files = self._files[markets[0]]
            files.append(folder / f"{markets[0]}-{len(files)}.parquet")
            with writing(folder):
                self._in_memory(markets).write_parquet(files[-1], compression=CODEC)
        self._pages.clear()
        self._held, self._first_unspooled = 0, len(self.terms)

    def _in_memory(self, markets: Sequence[int]) -> pl.DataFrame:
        return pl.concat([page for k in markets for page in self._pages[k]], rechunk=False)

    def tape(self) -> pl.DataFrame | pl.LazyFrame:
        if not (isinstance(self.keep, Path) and self._files):
            return self._in_memory(sorted(self._pages))
        # To slice a union of files and a frame, polars would read it from the start each time.
        self._spool(self.keep)
        files = [file for market in sorted(self._files) for file in self._files[market]]
        return pl.scan_parquet(files, glob=False)

    def tables(self, facts: Mapping[str, list[Any]]) -> dict[str, Any]:
        """The tables `markets`, with these further columns, and `trades` if it was kept."""
        markets = markets_table(self.terms, {**facts, "trades": self._rows})
        endings = [terms.resolution for terms in self.terms]
        if any(ending.payout is not None for ending in endings):
            paid = column_of([t.resolution.paid(len(t.prior)) for t in self.terms])
            shared = pl.Series([ending.payout is not None for ending in endings])
            markets = markets.with_columns(payout=pl.when(shared).then(paid))
        markets = with_figures(markets, self.tallies) if self._tallying else markets
        tables: dict[str, Any] = {"markets": markets}
        if self.keep:
            tables["trades"] = self.tape()
        if self._requotes:
            rows = sorted(self._requotes, key=lambda row: row["market"])
            columns: dict[str, Any] = {key: [row[key] for row in rows] for key in rows[0]}
            kinds = {"market": pl.Int32, "loss_bound": pl.Float64}
            columns["prices"] = column_of(columns["prices"])
            tables["requotes"] = pl.DataFrame(columns, schema_overrides=kinds)
        return tables


def tape_table(page: Page, market: int | np.ndarray) -> pl.DataFrame:
    """A page of the tape as a table, without copying it."""
    shape = {key: pl.Array(pl.Float64, page[key].shape[1]) for key in page if page[key].ndim == 2}
    table = pl.DataFrame(dict(page), schema_overrides=shape)
    return table.with_columns(market=pl.lit(market, pl.Int32))


def weights_table(curves: Sequence[Curve] | Mapping[int, Curve]) -> dict[str, pl.DataFrame]:
    """The table `weights`, if these markets' maker recorded its members' weights."""
    tables = []
    for market, curve in curves.items() if isinstance(curves, Mapping) else enumerate(curves):
        curve = uncapped(curve)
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
