"""The best trade among many outcomes, by Newton's method."""

import math

import numpy as np

from ...market.ledger import complete_sets
from ...market.makers.curve import CHEAPEST, NEGLIGIBLE, Curve
from ...market.native import Floats, compiled, exp, inline, log, summing
from ...market.roots import Root
from ...market.simplex import copy, dot, largest, smallest, softmax
from .best_trade import Optimiser, Solver, utility_of
from .newton_step import SeparateStep, Step
from .tied_step import TiedStep
from .trader import Trader
from .utility import curvature, demand, log_marginal, value

MOST_STEPS = 200
PRECISION = 5e-5
"""The error that may be left, as a share of the trade. What is lost in utility goes as its square."""


class Newton(Solver):
    """Finds the net gains g that maximise Σ f_i u(h_i + g_i), where the bundle g costs T(g) = 0.

    A complete set costs 1, so every trade is such a bundle, and solvency and a position limit are
    bounds on g. Within them a share is worth what it costs: k f_i u'(h_i + g_i) = ∂T/∂g_i, for one k.
    From no trade, each `Step` solves a model in which both sides are straight but for their kinks.
    It is shortened until it raises k Σ f u − T.
    """

    step: Step
    scaling: Root  # For ln k.
    log_chances: Floats
    log_values: Floats  # ln(k f_i u').
    log_scale: float  # ln k.
    charged: Floats  # The marginal price that each value is heading for.
    terms: Floats  # Scratch.
    last_proposal: Floats
    last_move: Floats
    pools: Floats  # Before the step.
    slopes: Floats  # The chords of the prices, before any stiffening.
    is_tied: bool  # The step is a `TiedStep`.
    overspent: float  # T at the pending order.

    def __init__(self, curve: Curve) -> None:
        is_tied = curve.tradables.restricted or curve.stepped
        super().__init__(step=TiedStep(curve) if is_tied else SeparateStep(curve.outcomes))
        self.scaling = Root()
        self.is_tied = is_tied
        self.last_proposal, self.last_move, self.pools, self.slopes = np.zeros((4, curve.outcomes))
        self.log_chances, self.log_values, self.charged, self.terms = np.zeros((4, curve.outcomes))

    @compiled
    def solve(self, optimiser: Optimiser, trader: Trader, market: Curve) -> None:
        step, last_energy = self.step, 0.0
        self.begin(optimiser, trader, market)
        wealth = optimiser.cash + dot(market.prices, trader.shares)
        for attempt in range(MOST_STEPS + 20 * market.outcomes * market.stepped):
            step.number = attempt
            self.propose(optimiser, trader, market)
            energy, trade = step.energy(), self.size_of_trade(market, wealth)
            if not energy < math.inf:
                break
            is_slow = attempt > 1 and 0.003 * last_energy < energy < 0.95 * last_energy
            self.extrapolate(is_slow)
            share = self.advance(optimiser, trader, market)
            # Steps shrink at least by a constant factor, so the last two foretell the next.
            left = energy * min(energy / last_energy, 1.0) if attempt > 0 and energy else energy
            last_energy = min(energy, trade) if share == 1 and not market.stepped else 0.0
            enough = PRECISION**2 * trade + 1e-15 * min(market.liquidity, wealth)
            is_paid_for = abs(step.overspent) <= 2 * step.margin() + 1e-14 * market.liquidity
            if left <= enough and is_paid_for:
                break
            step.stalls = step.stalls + 1 if share < 0.01 else 0
            # From no trade, a fee that is not convex would only lead the same way round again.
            is_back = attempt > 1 and market.size <= NEGLIGIBLE * min(market.liquidity, wealth)
            if (is_back or step.stalls > 3) and not market.stepped:
                break
        optimiser.finish(trader, market)

    @compiled
    def begin(self, optimiser: Optimiser, trader: Trader, market: Curve) -> None:
        utility = utility_of(optimiser)
        step, most_held = self.step, largest(trader.shares)
        for i in range(market.outcomes):
            self.log_chances[i] = log(optimiser.chances[i])
            step.held[i], step.gains[i], market.scratch[i] = trader.shares[i], 0.0, 0.0
        self.log_scale = -log_marginal(utility, dot(market.prices, trader.shares))
        step.pivot = step.overspent = self.overspent = 0.0
        step.stalls = 0
        step.floor = -min(optimiser.cash, trader.cash)
        step.limit = math.inf
        if not math.isnan(optimiser.limit):
            step.limit = max(optimiser.limit * (1 - 1e-11), most_held)
        market.order(market.scratch)

    @compiled
    def propose(self, optimiser: Optimiser, trader: Trader, market: Curve) -> None:
        """The model holds near the k that it is made for, so it is made anew until that will do."""
        root = self.scaling
        if self.is_tied:
            self.normalise_values(optimiser)
        root.start(self.log_scale, -math.inf, math.inf)
        while True:
            self.log_scale = root.x
            self.linearise(optimiser, trader, market)
            self.step.solve(market)
            if self.is_tied or not root.moves(-log(self.step.scale), 0.5, 1.0):
                break

    @compiled
    def normalise_values(self, optimiser: Optimiser) -> None:
        """A complete set is worth its price of 1 to the trader, or less if they are out of cash."""
        utility = utility_of(optimiser)
        step, logs = self.step, self.log_values
        for i in range(len(logs)):
            logs[i] = self.log_chances[i] + log_marginal(utility, step.held[i] + step.gains[i])
        most = -softmax(logs, self.terms)
        has_cash = complete_sets(step.held, step.gains) - step.floor > 100 * step.margin()
        self.log_scale = most if has_cash else min(self.log_scale, most)

    @compiled
    @summing
    def extrapolate(self, is_slow: bool) -> None:
        """Where the model's curvature is off, steps form a geometric series. Go to its sum."""
        step, overlap, length = self.step, 0.0, 1e-300
        for i in range(len(step.gains)):
            move = step.proposal[i] - step.gains[i]
            change = move - self.last_move[i]
            overlap += step.curvatures[i] * move * change
            length += step.curvatures[i] * change * change
            self.last_move[i] = move
        back = min(max(overlap / length, -5.0), 0.7)
        low, high = math.inf, -math.inf
        for i in range(len(step.gains) if is_slow else 0):
            self.terms[i] = step.proposal[i] - back * (step.proposal[i] - self.last_proposal[i])
            held = step.held[i] + self.terms[i]
            low, high = min(low, held), max(high, held)
        copy(step.proposal, self.last_proposal)
        is_solvent = low >= step.floor - step.margin() / 8
        if is_slow and is_solvent and high - low <= step.limit * (1 + 1e-12):
            copy(self.terms, step.proposal)

    @compiled
    def linearise(self, optimiser: Optimiser, trader: Trader, market: Curve) -> None:
        """Set the model at the pending order, which is g but for complete sets.

        Far from the answer a tangent would mislead, so each side gets the slope of its chord to
        where it would meet the other. Near the answer that is the tangent.
        """
        utility = utility_of(optimiser)
        step, margins, log_scale = self.step, self.step.margins, self.log_scale
        for i in range(market.outcomes):
            held = step.held[i] + step.gains[i]
            self.log_values[i] = log_scale + self.log_chances[i] + log_marginal(utility, held)
        for i in range(market.outcomes):
            margins.values[i] = exp(min(max(self.log_values[i], -460.0), 100.0))
        margins.measure(market)
        if self.is_tied:  # No one outcome's value need meet its price, so tangents it is.
            copy(margins.values, self.charged)
        else:
            step.find_marginal_prices(self.charged)
        for i in range(market.outcomes):
            held, worth, price = step.held[i] + step.gains[i], margins.values[i], self.charged[i]
            chord = (worth - price) / demand(utility, held, self.log_values[i] - log(price))
            tangent = worth * curvature(utility, held)
            step.curvatures[i] = tangent if abs(worth - price) <= 1e-4 * price else chord
        bend = margins.bend
        for i in range(market.outcomes):
            ratio = 1 + (margins.values[i] - self.charged[i]) / max(market.fill[i], CHEAPEST)
            self.terms[i] = chord_over_tangent(ratio, bend)
        for i in range(market.outcomes):
            step.depths[i] = max(market.fill[i], CHEAPEST) / margins.slopes[i]
        for i in range(market.outcomes):
            margins.slopes[i] *= self.terms[i]
            step.curvatures[i] = max(step.curvatures[i] + margins.slopes[i], 1e-250)
        copy(margins.slopes, self.slopes)
        copy(market.fill, step.prices)

    @compiled
    def advance(self, optimiser: Optimiser, trader: Trader, market: Curve) -> float:
        """Go as much of the way to the step's proposal as pays, and return that share of it."""
        step, share = self.step, 1.0
        if step.margins.bend > 0:
            copy(market.next_state, self.pools)
        while True:
            self.order(market)
            # What is overspent comes out of every outcome at once, if all can spare it.
            paid = self.overspent if abs(self.overspent) < step.spare() / 2 else 0.0
            if share == 0 or (
                self.pays(optimiser, market, paid) and not self.drains_a_pool(market)
            ):
                break
            kept = 0.0 if market.stepped or share < 1e-9 else 0.5 if share == 1 else 0.25
            share *= kept
            step.shorten(kept, market)
        for i in range(market.outcomes):
            step.gains[i] = step.proposal[i] - paid
        step.overspent = self.overspent - paid
        step.pivot = smallest(step.gains) - smallest(market.bundle)
        self.log_scale += share * log(step.scale) - paid / optimiser.tolerance
        return share

    @compiled
    @summing
    def pays(self, optimiser: Optimiser, market: Curve, paid: float) -> bool:
        """Whether the proposal raises k Σ f u − T by a fair part of what the model promised.

        While T is not 0, the model's prices are centred on g − T, and the comparison is too.
        """
        utility, step, log_scale = utility_of(optimiser), self.step, log(self.step.scale)
        stiffness, lean, promised, steepness = 0.0, 0.0, 0.0, 1 / market.liquidity
        gain, noise = 0.0, 1e-14 * market.liquidity
        for i in range(market.outcomes):
            move, price = step.proposal[i] - step.gains[i], step.prices[i]
            gain += value(
                utility, step.held[i] + step.gains[i], move - paid, self.log_values[i] + log_scale
            )
            stiffness += min(self.slopes[i], price * steepness)
            lean += self.slopes[i] * move
            promised += min(step.curvatures[i] * move**2, price * abs(move))
            noise += 1e-13 * (price + 0.01) * abs(step.gains[i])
        saved = step.overspent - (self.overspent - paid)
        gain += saved - stiffness * saved**2 / 2
        gain -= 0.0 if step.margins.shifts else step.overspent * lean
        return gain >= 0.05 * promised - noise

    @compiled
    def drains_a_pool(self, market: Curve) -> bool:
        """Whether one is far smaller than planned. Rounding would leave no way back from there."""
        step, has_drained, shift = self.step, False, -self.step.shift
        for i in range(market.outcomes if step.margins.bend > 0 else 0):
            planned = self.pools[i] - (step.proposal[i] - step.gains[i] + shift)
            planned = min(max(planned, 1e-3 * self.pools[i]), self.pools[i])
            has_drained |= market.next_state[i] < 0.1 * planned
        return has_drained

    @compiled
    def order(self, market: Curve) -> None:
        """Order the proposal, less complete sets."""
        proposal = self.step.proposal
        sets = self.step.next_pivot if market.stepped else smallest(proposal)
        for i in range(market.outcomes):
            market.scratch[i] = proposal[i] - sets
        if market.stepped:
            market.order(market.scratch)
        else:
            market.order_cheaply(market.scratch)
        self.overspent = (market.cost - smallest(market.bundle)) + smallest(proposal)

    @compiled
    @summing
    def size_of_trade(self, market: Curve, wealth: float) -> float:
        """The whole trade, weighted as the step's energy is, but not for wealth that is nearly gone."""
        step, total, steepness = self.step, 0.0, 1 / min(market.liquidity, wealth)
        for i in range(market.outcomes):
            weight = min(step.curvatures[i], market.fill[i] * steepness)
            total += weight * step.proposal[i] ** 2
        return total


@inline
def chord_over_tangent(ratio: float, bend: int) -> float:
    """For a price that changes by this ratio. A fall is cut short, as its end may be far away."""
    if bend:
        return max(ratio, 0.1, 1.1 * (ratio - 5)) if bend > 0 else 1.0
    ratio = max(ratio, 0.01)
    return (ratio - 1) / log(ratio) if abs(ratio - 1) > 1e-6 else 1.0
