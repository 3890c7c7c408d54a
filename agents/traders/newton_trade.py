"""The best trade among many outcomes, by Newton's method with the kinks of a fee kept exact."""

import math

import numpy as np

from ...market.makers.curve import Curve, Margins
from ...market.native import Floats, Struct, compiled, exp, inline, log
from ...market.simplex import copy, dot, fill, largest, smallest
from .best_trade import Optimiser
from .trader import Trader

MOST_STEPS = 60
PRECISION = 1e-4
"""The last step as a share of the trade. What is lost in utility goes as its square."""


class Newton(Struct):
    """Finds the net gains g that maximise Σ f_i u(h_i + g_i), where the bundle g costs T(g) = 0.

    A complete set costs 1, so every trade is such a bundle, and solvency is the floor g_i ≥ −h_i.
    Above its floor, a share is worth what it costs: k f_i u'(h_i + g_i) = ∂T/∂g_i, for one k.
    Each step takes both sides for linear in g_i, but for the kinks in the fee's `Margins`, and
    solves that model. It needs only u' and u'' of the utility, and the curve's `depths`.
    """

    margins: Margins
    gains: Floats  # g.
    earlier: Floats  # g before the last step.
    values: Floats  # k f_i u'.
    charges: Floats  # The asking prices, were g paid for.
    curvatures: Floats  # How fast value less price falls with g_i.
    floors: Floats
    targets: Floats  # Where g_i would go without kinks or floors.
    proposal: Floats  # The next g.
    log_scale: float  # ln k.
    pivot: float  # The g_i of an outcome that is neither bought nor sold.
    cap: float  # The largest g_i, where the fee is on that.

    def __init__(self, outcomes: int) -> None:
        super().__init__(margins=Margins(outcomes))
        self.gains, self.earlier, self.targets, self.proposal = np.zeros((4, outcomes))
        self.values, self.charges, self.curvatures, self.floors = np.zeros((4, outcomes))

    @compiled
    def solve(self, optimiser: Optimiser, trader: Trader, market: Curve) -> bool:
        """Turn the pending order, a first guess, into the best. Says whether the steps settled."""
        self.begin(optimiser, trader, market)
        is_close = False
        for attempt in range(MOST_STEPS):
            sets = smallest(self.gains)
            for i in range(market.outcomes):
                market.scratch[i] = self.gains[i] - sets
            market.order_cheaply(market.scratch)
            if attempt > 0 and self.has_overshot(market):
                for i in range(market.outcomes):
                    self.gains[i] = (self.gains[i] + self.earlier[i]) / 2
                is_close = False
                continue
            spare_sets = smallest(market.bundle)
            overspent = market.cost - spare_sets + sets
            if is_close and self.is_solvent(optimiser, trader, market, overspent):
                return True
            self.linearise(optimiser, trader, market, overspent)
            self.balance(market, overspent, sets - spare_sets)
            if not dot(self.proposal, self.proposal) < math.inf:
                return False
            is_close = self.is_last_step(market)
            copy(self.gains, self.earlier)
            copy(self.proposal, self.gains)
        return False

    @compiled
    def is_last_step(self, market: Curve) -> bool:
        """Compare the step with the trade, each weighted by what it means in utility."""
        step = trade = 0.0
        for i in range(market.outcomes):
            weight = min(self.curvatures[i], market.fill[i] / market.liquidity)
            step += self.curvatures[i] * (self.proposal[i] - self.gains[i]) ** 2
            trade += weight * self.gains[i] ** 2
        return step <= PRECISION**2 * trade + 1e-24 * market.liquidity

    @compiled
    def has_overshot(self, market: Curve) -> bool:
        """Whether the last step took most of an outcome's depth, where the model means nothing."""
        if market.logarithmic:
            return False
        market.depths(market.scratch)
        for i in range(market.outcomes):
            market.scratch[i] /= self.margins.depths[i]
        return smallest(market.scratch) < 0.1

    @compiled
    def begin(self, optimiser: Optimiser, trader: Trader, market: Curve) -> None:
        """Take g from the pending order, the best on a logarithmic curve with no fee."""
        for i in range(market.outcomes):
            # Far out, where prices are 0, a fee has false optima. So start from the near side.
            gain = market.bundle[i] - (market.cost - market.fee)
            self.gains[i] = max(gain, -2 * market.liquidity)
        if not market.logarithmic:
            self.rescale_guess(market)
        most = -1.0
        for i in range(market.outcomes):
            self.gains[i] = max(self.gains[i], -optimiser.stake(trader, i, market.liquidity))
            wealth = wealth_after(optimiser, trader, market, i, self.gains[i])
            if market.fill[i] * wealth > most:  # k is read off an outcome well clear of its floor.
                most = market.fill[i] * wealth
                self.log_scale = log(market.fill[i] / optimiser.chances[i])
                self.log_scale -= optimiser.log_marginal_utility(wealth)
        self.pivot = 0.0

    @compiled
    def rescale_guess(self, market: Curve) -> None:
        """Move the prices as far on this curve, but lose no more in any outcome."""
        lowest = smallest(self.gains)
        for i in range(market.outcomes):
            move = min((self.gains[i] - lowest) / market.liquidity, 600.0)
            market.scratch[i] = market.prices[i] * exp(move)
        market.order_to(market.scratch)
        for i in range(market.outcomes):
            gain = market.bundle[i] - (market.cost - market.fee)
            self.gains[i] = max(gain, min(self.gains[i], 1e-3 * self.gains[i]))

    @compiled
    def is_solvent(self, optimiser: Optimiser, trader: Trader, market: Curve, cost: float) -> bool:
        """Whether each floor holds once `cost` is paid, to within what `afford` mends at once."""
        for i in range(market.outcomes):
            stake = optimiser.stake(trader, i, market.liquidity)
            if self.gains[i] - cost < -stake * (1 + 1e-10) - 1e-13 * market.liquidity:
                return False
        return True

    @compiled
    def linearise(
        self, optimiser: Optimiser, trader: Trader, market: Curve, overspent: float
    ) -> None:
        """Set the model at the pending order, which is g but for complete sets."""
        margins = self.margins
        for i in range(market.outcomes):
            wealth = wealth_after(optimiser, trader, market, i, self.gains[i])
            log_value = self.log_scale + optimiser.log_marginal_utility(wealth)
            self.values[i] = exp(min(log(optimiser.chances[i]) + log_value, 100.0))
            self.floors[i] = -optimiser.stake(trader, i, market.liquidity)
            if optimiser.logarithmic:  # A line is a poor model of 1/h on the way to 0.
                self.floors[i] = max(self.floors[i], self.gains[i] - 0.9 * wealth)
            self.curvatures[i] = self.values[i] * optimiser.risk_aversion(wealth)
        margins.measure(market, self.values)
        for i in range(market.outcomes):
            depth, excess = margins.depths[i], self.values[i] - margins.asks[i]
            slope = min(max(margins.asks[i], market.fill[i]), 2 * market.fill[i]) / depth
            # No price is linear over more than its depth, so no step is much longer.
            least = max(1.5 * excess, -(excess + margins.spreads[i]) / 2, 1e-200) / depth
            self.curvatures[i] = max(self.curvatures[i] + slope, least)
            self.charges[i] = margins.asks[i] + slope * overspent

    @compiled
    def balance(self, market: Curve, overspent: float, pivot: float) -> None:
        """Scale k, by the secant method, until the model's `proposal` costs nothing."""
        margins, slope = self.margins, 0.0
        allowed = margins.cost(self.gains, pivot) - overspent
        for i in range(market.outcomes):
            if self.gains[i] > self.floors[i] or self.values[i] > margins.asks[i]:
                slope += self.values[i] ** 2 / self.curvatures[i]
        enough = 1e-14 * (largest(self.gains) - smallest(self.gains))
        scale, low, high, earlier, earlier_excess = 1.0, 0.1, 10.0, 1.0, 0.0
        for attempt in range(50):
            self.propose(scale)
            excess = margins.cost(self.proposal, self.pivot) - allowed
            if attempt == 0:
                enough += 1e-5 * abs(excess)
            elif (excess - earlier_excess) * (scale - earlier) > 0:
                slope = (excess - earlier_excess) / (scale - earlier)
            else:
                slope /= 4
            if abs(excess) <= enough or abs(excess) < 1e-15 * slope or high - low < 1e-14:
                break
            low, high = (low, scale) if excess > 0 else (scale, high)
            earlier, earlier_excess = scale, excess
            scale -= excess / slope
            if not low < scale < high:
                scale = math.sqrt(low * high)
        self.log_scale += log(scale)

    @compiled
    def propose(self, scale: float) -> None:
        """Solve the model for `scale` times the present k."""
        margins = self.margins
        for i in range(len(self.gains)):
            excess = scale * self.values[i] - self.charges[i]
            self.targets[i] = self.gains[i] + excess / self.curvatures[i]
        self.pivot = self.find_pivot() if margins.rebate > 0 else smallest(self.floors)
        self.cap = self.find_cap() if margins.top > 0 else math.inf
        for i in range(len(self.gains)):
            as_sale = self.targets[i] + margins.spreads[i] / self.curvatures[i]
            gain = min(max(self.pivot, self.targets[i]), as_sale, self.cap)
            self.proposal[i] = max(gain, self.floors[i])
        if self.cap <= self.pivot:  # The kinks have met: nothing is worth its fee.
            total = 0.0
            for i in range(len(self.gains)):
                total += self.curvatures[i]
            self.pivot = dot(self.curvatures, self.targets) + margins.rebate - margins.top
            self.pivot = max(self.pivot / total, largest(self.floors))
            fill(self.proposal, self.pivot)

    @compiled
    def find_pivot(self) -> float:
        """The L at which Σ clip(curvature_i (L − target_i), 0, spread_i) reaches the rebate.

        An outcome whose floor is above L counts for nothing. So the sum rises in straight pieces
        and jumps, and each trial either holds the answer in its piece or rules the piece out.
        """
        margins, pivot, low, high = self.margins, self.pivot, -math.inf, math.inf
        for _ in range(200):
            excess, slope, start, end = -margins.rebate, 0.0, low, high
            for i in range(len(self.gains)):
                first = max(self.targets[i], self.floors[i])
                last = max(self.targets[i] + margins.spreads[i] / self.curvatures[i], first)
                if pivot < first:
                    end = min(end, first)
                elif pivot < last:
                    excess += self.curvatures[i] * (pivot - self.targets[i])
                    slope, start, end = (
                        slope + self.curvatures[i],
                        max(start, first),
                        min(end, last),
                    )
                else:
                    excess, start = excess + margins.spreads[i], max(start, last)
            root = pivot - excess / slope if excess else pivot
            if start <= root <= end and abs(root) < math.inf:
                return root
            low, high = (low, start) if excess > 0 else (end, high)
            if low >= high:
                return low
            if low < root < high:
                pivot = root
            elif high - low < math.inf and (low + high) / 2 < high:
                pivot = (low + high) / 2
            else:
                pivot = low if low > -math.inf else high - 1e-9 * abs(high) - 1e-100
        return pivot

    @compiled
    def find_cap(self) -> float:
        """The U at which Σ curvature_i (target_i − U)⁺ is `top`, by Michelot's method."""
        cap, above = -math.inf, len(self.gains) + 1
        while True:
            total, weight, count = -self.margins.top, 0.0, 0
            for i in range(len(self.gains)):
                if self.targets[i] > cap:
                    total += self.curvatures[i] * self.targets[i]
                    weight, count = weight + self.curvatures[i], count + 1
            if count >= above or count == 0:
                return cap
            cap, above = total / weight, count


@inline
def wealth_after(
    optimiser: Optimiser, trader: Trader, market: Curve, outcome: int, gain: float
) -> float:
    return max(optimiser.cash + trader.shares[outcome] + gain, 1e-13 * market.liquidity)
