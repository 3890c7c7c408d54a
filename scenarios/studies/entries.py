"""The entries of `[[markets]]` as a study sees them. A lone `[market]` is one entry."""

import math
from typing import NamedTuple

from ...market import Maker
from ...market.makers.commons import Commons
from ...market.makers.pooling import BudgetPool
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
    funded: Maker
    """Its maker, with an even share of the scenario's budget as its own if it draws on that."""

    @property
    def sized_by(self) -> str:
        """The key of its maker that sets its loss bound. That key's value is its size."""
        return "budget" if self.maker.budget == "pooled" else self.maker.sized_by

    @property
    def size(self) -> float:
        return getattr(self.funded, self.sized_by) or self.funded.loss_bound(self.prior) or 0.0

    def bound(self, size: float) -> float:
        """The most that all its markets can lose at this size."""
        each = self.maker.model_copy(update={self.sized_by: float(size)}).loss_bound(self.prior)
        return math.inf if each is None else self.openings * each

    def size_within(self, bound: float) -> float:
        """The most that keeps it within `bound`. Not every bound is in proportion, so it bisects."""
        low, high = SHALLOWEST, DEEPEST
        for _ in range(50):
            middle = math.sqrt(low * high)
            low, high = (middle, high) if self.bound(middle) <= bound else (low, middle)
        return low


def entries_of(scenario: Scenario) -> list[Entry]:
    entries, share = [], _even_share(scenario)
    for place, (name, listing) in enumerate({x.entry: x for x in scenario.listings}.items()):
        market = listing.market
        step = name if market.name and not {".", "="} & {*name} else place
        key = f"markets.{step}.maker" if scenario.markets else "maker"
        openings = (market.count or 1) * scenario.rounds
        funded = maker = listing.maker
        if maker.draws_on(scenario.budget):
            funded = maker.model_copy(update={"budget": share})
        entries.append(Entry(name, key, maker, market.opening, openings, funded))
    return entries


def _even_share(scenario: Scenario) -> float | None:
    if not any(listing.maker.draws_on(scenario.budget) for listing in scenario.listings):
        return None
    markets = [(listing.maker, listing.market.opening) for listing in scenario.listings]
    return BudgetPool(Commons(markets, scenario.budget, scenario.rounds)).share
