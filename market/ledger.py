"""Accounts. The ledger, not the trader, sees to it that nobody can owe money."""

import math

from .native import Floats, Struct, compiled


class Account(Struct):
    """Cash, and shares in one market. Cash plus shares is never negative in any outcome.

    Complete sets turn into cash at once, so the smallest holding is always zero.
    """

    cash: float
    dust: float  # What rounding took from `cash`. Carrying it means that no trade is free.
    shares: Floats

    @compiled
    def cash_after(self, bundle: Floats, cost: float) -> float:
        """The cash that would be left, complete sets included. Negative means insolvent."""
        return self.cash + (self.sets_with(bundle) - cost + self.dust)

    @compiled
    def sets_with(self, bundle: Floats) -> float:
        sets = math.inf
        for i in range(len(bundle)):
            sets = min(sets, self.shares[i] + bundle[i])
        return sets

    @compiled
    def post(self, bundle: Floats, cost: float) -> bool:
        """Book a trade if the account can bear it, and say whether it could."""
        sets = self.sets_with(bundle)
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
    def settle(self, outcome: int) -> None:
        """Pay 1 for each share of `outcome`, and cancel the rest."""
        self.cash += self.shares[outcome]
        for i in range(len(self.shares)):
            self.shares[i] = 0.0
