"""A curve: a maker's live quote, and the order being priced against it."""

import math
from typing import Any, ClassVar

import numpy as np

from ..native import Floats, Matrix, Struct, compiled, summing, virtual
from ..simplex import copy, largest, normalise, smallest
from ..slip import Slip

SMALLEST_MOVE = 1e-12
"""A move to a target needs this many shares per unit of liquidity, or it is rounding noise."""
NEGLIGIBLE = 1e-9
"""The same for an order that a solver has found, which is less exact."""
CHEAPEST = 1e-200
"""In `Margins`, a lower price rises as this one would."""


class Curve(Struct):
    """What a strategy sees as `market`. Each curve is a subclass.

    Placing an order prices it and leaves it pending; a later order replaces it. Nothing changes
    until `advance` accepts it.
    """

    known_as: ClassVar[str] = "market"
    offered: ClassVar[tuple[str, ...]] = ("order", "order_to")
    euclidean: ClassVar[bool] = False

    outcomes: int
    liquidity: float
    charges: bool  # Whether there is a fee. Without one, `tariff` is never called.
    tariff: "Tariff"
    logarithmic: bool
    smooth: bool  # It is not logarithmic, but its fill is the marginal price.
    stepped: bool  # Its marginal prices jump or stall at places that `Margins` cannot describe.
    tradables: "Tradables"
    book: Slip
    prices: Floats
    dual: Floats  # The point whose gradient is `prices`: their logarithms on the logarithmic curve.

    pending: bool
    bundle: Floats
    purchase: Floats  # The same trade with no negative entry: bundle − min(bundle).
    size: float  # The purchase's largest entry.
    cost: float  # What the trader pays, fee included.
    fee: float
    fill: Floats  # The prices at which the order ends.
    fill_dual: Floats
    sold: float  # The complete sets that `reach` wants taken off its purchase.
    scratch: Floats  # For callers to build a bundle or a target in.

    # What a curve needs beyond its prices, if anything: now, and where the pending order ends.
    state: Floats
    level: float
    next_state: Floats
    next_level: float
    next_liquidity: float

    @virtual
    def price(self) -> float:
        """Return the cost of `purchase`, and set `fill` and `fill_dual`."""
        ...

    @virtual
    def reach(self) -> float:
        """Set the `purchase` and `size` that end at the prices in `fill`, then do as `price` does."""
        ...

    @virtual
    def advance(self) -> None:
        """Accept the pending order, and set the next quote."""

    @virtual
    def catch_up(self, age: float) -> None:
        """Become what it is once this share of the market's life has gone.

        Time must not move the quote, but trades in markets that it has joined may.
        """

    @virtual
    def differentiate(self, margins: "Margins") -> None:
        """Correct `margins` at the pending order. They come as the logarithmic curve's."""

    @virtual
    def push(self, weights: Floats, margins: "Margins") -> None:
        """Correct `margins.pushes`, the gradient of weights · fill by the purchase, likewise."""

    @compiled
    def order(self, bundle: Floats) -> None:
        """Order shares of each outcome. Negative shares are sold."""
        if len(bundle) != self.outcomes:
            raise ValueError("a bundle needs one entry for each outcome")
        finite = True
        for i in range(self.outcomes):
            finite &= abs(bundle[i]) < 1e307
        if not finite:
            raise ValueError("a bundle must be finite")
        sets = smallest(bundle)
        self.size = largest(bundle) - sets
        for i in range(self.outcomes):
            self.purchase[i] = bundle[i] - sets
            self.bundle[i] = bundle[i]
        self.bill(self.price(), sets)

    @compiled
    def order_to(self, target: Floats) -> None:
        """Order the purchase whose fill ends at `target`, which is scaled to add up to 1."""
        if len(target) != self.outcomes:
            raise ValueError("a target needs one price for each outcome")
        total, negative = 0.0, False
        for i in range(self.outcomes):
            self.fill[i] = target[i]
            total += target[i]
            negative |= target[i] < 0
        if negative or not abs(total - 1) < 1e-14:  # Most targets need not wait for a division.
            if negative or not 1e-300 < total < math.inf:
                raise ValueError("a target's prices must be finite, not negative and not all zero")
            normalise(self.fill)
        cost = self.reach()
        copy(self.purchase, self.bundle)
        for i in range(self.outcomes if self.sold else 0):
            self.bundle[i] -= self.sold
        self.bill(cost, -self.sold)
        self.pending = self.size > SMALLEST_MOVE * self.liquidity

    @compiled
    def drop_if_negligible(self) -> None:
        self.pending = self.size > NEGLIGIBLE * self.liquidity

    @compiled
    def move_to_fill(self) -> None:
        """Stand where the pending order ends."""
        copy(self.fill, self.prices)
        copy(self.fill_dual, self.dual)
        if len(self.state):
            copy(self.next_state, self.state)
            self.level, self.liquidity = self.next_level, self.next_liquidity

    @compiled
    def bill(self, cost: float, sets: float) -> None:
        """A complete set costs exactly 1, and carries no fee."""
        fee = self.tariff.due(self, cost, sets) if self.charges and self.size > 0 else 0.0
        self.fee, self.cost = fee, cost + fee + sets
        self.pending = True

    def resize(self, liquidity: float) -> bool:
        """Scale the curve to this liquidity at the same prices, if it can be, and say so.

        Scaled by λ, it charges λ C(x/λ) for a bundle x that cost C(x).
        """
        return False

    def exposure(self) -> Floats | None:
        """The most that further trades can cost the maker in each outcome, if the curve knows."""
        return None

    @compiled
    def order_cheaply(self, purchase: Floats) -> None:
        """Order a pure purchase, less the complete sets that make its fee least."""
        copy(purchase, self.purchase)
        copy(purchase, self.bundle)
        self.size = largest(purchase)
        cost = self.price()
        sets = self.tariff.cheapest_sets(self, cost)
        for i in range(self.outcomes):
            self.bundle[i] = self.purchase[i] + sets
        self.bill(cost, sets)

    def set_tariff(self, tariff: "Tariff | None") -> None:
        self.charges, self.tariff = tariff is not None, tariff or _NO_FEE

    def __init__(self, prices: Floats, dual: Floats, **fields: Any) -> None:
        bundle, purchase, fill, fill_dual, scratch = np.zeros((5, len(prices)))
        super().__init__(
            outcomes=len(prices),
            prices=prices,
            dual=dual,
            bundle=bundle,
            purchase=purchase,
            fill=fill,
            fill_dual=fill_dual,
            scratch=scratch,
            tradables=_EVERY_OUTCOME,
            tariff=_NO_FEE,
            book=_NO_BOOK,
            **fields,
        )


class Tariff(Struct):
    """A fee at work. It reads the order from a curve that has just priced its `purchase`."""

    rate: float

    @virtual
    def due(self, curve: Curve, cost: float, sets: float) -> float:
        """The fee for the purchase, which costs `cost`, plus `sets` complete sets."""
        ...

    @virtual
    def cheapest_sets(self, curve: Curve, cost: float) -> float:
        """The `sets` at which the fee is least. Without an override, 0."""
        ...

    @virtual
    def differentiate(self, curve: Curve, cost: float, sets: float, margins: "Margins") -> None:
        """Add the fee on the pending order to `margins`, which hold the curve's own prices."""


class Margins(Struct):
    """What bundles x near the pending order cost, fee included, to first order:

        Σ ask_i x_i + top max(x) − bottom min(x) + Σ spread_i (L − x_i)⁺ − rebate L

    Shares above the pivot L are bought and those below are sold, so it stands for complete sets.
    The second order only has to be roughly right, as it decides how fast traders find their trade.
    """

    asks: Floats
    spreads: Floats
    rebate: float
    top: float
    bottom: float
    slopes: Floats  # How fast each price rises with the net gain in its outcome.
    bend: int  # A price goes straight at −1, as e^gain at 0, and at 1 as 1/pool, for `next_state`.
    shifts: bool  # Prices are brought back to a sum of 1 by a shift of the gains, not by scaling.
    values: Floats  # What shares are worth to the trader. With no order, this says which is near.
    pushes: Floats
    weights: Floats  # For a fee to build the argument of `push` in.

    def __init__(self, outcomes: int) -> None:
        super().__init__()
        self.asks, self.spreads, self.slopes = np.zeros((3, outcomes))
        self.values, self.pushes, self.weights = np.zeros((3, outcomes))

    @virtual
    def adjust(self, curve: Curve) -> None:
        """For a curve that leaves `differentiate` to a subclass of this."""

    @compiled
    def measure(self, curve: Curve) -> None:
        """Read them off the pending order."""
        steepness = 1 / curve.liquidity
        for i in range(curve.outcomes):
            self.asks[i], self.spreads[i] = curve.fill[i], 0.0
            self.slopes[i] = max(curve.fill[i], CHEAPEST) * steepness
        self.rebate = self.top = self.bottom = 0.0
        self.bend, self.shifts = 0, False
        curve.differentiate(self)
        self.adjust(curve)
        if curve.charges:
            sets = smallest(curve.bundle)
            curve.tariff.differentiate(curve, curve.cost - curve.fee - sets, sets, self)

    @compiled
    @summing
    def push(self, curve: Curve) -> None:
        """Set `pushes` to the gradient of `weights` · fill."""
        total = mean = 0.0
        for i in range(curve.outcomes):
            total, mean = total + self.slopes[i], mean + self.slopes[i] * self.weights[i]
        mean /= total
        for i in range(curve.outcomes):
            self.pushes[i] = self.slopes[i] * (self.weights[i] - mean)
        curve.push(self.weights, self)

    @compiled
    def charge_for_volume(self, each: float) -> None:
        """Add this much for each share of the pure purchase."""
        for i in range(len(self.asks)):
            self.asks[i] += each
        self.bottom += each * len(self.asks)

    @compiled
    @summing
    def cost(self, bundle: Floats, pivot: float) -> float:
        cost = -self.rebate * pivot
        if self.top or self.bottom:
            cost += self.top * largest(bundle) - self.bottom * smallest(bundle)
        for i in range(len(bundle)):
            cost += self.asks[i] * bundle[i] + self.spreads[i] * max(pivot - bundle[i], 0.0)
        return cost

    @compiled
    def gradient(self, bundle: Floats, pivot: float, slopes: Floats) -> None:
        """Set the slopes of `cost` by each entry and then by the pivot; at a kink, on one side."""
        low, high, slopes[-1] = 0, 0, -self.rebate
        for i in range(len(bundle)):
            spread = self.spreads[i] if bundle[i] < pivot else 0.0
            slopes[i], slopes[-1] = self.asks[i] - spread, slopes[-1] + spread
            low = i if bundle[i] < bundle[low] else low
            high = i if bundle[i] > bundle[high] else high
        slopes[low] -= self.bottom
        slopes[high] += self.top


class Tradables(Struct):
    """What traders may buy. With no `units`, that is each outcome."""

    units: Matrix  # Each security's payoffs, scaled to run from 0 to 1.
    restricted: bool  # Some bundles cannot be made from the securities.

    @virtual
    def confine(self, curve: Curve) -> None:
        """Replace the pending order by the nearest that the securities can make."""

    def span(self, outcomes: int) -> Matrix:
        """Independent rows that can make every bundle on offer, complete sets too."""
        return np.eye(outcomes)

    @compiled
    def count(self, outcomes: int) -> int:
        return len(self.units) if len(self.units) else outcomes

    @compiled
    def add(self, item: int, amount: float, bundle: Floats) -> None:
        """Add an amount of one item on offer to `bundle`."""
        if not len(self.units):
            bundle[item] += amount
            return
        for i in range(len(bundle)):
            bundle[i] += amount * self.units[item, i]


_NO_BOOK = Slip()
_EVERY_OUTCOME = Tradables()
_NO_FEE = Tariff()
