"""A log once it is read: each market's trades in order, whatever file they came from."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ...market.native import Floats, Ints, Matrix


class Subset(NamedTuple):
    """Some of a log's markets, which have equally many outcomes."""

    positions: Ints
    log: "Log"


@dataclass
class Log:
    """Market k has the rows from `bounds[k]` up to `bounds[k + 1]` of each array.

    A matrix has one width, so where markets differ in their outcomes the matrices are in `subsets`.
    """

    outcomes: list[str]
    """The outcomes' names. Where markets name them differently, see `markets`."""
    markets: pl.DataFrame
    """A row for each market: `name`, `outcome`, and any `payout`, `void`, `title`, `names`, `opened`."""
    bounds: Ints
    times: Floats
    bundles: Matrix | None = None
    """What each trade bought, if the log tells."""
    prices: Matrix | None = None
    """The prices after each trade, if the log tells. They are NaN until a market's first."""
    time_unit: str = "trade"
    account: dict[str, Any] = field(default_factory=dict)
    """What was read: `format`, `files`, `rows`, `used`, `skipped`, `columns`, `unused`, `notes`."""
    lacking: str = ""
    """Why there are no bundles, or no prices."""
    traders: pl.Series | None = None
    """Who made each trade, if the log tells."""
    openings: Matrix | None = None
    """Where each market stood before its first trade, if the log has prices."""
    opened_at: np.ndarray | None = None
    """For each market, how that is known: "before", "first" or "even"."""
    inputs: list[Path] = field(default_factory=list)
    """The files that it was read from."""
    depths: Floats | None = None
    """Each market's own liquidity, or NaN, if the log states or implies any."""
    subsets: list[Subset] = field(default_factory=list)
    """The markets in groups of one width, the first market's first. Empty if one would hold all."""

    @classmethod
    def of_subsets(cls, outcomes: list[str], markets: pl.DataFrame, subsets: list[Subset]) -> "Log":
        """One log of all their markets, each at its position."""
        if len(subsets) == 1:
            return subsets[0].log
        counts, depths = np.zeros(len(markets), np.int64), np.full(len(markets), np.nan)
        for positions, own in subsets:
            counts[positions] = np.diff(own.bounds)
            depths[positions] = np.nan if own.depths is None else own.depths
        owners = np.concatenate([positions.repeat(counts[positions]) for positions, _ in subsets])
        times = np.concatenate([own.times for _, own in subsets])[owners.argsort(kind="stable")]
        log = cls(outcomes, markets, np.append(0, counts.cumsum()), times, subsets=subsets)
        log.time_unit = subsets[0].log.time_unit
        log.depths = None if np.isnan(depths).all() else depths
        return log

    def by_width(self) -> list[Subset]:
        """Logs with matrices, which between them have every market."""
        return self.subsets or [Subset(np.arange(len(self.markets)), self)]

    @classmethod
    def of_bundles(cls, outcomes: list[str], bundles: Matrix) -> "Log":
        """One market with no outcome."""
        markets = pl.DataFrame({"name": [""], "outcome": pl.Series([None], dtype=pl.Int64)})
        count = len(bundles)
        return cls(outcomes, markets, np.array([0, count]), np.arange(1.0, count + 1), bundles)

    def __repr__(self) -> str:
        return f"Log({len(self.times):,} trades in {len(self.markets):,} markets)"

    def first_prices(self) -> Matrix:
        """Each market's first logged prices, or NaN if it has none."""
        assert self.prices is not None
        unpriced = np.add.reduceat(np.isnan(self.prices[:, 0]), self.bounds[:-1])
        return self.prices[np.minimum(self.bounds[:-1] + unpriced, self.bounds[1:] - 1)]

    def open_at(self, before: Matrix | None) -> None:
        """Open each market at its price `before` the first trade, else at its first, else even."""
        if self.prices is None and before is None:
            return
        self.openings = np.full((len(self.markets), len(self.outcomes)), 1 / len(self.outcomes))
        self.opened_at = np.full(len(self.markets), "even", object)
        first = None if self.prices is None else self.first_prices()
        for source, prices in (("first", first), ("before", before)):
            if prices is not None:
                known = ~np.isnan(prices[:, 0])
                self.openings[known], self.opened_at[known] = prices[known], source

    def targets(self, openings: Matrix) -> Matrix:
        """`prices`, with each market's opening until its first."""
        assert self.prices is not None
        if not np.isnan(self.prices[self.bounds[:-1]]).any():
            return self.prices
        return np.where(
            np.isnan(self.prices), openings.repeat(np.diff(self.bounds), 0), self.prices
        )

    def moves(self, openings: Matrix) -> Matrix:
        """The change in each log price at each trade, from each market's opening prices."""
        levels = np.log(self.targets(openings))
        moves = np.empty_like(levels)
        np.subtract(levels[1:], levels[:-1], out=moves[1:])
        moves[self.bounds[:-1]] = levels[self.bounds[:-1]] - np.log(openings)
        return moves
