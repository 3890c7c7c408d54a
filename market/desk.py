"""A maker on its own: quote, price a bundle, trade."""

import numpy as np
from numpy.typing import ArrayLike

from .learning.learners import as_rows
from .makers.curve import Curve
from .native import Floats, Handle
from .order import Fills
from .venue import Venue


class Desk(Handle):
    """An open market with one maker, and no traders' accounts to check.

    >>> from oddsmith.market import Lmsr
    >>> desk = Lmsr(liquidity=100).open(2)
    >>> round(desk.trade([100, 0]), 2)  # 100 ln((e + 1) / 2)
    62.01
    """

    __slots__ = ("_loss_bound", "_revenue", "_sold", "_venue")

    def __init__(self, curve: Curve, loss_bound: float | None) -> None:
        self._venue, self._loss_bound = Venue(curve), loss_bound
        self._revenue, self._sold = 0.0, np.zeros(curve.outcomes)

    @property
    def loss_bound(self) -> float | None:
        """The most that any flow can cost the maker, if that is proven."""
        return self._loss_bound

    @property
    def quote(self) -> Floats:
        """The prices that the next trade starts from."""
        return self._venue.curve.prices.copy()

    @property
    def liquidity(self) -> float:
        """The depth at which the next trade fills."""
        return self._venue.curve.liquidity

    @property
    def revenue(self) -> float:
        """All that traders have paid."""
        return self._revenue

    @property
    def sold(self) -> Floats:
        """Net shares sold of each outcome."""
        return self._sold.copy()

    @property
    def profits(self) -> Floats:
        """The maker's profit in each outcome."""
        return self._revenue - self._sold

    @property
    def worst_case_loss(self) -> float:
        """The loss in the worst outcome. A negative one is a sure profit."""
        return float(-self.profits.min())

    def price(self, bundle: ArrayLike) -> float:
        """What `bundle` would cost now, fee included."""
        curve = self._venue.curve
        curve.order(as_rows([bundle], "bundle", curve.outcomes)[0])
        return curve.cost

    def fill(self, bundle: ArrayLike) -> Floats:
        """The prices at which `bundle` would finish filling."""
        self.price(bundle)
        return self._venue.curve.fill.copy()

    def bundle_to(self, target: ArrayLike) -> Floats:
        """The purchase whose fill would end at the prices `target`."""
        curve = self._venue.curve
        curve.order_to(as_rows([target], "target", curve.outcomes)[0])
        return curve.bundle.copy()

    def trade(self, bundle: ArrayLike) -> float:
        """Sell `bundle` to a trader, and return what it cost."""
        return float(self.replay(as_rows([bundle], "bundle")).costs[0])

    def replay(self, bundles: ArrayLike) -> Fills:
        """Trade every row of `bundles` in turn, at compiled speed."""
        outcomes = self._venue.curve.outcomes
        flow = as_rows(bundles, "bundle", outcomes)
        fills = Fills(np.empty(len(flow)), np.zeros(len(flow)), np.empty_like(flow))
        batch = 1 + 2**18 // outcomes  # Python sees Ctrl-C between batches.
        for start in range(0, len(flow), batch):
            span = slice(start, start + batch)
            self._venue.tape.write_into(Fills(*(column[span] for column in fills)))
            self._venue.sell(flow[span])
            self._revenue += float(fills.costs[span].sum())
            self._sold += np.einsum("ij->j", flow[span])  # Faster than sum, with few outcomes.
        return fills
