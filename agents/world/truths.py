"""Hidden truths: the outcomes' real probabilities, and how they move."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from statistics import NormalDist
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from ...market.native import Floats, Ints, Matrix
from ...market.parts import PER_OUTCOME, InputError, NonNegative, Part, Positive, Probabilities

MAX_PATH_NUMBERS = 20_000_000


class Path(NamedTuple):
    """The truth during one market."""

    times: Floats
    truths: Matrix
    features: Floats | None = None
    effects: Matrix | None = None
    ahead: Callable[[Floats, Ints], Matrix] | None = None
    """The truth to expect at the close, at each time, given the row of `truths` that then holds."""

    def chances(self, times: Floats, horizon: float) -> Matrix:
        """Each outcome's probability at these times, given the path so far. NaN if that is unknown."""
        if len(self.times) == 1 and not self.ahead:
            return self.truths.repeat(len(times), axis=0)
        rows = np.searchsorted(self.times, times, "right") - 1
        chances, early = self.truths[rows], times < horizon
        if self.ahead and early.any():
            chances[early] = self.ahead(times[early], rows[early])
        else:
            chances[early] = np.nan
        return chances


class Truth(Part, family="truth"):
    """How the outcomes' real probabilities come about. A plain list means a fixed one."""

    def paths(self, prior: Floats, horizon: float, random: np.random.Generator) -> Iterator[Path]:
        """One path for each round, without end."""
        raise NotImplementedError

    def continues(self) -> bool:
        """Whether each round goes on from the last, so that old evidence still counts."""
        return True

    def strength(self, outcomes: int) -> float:
        """How many sampled outcomes the prior is worth to a Bayesian."""
        return outcomes

    def suits_a_bayesian(self, prior: Floats, has_samples: bool) -> bool:
        """Whether it comes about as a `bayesian` belief assumes, so that theirs is a posterior."""
        return False


class FixedTruth(Truth, kind="fixed"):
    """Probabilities that never change."""

    probabilities: Probabilities = ()
    """Left out, they are the market's prior."""

    def paths(self, prior: Floats, horizon: float, random: np.random.Generator) -> Iterator[Path]:
        while True:
            yield _still(_or_prior(self.probabilities, prior))

    def suits_a_bayesian(self, prior: Floats, has_samples: bool) -> bool:
        return not has_samples and np.allclose(_or_prior(self.probabilities, prior), prior)


class Drawn(Truth):
    """Drawn anew for each market, from a Dirichlet distribution around the prior."""

    concentration: Positive = 1.0
    """The mean Dirichlet parameter per outcome. At 1, an even prior makes all truths as likely."""

    def paths(self, prior: Floats, horizon: float, random: np.random.Generator) -> Iterator[Path]:
        while True:
            yield _still(random.dirichlet(self.strength(len(prior)) * prior))

    def continues(self) -> bool:
        return False

    def strength(self, outcomes: int) -> float:
        return self.concentration * outcomes

    def suits_a_bayesian(self, prior: Floats, has_samples: bool) -> bool:
        return True


class Drifting(Truth):
    """A random walk in log-odds."""

    start: Probabilities = ()
    """Where it begins. Left out, at the market's prior."""
    volatility: NonNegative = 0.1
    """The standard deviation that the log-odds gain in one unit of time."""
    steps: Annotated[int, Field(ge=1)] = 200
    """How many even steps it takes before the close."""

    def paths(self, prior: Floats, horizon: float, random: np.random.Generator) -> Iterator[Path]:
        check_size("world.truth.steps", self.steps, len(prior))
        logs = np.log(np.maximum(_or_prior(self.start, prior), 1e-300))[None]
        spread = self.volatility * (horizon / self.steps / 2) ** 0.5
        while True:
            moves = random.normal(0, spread, (self.steps, len(prior)))
            logs = np.vstack([logs[-1:], moves]).cumsum(axis=0)
            times = np.linspace(0, horizon, self.steps + 1)
            yield Path(times, _softmax(logs), ahead=partial(self._ahead, logs, spread))

    def _ahead(self, logs: Matrix, spread: float, times: Floats, rows: Ints) -> Matrix:
        """The mean of softmax(logs + σZ), where σ is that of the steps that are left."""
        noise, spreads = _normal_points(logs.shape[1]), spread * np.sqrt(self.steps - rows)
        blocks = np.array_split(np.arange(len(rows)), 1 + len(rows) * noise.size // 2**21)
        ends = (logs[rows[at], :, None] + spreads[at, None, None] * noise for at in blocks)
        return np.concatenate([_softmax(end).mean(axis=2) for end in ends])


class Regimes(Truth):
    """Jumps between a few states, starting in the first."""

    states: Annotated[tuple[Probabilities, ...], Field(min_length=2), PER_OUTCOME]
    """The outcomes' probabilities in each regime. It moves through them in turn."""
    rate: NonNegative = 0.0
    """Switches per unit of time, at random moments."""
    times: tuple[NonNegative, ...] = ()
    """Switches at given moments."""

    def paths(self, prior: Floats, horizon: float, random: np.random.Generator) -> Iterator[Path]:
        check_size("world.truth.rate", self.rate * horizon, len(prior))
        states, now = np.array([_or_prior(state, prior) for state in self.states]), 0
        while True:
            times = moments(self.times, self.rate, horizon, random)
            order = (now + np.arange(len(times) + 1)) % len(states)
            ahead = partial(self._ahead, states, order, horizon)
            yield Path(np.append(0, times), states[order], ahead=ahead)
            now += len(times)

    def _ahead(
        self, states: Matrix, order: Ints, horizon: float, times: Floats, rows: Ints
    ) -> Matrix:
        """The given switches still to come are sure. The random ones are Poisson, modulo the states."""
        count, given = len(states), np.sort([time for time in self.times if time <= horizon])
        sure = len(given) - np.searchsorted(given, times, "right")
        roots = np.exp(2j * np.pi * np.arange(count) / count)
        further = (
            np.fft.fft(np.exp(np.outer(self.rate * (horizon - times), roots - 1))).real / count
        )
        steps = (np.arange(count) - (order[rows] + sure)[:, None]) % count
        return np.take_along_axis(further.clip(0), steps, axis=1) @ states


class Features(Truth):
    """A hidden logistic function of features that are drawn anew for each market."""

    count: Annotated[int, Field(ge=1, le=1000)] = 5
    """How many features there are. They lie on the unit sphere."""
    effect: NonNegative = 2.0
    """The typical shift in log-odds that the features cause."""

    def paths(self, prior: Floats, horizon: float, random: np.random.Generator) -> Iterator[Path]:
        check_size("world.truth.count", self.count, len(prior))
        effects = random.normal(0, self.effect * 0.5**0.5, (len(prior), self.count))
        while True:
            features = random.normal(size=self.count)
            features /= np.linalg.norm(features)
            truths = _softmax((np.log(prior) + effects @ features)[None])
            yield Path(np.zeros(1), truths, features, effects)

    def continues(self) -> bool:
        return False


def moments(times: Any, rate: float, horizon: float, random: np.random.Generator) -> Floats:
    """The given times and those of a Poisson process, in order, up to the horizon."""
    drawn = random.uniform(0, horizon, random.poisson(rate * horizon))
    return np.sort(np.concatenate([[time for time in times if time <= horizon], drawn]))


def check_size(key: str, rows: float, outcomes: int) -> None:
    if rows * outcomes > MAX_PATH_NUMBERS:
        raise InputError(
            f"{key}: {rows:.3g} × {outcomes:,} outcomes is past the limit of {MAX_PATH_NUMBERS:,}"
        )


@lru_cache(4)
def _normal_points(outcomes: int) -> Matrix:
    """Columns that stand for standard normal draws, up to a constant that is added to each.

    Each of Helmert's contrasts takes evenly spaced quantiles in an order of its own. With two
    outcomes that is the midpoint rule; with more, a mean over them is within about 0.005.
    """
    half = 64 if outcomes == 2 else min(max(2**20 // outcomes, 16), 1024)
    quantiles = np.array([NormalDist().inv_cdf(0.5 + (k + 0.5) / half / 2) for k in range(half)])
    random, sizes = np.random.default_rng(0), np.arange(1.0, outcomes)[:, None]
    draws = random.permuted(np.tile(quantiles, (outcomes - 1, 1)), axis=1)
    draws *= random.choice([-1, 1], draws.shape) / np.sqrt(
        sizes * (sizes + 1) * (quantiles**2).mean()
    )
    points = np.zeros((outcomes, half))
    points[:-1] = draws[::-1].cumsum(axis=0)[::-1]
    points[1:] -= sizes * draws
    return np.hstack([points, -points])


def _or_prior(probabilities: tuple[float, ...], prior: Floats) -> Floats:
    return np.array(probabilities) / sum(probabilities) if probabilities else prior


def _still(truth: Floats) -> Path:
    return Path(np.zeros(1), truth[None])


def _softmax(logs: Matrix) -> Matrix:
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)
