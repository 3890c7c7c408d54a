"""The trade that is best for a utility, given holdings, a budget and a position limit."""

import math

from ..market.book import Book
from ..market.ledger import complete_sets
from ..market.native import Floats, Struct, compiled, exp, inline, log, virtual
from ..market.simplex import copy, dot, fill, largest, smallest
from .trader import Trader

SEARCH_EFFORT = 400_000
"""A search stops after this many trial orders × outcomes."""
SWEEPS_PER_STEP = 12


class Optimiser(Struct):
    """Maximises Σ f_i u(h_i), where h_i = cash + shares of i must stay at 0 or more.

    A group shares one, as its traders never act at once.
    """

    logarithmic: bool  # u = ln h. Otherwise u = −e^(−h/τ), and τ = ∞ is risk-neutral.
    tolerance: float
    limit: float
    chances: Floats  # The probabilities f.
    edge: Floats
    response: Floats  # dΔ/dk.

    @virtual
    def search(self, trader: Trader, market: Book) -> None:
        """Improve on the pending order numerically."""

    @compiled
    def place(self, trader: Trader, market: Book) -> None:
        self.solve_on_log_curve(trader, market)
        market.order(market.scratch)
        exact = market.logarithmic and market.fee_rate == 0 and not market.menu.restricted
        if not exact or self.is_over_limit(trader, market.bundle):
            self.search(trader, market)
        market.pending = market.size > 1e-9 * market.liquidity
        trader.afford(market, 0.0)

    @compiled
    def is_over_limit(self, trader: Trader, bundle: Floats) -> bool:
        if math.isnan(self.limit):
            return False
        most = -math.inf
        for i in range(len(bundle)):
            most = max(most, trader.shares[i] + bundle[i])
        return most - complete_sets(trader.shares, bundle) > self.limit

    @compiled
    def solve_on_log_curve(self, trader: Trader, market: Book) -> None:
        """Put the best purchase on the logarithmic curve in `market.scratch`.

        Moving the log prices by Δ changes h_i by bΔ_i, so solvency is Δ_i ≥ −h_i/b. With
        e_i = ln(f_i/p_i) and one unknown k, the optimum is

            CARA: Δ_i = max(−h_i/b, k + (e_i − shares_i/τ) τ/(τ + b))
            log:  Δ_i + ln(h_i/b + Δ_i) = k + e_i

        ln Σ p_i e^Δ_i is convex and rising in k, and Newton's method finds where it is zero.
        """
        depth, move, response = market.liquidity, market.scratch, self.response
        weight, mean_wealth = 1 / (1 + depth / self.tolerance), 0.0
        for i in range(market.outcomes):
            self.edge[i] = log(self.chances[i]) - log_price(market, i)
            mean_wealth += market.prices[i] * (trader.cash + trader.shares[i]) / depth
        level = log(mean_wealth + 1e-300) if self.logarithmic else 0.0
        if not self.logarithmic:
            for i in range(market.outcomes):
                self.edge[i] = weight * (self.edge[i] - trader.shares[i] / self.tolerance)
                move[i] = log_price(market, i) + self.edge[i]
            level = -largest(move)
        for attempt in range(100):
            total, slope = 0.0, 0.0
            for i in range(market.outcomes):
                free, wealth = level + self.edge[i], spendable(trader, i, depth)
                if self.logarithmic:
                    final = wright_omega(free + wealth, wealth + move[i] if attempt else wealth)
                    move[i] = final - wealth if final < 100 else free - log(final)
                    response[i] = final / (1 + final)
                else:
                    move[i], response[i] = max(free, -wealth), 1.0 * (free > -wealth)
                price = exp(min(log_price(market, i) + move[i], 600.0))
                total, slope = total + price, slope + price * response[i]
            if slope == 0 or abs(total - 1) < 1e-14:
                break
            step = max(log(total) * total / slope, -50 - abs(level))
            level -= step
            for i in range(market.outcomes):  # To first order, which is exact for a last step.
                move[i] = max(move[i] - step * response[i], -spendable(trader, i, depth))
            if abs(step) < 1e-7:
                break
        sets = smallest(move)
        for i in range(market.outcomes):
            move[i] = depth * (move[i] - sets)


class Searcher(Optimiser):
    """One numerical method for fees, other curves, securities and position limits.

    It is a compass search that only asks the book for prices. It steps along the order so far,
    along its latest progress and along each item on the menu, doubling while that helps and
    shrinking when nothing does. A barrier that shrinks with the step lets it slide along the
    limits of solvency, where a plain compass search would stick.
    """

    best: Floats
    best_worth: float
    direction: Floats
    earlier: Floats
    barrier: float
    trials: int

    @compiled
    def search(self, trader: Trader, market: Book) -> None:
        items = 1 if market.outcomes == 2 else market.menu.count(market.outcomes)
        wealth = trader.cash + dot(market.prices, trader.shares)
        self.trials, self.barrier = max(SEARCH_EFFORT // market.outcomes, 60), 0.0
        fill(self.best, 0.0)
        self.best_worth = idle = self.worth(trader, market, self.best)
        step = min(market.liquidity, wealth) / 4
        if items > 1:  # Begin with as much of the logarithmic curve's answer as helps.
            self.solve_on_log_curve(trader, market)
            market.order(market.scratch)
            market.menu.confine(market)
            copy(market.bundle, self.direction)
            for halvings in range(12):
                self.slide(trader, market, 0.5**halvings)
        for _ in range(10):
            if items > 1 and not self.logarithmic:
                self.barrier = 16 * step / market.outcomes
                self.best_worth = self.worth(trader, market, self.best)
            # Beside the kink of a fee, sweeps can go on gaining dust; a finer step does better.
            for _ in range(SWEEPS_PER_STEP if items > 1 else 1):
                if self.trials <= 0 or not self.sweep(trader, market, items, step):
                    break
            step /= 4
        self.barrier = 0.0
        if not self.worth(trader, market, self.best) > idle + 1e-12 * min(market.liquidity, wealth):
            fill(self.best, 0.0)
            market.order(self.best)

    @compiled
    def sweep(self, trader: Trader, market: Book, items: int, step: float) -> bool:
        before = self.best_worth
        copy(self.best, self.earlier)
        for item in range(items + 2 * (items > 1)):
            fill(self.direction, 0.0)
            if item < items:
                market.menu.add(item, 1.0, self.direction)
            else:
                for i in range(market.outcomes):
                    self.direction[i] = self.best[i] - self.earlier[i] * (item == items)
            span = largest(self.direction) - smallest(self.direction)
            if span > 1e-100 and self.trials > 0:
                self.slide(trader, market, step / span)
        return self.best_worth > before + 1e-4 * step * step / market.liquidity

    @compiled
    def slide(self, trader: Trader, market: Book, step: float) -> None:
        """Move `best` along `direction`, either way, in doubling steps while that helps."""
        moves = 0
        while moves < 60:
            for i in range(market.outcomes):
                market.scratch[i] = self.best[i] + step * self.direction[i]
            sets = smallest(market.scratch)  # Left in, their rounding errors would pass for gains.
            for i in range(market.outcomes):
                market.scratch[i] -= sets
            worth = self.worth(trader, market, market.scratch)
            if worth > self.best_worth:
                copy(market.scratch, self.best)
                self.best_worth, step, moves = worth, 2 * step, moves + 1
            elif moves == 0 and step > 0:
                step = -step
            else:
                return

    @compiled
    def worth(self, trader: Trader, market: Book, bundle: Floats) -> float:
        """Order `bundle`, and return its gain in utility, in units of cash."""
        self.trials -= 1
        market.order(bundle)
        if trader.cash_after(bundle, market.cost) < 0 or self.is_over_limit(trader, bundle):
            return -math.inf
        scale = trader.cash + dot(market.prices, trader.shares)
        utility, room, poorest = 0.0, 0.0, math.inf
        for i in range(market.outcomes):
            poorest = min(poorest, trader.shares[i] + bundle[i] - market.cost)
        for i in range(market.outcomes):
            held, gain = trader.cash + trader.shares[i], bundle[i] - market.cost
            if self.logarithmic:
                utility += (
                    scale * self.chances[i] * math.log1p(max(gain / (held + 1e-12 * scale), -1.0))
                )
            elif self.tolerance == math.inf:
                utility += self.chances[i] * gain
            else:
                utility += self.chances[i] * math.exp(
                    (poorest - trader.shares[i] - gain) / self.tolerance
                )
            if self.barrier > 0:
                room += math.log1p(max(gain / (held + 0.01 * self.barrier), -1.0))
        if not self.logarithmic and self.tolerance < math.inf:
            utility = poorest - self.tolerance * math.log(utility)
        return utility + self.barrier * room


@inline
def log_price(market: Book, outcome: int) -> float:
    return market.dual[outcome] if market.logarithmic else math.log(market.prices[outcome] + 1e-6)


@inline
def spendable(trader: Trader, outcome: int, depth: float) -> float:
    """h_i/b, less a hair, or rounding would make the ledger refuse."""
    return max((trader.cash + trader.shares[outcome]) / depth * (1 - 1e-12) - 1e-13, 0.0)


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
