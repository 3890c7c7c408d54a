"""The page of a venue's tape that is being written."""

import mmap
import sys

import numpy as np

from .native import Floats, Ints, Matrix, Struct, compiled
from .order import MAKER, Fill, Fills

Page = dict[str, np.ndarray]


class Tape(Struct):
    """A row for each fill, by column. Compiled code writes it, and Python turns the page."""

    rows: int
    taken: int  # The rows that have been handed on.
    times: Floats
    traders: Ints
    costs: Floats
    fees: Floats  # They start as zeros, which take no memory unless they are written.
    bundles: Matrix
    prices: Matrix
    depths: Floats  # The depth after each fill, or empty where that is not recorded.

    @compiled
    def is_full(self) -> bool:
        return self.rows == len(self.costs)

    def new_page(self, rows: int, outcomes: int, with_depths: bool) -> None:
        block = _allocate(rows * (3 + 2 * outcomes))
        self.times, costs, traders = block[: 3 * rows].reshape(3, rows)
        self.bundles, prices = block[3 * rows :].reshape(2, rows, -1)
        self.traders = traders.view(np.int64)
        if with_depths:
            self.depths = np.empty(rows)
        self.write_into(Fills(costs, np.zeros(rows), prices))

    def write_into(self, fills: Fills) -> None:
        """Go on in these columns. That is all that a recorded flow needs, as it has the others."""
        self.costs, self.fees, self.prices = fills
        self.rows = self.taken = 0

    def take(self) -> Page:
        """The rows written since the last call."""
        new, self.taken = slice(self.taken, self.rows), self.rows
        page = {
            "time": self.times[new],
            "trader": self.traders[new],
            "cost": self.costs[new],
            "fee": self.fees[new],
            "bundle": self.bundles[new],
            "prices": self.prices[new],
        }
        return page | {"depth": self.depths[new]} if len(self.depths) else page

    def latest(self) -> Fill:
        row = self.rows - 1
        return Fill(
            time=float(self.times[row]),
            buyer=int(self.traders[row]),
            seller=MAKER,
            bundle=tuple(self.bundles[row].tolist()),
            cost=float(self.costs[row]),
            fee=float(self.fees[row]),
            prices=tuple(self.prices[row].tolist()),
        )


class BookTape(Tape):
    """With a book, a fill also names the other party, and the exchange takes fees."""

    sellers: Ints
    worths: Floats
    taker_fees: Floats
    resting_fees: Floats

    def new_page(self, rows: int, outcomes: int, with_depths: bool) -> None:
        super().new_page(rows, outcomes, with_depths)
        self.sellers, self.worths = np.empty(rows, np.int64), np.empty(rows)
        self.taker_fees, self.resting_fees = np.zeros((2, rows))

    def take(self) -> Page:
        new = slice(self.taken, self.rows)
        return super().take() | {
            "seller": self.sellers[new],
            "worth": self.worths[new],
            "taker_fee": self.taker_fees[new],
            "resting_fee": self.resting_fees[new],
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
