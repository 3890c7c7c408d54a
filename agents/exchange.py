"""The market maker's side of an order: check it, book it, write it on the tape."""

import mmap
import sys

import numpy as np

from ..market.learning.learners import LARGEST
from ..market.makers.curve import Curve
from ..market.native import Floats, Ints, Matrix, Struct, compiled
from ..market.simplex import copy
from .traders.trader import Trader

REASONS = (
    "not enough cash",
    "price limit",
    "too large",
    "arrived after the close",
    "position limit",
)
NO_CASH, PRICE_LIMIT, TOO_LARGE, TOO_LATE, POSITION_LIMIT = range(len(REASONS))
FILLED = -1


class Exchange(Struct):
    """A book, the count of refusals, and the page of the tape that is being written."""

    book: Curve
    refusals: Matrix  # Groups × reasons.
    passes: Ints  # For each group, the wake-ups that led to no order.
    rows: int
    times: Floats
    traders: Ints
    costs: Floats
    fees: Floats
    bundles: Matrix
    prices: Matrix

    @compiled
    def execute(self, trader: Trader, time: float, most: float) -> int:
        """Fill the pending order if it costs `most` or less. Returns FILLED, or the reason."""
        book, row = self.book, self.rows
        book.pending = False
        if not (book.size <= LARGEST and abs(book.cost) <= LARGEST):
            return self.refuse(trader, TOO_LARGE)
        if book.cost > most:
            return self.refuse(trader, PRICE_LIMIT)
        if not trader.post(book.bundle, book.cost):
            return self.refuse(trader, NO_CASH)
        trader.trades += 1
        self.times[row], self.traders[row] = time, trader.number
        self.costs[row] = book.cost
        if book.fee:  # Zeros that are never written take no memory.
            self.fees[row] = book.fee
        copy(book.bundle, self.bundles[row])
        book.advance()
        copy(book.prices, self.prices[row])
        self.rows = row + 1
        return FILLED

    @compiled
    def refuse(self, trader: Trader, reason: int) -> int:
        self.refusals[trader.group, reason] += 1
        return reason

    def new_page(self, rows: int) -> None:
        block = _allocate(rows * (3 + 2 * self.book.outcomes))
        self.times, self.costs, traders = block[: 3 * rows].reshape(3, rows)
        self.bundles, self.prices = block[3 * rows :].reshape(2, rows, -1)
        self.rows, self.traders, self.fees = 0, traders.view(np.int64), np.zeros(rows)

    def page(self) -> dict[str, np.ndarray]:
        """The rows written so far, by column."""
        rows = self.rows
        return {
            "time": self.times[:rows],
            "trader": self.traders[:rows],
            "cost": self.costs[:rows],
            "fee": self.fees[:rows],
            "bundle": self.bundles[:rows],
            "prices": self.prices[:rows],
        }


def row_bytes(outcomes: int) -> int:
    """The memory that one trade takes on the tape."""
    return 32 + 16 * outcomes


def _allocate(count: int) -> Floats:
    """Large blocks are mapped in one go, in ordinary pages.

    On Linux numpy would ask for huge ones, which a virtual machine can take longer to supply than
    the engine takes to fill them.
    """
    if sys.platform != "linux" or count < 2**19:
        return np.empty(count)
    return np.frombuffer(mmap.mmap(-1, 8 * count, mmap.MAP_PRIVATE | mmap.MAP_POPULATE))
