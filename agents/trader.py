"""A trader: an account, with a belief, a schedule and a strategy."""

import math

from ..market.book import Book
from ..market.ledger import Account
from ..market.native import Floats, compiled, inline, virtual
from .behaviour import Hooks
from .beliefs import BeliefHooks
from .schedules import ScheduleHooks
from .world import WorldState

MAX_WAKEUPS_AT_ONCE = 1_000_000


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
    repeats: int

    @compiled
    def think(self, market: Book, world: WorldState, time: float) -> None:
        """Bring the belief up to date at a wake-up."""
        self.mind.observe(world, time)
        self.mind.update(market, world, time)
        self.mind.check()

    @compiled
    def next_wake(self, now: float, world: WorldState) -> float:
        """The next wake-up, or infinity if there is none before it leaves or the market closes."""
        time = self.schedule.next_time(now, world)
        if not time > now:
            self.repeats += 1
            if not time == now:
                raise ValueError("its schedule gave a time that is NaN or in the past")
            if self.repeats > MAX_WAKEUPS_AT_ONCE:
                raise ValueError("its schedule keeps giving the same time")
        last = self.schedule.leave if self.schedule.leave < world.horizon else world.horizon
        time = snap(time, now, last)
        return time if time <= last else math.inf


class StrategyHooks(Hooks):
    @virtual
    def start(self, trader: Trader, market: Book) -> None: ...

    @virtual
    def act(self, trader: Trader, market: Book, time: float) -> None: ...

    @virtual
    def settle(self, trader: Trader, world: WorldState) -> None: ...


@inline
def snap(time: float, now: float, deadline: float) -> float:
    """Three steps of 0.1 overshoot 0.3 by a rounding error; such an event is due on the dot."""
    return deadline if now < deadline < time <= deadline * (1 + 1e-11) else time
