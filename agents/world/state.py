"""The world behind a market: its truth, its outcome, and the evidence that traders get."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, field_validator

from ...market.native import Floats, Matrix, Struct, compiled, exp, log
from ...market.parts import Model, NonNegative, Positive, Share
from ...market.simplex import copy, count_until, fill, normalise, softmax
from ..randomness import Stream, seed_for
from .correlation import Correlated
from .truths import FixedTruth, Path, Truth, check_size, moments


class News(Model):
    """Public signals, which every Bayesian trader reads."""

    times: tuple[NonNegative, ...] = ()
    """When news is certain to break."""
    rate: NonNegative = 0.0
    """News per unit of time, at random moments."""
    sample: Annotated[int, Field(ge=1, le=10**9)] = 100
    """Each item is a sample of this many draws from the truth of the moment."""
    accuracy: Share | None = None
    """Or else each is a clue, which names the final outcome with this probability."""


class World(Model):
    """What is really going on. The outcome is drawn from the truth at the close."""

    truth: Truth = Field(default_factory=FixedTruth)
    """The outcomes' real probabilities: a list, or a kind of truth."""
    news: News | None = None
    """Public signals."""
    half_life: Positive | None = None
    """A sample counts half as much after this long. Set it when the truth moves."""
    polls: Annotated[int, Field(ge=1, le=100_000)] = 50
    """How many times to ask the traders for their beliefs, and set those beside the price and the truth."""
    correlation: Share | None = None
    """With several markets: how much of the chance in their truths is common to them, from 0 to 1."""

    @field_validator("truth", mode="before")
    @classmethod
    def _read_list(cls, truth: Any) -> Any:
        return (
            {"kind": "fixed", "probabilities": truth} if isinstance(truth, list | tuple) else truth
        )


class WorldState(Struct):
    """What a trader's parts see as `world` during one market. It is all drawn before the open.

    Evidence is a vector: the count of each outcome in samples, then each outcome's log-likelihood
    from clues, then the time as of which the counts have faded.
    """

    known_as: ClassVar[str] = "world"
    offered: ClassVar[tuple[str, ...]] = ("truth",)

    opens: float
    horizon: float  # When the market closes.
    prior: Floats
    outcome: int
    continues: bool
    change_times: Floats
    truths: Matrix  # The outcomes' true probabilities from each change on.
    features: Floats
    effects: Matrix
    strength: float
    fade: float
    news_times: Floats
    public: Matrix  # The public evidence before any news, and after each item.
    pooled: Floats  # All traders' private evidence.
    scratch: Floats

    def __init__(self, path: Path, **fields: Any) -> None:
        super().__init__(change_times=path.times, truths=path.truths, **fields)
        self.path = path
        if path.features is not None and path.effects is not None:
            self.features, self.effects = path.features, path.effects

    @compiled
    def age(self, time: float) -> float:
        """The share of the market's life that has gone."""
        return max((time - self.opens) / (self.horizon - self.opens), 0.0)

    @compiled
    def moment(self, time: float) -> int:
        """The row of `truths` that holds at `time`."""
        return count_until(self.change_times, time) - 1

    @compiled
    def truth(self, time: float, outcome: int) -> float:
        """An outcome's probability, were it drawn at `time`."""
        if not 0 <= outcome < len(self.prior):
            raise ValueError("there is no such outcome")
        return self.truths[max(self.moment(time), 0), outcome]

    @compiled
    def add_sample(self, evidence: Floats, time: float, counts: Floats) -> None:
        age = time - evidence[-1]
        older = math.exp(-self.fade * abs(age))
        kept, added = (older, 1.0) if age > 0 else (1.0, older)
        for i in range(len(counts)):
            evidence[i] = kept * evidence[i] + added * counts[i]
        evidence[-1] = max(evidence[-1], time)

    @compiled
    def draw_clue(self, random: Stream, accuracy: float) -> int:
        """The outcome with probability `accuracy`, and otherwise any of the others."""
        others = len(self.prior) - 1
        wrong = (self.outcome + 1 + random.below(others)) % (others + 1)
        return self.outcome if random.uniform() < accuracy else wrong

    @compiled
    def add_clue(self, evidence: Floats, named: int, accuracy: float) -> None:
        outcomes = len(self.prior)
        odds = max(accuracy, 1e-100) * (outcomes - 1) / max(1 - accuracy, 1e-100)
        evidence[outcomes + named] += math.log(odds)

    @compiled
    def posterior(self, private: Floats, items: int, time: float, result: Floats) -> None:
        """Given private evidence and the first `items` of news: (α prior + counts) × likelihood."""
        public, outcomes = self.public[items], len(result)
        own_weight = public_weight = 1.0
        if self.fade:
            own_weight = exp(-self.fade * max(time - private[-1], 0.0))
            public_weight = exp(-self.fade * max(time - public[-1], 0.0))
        strength, clues = self.strength, False
        for i in range(outcomes):
            result[i] = (
                strength * self.prior[i] + own_weight * private[i] + public_weight * public[i]
            )
            self.scratch[i] = private[outcomes + i] + public[outcomes + i]
            clues |= self.scratch[i] != 0
        if clues:
            for i in range(outcomes):
                self.scratch[i] += log(max(result[i], 1e-300))
            softmax(self.scratch, result)
        else:
            normalise(result)

    @compiled
    def carry(self, evidence: Floats) -> None:
        """Take evidence into the next round, which has a new outcome and a new clock."""
        fill(evidence[len(self.prior) * self.continues : -1], 0.0)
        evidence[-1] -= self.horizon

    @compiled
    def publish(self, samples: Matrix, random: Stream, accuracy: float) -> None:
        for item in range(len(self.news_times)):
            evidence = self.public[item + 1]
            copy(self.public[item], evidence)
            if len(samples):
                self.add_sample(evidence, self.news_times[item], samples[item])
            else:
                self.add_clue(evidence, self.draw_clue(random, accuracy), accuracy)


def unfold(
    world: World,
    prior: Floats,
    span: tuple[float, float],
    stream: tuple[Any, ...],
    outcomes: Sequence[int],
    remember: bool,
    go_on: bool,
) -> Iterator[WorldState]:
    """The world for each round. `outcomes`, if any are given, happen in turn.

    `span` is when the market opens and closes; its truth and its news run from time 0. `stream`
    starts with the seed and the replicate. Evidence passes to the next round if traders
    `remember`, and the truth if it is to `go_on`.
    """
    truth, size, (opens, horizon) = world.truth, 2 * len(prior) + 1, span
    random: Any = None if type(truth) is FixedTruth else _generator(*stream, "truth")
    if random and world.correlation:
        random = Correlated(random, _generator(*stream[:2], "common"), world.correlation)
    fate, state = Stream.named(*stream, "outcome"), None
    paths = truth.paths(prior, horizon, random)
    for round_ in itertools.count():
        path = next(paths if go_on else truth.paths(prior, horizon, random))
        public, pooled = np.zeros((2, size))
        if state is not None and remember:
            public, pooled = state.public[-1].copy(), state.pooled
            state.carry(public)
            state.carry(pooled)
        state = WorldState(
            path,
            opens=opens,
            horizon=horizon,
            prior=prior,
            outcome=outcomes[round_ % len(outcomes)] if outcomes else fate.choice(path.truths[-1]),
            continues=go_on and truth.continues(),
            strength=truth.strength(len(prior)),
            fade=math.log(2) / (world.half_life or math.inf),
            public=public[None],
            pooled=pooled,
            scratch=np.empty(len(prior)),
        )
        if world.news:
            _break_news(world.news, state, (*stream, "news", round_))
        yield state


def _break_news(news: News, state: WorldState, stream: tuple[Any, ...]) -> None:
    check_size("world.news", news.rate * state.horizon + len(news.times), len(state.prior))
    random = _generator(*stream)
    times = state.news_times = moments(news.times, news.rate, state.horizon, random)
    state.public = np.repeat(state.public, len(times) + 1, axis=0)
    truths = state.truths[np.searchsorted(state.change_times, times, "right") - 1]
    samples = random.multinomial(news.sample, truths) if news.accuracy is None else truths[:0]
    state.publish(samples.astype(float), Stream.named(*stream), news.accuracy or 0.0)


def _generator(*name: Any) -> np.random.Generator:
    return np.random.default_rng(seed_for(*name))
