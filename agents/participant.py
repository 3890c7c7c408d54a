"""What every user's process can see, be it a trader's or the maker's."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np
import simpy

from ..market.makers.curve import Curve
from ..market.native import Floats
from ..market.parts import InputError, suggest
from .randomness import seed_for

if TYPE_CHECKING:
    from .engine.live_market import LiveMarket
    from .engine.round import Round


class Settlement(NamedTuple):
    """The name of the outcome that happened, and your profit in that market.

    The outcome is None if the market was void or paid shares, and both are if it never resolves.
    """

    outcome: str | None
    profit: float | None


class ByName(dict[str, Any]):
    """Markets by name."""

    def __missing__(self, name: Any) -> NoReturn:
        raise UnknownMarket(f"there is no market {name!r} here; {suggest(str(name), self)}")


class UnknownMarket(InputError, KeyError):
    __str__ = InputError.__str__  # A KeyError would put it in quotes.


class Participant:
    def __init__(self, round_: "Round", market: "LiveMarket") -> None:
        self._round, self._market = round_, market
        self._settlements: dict[int, simpy.Event] = {}

    def __reduce__(self) -> NoReturn:
        raise TypeError("this is part of a run, and cannot be copied; keep what you read from it")

    @cached_property
    def random(self) -> np.random.Generator:
        """A random stream of its own."""
        later_round = [self._round.number] if self._round.number else []
        return np.random.default_rng(seed_for(*self._stream(), *later_round))

    @property
    def market(self) -> str:
        """The market's name."""
        return self._now_in().name

    @property
    def outcomes(self) -> tuple[str, ...]:
        """The outcomes' names."""
        return self._now_in().maker.question.outcomes

    @property
    def prices(self) -> Floats:
        """The maker's quote for each outcome."""
        return self._curve().prices.copy()

    @property
    def security_prices(self) -> Floats:
        """The price of each security, or of each outcome if the market defines none."""
        securities = self._now_in().maker.question.securities
        return securities.prices(self.prices) if securities else self.prices

    @property
    def is_open(self) -> bool:
        """Whether the market takes orders."""
        return bool(self._now_in().venue.is_open)

    @property
    def settlement(self) -> simpy.Event:
        """The event of this market's settlement. Its value is `(outcome, profit)`."""
        market = self._now_in()
        if market.number in self._settlements:
            return self._settlements[market.number]
        own = self._settlements[market.number] = self._round.env.event()
        shared = self._round.settlements[market.number]

        def announce(_: simpy.Event) -> None:
            own.succeed(self._settlement(market))

        if shared.processed:
            announce(shared)
        else:
            shared.callbacks.append(announce)
        return own

    def _now_in(self) -> "LiveMarket":
        return self._market

    def _curve(self) -> Curve:
        return self._now_in().curve_at(self._round.env.now)

    def _settlement(self, market: "LiveMarket") -> Settlement:
        resolution, outcomes = market.resolution, market.maker.question.outcomes
        if not resolution.settled:
            return Settlement(None, None)
        outcome = None if resolution.outcome is None else outcomes[resolution.outcome]
        profit = 0.0 if resolution.void else self._profit(market, resolution.paid(len(outcomes)))
        return Settlement(outcome, profit)

    def _stream(self) -> tuple:
        raise NotImplementedError

    def _profit(self, market: "LiveMarket", paid: Floats) -> float:
        raise NotImplementedError
