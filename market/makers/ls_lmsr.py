"""Liquidity-sensitive LMSR."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from ..native import Floats, compiled
from ..parts import InputError
from ..simplex import dot, largest, softmax
from .curve import Curve, Margins
from .curves import drop_sets
from .differenced import Differenced
from .maker import Maker


class LsLmsr(Maker):
    """Liquidity-sensitive LMSR (Othman, Pennock, Reeves, Sandholm): depth grows with volume.

    C(q) = b ln Σ e^(q_i/b) with b = α Σ q. It charges a spread, as a sale is booked as a purchase
    of the other outcomes. The quote is the mid price softmax(q/b), and `liquidity` the opening b.
    """

    alpha: Annotated[float, Field(ge=1e-15, le=1e15)] | None = None
    """Asking prices add up to at most 1 + α d ln d. Left out, that is 1.05."""

    def curve(self, prior: Floats) -> Curve:
        """Opens with the shares q at which b is `liquidity` and the quote is the prior.

        >>> desk = LsLmsr(liquidity=100, alpha=0.05).open(2)
        >>> round(desk.price([1e-3, 0]) / 1e-3, 4)  # The asking price is 1/2 + α ln 2.
        0.5347
        """
        outcomes = len(prior)
        alpha = self.alpha or 0.05 / (outcomes * math.log(outcomes))
        shares = self.liquidity * (np.log(prior) - np.log(prior).mean() + 1 / (alpha * outcomes))
        if shares.min() <= 0:
            raise InputError(f"maker.alpha: {alpha:g} is too large to open at so uneven a prior")
        curve = Sensitive(prior.copy(), np.log(prior), liquidity=self.liquidity, alpha=alpha)
        curve.state, curve.next_state = shares, shares.copy()
        curve.level = shares[0] - self.liquidity * math.log(prior[0])
        return curve

    def loss_bound(self, prior: Floats) -> float | None:
        """C(q⁰) − min q⁰."""
        return -self.liquidity * math.log(prior.min())

    @property
    def depth_varies(self) -> bool:
        return True


class Sensitive(Differenced):
    """`state` is q, and `level` is C(q)."""

    alpha: float

    def resize(self, liquidity: float) -> bool:
        factor = liquidity / self.liquidity
        self.state[:] *= factor
        self.liquidity, self.level = liquidity, self.level * factor
        return True

    def exposure(self) -> Floats | None:
        """C(q) − q_i."""
        return self.level - self.state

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
    def differentiate(self, margins: Margins) -> None:
        """Each share deepens the curve, which costs α times the entropy of the prices."""
        margins.charge_for_volume(-self.alpha * dot(self.fill, self.fill_dual))
        thinning = self.liquidity / self.next_liquidity
        for i in range(self.outcomes):
            margins.slopes[i] *= thinning

    @compiled
    def push(self, weights: Floats, margins: Margins) -> None:
        flattening = self.alpha * dot(margins.pushes, self.fill_dual)
        for i in range(self.outcomes):
            margins.pushes[i] -= flattening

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
