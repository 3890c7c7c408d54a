"""Schedules: when a trader wakes up."""

import math
from typing import Annotated, Any, ClassVar

import numpy as np

from ...market.makers.curve import Curve
from ...market.native import Floats, compiled, inline, virtual
from ...market.simplex import copy
from ..world.state import WorldState
from .behaviour import Behaviour, Hooks, Setup
from .distributions import Amount, Fraction, Scale, Varying

MAX_WAKEUPS_AT_ONCE = 1_000_000


@inline
def snap(time: float, now: float, deadline: float) -> float:
    """Three steps of 0.1 overshoot 0.3 by a rounding error; such an event is due on the dot."""
    return deadline if now < deadline < time <= deadline * (1 + 1e-11) else time


class ScheduleHooks(Hooks):
    enter: float
    leave: float
    repeats: int  # Wake-ups that took no time.

    @compiled
    def next_wake(self, now: float, world: WorldState) -> float:
        """The next wake-up, or infinity if there is none before it leaves or the market closes."""
        time = self.next_time(now, world)
        last = self.leave if self.leave < world.horizon else world.horizon
        if now < time <= last:
            return time
        if not time > now:
            self.repeats += 1
            if not time == now:
                raise ValueError("its schedule gave a time that is NaN or in the past")
            if self.repeats > MAX_WAKEUPS_AT_ONCE:
                raise ValueError("its schedule keeps giving the same time")
        time = snap(time, now, last)
        return time if time <= last else math.inf

    @virtual
    def start(self, world: WorldState) -> None: ...

    @virtual
    def next_time(self, now: float, world: WorldState) -> float: ...

    @virtual
    def mark(self, market: Curve) -> None: ...

    @virtual
    def slack(self, market: Curve) -> float: ...


class Schedule(Behaviour, family="schedule"):
    """When a trader wakes. Wake-ups are drawn ahead of time, unless it defines `slack`."""

    hooks: ClassVar[type[Hooks]] = ScheduleHooks
    main_hook: ClassVar[str | None] = "next_time"
    per_market: ClassVar[bool] = False
    """Whether a trader has a copy for each market that they follow, as with `slack` they do."""

    enter: Amount = 0.0
    """When the trader joins the market."""
    leave: Amount = None
    """When the trader stops trading. Left out, at the close."""

    def start(self, world: WorldState) -> None:
        """Reset any state, as a market opens."""

    def next_time(self, now: float, world: WorldState) -> float:
        """The time of the wake-up after the one at `now`, or infinity for never again."""
        raise NotImplementedError

    def mark(self, market: Curve) -> None:
        """Note the prices that `slack` measures from: at the open and after each wake-up."""

    def slack(self, market: Curve) -> float:
        """How far some price must still move before the trader reacts. Zero or less: react."""
        raise NotImplementedError

    def wakeups(self, setup: Setup, span: Any, world: WorldState) -> Any:
        """Roughly how often each trader wakes within `span`. It sizes buffers and checks limits."""
        return 1.0


class Poisson(Schedule):
    """At random moments, at a steady rate."""

    rate: Scale = 1.0
    """Wake-ups per unit of time, for each trader."""

    @compiled
    def next_time(self, now: float, world: WorldState) -> float:
        return now + self.random.exponential() / self.rate

    def wakeups(self, setup: Setup, span: Any, world: WorldState) -> Any:
        return span * setup.number(self, "rate")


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

    def wakeups(self, setup: Setup, span: Any, world: WorldState) -> Any:
        return span / setup.number(self, "period") + 1


class Once(Schedule):
    """A single visit."""

    at: Amount = None
    """When. Left out, at a random moment between entering and leaving."""

    _done: bool

    @compiled
    def start(self, world: WorldState) -> None:
        self._done = False

    @compiled
    def next_time(self, now: float, world: WorldState) -> float:
        if self._done or self.at < now:
            return math.inf
        self._done = True
        last = self.leave if self.leave < world.horizon else world.horizon
        return (
            now + self.random.uniform() * max(last - now, 0.0) if math.isnan(self.at) else self.at
        )


class Cyclic(Poisson):
    """At random, at a rate that rises and falls, as over a day."""

    period: Scale = 1.0
    """The length of the cycle."""
    amplitude: Fraction = 0.8
    """The rate swings between 1 − amplitude and 1 + amplitude times its mean."""
    peak: Fraction = 0.5
    """How far through the cycle it is busiest."""

    @compiled
    def next_time(self, now: float, world: WorldState) -> float:
        top = 1 + self.amplitude
        while now <= world.horizon:  # Draw at the top rate, and thin.
            now += self.random.exponential() / (self.rate * top)
            swing = math.cos(2 * math.pi * (now / self.period - self.peak))
            if self.random.uniform() * top < 1 + self.amplitude * swing:
                break
        return now


class Rush(Poisson):
    """At random, with a rush before the close: rate × (1 + surge · e^(−time left / window))."""

    surge: Amount = 10.0
    """How many times the usual rate is added at the close."""
    window: Scale = 5.0
    """About how long the rush lasts."""

    @compiled
    def next_time(self, now: float, world: WorldState) -> float:
        usual = now + self.random.exponential() / self.rate
        wait = self.random.exponential() / max(self.rate * self.surge * self.window, 1e-300)
        rush = world.horizon + self.window * math.log(
            math.exp((now - world.horizon) / self.window) + wait
        )
        return min(usual, max(rush, now))

    def wakeups(self, setup: Setup, span: Any, world: WorldState) -> Any:
        rush = setup.number(self, "surge") * np.minimum(setup.number(self, "window"), span)
        return (span + rush) * setup.number(self, "rate")


class Bursts(Poisson):
    """Self-exciting (Hawkes): each wake-up makes the same trader likelier to wake again soon."""

    excitation: Annotated[Any, Varying(0, 0.99)] = 0.7
    """How many further wake-ups each one sets off, on average."""
    duration: Scale = 0.1
    """The mean time until one that is set off."""

    _excess: float  # How far the rate is above its base.

    @compiled
    def start(self, world: WorldState) -> None:
        self._excess = 0.0

    @compiled
    def next_time(self, now: float, world: WorldState) -> float:
        wait, pending = self.random.exponential() / self.rate, self._excess * self.duration
        draw = self.random.exponential()
        if draw < pending:
            wait = min(wait, -self.duration * math.log1p(-draw / pending))
        self._excess = (
            self._excess * math.exp(-wait / self.duration) + self.excitation / self.duration
        )
        return now + wait

    def wakeups(self, setup: Setup, span: Any, world: WorldState) -> Any:
        return span * setup.number(self, "rate") / (1 - setup.number(self, "excitation"))


class OnNews(Schedule):
    """Soon after each item of news reaches the trader."""

    per_market: ClassVar[bool] = True

    delay: Amount = 0.1
    """The mean time to react. Delays are exponentially distributed."""
    attention: Fraction = 1.0
    """The chance of reacting to an item."""

    _lag: float
    _item: int

    def prepare(self, setup: Setup) -> dict[str, Any]:
        return {"_lag": setup.news_lag}

    @compiled
    def start(self, world: WorldState) -> None:
        self._item = 0

    @compiled
    def next_time(self, now: float, world: WorldState) -> float:
        while self._item < len(world.news_times):
            heard = world.news_times[self._item] + self._lag
            self._item += 1
            # An item that came before this wake-up has just been read.
            unread = heard > now or heard == now == self.enter
            if unread and self.random.uniform() < self.attention:
                return heard + self.delay * self.random.exponential()
        return math.inf

    def wakeups(self, setup: Setup, span: Any, world: WorldState) -> Any:
        return len(world.news_times)


class OnMove(Schedule):
    """Soon after some price has moved far enough since the trader last looked."""

    threshold: Annotated[Any, Varying(1e-6, 1)] = 0.05
    """The move, as a difference in probability."""
    delay: Scale = 0.1
    """The mean time to react. Delays are exponentially distributed."""

    _seen: Floats

    @compiled
    def mark(self, market: Curve) -> None:
        copy(market.prices, self._seen)

    @compiled
    def slack(self, market: Curve) -> float:
        move = 0.0
        for i in range(market.outcomes):
            move = max(move, abs(market.prices[i] - self._seen[i]))
        return self.threshold - move

    @compiled
    def next_time(self, now: float, world: WorldState) -> float:
        return now + self.delay * self.random.exponential()

    def wakeups(self, setup: Setup, span: Any, world: WorldState) -> Any:
        # They can keep each other awake, but seldom do.
        return 0.01 * span / setup.number(self, "delay")
