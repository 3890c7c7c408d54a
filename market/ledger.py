"""Wallets and positions. The ledger, not the trader, sees to it that nobody can owe money."""

import math
from typing import ClassVar

from .makers.curve import Curve
from .native import Floats, Struct, compiled, inline, reduction
from .simplex import copy, fill


class Wallet(Struct):
    """A trader's cash, whichever market it is spent in."""

    known_as: ClassVar[str] = "trader.wallet"

    cash: float
    dust: float  # What rounding took from `cash`. Carrying it means that no trade is free.
    escrow: float  # Set aside from `cash`.
    backing: float  # With several markets: what to add to `cash` to size a bet in the present one.

    @compiled
    def cash_after(self, change: float) -> float:
        return self.cash + (change + self.dust)

    @compiled
    def add(self, change: float) -> None:
        change += self.dust
        cash = max(self.cash + change, 0.0)
        self.cash, self.dust = cash, change - (cash - self.cash)

    @compiled
    def set_aside(self, amount: float) -> None:
        self.add(-amount)
        self.escrow += amount


class BookAccount(Struct):
    """A position's dealings with an order book."""

    known_as: ClassVar[str] = "trader.account"

    risk: (
        Floats  # What its resting orders would lose in each outcome, were those to fill that lose.
    )
    escrow: float  # The cash that covers as much of that as its shares do not.
    newest: int  # The address of its latest resting order.
    orders: int
    ordered: float  # Shares.
    filled: float
    fills: int

    watches_fills: bool
    is_alerted: bool
    next_alerted: int
    position: int  # Its number in the event loop.


class Position(Struct):
    """Shares in one market, bought from one wallet. Cash plus shares is never negative.

    Complete sets turn into cash at once, so the smallest holding is always zero.
    """

    known_as: ClassVar[str] = "trader"
    offered: ClassVar[tuple[str, ...]] = ("afford",)
    borrowed: ClassVar[dict[str, str]] = {"cash": "wallet"}

    wallet: Wallet
    number: int  # Its holder's, as a party to a fill.
    paid: float  # What the shares cost, net of sales.
    shares: Floats
    account: BookAccount  # Only with a book.

    @property
    def cash(self) -> float:
        return self.wallet.cash

    @compiled
    def cash_after(self, bundle: Floats, cost: float) -> float:
        """The cash that would be left, complete sets included. Negative means insolvent."""
        return self.wallet.cash_after(complete_sets(self.shares, bundle) - cost)

    @compiled
    def most_held_after(self, bundle: Floats) -> float:
        """The most shares of one outcome that would be held, once complete sets are cashed."""
        most = -math.inf
        for i in range(len(bundle)):
            most = max(most, self.shares[i] + bundle[i])
        return most - complete_sets(self.shares, bundle)

    @compiled
    def post(self, bundle: Floats, cost: float) -> bool:
        """Book a trade if the wallet can bear it, and say whether it could."""
        if len(bundle) != len(self.shares):
            raise ValueError("a bundle needs one entry for each outcome")
        sets = complete_sets(self.shares, bundle)
        if not self.wallet.cash_after(sets - cost) >= 0:
            return False
        self.book(bundle, cost, sets)
        return True

    @compiled
    def book(self, bundle: Floats, cost: float, sets: float) -> None:
        self.wallet.add(sets - cost)
        self.paid += cost - sets
        for i in range(len(bundle)):
            self.shares[i] = self.shares[i] + bundle[i] - sets

    @compiled
    def escrow_due(self) -> float:
        """Wealth plus Σ min(0, each order's payoff) must not be negative in any outcome."""
        risk, due = self.account.risk, 0.0
        for i in range(len(risk)):
            due = max(due, risk[i] - self.shares[i])
        return due

    @compiled
    def can_reserve(self) -> bool:
        return (
            self.wallet.cash_after(self.account.escrow - self.escrow_due())
            >= -1e-13 * self.account.escrow
        )

    @compiled
    def reserve(self) -> None:
        """Bring the escrow in line with the resting orders."""
        account = self.account
        if not account.newest:
            fill(account.risk, 0.0)  # Rounding leaves a residue.
        due = self.escrow_due()
        self.wallet.set_aside(due - account.escrow)
        account.escrow = due

    @compiled
    def can_pay(self, bundle: Floats, cost: float) -> bool:
        """Whether a trade would leave enough for the resting orders."""
        account, least = self.account, math.inf
        for i in range(len(bundle)):
            least = min(least, self.shares[i] + bundle[i] - account.risk[i])
        return self.wallet.cash_after(account.escrow + least - cost) >= -1e-13 * abs(cost)

    @compiled
    def enter(self, bundle: Floats, cost: float) -> None:
        """Book one fill of an order that is known to be paid for."""
        self.book(bundle, cost, complete_sets(self.shares, bundle))
        self.reserve()

    @compiled
    def withhold_gains(self, paid_before: float) -> None:
        """Keep in escrow what has been taken out of the market beyond what was put in."""
        self.wallet.set_aside(max(-self.paid, 0.0) - max(-paid_before, 0.0))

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
        market.drop_if_negligible()

    @compiled
    def settle(self, payout: Floats) -> None:
        """Turn the shares into cash, at this much for a share of each outcome."""
        worth = 0.0
        for i in range(len(payout)):
            worth += self.shares[i] * payout[i]
            self.shares[i] = 0.0
        self.wallet.add(worth)


@reduction
def complete_sets(shares: Floats, bundle: Floats) -> float:
    if len(bundle) == 2:
        return min(shares[0] + bundle[0], shares[1] + bundle[1])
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
