"""The makers whose quote is where the last fill ended, on the logarithmic or the quadratic curve."""

import math

import numpy as np

from ..native import Floats
from .curve import Curve
from .curves import Logarithmic, Sparse
from .maker import Maker


class Lmsr(Maker):
    """Hanson's logarithmic market scoring rule: C(q) = b ln Σ prior_i e^(q_i/b).

    It loses at most b ln(1/min prior), which is b ln d for an even prior.
    """

    def curve(self, prior: Floats) -> Curve:
        return Logarithmic(prior.copy(), np.log(prior), liquidity=self.liquidity)

    def is_entropic(self) -> bool:
        return True

    def loss_bound(self, prior: Floats) -> float | None:
        """b ln(1/min prior), which a large enough purchase of that outcome takes in full.

        >>> desk = Lmsr(liquidity=100).open(2)
        >>> round(desk.trade([100 * math.log(3), 0]), 2)  # 100 ln((3 + 1)/2)
        69.31
        >>> desk.quote.round(6).tolist()
        [0.75, 0.25]
        >>> _ = desk.trade([10_000, 0])
        >>> round(desk.worst_case_loss, 2), round(desk.loss_bound, 2)  # 100 ln 2
        (69.31, 69.31)
        """
        return self.within_budget(-self.liquidity * math.log(prior.min()))


class Quadratic(Maker):
    """Prices move in proportion to shares sold, and can reach exactly 0 and 1.

    They are the projection of prior + q/b on the simplex. It loses at most (b/2) ‖e_i − prior‖².
    """

    def curve(self, prior: Floats) -> Curve:
        return Sparse(prior.copy(), prior.copy(), liquidity=self.liquidity)

    def loss_bound(self, prior: Floats) -> float | None:
        """(b/2) ‖e_i − prior‖², for the least likely outcome i.

        >>> desk = Quadratic(liquidity=100).open(2)
        >>> round(desk.trade([100, 0]), 6)  # The price climbs evenly from 1/2 to 1.
        75.0
        >>> round(desk.worst_case_loss, 6), round(desk.loss_bound, 6)
        (25.0, 25.0)
        """
        return self.liquidity / 2 * float(1 - 2 * prior.min() + prior @ prior)
