"""Strategies: what a trader orders on waking. These follow rules of thumb."""

from typing import ClassVar

from ..market.book import Book
from ..market.native import compiled
from ..market.simplex import fill
from .behaviour import Behaviour, Hooks
from .distributions import Fraction, Scale
from .trader import StrategyHooks, Trader
from .world import WorldState


class Strategy(Behaviour, family="strategy"):
    """What a trader orders. `act` calls `market.order(bundle)` or `market.order_to(prices)`."""

    hooks: ClassVar[type[Hooks]] = StrategyHooks

    def start(self, trader: Trader, market: Book) -> None:
        """Look around as a market opens."""

    def act(self, trader: Trader, market: Book, time: float) -> None:
        """Place an order, or none. If there are several, the last one counts."""
        raise NotImplementedError

    def settle(self, trader: Trader, world: WorldState) -> None:
        """Learn from `world.outcome`, before the next round."""


class Nudge(Strategy):
    """Move the price part of the way to the belief, whatever that costs."""

    fraction: Fraction = 0.02
    """The share of the gap to close at each wake-up."""

    @compiled
    def act(self, trader: Trader, market: Book, time: float) -> None:
        fraction = self.fraction
        for i in range(market.outcomes):
            market.scratch[i] = (1 - fraction) * market.prices[i] + fraction * trader.belief[i]
        market.order_to(market.scratch)


class Noise(Strategy):
    """Buy a random outcome, for no reason."""

    size: Scale = 10.0
    """The mean number of shares. Sizes are exponentially distributed."""

    @compiled
    def act(self, trader: Trader, market: Book, time: float) -> None:
        fill(market.scratch, 0.0)
        item = self.random.below(market.menu.count(market.outcomes))
        amount = self.size * self.random.exponential()
        # Securities need not come in opposite pairs, so half of those orders are sales.
        selling = len(market.menu.units) > 0 and self.random.uniform() < 0.5
        market.menu.add(item, -amount if selling else amount, market.scratch)
        market.order(market.scratch)
