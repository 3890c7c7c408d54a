"""Beliefs that bend another belief."""

import math
from typing import Annotated, Any

from pydantic import Field, StrictInt

from ...market.makers.curve import Curve
from ...market.native import Floats, compiled
from ...market.simplex import copy, softmax
from ..world.state import WorldState
from .behaviour import Setup
from .beliefs import Belief, Dirichlet
from .distributions import Amount, Fraction, Number, Varying


class Layered(Belief, abstract=True):
    """Hands each hook on to the belief beneath it."""

    base: Belief = Field(default_factory=Dirichlet)
    """What the trader would otherwise believe."""

    def news_lag(self, setup: Setup) -> Any:
        return self.base.news_lag(setup.under("base"))

    @compiled
    def start(self, world: WorldState) -> None:
        copy(world.prior, self.base.opinion)
        self.base.start(world)

    @compiled
    def settle(self, world: WorldState) -> None:
        self.base.settle(world)


class Biased(Layered):
    """Another belief, seen with too much or too little confidence, a taste for longshots or a side."""

    confidence: Amount = 1.0
    """Multiplies the log-odds' distance from the prior: above 1 overconfident, below 1 timid."""
    longshot: Annotated[Any, Varying(0, 0.99)] = 0.0
    """Overweights small chances, by Prelec's w(p) = exp(−(−ln p)^(1 − longshot))."""
    lean: Number = 0.0
    """Log-odds that a partisan adds to their `side`."""
    side: StrictInt | str = 0
    """The outcome that a partisan wishes for, by name or position."""

    _side: int

    def prepare(self, setup: Setup) -> dict[str, Any]:
        return {"_side": setup.outcome(self.side)}

    @compiled
    def observe(self, world: WorldState, time: float) -> None:
        self.base.observe(world, time)
        self.bend(world)

    @compiled
    def update(self, market: Curve, world: WorldState, time: float) -> None:
        self.base.update(market, world, time)
        self.base.check()
        self.bend(world)

    @compiled
    def bend(self, world: WorldState) -> None:
        for i in range(len(self.opinion)):
            surprise = max(-math.log(max(self.base.opinion[i], 1e-300)), 0.0)
            felt = -(surprise ** (1 - self.longshot)) if self.longshot else -surprise
            anchor = math.log(world.prior[i]) if self.confidence != 1 else 0.0
            world.scratch[i] = anchor + self.confidence * (felt - anchor)
        world.scratch[self._side] += self.lean
        softmax(world.scratch, self.opinion)


class Anchored(Layered):
    """Another belief, pulled toward the price that the trader last saw."""

    weight: Fraction = 0.5
    """The price's share in the mix."""

    _price: Floats
    _has_looked: bool

    @compiled
    def observe(self, world: WorldState, time: float) -> None:
        self.base.observe(world, time)
        self.mix(self._price if self._has_looked else world.prior)

    @compiled
    def update(self, market: Curve, world: WorldState, time: float) -> None:
        self.base.update(market, world, time)
        self.base.check()
        copy(market.prices, self._price)
        self._has_looked = True
        self.mix(self._price)

    @compiled
    def mix(self, price: Floats) -> None:
        for i in range(len(price)):
            self.opinion[i] = (1 - self.weight) * self.base.opinion[i] + self.weight * price[i]
