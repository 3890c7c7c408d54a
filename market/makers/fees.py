"""Fees: what a maker charges on top of its curve. None is negative, so loss bounds still hold."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PlainValidator

from ..native import Floats, compiled, inline
from ..parts import InputError, Part, Share
from ..simplex import dot
from .curve import Curve, Margins, Tariff
from .differenced import add_slopes


class Fee(Part, family="fee"):
    """What a maker charges for an order, on top of its price. To write one, define `charge`."""

    default_kind: ClassVar[str] = "turnover"

    def charge(self, bundle: Floats, cost: float, prices: Floats) -> float:
        """The fee for `bundle`, which costs `cost` without it, from the quote `prices`.

        A sale has negative shares and a negative cost. Complete sets have been taken out.
        """
        raise InputError(f"{type(self).__name__} must define charge(self, bundle, cost, prices)")

    def tariff(self) -> Tariff | None:
        """This fee at work, or None if it never charges anything."""
        return _PythonTariff(self)


class _Rated(Fee):
    at_work: ClassVar[type[Tariff]]

    rate: float = 0.0

    def tariff(self) -> Tariff | None:
        if type(self).charge is not Fee.charge:  # A user's subclass has its own formula.
            return super().tariff()
        return self.at_work(rate=self.rate) if self.rate else None


class _Turnover(Tariff):
    @compiled
    def due(self, curve: Curve, cost: float, sets: float) -> float:
        bought, sold = cost, 0.0
        if sets < 0:
            level, along = min(-sets, curve.size), progress(curve, cost)
            bought = 0.0
            for i in range(curve.outcomes):
                worth = mean_price(curve, i, along) * (curve.purchase[i] - level)
                bought, sold = bought + max(worth, 0.0), sold + max(-worth, 0.0)
            # A maker's spread is in no price. The two sides share it, so that they net to the cost.
            spread, selling = cost - level - (bought - sold), level / curve.size
            bought, sold = bought + (1 - selling) * spread, sold - selling * spread
        return self.rate * (max(bought, 0.0) / (1 - self.rate) + max(sold, 0.0))

    @compiled
    def cheapest_sets(self, curve: Curve, cost: float) -> float:
        """Minus the least k at which outcomes with k shares or fewer are worth 1/(2 − rate).

        Up to there, one more set sold saves more on what is bought than it adds on what is sold.
        """
        if curve.outcomes == 2:  # The cost gives both mean prices, a maker's spread included.
            return 0.0 if (curve.size - cost) * (2 - self.rate) >= curve.size else -curve.size
        low, high, along = 0.0, curve.size, progress(curve, cost)
        enough = 1 / (2 - self.rate) + spread_per_share(curve, cost)
        while low < high:
            middle = (low + high) / 2
            middle = middle if middle < high else low
            worth, below, above = 0.0, low, high
            for i in range(curve.outcomes):
                if curve.purchase[i] <= middle:
                    worth += mean_price(curve, i, along)
                    below = max(below, curve.purchase[i])
                else:
                    above = min(above, curve.purchase[i])
            low, high = (low, below) if worth >= enough else (above, high)
        return -low

    @compiled
    def differentiate(self, curve: Curve, cost: float, sets: float, margins: Margins) -> None:
        """The fee is φ (cost + sets) + (φ + rate) m·y, for φ = rate/(1 − rate) and shares sold y.

        The mean prices m = p + a (q − p) move too. With the Jacobian J of the fill q and the
        purchase x, m·x = cost gives ∇a = (∇cost − m − a Jᵀx) / (q − p)·x, and ∇(m·y) gains
        a Jᵀy + (q − p)·y ∇a. Where a maker's spread holds a at 1, y's part of it is taken off instead.
        """
        markup, along = self.rate / (1 - self.rate), progress(curve, cost)
        both, spread = markup + self.rate, spread_per_share(curve, cost)
        selling = -sets / curve.size if curve.size > 0 else 0.0
        moved = moved_sold = drifted = 0.0
        for i in range(curve.outcomes):
            move = curve.fill[i] - curve.prices[i]
            moved += move * curve.purchase[i]
            moved_sold += move * max(-sets - curve.purchase[i], 0.0)
        ratio = -selling if spread > 0 else moved_sold / moved if moved > 0 else 0.0
        for i in range(curve.outcomes):
            margins.weights[i] = max(-sets - curve.purchase[i], 0.0) - ratio * curve.purchase[i]
        margins.push(curve)
        asks, drifts = margins.asks, margins.pushes
        for i in range(curve.outcomes):
            price = mean_price(curve, i, along)
            drifts[i] = along * drifts[i] + ratio * (asks[i] - price)
            margins.spreads[i] = both * price
        for i in range(curve.outcomes):
            asks[i] += markup * asks[i] + both * drifts[i]
            margins.slopes[i] *= 1 + markup - both * (curve.purchase[i] < -sets)
        margins.rebate = markup + both * spread
        if margins.bottom > 0:  # The curve itself tells a purchase from its complete sets.
            for i in range(curve.outcomes):
                drifted += drifts[i]
            margins.bottom += markup * margins.bottom + both * (drifted - (1 - selling) * spread)
            margins.top = both * selling * spread


class Turnover(_Rated):
    """A share of the money that changes hands, as on Gnosis. A plain number means this fee.

    A purchase that costs c takes c/(1 − rate), and a sale that is worth c pays c (1 − rate). An
    order that buys some outcomes and sells others pays on both sides.
    """

    at_work: ClassVar[type[Tariff]] = _Turnover

    rate: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The maker's share of what a buyer pays, and of what a seller's shares fetch."""


class _Variance(Tariff):
    @compiled
    def due(self, curve: Curve, cost: float, sets: float) -> float:
        price = min(max(cost / curve.size, 0.0), 1.0)  # A spread can take it past 1.
        return self.rate * curve.size * price * (1 - price)

    @compiled
    def differentiate(self, curve: Curve, cost: float, sets: float, margins: Margins) -> None:
        """The fee's tangent at the mean price p is rate ((1 − 2p) cost + p² shares)."""
        if curve.size > 0:
            price = min(max(cost / curve.size, 0.0), 1.0)
        else:
            price = self.price_of_best_bet(curve, margins.values)
        charge_purchase(margins, self.rate * (1 - 2 * price), self.rate * price**2)

    @compiled
    def price_of_best_bet(self, curve: Curve, values: Floats) -> float:
        """The price of the set of outcomes whose first share gains most, after its fee.

        It holds every outcome whose value is above some multiple of its price. If the multiple 1
        gains anything, it is near enough. Otherwise up to 64 others are tried.
        """
        best, most, total, stride = 0.5, -math.inf, 0.0, curve.outcomes // 64 + 1
        for i in range(curve.outcomes):
            total += values[i]
        for last in range(-stride, curve.outcomes, stride):
            multiple = values[last] / curve.prices[last] * (1 - 1e-12) if last >= 0 else total
            price, value, count = 0.0, 0.0, 0
            for i in range(curve.outcomes):
                if values[i] >= multiple * curve.prices[i]:
                    price, value, count = price + curve.prices[i], value + values[i], count + 1
            gain = value / total - price - self.rate * price * (1 - price)
            if gain > most and 0 < count < curve.outcomes:
                best, most = price, gain
            if last < 0 < most:
                break
        return best


class Variance(_Rated):
    """rate × shares × p(1 − p) at the mean price p, as on Kalshi, Polymarket and Manifold.

    Any bundle counts as one contract: the shares are its largest entry less its smallest, and p
    is what its pure purchase costs for each of them.
    """

    at_work: ClassVar[type[Tariff]] = _Variance

    rate: Share = 0.07
    """At a price of one half, each share pays a quarter of this. The default is Kalshi's."""


class _PurePurchase(Tariff):
    @compiled
    def due(self, curve: Curve, cost: float, sets: float) -> float:
        return self.rate * max(cost, 0.0)

    @compiled
    def differentiate(self, curve: Curve, cost: float, sets: float, margins: Margins) -> None:
        charge_purchase(margins, self.rate, 0.0)


class PurePurchase(_Rated):
    """A share of the cost on top, where a sale counts as buying all the other outcomes.

    Selling an unlikely outcome can so cost more than it brings.
    """

    at_work: ClassVar[type[Tariff]] = _PurePurchase

    rate: Share = 0.0
    """The share of each pure purchase's cost that is charged on top."""


class _PythonTariff(Tariff):
    def __init__(self, fee: Fee) -> None:
        super().__init__()
        self.fee = fee

    def cheapest_sets(self, curve: Curve, cost: float) -> float:
        """Nothing is known of the formula, so try each outcome as the one that is left alone."""
        levels = np.unique(curve.purchase).tolist()
        fees = [self.due(curve, cost, -level) for level in levels] if curve.size > 0 else [0.0]
        enough = min(fees) * (1 + 1e-12)
        return -next(level for level, fee in zip(levels, fees, strict=True) if fee <= enough)

    def differentiate(self, curve: Curve, cost: float, sets: float, margins: Margins) -> None:
        bundle, prices = curve.purchase + sets, curve.prices
        if not curve.size > 0:  # Look just past the start of the likeliest bet, and any fixed part.
            bundle = 1e-6 * curve.liquidity * (margins.values > prices * margins.values.sum())
            cost, sets = prices @ bundle, 0.0
        add_slopes(lambda x, paid: self.charge(curve, x, paid), bundle, cost + sets, margins)

    def due(self, curve: Curve, cost: float, sets: float) -> float:
        sold = min(max(-sets, 0.0), curve.size)
        return self.charge(curve, curve.purchase - sold, max(cost, 0.0) - sold)

    def charge(self, curve: Curve, bundle: Floats, cost: float) -> float:
        fee: Any = self.fee.charge(bundle.copy(), cost, curve.prices.copy())
        if not (isinstance(fee, Real) and 0 <= float(fee) < math.inf):
            raise InputError(
                f"{type(self.fee).__name__}.charge must return a finite number that is not "
                f"negative; for the bundle {bundle} it gave {fee}"
            )
        return float(fee)


@inline
def charge_purchase(margins: Margins, on_cost: float, on_size: float) -> None:
    """Add a fee that is linear in the pure purchase's cost and in its largest entry."""
    margins.bottom, margins.top = margins.bottom * (1 + on_cost) + on_cost + on_size, on_size
    for i in range(len(margins.asks)):
        margins.asks[i] *= 1 + on_cost
        margins.slopes[i] *= 1 + on_cost


@inline
def spread_per_share(curve: Curve, cost: float) -> float:
    """What the purchase costs beyond its worth at the fill, as only a maker's spread makes it."""
    beyond = cost - dot(curve.fill, curve.purchase)
    return beyond / curve.size if beyond > 1e-9 * cost and curve.size > 0 else 0.0


@inline
def progress(curve: Curve, cost: float) -> float:
    """How far from the quote to the fill lie the prices at which the purchase is worth `cost`."""
    first = last = 0.0
    for i in range(curve.outcomes):
        first += curve.prices[i] * curve.purchase[i]
        last += curve.fill[i] * curve.purchase[i]
    return min(max((cost - first) / (last - first), 0.0), 1.0) if last > first else 0.0


@inline
def mean_price(curve: Curve, outcome: int, along: float) -> float:
    return (1 - along) * curve.prices[outcome] + along * curve.fill[outcome]


def as_fee(fee: float | Fee) -> Fee:
    """The part that a maker's `fee` stands for."""
    return fee if isinstance(fee, Fee) else Turnover(rate=fee)


def _read(value: Any) -> float | Fee:
    """A union would report each mistake twice, once for each of its branches."""
    if isinstance(value, Fee | Mapping):
        return Fee.model_validate(value)
    try:
        rate = float(value)
    except (TypeError, ValueError, OverflowError):
        if isinstance(value, str):
            return Fee.model_validate(value)
        raise ValueError(f"should be a number or a fee, not {str(value)[:60]}") from None
    if isinstance(value, bool):
        raise ValueError(f"must be a number, not {str(value).lower()}")
    if not 0 <= rate < 1:
        raise ValueError(f"should be at least 0 and less than 1, not {rate:g}; write 2% as 0.02")
    return rate


NumberOrFee = Annotated[float | Fee, PlainValidator(_read)]
