"""The best trade where no formula gives it."""

import math
from typing import Any

import numpy as np

from ...market.makers.curve import Curve
from ...market.native import Floats, compiled
from ...market.simplex import copy, dot, fill, largest, smallest
from .best_trade import Optimiser
from .binary_trade import Binary
from .newton_trade import Newton
from .trader import Trader

SEARCH_EFFORT = 400_000
"""A search stops after this many trial orders × outcomes."""
SWEEPS_PER_STEP = 12
FINE_ENOUGH = 1e-3
"""With a fee that it cannot solve for, a search may end at a step of this share of the order."""


class Searcher(Optimiser):
    """Solves for two outcomes, and for many where the curve and the fee have derivatives.

    The rest, such as securities and a position limit that binds among many outcomes, is left to
    a compass search that only asks the curve for prices. It steps along the order so far, along
    its latest progress and along each item on offer, doubling while that helps and shrinking when
    nothing does. A barrier that shrinks with the step lets it slide along the limits of solvency,
    where a plain compass search would stick.
    """

    binary: Binary
    newton: Newton
    best: Floats
    best_worth: float
    direction: Floats
    earlier: Floats
    barrier: float
    trials: int

    def __init__(self, outcomes: int, **fields: Any) -> None:
        names = ("chances", "edge", "response", "best", "direction", "earlier")
        vectors = dict(zip(names, np.zeros((len(names), outcomes)), strict=True))
        super().__init__(**vectors, **fields)

    def get_ready(self) -> None:
        """Give `search` its code. Compiling takes seconds, so it waits for a run that can need it."""
        if self.search_slot:
            return
        search: Any
        if len(self.chances) == 2:
            self.binary, search = Binary(), Searcher.search_two_outcomes
        else:
            self.newton, search = Newton(len(self.chances)), Searcher.search_many_outcomes
        self.search_slot = search.address

    @compiled
    def search_two_outcomes(self, trader: Trader, market: Curve) -> None:
        self.binary.solve(self, trader, market)
        self.drop_unless_it_gains(trader, market)

    @compiled
    def search_many_outcomes(self, trader: Trader, market: Curve) -> None:
        if min(self.cash, trader.cash) + largest(trader.shares) < 1e-12 * market.liquidity:
            self.order_nothing(market)  # They have nothing to stake.
        elif not self.solve_by_newton(trader, market):
            self.search_by_compass(trader, market)
        self.drop_unless_it_gains(trader, market)

    @compiled
    def drop_unless_it_gains(self, trader: Trader, market: Curve) -> None:
        """A fee that is not convex, such as a flat one, can leave the best order worse than none."""
        if market.size > 0:
            wealth = self.cash + dot(market.prices, trader.shares)
            gain = self.utility(trader, market, 1.0) - self.utility(trader, market, 0.0)
            if not gain > 1e-12 * min(market.liquidity, wealth):
                self.order_nothing(market)

    @compiled
    def order_nothing(self, market: Curve) -> None:
        fill(self.best, 0.0)
        market.order(self.best)

    @compiled
    def solve_by_newton(self, trader: Trader, market: Curve) -> bool:
        """Say whether that gave the best trade. If not, the pending order is still a guess."""
        is_smooth = (market.logarithmic or market.smooth) and market.tariff.has_margins
        if market.tradables.restricted or not is_smooth:
            return False
        if market.logarithmic and not market.charges:  # Solved, but over the limit.
            return False
        is_solved = self.newton.solve(self, trader, market)
        return is_solved and not self.is_over_limit(trader, market.bundle)

    @compiled
    def search_by_compass(self, trader: Trader, market: Curve) -> None:
        items = market.tradables.count(market.outcomes)
        wealth = self.cash + dot(market.prices, trader.shares)
        self.trials, self.barrier = max(SEARCH_EFFORT // market.outcomes, 60), 0.0
        if items > 1:
            market.tradables.confine(market)
            copy(market.bundle, self.direction)
        fill(self.best, 0.0)
        self.best_worth = self.worth(trader, market, self.best)
        step = min(market.liquidity, wealth) / 4
        if items > 1:  # Begin with as much of the logarithmic curve's answer as helps.
            for halvings in range(12):
                self.slide(trader, market, 0.5**halvings)
        sweeps = SWEEPS_PER_STEP if items > 1 else 1
        # Only Kelly can stop early: the others need fine steps to take their barrier away.
        may_stop = self.logarithmic and items > 1 and market.charges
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
        if self.worth(trader, market, self.best) == -math.inf:
            self.order_nothing(market)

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
        market.order_cheaply(purchase)
        bundle = market.bundle
        left = trader.cash_after(bundle, market.cost)
        if min(left, left + (self.cash - trader.cash)) < 0 or self.is_over_limit(trader, bundle):
            return -math.inf
        room = 0.0
        if self.barrier > 0:
            for i in range(market.outcomes):
                held = self.cash + trader.shares[i] + 0.01 * self.barrier
                room += math.log1p(max((bundle[i] - market.cost) / held, -1.0))
        return self.utility(trader, market, 1.0) + self.barrier * room
