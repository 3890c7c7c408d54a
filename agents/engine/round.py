"""One market from open to close: the maker agent and the traders, on SimPy's clock."""

import inspect
import math
import time as wall_clock
from collections.abc import Callable, Generator
from typing import Any, Literal

import numpy as np

from ...market.makers.curve import Curve
from ..exchange import REASONS, Exchange, row_bytes
from ..traders.behaviour import TraderError
from ..traders.me import Me
from ..traders.population import Group, Population
from ..traders.trader import Trader
from ..world.polls import Polls
from ..world.state import WorldState
from .auctioneer import clear
from .clock import BUILT_IN, CLOSE, POLL, Clock
from .event_loop import CALENDAR_FULL, DONE, SLOT_BITS, WAKE, EventLoop
from .queues import Calendar, Heap
from .transit import Couriers, Transit

Engine = Literal["compiled", "simpy"]
Process = Generator[Any, Any, None]
Page = dict[str, np.ndarray]
_FIRST_PAGE_BYTES = 2**21


class Round:
    """Runs one market. `record` is handed the tape page by page, `progress` the time."""

    def __init__(
        self,
        book: Curve,
        world: WorldState,
        population: Population,
        wakeups: float,
        record: Callable[[Page], None],
        page_bytes: int,
        progress: Callable[[float], None] | None = None,
        number: int = 0,
    ) -> None:
        self.number = number
        self.book, self.world, self.population = book, world, population
        self.record, self.progress = record, progress
        population.scene.set([group.rows for group in population.groups], book, world)
        self.env = Clock(world.horizon)
        self.closed = False
        self.survey: Polls | None = None
        self.exchange = Exchange(
            book=book,
            refusals=np.zeros((len(population.groups), len(REASONS))),
            passes=np.zeros(len(population.groups)),
        )
        self._page_limit = max(page_bytes // row_bytes(book.outcomes), 16)
        self._rows_expected = int(wakeups + 5 * wakeups**0.5) + 64
        self._new_page(1 + _FIRST_PAGE_BYTES // row_bytes(book.outcomes))
        self.crowd = _assemble(self.exchange, world, population, wakeups)
        self._budget, self._resumed = 256, wall_clock.perf_counter()

    def run(self, engine: Engine | Literal["auction"], fresh_beliefs: bool = True) -> None:
        """Open, trade until the horizon, close."""
        env, queue, groups = self.env, self.crowd.queue, self.population.groups
        self.for_all(self.crowd.open, fresh_beliefs)
        env.process(self._maker(engine == "auction"))
        if self.survey:
            env.process(self._pollster(self.survey))
        if engine == "simpy":
            # Started in order, each has its turn at time 0 before the next one starts.
            for number in np.flatnonzero(self.crowd.calendar.upcoming < math.inf).tolist():
                env.process(self._built_in_trader(number))
        scripted = {
            env.process(self._scripted_trader(group, index)): group.first + index
            for group in groups
            if group.spec.process
            for index in range(group.spec.count)
        }
        compiled = engine == "compiled" and not all(group.spec.process for group in groups)
        steps = 0
        while not self.closed:
            if compiled:
                self._advance(env.peek())
            elif queue.size:
                self._queue_in_simpy()
            try:
                env.step()
            except RuntimeError as error:
                if env.active_process is None or env.active_process not in scripted:
                    raise
                cause = ValueError("it must yield SimPy events, such as env.timeout(1.0)")
                raise self._failure(scripted[env.active_process], cause) from error
            steps += 1
            if self.progress and steps % 4096 == 0:
                self.progress(env.now)

    def submit(self, trader: Trader) -> int:
        """Hand a scripted trader's pending order to the maker."""
        if self.closed:
            raise ValueError("its market has closed")
        if self.exchange.rows == len(self.exchange.times):
            self._make_room()
        return self.crowd.submit(trader, self.env.now, math.inf)

    def for_all(self, method: Callable[..., None], *arguments: Any) -> None:
        """Call a method of the crowd on all traders, in batches that let Ctrl-C through."""
        count, batch = self.population.count, 1 + 2**20 // self.book.outcomes
        for first in range(0, count, batch):
            self._blaming(method, first, min(first + batch, count), *arguments)

    def _maker(self, auction: bool) -> Process:
        """The maker agent. Orders reach it through the exchange; the close is its own event."""
        horizon = self.world.horizon
        if auction:
            yield self.env.at(horizon)
            self._catch_up()
            self.record(clear(self.population, self.book, horizon))
        yield self.env.at(horizon, CLOSE)
        if not self.survey:  # Bring the beliefs up to date, as its last poll would have.
            self._catch_up()
        self.record(self.exchange.page())
        self.closed = True

    def _catch_up(self) -> None:
        self.for_all(self.crowd.poll, self.env.now, *np.empty((3, 0)))

    def _pollster(self, survey: Polls) -> Process:
        for row in np.argsort(survey.times, kind="stable").tolist():
            yield self.env.at(float(survey.times[row]), POLL)
            self.for_all(
                self.crowd.poll,
                self.env.now,
                survey.cash,
                survey.beliefs[row],
                survey.weighted[row],
            )
            survey.note(row, self.book.prices, self.world)

    def _advance(self, until: float) -> None:
        """Let the built-in traders run, compiled, up to and including the instant `until`."""
        crowd = self.crowd
        while (status := self._blaming(crowd.advance, until, self._budget)) != DONE:
            if status == CALENDAR_FULL:
                crowd.calendar.resize(2 * len(crowd.calendar.times))
            elif crowd.is_full():
                self._make_room()
            else:
                # Come back to Python ten times a second, for Ctrl-C and the progress bar.
                pace = min(0.1 / max(wall_clock.perf_counter() - self._resumed, 1e-6), 8)
                self._budget = min(int(self._budget * pace) + 1, 2**18)
            if self.progress:
                self.progress(crowd.now)
            self._resumed = wall_clock.perf_counter()

    def _built_in_trader(self, number: int) -> Process:
        trader, time = (
            Trader.at(int(self.crowd.traders[number]), self.population),
            self.crowd.calendar.upcoming[number],
        )
        code = number << SLOT_BITS | WAKE
        while time < math.inf:
            yield self.env.at(float(time), BUILT_IN + code)
            self._handle(code)
            self.crowd.acting = number
            time = self._blaming(trader.schedule.next_wake, time, self.world)

    def _queue_in_simpy(self) -> None:
        """Turn the arrivals and reactions that the last event caused into SimPy events."""
        queue = self.crowd.queue
        while queue.size:
            time, code = float(queue.keys[0]), queue.pop()
            event = self.env.at(time, BUILT_IN + code, code)
            event.callbacks.append(lambda event: self._handle(event.value))

    def _handle(self, code: int) -> None:
        if self.crowd.is_full():
            self._make_room()
        self._blaming(self.crowd.handle, self.env.now, code)

    def _scripted_trader(self, group: Group, index: int) -> Process:
        spec = group.spec
        try:
            process: Any = spec.process and spec.process(
                self.env, Me(self, group, index), **spec.parameters
            )
            if not inspect.isgenerator(process):
                raise TypeError("its process must be a generator: yield env.timeout(...) to wait")
            yield from process
        except Exception as error:
            raise self._failure(group.first + index, error) from error

    def _make_room(self) -> None:
        exchange = self.exchange
        if exchange.rows == len(exchange.times):
            self.record(exchange.page())
            self._new_page(4 * exchange.rows)
        if self.crowd.transit.free == 0:
            self.crowd.transit.add_slots()
            self.crowd.queue.resize(len(self.crowd.watchers.keys) + len(self.crowd.transit.flights))

    def _new_page(self, most: int) -> None:
        """Pages start small and grow, as wake-ups need not lead to trades."""
        rows = min(most, self._page_limit, self._rows_expected if self._rows_expected > 0 else most)
        self._rows_expected -= rows
        self.exchange.new_page(rows)

    def _blaming(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            acting = self.crowd.acting
            raise self._failure(
                acting if acting >= 0 else self.crowd.calendar.scanned, error
            ) from error

    def _failure(self, number: int, error: Exception) -> TraderError:
        time = max(self.env.now, self.crowd.now)
        cause = error if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
        return TraderError(f"trader {self.population.name_of(number)} at time {time:g}: {cause}")


def _assemble(
    exchange: Exchange, world: WorldState, population: Population, wakeups: float
) -> EventLoop:
    count = population.count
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
    queue, watchers = Heap(), Heap()
    has_latency = any(group.spec.latency != 0 for group in population.groups)
    crowd = EventLoop(
        exchange=exchange,
        world=world,
        traders=population.addresses,
        calendar=calendar,
        queue=queue,
        watchers=watchers,
        transit=Couriers(count, exchange.book) if has_latency else Transit(free=1),
    )
    if watching := sum(group.spec.count for group in population.groups if group.reacts):
        queue.resize(watching)
        watchers.resize(watching)
        crowd.last_prices = exchange.book.prices.copy()
    return crowd
