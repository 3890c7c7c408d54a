"""A call auction: the frictionless yardstick. It is not a maker."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .equilibrium import Demands, equilibrium
from .learning.learners import as_rows
from .ledger import Position
from .makers.curve import Curve
from .native import Floats, Ints, Matrix, compiled, view
from .order import FILLED
from .parts import InputError
from .simplex import copy, dot
from .venue import Venue


class Clearing(NamedTuple):
    prices: Floats
    holdings: Matrix
    """Each trader's wealth in each outcome."""


def call_auction(beliefs: ArrayLike, wealths: ArrayLike, fractions: ArrayLike = 1.0) -> Clearing:
    """Clear fractional Kelly traders at one price (Beygelzimer, Langford and Pennock).

    The price is p = Σ λ_k w_k f_k / Σ λ_k w_k, and trader k ends up with
    w_k (λ_k f_k/p + 1 − λ_k). Nobody subsidises it: the holdings add up to the wealth.

    >>> clearing = call_auction([[0.8, 0.2], [0.4, 0.6]], wealths=[1, 3])
    >>> clearing.prices.round(6).tolist()
    [0.5, 0.5]
    >>> clearing.holdings.round(6).tolist()
    [[1.6, 0.4], [2.4, 3.6]]
    """
    views = as_rows(beliefs, "belief")
    wealth = np.asarray(wealths, float)
    if wealth.shape != (len(views),) or (views < 0).any() or not np.allclose(views.sum(axis=1), 1):
        raise InputError("give each trader a wealth, and a belief that adds up to 1")
    stakes = wealth * np.asarray(fractions, float)
    if not (((stakes >= 0) & (stakes <= wealth)).all() and stakes.sum() > 0):
        raise InputError("wealths must be 0 or more, fractions from 0 to 1, and someone must bet")
    prices = stakes @ views / stakes.sum()
    odds = np.divide(views, prices, out=np.ones_like(views), where=prices > 0)
    return Clearing(prices, (wealth - stakes)[:, None] + stakes[:, None] * odds)


def clearing_trades(demands: Demands, opening: Floats) -> tuple[Floats, Matrix]:
    """The prices that clear, and each trader's purchase. Together those make complete sets."""
    bets = demands.wealths * demands.fractions > 0
    bundles = np.zeros_like(demands.beliefs)
    if not bets.any():
        return opening, bundles
    beliefs, wealths, fractions, tolerances, _ = bettors = Demands(
        *(column[bets] if isinstance(column, np.ndarray) else column for column in demands)  # pyright: ignore[reportArgumentType]
    )
    if tolerances.any() or np.any(bettors.aversions != 1):
        prices, holdings = equilibrium(bettors)
        holdings *= wealths.sum() / holdings.sum(axis=0)  # What the solver left over.
    else:
        prices, holdings = call_auction(beliefs, wealths, fractions)
    holdings -= holdings.min(axis=1, keepdims=True)
    # Rounding can take someone who goes all in past their cash. If all give way, it still clears.
    bundles[bets] = holdings / max((holdings @ prices / wealths).max() * (1 + 1e-13), 1.0)
    return prices, bundles


class OnePrice(Curve):
    """It sells any bundle at its prices. What it sells in an auction nets to nothing."""

    @compiled
    def price(self) -> float:
        copy(self.prices, self.fill)
        return dot(self.prices, self.purchase)

    @compiled
    def serve(self, venue: Venue, buyers: Ints, bundles: Matrix, first: int, time: float) -> int:
        """Sell to the positions at these addresses until the tape is full. Returns the next one's place."""
        for k in range(first, len(buyers)):
            if venue.tape.is_full():
                return k
            self.order(bundles[k])
            if venue.execute(view(Position, buyers[k]), time, math.inf) != FILLED:
                raise ValueError("the auction gave a trader more than they can pay for")
        return len(buyers)
