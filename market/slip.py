"""What a strategy tells the order book in one wake-up."""

import math
from typing import ClassVar

import numpy as np

from .native import Floats, Ints, Struct, compiled

# An entry's numbers. An order buys an item: see `Slip`.
ITEM, RANK, SHARES, LIFETIME, IS_SALE, IS_POST_ONLY, ENTRY = range(7)
HEADER = 2  # How many entries there are, and whether to cancel first.


class Slip(Struct):
    """What a strategy sees as `market.book`. The venue obeys it after `act`, or on its arrival.

    Item 2i pays if outcome i happens, and item 2i + 1 if it does not, so a sale at p is a purchase
    of the opposite item at 1 − p. With two outcomes there are only items 0 and 1. A rank is a price
    in ticks.
    """

    known_as: ClassVar[str] = "market.book"
    offered: ClassVar[tuple[str, ...]] = ("bid", "ask", "place", "cancel", "best_bid", "best_ask")
    writable: ClassVar[tuple[str, ...]] = ()

    outcomes: int
    ticks: int  # How many make up 1. It is 0 where there is no book.
    best: Ints  # The rank of each item's best offer, or `ticks`.
    entries: Floats

    def __init__(self, outcomes: int = 0, ticks: int = 0) -> None:
        super().__init__(
            outcomes=outcomes,
            ticks=ticks,
            best=np.full(2 if outcomes == 2 else 2 * outcomes, ticks),
            entries=np.zeros(HEADER + ENTRY * (max(2 * outcomes, 16) if ticks else 0)),
        )

    @compiled
    def bid(self, outcome: int, shares: float, limit: float) -> None:
        """Buy at `limit` or less. What does not fill rests."""
        self.place(outcome, shares, limit, math.inf, False)

    @compiled
    def ask(self, outcome: int, shares: float, limit: float) -> None:
        """Sell at `limit` or more. What does not fill rests."""
        self.place(outcome, -shares, limit, math.inf, False)

    @compiled
    def place(
        self, outcome: int, shares: float, limit: float, lifetime: float, post_only: bool
    ) -> None:
        """Negative shares are sold. A limit between ticks goes to the one that is safer."""
        item = self.item(outcome, shares < 0)
        if not (0 <= limit <= 1 and abs(shares) <= 1e15 and lifetime >= 0):
            raise ValueError(
                "an order needs a limit from 0 to 1, at most 1e15 shares, and a lifetime of 0 or more"
            )
        rank = int(abs((shares < 0) - limit) * self.ticks + 1e-9)  # A sale's is that of 1 − limit.
        at = HEADER + ENTRY * int(self.entries[0])
        if at == len(self.entries):
            raise ValueError(
                "a wake-up can place 16 orders at most (128 in batches), or two for each outcome"
            )
        if shares != 0:
            entry = self.entries[at:]
            entry[ITEM], entry[RANK], entry[SHARES] = item, min(rank, self.ticks - 1), abs(shares)
            entry[LIFETIME], entry[IS_SALE], entry[IS_POST_ONLY] = lifetime, shares < 0, post_only
            self.entries[0] += 1

    @compiled
    def cancel(self) -> None:
        """Cancel all the trader's resting orders in this market, before any new ones are placed."""
        self.item(0, False)
        self.entries[1] = 1.0

    @compiled
    def best_bid(self, outcome: int) -> float:
        """The highest resting bid, or 0."""
        return (self.ticks - self.best[self.item(outcome, True)]) / self.ticks

    @compiled
    def best_ask(self, outcome: int) -> float:
        """The lowest resting ask, or 1."""
        return self.best[self.item(outcome, False)] / self.ticks

    @compiled
    def item(self, outcome: int, opposite: bool) -> int:
        if not self.ticks:
            raise ValueError("limit orders need the scenario to have a [book]")
        if not 0 <= outcome < self.outcomes:
            raise ValueError("there is no such outcome")
        return (outcome if self.outcomes == 2 else 2 * outcome) ^ opposite

    @compiled
    def is_blank(self) -> bool:
        return not (self.entries[0] or self.entries[1])

    @compiled
    def wipe(self) -> None:
        self.entries[0] = self.entries[1] = 0.0
