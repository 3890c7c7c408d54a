"""Beliefs that learn from evidence."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import field_validator

from ...market.learning.bettors import Cocob
from ...market.learning.regression import Regression
from ...market.makers.curve import Curve
from ...market.native import Floats, Rows, compiled
from ...market.parts import InputError, NonNegative
from ...market.simplex import copy, count_until, dot, fill, normalise, softmax
from ..world.state import WorldState
from .behaviour import Setup
from .beliefs import Belief
from .distributions import Amount, Fraction, Varying


class Bayesian(Belief):
    """Weighs private signals and public news by Bayes' rule. It learns nothing from the price."""

    times: tuple[NonNegative, ...] = (0.0,)
    """When each trader is certain to get a private signal."""
    rate: Amount = 0.0
    """Further private signals per unit of time, at random moments."""
    sample: Annotated[Any, Varying(0, 100_000)] = 10.0
    """Each signal is a sample of this many draws from the truth of the moment."""
    accuracy: Fraction = None
    """Or else each is a clue, which names the final outcome with this probability."""
    lag: Amount = 0.0
    """How long public news takes to reach the trader."""

    _lag: float
    _evidence: Floats
    _given: int  # How many of `times` have passed.
    _next_random: float

    @field_validator("times")
    @classmethod
    def _in_order(cls, times: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(times))

    def prepare(self, setup: Setup) -> dict[str, Any]:
        each = setup.number(self, "rate") * setup.horizon + len(self.times)
        setup.check_work(
            "private signals", np.mean(each * (1 + setup.number(self, "sample"))) * setup.count
        )
        return {"_evidence": 2 * len(setup.outcomes) + 1, "_lag": self.news_lag(setup)}

    def news_lag(self, setup: Setup) -> Any:
        return setup.number(self, "lag")

    @compiled
    def start(self, world: WorldState) -> None:
        fill(self._evidence, 0.0)
        self.wind_up()

    @compiled
    def observe(self, world: WorldState, time: float) -> None:
        while True:
            given = self.times[self._given] if self._given < len(self.times) else math.inf
            due = min(given, self._next_random)
            if due > time:
                break
            if due == given:
                self._given += 1
            else:
                self._next_random += self.random.exponential() / self.rate
            self.receive(world, due)
        items = count_until(world.news_times, time - self._lag * (1 - 1e-12))
        world.posterior(self._evidence, items, time, self.opinion)

    @compiled
    def settle(self, world: WorldState) -> None:
        world.carry(self._evidence)
        self.wind_up()

    @compiled
    def wind_up(self) -> None:
        self._given = 0
        self._next_random = self.random.exponential() / self.rate if self.rate > 0 else math.inf

    @compiled
    def receive(self, world: WorldState, time: float) -> None:
        if math.isnan(self.accuracy):
            counts, truth = world.scratch, world.truths[world.moment(time)]
            fill(counts, 0.0)
            for _ in range(round(self.sample)):
                counts[self.random.choice(truth)] += 1
            world.add_sample(self._evidence, time, counts)
            world.add_sample(world.pooled, time, counts)
        else:
            named = world.draw_clue(self.random, self.accuracy)
            world.add_clue(self._evidence, named, self.accuracy)
            world.add_clue(world.pooled, named, self.accuracy)


class PriceReader(Bayesian):
    """Takes the price as all that others know, and multiplies in its own unused private signals.

    Risk-neutral readers of clues, who each move once, end at the pooled posterior.
    """

    _used: Floats  # Its private posterior at the last wake-up, over the prior.

    @compiled
    def start(self, world: WorldState) -> None:
        fill(self._evidence, 0.0)
        fill(self._used, 1.0)
        self.wind_up()

    @compiled
    def update(self, market: Curve, world: WorldState, time: float) -> None:
        world.posterior(self._evidence, 0, time, self.opinion)
        for i in range(len(self.opinion)):
            known = max(self.opinion[i], 1e-100) / world.prior[i]
            self.opinion[i], self._used[i] = (
                max(market.prices[i], 1e-100) * known / self._used[i],
                known,
            )
        normalise(self.opinion)

    @compiled
    def settle(self, world: WorldState) -> None:
        world.carry(self._evidence)
        fill(self._used, 1.0)
        self.wind_up()


class Learned(Belief):
    """Predicts from the world's features, with a classifier trained by coin betting.

    It is multinomial logistic regression whose weights are the mean of a COCOB bettor's stakes.
    It needs a `features` truth, and goes on learning from each round.
    """

    history: Annotated[Any, Varying(0, 1e7)] = 200.0
    """How many past markets each trader has studied."""
    noise: Amount = 0.0
    """The length of the error with which they see the features, which have length 1."""

    _model: Regression
    _seen: Floats
    _stale: bool

    def prepare(self, setup: Setup) -> dict[str, Any]:
        if not setup.features:
            raise InputError('a learned belief needs features: set world.truth.kind = "features"')
        size = setup.features * len(setup.outcomes)
        setup.check_work(
            "past markets", np.mean(setup.number(self, "history")) * size * setup.count
        )
        models = Rows(Regression(), setup.count, {"total": (size,), "stakes": (size,)})
        models["purse"] = Rows(Cocob(wealth=10).purse(), setup.count, {})
        return {"_model": models, "_seen": setup.features}

    @compiled
    def start(self, world: WorldState) -> None:
        for _ in range(round(self.history)):
            for k in range(len(self._seen)):
                self._seen[k] = self.random.normal()
            self.shorten()
            for i in range(len(self.opinion)):
                world.scratch[i] = math.log(world.prior[i]) + dot(world.effects[i], self._seen)
            softmax(world.scratch, self.opinion)
            outcome = self.random.choice(self.opinion)
            self.blur()
            self.study(world, outcome)
        self._stale = True

    @compiled
    def observe(self, world: WorldState, time: float) -> None:
        if self._stale:
            copy(world.features, self._seen)
            self.blur()
            self.predict(world, self._model.stakes, 1 / max(self._model.purse.rounds, 1))
            self._stale = False

    @compiled
    def settle(self, world: WorldState) -> None:
        self.study(world, world.outcome)
        self._stale = True

    @compiled
    def predict(self, world: WorldState, weights: Floats, scale: float) -> None:
        for i in range(len(self.opinion)):
            score = scale * self._model.score(weights, i, self._seen)
            world.scratch[i] = math.log(world.prior[i]) + score
        softmax(world.scratch, self.opinion)

    @compiled
    def study(self, world: WorldState, outcome: int) -> None:
        """The coin is minus the gradient of the log loss, which is at most √2 long."""
        scale, errors = self._model.scale(), world.scratch
        self.predict(world, self._model.total, scale)
        for i in range(len(errors)):
            errors[i] = -self.opinion[i]
        errors[outcome] += 1
        self._model.learn(scale, errors, self._seen, 2**0.5)

    @compiled
    def blur(self) -> None:
        for k in range(len(self._seen)):
            self._seen[k] += self.noise * self.random.normal() / math.sqrt(len(self._seen))
        self.shorten()

    @compiled
    def shorten(self) -> None:
        length = math.sqrt(dot(self._seen, self._seen))
        for k in range(len(self._seen)):
            self._seen[k] /= length
