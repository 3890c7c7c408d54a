"""The one price at which each outcome's collected orders clear, with the maker or without."""

import numpy as np

from ..native import Floats, Ints, Matrix, Struct, compiled, view
from ..simplex import dot, fill, largest, smallest
from .indicative import Indicative
from .joint import MOST_SWEEPS
from .ladders import Ladders, Resting


class Crossing(Struct):
    """A price clears if the bids above it are no more than the asks at or below it, and vice versa.

    Those prices make an interval, and its midpoint is taken. The maker counts as asks and bids all
    along its marginal price. With several outcomes, its sales of one move its prices of the others,
    so each book is cleared in turn until none moves. Two outcomes have one book, that of the first.
    """

    ladders: Ladders
    joint: Indicative
    demand: Matrix  # By book and rank: the bids above that rank, less the asks at or below it.
    lows: Ints  # The ranks between which each book clears without the maker.
    highs: Ints
    prices: Floats
    from_maker: Floats  # The shares of each outcome that it sells, net.

    def __init__(self, ladders: Ladders, joint: Indicative) -> None:
        books = len(ladders.best) // 2
        super().__init__(ladders=ladders, joint=joint, demand=np.zeros((books, ladders.ticks + 1)))
        self.lows, self.highs = np.zeros((2, books), np.int64)
        self.prices, self.from_maker = np.zeros((2, joint.outcomes))

    @compiled
    def solve(self) -> bool:
        """Set `prices` and `from_maker`. Returns whether the maker trades; its order is then pending."""
        for book in range(len(self.demand)):
            self.survey(book)
        if self.joint.has_maker and self.solve_with_maker():
            return True
        fill(self.from_maker, 0.0)
        return False

    @compiled
    def has_orders(self, book: int) -> bool:
        best = self.ladders.best
        return min(best[2 * book], best[2 * book + 1]) < self.ladders.ticks

    @compiled
    def survey(self, book: int) -> None:
        if not self.has_orders(book):
            return
        ladders, demand, ticks = self.ladders, self.demand[book], self.ladders.ticks
        fill(demand, 0.0)
        bids = 0.0
        for item in (2 * book, 2 * book + 1):
            order = view(Resting, ladders.first(item))
            while order.address:
                is_bid = order.item == 2 * book
                demand[order.rank if is_bid else ticks - order.rank] += order.left
                bids += order.left * is_bid
                order = view(Resting, ladders.next_in_line(order))
        # Each rank that the price passes loses its bids and gains its asks.
        left, self.lows[book], self.highs[book] = bids, 0, 0
        for rank in range(ticks + 1):
            left -= demand[rank]
            demand[rank] = left if abs(left) > 1e-13 * bids else 0.0
            self.lows[book] += demand[rank] > 0
            self.highs[book] += demand[rank] >= 0 and rank < ticks
        self.prices[book] = self.midpoint(book)

    @compiled
    def midpoint(self, book: int) -> float:
        return (self.lows[book] + self.highs[book]) / (2 * self.ladders.ticks)

    @compiled
    def solve_with_maker(self) -> bool:
        joint, sales, maker = self.joint, self.from_maker, self.joint.maker
        joint.is_sale = False
        fill(joint.from_maker, 0.0)
        fill(sales, 0.0)
        for _ in range(MOST_SWEEPS if len(self.demand) > 1 else 1):
            moved = 0.0
            for book in range(len(self.demand)):
                if self.has_orders(book):
                    shares = joint.from_maker[book] = self.meet_maker(book)
                    moved, sales[book] = max(moved, abs(shares - sales[book])), shares
            scale = maker.liquidity + largest(sales) - smallest(sales)
            if moved < (1e-12 if joint.is_exact() else 1e-6) * scale:
                break
        maker.order(sales)
        # Its last price is above its mean one, unless its fee has a fixed part. Then it stays out.
        if maker.cost <= dot(self.prices, sales) + 1e-11 * maker.size:
            return largest(sales) > 0 or smallest(sales) < 0
        for book in range(len(self.demand)):
            self.prices[book] = self.midpoint(book)
        return False

    @compiled
    def meet_maker(self, book: int) -> float:
        """Set a book's price, and return the shares that the maker sells in it."""
        joint, demand, item, ticks = self.joint, self.demand[book], 2 * book, self.ladders.ticks
        ask = joint.marginal(item, 0.0)
        bid = ask if joint.is_exact() else joint.marginal(item, -1e-6 * joint.maker.liquidity)
        low, high = max(self.lows[book] / ticks, bid), min(self.highs[book] / ticks, ask)
        if low <= high + 1e-12:
            self.prices[book] = (low + high) / 2
            return 0.0
        below, rank = 0, ticks
        while rank - below > 1:  # The lowest rank at which it would supply all the demand above.
            middle = (below + rank) // 2
            if joint.marginal(item, demand[middle]) <= middle / ticks:
                rank = middle
            else:
                below = middle
        most, price = demand[below], rank / ticks
        self.prices[book] = min(max(joint.marginal(item, most), below / ticks), price)
        return most - joint.bettered(item, most, most - demand[rank], price)
