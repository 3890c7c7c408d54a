"""Fees: what a maker charges on top of its curve. None is negative, so loss bounds still hold."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Annotated, Any, ClassVar

from pydantic import Field, PlainValidator

from ..native import Floats, compiled, inline
from ..parts import InputError, Part, Share
from .curve import Curve, Margins, Tariff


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
        return self.at_work(rate=self.rate, has_margins=True) if self.rate else None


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
            low, high = (low, below) if worth * (2 - self.rate) >= 1 else (above, high)
        return -low

    @compiled
    def differentiate(self, curve: Curve, cost: float, sets: float, margins: Margins) -> None:
        """The fee is φ (cost + sets) + (φ + rate) m·y, for φ = rate/(1 − rate) and shares sold y.

        The mean prices m = p + a (q − p) move too. With the curve's Hessian H and the purchase x,
        m·x = cost gives ∇a = (q − m − a Hx) / (q − p)·x, and ∇(m·y) gains a Hy + (q − p)·y ∇a.
        """
        markup, along = self.rate / (1 - self.rate), progress(curve, cost)
        moved = moved_sold = 0.0
        for i in range(curve.outcomes):
            move = curve.fill[i] - curve.prices[i]
            moved += move * curve.purchase[i]
            moved_sold += move * max(-sets - curve.purchase[i], 0.0)
        ratio = moved_sold / moved if moved > 0 else 0.0
        # Hv_i = q_i (z_i − q·z), where z = (v − q·v)/depth. Here v = y − ratio x.
        pushes, mean, mean_push = margins.spreads, 0.0, 0.0
        for i in range(curve.outcomes):
            pushes[i] = max(-sets - curve.purchase[i], 0.0) - ratio * curve.purchase[i]
            mean += curve.fill[i] * pushes[i]
        for i in range(curve.outcomes):
            pushes[i] = (pushes[i] - mean) / margins.depths[i]
            mean_push += curve.fill[i] * pushes[i]
        for i in range(curve.outcomes):
            last, price = curve.fill[i], mean_price(curve, i, along)
            drift = along * last * (pushes[i] - mean_push) + ratio * (last - price)
            margins.asks[i] += markup * last + (markup + self.rate) * drift
            margins.spreads[i] = (markup + self.rate) * price
        margins.rebate = markup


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

        It holds every outcome whose value is above some multiple of its price.
        """
        best, most = 0.5, -math.inf
        for last in range(curve.outcomes):
            price = value = total = 0.0
            for i in range(curve.outcomes):
                total += values[i]
                if values[i] * curve.prices[last] >= values[last] * curve.prices[i]:
                    price, value = price + curve.prices[i], value + values[i]
            gain = value / total - price - self.rate * price * (1 - price)
            if gain > most and value < total:
                best, most = price, gain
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
        """Nothing is known of the formula, so try the order as a purchase and as a sale."""
        if curve.size > 0 and self.due(curve, cost, -curve.size) < self.due(curve, cost, 0.0):
            return -curve.size
        return 0.0

    def due(self, curve: Curve, cost: float, sets: float) -> float:
        sold = min(max(-sets, 0.0), curve.size)
        cost = max(cost, 0.0) - sold
        fee: Any = self.fee.charge(curve.purchase - sold, cost, curve.prices.copy())
        if not (isinstance(fee, Real) and 0 <= float(fee) < math.inf):
            raise InputError(
                f"{type(self.fee).__name__}.charge must return a finite number that is not "
                f"negative; for the bundle {curve.purchase - sold} it gave {fee}"
            )
        return float(fee)


@inline
def charge_purchase(margins: Margins, on_cost: float, on_size: float) -> None:
    """Add a fee that is linear in the pure purchase's cost and in its largest entry."""
    margins.rebate, margins.top = on_cost + on_size, on_size
    for i in range(len(margins.asks)):
        margins.asks[i] *= 1 + on_cost
        margins.spreads[i] = 2 * margins.rebate  # More than the rebate, so the pivot is min(x).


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
