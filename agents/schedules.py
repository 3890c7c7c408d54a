"""Schedules: when a trader wakes up."""

import math
from typing import Any, ClassVar

from ..market.book import Book
from ..market.native import compiled, virtual
from .behaviour import Behaviour, Cast, Hooks
from .distributions import Amount, Scale
from .world import WorldState


class ScheduleHooks(Hooks):
    enter: float
    leave: float

    @virtual
    def start(self, world: WorldState) -> None: ...

    @virtual
    def next_time(self, now: float, world: WorldState) -> float: ...

    @virtual
    def mark(self, market: Book) -> None: ...

    @virtual
    def slack(self, market: Book) -> float: ...


class Schedule(Behaviour, family="schedule"):
    """When a trader wakes. Wake-ups are drawn ahead of time, unless it defines `slack`."""

    hooks: ClassVar[type[Hooks]] = ScheduleHooks

    enter: Amount = 0.0
    """When the trader joins the market."""
    leave: Amount = None
    """When the trader stops trading. Left out, at the close."""

    def start(self, world: WorldState) -> None:
        """Reset any state, as a market opens."""

    def next_time(self, now: float, world: WorldState) -> float:
        """The time of the wake-up after the one at `now`, or infinity for never again."""
        raise NotImplementedError

    def mark(self, market: Book) -> None:
        """Note the prices that `slack` measures from: at the open and after each wake-up."""

    def slack(self, market: Book) -> float:
        """How far some price must still move before the trader reacts. Zero or less: react."""
        raise NotImplementedError

    def wakeups(self, cast: Cast, span: Any, world: WorldState) -> Any:
        """Roughly how often each trader wakes within `span`. It sizes buffers and checks limits."""
        return 1.0


class Poisson(Schedule):
    """At random moments, at a steady rate."""

    rate: Scale = 1.0
    """Wake-ups per unit of time, for each trader."""

    @compiled
    def next_time(self, now: float, world: WorldState) -> float:
        return now + self.random.exponential() / self.rate

    def wakeups(self, cast: Cast, span: Any, world: WorldState) -> Any:
        return span * cast.number(self, "rate")


class Periodic(Schedule):
    """At even intervals."""

    period: Scale = 1.0
    """The time between wake-ups."""
    offset: Amount = None
    """The time from entering to the first wake-up. Left out, one period."""

    _ticks: int

    @compiled
    def start(self, world: WorldState) -> None:
        self._ticks = 0

    @compiled
    def next_time(self, now: float, world: WorldState) -> float:
        # Counting ticks keeps rounding errors from adding up.
        self._ticks += 1
        if math.isnan(self.offset):
            return self.enter + self._ticks * self.period
        return self.enter + self.offset + (self._ticks - 1) * self.period

    def wakeups(self, cast: Cast, span: Any, world: WorldState) -> Any:
        return span / cast.number(self, "period") + 1
