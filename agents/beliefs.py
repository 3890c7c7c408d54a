"""Beliefs: each trader's probabilities for the outcomes."""

import math
from typing import ClassVar

from ..market.book import Book
from ..market.native import Floats, compiled, virtual
from ..market.parts import Probabilities
from ..market.simplex import normalise, softmax
from .behaviour import Behaviour, Hooks
from .distributions import Amount, Scale
from .world import WorldState


class BeliefHooks(Hooks):
    opinion: Floats

    @virtual
    def start(self, world: WorldState) -> None: ...

    @virtual
    def observe(self, world: WorldState, time: float) -> None: ...

    @virtual
    def update(self, market: Book, world: WorldState, time: float) -> None: ...

    @virtual
    def settle(self, world: WorldState) -> None: ...


class Belief(Behaviour, family="belief"):
    """What a trader thinks will happen. Its hooks write into `self.opinion`."""

    hooks: ClassVar[type[Hooks]] = BeliefHooks

    @property
    def opinion(self) -> Floats:
        """The trader's probabilities. They start at the market's prior."""
        return vars(self)["row"].opinion

    def start(self, world: WorldState) -> None:
        """Form the first opinion."""

    def observe(self, world: WorldState, time: float) -> None:
        """Catch up with the world. Polls call this too, so a second call must change nothing."""

    def update(self, market: Book, world: WorldState, time: float) -> None:
        """Think again at a wake-up, after `observe`."""

    def settle(self, world: WorldState) -> None:
        """Learn from `world.outcome`, before the next round."""


class Fixed(Belief):
    """Probabilities that never change."""

    probabilities: Probabilities = ()
    """One for each outcome. Left out, they are the market's prior."""

    @compiled
    def start(self, world: WorldState) -> None:
        for i in range(len(self.probabilities)):
            self.opinion[i] = self.probabilities[i]
        normalise(self.opinion)


class Dirichlet(Belief):
    """Fixed for each trader, and drawn from a Dirichlet distribution."""

    concentration: Scale = 5.0
    """The mean Dirichlet parameter per outcome. Larger means more agreement."""
    mean: Probabilities = ()
    """The crowd's average belief. Left out, it is even."""

    @compiled
    def start(self, world: WorldState) -> None:
        outcomes = len(self.opinion)
        for i in range(outcomes):
            weight = outcomes * max(self.mean[i], 1e-100) if len(self.mean) else 1.0
            world.scratch[i] = self.concentration * weight
        self.random.dirichlet(world.scratch, self.opinion)


class NoisySignal(Belief):
    """The truth of the moment, seen through normal noise in its log-odds."""

    noise: Amount = 0.5
    """The standard deviation of the error in the log-odds between two outcomes."""
    fresh: bool = True
    """Whether each wake-up brings a new error. If not, each trader keeps their first one."""

    _error: Floats

    @compiled
    def start(self, world: WorldState) -> None:
        self.draw_error()

    @compiled
    def observe(self, world: WorldState, time: float) -> None:
        truth = world.truths[world.moment(time)]
        for i in range(len(truth)):
            world.scratch[i] = math.log(truth[i]) + self._error[i]
        softmax(world.scratch, self.opinion)

    @compiled
    def update(self, market: Book, world: WorldState, time: float) -> None:
        if self.fresh:
            self.draw_error()  # For the next wake-up: this one has been observed.

    @compiled
    def draw_error(self) -> None:
        for i in range(len(self._error)):
            self._error[i] = self.noise * math.sqrt(0.5) * self.random.normal()
