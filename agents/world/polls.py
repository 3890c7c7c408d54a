"""Polls during a market: the price beside the truth, the pooled evidence and the traders' beliefs."""

from functools import lru_cache

import numpy as np

from ...market.native import Floats, Matrix, Struct, compiled
from ...market.simplex import copy, count_until
from .state import WorldState

MAX_NUMBERS = 2_000_000


class Polls(Struct):
    """A row for each poll. The first `regular` are evenly spaced; the rest are at news."""

    times: Floats
    prices: Matrix
    underlying: Matrix  # The truth of the moment.
    clues: Matrix  # Each outcome's log-likelihood from all clues so far.
    pooled: Matrix  # The belief of a Bayesian who has seen every signal.
    unaware: Matrix  # The same, but for news that breaks at that very moment.
    beliefs: Matrix  # The sum over traders.
    weighted: Matrix  # The same, each times their `cash`.
    cash: Floats  # As the market opens.

    def __init__(self, world: WorldState, polls: int) -> None:
        most = MAX_NUMBERS // len(world.prior)
        times = _evenly(world.opens, world.horizon, min(polls, most), with_open=polls > 1).copy()
        self.regular = len(times)
        if len(news := world.news_times):
            times = np.append(times, np.unique(news[news >= world.opens])[:most])
        tables = np.zeros((7, len(times), len(world.prior)))
        names = ("prices", "underlying", "clues", "pooled", "unaware", "beliefs", "weighted")
        super().__init__(times=times, **dict(zip(names, tables, strict=True)))

    @compiled
    def add(self, row: int, follower: int, belief: Floats) -> None:
        for i in range(len(belief)):
            self.beliefs[row, i] += belief[i]
            self.weighted[row, i] += belief[i] * self.cash[follower]

    @compiled
    def note(self, row: int, prices: Floats, world: WorldState) -> None:
        """Fill in a row, once the traders have been polled and so have drawn their signals."""
        time = self.times[row]
        copy(prices, self.prices[row])
        copy(world.truths[world.moment(time)], self.underlying[row])
        items, outcomes = count_until(world.news_times, time), len(prices)
        for i in range(outcomes):
            self.clues[row, i] = world.pooled[outcomes + i] + world.public[items, outcomes + i]
        world.posterior(world.pooled, items, time, self.pooled[row])
        earlier = count_until(world.news_times, np.nextafter(time, -1.0))
        world.posterior(world.pooled, earlier, time, self.unaware[row])


@lru_cache(64)
def _evenly(opens: float, closes: float, steps: int, with_open: bool) -> Floats:
    return np.linspace(opens, closes, steps + 1)[not with_open :]
