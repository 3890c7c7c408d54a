"""Strategies that make the best trade for a utility, given holdings and budget."""

import math
from typing import Any

from ..market.book import Book
from ..market.native import Floats, compiled, inline
from ..market.simplex import largest, smallest
from .behaviour import Cast
from .distributions import Fraction
from .strategies import Strategy
from .trader import Trader


class _Investor(Strategy):
    """Maximises Σ f_i u(h_i) over trades, where h_i = cash + shares of i stays at 0 or more."""

    _view: Floats  # The probabilities f that it acts on.
    _logarithmic: bool  # u = ln h. Otherwise u = −e^(−h/τ), and τ = ∞ is risk-neutral.
    _tolerance: float
    _boldness: float
    _edge: Floats

    @compiled
    def act(self, trader: Trader, market: Book, time: float) -> None:
        for i in range(market.outcomes):
            mixed = self._boldness * trader.belief[i] + (1 - self._boldness) * market.prices[i]
            self._view[i] = max(mixed, 1e-300)
        self.solve_on_log_curve(trader, market)
        market.order(market.scratch)
        market.pending = market.size > 1e-9 * market.liquidity
        trader.afford(market, 0.0)

    @compiled
    def solve_on_log_curve(self, trader: Trader, market: Book) -> None:
        """Put the best purchase on the logarithmic curve in `market.scratch`.

        Moving the log prices by Δ changes h_i by bΔ_i, so solvency is Δ_i ≥ −h_i/b. With
        e_i = ln(f_i/p_i) and one unknown k, the optimum is

            CARA: Δ_i = max(−h_i/b, k + (e_i − shares_i/b) τ/(τ + b))
            log:  Δ_i + ln(h_i/b + Δ_i) = k + e_i

        ln Σ p_i e^Δ_i is convex and rising in k, and Newton's method finds where it is zero.
        """
        depth, move = market.liquidity, market.scratch
        weight, mean_wealth = 1 / (1 + depth / self._tolerance), 0.0
        for i in range(market.outcomes):
            self._edge[i] = math.log(self._view[i]) - log_price(market, i)
            mean_wealth += market.prices[i] * (trader.cash + trader.shares[i]) / depth
        level = math.log(mean_wealth + 1e-300) if self._logarithmic else 0.0
        if not self._logarithmic:
            for i in range(market.outcomes):
                self._edge[i] = weight * (self._edge[i] - trader.shares[i] / depth)
                move[i] = log_price(market, i) + self._edge[i]
            level = -largest(move)
        for _ in range(100):
            total, slope = 0.0, 0.0
            for i in range(market.outcomes):
                # Stop a hair short of ruin, or rounding would make the ledger refuse.
                wealth = max((trader.cash + trader.shares[i]) / depth * (1 - 1e-12) - 1e-13, 0.0)
                free = level + self._edge[i]
                if self._logarithmic:
                    final = wright_omega(free + wealth)
                    move[i] = final - wealth if final < 1 else free - math.log(final)
                    response = final / (1 + final)
                else:
                    move[i], response = max(free, -wealth), 1.0 * (free > -wealth)
                price = math.exp(min(log_price(market, i) + move[i], 600.0))
                total, slope = total + price, slope + price * response
            if abs(total - 1) < 1e-14 or slope == 0:
                break
            step = math.log(total) * total / slope
            level -= max(step, -50 - abs(level))
            if abs(step) < 1e-13 * (1 + abs(level)):
                break
        sets = smallest(move)
        for i in range(market.outcomes):
            move[i] = depth * (move[i] - sets)


class Kelly(_Investor):
    """Maximise the expected logarithm of wealth, which never risks everything."""

    fraction: Fraction = 1.0
    """Fractional Kelly: act on this mix of the belief and the price."""

    def prepare(self, cast: Cast) -> dict[str, Any]:
        boldness = cast.number(self, "fraction")
        return {"_logarithmic": True, "_tolerance": math.inf, "_boldness": boldness}


@inline
def log_price(market: Book, outcome: int) -> float:
    return market.dual[outcome] if market.logarithmic else math.log(market.prices[outcome] + 1e-6)


@inline
def wright_omega(z: float) -> float:
    """The y > 0 with y + ln y = z, by Fritsch's iteration."""
    if z < -36:
        return math.exp(z)
    if z > 1e17:
        return z
    y = z - math.log(z) if z > 2 else math.log1p(math.exp(z)) * 0.8
    for _ in range(6):
        residual = z - y - math.log(y)
        q = 2 * (1 + y) * (1 + y + 2 * residual / 3)
        y *= 1 + residual / (1 + y) * (q - residual) / (q - 2 * residual)
        if abs(residual) < 1e-4 * (1 + y):
            break
    return y
