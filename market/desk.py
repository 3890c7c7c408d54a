"""A maker on its own: quote, price a bundle, trade."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .learning.learners import as_rows
from .ledger import Account
from .makers.curve import Curve
from .native import Floats, Handle, Matrix, Struct, compiled
from .simplex import copy


class Fills(NamedTuple):
    """For each bundle of a flow: what it cost, the fee within that, and the next quote."""

    costs: Floats
    fees: Floats
    prices: Matrix


class Desk(Handle):
    """An open market with one maker, and no traders' accounts to check."""

    __slots__ = ("_loss_bound", "_till")

    def __init__(self, book: Curve, loss_bound: float | None) -> None:
        self._till, self._loss_bound = Till(book), loss_bound

    @property
    def loss_bound(self) -> float | None:
        """The most that any flow can cost the maker, if that is proven."""
        return self._loss_bound

    @property
    def quote(self) -> Floats:
        """The prices that the next trade starts from."""
        return self._till.book.prices.copy()

    @property
    def liquidity(self) -> float:
        """The depth at which the next trade fills."""
        return self._till.book.liquidity

    @property
    def revenue(self) -> float:
        """All that traders have paid."""
        return self._till.revenue

    @property
    def sold(self) -> Floats:
        """Net shares sold of each outcome."""
        return self._till.shares.copy()

    @property
    def profits(self) -> Floats:
        """The maker's profit in each outcome."""
        return self.revenue - self.sold

    @property
    def worst_case_loss(self) -> float:
        """The loss in the worst outcome. A negative one is a sure profit."""
        return float(-self.profits.min())

    def price(self, bundle: ArrayLike) -> float:
        """What `bundle` would cost now, fee included."""
        book = self._till.book
        book.order(as_rows([bundle], "bundle", book.outcomes)[0])
        return book.cost

    def fill(self, bundle: ArrayLike) -> Floats:
        """The prices at which `bundle` would finish filling."""
        self.price(bundle)
        return self._till.book.fill.copy()

    def bundle_to(self, target: ArrayLike) -> Floats:
        """The purchase whose fill would end at the prices `target`."""
        book = self._till.book
        book.order_to(as_rows([target], "target", book.outcomes)[0])
        return book.bundle.copy()

    def trade(self, bundle: ArrayLike) -> float:
        """Sell `bundle` to a trader, and return what it cost."""
        return float(self.replay(as_rows([bundle], "bundle")).costs[0])

    def replay(self, bundles: ArrayLike) -> Fills:
        """Trade every row of `bundles` in turn, at compiled speed."""
        outcomes = self._till.book.outcomes
        flow = as_rows(bundles, "bundle", outcomes)
        fills = Fills(np.empty(len(flow)), np.empty(len(flow)), np.empty_like(flow))
        batch = 1 + 2**18 // outcomes  # Python sees Ctrl-C between batches.
        for start in range(0, len(flow), batch):
            self._till.run(*(column[start : start + batch] for column in (flow, *fills)))
        return fills


class Till(Struct):
    """Sells to a flow that has no accounts."""

    book: Curve
    revenue: float
    shares: Floats
    purse: Account  # Holds one push to its budget.

    def __init__(self, book: Curve) -> None:
        shares, none = np.zeros((2, book.outcomes))
        super().__init__(book=book, shares=shares, purse=Account(shares=none))

    @compiled
    def run(self, flow: Matrix, costs: Floats, fees: Floats, prices: Matrix) -> None:
        for t in range(len(flow)):
            self.book.order(flow[t])
            self.accept(t, costs, fees, prices)

    @compiled
    def push(
        self,
        targets: Matrix,
        budgets: Floats,
        flow: Matrix,
        costs: Floats,
        fees: Floats,
        prices: Matrix,
    ) -> None:
        """Buy toward each target in turn, within its budget. With nothing to buy, the cost is NaN."""
        book = self.book
        for t in range(len(targets)):
            book.order_to(targets[t])
            self.purse.cash, costs[t] = budgets[t], math.nan
            self.purse.afford(book, 0.0)
            if book.pending:
                copy(book.bundle, flow[t])
                self.accept(t, costs, fees, prices)

    @compiled
    def accept(self, t: int, costs: Floats, fees: Floats, prices: Matrix) -> None:
        book = self.book
        costs[t], fees[t] = book.cost, book.fee
        self.revenue += book.cost
        for i in range(book.outcomes):
            self.shares[i] += book.bundle[i]
        book.advance()
        copy(book.prices, prices[t])
