"""Lays a round's markets and traders out for the event loop."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...market.heap import Heap
from ...market.order import REASONS
from ..randomness import Stream
from ..traders.population import Group, Population, joined
from .attention import Attention, Divided
from .event_loop import EventLoop, MarketState
from .live_market import LiveMarket
from .queues import Calendar
from .transit import Couriers, Transit

_UNDIVIDED, _NO_WATCHERS = Attention(), Heap()


def assemble(
    markets: Sequence[LiveMarket], population: Population, wakeups: float, round_: int
) -> tuple[EventLoop, list[MarketState]]:
    """A loop with room for these traders, who are expected to wake so many times."""
    groups = population.groups
    states = [_state_of(market) for market in markets]
    has_latency = any(group.spec.latency != 0 for group in groups)
    loop = EventLoop(
        markets=[state.address for state in states],
        traders=population.addresses,
        calendar=_calendar(markets, population, wakeups, round_),
        queue=Heap(),
        transit=_couriers(markets, population) if has_latency else Transit(free=1),
        full_tape=-1,
        polled=[group.is_polled for group in groups],
        refusals=np.zeros((len(groups), len(REASONS))),
        passes=np.zeros(len(groups)),
        watching=sum(g.followed.size * (g.reacts + g.watches_fills) for g in groups),
    )
    if loop.watching:
        loop.queue.resize(loop.watching)
    return loop, states


def _state_of(market: LiveMarket) -> MarketState:
    positions = []
    for cohort in market.cohorts:
        first = cohort.group.first_position
        if isinstance(places := cohort.places, slice):
            stop = first + cohort.group.followed.size
            positions.append(np.arange(first + places.start, stop, places.step))
        else:
            positions.append(first + places)
    state = MarketState(
        venue=market.venue, world=market.world, positions=joined(positions), watchers=_NO_WATCHERS
    )
    if watching := sum(len(cohort.rows) for cohort in market.cohorts if cohort.group.reacts):
        state.watchers, state.last_prices = Heap(), market.venue.curve.prices.copy()
        state.watchers.resize(watching)
    return state


def _calendar(
    markets: Sequence[LiveMarket], population: Population, wakeups: float, round_: int
) -> Calendar:
    def schedules(group: Group) -> Any:
        if group.timetable:
            return group.timetable.rows.addresses
        return group.by_position(lambda cohort: cohort.timetable.rows.addresses)

    def last_markets(group: Group) -> Any:
        return group.timetable.markets if group.timetable else group.followed.ravel()

    worlds = [market.world for market in markets]
    for group in population.groups:
        if group.timetable:
            group.timetable.setup.scene.set(None, *worlds)
    addresses, seen = population.join(schedules), np.array([world.address for world in worlds])
    count, horizon = len(addresses), max(world.horizon for world in worlds)
    # Each window costs a pass over all schedules, so it should hold several wake-ups for each.
    target = min(max(4 * count, 4096), max(count, 2**18))
    is_divided = any(group.timetable for group in population.groups)
    calendar = Calendar(
        horizon=horizon,
        schedules=addresses,
        worlds=seen[population.join(last_markets)] if len(worlds) > 1 else seen,
        attention=_divided(markets, population, round_) if is_divided else _UNDIVIDED,
        upcoming=np.full(count, math.inf),
        target=target,
        width=horizon * min(target / max(wakeups, 1), 1),
        end=-1.0,
    )
    calendar.resize(int(min(target, wakeups) * 1.3) + 64)
    return calendar


def _divided(markets: Sequence[LiveMarket], population: Population, round_: int) -> Divided:
    def served(group: Group) -> Any:
        if group.timetable:
            return np.full(group.spec.count, group.each)
        return np.ones(group.followed.size, int)

    def states(group: Group) -> Any:
        states = np.empty(len(served(group)), np.int64)
        Stream.named(*group.setup.stream, "attention", round_).spread(states)
        return states

    return Divided(
        starts=np.append(0, population.join(served).cumsum()),
        states=population.join(states),
        markets=population.join(lambda group: group.followed.ravel()),
        opens=[market.world.opens for market in markets],
        closes=[market.world.horizon for market in markets],
    )


def _couriers(markets: Sequence[LiveMarket], population: Population) -> Couriers:
    return Couriers(
        population.by_position(lambda cohort: len(cohort.setup.outcomes)),
        population.by_position(lambda c: c.setup.number(c.group.spec, "price_limit"), float),
        max(len(market.venue.counter.book.entries) for market in markets),
    )
