"""The makers that keep a product of pools constant."""

import math
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from ..native import Floats, compiled, exp, log, summing
from ..parts import NonNegative, Share
from ..simplex import dot, normalise, smallest
from .curve import CHEAPEST, Curve, Margins
from .curves import TINY, drop_sets
from .differenced import Differenced
from .maker import Maker


class ConstantProduct(Maker):
    """Keeps Π pool_i^w_i constant, as Gnosis and Manifold do. It loses less than `liquidity`."""

    style: Literal["gnosis", "manifold"] = "gnosis"
    """How it opens at an uneven prior: Gnosis shrinks the likelier pools, Manifold sets w."""

    def curve(self, prior: Floats) -> Curve:
        """Pools whose prices, ∝ w_i / pool_i, are the prior.

        >>> desk = ConstantProduct(liquidity=100).open(2)
        >>> round(desk.trade([150, 0]), 6)  # Pools of 100 × 100 become 50 × 200.
        100.0
        >>> desk.quote.round(6).tolist()
        [0.8, 0.2]
        """
        if self.style == "manifold":
            return _pools(prior, np.full(len(prior), self.liquidity), prior)
        return _pools(
            prior, self.liquidity * prior.min() / prior, np.full(len(prior), 1 / len(prior))
        )

    def loss_bound(self, prior: Floats) -> float | None:
        return self.liquidity


class ProfitCharging(Maker):
    """Othman and Sandholm's maker: it charges for volume, and deepens with it.

    It is a constant-product maker with pools of L √(1 + growth · s/L) after a volume of s shares,
    which also keeps `markup` a share. It loses less than L, its `liquidity`.
    """

    convex: ClassVar[bool] = False

    growth: Annotated[NonNegative, Field(le=100)] = 0.1
    """How fast volume adds depth."""
    markup: Share = 0.01
    """What it keeps for each share traded."""

    def curve(self, prior: Floats) -> Curve:
        """Pools that open at L each, weighted by the prior.

        >>> desk = ProfitCharging(liquidity=100, growth=2, markup=0.01).open(2)
        >>> round(desk.trade([150, 0]), 1)  # (c − 50)(c + 100) = 200², and 1.5 of markup.
        190.1
        """
        curve = _pools(prior, np.full(len(prior), self.liquidity), prior)
        curve.growth, curve.markup = self.growth, self.markup
        curve.smooth = not (self.growth or self.markup)
        return curve

    def loss_bound(self, prior: Floats) -> float | None:
        return self.liquidity

    @property
    def depth_varies(self) -> bool:
        return True


class Pools(Differenced):
    """`state` is the pools r, with Σ w_i ln r_i held fixed; `level` is the volume so far."""

    weights: Floats
    log_weights: Floats
    invariant: float
    opening_liquidity: float
    growth: float
    markup: float

    def resize(self, liquidity: float) -> bool:
        factor = liquidity / self.liquidity
        self.state[:] *= factor
        self.level *= factor
        self.opening_liquidity *= factor
        self.liquidity, self.invariant = liquidity, self.invariant + math.log(factor)
        return True

    def exposure(self) -> Floats | None:
        """The pools, unless volume deepens them."""
        return None if self.growth else self.state.copy()

    @compiled
    def differentiate(self, margins: Margins) -> None:
        """A price is ∝ w/pool, and a trader's net gain comes out of the pool."""
        margins.bend = 1
        for i in range(self.outcomes):
            margins.slopes[i] = max(self.fill[i], CHEAPEST) / max(self.next_state[i], 1e-100)
        if self.growth or self.markup:
            margins.charge_for_volume(self.cost_of_depth() + self.markup)

    @compiled
    def push(self, weights: Floats, margins: Margins) -> None:
        mean, total, deepening = dot(self.fill, weights), 0.0, self.cost_of_depth()
        for i in range(self.outcomes):
            margins.pushes[i] = margins.slopes[i] * (weights[i] - mean)
            total += margins.pushes[i]
        for i in range(self.outcomes):
            margins.pushes[i] -= total * (self.fill[i] + deepening)

    @compiled
    def cost_of_depth(self) -> float:
        """What one more share of volume adds to every pool, at the fill."""
        rise = self.growth / (2 * (self.opening_liquidity + self.growth * self.next_level))
        return rise * dot(self.fill, self.next_state)

    @compiled
    def deepen(self, volume: float) -> float:
        """The invariant once `volume` more has traded."""
        self.next_level = self.level + volume
        if not self.growth:
            self.next_liquidity = self.opening_liquidity
            return self.invariant
        grown = math.log1p(self.growth * self.next_level / self.opening_liquidity) / 2
        self.next_liquidity = self.opening_liquidity * math.exp(grown)
        return self.invariant + grown

    @compiled
    def charge(self, scale: float) -> float:
        """Paying c leaves pools r + c − x."""
        pools, volume = self.next_state, 0.0
        for i in range(self.outcomes):
            pools[i] = self.state[i] - scale * self.purchase[i]
            volume += scale * self.purchase[i]
        least = smallest(pools)
        for i in range(self.outcomes):
            pools[i] -= least
        guess = least + scale * dot(self.prices, self.purchase)
        pool = self.smallest_pool(self.deepen(volume), guess)
        for i in range(self.outcomes):
            pools[i] += pool
            self.fill[i] = self.weights[i] * max(pool, TINY) / max(pools[i], TINY)
        normalise(self.fill)
        for i in range(self.outcomes):
            self.fill_dual[i] = log(max(self.fill[i], TINY))
        return pool - least + self.markup * volume

    @compiled
    @summing
    def smallest_pool(self, invariant: float, guess: float) -> float:
        """The s with Σ w_i ln(s + gap_i) = invariant, for the gaps in `next_state`.

        Two even weights make that a quadratic equation. Otherwise Halley's method finds ln s.
        """
        gaps = self.next_state
        if self.outcomes == 2 and self.weights[0] == self.weights[1]:
            product, gap = exp(2 * invariant), gaps[0] + gaps[1]
            return 2 * product / (gap + math.sqrt(gap * gap + 4 * product))
        log_pool = log(guess if guess > TINY else self.next_liquidity)
        for _ in range(200):
            pool, excess, slope, bend = max(exp(log_pool), TINY), -invariant, 0.0, 0.0
            for i in range(self.outcomes):
                weight, share, logarithm = (
                    self.weights[i],
                    pool / (pool + gaps[i]),
                    log(pool + gaps[i]),
                )
                excess += weight * (logarithm if gaps[i] > 0 else log_pool)
                slope += weight * share
                bend += weight * share * (1 - share)
            step = max(excess / max(slope - excess * bend / (2 * slope), slope / 2), -30.0)
            log_pool -= step
            if abs(step) < 1e-5:  # What is left goes as its cube.
                break
        return exp(log_pool)

    @compiled
    def reach(self) -> float:
        """Pools ∝ w/target, on the invariant. That depends on the volume, so repeat until it rests."""
        volume = 0.0
        for i in range(self.outcomes):
            # A price of zero takes infinitely many shares.
            target = max(self.fill[i], min(self.prices[i], 1e-9), 1e-280)
            self.fill_dual[i] = self.log_weights[i] - math.log(target)
        for _ in range(200):
            shift = self.deepen(volume) - dot(self.weights, self.fill_dual)
            for i in range(self.outcomes):
                self.purchase[i] = self.state[i] - math.exp(self.fill_dual[i] + shift)
            drop_sets(self)
            before, volume = volume, 0.0
            for i in range(self.outcomes):
                volume += self.purchase[i]
            if self.growth == 0 or abs(volume - before) <= 1e-12 * volume:
                break
        return self.price()


def _pools(prior: Floats, pools: Floats, weights: Floats) -> Pools:
    return Pools(
        prior.copy(),
        np.log(prior),
        smooth=True,
        liquidity=pools.max(),
        opening_liquidity=pools.max(),
        state=pools,
        next_state=pools.copy(),
        weights=weights,
        log_weights=np.log(weights),
        invariant=weights @ np.log(pools),
    )
