"""A trader: an account, with a belief, a schedule and a strategy."""

from ..market.book import Book
from ..market.ledger import Account
from ..market.native import Floats, compiled, virtual
from .behaviour import Hooks
from .beliefs import BeliefHooks
from .schedules import ScheduleHooks
from .world import WorldState


class Trader(Account):
    """What a strategy sees as `trader`. Strategies read it; only the ledger writes to it."""

    belief: Floats
    mind: BeliefHooks
    strategy: "StrategyHooks"
    schedule: ScheduleHooks
    number: int
    trades: int
    reacts: bool  # Its schedule watches the price.
    is_polled: bool
    latency: float
    price_limit: float
    group: int

    @compiled
    def think(self, market: Book, world: WorldState, time: float) -> None:
        """Bring the belief up to date at a wake-up."""
        self.mind.observe(world, time)
        self.mind.update(market, world, time)
        self.mind.check()


class StrategyHooks(Hooks):
    _most_held: float  # Its position limit, if above 0. An order that arrives late is held to it.

    @virtual
    def start(self, trader: Trader, market: Book) -> None: ...

    @virtual
    def act(self, trader: Trader, market: Book, time: float) -> None:
        """It calls market.order(bundle) or market.order_to(prices)."""

    @virtual
    def settle(self, trader: Trader, world: WorldState) -> None: ...
