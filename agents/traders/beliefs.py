"""Beliefs: each trader's probabilities for the outcomes."""

import math
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from ...market.makers.curve import Curve
from ...market.native import Floats, Matrix, Rows, compiled, log, virtual
from ...market.parts import PER_OUTCOME, Probabilities
from ...market.simplex import copy, normalise, softmax
from ..world.state import WorldState
from .behaviour import Behaviour, Hooks, Setup
from .distributions import Amount, Scale


class BeliefHooks(Hooks):
    offered: ClassVar[tuple[str, ...]] = ("start", "observe", "update", "settle", "check")
    writable: ClassVar[tuple[str, ...]] = ("opinion",)

    opinion: Floats
    checked: bool  # A user wrote it.

    @compiled
    def check(self) -> None:
        if self.checked:
            total = 0.0
            for i in range(len(self.opinion)):
                total += self.opinion[i] if self.opinion[i] >= 0 else math.nan
            if not abs(total - 1) < 1e-6:
                raise ValueError("its belief must be probabilities that add up to 1")

    @virtual
    def start(self, world: WorldState) -> None:
        """It writes into self.opinion."""

    @virtual
    def observe(self, world: WorldState, time: float) -> None:
        """It writes into self.opinion."""

    @virtual
    def update(self, market: Curve, world: WorldState, time: float) -> None:
        """It writes into self.opinion."""

    @virtual
    def settle(self, world: WorldState) -> None: ...


class Belief(Behaviour, family="belief"):
    """What a trader thinks will happen. Its hooks write into `self.opinion`."""

    hooks: ClassVar[type[Hooks]] = BeliefHooks

    @property
    def opinion(self) -> Floats:
        """The trader's probabilities. They start at the market's prior."""
        return vars(self)["row"].opinion

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "opinion":
            self.opinion[:] = value
        else:
            super().__setattr__(name, value)

    def start(self, world: WorldState) -> None:
        """Form the first opinion."""

    def observe(self, world: WorldState, time: float) -> None:
        """Catch up with the world. Polls call this too, so a second call must change nothing."""

    def update(self, market: Curve, world: WorldState, time: float) -> None:
        """Think again at a wake-up, after `observe`."""

    def settle(self, world: WorldState) -> None:
        """Learn from `world.outcome`, before the next round."""

    def news_lag(self, setup: Setup) -> Any:
        """How long public news takes to reach each trader."""
        return 0.0

    def check(self) -> None:
        """Refuse an opinion that is not probabilities."""
        vars(self)["row"].check()

    def rows(self, setup: Setup) -> Rows[Any]:
        rows = super().rows(setup)
        if not self.is_built_in():
            rows["checked"] = 1
        return rows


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
            world.scratch[i] = (log(truth[i]) if truth[i] > 1e-300 else -math.inf) + self._error[i]
        softmax(world.scratch, self.opinion)

    @compiled
    def update(self, market: Curve, world: WorldState, time: float) -> None:
        if self.fresh:
            self.draw_error()  # For the next wake-up: this one has been observed.

    @compiled
    def draw_error(self) -> None:
        for i in range(len(self._error)):
            self._error[i] = self.noise * math.sqrt(0.5) * self.random.normal()


class Listed(Belief, abstract=True):
    """Each trader draws a row of `_choices`, with replacement."""

    _choices: Matrix

    @compiled
    def start(self, world: WorldState) -> None:
        copy(self._choices[self.random.below(len(self._choices))], self.opinion)
        normalise(self.opinion)


class Sampled(Listed):
    """Fixed for each trader, and drawn from a list of beliefs."""

    choices: Annotated[tuple[Probabilities, ...], Field(min_length=1), PER_OUTCOME]
    """The beliefs to draw from."""

    def prepare(self, setup: Setup) -> dict[str, Any]:
        return {"_choices": np.array(self.choices)}
