"""The guard that holds a maker on the logarithmic curve to a budget, by limiting its depth.

Let L_i be what it has lost so far if outcome i happens, fees aside, p its quote and b its depth.
A fill that ends at p′ adds b ln(p′_i/p_i) to L_i, so it changes none of

    W_i = L_i + b ln(1/p_i)

As p_i ≤ 1, L_i ≤ W_i. So a maker that takes a new depth or quote only if every W_i stays within
its budget never loses more than that. Standing where the fill ended, at the same depth, always does.
"""

import math
from typing import Any

from ..native import Floats, Struct, compiled
from ..simplex import copy, largest
from .curve import Curve
from .curves import Logarithmic

THINNEST = 1e-4
"""No guarded curve gets thinner than this share of its opening depth."""


class Pot(Struct):
    """The part of a budget that no market has claimed."""

    free: float
    portion: float  # The share of it that one market may claim.


class Guarded(Logarithmic):
    """A market's claim covers its largest W_i, and all claims and the pot add up to the budget.

    A market with a budget of its own has it all as its reserve, and an empty pot.
    """

    worst: Floats  # W.
    pot: Pot
    reserve: float  # What is kept for it, whether or not it needs that.
    claim: float
    thinnest: float

    def __init__(self, prices: Floats, dual: Floats, budget: float, **fields: Any) -> None:
        super().__init__(prices, dual, **fields)
        self.fund(budget, budget, Pot())

    def opening_depth(self, affordable: float) -> float:
        """The depth to open at, given that of the LMSR whose loss bound is its budget."""
        raise NotImplementedError

    def fund(self, budget: float, reserve: float, pot: Pot) -> None:
        """Open within `budget`. What it needs beyond `reserve` comes from the pot."""
        affordable = min(budget, reserve + pot.free) / -self.dual.min()
        self.liquidity = self.opening_depth(affordable)
        self.thinnest = THINNEST * self.liquidity
        self.worst = -self.liquidity * self.dual
        self.pot, self.reserve, self.claim = pot, reserve, reserve
        self.stake_claim()

    def resize(self, liquidity: float) -> bool:
        return False

    def exposure(self) -> Floats | None:
        return None

    @compiled
    def deepest(self, dual: Floats) -> float:
        """After the pending fill: the most depth that it can afford at the log prices `dual`."""
        drawn = self.claim - self.reserve
        budget = max(self.claim, self.reserve + self.pot.portion * (self.pot.free + drawn))
        depth = math.inf
        for i in range(self.outcomes):
            if dual[i] < 0:
                # Neither term is negative, so nothing cancels when the budget is nearly spent.
                room = max(budget - self.worst[i], 0.0) - self.liquidity * self.fill_dual[i]
                depth = min(depth, room / -dual[i])
        return depth

    @compiled
    def stand(self, prices: Floats, dual: Floats, depth: float) -> None:
        """Accept the pending fill, and go on from this quote at this depth."""
        for i in range(self.outcomes):
            self.worst[i] += self.liquidity * self.fill_dual[i] - depth * dual[i]
        copy(prices, self.prices)
        copy(dual, self.dual)
        self.liquidity = depth
        self.stake_claim()

    @compiled
    def stake_claim(self) -> None:
        claim = min(max(largest(self.worst), self.reserve), self.claim + self.pot.free)
        self.pot.free = max(self.pot.free - (claim - self.claim), 0.0)
        self.claim = claim


class Capped(Guarded):
    """Another curve's quote, at as much of that curve's depth as the budget allows.

    The inner curve is shown each order scaled to its own depth, so it sees the same move in price.
    If its quote cannot be afforded even at the thinnest, this one stays where the fill ended.
    """

    inner: Curve
    followed: Floats  # The inner curve's `dual`, when that was last looked at.

    def __init__(self, inner: Curve, budget: float) -> None:
        super().__init__(inner.prices.copy(), inner.dual.copy(), budget, inner=inner)
        self.followed = inner.dual.copy()

    def opening_depth(self, affordable: float) -> float:
        return min(self.inner.liquidity, affordable)

    @compiled
    def advance(self) -> None:
        inner = self.inner
        scale = inner.liquidity / self.liquidity
        for i in range(self.outcomes):
            inner.purchase[i] = scale * self.purchase[i]
        inner.size = scale * self.size
        inner.price()
        inner.advance()
        self.follow()

    @compiled
    def catch_up(self, age: float) -> None:
        """Trades elsewhere may move the inner quote. That is followed as after an empty order."""
        self.inner.catch_up(age)
        has_moved = False
        for i in range(self.outcomes):
            has_moved |= self.inner.dual[i] != self.followed[i]
        if has_moved:
            copy(self.prices, self.fill)
            copy(self.dual, self.fill_dual)
            self.follow()

    @compiled
    def follow(self) -> None:
        inner = self.inner
        copy(inner.dual, self.followed)
        depth = min(inner.liquidity, self.deepest(inner.dual))
        if depth >= self.thinnest:
            self.stand(inner.prices, inner.dual, depth)
        else:
            self.stand(self.fill, self.fill_dual, self.liquidity)


def uncapped(curve: Curve) -> Curve:
    """The curve that sets the quote."""
    return curve.inner if isinstance(curve, Capped) else curve
