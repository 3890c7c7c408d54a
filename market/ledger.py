"""Accounts. The ledger, not the trader, sees to it that nobody can owe money."""

import math
from typing import ClassVar

from .makers.curve import Curve
from .native import Floats, Struct, compiled, inline, reduction
from .simplex import copy


class Account(Struct):
    """Cash, and shares in one market. Cash plus shares is never negative in any outcome.

    Complete sets turn into cash at once, so the smallest holding is always zero.
    """

    known_as: ClassVar[str] = "trader"
    offered: ClassVar[tuple[str, ...]] = ("afford",)

    cash: float
    dust: float  # What rounding took from `cash`. Carrying it means that no trade is free.
    shares: Floats

    @compiled
    def cash_after(self, bundle: Floats, cost: float) -> float:
        """The cash that would be left, complete sets included. Negative means insolvent."""
        return self.cash + (complete_sets(self.shares, bundle) - cost + self.dust)

    @compiled
    def most_held_after(self, bundle: Floats) -> float:
        """The most shares of one outcome that would be held, once complete sets are cashed."""
        most = -math.inf
        for i in range(len(bundle)):
            most = max(most, self.shares[i] + bundle[i])
        return most - complete_sets(self.shares, bundle)

    @compiled
    def post(self, bundle: Floats, cost: float) -> bool:
        """Book a trade if the account can bear it, and say whether it could."""
        if len(bundle) != len(self.shares):
            raise ValueError("a bundle needs one entry for each outcome")
        sets = complete_sets(self.shares, bundle)
        change = sets - cost + self.dust
        cash = self.cash + change
        if not cash >= 0:
            return False
        self.dust = change - (cash - self.cash)
        self.cash = cash
        for i in range(len(bundle)):
            self.shares[i] = self.shares[i] + bundle[i] - sets
        return True

    @compiled
    def afford(self, market: Curve, reserve: float) -> None:
        """Shrink the pending order, if need be, until it leaves `reserve` in cash."""
        if market.pending:
            market.tradables.confine(market)
        if not market.pending or self.cash_after(market.bundle, market.cost) >= reserve:
            return
        copy(market.bundle, market.scratch)
        # What is left is concave in the size, so bisection finds the largest that fits.
        low, high, size = 0.0, 1.0, 1 - 1e-9
        for attempt in range(200):
            order_scaled(market, market.scratch, size)
            if self.cash_after(market.bundle, market.cost) >= reserve:
                low = size
            else:
                high = size
            if high - low <= 2e-9 * high or high < 1e-12:
                break
            # An order is often too large by a rounding error, or else the trader has nothing left.
            size = 0.5e-12 if attempt == 0 else (low + high) / 2
        order_scaled(market, market.scratch, low)
        market.pending = low > 0 and market.size > 1e-9 * market.liquidity

    @compiled
    def settle(self, outcome: int) -> None:
        """Pay 1 for each share of `outcome`, and cancel the rest."""
        change = self.shares[outcome] + self.dust
        cash = max(self.cash + change, 0.0)
        self.cash, self.dust = cash, change - (cash - self.cash)
        for i in range(len(self.shares)):
            self.shares[i] = 0.0


@reduction
def complete_sets(shares: Floats, bundle: Floats) -> float:
    sets = math.inf
    for i in range(len(bundle)):
        held = shares[i] + bundle[i]
        sets = held if held < sets else sets
    return sets


@inline
def order_scaled(market: Curve, bundle: Floats, size: float) -> None:
    for i in range(market.outcomes):
        market.bundle[i] = size * bundle[i]
    market.order(market.bundle)
