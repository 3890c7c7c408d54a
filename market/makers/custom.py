"""A maker from a cost function in plain Python."""

import numpy as np

from ..native import Floats
from ..parts import InputError
from .curve import CHEAPEST, Curve, Margins
from .differenced import Differenced
from .maker import Maker

PROBES = 16


class CostFunction(Maker, abstract=True):
    """Subclass this and define `cost`; define `loss_bound` too if you can prove one."""

    def cost(self, shares: Floats, prior: Floats) -> float:
        """C(q) for net shares sold q. It must be convex, with C(q + k) = C(q) + k."""
        raise InputError(f"{type(self).__name__} must define cost(self, shares, prior)")

    def prices(self, shares: Floats, prior: Floats) -> Floats:
        """The gradient of `cost`. Defining it makes the maker faster and more exact."""
        steps = 1e-5 * self.liquidity * np.eye(len(shares))
        rises = [
            self.cost(shares + step, prior) - self.cost(shares - step, prior) for step in steps
        ]
        return np.array(rises) / (2 * steps[0, 0])

    def curve(self, prior: Floats) -> Curve:
        return _PythonCurve(self, prior)


class _PythonCurve(Differenced):
    """`state` is q less its largest entry, so that a plain exp(q/b) cannot overflow."""

    def __init__(self, maker: CostFunction, prior: Floats) -> None:
        super().__init__(prior.copy(), np.log(prior), liquidity=maker.liquidity)
        self.maker, self.prior, self.next_liquidity = maker, prior, maker.liquidity
        self.state, self.next_state = np.zeros((2, len(prior)))
        self.charge(0.0)
        self.advance()
        if not np.allclose(self.prices, prior, atol=1e-5):
            raise InputError(
                f"{type(maker).__name__} opens at {self.prices}, not at the prior {prior}"
            )

    def charge(self, scale: float) -> float:
        shares = self.state + scale * self.purchase
        top = shares.max()
        self.next_state[:] = shares - top
        self.next_level = float(self.maker.cost(shares - top, self.prior.copy()))
        prices = np.maximum(self.maker.prices(shares - top, self.prior.copy()), 0.0)
        if not (np.isfinite(self.next_level) and abs(prices.sum() - 1) < 1e-3):
            raise InputError(
                f"{type(self.maker).__name__} must give a finite cost and prices that add up to 1; "
                f"at {shares - top} it gave {self.next_level} and {prices}"
            )
        self.fill[:] = prices / prices.sum()
        return self.next_level + top - self.level

    def differentiate(self, margins: Margins) -> None:
        """Outcomes are moved in a few groups. One with slopes s lifts its prices by s_i (1 − share).

        The share is the group's part of all the slopes, and is found by iteration.
        """
        groups, lifts = np.arange(self.outcomes) % PROBES, np.empty(self.outcomes)
        for group in range(groups.max() + 1):
            members = groups == group
            lifts[members] = self.lift(members.astype(float))[members]
        slopes = lifts = np.maximum(lifts, 1e-4 * np.maximum(self.fill, CHEAPEST) / self.liquidity)
        for _ in range(10):
            slopes = lifts / np.maximum(1 - np.bincount(groups, slopes) / slopes.sum(), 0.1)[groups]
        margins.slopes[:], margins.shifts = slopes, True

    def push(self, weights: Floats, margins: Margins) -> None:
        margins.pushes[:] = self.lift(weights) if weights.any() else 0.0

    def lift(self, bundle: Floats) -> Floats:
        """The change in the fill for each unit of `bundle` that is added to the pending order."""
        step = 1e-4 * self.liquidity / np.abs(bundle).max()
        above = self.maker.prices(self.next_state + step * bundle, self.prior.copy())
        below = self.maker.prices(self.next_state - step * bundle, self.prior.copy())
        return (np.asarray(above) - below) / (2 * step)

    def reach(self) -> float:
        """The bundle x that minimises C(q + x) − <target, x> ends at the target."""
        from scipy.optimize import minimize

        target, depth = self.fill.copy(), self.liquidity

        def objective(move: Floats) -> tuple[float, Floats]:
            self.purchase[:] = depth * move
            return float(self.charge(1.0) / depth - target @ move), self.fill - target

        options = {"ftol": 0, "gtol": 1e-9}
        move = minimize(objective, 0 * target, jac=True, method="L-BFGS-B", options=options).x
        self.purchase[:] = depth * (move - move.min())
        self.size = self.purchase.max()
        return self.price()
