"""An investor's limit orders: one that waits rather than pay the spread, or a ladder for a batch."""

import math

from ...market.book.indicative import Indicative
from ...market.makers.curve import Curve
from ...market.native import Struct, compiled, view, virtual
from ...market.simplex import softmax
from .best_trade import Optimiser, utility_of
from .trader import Trader
from .utility import bet, log_marginal

MOST_STAKED = 0.9
"""Of what they could. The rest is left for the exchange's fees."""
MOST_RUNGS = 100


class Bidder(Struct):
    """For an investor who only takes this stays empty, and `Patient` is not compiled."""

    @virtual
    def bid(self, optimiser: Optimiser, trader: Trader, market: Curve, share: float) -> None:
        """Replace the trader's orders by one, `share` of the way from the price to their valuation."""


class Patient(Bidder):
    """A share of outcome i is worth v_i = f_i u'(h_i) / Σ f_j u'(h_j) to the trader.

    They trade the outcome whose price is furthest from that. The size is the best, were it all to
    fill at the limit. The outcomes in which the bet loses count as one, with the wealth whose u' is
    the mean of theirs, and so do those in which it wins.
    """

    outcome: int
    value: float  # Its v.
    log_total: float  # ln Σ f_j u'(h_j).
    cash: float

    @compiled
    def bid(self, optimiser: Optimiser, trader: Trader, market: Curve, share: float) -> None:
        self.appraise(optimiser, trader, market)
        book, quote = market.book, market.prices[self.outcome]
        buys, limit = self.value > quote, quote + share * (self.value - quote)
        rank = min(int((limit if buys else 1 - limit) * book.ticks + 1e-9), book.ticks - 1)
        if rank < 1:
            return
        price = rank / book.ticks
        most = MOST_STAKED * (self.cash + self.poorest(trader, buys)) / price
        self.place(market, buys, min(self.wanted(optimiser, trader, buys, price), most), price)

    @compiled
    def appraise(self, optimiser: Optimiser, trader: Trader, market: Curve) -> None:
        """Cancel their orders, and choose the outcome."""
        values = market.scratch
        market.book.cancel()
        # Their own orders are about to be cancelled, so that escrow is theirs to use.
        cash = trader.cash + trader.account.escrow
        optimiser.cash, logs = max(cash + trader.wallet.backing, 0.0), optimiser.edge
        utility = utility_of(optimiser)
        for i in range(market.outcomes):
            logs[i] = math.log(optimiser.chances[i]) + log_marginal(utility, trader.shares[i])
        self.log_total, outcome = softmax(logs, values), 0
        for i in range(market.outcomes):
            gap, widest = values[i] - market.prices[i], values[outcome] - market.prices[outcome]
            outcome = i if abs(gap) > abs(widest) + 1e-12 else outcome
        self.outcome, self.value, self.cash = outcome, values[outcome], min(cash, optimiser.cash)

    @compiled
    def wanted(self, optimiser: Optimiser, trader: Trader, buys: bool, price: float) -> float:
        """Their demand at a price. Here and below, a sale is a purchase of all the other outcomes."""
        utility = utility_of(optimiser)
        worth, chance = self.value, optimiser.chances[self.outcome]
        worth, chance = (worth, chance) if buys else (1 - worth, 1 - chance)
        if not worth > price + 1e-9:
            return 0.0
        # With CRRA, f h^−γ = v Σ f u'. CARA's bet does not depend on wealth.
        spurned, power = max(1 - worth, 1e-16), 1 / optimiser.aversion
        wins = math.exp(power * (math.log(chance / worth) - self.log_total))
        loses = math.exp(power * (math.log(max(1 - chance, 1e-16) / spurned) - self.log_total))
        gap = math.log(worth * (1 - price) / (price * spurned))
        wanted = bet(utility, wins, loses, price, gap)
        if not math.isnan(optimiser.limit):
            held = 0.0
            for i in range(len(trader.shares)):
                if (i == self.outcome) == buys:
                    held = max(held, trader.shares[i])
            wanted = min(wanted, optimiser.limit + self.poorest(trader, buys) - held)
        return min(wanted, 1e15)

    @compiled
    def poorest(self, trader: Trader, buys: bool) -> float:
        """The fewest shares that they hold of an outcome in which the bet loses."""
        poorest = math.inf
        for i in range(len(trader.shares)):
            if (i == self.outcome) != buys:
                poorest = min(poorest, trader.shares[i])
        return poorest

    @compiled
    def place(self, market: Curve, buys: bool, shares: float, price: float) -> None:
        if shares > 1e-9:
            shares, limit = (shares, price) if buys else (-shares, 1 - price)
            market.book.place(self.outcome, shares, limit, math.inf, False)


class Laddering(Patient):
    """For batches: bids below their valuation and asks above it, which add up to their demand.

    Each rung is for what they want at its price, fee included, beyond what the better rungs get.
    Every rung takes escrow at its own limit, so a side ends where their cash does.
    """

    @compiled
    def bid(self, optimiser: Optimiser, trader: Trader, market: Curve, share: float) -> None:
        self.appraise(optimiser, trader, market)
        if trader.stake:  # Or the first market that they visit would tie up all their cash.
            self.cash = min(self.cash, optimiser.cash / trader.stake.portfolio.markets)
        for buys in (True, False):
            self.place_side(optimiser, trader, market, buys)

    @compiled
    def place_side(self, optimiser: Optimiser, trader: Trader, market: Curve, buys: bool) -> None:
        joint, ticks = view(Indicative, market.address), market.book.ticks
        item, step = market.book.item(self.outcome, not buys), (ticks - 1) // MOST_RUNGS + 1
        top = min(int((self.value if buys else 1 - self.value) * ticks), ticks - 1)
        ordered, spare = 0.0, (self.cash + self.poorest(trader, buys)) * (1 - 1e-9)
        for rank in range(top, 0, -step):
            price = rank / ticks
            cost = price + joint.most_fee(item, not buys, 1.0, price)
            shares = min(self.wanted(optimiser, trader, buys, cost) - ordered, spare / cost)
            if shares > 1e-9:
                self.place(market, buys, shares, price)
                ordered, spare = ordered + shares, spare - shares * cost
