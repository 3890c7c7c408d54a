"""A trader: a position in one market, with a belief, a schedule and a strategy."""

from ...market.ledger import Position
from ...market.makers.curve import Curve
from ...market.native import Floats, compiled, virtual
from ..world.state import WorldState
from .behaviour import Hooks
from .beliefs import BeliefHooks
from .schedules import ScheduleHooks
from .spreading import Stake


class Trader(Position):
    """What a strategy sees as `trader`. Strategies read it; only the ledger writes to it."""

    belief: Floats
    believer: BeliefHooks
    strategy: "StrategyHooks"
    schedule: ScheduleHooks
    trades: int
    reacts: bool  # Its schedule watches the price.
    latency: float
    group: int
    market: int  # Its place among the scenario's markets.
    stake: Stake  # Only for an investor who follows several.

    @compiled
    def think(self, market: Curve, world: WorldState, time: float) -> None:
        """Bring the belief up to date at a wake-up."""
        self.believer.observe(world, time)
        self.believer.update(market, world, time)
        self.believer.check()


class StrategyHooks(Hooks):
    _most_held: float  # Its position limit, if above 0. An order that arrives late is held to it.

    @virtual
    def start(self, trader: Trader, market: Curve) -> None: ...

    @virtual
    def act(self, trader: Trader, market: Curve, time: float) -> None:
        """It calls market.order(bundle) or market.order_to(prices)."""

    @virtual
    def settle(self, trader: Trader, world: WorldState) -> None: ...
