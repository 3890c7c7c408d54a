"""The makers in common use whose curves are not a learner's."""

import math
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from .book import Book
from .curves import drop_sets
from .makers import Maker
from .native import Floats, compiled, virtual
from .parts import InputError, NonNegative, Share
from .simplex import dot, largest, softmax


class LsLmsr(Maker):
    """Liquidity-sensitive LMSR (Othman, Pennock, Reeves, Sandholm): depth grows with volume.

    C(q) = b ln Σ e^(q_i/b) with b = α Σ q. It charges a spread, as a sale is booked as a purchase
    of the other outcomes. The quote is the mid price softmax(q/b), and `liquidity` the opening b.
    """

    alpha: Annotated[float, Field(ge=1e-15, le=1e15)] | None = None
    """Asking prices add up to at most 1 + α d ln d. Left out, that is 1.05."""

    def curve(self, prior: Floats) -> Book:
        outcomes = len(prior)
        alpha = self.alpha or 0.05 / (outcomes * math.log(outcomes))
        shares = self.liquidity * (np.log(prior) - np.log(prior).mean() + 1 / (alpha * outcomes))
        if shares.min() <= 0:
            raise InputError(f"maker.alpha: {alpha:g} is too large to open at so uneven a prior")
        book = Sensitive(prior.copy(), np.log(prior), liquidity=self.liquidity, alpha=alpha)
        book.state, book.next_state = shares, shares.copy()
        book.level = shares[0] - self.liquidity * math.log(prior[0])
        return book

    def loss_bound(self, prior: Floats) -> float | None:
        """C(q⁰) − min q⁰."""
        return -self.liquidity * math.log(prior.min())


class ConstantProduct(Maker):
    """Keeps Π pool_i^w_i constant, as Gnosis and Manifold do. It loses less than `liquidity`."""

    style: Literal["gnosis", "manifold"] = "gnosis"
    """How it opens at an uneven prior: Gnosis shrinks the likelier pools, Manifold sets w."""

    def curve(self, prior: Floats) -> Book:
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

    def curve(self, prior: Floats) -> Book:
        book = _pools(prior, np.full(len(prior), self.liquidity), prior)
        book.growth, book.markup = self.growth, self.markup
        return book

    def loss_bound(self, prior: Floats) -> float | None:
        return self.liquidity


class Differenced(Book):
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


class Sensitive(Differenced):
    """`state` is q, and `level` is C(q)."""

    alpha: float

    @compiled
    def charge(self, scale: float) -> float:
        total = 0.0
        for i in range(self.outcomes):
            self.next_state[i] = self.state[i] + scale * self.purchase[i]
            total += self.next_state[i]
        self.next_liquidity = self.alpha * total
        for i in range(self.outcomes):
            self.fill_dual[i] = self.next_state[i] / self.next_liquidity
        self.next_level = self.next_liquidity * softmax(self.fill_dual, self.fill)
        return self.next_level - self.level

    @compiled
    def reach(self) -> float:
        """The target fixes q/b; take the smallest b at which no q has to fall.

        Log prices cannot spread wider than 1/(α(d − 1)), so a target beyond that is pulled in.
        """
        lowest, mean = math.log(largest(self.fill)) - 0.9 / (self.alpha * (self.outcomes - 1)), 0.0
        for i in range(self.outcomes):
            self.purchase[i] = max(math.log(max(self.fill[i], 1e-280)), lowest)
            mean += self.purchase[i] / self.outcomes
        depth = 0.0
        for i in range(self.outcomes):
            self.purchase[i] += 1 / (self.alpha * self.outcomes) - mean
            depth = max(depth, self.state[i] / self.purchase[i])
        for i in range(self.outcomes):
            self.purchase[i] = depth * self.purchase[i] - self.state[i]
        drop_sets(self)
        return self.price()


class Pools(Differenced):
    """`state` is the pools r, with Σ w_i ln r_i held fixed; `level` is the volume so far."""

    weights: Floats
    log_weights: Floats
    invariant: float
    opening_liquidity: float
    growth: float
    markup: float

    @compiled
    def deepen(self, volume: float) -> float:
        """The invariant once `volume` more has traded."""
        self.next_level = self.level + volume
        grown = math.log1p(self.growth * self.next_level / self.opening_liquidity) / 2
        self.next_liquidity = self.opening_liquidity * math.exp(grown)
        return self.invariant + grown

    @compiled
    def charge(self, scale: float) -> float:
        """Paying c leaves pools r + c − x. Newton's method finds the log of the smallest."""
        gaps, volume, least = self.next_state, 0.0, math.inf
        for i in range(self.outcomes):
            gaps[i] = self.state[i] - scale * self.purchase[i]
            volume, least = volume + scale * self.purchase[i], min(least, gaps[i])
        invariant = self.deepen(volume)
        guess = least + scale * dot(self.prices, self.purchase)
        log_pool = math.log(guess if guess > 0 else self.next_liquidity)
        for _ in range(200):
            pool, excess, slope = math.exp(log_pool), -invariant, 0.0
            for i in range(self.outcomes):
                gap = gaps[i] - least
                self.fill_dual[i] = math.log(pool + gap) if gap > 0 else log_pool
                excess += self.weights[i] * self.fill_dual[i]
                slope += self.weights[i] * (pool / (pool + gap) if gap > 0 else 1.0)
            log_pool -= max(excess / slope, -30.0)
            if abs(excess / slope) < 1e-13 * (1 + abs(log_pool)):
                break
        pool = math.exp(log_pool)
        for i in range(self.outcomes):
            self.next_state[i] = pool + (gaps[i] - least)
            self.fill_dual[i] = self.log_weights[i] - self.fill_dual[i]
        softmax(self.fill_dual, self.fill)
        return pool - least + self.markup * volume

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
        liquidity=pools.max(),
        opening_liquidity=pools.max(),
        state=pools,
        next_state=pools.copy(),
        weights=weights,
        log_weights=np.log(weights),
        invariant=weights @ np.log(pools),
    )
