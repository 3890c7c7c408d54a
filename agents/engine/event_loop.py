"""The built-in traders' events, in compiled code. Both speeds of the engine call these."""

import math

import numpy as np

from ...market.native import Floats, Ints, Matrix, Struct, compiled, prefetch, view
from ...market.order import FILLED, POSITION_LIMIT, REASONS, TOO_LATE
from ...market.simplex import copy
from ...market.venue import Venue
from ..traders.population import Population
from ..traders.schedules import snap
from ..traders.trader import Trader
from ..world.state import WorldState
from .queues import Calendar, Heap
from .transit import Couriers, Transit

# An event's code is its trader's number, then the slot of an order in flight or WAKE. At one
# instant, events happen in the order of their codes.
SLOT_BITS = 32
WAKE = 2**SLOT_BITS - 1
DONE, PAUSED, CALENDAR_FULL = range(3)


class EventLoop(Struct):
    venue: Venue
    world: WorldState
    traders: Ints  # Addresses.
    calendar: Calendar
    queue: Heap  # Arrivals, and the wake-ups of traders who react to the price.
    now: float
    acting: int  # Whom an error is blamed on.

    transit: Transit
    refusals: Matrix  # Groups × reasons.
    passes: Ints  # For each group, the wake-ups that led to no order.

    # No price can have moved further than the odometer has, so a watcher is only asked again
    # when the odometer has used up their slack.
    watchers: Heap
    odometer: float
    last_prices: Floats

    @compiled
    def open(self, first: int, stop: int, fresh_beliefs: bool) -> None:
        """Get these traders ready for a market."""
        curve, world = self.venue.curve, self.world
        for number in range(first, stop):
            self.acting = number
            trader = view(Trader, self.traders[number])
            trader.paid = 0.0
            if fresh_beliefs:
                copy(world.prior, trader.belief)
                trader.believer.start(world)
            trader.schedule.start(world)
            trader.strategy.start(trader, curve)
            trader.schedule.repeats = 0
            if trader.reacts:
                self.watch(trader)
            else:
                self.calendar.upcoming[number] = trader.schedule.next_wake(
                    trader.schedule.enter, world
                )

    @compiled
    def advance(self, until: float, budget: int) -> int:
        """Handle the events due by `until`. Pauses after `budget` of them, or for want of room."""
        calendar, queue = self.calendar, self.queue
        for _ in range(budget):
            if self.is_full():
                break
            time, code = math.inf, 0
            if calendar.cursor < calendar.count:
                time = calendar.times[calendar.cursor]
                code = calendar.numbers[calendar.cursor] << SLOT_BITS | WAKE
                self.look_ahead()
            elif calendar.start <= until and calendar.end < until:
                self.acting = -1
                if not calendar.refill():
                    return CALENDAR_FULL
                continue
            queued = queue.size > 0 and (queue.keys[0], queue.codes[0]) < (time, code)
            if queued:
                time = queue.keys[0]
            if time > until:
                return DONE
            if queued:
                code = queue.pop()
            else:
                calendar.cursor += 1
            self.handle(time, code)
        return PAUSED

    @compiled
    def is_full(self) -> bool:
        return self.venue.tape.is_full() or self.transit.free == 0

    @compiled
    def look_ahead(self) -> None:
        """Fetch the next traders from memory while this one trades: each pointer, then its target."""
        numbers, at = self.calendar.numbers, self.calendar.cursor
        if len(self.traders) > 200 and at + 12 < self.calendar.count:
            prefetch(self.traders.ctypes.data + 8 * numbers[at + 12])
            for line in range(0, 192, 64):
                prefetch(self.traders[numbers[at + 7]] + line)
            next_up = view(Trader, self.traders[numbers[at + 3]])
            prefetch(next_up.wallet.address)
            prefetch(next_up.strategy.address)
            prefetch(next_up.strategy.address + 48)
            for line in range(0, min(128 + 8 * len(next_up.belief), 384), 64):
                prefetch(next_up.believer.address + line)
                prefetch(next_up.address + 128 + line)

    @compiled
    def handle(self, time: float, code: int) -> None:
        """A trader wakes and acts, or their order arrives."""
        self.now, self.acting = time, code >> SLOT_BITS
        curve, slot, most = self.venue.curve, code & WAKE, math.inf
        trader = view(Trader, self.traders[self.acting])
        if slot == WAKE:
            curve.pending = False
            trader.think(curve, self.world, time)
            if trader.latency > 0:
                self.transit.anticipate(trader, curve)
            trader.strategy.act(trader, curve, time)
            if curve.pending:
                curve.tradables.confine(curve)
            if not curve.pending:
                self.passes[trader.group] += 1
            if trader.latency > 0:
                self.transit.recall(trader, curve)
                self.send(trader, time)
        else:
            most = self.transit.deliver(trader, curve, slot)
            if not curve.pending:
                self.refusals[trader.group, POSITION_LIMIT] += 1
        if curve.pending:
            self.submit(trader, time, most)
        if trader.reacts and slot == WAKE:
            self.watch(trader)

    @compiled
    def send(self, trader: Trader, time: float) -> None:
        curve, horizon = self.venue.curve, self.world.horizon
        arrival = snap(time + trader.latency, time, horizon)
        if curve.pending and arrival > horizon:
            self.refusals[trader.group, TOO_LATE] += 1
        elif curve.pending:
            self.queue.push(arrival, trader.number << SLOT_BITS | self.transit.take(trader, curve))
        curve.pending = False

    @compiled
    def submit(self, trader: Trader, time: float, most: float) -> int:
        """Hand the pending order to the venue, and tell the watchers if it fills."""
        verdict = self.venue.execute(trader, time, most)
        if verdict != FILLED:
            self.refusals[trader.group, verdict] += 1
            return verdict
        trader.trades += 1
        if len(self.last_prices):
            self.alert_watchers(time)
        return verdict

    @compiled
    def watch(self, trader: Trader) -> None:
        trader.schedule.mark(self.venue.curve)
        self.watchers.push(self.odometer, trader.number)

    @compiled
    def alert_watchers(self, time: float) -> None:
        curve, move = self.venue.curve, 0.0
        for i in range(curve.outcomes):
            move = max(move, abs(curve.prices[i] - self.last_prices[i]))
            self.last_prices[i] = curve.prices[i]
        self.odometer += move
        while self.watchers.size and self.watchers.keys[0] < self.odometer:
            self.acting = self.watchers.pop()
            trader = view(Trader, self.traders[self.acting])
            slack = trader.schedule.slack(curve)
            if slack > 0:
                self.watchers.push(self.odometer + slack, self.acting)
                continue
            wake = trader.schedule.next_wake(max(time, trader.schedule.enter), self.world)
            if wake < math.inf:
                self.queue.push(wake, self.acting << SLOT_BITS | WAKE)

    @compiled
    def poll(
        self, first: int, stop: int, time: float, cash: Floats, plain: Floats, weighted: Floats
    ) -> None:
        """Bring these traders' beliefs up to `time`. Add them to the sums, if those have entries."""
        for number in range(first, stop):
            self.acting = number
            trader = view(Trader, self.traders[number])
            trader.believer.observe(self.world, time)
            trader.believer.check()
            if trader.is_polled:
                for i in range(len(plain)):
                    plain[i] += trader.belief[i]
                    weighted[i] += trader.belief[i] * cash[number]

    @compiled
    def settle(self, first: int, stop: int, payout: Floats, void: bool, learn: bool) -> None:
        """Pay these traders out. In a void market shares pay nothing, and what they cost comes back."""
        for number in range(first, stop):
            self.acting = number
            trader = view(Trader, self.traders[number])
            trader.settle(payout)
            if void:
                trader.wallet.add(trader.paid)
            if learn:
                trader.believer.settle(self.world)
                trader.strategy.settle(trader, self.world)


def assemble(venue: Venue, world: WorldState, population: Population, wakeups: float) -> EventLoop:
    """A loop with room for these traders, who are expected to wake so many times."""
    count, groups = population.count, population.groups
    # Each window costs a pass over all traders, so it should hold several wake-ups for each.
    target = min(max(4 * count, 4096), max(count, 2**18))
    calendar = Calendar(
        world=world,
        schedules=population.join(lambda group: group.rows["schedule"].addresses),
        upcoming=np.full(count, math.inf),
        target=target,
        width=world.horizon * min(target / max(wakeups, 1), 1),
        end=-1.0,
    )
    calendar.resize(int(min(target, wakeups) * 1.3) + 64)
    has_latency = any(group.spec.latency != 0 for group in groups)
    loop = EventLoop(
        venue=venue,
        world=world,
        traders=population.addresses,
        calendar=calendar,
        queue=Heap(),
        watchers=Heap(),
        transit=Couriers(count, venue.curve) if has_latency else Transit(free=1),
        refusals=np.zeros((len(groups), len(REASONS))),
        passes=np.zeros(len(groups)),
    )
    if watching := sum(group.spec.count for group in groups if group.reacts):
        loop.queue.resize(watching)
        loop.watchers.resize(watching)
        loop.last_prices = venue.curve.prices.copy()
    return loop
