"""The markets from open to settlement: their maker agents and the traders, on SimPy's clock."""

import inspect
import math
import time as wall_clock
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import simpy

from ...market.book.batches import BatchVenue
from ...market.makers.curve import Curve
from ...market.makers.maker import Maker
from ...market.order import CLOSED
from ...market.parts import InputError
from ..maker import Steps
from ..participant import Participant
from ..traders.behaviour import TraderError
from ..traders.groups import Traders
from ..traders.me import me_of
from ..traders.trader import Trader
from .assembly import Assembly
from .clearing import clearing_times, hold_auction
from .clock import BUILT_IN, CLEAR, Clock
from .event_loop import CALENDAR_FULL, DONE, SLOT_BITS, WAKE
from .live_market import LiveMarket

Engine = Literal["compiled", "simpy"]
Progress = Callable[[float], None] | None
_NOTHING = np.empty(0)


class Plan(NamedTuple):
    """How one round is played."""

    number: int
    horizon: float
    engine: Engine | Literal["auction"]
    fresh_beliefs: bool
    is_last: bool


class Round:
    """Call `open`, then `advance` as often as you like."""

    def __init__(self, plan: Plan, markets: Sequence[LiveMarket], assembly: Assembly) -> None:
        self.plan, self.number, self.markets = plan, plan.number, markets
        self.population, self.env = assembly.population, Clock(plan.horizon)
        self.loop, self.states = assembly.loop, assembly.states
        assembly.bring_in(markets)
        self.settlements = [self.env.event() for _ in markets]
        self._unopened = sorted(markets, key=lambda market: market.world.opens)[::-1]
        self._owners: dict[simpy.Process, int | None] = {}
        self._is_in_loop = False
        self._budget, self._resumed = 256, wall_clock.perf_counter()

    def open(self) -> None:
        """Start every process. The makers' go first, so that traders find the markets as they set them."""
        env, calendar = self.env, self.loop.calendar
        for market in self.markets:
            self._for_all(self.loop.begin, market, self.plan.fresh_beliefs)
        self.loop.acting = -1
        for first in range(0, len(calendar.upcoming), 2**19):
            self._call_loop(calendar.wind_up, first, min(first + 2**19, len(calendar.upcoming)))
        self._open_markets()
        if self.plan.engine == "simpy":
            # Started in order, each has its turn at time 0 before the next one starts.
            for schedule in np.flatnonzero(calendar.upcoming < math.inf).tolist():
                env.process(self._built_in_trader(schedule))
        for group in self.population.groups:
            if group.spec.process:
                for index in range(group.spec.count):
                    self.start_process(group.spec, me_of(self, group, index), group.first + index)

    def advance(self, until: float, progress: Progress = None) -> None:
        """Handle every event before `until`. Past the horizon, that plays the round to its end."""
        self._resumed = wall_clock.perf_counter()
        while self._unopened and (opens := self._unopened[-1].world.opens) < until:
            self._play(opens, progress)
            self._open_markets()
        self._play(until, progress)

    def submit(self, trader: Trader, market: LiveMarket, most: float) -> int:
        """Hand the pending order of a user's trader to the venue."""
        self.check_turn()
        if market.is_settled:
            return CLOSED
        if self.loop.full_tape >= 0:
            self._make_room()
        hand_in = self.loop.obey if market.venue.has_book else self.loop.submit
        return hand_in(trader, self.states[market.number], self.env.now, most)

    def counter_of(self, market: LiveMarket) -> Curve:
        """What a user's trader orders from, brought up to the present time."""
        curve = market.curve_at(self.env.now)
        if not market.venue.has_book:
            return curve
        self.check_turn()
        self.loop.show(self.states[market.number], self.env.now)
        market.venue.counter.pending = False
        return market.venue.counter

    def uncross(self, market: LiveMarket) -> None:
        """Let the resting orders, and all who watch, answer a change in the maker's terms."""
        if market.venue.has_book:
            market.venue.show(self.env.now)
            market.venue.uncross(self.env.now)
        state = self.states[market.number]
        if market.venue.has_book or len(state.last_prices):
            self._call_loop(self.loop.alert_all, state, self.env.now)

    def announce_requote(self, market: LiveMarket, loss_bound: float | None) -> None:
        """Tell all who follow the market that the maker has changed its depth or its quote."""
        market.pager.flush()
        market.curve_at(self.env.now)
        market.note_requote(self.env.now, loss_bound)
        market.show_hooks()
        self.uncross(market)

    def settle(self, market: LiveMarket) -> None:
        """Pay everyone out, if the market resolves, and wake the processes that wait for it."""
        self._take_polls(math.nextafter(self.env.now, math.inf))
        market.curve_at(self.env.now)
        if not market.polls:  # Bring the beliefs up to date, as the last poll would have.
            self._catch_up(market)
        if market.book:
            market.book.ladders.empty()
        market.pager.flush()
        resolution, market.closing = market.resolution, market.holdings()
        payout = resolution.paid(len(market.world.prior)) if resolution.settled else _NOTHING
        teaches = resolution.outcome is not None and not self.plan.is_last
        self._for_all(self.loop.settle, market, payout, resolution.void, teaches)
        market.is_settled, self.states[market.number].is_live = True, False
        self.settlements[market.number].succeed()

    def start_process(self, spec: Maker | Traders, handle: Participant, owner: int | None) -> None:
        """Start a user's generator, for the trader of this number or, with None, for a maker."""
        self._owners[self.env.process(self._users_process(spec, handle, owner))] = owner

    def check_turn(self) -> None:
        """Compiled code holds on to the tape and the curve, which must not change under it."""
        if self._is_in_loop:
            raise ValueError("a hook cannot use `me` or `maker`; only a process can")

    def _open_markets(self) -> None:
        """Open those that are due, before anything else happens at this instant."""
        due = []
        while self._unopened and self._unopened[-1].world.opens <= self.env.now:
            due.append(self._unopened.pop())
            due[-1].curve_at(self.env.now)
        self.env.start_at_once((market.maker.run(self, market) for market in due), self._step)
        for market in due:
            state = self.states[market.number]
            state.is_live = True
            self._for_all(self.loop.open, market)
            if self.plan.engine == "auction" or isinstance(market.venue, BatchVenue):
                self.env.process(self._clearer(market))
            if market.polls:
                market.polls.cash = market.cash()

    def _play(self, until: float, progress: Progress) -> None:
        env, loop, groups = self.env, self.loop, self.population.groups
        compiled = self.plan.engine == "compiled" and not all(g.spec.process for g in groups)
        last, steps = min(math.nextafter(until, -math.inf), env.horizon), 0
        while True:
            if compiled:
                self._run_loop(min(env.peek(), last), progress)
            else:
                if loop.queue.size:
                    self._queue_in_simpy()
                if loop.next_poll < last:
                    self._take_polls(min(env.peek(), last))
            if env.peek() > last:
                break
            self._step()
            steps += 1
            if progress and steps % 4096 == 0:
                progress(env.now)
        env.skip_to(min(until, env.horizon))

    def _for_all(self, method: Callable[..., None], market: LiveMarket, *arguments: Any) -> None:
        """Call a method of the loop on a market's traders, in batches that let Ctrl-C through."""
        count, batch = len(market.holders), 1 + 2**20 // len(market.world.prior)
        state = self.states[market.number]
        for first in range(0, count, batch):
            self._call_loop(method, first, min(first + batch, count), state, *arguments)

    def _failure(self, number: int | None, error: Exception, where: str = "") -> InputError:
        """An error in a user's code, blamed on the trader of this number or on a maker."""
        when = f"{where} at time {max(self.env.now, self.loop.now):g}"
        cause = error if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
        if number is None:
            return InputError(f"the maker's process{when}: {cause}")
        return TraderError(f"trader {self.population.name_of(number)}{when}: {cause}")

    def _blame(self, error: Exception) -> InputError:
        """The same, for the position or the schedule that compiled code was at."""
        loop, where = self.loop, ""
        position = loop.acting
        if position < 0:
            starts, schedule = loop.calendar.attention.starts, loop.calendar.scanned
            position = starts[schedule] if len(starts) else schedule
        trader = self.trader_at(position)
        if loop.acting >= 0 and len(self.markets) > 1:
            where = f" in “{self.markets[trader.market].name}”"
        return self._failure(trader.number, error, where)

    def trader_at(self, position: int) -> Trader:
        return Trader.at(int(self.loop.traders[position]), self.population)

    def _step(self) -> None:
        try:
            self.env.step()
        except RuntimeError as error:
            process = self.env.active_process
            if process is None or process not in self._owners:
                raise
            cause = ValueError("it must yield SimPy events, such as env.timeout(1.0)")
            raise self._failure(self._owners[process], cause) from error

    def _run_loop(self, until: float, progress: Progress) -> None:
        """Let the built-in traders run, compiled, up to and including the instant `until`."""
        loop = self.loop
        while (status := self._call_loop(loop.advance, until, self._budget)) != DONE:
            if status == CALENDAR_FULL:
                loop.calendar.resize(2 * len(loop.calendar.times))
            elif loop.is_full():
                self._make_room()
            else:
                # Come back to Python ten times a second, for Ctrl-C and the progress bar.
                pace = min(0.1 / max(wall_clock.perf_counter() - self._resumed, 1e-6), 8)
                self._budget = min(int(self._budget * pace) + 1, 2**18)
            if progress:
                progress(loop.now)
            self._resumed = wall_clock.perf_counter()

    def _call_loop(self, function: Callable[..., Any], *arguments: Any) -> Any:
        self._is_in_loop = True
        try:
            return function(*arguments)
        except Exception as error:
            raise self._blame(error) from error
        finally:
            self._is_in_loop = False

    def _make_room(self) -> None:
        loop = self.loop
        if loop.full_tape >= 0:
            self.markets[loop.full_tape].pager.turn()
            loop.full_tape = -1
        if loop.transit.free == 0:
            loop.transit.add_slots()
            loop.queue.resize(loop.watching + len(loop.transit.flights))

    def _catch_up(self, market: LiveMarket) -> None:
        self._for_all(self.loop.observe, market, self.env.now)

    def _clearer(self, market: LiveMarket) -> Steps:
        batches = market.venue if isinstance(market.venue, BatchVenue) else None
        period = batches.period if batches else math.inf
        for time in clearing_times(market.world.opens, market.world.horizon, period):
            yield self.env.at(time, CLEAR)
            if batches:
                market.curve_at(time)
                batches.clear(time)
                self.uncross(market)
            else:
                self._catch_up(market)
                hold_auction(market, time)

    def _take_polls(self, before: float) -> None:
        """A poll comes after all else at its instant, but for a close."""
        while self.loop.next_poll < before:
            self._call_loop(self.loop.pollster.take_poll, self.loop)

    def _users_process(self, spec: Any, handle: Participant, owner: int | None) -> Steps:
        try:
            process = spec.process(self.env, handle, **(spec.parameters or {}))
            if not inspect.isgenerator(process):
                raise TypeError("its process must be a generator: yield env.timeout(...) to wait")
            yield from process
        except Exception as error:
            raise self._failure(owner, error) from error

    def _built_in_trader(self, schedule: int) -> Steps:
        calendar = self.loop.calendar
        time = float(calendar.upcoming[schedule])
        while time < math.inf:
            code = calendar.attention.position_of(schedule, time) << SLOT_BITS | WAKE
            yield self.env.at(time, BUILT_IN + code)
            self._handle(code)
            self.loop.acting = -1
            time = self._call_loop(calendar.next_wake, schedule, time)

    def _queue_in_simpy(self) -> None:
        """Turn the arrivals and reactions that the last event caused into SimPy events."""
        queue = self.loop.queue
        while queue.size:
            time, code = float(queue.keys[0]), queue.pop()
            event = self.env.at(time, BUILT_IN + code, code)
            event.callbacks.append(lambda event: self._handle(event.value))

    def _handle(self, code: int) -> None:
        if self.loop.is_full():
            self._make_room()
        self._call_loop(self.loop.handle, self.env.now, code)
