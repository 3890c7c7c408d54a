"""The built-in traders' events, in compiled code. Both speeds of the engine call these."""

import math

from ...market.heap import Heap
from ...market.native import Floats, Ints, Matrix, Struct, compiled, prefetch, view, virtual
from ...market.order import FILLED, POSITION_LIMIT, TOO_LATE
from ...market.simplex import copy
from ...market.venue import Venue
from ..traders.schedules import snap
from ..traders.trader import Trader
from ..world.polls import Polls
from ..world.state import WorldState
from .queues import Calendar
from .transit import Transit

# An event's code is the number of its position, then the slot of an order in flight, ALERT (a
# wake-up on a fill) or WAKE. At one instant, events happen in the order of their codes.
SLOT_BITS = 32
WAKE = 2**SLOT_BITS - 1
ALERT = WAKE - 1
DONE, PAUSED, CALENDAR_FULL = range(3)


class MarketState(Struct):
    """One market, as the loop sees it."""

    venue: Venue
    world: WorldState
    polls: Polls
    is_live: bool  # It has opened, and has not been settled.
    positions: Ints  # The numbers of those in it.
    refused: int

    # No price can have moved further than the odometer has, so a watcher is only asked again
    # when the odometer has used up their slack.
    watchers: Heap
    odometer: float
    last_prices: Floats


class Pollster(Struct):
    @virtual
    def take_poll(self, loop: "EventLoop") -> int:
        """Take the next poll, set the time of the one after, and return how many traders it asked."""
        ...


class EventLoop(Struct):
    markets: Ints  # Addresses.
    traders: Ints  # The address of each position, trader by trader.
    calendar: Calendar
    queue: Heap  # Arrivals, and the wake-ups of traders who react to the price.
    watching: int  # How many positions those traders have.
    now: float
    acting: int  # The position that an error is blamed on.
    full_tape: int  # The market whose page must be turned before any more fills, or −1.

    transit: Transit
    pollster: Pollster
    next_poll: float
    refusals: Matrix  # Groups × reasons.
    passes: Ints  # For each group, the wake-ups that led to no order.

    @virtual
    def open_account(self, position: int, market: MarketState) -> None:
        """With a book, as are the next three; see `BookLoop`."""

    @virtual
    def look_ahead_in_book(self, at: int) -> None: ...

    @virtual
    def show(self, market: MarketState, time: float) -> None: ...

    @virtual
    def obey(self, trader: Trader, market: MarketState, time: float, most: float) -> int: ...

    @compiled
    def begin(self, first: int, stop: int, market: MarketState, fresh_beliefs: bool) -> None:
        """Get these of a market's traders ready for a round."""
        for k in range(first, stop):
            trader = self.turn_to(market.positions[k])
            trader.paid, trader.trades = 0.0, 0
            if fresh_beliefs:
                copy(market.world.prior, trader.belief)
                trader.believer.start(market.world)

    @compiled
    def open(self, first: int, stop: int, market: MarketState) -> None:
        """Let these of its traders look around as a market opens."""
        for k in range(first, stop):
            trader = self.turn_to(market.positions[k])
            if market.venue.has_book:
                self.open_account(market.positions[k], market)
            trader.strategy.start(trader, market.venue.counter)
            if trader.stake:
                trader.stake.open()
            if trader.reacts:
                self.watch(market.positions[k], market)

    @compiled
    def turn_to(self, position: int) -> Trader:
        self.acting = position
        return view(Trader, self.traders[position])

    @compiled
    def advance(self, until: float, budget: int) -> int:
        """Handle the events due by `until`, and take the polls due before it.

        It pauses after `budget` traders' turns, or for want of room.
        """
        calendar, queue = self.calendar, self.queue
        while budget > 0 and not self.is_full():
            budget -= 1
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
            if time > min(until, self.next_poll):
                if self.next_poll >= until:
                    return DONE
                budget -= self.pollster.take_poll(self)
                continue
            if queued:
                code = queue.pop()
            else:
                calendar.cursor += 1
            self.handle(time, code)
        return PAUSED

    @compiled
    def is_full(self) -> bool:
        return self.full_tape >= 0 or self.transit.free == 0

    @compiled
    def look_ahead(self) -> None:
        """Fetch the next traders from memory while this one trades: each pointer, then its target."""
        numbers, at = self.calendar.numbers, self.calendar.cursor
        if len(self.traders) > 200 and at + 14 < self.calendar.count:
            prefetch(self.traders.ctypes.data + 8 * numbers[at + 14])
            for line in range(0, 192, 64):
                prefetch(self.traders[numbers[at + 9]] + line)
            next_up = view(Trader, self.traders[numbers[at + 3]])
            prefetch(next_up.wallet.address)
            if next_up.account:
                self.look_ahead_in_book(at)
            prefetch(next_up.strategy.address)
            prefetch(next_up.strategy.address + 48)
            for line in range(0, min(128 + 8 * len(next_up.belief), 384), 64):
                prefetch(next_up.believer.address + line)
                prefetch(next_up.address + 128 + line)

    @compiled
    def handle(self, time: float, code: int) -> None:
        """A trader wakes and acts, or their order arrives."""
        self.now, position, slot, most = time, code >> SLOT_BITS, code & WAKE, math.inf
        trader = self.turn_to(position)
        market = view(MarketState, self.markets[trader.market])
        if not market.is_live:
            return
        venue, curve = market.venue, market.venue.counter
        if venue.curve.catch_up_slot:
            venue.curve.catch_up(market.world.age(time))
        if venue.has_book:
            self.show(market, time)
        if slot == ALERT:
            trader.account.is_alerted = False
            if time > trader.schedule.leave:
                return
        if slot >= ALERT:
            curve.pending = False
            trader.think(curve, market.world, time)
            if trader.latency > 0:
                self.transit.anticipate(position, trader, curve)
            trader.strategy.act(trader, curve, time)
            if curve.pending:
                curve.tradables.confine(curve)
            if not (curve.pending or curve.book.entries[0]):
                self.passes[trader.group] += 1
            if trader.latency > 0:
                self.transit.recall(position, trader, curve)
                self.send(position, market, time)
        else:
            most = self.transit.deliver(position, trader, curve, slot)
            if curve.size == 0 and not curve.book.is_blank():
                curve.pending = False
            elif not curve.pending:
                self.refuse(trader, market, POSITION_LIMIT)
        if venue.has_book:
            self.obey(trader, market, time, most)
        elif curve.pending:
            self.submit(trader, market, time, most)
        if trader.stake and (slot < ALERT or trader.latency == 0):
            trader.stake.note(trader, trader.belief, curve.prices)
        if trader.reacts and slot == WAKE:
            self.watch(position, market)

    @compiled
    def send(self, position: int, market: MarketState, time: float) -> None:
        trader, curve, horizon = self.turn_to(position), market.venue.counter, market.world.horizon
        arrival = snap(time + trader.latency, time, horizon)
        if (curve.pending or curve.book.entries[0]) and arrival > horizon:
            self.refuse(trader, market, TOO_LATE)
        elif (curve.pending or not curve.book.is_blank()) and arrival <= horizon:
            slot = self.transit.take(position, trader, curve)
            self.queue.push(arrival, position << SLOT_BITS | slot)
        curve.pending = False
        curve.book.wipe()

    @compiled
    def submit(self, trader: Trader, market: MarketState, time: float, most: float) -> int:
        """Hand the pending order to the venue, and tell the watchers if it fills."""
        verdict = market.venue.execute(trader, time, most)
        if verdict != FILLED:
            self.refuse(trader, market, verdict)
            return verdict
        trader.trades += 1
        if not market.venue.has_book and market.venue.tape.is_full():  # A book turns its own.
            self.full_tape = trader.market
        if len(market.last_prices):
            self.alert_watchers(market, time)
        return verdict

    @compiled
    def alert_all(self, market: MarketState, time: float) -> None:
        self.alert_owners(market, time)
        if len(market.last_prices):
            self.alert_watchers(market, time)

    @compiled
    def alert_owners(self, market: MarketState, time: float) -> None:
        """Wake those who watch their resting orders, and have had one filled."""
        while market.venue.alerted:
            account = view(Trader, market.venue.alerted).account
            market.venue.alerted = account.next_alerted
            self.queue.push(time, account.position << SLOT_BITS | ALERT)

    @compiled
    def refuse(self, trader: Trader, market: MarketState, reason: int) -> None:
        self.refusals[trader.group, reason] += 1
        market.refused += 1

    @compiled
    def watch(self, position: int, market: MarketState) -> None:
        self.turn_to(position).schedule.mark(market.venue.curve)
        market.watchers.push(market.odometer, position)

    @compiled
    def alert_watchers(self, market: MarketState, time: float) -> None:
        curve, watchers, move = market.venue.curve, market.watchers, 0.0
        for i in range(curve.outcomes):
            move = max(move, abs(curve.prices[i] - market.last_prices[i]))
            market.last_prices[i] = curve.prices[i]
        market.odometer += move
        while watchers.size and watchers.keys[0] < market.odometer:
            position = watchers.pop()
            schedule = self.turn_to(position).schedule
            slack = schedule.slack(curve)
            if slack > 0:
                watchers.push(market.odometer + slack, position)
                continue
            wake = schedule.next_wake(max(time, schedule.enter), market.world)
            if wake < math.inf:
                self.queue.push(wake, position << SLOT_BITS | WAKE)

    @compiled
    def observe(self, first: int, stop: int, market: MarketState, time: float) -> None:
        """Bring these traders' beliefs up to `time`."""
        for k in range(first, stop):
            believer = self.turn_to(market.positions[k]).believer
            believer.observe(market.world, time)
            believer.check()

    @compiled
    def settle(
        self, first: int, stop: int, market: MarketState, payout: Floats, void: bool, learn: bool
    ) -> None:
        """Pay these traders out, unless `payout` is empty, as it is if the market never resolves.

        In a void market shares pay nothing, and what they cost comes back.
        """
        for k in range(first, stop):
            trader = self.turn_to(market.positions[k])
            trader.settle(payout)
            if void:
                before = trader.paid
                trader.wallet.add(before)
                trader.paid = 0.0
                if market.venue.withholds:
                    trader.withhold_gains(before)
            if trader.stake:
                trader.stake.close()
            if learn:
                trader.believer.settle(market.world)
                trader.strategy.settle(trader, market.world)
