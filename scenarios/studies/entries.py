"""The entries of `[[markets]]` as a study sees them. A lone `[market]` is one entry."""

import math
from typing import NamedTuple

from ...market import Maker
from ...market.makers.matching import as_deep
from ...market.native import Floats
from ..scenario import Scenario

SHALLOWEST, DEEPEST = 1e-6, 1e14


class Entry(NamedTuple):
    name: str
    key: str
    """The dotted key of its maker."""
    maker: Maker
    prior: Floats
    openings: int
    """How many markets it opens, over all rounds."""

    def bound(self, liquidity: float) -> float:
        """The most that all its markets can lose at this liquidity."""
        each = as_deep(self.maker, liquidity).loss_bound(self.prior)
        return math.inf if each is None else self.openings * each

    def liquidity_within(self, bound: float) -> float:
        """The most that keeps it within `bound`. Not every bound is in proportion, so it bisects."""
        low, high = SHALLOWEST, DEEPEST
        for _ in range(50):
            middle = math.sqrt(low * high)
            low, high = (middle, high) if self.bound(middle) <= bound else (low, middle)
        return low


def entries_of(scenario: Scenario) -> list[Entry]:
    entries = []
    for place, (name, listing) in enumerate({x.entry: x for x in scenario.listings}.items()):
        market = listing.market
        step = name if market.name and not {".", "="} & {*name} else place
        key = f"markets.{step}.maker" if scenario.markets else "maker"
        openings = (market.count or 1) * scenario.rounds
        entries.append(Entry(name, key, listing.maker, market.opening, openings))
    return entries
