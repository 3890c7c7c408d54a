"""Traders who place limit orders without thinking hard."""

import math
from typing import Annotated, Any, ClassVar, Literal

from ...market.makers.curve import Curve
from ...market.native import compiled
from .behaviour import Setup
from .distributions import Amount, Scale, Varying
from .strategies import Strategy
from .trader import Trader


class ZeroIntelligence(Strategy):
    """Bid anywhere below the belief, or ask anywhere above it, at random (Gode and Sunder's ZI-C)."""

    needs_a_book: ClassVar[bool] = True

    most: Annotated[Any, Varying(1, 1e12)] = 1.0
    """Each order is for a whole number of shares, from 1 to this."""
    side: Literal["both", "buy", "sell"] = "both"
    """Whether they toss a coin, only bid or only ask. With two outcomes it is for the first."""
    units: Amount = None
    """They stop once this many of their shares have been traded. Left out, never."""
    replace: bool = True
    """Whether a new order cancels their earlier ones."""
    lifetime: Scale = None
    """How long an order rests before it expires. Left out, until the close."""

    _buying: float  # The chance of a bid.

    def prepare(self, setup: Setup) -> dict[str, Any]:
        return {"_buying": {"both": 0.5, "buy": 1.0, "sell": 0.0}[self.side]}

    @compiled
    def act(self, trader: Trader, market: Curve, time: float) -> None:
        book, random, ticks = market.book, self.random, market.book.ticks
        if self.replace:
            book.cancel()
        if trader.account.filled >= self.units:
            return
        outcome = 0 if market.outcomes == 2 else random.below(market.outcomes)
        value = min(max(int(trader.belief[outcome] * ticks + 0.5), 1), ticks - 1)
        buys, draw = random.uniform() < self._buying, random.uniform()
        rank = 1 + int(draw * value) if buys else value + int(draw * (ticks - value))
        shares = 1.0 + random.below(int(self.most))
        lifetime = math.inf if math.isnan(self.lifetime) else self.lifetime
        book.place(outcome, shares if buys else -shares, rank / ticks, lifetime, False)
