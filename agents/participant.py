"""What every user's process can see, be it a trader's or the maker's."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, NoReturn

import numpy as np
import simpy

from ..market.native import Floats
from .randomness import seed_for

if TYPE_CHECKING:
    from .engine.round import Round


class Settlement(NamedTuple):
    """The name of the outcome that happened, and your profit in that market.

    The outcome is None if the market was void or paid shares, and both are if it never resolves.
    """

    outcome: str | None
    profit: float | None


class Participant:
    def __init__(self, round_: "Round") -> None:
        self._round, self._venue = round_, round_.venue
        self._question = round_.maker.question
        self.outcomes = self._question.outcomes
        """The outcomes' names."""

    def __reduce__(self) -> NoReturn:
        raise TypeError("this is part of a run, and cannot be copied; keep what you read from it")

    @cached_property
    def random(self) -> np.random.Generator:
        """A random stream of its own."""
        later_round = [self._round.number] if self._round.number else []
        return np.random.default_rng(seed_for(*self._stream(), *later_round))

    @property
    def prices(self) -> Floats:
        """The maker's quote for each outcome."""
        return self._venue.curve.prices.copy()

    @property
    def security_prices(self) -> Floats:
        """The price of each security, or of each outcome if the market defines none."""
        securities = self._question.securities
        return securities.prices(self.prices) if securities else self.prices

    @property
    def is_open(self) -> bool:
        """Whether the market takes orders."""
        return bool(self._venue.is_open)

    @cached_property
    def settlement(self) -> simpy.Event:
        """The event of this market's settlement. Its value is `(outcome, profit)`."""
        own, shared = self._round.env.event(), self._round.settlement

        def announce(_: simpy.Event) -> None:
            own.succeed(self._settlement())

        if shared.processed:
            announce(shared)
        else:
            shared.callbacks.append(announce)
        return own

    def _settlement(self) -> Settlement:
        resolution = self._round.resolution
        if not resolution.settled:
            return Settlement(None, None)
        outcome = None if resolution.outcome is None else self.outcomes[resolution.outcome]
        profit = 0.0 if resolution.void else self._profit(resolution.paid(len(self.outcomes)))
        return Settlement(outcome, profit)

    def _stream(self) -> tuple:
        raise NotImplementedError

    def _profit(self, paid: Floats) -> float:
        raise NotImplementedError
