"""Paradigm's pm-AMM, whose price is a normal distribution function of the shares sold."""

import math
from statistics import NormalDist

import numpy as np

from ..native import Floats, compiled, inline
from ..parts import InputError
from .curve import Curve
from .curves import TINY
from .maker import Maker


class PmAmm(Maker):
    """Paradigm's pm-AMM, for two outcomes. From even prices it loses at most 0.399 × `liquidity`.

    With L the liquidity and z = (q_yes − q_no)/L, the price of yes is Φ(z), and the cost is
    C = q_no + L g(z), where g(z) = z Φ(z) + φ(z).
    """

    decay: bool = False
    """Whether L shrinks to the close, as L √(share of the time left), at an unchanged price."""

    def curve(self, prior: Floats) -> Curve:
        """Opens at the z whose price is the prior.

        >>> desk = PmAmm(liquidity=100).open(2)
        >>> round(desk.trade([50, 0]), 6), round(float(desk.quote[0]), 6)
        (29.885428, 0.691462)
        """
        if len(prior) != 2:
            raise InputError(f"pm-amm is for two outcomes, and this market has {len(prior):,}")
        score = math.copysign(NormalDist().inv_cdf(prior.min()), prior[0] - prior[1])
        curve = (Decaying if self.decay else Gaussian)(prior.copy(), np.log(prior))
        curve.liquidity, curve.state, curve.next_state = (
            self.liquidity,
            np.array([score]),
            np.zeros(1),
        )
        return curve

    def loss_bound(self, prior: Floats) -> float | None:
        """The larger opening reserve. Decay only shrinks what is left to lose.

        >>> round(PmAmm(liquidity=100).loss_bound(np.array([0.8, 0.2])), 6)
        95.325891
        """
        return float(np.max(self.curve(prior).exposure()))  # pyright: ignore[reportArgumentType, reportCallIssue]

    def reads_the_clock(self) -> bool:
        return self.decay


class Gaussian(Curve):
    """`state` is z."""

    def resize(self, liquidity: float) -> bool:
        self.liquidity = liquidity
        return True

    def exposure(self) -> Floats | None:
        """The reserves, L g(−z) and L g(z)."""
        score = float(self.state[0])
        return self.liquidity * (np.maximum([-score, score], 0) + _tail(score))

    @compiled
    def price(self) -> float:
        side = 1.0 if self.purchase[0] > 0 else -1.0
        start, step = side * self.state[0], self.size / self.liquidity
        end = start + step
        self.next_state[0], self.next_liquidity = side * end, self.liquidity
        self.fill[0], self.fill[1] = normal(side * end), normal(-side * end)
        for i in range(2):
            self.fill_dual[i] = math.log(max(self.fill[i], TINY))
        if step < 1e-3:  # A difference would lose dust, so integrate by Simpson's rule.
            return self.size * (normal(start) + 4 * normal(start + step / 2) + normal(end)) / 6
        linear = step if start > 0 else max(end, 0.0)
        return self.liquidity * (linear + (tail(end) - tail(start)))

    @compiled
    def reach(self) -> float:
        side = -1.0 if self.fill[0] > self.fill[1] else 1.0
        lesser = min(self.fill[0], self.fill[1])
        score = lower_quantile(max(lesser, TINY))
        if lesser < TINY:  # It may be further out already.
            score = min(score, side * self.state[0])
        shares = self.liquidity * (side * score - self.state[0])
        self.purchase[0], self.purchase[1] = max(shares, 0.0), max(-shares, 0.0)
        self.size = abs(shares)
        return self.price()

    @compiled
    def advance(self) -> None:
        self.move_to_fill()


class Decaying(Gaussian):
    time_left: float  # As a share of the market's life. It is 0 until the clock is first read.

    @compiled
    def catch_up(self, age: float) -> None:
        left = max(
            1 - age, 1e-12
        )  # With no depth at all, an order at the close would have no price.
        if self.time_left > 0:
            self.liquidity *= math.sqrt(left / self.time_left)
        self.time_left = left


@inline
def normal(z: float) -> float:
    """Φ(z)."""
    return math.erfc(-z / math.sqrt(2)) / 2


@inline
def tail(z: float) -> float:
    """g(−|z|), which is g(z) − max(z, 0)."""
    density = math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    return max(density - abs(z) * math.erfc(abs(z) / math.sqrt(2)) / 2, 0.0)


_tail = vars(tail)["py_func"]


@inline
def lower_quantile(chance: float) -> float:
    """The z ≤ 0 with Φ(z) = chance. Newton's method on ln Φ, which is concave, rises to it."""
    z = -math.sqrt(-2 * math.log(2 * chance))
    for _ in range(20):
        below = normal(z)
        step = math.log(chance / below) * below * math.sqrt(2 * math.pi) / math.exp(-z * z / 2)
        z += step
        if abs(step) < 1e-9:
            break
    return z
