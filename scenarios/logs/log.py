"""A log once it is read: each market's trades in order, whatever file they came from."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from ...market.native import Floats, Ints, Matrix


@dataclass
class Log:
    """Market k has the rows from `bounds[k]` up to `bounds[k + 1]` of each array."""

    outcomes: list[str]
    """The outcomes' names. Where markets name them differently, see `markets`."""
    markets: pl.DataFrame
    """A row for each market: `name`, `outcome`, and any `title`, `names`, `opening`, `opened`."""
    bounds: Ints
    times: Floats
    bundles: Matrix | None = None
    """What each trade bought, if the log tells."""
    prices: Matrix | None = None
    """The prices after each trade, if the log tells."""
    time_unit: str = "trade"
    account: dict[str, Any] = field(default_factory=dict)
    """What was read: `format`, `files`, `rows`, `used`, `skipped` by reason, `liquidity`, `notes`."""
    lacking: str = ""
    """Why there are no bundles, or no prices."""

    @classmethod
    def of_bundles(cls, outcomes: list[str], bundles: Matrix) -> "Log":
        """One market with no outcome."""
        markets = pl.DataFrame({"name": [""], "outcome": pl.Series([None], dtype=pl.Int64)})
        count = len(bundles)
        return cls(outcomes, markets, np.array([0, count]), np.arange(1.0, count + 1), bundles)

    def __repr__(self) -> str:
        return f"Log({len(self.times):,} trades in {len(self.markets):,} markets)"

    def moves(self, openings: Matrix) -> Matrix:
        """The change in each log price at each trade, from each market's opening prices."""
        assert self.prices is not None
        levels = np.log(self.prices)
        moves = np.empty_like(levels)
        np.subtract(levels[1:], levels[:-1], out=moves[1:])
        moves[self.bounds[:-1]] = levels[self.bounds[:-1]] - np.log(openings)
        return moves
