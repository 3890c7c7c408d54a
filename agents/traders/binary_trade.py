"""The best trade between two outcomes, on any curve and with any fee."""

import math

from ...market.makers.curve import Curve
from ...market.native import compiled, inline, log
from .best_trade import Optimiser, Solver, utility_of
from .trader import Trader
from .utility import bet, log_marginal, wealth_of

PRECISION = 1e-5
"""The last step, and the difference that measures a marginal price, as shares of the order."""


class Binary(Solver):
    """Finds the number of shares s of the underpriced outcome at which one more gains nothing.

    If they cost T(s), fee included, that is where the trader's odds equal those of T'(s):

        gap = ln(f u'(h + s − T) / f° u'(h° − T)) − logit T'(s) = 0, with ° for the other outcome

    T' is a difference of two quotes, so a spread or a user's fee needs no formula.
    """

    outcome: int
    sells: bool  # The order sells the other outcome, which is the same trade but for its fee.
    least: float  # The fewest shares worth a quote.
    most: float  # What the position limit allows.
    budget: float

    @compiled
    def solve(self, optimiser: Optimiser, trader: Trader, market: Curve) -> None:
        self.order_best(optimiser, trader, market)
        optimiser.finish(trader, market)

    @compiled
    def order_best(self, optimiser: Optimiser, trader: Trader, market: Curve) -> None:
        """Each way to place it has its own best size, so both may be tried."""
        self.begin(optimiser, trader, market)
        if not (self.budget > 0 and self.most > 1e-9 * market.liquidity):
            self.order(market, 0.0)
            return
        self.sells = self.is_cheaper_as_sale(market, self.least)
        shares = self.best_size(optimiser, trader, market, min(self.least, self.most))
        if shares > 0 and self.is_cheaper_as_sale(market, 2 * shares) != self.sells:
            self.order(market, shares)
            for i in range(2):
                optimiser.rival[i] = market.bundle[i] - market.cost
            self.sells = not self.sells
            self.order(market, self.best_size(optimiser, trader, market, shares))
            if optimiser.advantage(trader, market) > 0:
                return
            self.sells = not self.sells
        self.order(market, shares)

    @compiled
    def begin(self, optimiser: Optimiser, trader: Trader, market: Curve) -> None:
        first, second = trader.shares[0], trader.shares[1]
        odds = log_odds(optimiser, 0, first, second)
        self.outcome = 0 if odds > logit(market.prices[0]) else 1
        self.least = 1e-7 * min(market.liquidity, optimiser.cash + max(first, second))
        stake = min(optimiser.cash, trader.cash) + trader.shares[1 - self.outcome]
        self.budget = stake * (1 - 1e-12) - 1e-13 * market.liquidity  # Less a hair, for rounding.
        lead = first - second if self.outcome == 0 else second - first
        self.most = math.inf if math.isnan(optimiser.limit) else optimiser.limit - lead
        self.most *= 1 - 1e-12

    @compiled
    def best_size(
        self, optimiser: Optimiser, trader: Trader, market: Curve, shares: float
    ) -> float:
        """Each step is Newton's for the utility and the secant's for logit T', within a bracket."""
        utility = utility_of(optimiser)
        held, other_held = trader.shares[self.outcome], trader.shares[1 - self.outcome]
        low, high = 0.0, math.inf
        # A book or a user's fee may have a kink within any step.
        has_kinks = market.stepped or market.tariff.due_slot < 0
        earlier, earlier_logit, stiffness = 0.0, 0.0, 1 / market.liquidity
        for attempt in range(100):
            cost, price = quote(self, market, shares)
            wins, loses, price_logit = held + shares - cost, other_held - cost, logit(price)
            gap, wanted = -price_logit, -shares  # No share is worth a price of 1.
            if price < 1:
                gap += log_odds(optimiser, self.outcome, wins, loses)
                wins, loses = wealth_of(utility, wins), wealth_of(utility, loses)
                wanted = bet(utility, wins, loses, price, gap)  # If the price did not move.
            low, high = (shares, high) if gap > 0 and cost < self.budget else (low, shares)
            if high - low < PRECISION * low + self.least * 1.5:  # At a kink, or no trade pays.
                break
            if attempt > 0:
                stiffness = max((price_logit - earlier_logit) / (shares - earlier), stiffness / 100)
            last_step, earlier, earlier_logit = shares - earlier, shares, price_logit
            step = 1 / (1 / wanted + stiffness / gap)
            most = min((self.budget - cost) / price, self.most - shares)
            shrinking = 1.0 if has_kinks or step > most / 2 else min(abs(step / last_step), 1.0)
            step = min(step, most)
            shares += step
            if abs(step) * (shrinking if attempt > 0 else 1.0) < PRECISION * shares:
                return shares
            is_slow = attempt > 8 and attempt % 2 == 0 and high < math.inf
            if is_slow or not max(low, self.least) < shares < high:
                shares = math.sqrt(max(low, self.least) * high) if high < math.inf else 2 * low
        return min(low, self.most)

    @compiled
    def order(self, market: Curve, shares: float) -> float:
        """Order the shares, and return T."""
        sold = shares if self.sells else 0.0
        market.scratch[self.outcome], market.scratch[1 - self.outcome] = shares - sold, -sold
        market.order(market.scratch)
        return market.cost + sold

    @compiled
    def is_cheaper_as_sale(self, market: Curve, shares: float) -> bool:
        if not market.charges:
            return False
        market.scratch[self.outcome], market.scratch[1 - self.outcome] = shares, 0.0
        market.order_cheaply(market.scratch)
        return market.bundle[1 - self.outcome] < 0


@inline
def quote(binary: Binary, market: Curve, shares: float) -> tuple[float, float]:
    """T and T'."""
    if not market.charges and (market.logarithmic or market.smooth):
        cost = binary.order(market, shares)
        return cost, max(market.fill[binary.outcome], 1e-300)
    nudge = max(PRECISION * shares, binary.least) / 2
    below, above = binary.order(market, shares - nudge), binary.order(market, shares + nudge)
    return (below + above) / 2, max((above - below) / (2 * nudge), 1e-300)


@inline
def log_odds(optimiser: Optimiser, outcome: int, held: float, other_held: float) -> float:
    """ln(f u'(h) / f° u'(h°))."""
    utility = utility_of(optimiser)
    odds = log(optimiser.chances[outcome] / optimiser.chances[1 - outcome])
    return odds + log_marginal(utility, held) - log_marginal(utility, other_held)


@inline
def logit(price: float) -> float:
    return log(max(price, 1e-300) / max(1 - price, 1e-16))
