"""One market from open to settlement: the maker agent and the traders, on SimPy's clock."""

import inspect
import math
import time as wall_clock
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
import simpy

from ...market.makers.maker import Maker
from ...market.native import Floats, Matrix
from ...market.order import CLOSED
from ...market.parts import InputError
from ...market.question import Resolution
from ..maker import MakerAgent, Process
from ..participant import Participant
from ..traders.behaviour import TraderError
from ..traders.me import Me
from ..traders.population import Population, Traders
from ..traders.trader import Trader
from ..world.polls import Polls
from ..world.state import WorldState
from .auctioneer import clear
from .clock import BUILT_IN, POLL, Clock
from .event_loop import CALENDAR_FULL, DONE, SLOT_BITS, WAKE, assemble
from .pager import Pager

Engine = Literal["compiled", "simpy"]


class Plan(NamedTuple):
    """How one round is played."""

    number: int
    stream: tuple[int, int]  # The seed and the replicate.
    engine: Engine | Literal["auction"]
    wakeups: float  # Roughly how many to expect.
    resolution: Resolution
    fresh_beliefs: bool
    is_last: bool


class Holdings(NamedTuple):
    """Every trader's position."""

    shares: Matrix
    paid: Floats


class Round:
    """Call `open`, then `advance` as often as you like."""

    def __init__(
        self,
        plan: Plan,
        maker: MakerAgent,
        world: WorldState,
        population: Population,
        pager: Pager,
        polls: Polls | None,
        note_requote: Callable[[float, float | None], None],
    ) -> None:
        self.plan, self.maker, self.world, self.population = plan, maker, world, population
        self.number, self.stream, self.resolution = plan.number, plan.stream, plan.resolution
        self.venue, self.pager, self.polls = maker.venue, pager, polls
        self.env = Clock(world.horizon)
        self.settlement = self.env.event()
        self.loop = assemble(self.venue, world, population, plan.wakeups)
        self._closing: Holdings | None = None
        self._note_requote = note_requote
        self._owners: dict[simpy.Process, int | None] = {}
        self.is_settled = self._is_in_loop = False
        self._budget, self._resumed = 256, wall_clock.perf_counter()
        self._show_hooks_the_market()

    def open(self) -> None:
        """Start every process. The maker's goes first, so that traders find the market as it set it."""
        env, groups = self.env, self.population.groups
        env.process(self.maker.run(self))
        while env.has_process_to_start():
            self._step()
        self.for_all(self.loop.open, self.plan.fresh_beliefs)
        if self.polls:
            env.process(self._pollster(self.polls))
        if self.plan.engine == "auction":
            env.process(self._auctioneer())
        if self.plan.engine == "simpy":
            # Started in order, each has its turn at time 0 before the next one starts.
            for number in np.flatnonzero(self.loop.calendar.upcoming < math.inf).tolist():
                env.process(self._built_in_trader(number))
        for group in groups:
            if group.spec.process:
                for index in range(group.spec.count):
                    self.start_process(group.spec, Me(self, group, index), group.first + index)

    def advance(self, until: float, progress: Callable[[float], None] | None = None) -> None:
        """Handle every event before `until`. Past the horizon, that plays the round to its end."""
        env, loop, groups = self.env, self.loop, self.population.groups
        compiled = self.plan.engine == "compiled" and not all(g.spec.process for g in groups)
        last, steps = min(math.nextafter(until, -math.inf), env.horizon), 0
        self._resumed = wall_clock.perf_counter()
        while True:
            if compiled:
                self._run_loop(min(env.peek(), last), progress)
            elif loop.queue.size:
                self._queue_in_simpy()
            if env.peek() > last:
                break
            self._step()
            steps += 1
            if progress and steps % 4096 == 0:
                progress(env.now)
        env.skip_to(min(until, env.horizon))

    def submit(self, trader: Trader, most: float) -> int:
        """Hand the pending order of a user's trader to the venue."""
        self.check_turn()
        if self.is_settled:
            return CLOSED
        self.pager.turn_if_full()
        return self.loop.submit(trader, self.env.now, most)

    def announce_requote(self, loss_bound: float | None) -> None:
        """Tell all who follow the market that the maker has changed its depth or its quote."""
        self.pager.flush()
        self._note_requote(self.env.now, loss_bound)
        self._show_hooks_the_market()
        if len(self.loop.last_prices):
            self._call_loop(self.loop.alert_watchers, self.env.now)

    def settle(self) -> None:
        """Pay everyone out, if the market resolves, and wake the processes that wait for it."""
        if not self.polls:  # Bring the beliefs up to date, as the last poll would have.
            self._catch_up()
        self.pager.flush()
        if self.resolution.settled:
            self._closing, payout = self.holdings(), self.resolution.paid(len(self.world.prior))
            teaches = self.resolution.outcome is not None and not self.plan.is_last
            self.for_all(self.loop.settle, payout, self.resolution.void, teaches)
        self.is_settled = True
        self.settlement.succeed()

    def holdings(self) -> Holdings:
        """The positions now or, once they have been paid out, as they were at the close."""
        if self._closing:
            return self._closing
        shares = self.population.column("shares").reshape(-1, len(self.world.prior))
        return Holdings(shares, self.population.column("paid"))

    def start_process(self, spec: Maker | Traders, handle: Participant, owner: int | None) -> None:
        """Start a user's generator, for the trader of this number or, with None, for the maker."""
        self._owners[self.env.process(self._users_process(spec, handle, owner))] = owner

    def check_turn(self) -> None:
        """Compiled code holds on to the tape and the curve, which must not change under it."""
        if self._is_in_loop:
            raise ValueError("a hook cannot use `me` or `maker`; only a process can")

    def for_all(self, method: Callable[..., None], *arguments: Any) -> None:
        """Call a method of the loop on all traders, in batches that let Ctrl-C through."""
        count, batch = self.population.count, 1 + 2**20 // len(self.world.prior)
        for first in range(0, count, batch):
            self._call_loop(method, first, min(first + batch, count), *arguments)

    def _failure(self, number: int | None, error: Exception) -> InputError:
        """An error in a user's code, blamed on the trader of this number or on the maker."""
        time = max(self.env.now, self.loop.now)
        cause = error if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
        if number is None:
            return InputError(f"the maker's process at time {time:g}: {cause}")
        return TraderError(f"trader {self.population.name_of(number)} at time {time:g}: {cause}")

    def _show_hooks_the_market(self) -> None:
        rows = [group.rows for group in self.population.groups]
        self.population.scene.set(rows, self.venue.curve, self.world)

    def _step(self) -> None:
        try:
            self.env.step()
        except RuntimeError as error:
            process = self.env.active_process
            if process is None or process not in self._owners:
                raise
            cause = ValueError("it must yield SimPy events, such as env.timeout(1.0)")
            raise self._failure(self._owners[process], cause) from error

    def _run_loop(self, until: float, progress: Callable[[float], None] | None) -> None:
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
            acting = self.loop.acting
            raise self._failure(
                acting if acting >= 0 else self.loop.calendar.scanned, error
            ) from error
        finally:
            self._is_in_loop = False

    def _make_room(self) -> None:
        self.pager.turn_if_full()
        loop = self.loop
        if loop.transit.free == 0:
            loop.transit.add_slots()
            loop.queue.resize(len(loop.watchers.keys) + len(loop.transit.flights))

    def _catch_up(self) -> None:
        self.for_all(self.loop.poll, self.env.now, *np.empty((3, 0)))

    def _auctioneer(self) -> Process:
        yield self.env.at(self.env.horizon)
        self._catch_up()
        self.pager.record(clear(self.population, self.venue.curve, self.env.now))

    def _pollster(self, polls: Polls) -> Process:
        for row in np.argsort(polls.times, kind="stable").tolist():
            yield self.env.at(float(polls.times[row]), POLL)
            sums = polls.beliefs[row], polls.weighted[row]
            self.for_all(self.loop.poll, self.env.now, polls.cash, *sums)
            polls.note(row, self.venue.curve.prices, self.world)

    def _users_process(self, spec: Any, handle: Participant, owner: int | None) -> Process:
        try:
            process = spec.process(self.env, handle, **(spec.parameters or {}))
            if not inspect.isgenerator(process):
                raise TypeError("its process must be a generator: yield env.timeout(...) to wait")
            yield from process
        except Exception as error:
            raise self._failure(owner, error) from error

    def _built_in_trader(self, number: int) -> Process:
        trader = Trader.at(int(self.loop.traders[number]), self.population)
        time, code = self.loop.calendar.upcoming[number], number << SLOT_BITS | WAKE
        while time < math.inf:
            yield self.env.at(float(time), BUILT_IN + code)
            self._handle(code)
            self.loop.acting = number
            time = self._call_loop(trader.schedule.next_wake, time, self.world)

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
