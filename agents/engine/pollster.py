"""Takes the polls of all a round's markets, in the order of time."""

import math
from collections.abc import Sequence

import numpy as np

from ...market.native import Floats, Ints, compiled, view
from ..traders.population import Group, joined
from .event_loop import EventLoop, MarketState, Pollster
from .live_market import LiveMarket

_ROW_BITS = 32


class Agenda(Pollster):
    times: Floats
    codes: Ints  # Each poll's market, then its row there.
    taken: int
    polled: Ints  # For each group, whether a poll counts it.

    def __init__(self, markets: Sequence[LiveMarket], groups: Sequence[Group]) -> None:
        own = {market.number: market.polls.times for market in markets if market.polls}
        times = joined(list(own.values()))
        codes = joined([np.arange(len(own[k])) + (k << _ROW_BITS) for k in own])
        order, polled = times.argsort(kind="stable"), [group.is_polled for group in groups]
        super().__init__(times=times[order], codes=codes[order], polled=polled)

    @compiled
    def take_poll(self, loop: EventLoop) -> int:
        loop.now, code = loop.next_poll, self.codes[self.taken]
        market, row = view(MarketState, loop.markets[code >> _ROW_BITS]), code % 2**_ROW_BITS
        polls, curve = market.polls, market.venue.curve
        loop.observe(0, len(market.positions), market, loop.now)
        for k in range(len(market.positions)):
            trader = loop.turn_to(market.positions[k])
            if self.polled[trader.group]:
                polls.add(row, k, trader.belief)
        if curve.catch_up_slot:
            curve.catch_up(market.world.age(loop.now))
        polls.note(row, curve.prices, market.world)
        self.taken += 1
        loop.next_poll = self.times[self.taken] if self.taken < len(self.times) else math.inf
        return len(market.positions)
