"""Costs and fees that are given by a formula alone, and read by its differences."""

from collections.abc import Callable

import numpy as np

from ..native import Floats, compiled, virtual
from .curve import Curve, Margins


class Differenced(Curve):
    """A curve whose cost is the difference of two large numbers, which would lose dust."""

    @virtual
    def charge(self, scale: float) -> float:
        """The cost of `scale` times the purchase. Sets the fill and the `next_` fields."""
        ...

    @compiled
    def price(self) -> float:
        if self.size == 0:
            self.charge(0.0)
            return 0.0
        scale = 1e-5 * self.liquidity / self.size
        if not 1 < scale < 1e300:
            return self.charge(1.0)
        # Read a tiny cost off the parabola through two small ones.
        once, twice = self.charge(scale), self.charge(2 * scale)
        self.charge(1.0)
        return max((2 * once - twice / 2 + (twice / 2 - once) / scale) / scale, 0.0)

    @compiled
    def advance(self) -> None:
        self.move_to_fill()


def add_slopes(
    fee: Callable[[Floats, float], float], bundle: Floats, cost: float, margins: Margins
) -> None:
    """Add `fee(bundle, cost)` to the curve's margins.

    Kinks are looked for where an entry is 0, and where it ties with the largest or the smallest.
    """
    step = 1e-7 * np.ptp(bundle)
    if not step > 0:
        return
    bundle = np.where(np.abs(bundle) < 2 * step, 0.0, bundle)

    def fee_with(outcome: int, shares: float, rest: Floats) -> float:
        changed = rest.copy()
        changed[outcome] = shares
        return fee(changed, cost)

    def sides(outcome: int, shares: float, rest: Floats) -> tuple[float, float]:
        """The slope just above so many shares, and how much less it is just below."""
        below, at, above = (fee_with(outcome, shares + move, rest) for move in (-step, 0, step))
        kink = (above - 2 * at + below) / step
        return (above - at) / step, kink if kink > 1e-6 else 0.0

    # An entry that is alone at 0 is given company, or moving it would make complete sets.
    alone, nearest = np.argsort(np.abs(bundle))[:2]
    company = np.where(np.arange(len(bundle)) == nearest, 0.0, bundle)
    now, asks, spreads = fee(bundle, cost), np.empty(len(bundle)), np.empty(len(bundle))
    for i, shares in enumerate(bundle):
        asks[i], spreads[i] = sides(i, 0.0, company if i == alone else bundle)
        if shares:
            inward = -np.sign(shares) * step
            asks[i] = (fee_with(i, shares + inward, bundle) - now) / inward
            asks[i] += spreads[i] * (shares < 0)
    ranked, ends = np.argsort(bundle), []
    for sign, (end, second) in ((1, ranked[::-1][:2]), (-1, ranked[:2])):
        ends.append(sides(second, float(bundle[end]), bundle)[1] if bundle[end] else 0.0)
        if abs(bundle[end] - bundle[second]) > step:
            asks[end] -= sign * ends[-1]
    top, bottom = ends
    on_cost = (fee(bundle, cost + step) - fee(bundle, cost - step)) / (2 * step)
    asks, bottom = asks + on_cost * margins.asks, bottom + on_cost * margins.bottom
    # A complete set is free of the fee. Whatever says otherwise belongs to the entries at 0.
    rebate = asks.sum() + top - bottom
    margins.rebate = np.clip(rebate, spreads[bundle < 0].sum(), spreads[bundle <= 0].sum())
    asks[bundle == 0] += (margins.rebate - rebate) / max((bundle == 0).sum(), 1)
    margins.asks[:], margins.spreads[:] = margins.asks + asks, spreads
    margins.top, margins.bottom = top, margins.bottom + bottom
