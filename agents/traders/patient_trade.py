"""An investor's limit order, for one who would rather wait than pay the spread."""

import math

from ...market.makers.curve import Curve
from ...market.native import Struct, compiled, virtual
from .best_trade import Optimiser
from .trader import Trader

MOST_STAKED = 0.9
"""Of what they could. The rest is left for the exchange's fees."""


class Bidder(Struct):
    """For an investor who only takes this stays empty, and `Patient` is not compiled."""

    @virtual
    def bid(self, optimiser: Optimiser, trader: Trader, market: Curve, share: float) -> None:
        """Replace the trader's orders by one, `share` of the way from the price to their valuation."""


class Patient(Bidder):
    """A share of outcome i is worth v_i = f_i u'(h_i) / Σ f_j u'(h_j) to the trader.

    They trade the outcome whose price is furthest from that. The size is the best, were it all to
    fill at the limit x: τ (logit v − logit x) for CARA, and f h°/x − (1 − f) h/(1 − x) for Kelly,
    where h° is the harmonic mean of their wealth where the bet loses, and h where it wins.
    """

    @compiled
    def bid(self, optimiser: Optimiser, trader: Trader, market: Curve, share: float) -> None:
        book, values = market.book, market.scratch
        book.cancel()
        # Their own orders are about to be cancelled, so that escrow is theirs to use.
        cash = trader.cash + trader.account.escrow
        optimiser.cash, total = max(cash + trader.wallet.backing, 0.0), 0.0
        for i in range(market.outcomes):
            wealth = max(optimiser.cash + trader.shares[i], 1e-100)
            values[i] = optimiser.chances[i] * math.exp(optimiser.log_marginal_utility(wealth))
            total += values[i]
        outcome = 0
        for i in range(market.outcomes):
            values[i] /= total
            gap, widest = values[i] - market.prices[i], values[outcome] - market.prices[outcome]
            outcome = i if abs(gap) > abs(widest) + 1e-12 else outcome
        buys = values[outcome] > market.prices[outcome]
        limit = market.prices[outcome] + share * (values[outcome] - market.prices[outcome])
        # From here on, a sale is a purchase of all the other outcomes.
        rank = min(int((limit if buys else 1 - limit) * book.ticks + 1e-9), book.ticks - 1)
        if rank < 1:
            return
        price, worth = rank / book.ticks, values[outcome] if buys else 1 - values[outcome]
        chance = optimiser.chances[outcome] if buys else 1 - optimiser.chances[outcome]
        if not worth > price + 1e-9:
            return
        wanted = optimiser.tolerance * math.log(
            worth * (1 - price) / max(price * (1 - worth), 1e-300)
        )
        if optimiser.logarithmic:  # As h = f/(v Σ f u'), and likewise h°.
            wins, loses = chance / (worth * total), (1 - chance) / max((1 - worth) * total, 1e-300)
            wanted = chance * loses / price - (1 - chance) * wins / (1 - price)
        poorest, held = math.inf, 0.0
        for i in range(market.outcomes):
            if (i == outcome) == buys:
                held = max(held, trader.shares[i])
            else:
                poorest = min(poorest, trader.shares[i])
        most = (min(cash, optimiser.cash) + poorest) / price
        wanted = min(wanted, MOST_STAKED * most, 1e15)
        if not math.isnan(optimiser.limit):
            wanted = min(wanted, optimiser.limit + poorest - held)
        if wanted > 1e-9:
            book.place(
                outcome, wanted if buys else -wanted, price if buys else 1 - price, math.inf, False
            )
