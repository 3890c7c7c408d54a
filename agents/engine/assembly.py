"""Lays a round's markets and traders out for the event loop."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...market.heap import Heap
from ...market.order import REASONS
from ...market.venue import Venue
from ..traders.distributions import Distribution
from ..traders.population import Cohort, Group, Population, joined
from .attention import Attention, Divided
from .book_loop import BookLoop
from .event_loop import EventLoop, MarketState
from .live_market import LiveMarket
from .pollster import Agenda
from .queues import Calendar
from .transit import Couriers, Transit

_UNDIVIDED, _NO_WATCHERS = Attention(), Heap()
Spans = Sequence[tuple[float, float]]
"""When each market opens and closes."""


class Assembly:
    """A loop with room for these traders, who are expected to wake so many times."""

    def __init__(
        self,
        venues: Sequence[Venue],
        spans: Spans,
        population: Population,
        wakeups: float,
        round_: int,
    ) -> None:
        self.population, groups = population, population.groups
        self.states = list(map(_state_of, venues, population.cohorts))
        has_latency = any(group.spec.latency != 0 for group in groups)
        self.loop = (BookLoop if venues[0].has_book else EventLoop)(
            markets=[state.address for state in self.states],
            traders=population.addresses,
            calendar=_calendar(spans, population, wakeups, round_),
            queue=Heap(),
            transit=_couriers(venues, population) if has_latency else Transit(free=1),
            full_tape=-1,
            next_poll=math.inf,
            refusals=np.zeros((len(groups), len(REASONS))),
            passes=np.zeros(len(groups)),
            watching=sum(g.followed.size * (g.reacts + g.watches_fills) for g in groups),
        )
        if self.loop.watching:
            self.loop.queue.resize(self.loop.watching)

    def bring_in(self, markets: Sequence[LiveMarket]) -> None:
        """Give the loop the markets' worlds and polls, which each replicate draws anew."""
        worlds = [market.world for market in markets]
        for group in self.population.groups:
            if group.timetable:
                group.timetable.setup.scene.set(None, *worlds)
        seen = np.array([world.address for world in worlds])
        self.loop.calendar.worlds = seen[self.population.join(_last)] if len(worlds) > 1 else seen
        for state, market in zip(self.states, markets, strict=True):
            state.world = market.world
            if market.polls:
                state.polls = market.polls
        if any(market.polls for market in markets):
            agenda = self.loop.pollster = Agenda(markets, self.population.groups)
            self.loop.next_poll = agenda.times[0]


def _last(group: Group) -> Any:
    """For each of its schedules, the market at whose close it stops."""
    return group.timetable.markets if group.timetable else group.followed.ravel()


def _state_of(venue: Venue, cohorts: Sequence[Cohort]) -> MarketState:
    positions = []
    for cohort in cohorts:
        first = cohort.group.first_position
        if isinstance(places := cohort.places, slice):
            stop = first + cohort.group.followed.size
            positions.append(np.arange(first + places.start, stop, places.step))
        else:
            positions.append(first + places)
    state = MarketState(venue=venue, positions=joined(positions), watchers=_NO_WATCHERS)
    if watching := sum(len(cohort.rows) for cohort in cohorts if cohort.group.reacts):
        state.watchers, state.last_prices = Heap(), venue.curve.prices.copy()
        state.watchers.resize(watching)
    return state


def _calendar(spans: Spans, population: Population, wakeups: float, round_: int) -> Calendar:
    def schedules(group: Group) -> Any:
        if group.timetable:
            return group.timetable.rows.addresses
        return group.by_position(lambda cohort: cohort.timetable.rows.addresses)

    addresses = population.join(schedules)
    count, horizon = len(addresses), max(closes for _, closes in spans)
    # Each window costs a pass over all schedules, so it should hold several wake-ups for each.
    target = min(max(4 * count, 4096), max(count, 2**18))
    is_divided = any(group.timetable for group in population.groups)
    calendar = Calendar(
        horizon=horizon,
        schedules=addresses,
        attention=_divided(spans, population, round_) if is_divided else _UNDIVIDED,
        upcoming=np.full(count, math.inf),
        target=target,
        width=horizon * min(target / max(wakeups, 1), 1),
        end=-1.0,
    )
    calendar.resize(int(min(target, wakeups) * 1.3) + 64)
    return calendar


def _divided(spans: Spans, population: Population, round_: int) -> Divided:
    def served(group: Group) -> Any:
        if group.timetable:
            return np.full(group.spec.count, group.each)
        return np.ones(group.followed.size, int)

    starts = np.append(0, population.join(served).cumsum())
    states, (opens, closes) = np.empty(len(starts) - 1, np.int64), np.transpose(spans)
    for group in population.groups:
        own = states[group.first_schedule : group.next_numbers()[-1]]
        population.draws.seed((*group.setup.stream, "attention", round_), own)
    markets = population.join(lambda group: group.followed.ravel())
    return Divided(starts=starts, states=states, markets=markets, opens=opens, closes=closes)


def _couriers(venues: Sequence[Venue], population: Population) -> Couriers:
    if any(isinstance(g.spec.price_limit, Distribution) for g in population.groups):
        population.draws.can_redraw = False
    return Couriers(
        population.by_position(lambda cohort: len(cohort.setup.outcomes)),
        population.by_position(lambda c: c.setup.number(c.group.spec, "price_limit"), float),
        max(len(venue.counter.book.entries) for venue in venues),
    )
