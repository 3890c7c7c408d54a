"""Markets that clear at set times: a book in batches, or an auction, which is one batch."""

import math
from collections.abc import Iterator

import numpy as np

from ...market.auction import OnePrice, clearing_trades
from ...market.equilibrium import Demands
from ..traders.investors import Investor
from .live_market import LiveMarket


def clearing_times(opens: float, closes: float, period: float) -> Iterator[float]:
    """Each multiple of the period in a market's life, and its close."""
    count = math.floor(opens / period * (1 + 1e-11)) + 1
    while count * period < closes * (1 - 1e-11):
        yield count * period
        count += 1
    yield closes


def hold_auction(market: LiveMarket, time: float) -> None:
    """Every trader hands in their whole demand, and buys from the venue at the prices that clear."""
    bidders = [(c.group.spec.strategy, c.rows) for c in market.cohorts if len(c.rows)]
    investors = [(strategy, rows) for strategy, rows in bidders if isinstance(strategy, Investor)]
    if not investors:
        return
    venue, idle_maker = market.venue, market.venue.curve
    tastes = np.hstack([strategy.tastes(rows) for strategy, rows in investors])
    demands = Demands(market.column("belief"), market.cash(), *tastes)
    idle_maker.prices[:], bundles = clearing_trades(demands, idle_maker.prices)
    traded = bundles.max(axis=1) > 0
    buyers = np.concatenate([rows.addresses for _, rows in investors])[traded]
    counter, bundles = OnePrice(idle_maker.prices, idle_maker.dual), bundles[traded]
    venue.stand(counter)
    served = 0
    while (served := counter.serve(venue, buyers, bundles, served, time)) < len(buyers):
        market.pager.turn()
    venue.stand(idle_maker)
    for strategy, rows in investors:
        rows["trades"] += traded[rows["number"]]
        strategy.note_auction(rows, counter.prices)
