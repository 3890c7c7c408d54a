"""What traders order from between batches, when nothing can fill at once."""

import math

from ..makers.curve import Tariff
from ..makers.curves import TINY
from ..native import Floats, compiled
from ..simplex import copy, dot, smallest
from .joint import Joint


class Indicative(Joint):
    """It prices an order as if it were alone with the `maker`, which may be only a stand-in."""

    resting_tariff: Tariff

    @compiled
    def show(self, prices: Floats) -> None:
        maker = self.maker
        self.liquidity = maker.liquidity
        copy(prices, self.prices)
        for i in range(0 if self.has_maker else self.outcomes):
            maker.prices[i], maker.dual[i] = prices[i], math.log(max(prices[i], TINY))

    @compiled
    def price(self) -> float:
        self.maker.order(self.bundle)
        copy(self.maker.fill, self.fill)
        return self.maker.cost - smallest(self.bundle)

    @compiled
    def reach(self) -> float:
        maker = self.maker
        maker.order_to(self.fill)
        self.take_purchase(maker.purchase)
        copy(maker.fill, self.fill)
        # Books that stand alone need sellers, so what should fall in price is sold.
        self.sold = 0.0 if self.has_maker or self.outcomes == 2 else dot(self.prices, self.purchase)
        return maker.cost

    @compiled
    def marginal(self, item: int, shares: float) -> float:
        """The maker's price of an item after so many shares of it, and the rest of `from_maker`."""
        return 1 / (1 + math.exp(-self.excess(item, shares, 0.5)))

    @compiled
    def most_fee(self, item: int, is_sale: bool, shares: float, price: float) -> float:
        """The `fee_rate` to allow for, as an order may fill in its first batch or later."""
        resting = self.fee_rate(self.resting_tariff, item, is_sale, shares, price)
        return max(resting, self.fee_rate(self.tariff, item, is_sale, shares, price))

    @compiled
    def fee_rate(
        self, tariff: Tariff, item: int, is_sale: bool, shares: float, price: float
    ) -> float:
        """The fee on each share of an item, were so many bought at one price."""
        if not tariff.due_slot:
            return 0.0
        self.is_sale = is_sale
        self.want(item, shares)
        sets = self.take_purchase(self.wanted)
        copy(self.prices, self.fill)
        return tariff.due(self, shares * price, sets) / shares
