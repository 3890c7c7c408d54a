"""The resting orders and the maker together, as one curve for takers to trade against."""

import math

import numpy as np

from ..makers.curve import Curve
from ..makers.curves import TINY
from ..native import Floats, compiled, inline, virtual
from ..simplex import copy, fill, largest, normalise, smallest
from .ladders import Ladders

MOST_SWEEPS = 5000


class _Planning(Curve):
    """These are virtual only so that each is compiled once, and not into every caller."""

    @virtual
    def plan(self) -> float: ...

    @virtual
    def walk(self, item: int) -> bool: ...

    @virtual
    def excess(self, item: int, shares: float, price: float) -> float: ...


class Joint(_Planning):
    """A bundle x costs the least of T(x − y) + what y costs from resting orders, over all y.

    T is the maker's cost, its fee included. At that least, the maker's marginal price of each
    outcome lies between the best bid and the best ask that are left. Each outcome in turn is brought
    there, until none moves. Shares that nobody offers within the limit are `unfilled`, and are
    priced at the limit, which for a bundle is 1.
    """

    maker: Curve
    has_maker: bool
    has_no_spread: bool
    ladders: Ladders

    wanted: Floats  # x.
    from_maker: Floats  # x − y.
    taken: Floats  # From the offers of each item.
    unfilled: Floats
    paid: Floats  # For what is taken of each item.
    reached: Floats  # The price of the last offer of each item that is taken.
    is_sale: bool  # With two outcomes: the item is had by selling the other.
    limit_item: int  # −1 for a bundle.
    limit_rank: int

    def __init__(self, maker: Curve, has_maker: bool, ladders: Ladders) -> None:
        super().__init__(maker.prices.copy(), maker.dual.copy(), liquidity=maker.liquidity)
        self.maker, self.has_maker, self.ladders = maker, has_maker, ladders
        self.stepped = True
        self.has_no_spread = maker.logarithmic or maker.euclidean or maker.smooth
        self.wanted, self.from_maker = np.zeros((2, maker.outcomes))
        self.taken, self.unfilled, self.paid, self.reached = np.zeros((4, len(ladders.best)))

    @compiled
    def refresh(self) -> None:
        """Show the maker's quote, or the last trade's price, held within the best bid and ask."""
        ladders, prices = self.ladders, self.prices
        self.liquidity = self.maker.liquidity
        copy(self.maker.prices, prices)
        if self.outcomes == 2:
            bid, ask = (
                (ladders.ticks - ladders.best[1]) * ladders.tick,
                ladders.best[0] * ladders.tick,
            )
            prices[0] = min(max(prices[0], bid), ask)
            prices[1] = min(max(prices[1], 1 - ask), 1 - bid)
            return
        for i in range(self.outcomes):
            bid = (ladders.ticks - ladders.best[2 * i + 1]) * ladders.tick
            prices[i] = min(max(prices[i], bid), ladders.best[2 * i] * ladders.tick)
        normalise(prices)

    @compiled
    def price(self) -> float:
        self.limit_item = -1
        if self.outcomes == 2:
            self.is_sale = smallest(self.bundle) < 0
            self.want(0 if self.purchase[0] > 0 else 1, self.size)
        else:
            copy(self.bundle, self.wanted)
        cost = self.plan()
        for item in range(len(self.unfilled)):
            cost += self.unfilled[item] * (self.sign(item) > 0)
        return cost - smallest(self.wanted)

    @compiled
    def reach(self) -> float:
        """All that the maker would sell on the way to the target, and every offer up to there."""
        ladders, bundle, self.is_sale = self.ladders, self.bundle, False
        fill(bundle, 0.0)
        if self.has_maker:
            self.maker.order_to(self.fill)
            copy(self.maker.purchase, bundle)
        for item in range(len(ladders.best)):
            rank, last = ladders.best[item], price_of(item, self.fill) * ladders.ticks + 1e-9
            while rank <= last and rank < ladders.ticks:
                bundle[self.outcome(item)] += self.sign(item) * ladders.shares_at(
                    item, rank, math.inf
                )
                rank = ladders.after(item, rank)
        # Only books that stand alone tell a sale from a purchase of all the rest.
        self.sold = 0.0 if self.has_maker or self.outcomes == 2 else -smallest(bundle)
        sets = self.take_purchase(bundle)
        for i in range(self.outcomes):
            bundle[i] -= sets + self.sold
        return self.price()

    @compiled
    def outcome(self, item: int) -> int:
        """The entry of a bundle that buying an item changes."""
        return item ^ self.is_sale if self.outcomes == 2 else item >> 1

    @compiled
    def sign(self, item: int) -> float:
        """Whether it goes up or down."""
        return -1.0 if (self.is_sale if self.outcomes == 2 else item & 1 == 1) else 1.0

    @compiled
    def want(self, item: int, shares: float) -> None:
        fill(self.wanted, 0.0)
        self.wanted[self.outcome(item)] = self.sign(item) * shares

    @compiled
    def take_purchase(self, bundle: Floats) -> float:
        """Set `purchase` and `size` from a bundle, and return its complete sets."""
        sets = smallest(bundle)
        self.size = largest(bundle) - sets
        for i in range(self.outcomes):
            self.purchase[i] = bundle[i] - sets
        return sets

    @compiled
    def plan(self) -> float:
        """Share `wanted` out, and return the cost of what fills. The maker's part is left pending."""
        for item in range(len(self.taken)):
            self.taken[item] = self.unfilled[item] = self.paid[item] = 0.0
        copy(self.wanted, self.from_maker)
        if self.outcomes == 2:
            self.walk(0 if self.wanted[0] > self.wanted[1] else 1)
        else:
            self.sweep()
        cost, maker = 0.0, self.maker
        copy(self.prices, self.fill)
        if self.has_maker:
            maker.order(self.from_maker)
            maker.pending = maker.size > 1e-12 * largest(self.taken)
            cost = maker.cost
            copy(maker.fill, self.fill)
        for item in range(len(self.taken)):
            cost += self.paid[item] - self.taken[item] * (self.sign(item) < 0)
            if self.taken[item] > 0 and not self.has_maker:
                set_price(item, self.reached[item], self.fill)
        return cost

    @compiled
    def sweep(self) -> None:
        ladders, exact = self.ladders, self.is_exact()
        scale = self.maker.liquidity + largest(self.wanted) - smallest(self.wanted)
        for _ in range((MOST_SWEEPS if exact else 50) if self.has_maker else 1):
            moved, books = 0.0, 0
            for i in range(self.outcomes):
                has_offers = min(ladders.best[2 * i], ladders.best[2 * i + 1]) < ladders.ticks
                is_limited, before = self.limit_item >> 1 == i, self.from_maker[i]
                if is_limited:
                    self.walk(self.limit_item)
                elif has_offers or not self.has_maker:
                    self.taken[2 * i + 1] = self.unfilled[2 * i + 1] = self.paid[2 * i + 1] = 0.0
                    if not self.walk(2 * i):
                        self.walk(2 * i + 1)
                moved = max(moved, abs(self.from_maker[i] - before))
                books += is_limited or has_offers
            if books < 2 or moved < (1e-12 if exact else 1e-6) * scale:
                break

    @compiled
    def walk(self, item: int) -> bool:
        """Take an item's offers for as long as they beat the maker, and say whether any did."""
        ladders, outcome, sign = self.ladders, self.outcome(item), self.sign(item)
        limit = self.limit_rank if item == self.limit_item else ladders.ticks
        # With more outcomes, the rest of the order can move the maker's price across an offer.
        floor = -math.inf if self.has_maker and self.outcomes > 2 else 0.0
        need = wanted = sign * self.wanted[outcome]
        taken, paid, unfilled, rank = 0.0, 0.0, 0.0, ladders.best[item]
        while rank <= limit and rank < ladders.ticks and need > floor:
            offered, price = ladders.shares_at(item, rank, need - floor), rank / ladders.ticks
            shares = self.bettered(item, need, min(offered, need - floor), price)
            taken, paid, need = taken + shares, paid + shares * price, need - shares
            self.reached[item] = price if shares > 0 else self.reached[item]
            if shares < offered:
                break
            rank = ladders.after(item, rank)
        if limit < ladders.ticks or not self.has_maker:
            unfilled = self.bettered(item, need, min(wanted, need - floor), limit / ladders.ticks)
        self.taken[item], self.paid[item], self.unfilled[item] = taken, paid, unfilled
        self.from_maker[outcome] = sign * (need - unfilled)
        return taken + unfilled > 0

    @compiled
    def bettered(self, item: int, need: float, most: float, price: float) -> float:
        """Of the last `most` of `need` shares, how many would cost more than `price` from the maker.

        The root is found by the Illinois method in log-odds, in which an LMSR's price is linear.
        """
        if most <= 0 or not self.has_maker:
            return max(most, 0.0)
        low, high, slack = need - most, need, 1e-11 if self.is_exact() else 1e-6
        at_high = self.excess(item, high, price)
        if at_high <= slack:
            return 0.0
        at_low, side = self.excess(item, low, price), 0
        if at_low >= -slack:
            return most
        shares = low
        for attempt in range(200):
            shares = low + (high - low) * at_low / (at_low - at_high)
            if attempt % 4 == 3:  # A price that is flat at 0 or 1 would slow it down.
                shares = (low + high) / 2
            excess = self.excess(item, shares, price)
            if abs(excess) < slack / 10 or high - low < slack * self.maker.liquidity / 100:
                break
            if excess > 0:
                at_low /= 2 if side > 0 else 1
                high, at_high, side = shares, excess, 1
            else:
                at_high /= 2 if side < 0 else 1
                low, at_low, side = shares, excess, -1
        return need - shares

    @compiled
    def is_exact(self) -> bool:
        """Whether the maker's fill is its marginal price. Otherwise that has to be measured."""
        return self.has_no_spread and not self.maker.charges

    @compiled
    def excess(self, item: int, shares: float, price: float) -> float:
        """How far, in log-odds, the maker's marginal price is above `price` after so many shares."""
        if self.is_exact():
            self.cost_from_maker(item, shares)
            marginal = price_of(item, self.maker.fill)
        else:
            step = 1e-6 * self.maker.liquidity
            low = max(shares - step, 0.0) if shares >= 0 else shares - step
            high = low + 2 * step
            marginal = (self.cost_from_maker(item, high) - self.cost_from_maker(item, low)) / (
                2 * step
            )
        marginal = min(max(marginal, 1e-12), 1 - 1e-12)
        return math.log(marginal * (1 - price) / (price * (1 - marginal)))

    @compiled
    def cost_from_maker(self, item: int, shares: float) -> float:
        self.from_maker[self.outcome(item)] = self.sign(item) * shares
        self.maker.order(self.from_maker)
        return self.maker.cost + shares * (self.sign(item) < 0)


@inline
def price_of(item: int, prices: Floats) -> float:
    if len(prices) == 2:
        return prices[item]
    return 1 - prices[item >> 1] if item & 1 else prices[item >> 1]


@inline
def set_price(item: int, price: float, prices: Floats) -> None:
    """Give an item this price. The other outcomes keep their proportions."""
    outcome, price = item >> 1, 1 - price if item & 1 else price
    scale = (1 - price) / max(1 - prices[outcome], TINY)
    for i in range(len(prices)):
        prices[i] = price if i == outcome else prices[i] * scale
    if len(prices) == 2:
        prices[1] = 1 - price
    else:
        normalise(prices)
