"""Predictors guess the next bundle (minus the next loss) for an optimistic learner."""

from collections.abc import Generator
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from ..native import Floats, Matrix, Struct, compiled, virtual
from ..parts import InputError, Part
from ..simplex import copy
from .learners import as_rows

Span = Annotated[int, Field(ge=1, le=1_000_000)]
MAX_HISTORY = 100_000_000


class Forecast(Struct):
    """A predictor at work."""

    guess: Floats
    seen: int
    history: Matrix  # The latest bundles, in a ring.

    def __init__(self, outcomes: int, span: int = 0) -> None:
        if outcomes * span > MAX_HISTORY:
            raise InputError(f"a predictor can remember {MAX_HISTORY:,} numbers at most")
        super().__init__(guess=np.zeros(outcomes), history=np.zeros((span, outcomes)))

    @virtual
    def observe(self, bundle: Floats) -> None:
        """Set `guess` for the next round."""


class Predictor(Part, family="predictor"):
    """Guesses the next bundle. To write one, define `predict`."""

    def predict(self, outcomes: int) -> Generator[ArrayLike, Floats, None]:
        """A generator: `bundle = yield guess`. The first guess is not used."""
        raise InputError(f"{type(self).__name__} must define predict(self, outcomes)")

    def forecast(self, outcomes: int) -> Forecast:
        return _PythonForecast(self, outcomes)


class Last(Predictor):
    """The next bundle will be like the last."""

    def forecast(self, outcomes: int) -> Forecast:
        return _Last(outcomes)


class Mean(Predictor):
    """The next bundle will be the mean of all so far."""

    def forecast(self, outcomes: int) -> Forecast:
        return _Mean(outcomes)


class MovingAverage(Predictor):
    """The next bundle will be the mean of the latest few."""

    window: Span = 10
    """How many bundles to average."""

    def forecast(self, outcomes: int) -> Forecast:
        return _MovingAverage(outcomes, self.window)


class Seasonal(Predictor):
    """The next bundle will repeat the one a period ago, and is zero until there is one."""

    period: Span = 2
    """The length of the cycle, in trades."""

    def forecast(self, outcomes: int) -> Forecast:
        return _Seasonal(outcomes, self.period)


class _Last(Forecast):
    @compiled
    def observe(self, bundle: Floats) -> None:
        copy(bundle, self.guess)


class _Mean(Forecast):
    @compiled
    def observe(self, bundle: Floats) -> None:
        self.seen += 1
        for i in range(len(bundle)):
            self.guess[i] += (bundle[i] - self.guess[i]) / self.seen


class _MovingAverage(Forecast):
    @compiled
    def observe(self, bundle: Floats) -> None:
        window = len(self.history)
        oldest = self.history[self.seen % window]
        self.seen += 1
        for i in range(len(bundle)):
            leaving = oldest[i] if self.seen > window else self.guess[i]
            self.guess[i] += (bundle[i] - leaving) / min(self.seen, window)
            oldest[i] = bundle[i]
            if self.seen % window == 0:  # Start afresh, or a huge bundle leaves a residue for ever.
                self.guess[i] = 0.0
                for past in range(window):
                    self.guess[i] += self.history[past, i] / window


class _Seasonal(Forecast):
    @compiled
    def observe(self, bundle: Floats) -> None:
        copy(bundle, self.history[self.seen % len(self.history)])
        self.seen += 1
        copy(self.history[self.seen % len(self.history)], self.guess)


class _PythonForecast(Forecast):
    def __init__(self, predictor: Predictor, outcomes: int) -> None:
        super().__init__(outcomes)
        self.name, self.guesses = type(predictor).__name__, predictor.predict(outcomes)
        next(self.guesses, None)

    def observe(self, bundle: Floats) -> None:
        try:
            guess = self.guesses.send(bundle)
        except StopIteration:
            raise InputError(f"{self.name}.predict stopped; it must loop for ever") from None
        self.guess[:] = as_rows([guess], f"guess of {self.name}", len(bundle))[0]
