"""The two curves that a learner's quote can sit on: logarithmic and quadratic."""

import math
from typing import Any, ClassVar

from ..learning.learners import Player
from ..native import Floats, compiled, expm1, inline, log, log1p
from ..simplex import copy, largest, smallest, softmax, sparsemax
from .curve import Curve, Margins

TINY = 1e-280
"""Below this a price is read from its logarithm, and a target of zero means this."""


class _Learned(Curve):
    """Without a learner, the next quote is where the fill ended."""

    learns: bool
    player: Player  # Its weights and dual are this curve's prices and dual.

    @compiled
    def advance(self) -> None:
        if self.learns:
            self.player.learn(self.purchase)
            self.liquidity = self.player.liquidity
        else:
            copy(self.fill, self.prices)
            copy(self.fill_dual, self.dual)

    def resize(self, liquidity: float) -> bool:
        if self.learns:
            return False
        self.liquidity = liquidity
        return True


class Logarithmic(_Learned):
    """A purchase x at prices p costs b ln Σ p_i e^(x_i/b)."""

    def __init__(self, prices: Floats, dual: Floats, **fields: Any) -> None:
        super().__init__(prices, dual, logarithmic=True, **fields)

    def exposure(self) -> Floats | None:
        """b ln(1/p_i)."""
        return None if self.learns else -self.liquidity * self.dual

    @compiled
    def price(self) -> float:
        step = 1 / self.liquidity
        for i in range(self.outcomes):
            self.fill_dual[i] = self.dual[i] + self.purchase[i] * step
        if self.size * step > 600:
            return self.liquidity * softmax(self.fill_dual, self.fill)
        # Written as b ln(1 + Σ p_i (e^(x_i/b) − 1)), even dust is priced to full precision.
        for i in range(self.outcomes):
            self.fill[i] = self.prices[i] * expm1(self.purchase[i] * step)
        growth, underflown = 0.0, False
        for i in range(self.outcomes):
            if self.prices[i] < TINY:
                gained = -math.expm1(-self.purchase[i] * step)
                self.fill[i], underflown = math.exp(self.fill_dual[i]) * gained, True
            growth += self.fill[i]
        shift, scale = log1p(growth), 1 / (1 + growth)
        for i in range(self.outcomes):
            self.fill_dual[i] -= shift
            self.fill[i] = (self.prices[i] + self.fill[i]) * scale
        if underflown:
            for i in range(self.outcomes):
                if self.prices[i] < TINY:
                    self.fill[i] = math.exp(self.fill_dual[i])
        return self.liquidity * shift

    @compiled
    def reach(self) -> float:
        """The bundle b ln(target/p) is free, so its purchase costs minus its smallest entry."""
        for i in range(self.outcomes):
            floor = min(self.dual[i], math.log(TINY))
            self.fill_dual[i] = log(self.fill[i]) if self.fill[i] >= TINY else floor
            self.purchase[i] = self.fill_dual[i] - self.dual[i]
        lowest, depth = smallest(self.purchase), self.liquidity
        self.size = depth * (largest(self.purchase) - lowest)
        for i in range(self.outcomes):
            self.purchase[i] = depth * (self.purchase[i] - lowest)
        # A difference of logarithms cannot resolve a very small cost.
        return -depth * lowest if lowest < -1e-6 else self.price()


class Sparse(_Learned):
    """The quadratic curve. Prices project z = prior + q/b on the simplex; C = b (<p, z> − ‖p‖²/2)."""

    euclidean: ClassVar[bool] = True

    def exposure(self) -> Floats | None:
        """b (1 + ‖p‖² − 2 z_i) / 2."""
        if self.learns:
            return None
        return self.liquidity * (1 + self.prices @ self.prices - 2 * self.dual) / 2

    @compiled
    def price(self) -> float:
        """With z shifted so that p = max(z, 0), C = b (shift + ‖p‖²/2)."""
        step = 1 / self.liquidity
        for i in range(self.outcomes):
            self.fill_dual[i] = self.dual[i] + self.purchase[i] * step
        cost = sparsemax(self.fill_dual, self.fill)
        midpoint, straight = 0.0, True
        for i in range(self.outcomes):
            mean = (self.fill[i] + self.prices[i]) / 2
            cost += mean * (self.fill[i] - self.prices[i])
            midpoint += mean * self.purchase[i]
            straight &= (self.fill[i] > 0) == (self.prices[i] > 0)
        # While no price meets zero they move in a line, and the mean price is exact even for dust.
        return midpoint if straight else self.liquidity * cost

    @compiled
    def differentiate(self, margins: Margins) -> None:
        """A price of 0 rises only once z does, so it gets its mean slope on the way to its value."""
        margins.bend, margins.shifts, steepness = -1, True, 1 / self.liquidity
        for i in range(self.outcomes):
            value = margins.values[i] + TINY
            margins.slopes[i] = steepness * value / (value - min(self.fill_dual[i], 0.0))

    @compiled
    def push(self, weights: Floats, margins: Margins) -> None:
        total = count = 0.0
        for i in range(self.outcomes):
            total, count = total + weights[i] * (self.fill[i] > 0), count + (self.fill[i] > 0)
        for i in range(self.outcomes):
            margins.pushes[i] = (self.fill[i] > 0) * (weights[i] - total / count) / self.liquidity

    @compiled
    def reach(self) -> float:
        for i in range(self.outcomes):
            point = self.fill[i] if self.fill[i] > 0 else min(self.dual[i], 0.0)
            self.purchase[i] = self.liquidity * (point - self.dual[i])
        drop_sets(self)
        return self.price()


@inline
def drop_sets(curve: Curve) -> None:
    """Take the complete sets out of `curve.purchase`."""
    sets = smallest(curve.purchase)
    curve.size = 0.0
    for i in range(curve.outcomes):
        curve.purchase[i] -= sets
        curve.size = max(curve.size, curve.purchase[i])


def curve_for(player: Player) -> Curve:
    """The curve whose cost function is the conjugate of the learner's regulariser."""
    curve = Sparse if player.euclidean else Logarithmic
    return curve(
        player.weights, player.dual, liquidity=player.liquidity, learns=True, player=player
    )
