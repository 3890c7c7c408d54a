"""The trade that is best for a utility, given holdings, a budget and a position limit."""

import math

from ...market.makers.curve import Curve
from ...market.native import Floats, Struct, compiled, exp, inline, log, virtual
from ...market.simplex import fill, largest, smallest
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
        """Improve on the pending order numerically."""

    @compiled
    def place(self, trader: Trader, market: Curve) -> None:
        self.cash = max(trader.cash + trader.wallet.backing, 0.0)
        exact = market.logarithmic and market.tariff.proportional
        exact = exact and not market.tradables.restricted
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
    def solve_on_log_curve(self, trader: Trader, market: Curve) -> None:
        """Put the best purchase on the logarithmic curve in `market.scratch`.

        Any fee is taken for a share φ of the purchase's cost; for others that is a first guess.
        Utility is then concave in the outlay. More outlay pays while `balance` exceeds
        φ/(1 + φ). Where they meet is bracketed from 0 up and found by the Illinois method.
        """
        move, charged = market.scratch, market.tariff.rate > 0
        low, high, outlay, side = 0.0, math.inf, math.inf, 0
        self.find_edges(trader, market)
        break_even = market.tariff.rate / (1 + market.tariff.rate)
        at_low, at_high = self.appetite(trader, market) - break_even if charged else 1.0, 0.0
        for _ in range(80):
            if not at_low > 0:  # Not even the first share is worth its fee.
                break
            slope = self.balance(trader, market, outlay) - break_even
            if not charged or abs(slope) < 1e-8:
                break
            if outlay == math.inf:  # The first guess is the outlay without a fee.
                outlay = -smallest(move)
                continue
            if slope > 0:
                if side > 0:
                    at_high /= 2
                low, at_low, side = outlay, slope, 1
            else:
                if side < 0:
                    at_low /= 2
                high, at_high, side = outlay, slope, -1
            if high - low < 1e-9 * low + 1e-14:
                break
            outlay = low + (high - low) * at_low / (at_low - at_high) if at_high else 2 * low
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
    def balance(self, trader: Trader, market: Curve, outlay: float) -> float:
        """Put in `market.scratch` the best move Δ of the log prices that costs b × `outlay` at most.

        The move changes h_i by bΔ_i, less the fee. So with a fee rate φ, an outlay c and
        w_i = h_i/b − φc, solvency is Δ_i ≥ −w_i and the outlay is Δ_i ≥ −c. Above those floors,
        with one unknown k, the optimum is

            CARA: Δ_i = k + e_i,                 e_i = (ln(f_i/p_i) − shares_i/τ) τ/(τ + b)
            log:  Δ_i + ln(w_i + Δ_i) = k + e_i, e_i = ln(f_i/p_i)

        ln Σ p_i e^Δ_i is convex and rising in k, and Newton's method finds where it is zero.
        Returns the sum by which the outcomes that stop at −c are still overpriced to the trader.
        """
        depth, move, response = market.liquidity, market.scratch, self.response
        fee, overpriced = market.tariff.rate * outlay if outlay < math.inf else 0.0, 0.0
        for _ in range(100):
            total = slope = overpriced = 0.0
            for i in range(market.outcomes):
                free, wealth = self.level + self.edge[i], self.spendable(trader, i, depth) - fee
                spared = self.overpricing(free, wealth, outlay, depth) if outlay < wealth else 0.0
                if spared > 0:
                    move[i], response[i] = -outlay, 0.0
                elif self.logarithmic:
                    final = wright_omega(free + wealth, wealth + move[i])
                    move[i] = final - wealth if final < 100 else free - log(final)
                    response[i] = final / (1 + final)
                else:
                    move[i], response[i] = max(free, -wealth), 1.0 if free > -wealth else 0.0
                price = exp(min(log_price(market, i) + move[i], 600.0))
                total, slope = total + price, slope + price * response[i]
                overpriced += price * spared
            if abs(total - 1) < 1e-14 or (slope == 0 and total > 1):
                break
            # Near the root a ratio is as good as the logarithm, and sooner ready.
            excess = 2 * (total - 1) / (total + 1) if abs(total - 1) < 0.01 else log(total)
            step = max(excess * total / slope, -50 - abs(self.level))
            self.level -= step
            for i in range(market.outcomes):  # To first order, which is exact for a last step.
                floor = max(fee - self.spendable(trader, i, depth), -outlay)
                move[i] = max(move[i] - step * response[i], floor)
            if abs(step) < (1e-7 if market.tariff.rate else 1e-5):  # `overpriced` lags by a step.
                break
        return overpriced

    @compiled
    def appetite(self, trader: Trader, market: Curve) -> float:
        """`balance` for no outlay, where k is the largest that buys nothing."""
        level, overpriced = math.inf, 0.0
        for i in range(market.outcomes):
            wealth = self.spendable(trader, i, market.liquidity)
            level = min(level, (log(wealth + 1e-300) if self.logarithmic else 0.0) - self.edge[i])
        for i in range(market.outcomes):
            wealth = self.spendable(trader, i, market.liquidity)
            if wealth > 0:
                spared = self.overpricing(level + self.edge[i], wealth, 0.0, market.liquidity)
                overpriced += market.prices[i] * spared
        return overpriced

    @compiled
    def spendable(self, trader: Trader, outcome: int, depth: float) -> float:
        """h_i/b, less a hair, or rounding would make the ledger refuse."""
        return max((self.cash + trader.shares[outcome]) / depth * (1 - 1e-12) - 1e-13, 0.0)

    @compiled
    def overpricing(self, free: float, wealth: float, outlay: float, depth: float) -> float:
        """1 − marginal utility / price, or 0 if less, for an outcome that the trader does not buy."""
        gap = free + outlay
        gap = (
            gap - log(wealth - outlay + 1e-300)
            if self.logarithmic
            else gap * (1 + depth / self.tolerance)
        )
        return 1 - exp(gap) if gap < 0 else 0.0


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
