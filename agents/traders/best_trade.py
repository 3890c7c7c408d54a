"""The trade that is best for a utility, given holdings, a budget and a position limit."""

import math

from ...market.makers.curve import Curve
from ...market.native import Floats, Struct, compiled, exp, inline, log, virtual
from ...market.simplex import dot, fill, largest, smallest
from .trader import Trader


class Optimiser(Struct):
    """Maximises Σ f_i u(h_i), where h_i = cash + shares of i must stay at 0 or more.

    A group shares one, as its traders never act at once.
    """

    logarithmic: bool  # u = ln h. Otherwise u = −e^(−h/τ), and τ = ∞ is risk-neutral.
    cash: float  # The trader's cash or, if they spread it over markets, this one's bankroll.
    tolerance: float
    limit: float
    chances: Floats  # The probabilities f.
    edge: Floats
    response: Floats  # dΔ/dk.
    level: float  # k.

    @virtual
    def search(self, trader: Trader, market: Curve) -> None:
        """Find the best order where no formula does. With many outcomes, a guess is pending."""

    @compiled
    def place(self, trader: Trader, market: Curve) -> None:
        self.cash = max(trader.cash + trader.wallet.backing, 0.0)
        exact = market.logarithmic and not market.charges and not market.tradables.restricted
        if exact or market.outcomes > 2:  # A search along one line needs no first guess.
            self.solve_on_log_curve(trader, market)
            market.order(market.scratch)
        if not exact or self.is_over_limit(trader, market.bundle):
            self.search(trader, market)
        market.drop_if_negligible()
        trader.afford(market, 0.0)

    @compiled
    def is_over_limit(self, trader: Trader, bundle: Floats) -> bool:
        return not math.isnan(self.limit) and trader.most_held_after(bundle) > self.limit

    @compiled
    def utility(self, trader: Trader, market: Curve, share: float) -> float:
        """The utility, in units of cash, with a `share` of what the pending order gains."""
        wealth, total, poorest = self.cash + dot(market.prices, trader.shares), 0.0, math.inf
        for i in range(market.outcomes):
            poorest = min(poorest, trader.shares[i] + share * (market.bundle[i] - market.cost))
        for i in range(market.outcomes):
            held, gain = trader.shares[i], share * (market.bundle[i] - market.cost)
            if self.logarithmic:
                growth = max(gain / (self.cash + held + 1e-12 * wealth), 1e-15 - 1)
                total += wealth * self.chances[i] * math.log1p(growth)
            elif self.tolerance == math.inf:
                total += self.chances[i] * gain
            else:
                total += self.chances[i] * math.exp((poorest - held - gain) / self.tolerance)
        if self.logarithmic or self.tolerance == math.inf:
            return total
        return poorest - self.tolerance * math.log(total)

    @compiled
    def log_marginal_utility(self, wealth: float) -> float:
        """ln u', up to a constant."""
        return -log(wealth) if self.logarithmic else (self.cash - wealth) / self.tolerance

    @compiled
    def risk_aversion(self, wealth: float) -> float:
        """−u''/u'."""
        return 1 / wealth if self.logarithmic else 1 / self.tolerance

    @compiled
    def stake(self, trader: Trader, outcome: int, depth: float) -> float:
        """The most that bankroll and wallet can both lose in an outcome, less a hair."""
        held = min(self.cash, trader.cash) + trader.shares[outcome]
        return max(held * (1 - 1e-12) - 1e-13 * depth, 0.0)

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
            self.edge[i] = log(self.chances[i]) - log_price(market, i)
            mean_wealth += market.prices[i] * (self.cash + trader.shares[i]) / depth
        if self.logarithmic:
            self.level = log(mean_wealth + 1e-300)
        else:
            for i in range(market.outcomes):
                self.edge[i] = weight * (self.edge[i] - trader.shares[i] / self.tolerance)
                move[i] = log_price(market, i) + self.edge[i]
            self.level = -largest(move)
        fill(move, 0.0)

    @compiled
    def balance(self, trader: Trader, market: Curve) -> None:
        """Put in `market.scratch` the best move Δ of the log prices.

        The move changes h_i by bΔ_i. So with w_i = h_i/b, solvency is Δ_i ≥ −w_i. Above that
        floor, with one unknown k, the optimum is

            CARA: Δ_i = k + e_i,                 e_i = (ln(f_i/p_i) − shares_i/τ) τ/(τ + b)
            log:  Δ_i + ln(w_i + Δ_i) = k + e_i, e_i = ln(f_i/p_i)

        ln Σ p_i e^Δ_i is convex and rising in k, and Newton's method finds where it is zero.
        """
        depth, move, response = market.liquidity, market.scratch, self.response
        for _ in range(100):
            total = slope = 0.0
            for i in range(market.outcomes):
                free, wealth = self.level + self.edge[i], self.spendable(trader, i, depth)
                if self.logarithmic:
                    final = wright_omega(free + wealth, wealth + move[i])
                    move[i] = final - wealth if final < 100 else free - log(final)
                    response[i] = final / (1 + final)
                else:
                    move[i], response[i] = max(free, -wealth), 1.0 if free > -wealth else 0.0
                price = exp(min(log_price(market, i) + move[i], 600.0))
                total, slope = total + price, slope + price * response[i]
            if abs(total - 1) < 1e-14 or (slope == 0 and total > 1):
                break
            # Near the root a ratio is as good as the logarithm, and sooner ready.
            excess = 2 * (total - 1) / (total + 1) if abs(total - 1) < 0.01 else log(total)
            step = max(excess * total / slope, -50 - abs(self.level))
            self.level -= step
            for i in range(market.outcomes):  # To first order, which is exact for a last step.
                move[i] = max(move[i] - step * response[i], -self.spendable(trader, i, depth))
            if abs(step) < 1e-5:
                break

    @compiled
    def spendable(self, trader: Trader, outcome: int, depth: float) -> float:
        """h_i/b, less a hair, or rounding would make the ledger refuse."""
        return max((self.cash + trader.shares[outcome]) / depth * (1 - 1e-12) - 1e-13, 0.0)


@inline
def log_price(market: Curve, outcome: int) -> float:
    return market.dual[outcome] if market.logarithmic else math.log(market.prices[outcome] + 1e-6)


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
