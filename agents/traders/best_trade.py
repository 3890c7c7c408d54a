"""The trade that is best for a utility, given holdings, a budget and a position limit."""

import math

import numpy as np

from ...market.makers.curve import Curve
from ...market.native import Floats, Struct, compiled, exp, inline, log, virtual
from ...market.simplex import dot, fill, largest, smallest, softmax
from .trader import Trader
from .utility import Utility, log_marginal, value


class Solver(Struct):
    """Compiling one takes seconds, so this stays empty until a run can need it."""

    @virtual
    def solve(self, optimiser: "Optimiser", trader: Trader, market: Curve) -> None:
        """Order the best trade."""


class Optimiser(Struct):
    """Maximises Σ f_i u(h_i), where h_i = cash + shares of i must stay at 0 or more.

    A group shares one, as its traders never act at once.
    """

    aversion: float  # These four make the `Utility`.
    tolerance: float
    cash: float  # The trader's cash or, if they spread it over markets, this one's bankroll.
    hair: float
    limit: float
    chances: Floats  # The probabilities f.
    solver: Solver
    edge: Floats
    response: Floats  # dΔ/dk.
    level: float  # k.
    rival: Floats  # The net gains of another order, to compare the pending one with.

    def __init__(self, outcomes: int, **fields: float) -> None:
        super().__init__(solver=Solver(), **fields)
        self.chances, self.edge, self.response, self.rival = np.zeros((4, outcomes))

    @compiled
    def place(self, trader: Trader, market: Curve) -> None:
        """Order the best trade: by formula if there is one, and otherwise by the solver."""
        self.cash = max(trader.cash + trader.wallet.backing, 0.0)
        if market.logarithmic and not market.charges and not market.tradables.restricted:
            self.solve_on_log_curve(trader, market)
            market.order(market.scratch)
            if math.isnan(self.limit) or trader.most_held_after(market.bundle) <= self.limit:
                market.drop_if_negligible()
                trader.afford(market, 0.0)
                return
        self.hair = 1e-14 * (self.cash + largest(trader.shares))
        self.solver.solve(self, trader, market)

    @compiled
    def finish(self, trader: Trader, market: Curve) -> None:
        """A fee that is not convex, such as a flat one, can leave the best order worse than none."""
        market.drop_if_negligible()
        trader.afford(market, 0.0)
        most = max(self.limit, largest(trader.shares)) * (1 + 1e-9)
        if not math.isnan(self.limit) and trader.most_held_after(market.bundle) > most:
            market.pending = False  # Only a solve that was cut short can end here.
        if market.pending:
            fill(self.rival, 0.0)
            wealth = self.cash + dot(market.prices, trader.shares)
            market.pending = self.advantage(trader, market) > 1e-12 * min(market.liquidity, wealth)

    @compiled
    def advantage(self, trader: Trader, market: Curve) -> float:
        """What the pending order gains over `rival`, at the marginal utility of cash after it."""
        utility = utility_of(self)
        logs, total, cost = self.edge, 0.0, market.cost
        for i in range(market.outcomes):
            held = trader.shares[i] + (market.bundle[i] - cost)
            logs[i] = log(self.chances[i]) + log_marginal(utility, held)
        softmax(logs, self.response)
        for i in range(market.outcomes):
            gain = market.bundle[i] - cost
            self.response[i] = value(
                utility, trader.shares[i] + gain, self.rival[i] - gain, logs[i]
            )
        for i in range(market.outcomes):
            total -= self.response[i]
        return total

    @compiled
    def solve_on_log_curve(self, trader: Trader, market: Curve) -> None:
        """Put in `market.scratch` the best purchase on a logarithmic curve with no fee."""
        move = market.scratch
        self.find_edges(trader, market)
        self.balance(trader, market)
        sets = smallest(move)
        for i in range(market.outcomes):
            move[i] = market.liquidity * (move[i] - sets)

    @compiled
    def find_edges(self, trader: Trader, market: Curve) -> None:
        """Set `edge` to the e_i of `balance`, and make a first guess of its k and Δ."""
        depth, move = market.liquidity, market.scratch
        weight, mean_wealth = 1 / (1 + depth / self.tolerance), 0.0
        for i in range(market.outcomes):
            self.edge[i] = log(self.chances[i]) - market.dual[i]
            mean_wealth += market.prices[i] * (self.cash + trader.shares[i]) / depth
        if self.aversion > 0:
            self.level = self.aversion * log(mean_wealth / self.aversion + 1e-300)
        else:
            for i in range(market.outcomes):
                self.edge[i] = weight * (self.edge[i] - trader.shares[i] / self.tolerance)
                move[i] = market.dual[i] + self.edge[i]
            self.level = -largest(move)
        fill(move, 0.0)

    @compiled
    def balance(self, trader: Trader, market: Curve) -> None:
        """Put in `market.scratch` the best move Δ of the log prices.

        The move changes h_i by bΔ_i. So with w_i = h_i/b, solvency is Δ_i ≥ −w_i. Above that
        floor, with one unknown k, the optimum is

            CARA: Δ_i = k + e_i,    e_i = (ln(f_i/p_i) − shares_i/τ) τ/(τ + b)
            CRRA: Δ_i + γ ln((w_i + Δ_i)/γ) = k + e_i,    e_i = ln(f_i/p_i)

        ln Σ p_i e^Δ_i is convex and rising in k, and Newton's method finds where it is zero.
        """
        depth, move, response = market.liquidity, market.scratch, self.response
        aversion, boldness = self.aversion, 1 / self.aversion
        for _ in range(100):
            total = slope = 0.0
            for i in range(market.outcomes):
                free, wealth = self.level + self.edge[i], self.spendable(trader, i, depth)
                if aversion > 0:
                    final = wright_omega(boldness * (free + wealth), boldness * (wealth + move[i]))
                    if final < 100:
                        move[i] = aversion * final - wealth
                    else:
                        move[i] = free - aversion * log(final)
                    response[i] = final / (1 + final)
                else:
                    move[i], response[i] = max(free, -wealth), 1.0 if free > -wealth else 0.0
                price = exp(min(market.dual[i] + move[i], 600.0))
                total, slope = total + price, slope + price * response[i]
            if abs(total - 1) < 1e-14 or (slope == 0 and total > 1):
                break
            # Near the root a ratio is as good as the logarithm, and sooner ready.
            excess = 2 * (total - 1) / (total + 1) if abs(total - 1) < 0.01 else log(total)
            step = max(excess * total / slope, -50 - abs(self.level))
            self.level -= step
            for i in range(market.outcomes):  # To first order, which is exact for a last step.
                move[i] = max(move[i] - step * response[i], -self.spendable(trader, i, depth))
            if abs(step) < 1e-5 * (min(aversion, 1.0) if aversion > 0 else 1.0):
                break

    @compiled
    def spendable(self, trader: Trader, outcome: int, depth: float) -> float:
        """h_i/b, less a hair, or rounding would make the ledger refuse."""
        return max((self.cash + trader.shares[outcome]) / depth * (1 - 1e-12) - 1e-13, 0.0)


@inline
def utility_of(optimiser: Optimiser) -> Utility:
    return Utility(optimiser.aversion, optimiser.tolerance, optimiser.cash, optimiser.hair)


@inline
def wright_omega(z: float, guess: float) -> float:
    """The y > 0 with y + ln y = z, by Fritsch's iteration."""
    if z < -36:
        return exp(z)
    if z > 1e17:
        return z
    y = max(guess, 1e-300)
    residual = z - y - log(y)
    if abs(residual) > 0.5 * (1 + y):
        y = z - log(z) if z > 2 else math.log1p(exp(z)) * 0.8
        residual = z - y - log(y)
    for _ in range(6):
        q = 2 * (1 + y) * (1 + y + 2 * residual / 3)
        y *= 1 + residual / (1 + y) * (q - residual) / (q - 2 * residual)
        if abs(residual) < 1e-4 * (1 + y):
            break
        residual = z - y - log(y)
    return y
