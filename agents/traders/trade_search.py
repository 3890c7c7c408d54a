"""The best trade where no formula gives it."""

import math
from typing import Any

from ...market.makers.curve import Curve
from ...market.native import Floats, compiled
from ...market.simplex import copy, dot, fill, largest, smallest
from .best_trade import Optimiser
from .trader import Trader

SEARCH_EFFORT = 400_000
"""A search stops after this many trial orders × outcomes."""
SWEEPS_PER_STEP = 12
FINE_ENOUGH = 1e-3
"""With a fee that it cannot solve for, a search may end at a step of this share of the order."""


class Searcher(Optimiser):
    """One numerical method for other curves, other fees, securities and position limits.

    It is a compass search that only asks the curve for prices. It steps along the order so far,
    along its latest progress and along each item on offer, doubling while that helps and
    shrinking when nothing does. A barrier that shrinks with the step lets it slide along the
    limits of solvency, where a plain compass search would stick.
    """

    best: Floats
    best_worth: float
    direction: Floats
    earlier: Floats
    barrier: float
    trials: int

    def __init__(self, **fields: Any) -> None:
        # Until `get_ready`, the search is not compiled, and a call to it does nothing.
        self.overrides = []  # pyright: ignore[reportAttributeAccessIssue]
        super().__init__(**fields)

    def get_ready(self) -> None:
        """Compile the search. That takes seconds, so it waits for a run that can need it."""
        search: Any = Searcher.search
        self.search_slot = search.address

    @compiled
    def search(self, trader: Trader, market: Curve) -> None:
        items = 1 if market.outcomes == 2 else market.tradables.count(market.outcomes)
        wealth = self.cash + dot(market.prices, trader.shares)
        self.trials, self.barrier = max(SEARCH_EFFORT // market.outcomes, 60), 0.0
        if items > 1:
            market.tradables.confine(market)
            copy(market.bundle, self.direction)
        fill(self.best, 0.0)
        self.best_worth = idle = self.worth(trader, market, self.best)
        step = min(market.liquidity, wealth) / 4
        if items > 1:  # Begin with as much of the logarithmic curve's answer as helps.
            for halvings in range(12):
                self.slide(trader, market, 0.5**halvings)
        sweeps = SWEEPS_PER_STEP if items > 1 else 1
        # Only Kelly can stop early: the others need fine steps to take their barrier away.
        may_stop = self.logarithmic and items > 1 and not market.tariff.proportional
        for _ in range(10):
            if items > 1 and not self.logarithmic:
                self.barrier = 16 * step / market.outcomes
                self.best_worth = self.worth(trader, market, self.best)
            # Beside the kink of a fee, sweeps can go on gaining dust; a finer step does better.
            for _ in range(sweeps):
                if self.trials <= 0 or not self.sweep(trader, market, items, step):
                    break
            if may_stop and step < FINE_ENOUGH * min(largest(self.best), wealth):
                break
            step /= 4
        self.barrier = 0.0
        if not self.worth(trader, market, self.best) > idle + 1e-12 * min(market.liquidity, wealth):
            fill(self.best, 0.0)
            market.order(self.best)

    @compiled
    def sweep(self, trader: Trader, market: Curve, items: int, step: float) -> bool:
        before = self.best_worth
        copy(self.best, self.earlier)
        directions = items + 2 if items > 1 else items
        for item in range(directions):
            fill(self.direction, 0.0)
            if item < items:
                market.tradables.add(item, 1.0, self.direction)
            elif item == items:  # On along the way that this sweep has come.
                for i in range(market.outcomes):
                    self.direction[i] = self.best[i] - self.earlier[i]
            else:  # More or less of the whole trade.
                copy(self.best, self.direction)
            span = largest(self.direction) - smallest(self.direction)
            if span > 1e-100 and self.trials > 0:
                self.slide(trader, market, step / span)
        return self.best_worth > before + 1e-4 * step * step / market.liquidity

    @compiled
    def slide(self, trader: Trader, market: Curve, step: float) -> None:
        """Move `best` along `direction`, either way, in doubling steps while that helps."""
        moves = 0
        while moves < 60:
            for i in range(market.outcomes):
                market.scratch[i] = self.best[i] + step * self.direction[i]
            sets = smallest(market.scratch)  # Left in, their rounding errors would pass for gains.
            for i in range(market.outcomes):
                market.scratch[i] -= sets
            worth = self.worth(trader, market, market.scratch)
            if worth > self.best_worth:
                copy(market.scratch, self.best)
                self.best_worth, step, moves = worth, 2 * step, moves + 1
            elif moves == 0 and step > 0:
                step = -step
            else:
                return

    @compiled
    def worth(self, trader: Trader, market: Curve, purchase: Floats) -> float:
        """Order `purchase`, and return its gain in utility, in units of cash."""
        self.trials -= 1
        if market.tariff.proportional:
            market.order(purchase)
        else:
            market.order_cheaply(purchase)
        bundle = market.bundle
        left = trader.cash_after(bundle, market.cost)
        if min(left, left + (self.cash - trader.cash)) < 0 or self.is_over_limit(trader, bundle):
            return -math.inf
        scale = self.cash + dot(market.prices, trader.shares)
        utility, room, poorest = 0.0, 0.0, math.inf
        for i in range(market.outcomes):
            poorest = min(poorest, trader.shares[i] + bundle[i] - market.cost)
        for i in range(market.outcomes):
            held, gain = self.cash + trader.shares[i], bundle[i] - market.cost
            if self.logarithmic:
                utility += (
                    scale * self.chances[i] * math.log1p(max(gain / (held + 1e-12 * scale), -1.0))
                )
            elif self.tolerance == math.inf:
                utility += self.chances[i] * gain
            else:
                utility += self.chances[i] * math.exp(
                    (poorest - trader.shares[i] - gain) / self.tolerance
                )
            if self.barrier > 0:
                room += math.log1p(max(gain / (held + 0.01 * self.barrier), -1.0))
        if not self.logarithmic and self.tolerance < math.inf:
            utility = poorest - self.tolerance * math.log(utility)
        return utility + self.barrier * room
